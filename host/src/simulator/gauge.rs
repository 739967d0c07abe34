//! How much of each resource the nodes offer, and how much is in use.
//!
//! A node that shares its GPUs offers each as many slots, beside resources that size a share. The
//! gauge counts such a node's GPUs in their place, and a share as the part of a GPU that it takes.

use foldhash::HashMap;

use super::follower::Follower;
use super::grown;
use super::sharing;
use crate::ingest::devices::{WHOLE, is_share_of_a_device};
use crate::snapshot::{NodeEntry, PoolEntry, QueueId, ResourceId, Snapshot, Totals, number};

/// One resource, over all nodes.
#[derive(Clone, Copy)]
pub(super) struct Reading {
    pub resource: ResourceId,
    /// Above 0.
    pub offered: f64,
    pub used: f64,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Account {
    Offered,
    Used,
    Held(QueueId),
}

/// Thousandths to add to one of the snapshot's sums.
type Correction = ((Account, ResourceId), i128);

#[derive(Default)]
pub(super) struct Gauge {
    follower: Follower,
    by_node: Vec<Vec<Correction>>,
    sums: HashMap<(Account, ResourceId), i128>,
}

impl Gauge {
    /// Catches up with the nodes that have changed.
    pub fn update(&mut self, snapshot: &Snapshot) {
        for id in self.follower.touched(&snapshot.nodes) {
            let own = grown(&mut self.by_node, id.index());
            for (account, amount) in own.drain(..) {
                *self.sums.entry(account).or_default() -= amount;
            }
            let Some(node) = snapshot.nodes.table.get(id) else { continue };
            sharing::pools(node).for_each(|pool| correct(own, snapshot, node, pool));
            for &(account, amount) in &*own {
                *self.sums.entry(account).or_default() += amount;
            }
        }
    }

    /// The resources that are on offer.
    pub fn readings(&self, snapshot: &Snapshot) -> impl Iterator<Item = Reading> {
        let capacity = &snapshot.nodes.capacity;
        let readings = capacity.allocatable.iter().map(|(resource, _)| Reading {
            resource,
            offered: self.amount(Account::Offered, resource, &capacity.allocatable),
            used: self.amount(Account::Used, resource, &capacity.requested),
        });
        readings.filter(|reading| reading.offered > 0.0)
    }

    /// How much of a resource a queue has.
    pub fn held(&self, snapshot: &Snapshot, queue: QueueId, resource: ResourceId) -> f64 {
        self.amount(Account::Held(queue), resource, &snapshot.queues.table[queue].allocated)
    }

    fn amount(&self, account: Account, resource: ResourceId, totals: &Totals) -> f64 {
        let total = totals.get(resource);
        match self.sums.get(&(account, resource)) {
            Some(correction) => number(total * i128::from(WHOLE) + correction) / f64::from(WHOLE),
            None => number(total),
        }
    }
}

/// Takes a pool's slots and shares out of the sums, and puts its GPUs in.
fn correct(list: &mut Vec<Correction>, snapshot: &Snapshot, node: &NodeEntry, entry: &PoolEntry) {
    let (gpu, pool, whole) = (entry.resource, &entry.pool, i128::from(WHOLE));
    let mut add = |account, resource, amount| list.push(((account, resource), amount));
    for (resource, offered) in node.allocatable.iter() {
        let sized = snapshot.resources.name(resource).and_then(|name| is_share_of_a_device(&name));
        if resource == gpu || sized == Some(&pool.resource) {
            let used = node.requested.get(resource) - node.claimed.get(resource);
            add(Account::Offered, resource, -whole * i128::from(offered));
            add(Account::Used, resource, -whole * used);
        }
    }
    let offered = whole * i128::from(pool.healthy.count_ones());
    let free = sharing::free(&sharing::remains(snapshot, node, entry), pool.healthy);
    add(Account::Offered, gpu, offered);
    add(Account::Used, gpu, offered - i128::from(free));
    for pod in node.pods.iter().map(|&pod| &snapshot.pods[pod]) {
        let Some(queue) = pod.job.and_then(|job| snapshot.jobs[job].queue) else { continue };
        let parts = pod.holdings(gpu).map(|holding| i128::from(sharing::taken(pool, holding)));
        if let Some(held) = parts.reduce(|sum, part| sum + part) {
            add(Account::Held(queue), gpu, held - whole * i128::from(pod.request.get(gpu)));
        }
    }
}
