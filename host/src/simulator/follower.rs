//! Which nodes a running sum must look at again.

use crate::snapshot::{NodeId, Nodes, Stamp};

/// The last changes of the nodes' specs and usage that have been seen.
#[derive(Default)]
pub(super) struct Follower([Stamp; 2]);

impl Follower {
    /// The rows that may have changed since the last call. Some may hold no node.
    pub fn touched(&mut self, nodes: &Nodes) -> Vec<NodeId> {
        let now = [nodes.spec_trail.latest(), nodes.usage_trail.latest()];
        let [specs, usage] = std::mem::replace(&mut self.0, now);
        let mut rows: Vec<_> =
            match nodes.spec_trail.since(specs).zip(nodes.usage_trail.since(usage)) {
                Some((edited, used)) => edited.chain(used).collect(),
                None => (0..nodes.rows()).map(NodeId::from).collect(),
            };
        rows.sort_unstable();
        rows.dedup();
        rows
    }
}
