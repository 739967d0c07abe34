//! Sorts a job's pods into buckets, each of which should share a node.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use scoria_sdk::{Job, Key, Node, Nodes, Resource, Resources, RoleLayout, Scores};

use crate::relations::Relations;

/// Counts are by role.
struct Bucket<'a> {
    /// Where its placed pods are.
    node: Option<Node<'a>>,
    placed: BTreeMap<usize, u32>,
    unplaced: BTreeMap<usize, u32>,
}

fn total(counts: &BTreeMap<usize, u32>) -> u32 {
    counts.values().sum()
}

impl<'a> Bucket<'a> {
    fn on(node: Option<Node<'a>>) -> Self {
        Self { node, placed: BTreeMap::new(), unplaced: BTreeMap::new() }
    }

    /// The sum of `each` over its pods, by their roles.
    fn sum(&self, each: impl Fn(usize) -> i64) -> i64 {
        self.placed
            .iter()
            .chain(&self.unplaced)
            .map(|(&role, &count)| each(role) * i64::from(count))
            .sum()
    }
}

pub struct Buckets<'a> {
    relations: &'a Relations<'a>,
    roles: Vec<RoleLayout<'a>>,
    buckets: Vec<Bucket<'a>>,
}

/// Counts a millicore, a MiB and a thousandth of a device each as much, as Volcano does.
fn bulk(request: &Resources) -> i64 {
    let size = |(resource, amount): (Resource, f64)| match resource {
        Resource::CPU => amount,
        Resource::MEMORY => amount / 1_048_576.0,
        _ => amount * 1000.0,
    };
    request.beyond_pods().map(size).sum::<f64>().min(1e12) as i64
}

impl<'a> Buckets<'a> {
    /// Placed pods form a bucket per node. Each other pod, by rank, joins the one that draws it most.
    pub fn fill(job: &Job, relations: &'a Relations<'a>, nodes: &'a Nodes) -> Self {
        let (roles, mut buckets, mut by_node) = (job.layout(nodes), Vec::new(), BTreeMap::new());
        for &role in &relations.ranked {
            for &node in &roles[role].nodes {
                let index = *by_node.entry(node.row()).or_insert_with(|| {
                    buckets.push(Bucket::on(Some(node)));
                    buckets.len() - 1
                });
                *buckets[index].placed.entry(role).or_default() += 1;
            }
        }
        let mut filled = Self { relations, roles, buckets };
        for &role in &relations.ranked {
            filled.add(role, job.roles()[role].members.pending);
        }
        filled
    }

    /// Ties go to the smallest bucket. A pod starts a new one where each has a pod that repels it, or
    /// no room.
    fn add(&mut self, role: usize, pods: u32) {
        let bid = |this: &Self, index: usize| {
            let bucket = &this.buckets[index];
            let pull = bucket.sum(|other| this.relations.pull(role, other));
            let size = bucket.sum(|other| bulk(&this.roles[other].request));
            (bucket.sum(|other| this.relations.pull(role, other).min(0)) == 0
                && this.has_room(bucket, role))
            .then_some((pull, Reverse(size), Reverse(index)))
        };
        let mut bids: BinaryHeap<_> =
            (0..self.buckets.len()).filter_map(|index| bid(self, index)).collect();
        for _ in 0..pods {
            let index = bids.pop().map_or(self.buckets.len(), |(.., Reverse(index))| index);
            if index == self.buckets.len() {
                self.buckets.push(Bucket::on(None));
            }
            *self.buckets[index].unplaced.entry(role).or_default() += 1;
            bids.extend(bid(self, index));
        }
    }

    fn has_room(&self, bucket: &Bucket, role: usize) -> bool {
        let Some(node) = bucket.node else { return true };
        self.roles[role].request.iter().all(|(resource, asked)| {
            let unplaced = bucket.unplaced.iter();
            let taken: f64 = unplaced
                .map(|(&other, &count)| self.roles[other].request.get(resource) * f64::from(count))
                .sum();
            taken + asked <= node.free(resource)
        })
    }

    /// Those with a node are completed first, and then the largest.
    fn in_order(&self) -> Vec<&Bucket<'a>> {
        let mut buckets: Vec<_> = self.buckets.iter().collect();
        buckets
            .sort_by_cached_key(|bucket| (bucket.node.is_none(), Reverse(total(&bucket.unplaced))));
        buckets
    }

    /// By role, a key below `[0]` for each unplaced pod, with the first one last.
    pub fn places(&self) -> Vec<Vec<Key>> {
        let mut places = vec![Vec::new(); self.roles.len()];
        for (from_last, bucket) in self.in_order().into_iter().rev().enumerate() {
            for (rank, &role) in self.relations.ranked.iter().enumerate() {
                let count = bucket.unplaced.get(&role).copied().unwrap_or(0);
                places[role].extend((0..count).map(|_| vec![-1.0 - from_last as f64, rank as f64]));
            }
        }
        places
    }

    /// For the next pod of a role: its bucket's pods that a node has or has room for, less the pods
    /// there that repel it, as a percentage of the largest bucket.
    pub fn scores(&self, role: usize, nodes: &Nodes) -> Option<Scores> {
        let own = self.in_order().into_iter().find(|bucket| bucket.unplaced.contains_key(&role))?;
        let largest = self.buckets.iter().map(|bucket| bucket.sum(|_| 1)).max()? as f64;
        let mut present = BTreeMap::new();
        for bucket in &self.buckets {
            let Some(node) = bucket.node else { continue };
            let is_own = i64::from(std::ptr::eq(bucket, own));
            let worth = |(&other, &count): (&usize, &u32)| {
                (is_own + self.relations.pull(role, other).min(0)) * i64::from(count)
            };
            present.insert(node.row(), bucket.placed.iter().map(worth).sum::<i64>() as f64);
        }
        let mut waiting: Vec<_> =
            own.unplaced.iter().map(|(&role, &count)| (role, count)).collect();
        waiting.sort_by_key(|(other, _)| *other != role);
        let all: Resources =
            waiting.iter().flat_map(|(role, _)| self.roles[*role].request.iter()).collect();
        let columns: Vec<_> = all
            .iter()
            .map(|(resource, _)| (nodes.allocatable(resource), nodes.requested(resource)))
            .collect();
        let waiting: Vec<(Vec<f64>, f64)> = waiting
            .into_iter()
            .map(|(role, count)| {
                (
                    all.iter()
                        .map(|(resource, _)| self.roles[role].request.get(resource))
                        .collect(),
                    count.into(),
                )
            })
            .collect();
        let mut free = Vec::new();
        Some(Scores::same(0.0).update(nodes, |_, node| {
            free.clear();
            free.extend(
                columns
                    .iter()
                    .map(|(allocatable, requested)| allocatable.at(node) - requested.at(node)),
            );
            let fitting: f64 =
                waiting.iter().map(|(request, count)| take(&mut free, request, *count)).sum();
            100.0 * (present.get(&node.row()).unwrap_or(&0.0) + fitting) / largest
        }))
    }
}

/// Takes up to `count` requests out of `free`, and says how many.
fn take(free: &mut [f64], request: &[f64], count: f64) -> f64 {
    let slots = free
        .iter()
        .zip(request)
        .filter(|(_, asked)| **asked > 0.0)
        .map(|(free, asked)| (free / asked).floor());
    let taken = slots.fold(count, f64::min).max(0.0);
    free.iter_mut().zip(request).for_each(|(free, asked)| *free -= taken * asked);
    taken
}
