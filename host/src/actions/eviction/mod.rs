//! The actions that evict, on one planner, which also finds the nodes for a hold.
//!
//! Plugins say who may go. Whatever they say, nothing is evicted without a complete placement for
//! the gang that asks, no victim could have been spared, no gang is left running below its minimum,
//! and no disruption budget is overspent.

mod action;
mod admission;
mod areas;
mod choice;
mod effort;
mod ending;
mod market;
mod offers;
mod planner;
mod prospect;
mod prospects;
mod protections;
mod removal;
mod reprieve;

pub(super) use ending::Ending;
pub(super) use offers::Offers;
pub(super) use planner::Plan;
pub(super) use prospects::Prospects;

use crate::ingest::conf::Action;
use crate::sandbox::Purpose;
use crate::snapshot::{JobId, PodId, Snapshot, Standing};

/// Whose pods an action may take.
#[derive(Clone, Copy, Debug)]
pub(super) struct Scope {
    action: Action,
    purpose: Purpose,
    /// Plugins are told that gangs may go whole.
    whole_gangs: bool,
    /// No gang may go whole, even if no plugin protects it.
    spares_gangs: bool,
}

impl Scope {
    fn of(action: Action, sparing_gangs: &[Action]) -> Self {
        let preempts = matches!(action, Action::Preempt | Action::GangPreempt);
        let spares_gangs = sparing_gangs.contains(&action);
        Self {
            action,
            purpose: if preempts { Purpose::Preempt } else { Purpose::Reclaim },
            whole_gangs: matches!(action, Action::GangPreempt | Action::GangReclaim)
                && !spares_gangs,
            spares_gangs,
        }
    }

    /// What plugins are told.
    fn terms(self) -> (Purpose, bool) {
        (self.purpose, self.whole_gangs)
    }

    /// Whether a pod is put to the plugins at all.
    fn covers(self, snapshot: &Snapshot, asker: JobId, pod: PodId) -> bool {
        let pod = &snapshot.pods[pod];
        let (Standing::Placed(_), Some(job)) = (pod.standing, pod.job.filter(|job| *job != asker))
        else {
            return false;
        };
        let entry = &snapshot.jobs[job];
        let queue = entry.queue.and_then(|queue| snapshot.queues.table[queue].object.as_ref());
        let Some(queue) = queue else { return false };
        let same_queue = entry.queue == snapshot.jobs[asker].queue;
        let in_reach = match self.action {
            Action::Preempt => same_queue,
            Action::GangPreempt => {
                same_queue && snapshot.job_priority(job) < snapshot.job_priority(asker)
            }
            _ => !same_queue && queue.reclaimable,
        };
        in_reach && pod.preemptable && entry.preemptable
    }
}
