//! A Job's pods, with running counts so that no event has to walk them.

use foldhash::HashMap;

use crate::ingest::objects::PodPhase;
use crate::jobs::Slot;

/// A pod as a driver sees it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct SeenPod {
    /// Its phase.
    pub phase: PodPhase,
    /// Every container is ready.
    pub ready: bool,
    /// That of the first of its containers to have failed.
    pub exit_code: i32,
    /// Summed over its containers.
    pub restarts: u32,
    /// The Job's version when it was made.
    pub version: u32,
    /// The Job's `retryCount` when it was made.
    pub retries: u32,
    /// It has been asked for, and not seen yet.
    pub promised: bool,
    /// It has a `deletionTimestamp`.
    pub deleting: bool,
    /// It was deleted on a [`super::Write::DeletePod`], so its going is no eviction.
    pub dismissed: bool,
}

impl SeenPod {
    pub(super) fn is_leaving(&self) -> bool {
        self.deleting || self.dismissed
    }

    pub(super) fn is_finished(&self) -> bool {
        matches!(self.phase, PodPhase::Succeeded | PodPhase::Failed)
    }
}

/// Pods by phase, of a Job or of one task. A pod that is being deleted counts only as terminating.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "each field is named after a phase")]
pub struct Counts {
    pub pending: u32,
    pub running: u32,
    pub succeeded: u32,
    pub failed: u32,
    pub unknown: u32,
    pub terminating: u32,
}

impl Counts {
    /// The phases that have pods, as `taskStatusCount` names them.
    pub fn by_phase(self) -> Vec<(&'static str, u32)> {
        let counts = [
            ("Pending", self.pending),
            ("Running", self.running),
            ("Succeeded", self.succeeded),
            ("Failed", self.failed),
            ("Unknown", self.unknown),
        ];
        counts.into_iter().filter(|(_, count)| *count > 0).collect()
    }

    pub(super) fn without(self, promised: u32) -> Self {
        Self { pending: self.pending - promised, ..self }
    }

    fn of(&mut self, pod: &SeenPod) -> &mut u32 {
        match pod.phase {
            _ if pod.is_leaving() => &mut self.terminating,
            PodPhase::Pending => &mut self.pending,
            PodPhase::Running => &mut self.running,
            PodPhase::Succeeded => &mut self.succeeded,
            PodPhase::Failed => &mut self.failed,
            PodPhase::Unknown => &mut self.unknown,
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct TaskTally {
    pub counts: Counts,
    /// Pods that have succeeded, or run and are ready: what `dependsOn` waits for.
    pub up: u32,
    /// Pending pods that do not exist yet.
    pub promised: u32,
    /// Pods that exist, and whose going would be an eviction.
    pub kept: u32,
    /// Container restarts of the pods that have not finished.
    pub restarts: u64,
}

pub(super) struct Roster {
    pods: HashMap<Slot, SeenPod>,
    pub total: Counts,
    pub tasks: Vec<TaskTally>,
}

impl Roster {
    pub fn new(tasks: usize) -> Self {
        Self {
            pods: HashMap::default(),
            total: Counts::default(),
            tasks: vec![TaskTally::default(); tasks],
        }
    }

    pub fn get(&self, slot: Slot) -> Option<SeenPod> {
        self.pods.get(&slot).copied()
    }

    /// Puts a pod in `slot`, or empties it, and returns what was there.
    pub fn set(&mut self, slot: Slot, pod: Option<SeenPod>) -> Option<SeenPod> {
        let old = match pod {
            Some(pod) => self.pods.insert(slot, pod),
            None => self.pods.remove(&slot),
        };
        for (pod, step) in [(old, -1), (pod, 1)] {
            if let Some(pod) = pod {
                self.count(slot.task, &pod, step);
            }
        }
        old
    }

    fn count(&mut self, task: usize, pod: &SeenPod, step: i32) {
        let add = |count: &mut u32| *count = count.wrapping_add_signed(step);
        let task = &mut self.tasks[task];
        add(self.total.of(pod));
        add(task.counts.of(pod));
        match (pod.dismissed, pod.promised) {
            (true, _) => {}
            (false, true) => add(&mut task.promised),
            (false, false) => add(&mut task.kept),
        }
        if pod.is_leaving() {
            return;
        }
        if pod.phase == PodPhase::Succeeded || (pod.phase == PodPhase::Running && pod.ready) {
            add(&mut task.up);
        }
        if !pod.is_finished() {
            task.restarts =
                task.restarts.wrapping_add_signed(i64::from(pod.restarts) * i64::from(step));
        }
    }
}
