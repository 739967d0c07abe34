//! Capacity that is stranded by the way in which a node's GPUs are cut up.

use std::collections::BTreeMap;

use scoria_sdk::Resource;
use scoria_sdk::hardware::Demand;

use crate::UNUSABLE;

/// One GPU.
pub const WHOLE: usize = 1000;
/// A size of frequency p is trusted to come with probability 1 − exp(−p × this).
const HORIZON: f64 = 50.0;

/// What the pods of one resource would leave unused.
pub struct Slivers {
    pub resource: Resource,
    /// By a GPU's free part: what is expected to remain once it has been filled, plus a part of
    /// what a pod could not use now.
    of_one: Vec<f64>,
    /// By a node's number of wholly free GPUs: the part of the pods that need more.
    needing_more: Vec<f64>,
}

impl Slivers {
    pub fn by_resource(mix: &[Demand]) -> Vec<Self> {
        let mut resources: Vec<Resource> = Vec::new();
        for resource in mix.iter().map(Demand::resource) {
            resources.extend((!resources.contains(&resource)).then_some(resource));
        }
        resources.into_iter().map(|resource| Self::new(resource, mix)).collect()
    }

    fn new(resource: Resource, mix: &[Demand]) -> Self {
        let mix = || mix.iter().filter(|own| own.resource() == resource);
        // One pod for a whole GPU is always expected, so that the first few shares do not cut up all.
        let total = 1.0 + mix().map(|own| own.pods).sum::<f64>();
        let mut sizes = BTreeMap::from([(WHOLE, 1.0 / total)]);
        mix().for_each(|own| {
            *sizes.entry((own.portion as usize).max(1)).or_default() += own.pods / total
        });
        let trusted: Vec<(usize, f64)> =
            sizes.iter().rev().map(|(size, part)| (*size, 1.0 - (-HORIZON * part).exp())).collect();
        // From small to large, each time trying the size that fits best first.
        let mut remains = vec![0.0; WHOLE + 1];
        for free in 1..=WHOLE {
            let (mut unfilled, mut expected) = (1.0, 0.0);
            for (size, trust) in trusted.iter().filter(|(size, _)| *size <= free) {
                expected += unfilled * trust * remains[free - size];
                unfilled *= 1.0 - trust;
            }
            remains[free] = expected + unfilled * free as f64;
        }
        let too_large = |free: usize| sizes.range(free + 1..).map(|(_, part)| part).sum::<f64>();
        let of_one =
            (0..=WHOLE).map(|free| remains[free] + UNUSABLE * too_large(free) * free as f64);
        let needing_more = (0..=u64::BITS).map(|free| {
            mix().filter(|own| own.devices > free.max(1)).map(|own| own.pods / total).sum()
        });
        Self { resource, of_one: of_one.collect(), needing_more: needing_more.collect() }
    }

    /// For a node whose GPUs have these free parts.
    pub fn stranded(&self, free: &[usize]) -> f64 {
        let whole = free.iter().filter(|part| **part == WHOLE).count();
        let of_each: f64 = free.iter().map(|part| self.of_one[*part]).sum();
        of_each + UNUSABLE * self.needing_more[whole] * (whole * WHOLE) as f64
    }
}
