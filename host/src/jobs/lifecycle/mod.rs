//! A Volcano Job from submission to clean-up.

mod agenda;
mod events;
mod memory;
mod phases;
mod roster;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::ops::Range;

use agenda::{Agenda, Cause};
use jiff::{SignedDuration, Timestamp};
pub use memory::Memory;
use memory::PartialRestart;
use roster::Roster;
pub use roster::{Counts, SeenPod};

use super::{Expansion, Slot};
use crate::ingest::job::{Action, Event, Job, Phase, Status};
use crate::ingest::objects::{GroupPhase, Pod, PodGroup, Text};

/// Something that has happened to a Job or to its objects.
pub enum Input {
    /// A pod exists, and looks like this.
    Pod(Slot, SeenPod),
    /// A pod has disappeared.
    PodGone(Slot),
    /// The PodGroup has this phase, or has disappeared.
    Group(Option<GroupPhase>),
    /// A user has asked for this action.
    Command(Action),
    /// The Job has changed, in a way that [`Job::accepts_update`] allows.
    Update(Box<Job>),
}

/// A change that the driver must make. The lifecycle takes each as done and never repeats it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Write {
    /// Create [`Lifecycle::pod_group`], or update it and keep its phase.
    ApplyGroup,
    /// Delete the PodGroup.
    DeleteGroup,
    /// Create [`Lifecycle::pod`].
    CreatePod(Slot),
    /// Delete this pod, and report when it has gone.
    DeletePod(Slot),
    /// The Job's time to live is over: delete it, with its pods.
    DeleteJob,
}

/// The state machine of one Job.
///
/// A driver reports what happens with [`observe`](Self::observe), then calls
/// [`reconcile`](Self::reconcile), records the [`status`](Self::status) and performs the writes, in
/// that order. It calls `reconcile` again at [`next_timer`](Self::next_timer). To take over a Job
/// that has run before, it calls [`take_over`](Self::take_over) first.
///
/// A Job is `Pending` until its minimum has started, then `Running` until its pods have finished.
/// Policies and commands lead to `Restarting`, from which it is `Pending` again unless its retries
/// are spent, or to `Aborting`, `Terminating` or `Completing`, which last until no pod is live.
pub struct Lifecycle {
    expansion: Expansion,
    status: Status,
    /// The replicas of all tasks.
    replicas: u32,
    roster: Roster,
    group: Option<GroupPhase>,
    group_outdated: bool,
    /// For each task, whether its dependencies have let it have pods in this run.
    released: Vec<bool>,
    may_release: bool,
    /// Slots that may need a pod.
    vacant: Vec<Slot>,
    agenda: Agenda,
    commands: VecDeque<Action>,
    why_stopped: Option<String>,
    restarts: Vec<PartialRestart>,
    expired: bool,
    writes: Vec<Write>,
}

impl Lifecycle {
    /// Takes up a Job where its status left off.
    pub fn new(job: impl Into<Box<Job>>) -> Self {
        let job = job.into();
        Self {
            status: job.status,
            replicas: job.tasks.iter().map(|task| task.replicas).sum(),
            roster: Roster::new(job.tasks.len()),
            group: None,
            group_outdated: true,
            released: vec![false; job.tasks.len()],
            may_release: true,
            vacant: Vec::new(),
            agenda: Agenda::default(),
            commands: VecDeque::new(),
            why_stopped: None,
            restarts: Vec::new(),
            expired: false,
            writes: Vec::new(),
            expansion: Expansion::new(job),
        }
    }

    /// The Job, and the names of its objects.
    pub fn expansion(&self) -> &Expansion {
        &self.expansion
    }

    /// Uses a PodGroup that another controller made for this Job, whatever its name.
    pub fn adopt_group(&mut self, name: Text) {
        self.expansion.adopt_group(name);
    }

    /// The Job's phase, retries and version.
    pub fn status(&self) -> &Status {
        &self.status
    }

    /// The pods that exist, by phase.
    pub fn counts(&self) -> Counts {
        self.roster.total.without(self.roster.tasks.iter().map(|tally| tally.promised).sum())
    }

    /// `taskStatusCount`: each task's name, and its pods by phase.
    pub fn task_counts(&self) -> impl Iterator<Item = (&str, Counts)> {
        let tasks = self.job().tasks.iter().zip(&self.roster.tasks);
        tasks.map(|(task, tally)| (task.name.as_str(), tally.counts.without(tally.promised)))
    }

    /// The PodGroup as it should be now. `priority_of` gives the value of a PriorityClass, or 0.
    pub fn pod_group(&self, priority_of: impl Fn(&str) -> i32) -> PodGroup {
        self.expansion.pod_group(|task| self.released[task], priority_of)
    }

    /// The pod to create in `slot`.
    pub fn pod(&self, slot: Slot, now: Timestamp) -> Pod {
        self.expansion.pod(slot, &self.status, now)
    }

    /// Takes the next step, and returns the writes that it calls for. The phase changes at most
    /// once, so that the driver can record each.
    pub fn reconcile(&mut self, now: Timestamp) -> Vec<Write> {
        self.status.since.get_or_insert(now);
        if self.roster.total.terminating == 0 {
            self.restarts.clear();
        }
        if !self.act(now)
            && let Some(phase) = self.next_phase()
        {
            self.enter(phase, now);
        }
        match self.status.phase {
            Phase::Pending | Phase::Running => self.provide(now),
            Phase::Restarting => {}
            _ => self.delete_group(),
        }
        if self.expiry().is_some_and(|expiry| expiry <= now) {
            self.expired = true;
            self.writes.push(Write::DeleteJob);
        }
        std::mem::take(&mut self.writes)
    }

    /// When `reconcile` has more to do even if nothing happens. It may be now, or in the past.
    pub fn next_timer(&self) -> Option<Timestamp> {
        let acts = self.status.phase != Phase::Restarting;
        if self.next_phase().is_some() || (acts && !self.commands.is_empty()) {
            return self.status.since;
        }
        self.agenda.next().filter(|_| acts).or(self.expiry())
    }

    fn job(&self) -> &Job {
        self.expansion.job()
    }

    fn expiry(&self) -> Option<Timestamp> {
        let finished =
            self.status.since.filter(|_| self.status.phase.is_final() && !self.expired)?;
        Some(after(finished, self.job().ttl?))
    }

    /// Asks for the PodGroup and, once that is admitted, for the pods that are missing.
    fn provide(&mut self, now: Timestamp) {
        if std::mem::take(&mut self.may_release) {
            for task in 0..self.released.len() {
                if !self.released[task] && self.dependencies_are_up(task) {
                    self.release(task);
                }
            }
        }
        if std::mem::take(&mut self.group_outdated) || self.group.is_none() {
            self.group.get_or_insert(GroupPhase::Pending);
            self.writes.push(Write::ApplyGroup);
        }
        if self.group == Some(GroupPhase::Pending) {
            return;
        }
        for slot in std::mem::take(&mut self.vacant) {
            if self.is_in_spec(slot) && self.roster.get(slot).is_none() {
                let Status { version, retry_count: retries, .. } = self.status;
                let pod = SeenPod { version, retries, promised: true, ..SeenPod::default() };
                self.roster.set(slot, Some(pod));
                self.writes.push(Write::CreatePod(slot));
                self.raise(Some(slot), Event::PodPending, 0, now);
            }
        }
    }

    fn dependencies_are_up(&self, task: usize) -> bool {
        let depends_on = &self.job().tasks[task].depends_on;
        let mut up = depends_on.tasks.iter().map(|&other| self.is_up(other));
        if depends_on.any && !depends_on.tasks.is_empty() {
            up.any(|up| up)
        } else {
            up.all(|up| up)
        }
    }

    fn is_up(&self, task: usize) -> bool {
        self.roster.tasks[task].up >= self.job().tasks[task].min_available
    }

    fn is_in_spec(&self, slot: Slot) -> bool {
        slot.index < self.job().tasks[slot.task].replicas
    }

    fn release(&mut self, task: usize) {
        self.released[task] = true;
        self.group_outdated = true;
        self.vacant.extend(slots(task, 0..self.job().tasks[task].replicas));
    }

    /// Deletes the pod in `slot`, if there is one, and forgets what it had set in motion.
    fn dismiss(&mut self, slot: Slot) {
        self.agenda.cancel(slot, &events::OF_PODS);
        if let Some(pod) = self.roster.get(slot).filter(|pod| !pod.dismissed) {
            self.roster.set(slot, Some(SeenPod { dismissed: true, ..pod }));
            self.writes.push(Write::DeletePod(slot));
        }
    }

    fn delete_group(&mut self) {
        if self.group.take().is_some() {
            self.writes.push(Write::DeleteGroup);
        }
    }
}

fn slots(task: usize, indexes: Range<u32>) -> impl Iterator<Item = Slot> {
    indexes.map(move |index| Slot { task, index })
}

/// The time so long after `start`, or the end of time. A negative wait is none.
pub(crate) fn after(start: Timestamp, wait: SignedDuration) -> Timestamp {
    start.checked_add(wait.max(SignedDuration::ZERO)).unwrap_or(Timestamp::MAX)
}
