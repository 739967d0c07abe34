//! PodDisruptionBudgets.

use super::{LabelSelector, Meta};

/// A PodDisruptionBudget.
#[derive(Clone, Debug, PartialEq)]
pub struct DisruptionBudget {
    /// Its metadata.
    pub meta: Meta,
    /// `None` selects no pod, and an empty one the whole namespace.
    pub selector: Option<LabelSelector>,
    /// How many of its pods may go.
    pub limit: BudgetLimit,
}

/// A budget's status or, in a manifest that no server has seen, its spec.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BudgetLimit {
    /// As its controller last worked it out.
    Status {
        /// `disruptionsAllowed`.
        allowed: u32,
        /// `desiredHealthy`.
        desired_healthy: u32,
        /// `currentHealthy`. It tells one status from the next.
        current_healthy: u32,
    },
    /// `minAvailable`.
    MinAvailable(Portion),
    /// `maxUnavailable`.
    MaxUnavailable(Portion),
}

/// Some of a set of pods.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Portion {
    /// So many.
    Count(u32),
    /// So many in a hundred, rounded up.
    Percent(u32),
}

impl Portion {
    /// How many that is, out of `all`.
    pub fn of(self, all: u32) -> u32 {
        match self {
            Self::Count(count) => count,
            Self::Percent(percent) => (u64::from(all) * u64::from(percent)).div_ceil(100) as u32,
        }
    }
}
