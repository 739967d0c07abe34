//! Nodes in order of what room on them costs, for one kind of pod.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::choice::Cost;
use super::removal::Removal;
use crate::actions::Scheduler;
use crate::snapshot::{Amounts, NodeId, NodeSet, Nodes, PodId};

/// A hold evicts nobody, and a new one may come with each job that starts. So only so many nodes
/// are priced for it at a time, and four more for each pod.
const SHORTLIST: usize = 256;

pub struct Market {
    /// By cost, then by name.
    priced: BinaryHeap<Reverse<(Cost, u32, NodeId)>>,
    unpriced: Vec<NodeId>,
}

impl Market {
    pub fn new(nodes: &NodeSet) -> Self {
        Self { priced: BinaryHeap::new(), unpriced: nodes.iter().collect() }
    }

    pub fn push(&mut self, nodes: &Nodes, node: NodeId, cost: Cost) {
        self.priced.push(Reverse((cost, nodes.name_order().ranks[node.index()], node)));
    }

    pub fn has_cheaper(&self, cost: &Cost) -> bool {
        self.priced.peek().is_some_and(|Reverse((next, ..))| next < cost)
    }

    /// Takes out the nodes that lack the least of `request`, and of those the ones whose pods end soonest.
    fn shortlist(
        &mut self,
        nodes: &Nodes,
        ends: &[f64],
        request: &Amounts,
        count: usize,
    ) -> Vec<NodeId> {
        let promise = |node: NodeId| {
            let lacks =
                request.iter().map(|(own, value)| 1.0 - nodes.free(node, own) / value as f64);
            let (lack, end) = (lacks.fold(0.0, f64::max), ends[node.index()]);
            (lack.to_bits(), end as i64, nodes.name_order().ranks[node.index()], node)
        };
        let mut all: Vec<_> = self.unpriced.drain(..).map(promise).collect();
        all.select_nth_unstable(count);
        self.unpriced.extend(all.drain(count..).map(|(.., node)| node));
        all.into_iter().map(|(.., node)| node).collect()
    }
}

impl Scheduler {
    /// Takes the cheapest node off the market. `wanted` pods like `pod` need room.
    pub(super) fn take_cheapest(
        &self,
        market: &mut Market,
        removal: &Removal,
        pod: PodId,
        wanted: u32,
    ) -> Option<(Cost, NodeId)> {
        while market.priced.is_empty() && !market.unpriced.is_empty() {
            let (request, count) =
                (&self.snapshot.pods[pod].request, SHORTLIST + 4 * wanted as usize);
            let nodes = if removal.scope.is_none() && market.unpriced.len() > count {
                market.shortlist(&self.snapshot.nodes, &removal.offers.mean_ends, request, count)
            } else {
                std::mem::take(&mut market.unpriced)
            };
            nodes.into_iter().for_each(|node| self.price(market, removal, node, pod, wanted));
        }
        market.priced.pop().map(|Reverse((cost, _, node))| (cost, node))
    }

    /// Puts a node on the market, if room can be made on it.
    pub(super) fn price(
        &self,
        market: &mut Market,
        removal: &Removal,
        node: NodeId,
        pod: PodId,
        wanted: u32,
    ) {
        let (snapshot, request) = (&self.snapshot, &self.snapshot.pods[pod].request);
        if removal.offers.can_reach(snapshot, node, request)
            && !self.is_held(node)
            && let Some((cost, _)) = removal.appraiser(snapshot, wanted).choose(node, request, &[])
        {
            market.push(&snapshot.nodes, node, cost);
        }
    }
}
