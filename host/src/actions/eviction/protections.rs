//! Which plugins keep which pods from one kind of asker, for explanations.

use std::collections::BTreeMap;

use crate::policy::Protection;
use crate::snapshot::{NodeId, PodId, Snapshot};

/// How many distinct protections are remembered.
const MOST: usize = 6;

struct Tally {
    protection: Protection,
    pods: u32,
    /// How many it keeps on each node, and the first of them.
    by_node: BTreeMap<NodeId, (u32, PodId)>,
}

#[derive(Default)]
pub struct Protections(Vec<Tally>);

impl Protections {
    pub fn note(&mut self, node: NodeId, pod: PodId, protection: &Protection) {
        let at = self.0.iter().position(|own| own.protection == *protection);
        let at = at.unwrap_or(self.0.len());
        if at == self.0.len() && at < MOST {
            self.0.push(Tally {
                protection: protection.clone(),
                pods: 0,
                by_node: BTreeMap::new(),
            });
        }
        if let Some(tally) = self.0.get_mut(at) {
            tally.pods += 1;
            tally.by_node.entry(node).or_insert((0, pod)).0 += 1;
        }
    }

    pub fn forget(&mut self, node: NodeId) {
        for tally in &mut self.0 {
            tally.pods -= tally.by_node.remove(&node).map_or(0, |(pods, _)| pods);
        }
    }

    /// A line for each protection that keeps some pod.
    pub fn describe(&self, snapshot: &Snapshot) -> impl Iterator<Item = String> {
        self.0.iter().filter_map(|Tally { protection, pods, by_node }| {
            let example = by_node.iter().find_map(|(node, (_, pod))| {
                snapshot.pods.get(*pod).filter(|pod| pod.standing.node() == Some(*node))
            });
            let meta = &example?.object.meta;
            let (keeper, cause) = (protection.keeper(), &protection.cause);
            let (namespace, name) = (&meta.namespace, &meta.name);
            Some(format!("{keeper} protects {pods} pod(s), such as {namespace}/{name}: {cause}"))
        })
    }
}
