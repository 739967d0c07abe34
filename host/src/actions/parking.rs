//! What every action does with a job: take it up, ask about it, and leave it waiting.

use super::Scheduler;
use super::hold::{Hold, Obstacle, Step};
use super::waitlist::Triggers;
use crate::ingest::conf::Action;
use crate::policy::Verdict;
use crate::sandbox::Question;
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
                triggers.lacks.extend(objection.refusal.lacks);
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
            self.waitlist.sleep(job, Triggers::default(), &self.snapshot);
            return None;
        }
        entry.queue.filter(|_| self.waitlist.fault(job).is_none())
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
            Ok(()) => self.waitlist.sleep(job, triggers, &self.snapshot),
            Err(fault) => {
                self.waitlist.back_off(job, fault, &self.snapshot, self.options.fault_retries)
            }
        }
    }
}
