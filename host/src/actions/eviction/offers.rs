//! The pods that could be made to leave, node by node.

use std::rc::Rc;

use crate::policy::SortKey;
use crate::snapshot::{Amounts, NodeId, Nodes, PodId, ResourceId, Snapshot, Standing, Totals};

/// How much a victim is worth: its job's priority, then the plugins' key. The lower goes first.
pub type Level = (i32, SortKey);

#[derive(Clone, Debug)]
pub struct Offer {
    pub pod: PodId,
    /// Shared, since most pods have one of a few.
    pub level: Rc<Level>,
}

#[derive(Clone, Debug, Default)]
struct Spot {
    /// Lowest level first.
    offers: Vec<Offer>,
    offered: Totals,
    /// The room that stays taken even if every offer is accepted.
    stuck: Totals,
}

/// Each pod here could go if it were the first.
#[derive(Clone, Debug, Default)]
pub struct Offers {
    spots: Vec<Spot>,
    /// The sum of their requests.
    pub total: Totals,
}

impl Offers {
    /// The pods on nodes that are expected to end by themselves, which is all but those of some
    /// kinds of controller.
    pub fn ending(snapshot: &Snapshot, lasting_owners: &[String]) -> Self {
        let (mut offers, level) = (Self::default(), Rc::new(Level::default()));
        for node in snapshot.nodes.present.iter() {
            let ends = |pod: &PodId| {
                let pod = &snapshot.pods[*pod];
                let owner = pod.object.meta.owner.as_ref();
                matches!(pod.standing, Standing::Placed(_))
                    && owner
                        .is_none_or(|owner| !lasting_owners.iter().any(|kind| owner.kind == kind))
            };
            let pods = snapshot.nodes.table[node].pods.iter().copied().filter(ends);
            offers.set(
                snapshot,
                node,
                pods.map(|pod| Offer { pod, level: Rc::clone(&level) }).collect(),
            );
        }
        offers
    }

    /// Replaces a node's offers, and says whether more of its room can now be won than before.
    pub(super) fn set(
        &mut self,
        snapshot: &Snapshot,
        node: NodeId,
        mut offers: Vec<Offer>,
    ) -> bool {
        self.spots.resize_with(snapshot.nodes.rows(), Spot::default);
        offers.sort_by(|a, b| a.level.cmp(&b.level));
        let offered = snapshot.total_request(offers.iter().map(|offer| offer.pod));
        let mut stuck = Totals::default();
        if let Some(entry) = snapshot.nodes.table.get(node) {
            let leaving = entry.pods.iter().map(|pod| &snapshot.pods[*pod]);
            stuck.add(
                1,
                entry
                    .requested
                    .iter()
                    .chain(offered.iter().map(|(resource, value)| (resource, -value))),
            );
            leaving
                .filter(|pod| pod.standing == Standing::Releasing(node))
                .for_each(|pod| stuck.add(-1, pod.request.iter()));
        }
        self.total.add(1, offered.iter());
        let old = std::mem::replace(&mut self.spots[node.index()], Spot { offers, offered, stuck });
        self.total.add(-1, old.offered.iter());
        old.stuck
            .iter()
            .any(|(resource, before)| self.spots[node.index()].stuck.get(resource) < before)
    }

    /// The most of a resource that could be had on a node.
    pub fn within_reach(&self, nodes: &Nodes, node: NodeId, resource: ResourceId) -> f64 {
        let stuck = self.spots.get(node.index()).map_or(0, |spot| spot.stuck.get(resource));
        let size = nodes.table.get(node).map_or(0, |entry| entry.allocatable.get(resource));
        i64::try_from(i128::from(size) - stuck).unwrap_or(0).max(0) as f64
    }

    /// Whether that is enough for `request`.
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
