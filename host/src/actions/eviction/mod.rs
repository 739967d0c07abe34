//! The actions that evict, on one planner, which also finds the nodes for a hold.
//!
//! Plugins say who may go. Whatever they say, nothing is evicted without a complete placement for
//! the gang that asks, no victim could have been spared, no gang is left running below its minimum,
//! and no disruption budget is overspent.

mod action;
mod admission;
mod areas;
mod census;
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
mod verdicts;

pub(super) use ending::Ending;
pub(super) use offers::Offers;
pub(super) use planner::Plan;
pub(super) use prospects::Prospects;

use crate::ingest::conf::Action;
use crate::sandbox::Purpose;
use crate::snapshot::{JobId, PodId, QueueId, Snapshot, Standing};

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

    /// Whether a victim is put to the plugins at all.
    fn reaches(self, asker: Party, victim: Party) -> bool {
        let same_queue = victim.queue == asker.queue;
        victim.job != asker.job
            && match self.action {
                Action::Preempt => same_queue,
                Action::GangPreempt => same_queue && victim.priority < asker.priority,
                _ => !same_queue && victim.is_reclaimable,
            }
    }
}

/// A job, with what decides whose pods it may take, and who may take its own.
#[derive(Clone, Copy)]
struct Party {
    job: JobId,
    queue: Option<QueueId>,
    priority: i32,
    is_reclaimable: bool,
}

impl Party {
    fn of(snapshot: &Snapshot, job: JobId) -> Self {
        let object = |queue: QueueId| snapshot.queues.table[queue].object.as_ref();
        let queue = snapshot.jobs[job].queue.filter(|queue| object(*queue).is_some());
        let is_reclaimable = queue.and_then(object).is_some_and(|queue| queue.reclaimable);
        Self { job, queue, priority: snapshot.job_priority(job), is_reclaimable }
    }

    /// `None` for a pod that no action may take.
    fn of_victim(snapshot: &Snapshot, pod: PodId) -> Option<Self> {
        let pod = &snapshot.pods[pod];
        let may_go = pod.preemptable && matches!(pod.standing, Standing::Placed(_));
        let job = pod.job.filter(|job| may_go && snapshot.jobs[*job].preemptable)?;
        Some(Self::of(snapshot, job)).filter(|party| party.queue.is_some())
    }
}
