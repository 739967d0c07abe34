//! The pods that could be made to leave, node by node.

use std::rc::Rc;

use crate::policy::SortKey;
use crate::snapshot::{
    Amounts, NodeId, NodeSet, Nodes, PodId, ResourceId, Snapshot, Standing, Totals, number,
};

/// How much a victim is worth: its job's priority, then the plugins' key. The lower goes first.
pub type Level = (i32, SortKey);

#[derive(Clone, Debug)]
pub struct Offer {
    pub pod: PodId,
    /// Shared, since most pods have one of a few.
    pub level: Rc<Level>,
}

/// For each resource of a node, the room that is free, claimed, or held by pods that are leaving.
pub type Leeway = Vec<(ResourceId, i128)>;

pub fn leeway(snapshot: &Snapshot, node: NodeId) -> Leeway {
    let entry = &snapshot.nodes.table[node];
    let is_leaving = |pod: &PodId| snapshot.pods[*pod].standing == Standing::Releasing(node);
    let leaving = snapshot.total_request(entry.pods.iter().copied().filter(is_leaving));
    let room = |own| (own, entry.free(own) + entry.claimed.get(own) + leaving.get(own));
    entry.allocatable.iter().map(|(resource, _)| room(resource)).collect()
}

#[derive(Clone, Debug, Default)]
struct Spot {
    /// Lowest level first.
    offers: Vec<Offer>,
    offered: Totals,
}

/// Each pod here could go if it were the first.
#[derive(Clone, Debug, Default)]
pub struct Offers {
    spots: Vec<Spot>,
    /// By resource, then by node: the room that no pod keeps once every offer is accepted.
    reach: Vec<Vec<f64>>,
    /// The sum of their requests.
    pub total: Totals,
    /// For a hold: by node, the mean of when its pods must end.
    pub(super) mean_ends: Vec<f64>,
}

impl Offers {
    /// Replaces a node's offers, whose requests add up to `offered`. Says whether more of its room
    /// can now be won than before.
    pub(super) fn set(
        &mut self,
        nodes: &Nodes,
        node: NodeId,
        leeway: &Leeway,
        mut offers: Vec<Offer>,
        offered: Totals,
    ) -> bool {
        let mut has_grown = false;
        for (resource, room) in leeway {
            self.reach.resize_with(self.reach.len().max(resource.index() + 1), Vec::new);
            let (column, reach) =
                (&mut self.reach[resource.index()], number(room + offered.get(*resource)));
            column.resize(nodes.rows(), 0.0);
            has_grown |= std::mem::replace(&mut column[node.index()], reach) < reach;
        }
        self.spots.resize_with(nodes.rows(), Spot::default);
        offers.sort_by(|a, b| a.level.cmp(&b.level));
        self.total.add(1, offered.iter());
        let old = std::mem::replace(&mut self.spots[node.index()], Spot { offers, offered });
        self.total.add(-1, old.offered.iter());
        has_grown
    }

    /// The most of a resource that could be had on a node.
    pub fn within_reach(&self, nodes: &Nodes, node: NodeId, resource: ResourceId) -> f64 {
        let reach = self.reach.get(resource.index()).and_then(|column| column.get(node.index()));
        match reach.copied().unwrap_or(0.0) {
            ..=0.0 => 0.0,
            reach => (reach - nodes.claimed(node, resource)).max(0.0),
        }
    }

    /// Those of some nodes on which that may be enough for `request`.
    pub fn reaching(&self, among: &NodeSet, request: &Amounts) -> NodeSet {
        let mut nodes = among.clone();
        for (resource, value) in request.iter() {
            nodes.keep_at_least(
                self.reach.get(resource.index()).map_or(&[], |own| own),
                value as f64,
            );
        }
        nodes
    }

    /// Whether it is enough for `request`.
    pub(super) fn can_reach(&self, snapshot: &Snapshot, node: NodeId, request: &Amounts) -> bool {
        request.iter().all(|(resource, value)| {
            value as f64 <= self.within_reach(&snapshot.nodes, node, resource)
        })
    }

    /// The offers on a node whose pods are still there, lowest level first.
    pub(super) fn on(&self, snapshot: &Snapshot, node: NodeId) -> impl Iterator<Item = &Offer> {
        let offers = self.spots.get(node.index()).into_iter().flat_map(|spot| &spot.offers);
        offers.filter(move |offer| {
            snapshot.pods.get(offer.pod).is_some_and(|pod| pod.standing == Standing::Placed(node))
        })
    }
}
