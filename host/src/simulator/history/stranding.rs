//! Counts the free GPUs that the workload cannot use.
//!
//! A node's free GPUs are stranded for a pod that has no room on that node, and so is the rest of a
//! shared GPU that is too small for the pod. The count is the mean over the input's pods that ask
//! for such GPUs.

use std::collections::{BTreeMap, BTreeSet};

use crate::ingest::devices::{Ask, Share, WHOLE, is_gpu, is_share_of_a_device};
use crate::ingest::objects::{PodSpec, Quantities, Text};
use crate::simulator::follower::Follower;
use crate::simulator::{grown, sharing};
use crate::snapshot::{NodeEntry, ResourceId, Snapshot, Stamp};

/// So many pods stand for all that ask for one kind of GPU.
const SAMPLE: u64 = 128;

/// How many GPUs a pod asks for, its share of each, and all its requests.
type Size<'a> = (u32, Option<Share>, &'a Quantities);

/// Pods of one size.
struct Demand {
    ask: Ask,
    requests: Quantities,
    /// The same by id, which a resource that nothing has offered or asked for lacks.
    resolved: Vec<(Option<ResourceId>, i64)>,
    /// Their part of all that ask for this kind of GPU.
    weight: f64,
}

/// The pods that ask for one kind of GPU.
struct Mix {
    name: Text,
    resource: Option<ResourceId>,
    demands: Vec<Demand>,
}

#[derive(Default)]
pub struct Stranding {
    mixes: Vec<Mix>,
    /// The last change of a node's spec before the ids were looked up.
    resolved_at: Stamp,
    follower: Follower,
    by_node: Vec<f64>,
    total: f64,
}

impl Stranding {
    /// Each spec comes with the number of pods that have it.
    pub fn new<'a>(specs: impl Iterator<Item = (&'a PodSpec, u32)>) -> Self {
        let mut kinds: BTreeMap<&str, BTreeMap<Size, u64>> = BTreeMap::new();
        for (spec, pods) in specs {
            let names = spec.requests.iter().map(|(name, _)| name.as_str());
            let names = names.map(|name| is_share_of_a_device(name).unwrap_or(name));
            for kind in BTreeSet::from_iter(names.filter(|name| is_gpu(name))) {
                let Some(Ask { count, share, .. }) = Ask::of_pod(spec, kind) else { continue };
                let size = (count, share, &spec.requests);
                *kinds.entry(kind).or_default().entry(size).or_default() += u64::from(pods);
            }
        }
        let mix = |(name, pods): (&str, _)| Mix {
            name: name.into(),
            resource: None,
            demands: sample(pods),
        };
        Self { mixes: kinds.into_iter().map(mix).collect(), ..Self::default() }
    }

    /// How many GPUs are stranded now.
    pub fn count(&mut self, snapshot: &Snapshot) -> f64 {
        let nodes = &snapshot.nodes;
        // A resource that is new is one that the other nodes lack, so their counts stand.
        if std::mem::replace(&mut self.resolved_at, nodes.spec_trail.latest()) != self.resolved_at {
            self.mixes.iter_mut().for_each(|mix| mix.resolve(snapshot));
        }
        for id in self.follower.touched(nodes) {
            let node = nodes.table.get(id).filter(|node| node.is_usable());
            let count: f64 =
                self.mixes.iter().filter_map(|mix| mix.stranded(snapshot, node?)).sum();
            self.total += count - std::mem::replace(grown(&mut self.by_node, id.index()), count);
        }
        // The running sum drifts in its last digits.
        (self.total.max(0.0) * 1e6).round() / 1e6
    }
}

impl Mix {
    fn resolve(&mut self, snapshot: &Snapshot) {
        let find = |name: &Text| snapshot.resources.find(name);
        self.resource = find(&self.name);
        for Demand { requests, resolved, .. } in &mut self.demands {
            *resolved = requests.iter().map(|(name, amount)| (find(name), *amount)).collect();
        }
    }

    /// `None` if the node has none of these GPUs to spare.
    fn stranded(&self, snapshot: &Snapshot, node: &NodeEntry) -> Option<f64> {
        // Room that is kept for a waiting job is not in use.
        let free = |resource| node.free(resource) + node.claimed.get(resource);
        let kind = self.resource.filter(|kind| free(*kind) > 0)?;
        let lacks = |&(resource, amount): &(Option<ResourceId>, i64)| {
            resource.is_none_or(|resource| free(resource) < amount.into())
        };
        let pool = sharing::pools(node).find(|pool| pool.resource == kind);
        let remains = pool.map(|pool| sharing::remains(snapshot, node, pool));
        let stranded = |Demand { ask, resolved, .. }: &Demand| {
            let is_refused = resolved.iter().any(lacks);
            let Some(remains) = &remains else {
                return if is_refused { free(kind) as f64 } else { 0.0 };
            };
            let usable = Some(remains.with_room(ask))
                .filter(|usable| !is_refused && usable.count_ones() >= ask.count);
            f64::from(sharing::free(remains, !usable.unwrap_or(0))) / f64::from(WHOLE)
        };
        Some(self.demands.iter().map(|demand| demand.weight * stranded(demand)).sum())
    }
}

/// All the sizes if they are few, else those of pods at even steps from the least to the most.
fn sample(pods: BTreeMap<Size, u64>) -> Vec<Demand> {
    let all: u64 = pods.values().sum();
    let points = if pods.len() as u64 <= SAMPLE { all } else { SAMPLE };
    let reached = |count: u64| {
        (u128::from(count) * u128::from(points) + u128::from(all / 2))
            .checked_div(all.into())
            .unwrap_or(0)
    };
    let mut before = 0;
    let picked = pods.into_iter().filter_map(|((count, share, requests), pods)| {
        let hits = reached(before + pods) - reached(before);
        before += pods;
        (hits > 0).then(|| Demand {
            ask: Ask { count, share, cpus: Vec::new() },
            requests: requests.clone(),
            resolved: Vec::new(),
            weight: hits as f64 / points as f64,
        })
    });
    picked.collect()
}
