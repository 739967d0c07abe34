//! Dominant resource fairness among the branches of a weighted tree of queues.

use std::collections::BTreeMap;

use scoria_sdk::{Eviction, Key, Pod, Queue, QueueAmount, Resource, Stance, cluster};
use scoria_sdk_queues::{Sums, Tree, contested, within_share};

use crate::{SHARE_TOLERANCE, dominant_share};

const PATH: &str = "volcano.sh/hierarchy";
const WEIGHTS: &str = "volcano.sh/hierarchy-weights";
/// Above every share, so that a branch that can use nothing more goes last.
const SATURATED: f64 = 1024.0;

/// The tree that the queues' annotations spell out. Each queue is a leaf below the end of its path.
pub struct Hierarchy {
    tree: Tree,
    /// By node.
    weights: Vec<f64>,
}

/// By node: the share, and whether the node can use nothing more.
pub struct Standings(Vec<(f64, bool)>);

impl Hierarchy {
    pub fn read() -> Self {
        let queues = Queue::all();
        let top = queues.iter().map(|queue| queue.row() + 1).max().unwrap_or(0);
        let (mut weights, mut links) = (vec![1.0; top + 1], Vec::new());
        let mut branches = BTreeMap::new();
        for queue in &queues {
            let steps = |key| queue.annotation(key).unwrap_or("").split('/').map(str::trim);
            // Volcano's webhook adds the root to a path that leaves it out.
            let root = usize::from(matches!(steps(PATH).next(), Some("root" | "")));
            let (mut stated, mut parent) = (steps(WEIGHTS).skip(root), top);
            for name in steps(PATH).skip(root) {
                let weight = stated.next().and_then(|text| text.parse::<f64>().ok());
                parent = *branches.entry((parent, name)).or_insert_with(|| {
                    links.push((weights.len(), parent));
                    weights
                        .push(weight.filter(|weight| weight.is_finite()).unwrap_or(1.0).max(1.0));
                    weights.len() - 1
                });
            }
            links.push((queue.row(), parent));
        }
        Self { tree: Tree::new(top, &links), weights }
    }

    /// Children that can still grow are scaled down to the lowest share among them before they are
    /// summed. Otherwise one that has much of one resource would starve a sibling that wants another.
    pub fn standings(&self) -> Standings {
        let (totals, requested, size) =
            (cluster::allocatable(), cluster::requested(), self.tree.size());
        let (mut waits, mut blocked) = (vec![false; size], vec![false; size]);
        let mut fractions = Vec::new();
        for (resource, total) in totals.iter() {
            let mut column = Queue::column(QueueAmount::Allocated, resource);
            let exhausted = requested.get(resource) >= total;
            if exhausted || resource == Resource::PODS {
                let demand = Queue::column(QueueAmount::Demand, resource);
                for row in (0..demand.len()).filter(|&row| demand[row] > column[row]) {
                    waits[row] = true;
                    blocked[row] |= exhausted;
                }
            }
            column.iter_mut().for_each(|allocated| *allocated /= total);
            column.resize(size, 0.0);
            fractions.push(column);
        }
        let mut standings = vec![(0.0, true); size];
        for &node in self.tree.top_down()[1..].iter().rev() {
            let (children, mut lowest) = (self.tree.children(node), 1.0_f64);
            let mut saturated = !waits[node] || blocked[node];
            for &(share, full) in children.iter().map(|&child| &standings[child]) {
                saturated &= full;
                lowest = if full || share == 0.0 { lowest } else { lowest.min(share) };
            }
            let mut largest = 0.0_f64;
            for column in &mut fractions {
                for &child in children {
                    let (share, full) = standings[child];
                    column[node] +=
                        column[child] * if full || share == 0.0 { 1.0 } else { lowest / share };
                }
                largest = largest.max(column[node]);
            }
            standings[node] = (largest, saturated);
        }
        Standings(standings)
    }

    pub fn key(&self, queue: &Queue, standings: &Standings) -> Key {
        self.tree.key(0.0, queue.row(), |node| {
            let (share, saturated) = standings.0[node];
            let tie = if node == queue.row() { 0.0 } else { node as f64 };
            [share / self.weights[node] + SATURATED * f64::from(saturated), tie]
        })
    }

    pub fn moved_by(&self, queue: &Queue) -> Vec<Queue> {
        let (totals, requested) = (cluster::allocatable(), cluster::requested());
        // A resource that has just run out can saturate any queue.
        if queue
            .allocated()
            .iter()
            .any(|(resource, _)| requested.get(resource) >= totals.get(resource))
        {
            return Queue::all();
        }
        self.tree.leaves_moved_by(queue.row()).into_iter().map(Queue::at).collect()
    }

    /// Offers a pod while its branch stays at least level with the asker's, so that it cannot be
    /// taken back. The two branches are those just below the queues' common ancestor.
    pub fn stance(&self, sums: &Sums, eviction: &Eviction, candidate: &Pod) -> Stance {
        let (asker, queue, totals) = (&eviction.asker, candidate.queue(), cluster::allocatable());
        let share = |own: &Queue, other: &Queue, change: &dyn Fn(Resource) -> f64| {
            let branch = self.tree.path_apart(own.row(), other.row()).last().unwrap_or(own.row());
            let amount = |resource| {
                sums.of(&self.tree, branch, QueueAmount::Allocated, resource) + change(resource)
            };
            dominant_share(&totals, amount) / self.weights[branch]
        };
        let is_ahead = share(asker.queue(), queue, &|_| 0.0) + SHARE_TOLERANCE
            < share(queue, asker.queue(), &|_| 0.0);
        let served = share(asker.queue(), queue, &|resource| asker.next_ask(resource));
        let left = share(queue, asker.queue(), &|resource| -candidate.request(resource));
        if is_ahead
            && served <= left + SHARE_TOLERANCE
            && contested(eviction, candidate).next().is_some()
        {
            Stance::Offer
        } else {
            within_share(queue)
        }
    }
}
