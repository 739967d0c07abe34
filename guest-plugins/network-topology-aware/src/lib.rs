//! Keeps a gang, and each of its sub-groups, within the tightest domain of the network that holds it.

mod choices;
mod packing;

use std::collections::BTreeMap;

use choices::Wish;
use scoria_sdk::domains::{Arrangement, Plan};
use scoria_sdk::rules::{ExtraWeight, arrange_sub_groups, resource_weights};
use scoria_sdk::{Domains, Flag, Job, Plugin, Pod, Resource, Scale, Score, Setup, Term, Weight};

const RESOURCE_PREFIX: &str = "hypernode.binpack.resources.";

#[derive(Default, serde::Deserialize)]
#[serde(default)]
struct NetworkTopology {
    weight: Option<Weight>,
    #[serde(rename = "hypernode.binpack.cpu")]
    cpu: Option<Weight>,
    #[serde(rename = "hypernode.binpack.memory")]
    memory: Option<Weight>,
    /// Names, separated by commas.
    #[serde(rename = "hypernode.binpack.resources")]
    listed: String,
    #[serde(rename = "hypernode.binpack.normal-pod.enable")]
    packs_others: Option<Flag>,
    #[serde(rename = "hypernode.binpack.normal-pod.fading")]
    fading: Option<f64>,
    #[serde(rename = "hypernode.gradient.evict.max-hypernodes")]
    most_evicted: Option<Weight>,
    /// `hypernode.binpack.resources.<name>`. Every other argument lands here too, and is refused.
    #[serde(flatten)]
    others: BTreeMap<String, ExtraWeight>,
    #[serde(skip)]
    weights: Vec<(Resource, f64)>,
}

impl Plugin for NetworkTopology {
    fn configure(&mut self, setup: &mut Setup) -> Result<(), String> {
        let own = [self.cpu, self.memory];
        self.weights = resource_weights(own, &self.listed, &self.others, RESOURCE_PREFIX, setup)?;
        if self.most_evicted.is_some() {
            setup.note("`hypernode.gradient.evict.max-hypernodes` has no effect; a plan's effort is bounded by the host");
        }
        match self.fading {
            Some(fading) if !(0.0..=1e3).contains(&fading) => {
                Err("argument `hypernode.binpack.normal-pod.fading`: it must be from 0 to 1000"
                    .into())
            }
            _ => Ok(()),
        }
    }
}

impl Domains for NetworkTopology {
    fn arrange(&self, job: &Job, pods: &[Pod]) -> Plan {
        let Some(last) = pods.last() else { return Plan::Anywhere };
        let (limit, groups) = (job.topology_limit(last), job.sub_groups());
        let confines_parts = groups.iter().any(|group| group.limit.is_some());
        if limit.is_none() && !confines_parts {
            return Plan::Anywhere;
        }
        let mut plan = Arrangement { keeps_limits: true, ..Arrangement::default() };
        if let Some(limit) = &limit {
            // Leaders come first and are few, so the last pod stands for the gang.
            let (needed, in_all) = (pods.len(), job.members().pending as usize);
            match self.confine(
                &mut plan,
                Wish { limit, pod: last, needed, in_all, placed: &job.placed_rows() },
            ) {
                Ok(within) => plan.within = within,
                Err(refusal) => return Plan::Refuse(refusal),
            }
        }
        if !confines_parts {
            return Plan::Arranged(plan);
        }
        let mut by_policy = BTreeMap::new();
        arrange_sub_groups(plan, &groups, pods, |plan, group, needed| {
            let (Some(limit), Some(pod)) = (&group.limit, group.first_pending()) else {
                return Ok(None);
            };
            let key = (group.policy, needed, group.nodes.clone());
            if let Some(within) = by_policy.get(&key) {
                return Ok(*within);
            }
            let wish = Wish {
                limit,
                pod: &pod,
                needed,
                in_all: group.pending.len(),
                placed: &group.nodes,
            };
            self.confine(plan, wish).inspect(|within| _ = by_policy.insert(key, *within))
        })
    }
}

impl Score for NetworkTopology {
    fn terms(&self) -> Vec<Term<Self>> {
        let is_on = self.packs_others.is_none_or(|flag| flag.0);
        let weight = if is_on { self.weight.map_or(1.0, |own| own.0) } else { 0.0 };
        vec![Term::new("domains' fullness", weight, Scale::Raw, Self::pack_others)]
    }
}

scoria_sdk::export!(NetworkTopology: Domains, Score);
