//! PodDisruptionBudgets, and how much of each the scheduler's own evictions have spent.

use foldhash::HashMap;

use super::ids::Directory;
use super::selector_index::{Clause, Counted, Selector};
use super::{GroupId, Membership, PodId, Snapshot};
use crate::ingest::objects::{BudgetLimit, DisruptionBudget};

#[derive(Debug)]
struct Budget {
    object: DisruptionBudget,
    /// Evictions that its status does not show yet, those on trial included.
    spent: i64,
}

/// Every budget, by the group of pods that it selects.
#[derive(Debug, Default)]
pub(super) struct Budgets {
    by_group: HashMap<GroupId, Vec<Budget>>,
    groups: Directory<GroupId>,
}

impl Snapshot {
    /// The budgets that select a pod: each one's name, and how many more of its pods may go.
    pub fn budgets_of(&self, pod: PodId) -> impl Iterator<Item = (&str, u32)> {
        self.pods[pod].groups.iter().flat_map(|id| {
            let group = &self.peers.groups[*id];
            let (healthy, expected) = (i64::from(group.counted), group.members);
            self.budgets.by_group.get(id).into_iter().flatten().map(move |budget| {
                let allowed = match budget.object.limit {
                    BudgetLimit::Status { allowed, desired_healthy, .. } => (i64::from(allowed)
                        - budget.spent)
                        .min(healthy - i64::from(desired_healthy)),
                    BudgetLimit::MinAvailable(least) => healthy - i64::from(least.of(expected)),
                    BudgetLimit::MaxUnavailable(most) => {
                        i64::from(most.of(expected)) - (i64::from(expected) - healthy)
                    }
                };
                (budget.object.meta.name.as_str(), allowed.try_into().unwrap_or(0))
            })
        })
    }

    /// Charges a pod's eviction to its budgets, or with -1 takes the charge back.
    pub fn spend_budgets(&mut self, times: i8, pod: PodId) {
        for group in &self.pods[pod].groups {
            for budget in self.budgets.by_group.get_mut(group).into_iter().flatten() {
                budget.spent = (budget.spent + i64::from(times)).max(0);
            }
        }
    }

    pub(super) fn apply_budget(&mut self, object: DisruptionBudget) {
        let (namespace, name) = (object.meta.namespace.clone(), object.meta.name.clone());
        let clause = object.selector.clone().map(|labels| vec![Clause::within(labels, &namespace)]);
        let group = self
            .use_group(Membership::Selected(Selector { clauses: clause, counted: Counted::Live }));
        let old = self.take_budget(&namespace, &name);
        let spent = old.filter(|old| old.object.limit == object.limit).map_or(0, |old| old.spent);
        self.budgets.groups.insert(&namespace, &name, group);
        self.budgets.by_group.entry(group).or_default().push(Budget { object, spent });
        self.note_budget_edit();
    }

    pub(super) fn remove_budget(&mut self, namespace: &str, name: &str) {
        self.take_budget(namespace, name);
        self.note_budget_edit();
    }

    fn take_budget(&mut self, namespace: &str, name: &str) -> Option<Budget> {
        let group = self.budgets.groups.get(namespace, name)?;
        self.budgets.groups.remove(namespace, name);
        let mut sharing = self.budgets.by_group.remove(&group)?;
        let budget = sharing.extract_if(.., |budget| budget.object.meta.name == name).next();
        self.budgets.by_group.extend((!sharing.is_empty()).then_some((group, sharing)));
        self.release_group(group);
        budget
    }

    fn note_budget_edit(&mut self) {
        self.stamps.next();
        (self.news.any, self.news.budgets) = (true, true);
    }
}
