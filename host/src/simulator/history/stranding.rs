//! Counts the free GPUs that the workload cannot use.
//!
//! A node's free GPUs are stranded for a pod that has no room on that node. The count is the mean
//! over the input's pods that ask for such GPUs.

use std::collections::BTreeMap;

use super::is_gpu;
use crate::ingest::objects::{Quantities, Text};
use crate::simulator::grown;
use crate::snapshot::{NodeEntry, NodeId, ResourceId, Snapshot, Stamp};

/// So many pods stand for all that ask for one kind of GPU.
const SAMPLE: u64 = 128;

/// Requests, and the share of the pods that make them.
type Mix<R> = Vec<(Vec<(R, i64)>, f64)>;

#[derive(Default)]
pub struct Stranding {
    /// By kind of GPU.
    mixes: Vec<(Text, Mix<Text>)>,
    /// The same by id, which a resource that nothing has offered or asked for lacks.
    resolved: Vec<(ResourceId, Mix<Option<ResourceId>>)>,
    by_node: Vec<f64>,
    total: f64,
    /// The last changes of the nodes' specs and usage that are counted.
    seen: [Stamp; 2],
}

impl Stranding {
    pub fn new<'a>(requests: impl Iterator<Item = (&'a Quantities, u32)>) -> Self {
        let mut kinds: BTreeMap<&Text, BTreeMap<_, u64>> = BTreeMap::new();
        for (requests, pods) in requests {
            for (kind, count) in requests.iter().filter(|(name, _)| is_gpu(name)) {
                *kinds.entry(kind).or_default().entry((*count, requests)).or_default() +=
                    u64::from(pods);
            }
        }
        let mixes = kinds.into_iter().map(|(kind, pods)| (kind.clone(), sample(pods)));
        Self { mixes: mixes.collect(), ..Self::default() }
    }

    /// How many GPUs are stranded now.
    pub fn count(&mut self, snapshot: &Snapshot) -> f64 {
        let nodes = &snapshot.nodes;
        let [specs, usage] = std::mem::replace(
            &mut self.seen,
            [nodes.spec_trail.latest(), nodes.usage_trail.latest()],
        );
        let touched: Vec<NodeId> = match nodes.usage_trail.since(usage) {
            Some(touched) if specs == self.seen[0] => touched.collect(),
            _ => {
                self.resolve(snapshot);
                (self.by_node, self.total) = Default::default();
                nodes.table.iter().map(|(id, _)| id).collect()
            }
        };
        for id in touched {
            let count = nodes.table.get(id).map_or(0.0, |node| self.on(node));
            self.total += count - std::mem::replace(grown(&mut self.by_node, id.index()), count);
        }
        // The running sum drifts in its last digits.
        (self.total.max(0.0) * 1e6).round() / 1e6
    }

    fn resolve(&mut self, snapshot: &Snapshot) {
        let find = |name: &Text| snapshot.resources.find(name);
        let resolved = self.mixes.iter().filter_map(|(kind, mix)| {
            let mix = mix.iter().map(|(requests, share)| {
                (requests.iter().map(|(name, amount)| (find(name), *amount)).collect(), *share)
            });
            Some((find(kind)?, mix.collect()))
        });
        self.resolved = resolved.collect();
    }

    fn on(&self, node: &NodeEntry) -> f64 {
        // Room that is kept for a waiting job is not in use.
        let free = |resource| node.free(resource) + node.claimed.get(resource);
        let lacks = |&(resource, amount): &(Option<ResourceId>, i64)| {
            resource.is_none_or(|resource| free(resource) < amount.into())
        };
        let kinds = self.resolved.iter().filter(|(kind, _)| node.is_usable() && free(*kind) > 0);
        let stranded = kinds.map(|(kind, mix)| {
            let refused = mix.iter().filter(|(requests, _)| requests.iter().any(lacks));
            free(*kind) as f64 * refused.map(|(_, share)| share).sum::<f64>()
        });
        stranded.sum()
    }
}

/// All the requests if they are few, else those of pods at even steps from the least to the most.
fn sample(pods: BTreeMap<(i64, &Quantities), u64>) -> Mix<Text> {
    let all: u64 = pods.values().sum();
    let points = if pods.len() as u64 <= SAMPLE { all } else { SAMPLE };
    let reached = |count: u64| {
        (u128::from(count) * u128::from(points) + u128::from(all / 2))
            .checked_div(all.into())
            .unwrap_or(0)
    };
    let mut before = 0;
    let picked = pods.into_iter().filter_map(|((_, requests), count)| {
        let hits = reached(before + count) - reached(before);
        before += count;
        (hits > 0).then(|| (requests.clone(), hits as f64 / points as f64))
    });
    picked.collect()
}
