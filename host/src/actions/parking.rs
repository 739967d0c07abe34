//! What every action does with a job: take it up, ask about it, and leave it waiting.

use super::Scheduler;
use super::agenda::Rank;
use super::backlog::{Kin, Lacking};
use super::hold::{Hold, Obstacle, Step};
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
    ) -> Result<bool, Hold> {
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
                Err(Hold::Refused(step, objection))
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
    pub(super) fn sleep(&mut self, action: Action, job: JobId, triggers: Triggers) {
        let list = if action.evicts() { &mut self.evictors } else { &mut self.waitlist };
        let entry = &self.snapshot.jobs[job];
        if let Some(queue) = entry.queue.filter(|_| !triggers.lacking.is_empty()) {
            let key = self
                .policy
                .sort_keys(&self.snapshot, Items::Jobs, &[job.0])
                .pop()
                .unwrap_or_default();
            // A job that also waits for something else is refused for more than its amounts.
            let is_alike =
                triggers.room.is_none() && !triggers.easing && !self.policy.orders_by_time();
            let kin = Kin {
                action,
                queue,
                namespace: entry.namespace.clone(),
                priority: self.snapshot.job_priority(job),
                asks: triggers
                    .lacking
                    .iter()
                    .map(|lacking| (lacking.resource, lacking.asked))
                    .collect(),
                alone: (!is_alike).then_some(job),
            };
            list.backlog.join(
                kin,
                Rank::of_job(&self.snapshot, job, key),
                &triggers.lacking,
                &self.snapshot.eased,
            );
        }
        list.sleep(job, triggers);
    }

    /// Leaves a job until something changes that could lift its hold.
    pub(super) fn park(&mut self, action: Action, job: JobId, hold: Hold, mut triggers: Triggers) {
        triggers.wait_until(self.policy.take_awaited());
        let outcome = match &hold {
            Hold::Fault(fault) => Err(fault.clone()),
            _ => self.judge_fit(job),
        };
        if action != Action::Backfill {
            self.note_hold(job, &hold);
        }
        match outcome {
            Ok(()) => self.sleep(action, job, triggers),
            Err(fault) => {
                self.waitlist.back_off(job, fault, &self.snapshot, self.options.fault_retries)
            }
        }
    }
}
