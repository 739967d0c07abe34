//! The action `enqueue`: admits jobs, in order, while the plugins allow.

use foldhash::HashSet;

use super::agenda::Agenda;
use super::setback::{Setback, Step};
use super::waitlist::Triggers;
use super::{Decision, Driver, Scheduler};
use crate::ingest::conf::Action;
use crate::ingest::objects::GroupPhase;
use crate::sandbox::Question;
use crate::snapshot::JobId;

impl Scheduler {
    pub(super) fn enqueue(&mut self, driver: &mut dyn Driver) {
        let mut agenda = Agenda::default();
        let mut taken = HashSet::default();
        loop {
            while let awake = self.waitlist.take_awake(Action::Enqueue)
                && !awake.is_empty()
            {
                for job in awake {
                    match self.queue_to_try(job, |entry| entry.phase() == GroupPhase::Pending) {
                        Some(queue) if taken.insert(job) => agenda.push(queue, job),
                        Some(_) => {}
                        None => self.waitlist.note_try(Action::Enqueue, job, &self.snapshot),
                    }
                }
            }
            let Some(job) = agenda.pop(&self.snapshot, &mut self.policy) else { return };
            taken.remove(&job);
            let mut triggers = Triggers::default();
            self.policy.take_awaited();
            let verdict = self.may_enqueue(job, &mut triggers).or_else(|setback| match setback {
                Setback::Refused(..) if self.could_win_room(job, &mut triggers)? => Ok(()),
                setback => Err(setback),
            });
            match verdict {
                Ok(()) => {
                    self.stop_waiting_for_room(job);
                    self.admit(job, driver);
                }
                Err(setback) => self.park(Action::Enqueue, job, setback, triggers),
            }
            self.waitlist.note_try(Action::Enqueue, job, &self.snapshot);
        }
    }

    pub(super) fn admit(&mut self, job: JobId, driver: &mut dyn Driver) {
        self.snapshot_mut().admit(job);
        self.prospects.forget(job);
        self.waitlist.wake_for(Action::Allocate, job);
        self.waitlist.wake_for(Action::Backfill, job);
        self.evictors.wake(job);
        driver.decided(&self.snapshot, Decision::Admit(job));
    }

    pub(super) fn may_enqueue(
        &mut self,
        job: JobId,
        triggers: &mut Triggers,
    ) -> Result<(), Setback> {
        let group = self.snapshot.jobs[job].group.as_ref();
        let states_minimum = group.is_some_and(|group| group.min_resources.is_some());
        if states_minimum && self.actions.contains(&Action::Enqueue) {
            self.ask(Step::Enqueue, Question::Enqueueable(job), triggers)?;
        }
        Ok(())
    }
}
