//! What every action does with a job: take it up, ask about it, and leave it waiting.

use super::Scheduler;
use super::agenda::Rank;
use super::backlog::{Kin, Lacking};
use super::setback::{Obstacle, Setback, Step};
use super::waitlist::Triggers;
use crate::ingest::conf::Action;
use crate::policy::Verdict;
use crate::sandbox::{Items, Question};
use crate::snapshot::{JobEntry, JobId, QueueId};

impl Scheduler {
    /// Puts a question to the plugins. A rejection adds to `triggers` what could lift it.
    /// `Ok(false)` means that the job may go on only as a last resort.
    pub(super) fn ask(
        &mut self,
        step: Step,
        question: Question,
        triggers: &mut Triggers,
    ) -> Result<bool, Setback> {
        match self.policy.vote(&self.snapshot, question)? {
            Verdict::Yes => Ok(true),
            Verdict::LastResort => Ok(false),
            Verdict::No(objection) => {
                triggers.easing |= objection.refusal.lacks.is_none();
                triggers.lacking.extend(objection.refusal.lacks.map(|(resource, amount)| {
                    let asked = match question {
                        Question::Allocatable(_, ask) | Question::MayReclaim(_, ask) => {
                            ask.get(resource)
                        }
                        Question::Enqueueable(job) => self.snapshot.jobs[job]
                            .unmet_minimum()
                            .find(|(own, _)| *own == resource)
                            .map_or(0, |(_, asked)| asked),
                        Question::Valid(_) | Question::Overused(_) => 0,
                    };
                    Lacking { resource, asked, amount }
                }));
                triggers.watch.anything |= !objection.refusal.until_eased;
                Err(Setback::Refused(step, objection))
            }
        }
    }

    /// The queue of a job that still exists, is `wanted`, and can be put to the plugins.
    pub(super) fn queue_to_try(
        &mut self,
        job: JobId,
        wanted: impl Fn(&JobEntry) -> bool,
    ) -> Option<QueueId> {
        let entry = self.snapshot.jobs.get(job).filter(|entry| wanted(entry))?;
        if Obstacle::of_job(&self.snapshot, entry).is_some() {
            self.waitlist.sleep(job, Triggers::default());
            return None;
        }
        entry.queue.filter(|_| self.waitlist.fault(job).is_none())
    }

    /// Files a job under what could let it go on with `action`.
    pub(super) fn sleep(&mut self, action: Action, job: JobId, mut triggers: Triggers) {
        let rank = (!triggers.lacking.is_empty()).then(|| self.rank(job));
        rank.iter().for_each(|rank| self.join_backlog(action, job, rank.clone(), &triggers));
        let entry = &self.snapshot.jobs[job];
        // These are tried out of turn, or on other room, or their keys change as they wait.
        let is_special = entry.claims + entry.pending_best_effort > 0;
        if let Some(queue) = entry.queue
            && triggers.room.is_some()
            && (action == Action::Allocate && !is_special && !triggers.watch.fills)
            && !self.is_broken(job)
            && let rank = rank.unwrap_or_else(|| self.rank(job))
            && let Some(need) = triggers.room.take_if(|_| !self.policy.order_drifts())
        {
            self.waitlist.room_lines.join(queue, rank, need);
        }
        if action.evicts() { &mut self.evictors } else { &mut self.waitlist }.sleep(job, triggers);
    }

    fn join_backlog(&mut self, action: Action, job: JobId, rank: Rank<JobId>, triggers: &Triggers) {
        let entry = &self.snapshot.jobs[job];
        let Some(queue) = entry.queue else { return };
        // A job that also waits for something else is refused for more than its amounts.
        let is_alike = triggers.room.is_none() && !triggers.easing && !self.policy.order_drifts();
        let kin = Kin {
            action,
            queue,
            namespace: entry.namespace.clone(),
            priority: self.snapshot.job_priority(job),
            asks: triggers.lacking.iter().map(|own| (own.resource, own.asked)).collect(),
            alone: (!is_alike).then_some(job),
        };
        let list = if action.evicts() { &mut self.evictors } else { &mut self.waitlist };
        list.backlog.join(kin, rank, &triggers.lacking, &self.snapshot.eased);
    }

    /// A job's place among those of its queue.
    pub(super) fn rank(&mut self, job: JobId) -> Rank<JobId> {
        let key = self.policy.sort_keys(&self.snapshot, Items::Jobs, &[job.0]).pop();
        Rank::of_job(&self.snapshot, job, key.unwrap_or_default())
    }

    /// Leaves a job until something changes that could lift its setback.
    pub(super) fn park(
        &mut self,
        action: Action,
        job: JobId,
        setback: Setback,
        mut triggers: Triggers,
    ) {
        triggers.wait_until(self.policy.take_awaited());
        let outcome = match &setback {
            Setback::Fault(fault) => Err(fault.clone()),
            _ => self.judge_fit(job),
        };
        if action != Action::Backfill {
            self.note_setback(job, &setback);
        }
        match outcome {
            Ok(()) => self.sleep(action, job, triggers),
            Err(fault) => {
                self.waitlist.back_off(job, fault, &self.snapshot, self.options.fault_retries)
            }
        }
    }
}
