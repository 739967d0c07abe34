//! From what a driver observes to the events that policies answer.

use jiff::Timestamp;

use super::{Cause, Input, Lifecycle, SeenPod, after, slots};
use crate::ingest::job::{Event, Job, Phase};
use crate::ingest::objects::{GroupPhase, PodPhase};
use crate::jobs::Slot;

/// The events that a pod can raise.
pub(super) const OF_PODS: [Event; 5] = [
    Event::PodPending,
    Event::PodFailed,
    Event::PodEvicted,
    Event::TaskCompleted,
    Event::TaskFailed,
];

impl Lifecycle {
    /// Takes note of something that happened at `at`. Timeouts run from then, so they keep their
    /// time when a driver starts afresh.
    pub fn observe(&mut self, input: Input, at: Timestamp) {
        match input {
            Input::Pod(slot, pod) => self.pod_changed(slot, pod, at),
            Input::PodGone(slot) => self.pod_gone(slot, at),
            Input::Group(phase) => {
                let old = std::mem::replace(&mut self.group, phase);
                if phase == Some(GroupPhase::Unknown) && old != phase {
                    self.raise(None, Event::Unknown, 0, at);
                }
            }
            Input::Command(action) => self.commands.push_back(action),
            Input::Update(job) => self.resize(job),
        }
    }

    fn pod_changed(&mut self, slot: Slot, mut pod: SeenPod, at: Timestamp) {
        let was_up = self.is_up(slot.task);
        pod.dismissed |= self.roster.get(slot).is_some_and(|old| old.dismissed);
        let old = self.roster.set(slot, Some(pod));
        if !self.wants(slot, &pod) {
            return self.dismiss(slot);
        }
        self.may_release |= !was_up && self.is_up(slot.task);
        if pod.phase != PodPhase::Pending {
            self.agenda.cancel(slot, &[Event::PodPending]);
        }
        if pod.version != self.status.version {
            return;
        }
        if !self.released[slot.task] {
            self.release(slot.task);
        }
        if pod.is_leaving() {
            return;
        }

        let (task, tally) = (&self.job().tasks[slot.task], &self.roster.tasks[slot.task]);
        let completed = tally.counts.succeeded == task.replicas;
        let restarted = !pod.is_finished() && pod.restarts > old.map_or(0, |old| old.restarts);
        if restarted && tally.restarts >= task.max_retry.into() {
            self.raise(Some(slot), Event::TaskFailed, 0, at);
        }
        match pod.phase {
            phase if old.is_some_and(|old| old.phase == phase) => {}
            PodPhase::Pending => self.raise(Some(slot), Event::PodPending, 0, at),
            PodPhase::Running => self.agenda.cancel(slot, &[Event::PodFailed, Event::PodEvicted]),
            PodPhase::Failed => self.raise(Some(slot), Event::PodFailed, pod.exit_code, at),
            PodPhase::Succeeded if completed => self.raise(Some(slot), Event::TaskCompleted, 0, at),
            PodPhase::Succeeded | PodPhase::Unknown => {}
        }
    }

    /// Whether a pod may stay. A driver that stopped halfway through its deletions finds the rest
    /// this way.
    fn wants(&self, slot: Slot, pod: &SeenPod) -> bool {
        let is_current = pod.version >= self.status.version && !self.is_superseded(slot, pod);
        self.is_in_spec(slot)
            && match self.status.phase {
                Phase::Pending | Phase::Running => is_current,
                Phase::Restarting if self.has_retries_left() => is_current,
                _ => pod.is_finished(),
            }
    }

    fn pod_gone(&mut self, slot: Slot, at: Timestamp) {
        let Some(pod) = self.roster.set(slot, None) else { return };
        self.agenda.cancel(slot, &[Event::PodPending]);
        if self.released[slot.task] {
            self.vacant.push(slot);
        }
        if !pod.dismissed && pod.version == self.status.version {
            self.raise(Some(slot), Event::PodEvicted, 0, at);
        }
    }

    fn resize(&mut self, job: Box<Job>) {
        let old: Vec<u32> = self.job().tasks.iter().map(|task| task.replicas).collect();
        self.replicas = job.tasks.iter().map(|task| task.replicas).sum();
        self.expansion.update(job);
        for (task, old) in old.into_iter().enumerate() {
            let new = self.job().tasks[task].replicas;
            slots(task, new..old).for_each(|slot| self.dismiss(slot));
            if self.released[task] {
                self.vacant.extend(slots(task, old..new));
            }
        }
        self.group_outdated = true;
        self.may_release = true;
    }

    /// Puts on the agenda the action of the first policy that answers: the task's, else the Job's.
    pub(super) fn raise(
        &mut self,
        slot: Option<Slot>,
        event: Event,
        exit_code: i32,
        at: Timestamp,
    ) {
        if !self.status.phase.may_run() {
            return;
        }
        let job = self.expansion.job();
        let of_task = slot.iter().flat_map(|slot| &job.tasks[slot.task].policies);
        if let Some(policy) =
            of_task.chain(&job.policies).find(|policy| policy.answers(event, exit_code))
        {
            let due = after(at, policy.timeout.unwrap_or_default());
            self.agenda.add(Cause { slot, event }, policy.action, due);
        }
    }
}
