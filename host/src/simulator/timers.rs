//! What the run itself has set for later.

use std::cmp::Reverse;

use jiff::Timestamp;

use super::Simulation;
use super::jobs::JobKey;
use super::pods::PodKey;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Due {
    PodEnds(PodKey),
    PodLeaves(PodKey),
    Job(JobKey),
    Command(usize),
}

impl Simulation {
    pub(super) fn set_timer(&mut self, time: Timestamp, due: Due) {
        self.timers.push(Reverse((time, due)));
    }

    /// A timer that is cancelled stays in the heap until its turn comes.
    fn is_set(&self, time: Timestamp, due: Due) -> bool {
        match due {
            Due::PodEnds(key) | Due::PodLeaves(key) => self.pods[key].deleted_at.is_none(),
            Due::Job(key) => self.jobs[key].timer == Some(time),
            Due::Command(_) => true,
        }
    }

    pub(super) fn next_timer(&mut self) -> Option<Timestamp> {
        loop {
            let &Reverse((time, due)) = self.timers.peek()?;
            if self.is_set(time, due) {
                return Some(time);
            }
            self.timers.pop();
        }
    }

    pub(super) fn fire_timers(&mut self) {
        while self.next_timer().is_some_and(|time| time <= self.now)
            && let Some(Reverse((_, due))) = self.timers.pop()
        {
            self.is_eventful |=
                !matches!(due, Due::Job(key) if self.jobs[key].lifecycle.status().phase.is_final());
            match due {
                Due::PodEnds(key) => self.end_pod(key),
                Due::PodLeaves(key) => self.delete_pod(key),
                Due::Job(key) => self.stir(key),
                Due::Command(at) => self.due_commands.push_back(at),
            }
        }
    }
}
