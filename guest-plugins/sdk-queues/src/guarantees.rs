//! What is set aside for the children of one queue.

use std::cell::Cell;

use scoria_sdk::Resource;

/// The guarantees of one resource among siblings.
pub(crate) struct Guarantees {
    pub resource: Resource,
    /// Each guarantee, smallest first, with the sum up to it.
    ascending: Vec<(f64, f64)>,
    reported: Cell<bool>,
}

impl Guarantees {
    pub fn new(resource: Resource, mut amounts: Vec<f64>) -> Self {
        amounts.sort_by(f64::total_cmp);
        let with_sum = |sum: &mut f64, amount: f64| {
            *sum += amount;
            Some((amount, *sum))
        };
        let ascending = amounts.into_iter().scan(0.0, with_sum).collect();
        Self { resource, ascending, reported: Cell::new(false) }
    }

    /// How much of `whole` is set aside. Guarantees that cannot be kept would shut out every other
    /// queue, so one above `whole` is left out, and so are all if the rest are still too much.
    pub fn kept(&self, whole: f64) -> f64 {
        let possible = self.ascending.partition_point(|(amount, _)| *amount <= whole);
        let sum = self.ascending[..possible].last().map_or(0.0, |(_, sum)| *sum);
        if !self.reported.get()
            && let Some(shortfall) = self.shortfall(whole)
        {
            self.reported.set(true);
            eprintln!("{shortfall}; those that cannot be kept set nothing aside");
        }
        if sum <= whole { sum } else { 0.0 }
    }

    /// Says so if they add up to more than `whole`.
    pub fn shortfall(&self, whole: f64) -> Option<String> {
        let &(_, promised) = self.ascending.last().filter(|(_, sum)| *sum > whole)?;
        let (promised, whole) = (self.resource.describe(promised), self.resource.quantity(whole));
        Some(format!("the queues' guarantees add up to {promised}, but there is only {whole}"))
    }
}
