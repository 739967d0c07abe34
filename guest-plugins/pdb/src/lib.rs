//! Keeps evictions within PodDisruptionBudgets.

use scoria_sdk::{Evict, Eviction, Plugin, Pod, Purpose, Stance};

#[derive(serde::Deserialize)]
struct Budgets;

impl Plugin for Budgets {}

impl Evict for Budgets {
    fn offers(&self, _purpose: Purpose) -> bool {
        false
    }

    fn stance(&self, _eviction: &Eviction, candidate: &Pod) -> Stance {
        let spent = candidate.budgets().into_iter().find(|budget| budget.allowed == 0);
        spent.map_or(Stance::Abstain, |budget| {
            Stance::Protect(format!(
                "PodDisruptionBudget {} allows no more disruptions",
                budget.name
            ))
        })
    }
}

scoria_sdk::export!(Budgets: Evict);

#[cfg(test)]
mod tests;
