//! What the queues' specs allow, whatever their demand.

use std::cell::RefCell;

use scoria_sdk::{Queue, QueueAmount, Resource, Resources};

pub struct Limits {
    /// The queues' rows, in order of name, so that sums round the same way on every run.
    pub order: Vec<usize>,
    by_row: Vec<Spec>,
    all_guarantees: Resources,
    /// The resources whose guarantees have been reported as too large.
    reported: RefCell<Vec<Resource>>,
}

#[derive(Clone, Default)]
struct Spec {
    weight: f64,
    capability: Resources,
    guarantee: Resources,
}

impl Limits {
    pub fn read() -> Self {
        let queues = Queue::all();
        let order: Vec<usize> = queues.iter().map(Queue::row).collect();
        let mut by_row = vec![Spec::default(); order.iter().max().map_or(0, |last| last + 1)];
        for queue in &queues {
            by_row[queue.row()] = Spec {
                weight: queue.weight().into(),
                capability: queue.amounts(QueueAmount::Capability).clone(),
                guarantee: queue.amounts(QueueAmount::Guarantee).clone(),
            };
        }
        let all_guarantees = order.iter().flat_map(|&row| by_row[row].guarantee.iter()).collect();
        Self { order, by_row, all_guarantees, reported: RefCell::default() }
    }

    pub fn weight(&self, row: usize) -> f64 {
        self.by_row[row].weight
    }

    /// `spec.capability`, or infinity. For cpu and memory, 0 also means no limit.
    pub fn capability(&self, row: usize, resource: Resource) -> f64 {
        let zero_is_a_limit = resource != Resource::CPU && resource != Resource::MEMORY;
        let listed = self.by_row[row].capability.listed(resource);
        listed.filter(|&limit| limit > 0.0 || zero_is_a_limit).unwrap_or(f64::INFINITY)
    }

    /// The queue's guarantee, in a cluster that has `total`. Guarantees that add up to more than that
    /// cannot be kept, and would shut out every other queue, so they are ignored.
    pub fn guarantee(&self, row: usize, resource: Resource, total: f64) -> f64 {
        if self.guarantees_fit(resource, total) {
            self.by_row[row].guarantee.get(resource)
        } else {
            0.0
        }
    }

    /// What is left of `total` after the other queues' guarantees.
    pub fn room(&self, row: usize, resource: Resource, total: f64) -> f64 {
        if !self.guarantees_fit(resource, total) {
            return total;
        }
        total - self.all_guarantees.get(resource) + self.by_row[row].guarantee.get(resource)
    }

    fn guarantees_fit(&self, resource: Resource, total: f64) -> bool {
        let promised = self.all_guarantees.get(resource);
        if promised > total && !self.reported.borrow().contains(&resource) {
            self.reported.borrow_mut().push(resource);
            let (promised, total) = (resource.describe(promised), resource.quantity(total));
            eprintln!(
                "the queues' guarantees add up to {promised}, but the cluster has {total}; they are ignored"
            );
        }
        promised <= total
    }
}
