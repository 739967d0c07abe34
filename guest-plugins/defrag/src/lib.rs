//! Scores a placement by the GPU capacity that it strands, given the pods seen so far.
//!
//! Capacity is stranded within a node's GPUs ([`slivers`]), and by its running out of cpu or memory
//! ([`hunger`]). Both are in thousandths of a GPU, and each thousandth costs one point.

mod hunger;
mod slivers;

use hunger::Hunger;
use scoria_sdk::devices::{Ask, Choice, Load, Offer, members, set_of};
use scoria_sdk::hardware::{ACCELERATORS, MixCache};
use scoria_sdk::{
    Devices, Nodes, Plugin, Pod, Reason, Resource, Scale, Score, Scores, Term, Weight,
};
use slivers::{Slivers, WHOLE};

/// Capacity that a pod could not use as it stands counts half: that pod may never come.
const UNUSABLE: f64 = 0.5;
/// Between equal placements the fuller node wins, by this much for each free thousandth.
const FULLNESS: f64 = 0.005;

#[derive(Default, serde::Deserialize)]
#[serde(default)]
struct Defrag {
    #[serde(rename = "defrag.weight")]
    weight: Option<Weight>,
    #[serde(skip)]
    slivers: MixCache<Vec<Slivers>>,
    #[serde(skip)]
    hunger: MixCache<Option<Hunger>>,
}

impl Plugin for Defrag {}

/// The part of a device that `left` is, by whichever of memory and cores is the scarcer.
fn part(left: Load, size: Load) -> usize {
    let parts = [(left.memory_mib, size.memory_mib), (left.compute, size.compute)];
    let parts = parts
        .into_iter()
        .filter_map(|(left, size)| (left as u64 * WHOLE as u64).checked_div(size.into()));
    if left.slots == 0 { 0 } else { parts.min().map_or(WHOLE, |part| part as usize) }
}

impl Defrag {
    fn weight(&self) -> f64 {
        self.weight.map_or(1.0, |own| own.0)
    }

    fn hunger(&self, pod: &Pod, nodes: &Nodes) -> Scores {
        let hunger = self.hunger.get(Hunger::new);
        let Some(hunger) = &*hunger else { return Scores::same(0.0) };
        let asked = [pod.accelerators(), pod.request(Resource::CPU), pod.request(Resource::MEMORY)];
        let columns = [Resource::named(ACCELERATORS), Resource::CPU, Resource::MEMORY]
            .map(|resource| (nodes.allocatable(resource), nodes.requested(resource)));
        let mut rises = hunger.rises(asked);
        Scores::same(0.0).update(nodes, |_, node| {
            let free = |at: usize| columns[at].0.at(node) - columns[at].1.at(node);
            -rises(node.row(), [free(0), free(1), free(2)])
        })
    }
}

impl Score for Defrag {
    fn terms(&self) -> Vec<Term<Self>> {
        vec![Term::new("hunger", self.weight(), Scale::Raw, Self::hunger)]
    }
}

impl Devices for Defrag {
    /// Ascend's own rules say what strands its chips.
    fn handles(&self, _: &Pod, resource: Resource, _: &Ask) -> bool {
        resource != Resource::CPU && !resource.name().starts_with("huawei.com/")
    }

    fn choose(&self, _: &Pod, offer: &Offer) -> Result<Choice, Reason> {
        let (devices, mut open) = (&offer.shape.devices, offer.pool.offered);
        let first = offer.first_of(open)?;
        let all = self.slivers.get(Slivers::by_resource);
        let Some(slivers) = all.iter().find(|own| own.resource == offer.resource) else {
            return Ok(Choice::new(first, 0.0));
        };
        let mut free: Vec<usize> =
            (0..devices.len()).map(|at| part(offer.left(at), devices[at].size)).collect();
        let after = |device: usize| {
            let (left, wanted) = (offer.left(device), devices[device].wanted);
            let slots = left.slots - wanted.slots;
            let (memory_mib, compute) =
                (left.memory_mib - wanted.memory_mib, left.compute - wanted.compute);
            part(Load { slots, memory_mib, compute }, devices[device].size)
        };
        let before = slivers.stranded(&free);
        for _ in 0..first.count_ones() {
            let cost = |device: usize| {
                let was = std::mem::replace(&mut free[device], after(device));
                let stranded = slivers.stranded(&free);
                free[device] = was;
                (stranded, was, device)
            };
            let costs = members(open).map(cost);
            let Some((.., best)) = costs.min_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)))
            else {
                break;
            };
            (free[best], open) = (after(best), open & !set_of([best]));
        }
        let cost = slivers.stranded(&free) - before + FULLNESS * free.iter().sum::<usize>() as f64;
        Ok(Choice::new(offer.pool.offered & !open, -cost * self.weight()))
    }
}

scoria_sdk::export!(Defrag: Score, Devices);
