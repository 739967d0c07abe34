//! What each queue deserves, and what it has.

use std::cell::OnceCell;
use std::rc::Rc;

use scoria_sdk::{Queue, QueueAmount, Resource, Resources, cluster};
use scoria_sdk_queues::{Limits, Sums, Tree};

/// What holds until a queue is edited.
pub struct Specs {
    limits: Limits,
    nested: bool,
    /// By node: `spec.deserved`, raised to the guarantee.
    deserved: Vec<Resources>,
    /// By node: between 0 and 1, rising with age, for a queue that has children. Leaves have 0, so
    /// that the next plugin breaks their ties.
    seniority: Vec<f64>,
}

impl Specs {
    pub fn read(nested: bool) -> Self {
        let limits = if nested { Limits::nested() } else { Limits::flat() };
        let (tree, size) = (&limits.tree, limits.tree.size());
        let (mut deserved, mut seniority) = (vec![Resources::default(); size], vec![0.0; size]);
        for (place, &row) in tree.top_down().iter().enumerate().skip(1) {
            let all =
                Queue::at(row).amounts(QueueAmount::Deserved).at_least(&limits.spec(row).guarantee);
            deserved[row] =
                all.beyond_pods().filter(|(resource, _)| all.stated(*resource).is_some()).collect();
            if !tree.children(row).is_empty() {
                seniority[row] = place as f64 / size as f64;
            }
        }
        Self { limits, nested, deserved, seniority }
    }
}

/// The queues as one hook call sees them.
pub struct Ledger {
    specs: Rc<Specs>,
    sums: Sums,
    cluster: OnceCell<Resources>,
}

impl Ledger {
    pub fn new(specs: Rc<Specs>) -> Self {
        Self { specs, sums: Sums::default(), cluster: OnceCell::new() }
    }

    pub fn limits(&self) -> &Limits {
        &self.specs.limits
    }

    pub fn tree(&self) -> &Tree {
        &self.specs.limits.tree
    }

    /// An amount of `queue` or of one of its ancestors. Only an ancestor's needs a whole column.
    pub fn amount(
        &self,
        queue: &Queue,
        node: usize,
        which: QueueAmount,
        resource: Resource,
    ) -> f64 {
        if node == queue.row() && self.tree().children(node).is_empty() {
            queue.amounts(which).get(resource)
        } else {
            self.sums.of(self.tree(), node, which, resource)
        }
    }

    pub fn allocated(&self, queue: &Queue, node: usize, resource: Resource) -> f64 {
        self.amount(queue, node, QueueAmount::Allocated, resource)
    }

    /// `None` for a resource that the queue's spec does not name.
    pub fn deserved(&self, node: usize, resource: Resource) -> Option<f64> {
        let stated = self.specs.deserved[node].listed(resource)?;
        if self.specs.nested {
            return Some(stated);
        }
        let total = self.cluster.get_or_init(cluster::allocatable).get(resource);
        Some(stated.min(self.limits().real_capability(node, resource, total)))
    }

    /// The largest used part of what the node deserves, and what breaks a tie. A queue that deserves
    /// nothing counts as having all of it, and goes after one that has just that.
    pub fn standing(&self, queue: &Queue, node: usize) -> [f64; 2] {
        let used = |(resource, _)| {
            let allocated = self.allocated(queue, node, resource);
            match self.deserved(node, resource) {
                Some(deserved) if deserved > 0.0 => allocated / deserved,
                _ => f64::from(allocated > 0.0),
            }
        };
        let seniority = self.specs.seniority[node];
        let most = self.specs.deserved[node].iter().map(used).reduce(f64::max);
        most.map_or([1.0, 1.0 + seniority], |most| [most, seniority])
    }
}
