//! How actions and pod counts move a Job from phase to phase.

use std::ops::Range;

use jiff::Timestamp;

use super::{Agenda, Cause, Counts, Lifecycle, PartialRestart, slots};
use crate::ingest::job::{Action, Phase};
use crate::jobs::Slot;

impl Lifecycle {
    /// Why the Job has stopped, for people. `None` while it is active, or if it ended well by itself.
    pub fn message(&self) -> Option<String> {
        self.why_stopped.clone()
    }

    fn why_failed(&self) -> Option<String> {
        if self.has_retries_left() {
            return self.shortfall();
        }
        let by = self.why_stopped.as_ref().map(|action| format!(" by {action}"));
        Some(format!("maxRetry ({}) was reached{}", self.job().max_retry, by.unwrap_or_default()))
    }

    pub(super) fn has_retries_left(&self) -> bool {
        self.status.retry_count < self.job().max_retry
    }

    /// Performs the first command or due action that applies, and says whether there was one.
    /// They wait while the Job restarts.
    pub(super) fn act(&mut self, now: Timestamp) -> bool {
        while self.status.phase != Phase::Restarting {
            let command = self.commands.pop_front().map(|action| (action, None));
            let due = || self.agenda.pop_due(now).map(|(action, cause)| (action, Some(cause)));
            let Some((action, cause)) = command.or_else(due) else { break };
            if self.perform(action, cause.and_then(|cause| cause.slot), now) {
                self.why_stopped = Some(self.describe(action, cause));
                return true;
            }
        }
        false
    }

    /// `cause` is `None` for a command.
    fn describe(&self, action: Action, cause: Option<Cause>) -> String {
        match cause {
            Some(Cause { slot: Some(slot), event }) => {
                format!("{action:?} on {event:?} of pod {}", self.expansion.pod_name(slot))
            }
            Some(Cause { slot: None, event }) => format!("{action:?} on {event:?}"),
            None => format!("{action:?} on a command"),
        }
    }

    fn perform(&mut self, action: Action, slot: Option<Slot>, now: Timestamp) -> bool {
        let applies = match action {
            Action::ResumeJob => matches!(self.status.phase, Phase::Aborting | Phase::Aborted),
            _ => self.status.phase.is_active(),
        };
        let phase = match (action, slot) {
            _ if !applies => return false,
            (Action::AbortJob, _) => Phase::Aborting,
            (Action::TerminateJob, _) => Phase::Terminating,
            (Action::CompleteJob, _) => Phase::Completing,
            (Action::RestartJob | Action::ResumeJob, _) => {
                self.status.retry_count = self.status.retry_count.saturating_add(1);
                // The last run's finished pods stay, so that their logs can be read.
                self.stop(!self.has_retries_left());
                Phase::Restarting
            }
            (Action::RestartTask | Action::RestartPartition | Action::RestartPod, Some(slot)) => {
                self.status.retry_count = self.status.retry_count.saturating_add(1);
                let (indexes, retry) = (self.reach(action, slot), self.status.retry_count);
                slots(slot.task, indexes.clone()).for_each(|slot| self.dismiss(slot));
                let task = self.job().tasks[slot.task].name.clone();
                self.restarts.push(PartialRestart { task, indexes, retry });
                Phase::Restarting
            }
            (_, None) => return false,
        };
        self.enter(phase, now);
        true
    }

    /// The indexes that a partial restart deletes. A task with no partitions counts as one.
    fn reach(&self, action: Action, slot: Slot) -> Range<u32> {
        let task = &self.job().tasks[slot.task];
        match (action, task.partition_size) {
            (Action::RestartPod, _) => slot.index..slot.index + 1,
            (Action::RestartPartition, Some(size)) => {
                let first = slot.index / size * size;
                first..first + size
            }
            _ => 0..task.replicas,
        }
    }

    /// The phase that the pod counts lead to, if it is another.
    pub(super) fn next_phase(&self) -> Option<Phase> {
        let job = self.job();
        let Counts { pending, running, succeeded, failed, unknown, terminating } =
            self.roster.total;
        let started = running + succeeded + failed;
        let quiet = pending + running + terminating == 0;
        Some(match self.status.phase {
            Phase::Pending if started >= job.min_available => Phase::Running,
            Phase::Running if self.replicas == 0 => return None,
            Phase::Running if job.min_success.is_some_and(|enough| succeeded >= enough) => {
                Phase::Completed
            }
            // A policy that waits out its timeout has the last word.
            Phase::Running
                if succeeded + failed == self.replicas && self.agenda.next().is_none() =>
            {
                if self.shortfall().is_some() { Phase::Failed } else { Phase::Completed }
            }
            Phase::Running if started + unknown + terminating < job.min_available => Phase::Pending,
            Phase::Restarting if !self.has_retries_left() => Phase::Failed,
            Phase::Restarting if self.replicas.saturating_sub(terminating) >= job.min_available => {
                Phase::Pending
            }
            Phase::Aborting if quiet => Phase::Aborted,
            Phase::Terminating if quiet => Phase::Terminated,
            Phase::Completing if quiet => Phase::Completed,
            _ => return None,
        })
    }

    /// Which minimum the successes fall short of.
    fn shortfall(&self) -> Option<String> {
        let job = self.job();
        let (succeeded, needed) =
            (self.roster.total.succeeded, job.min_success.unwrap_or(0).max(job.min_available));
        if succeeded < needed {
            return Some(format!("{succeeded} of its pods succeeded, and it needs {needed}"));
        }
        if job.min_available < job.tasks.iter().map(|task| task.min_available).sum() {
            return None;
        }
        let tasks = job.tasks.iter().zip(&self.roster.tasks);
        let mut tasks =
            tasks.map(|(task, tally)| (&task.name, tally.counts.succeeded, task.min_available));
        let (name, succeeded, needed) = tasks.find(|(_, succeeded, needed)| succeeded < needed)?;
        Some(format!("{succeeded} of the pods of task {name} succeeded, and it needs {needed}"))
    }

    pub(super) fn enter(&mut self, phase: Phase, now: Timestamp) {
        if self.status.phase.may_run() && !phase.may_run() {
            self.stop(true);
        }
        if phase.is_active() {
            self.why_stopped = None;
        } else if phase == Phase::Failed {
            self.why_stopped = self.why_failed();
        }
        self.status.phase = phase;
        self.status.since = Some(now);
    }

    /// Ends this run: its pods, its PodGroup and its timers go.
    fn stop(&mut self, keep_finished: bool) {
        self.status.version = self.status.version.wrapping_add(1);
        self.agenda = Agenda::default();
        (self.vacant, self.restarts) = Default::default();
        self.released.fill(false);
        self.may_release = true;
        for task in 0..self.released.len() {
            for slot in slots(task, 0..self.job().tasks[task].replicas) {
                if !(keep_finished && self.roster.get(slot).is_some_and(|pod| pod.is_finished())) {
                    self.dismiss(slot);
                }
            }
        }
        self.delete_group();
    }
}
