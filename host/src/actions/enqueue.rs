//! The action `enqueue`: admits jobs, in order, while the plugins allow.

use super::agenda::Agenda;
use super::hold::{Hold, Step};
use super::waitlist::Triggers;
use super::{Decision, Driver, Scheduler};
use crate::ingest::conf::Action;
use crate::ingest::objects::GroupPhase;
use crate::sandbox::Question;
use crate::snapshot::{JobEntry, JobId};

impl Scheduler {
    pub(super) fn enqueue(&mut self, driver: &mut dyn Driver) {
        let mut agenda = Agenda::default();
        for job in self.waitlist.take_awake(Action::Enqueue) {
            let pending = |entry: &JobEntry| entry.phase() == GroupPhase::Pending;
            if let Some(queue) = self.queue_to_try(job, pending) {
                agenda.push(queue, job);
            }
        }
        while let Some(job) = agenda.pop(&self.snapshot, &mut self.policy) {
            let mut triggers = Triggers::default();
            self.policy.take_awaited();
            match self.may_enqueue(job, &mut triggers) {
                Ok(()) => {
                    self.snapshot_mut().admit(job);
                    self.waitlist.wake_for(Action::Allocate, job);
                    self.waitlist.wake_for(Action::Backfill, job);
                    driver.decided(&self.snapshot, Decision::Admit(job));
                }
                Err(hold) => self.park(job, hold, triggers),
            }
        }
    }

    pub(super) fn may_enqueue(&mut self, job: JobId, triggers: &mut Triggers) -> Result<(), Hold> {
        let group = self.snapshot.jobs[job].group.as_ref();
        let states_minimum = group.is_some_and(|group| group.min_resources.is_some());
        if states_minimum && self.actions.contains(&Action::Enqueue) {
            self.ask(Step::Enqueue, Question::Enqueueable(job), triggers)?;
        }
        Ok(())
    }
}
