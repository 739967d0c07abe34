//! One Job's lifecycle, between the cluster and the writes that it calls for.

use std::time::Instant;

use foldhash::HashMap;
use jiff::Timestamp;
use serde_json::Value;

use super::chores::Chore;
use super::work::{Obstacle, WATCH_LAG, Work};
use crate::cluster::controllers::sightings::{Vitals, owner};
use crate::ingest::job::{Job, keys};
use crate::ingest::objects::{GroupPhase, PodGroup, Text};
use crate::jobs::manifests::Blueprint;
use crate::jobs::{Input, Lifecycle, Memory, Slot, Write};
use crate::snapshot::{JobEntry, Snapshot};

/// By name.
pub type Pods = HashMap<Text, Vitals>;

pub struct Run {
    pub lifecycle: Lifecycle,
    /// The Job's `spec`, as it was written.
    spec: Value,
    /// A PodGroup is expected to exist, or not to, from this time at the latest.
    pub expected: Option<(bool, Instant)>,
    /// What its pods need has been asked for, in this run and at this size.
    is_furnished: bool,
    /// Its plugins' objects may exist.
    pub has_furniture: bool,
    is_new: bool,
}

impl Run {
    pub fn new(job: Job, spec: Value, memory: Memory, pods: &Pods, work: &mut Work) -> Self {
        let (mut lifecycle, now) = (Lifecycle::new(job), Timestamp::now());
        let mut members = Vec::new();
        for (name, pod) in pods {
            match lifecycle.expansion().slot_of(name) {
                Some(slot) => members.push((slot, pod.seen, pod.since.unwrap_or(now).min(now))),
                // Its task has been taken out of the Job.
                None => work.doomed.push(name.clone(), pod.stamp.uid.clone()),
            }
        }
        lifecycle.take_over(memory, members, now);
        let (is_furnished, has_furniture) = (false, false);
        Self { lifecycle, spec, expected: None, is_furnished, has_furniture, is_new: true }
    }

    pub fn job(&self) -> &Job {
        self.lifecycle.expansion().job()
    }

    pub fn blueprint(&self) -> Blueprint<'_> {
        Blueprint { job: self.job(), spec: &self.spec }
    }

    pub fn pod(&self, slot: Slot, now: Timestamp) -> Value {
        self.blueprint().pod(slot, &self.lifecycle.pod(slot, now))
    }

    /// Takes a version of the Job that [`Job::accepts_update`] allows.
    pub fn update(&mut self, job: Job, spec: Value) {
        (self.spec, self.is_furnished) = (spec, false);
        self.lifecycle.observe(Input::Update(Box::new(job)), Timestamp::now());
    }

    /// Reports a pod, or with `None` that it has gone.
    pub fn observe_pod(&mut self, name: &str, pod: Option<&Vitals>, work: &mut Work) {
        let Some(slot) = self.lifecycle.expansion().slot_of(name) else { return };
        work.release(slot);
        let input = pod.map_or(Input::PodGone(slot), |pod| Input::Pod(slot, pod.seen));
        self.lifecycle.observe(input, Timestamp::now());
    }

    /// Its PodGroup. While the Job may run, one of an earlier run does not count.
    fn group<'a>(&self, snapshot: &'a Snapshot) -> Option<(&'a JobEntry, &'a PodGroup)> {
        let (meta, status) = (&self.job().meta, self.lifecycle.status());
        let id = snapshot.find_job(&meta.namespace, self.lifecycle.expansion().group_name())?;
        let group = snapshot.jobs[id].group.as_ref().filter(|group| !group.meta.deleting)?;
        let version = group.meta.annotations.get(keys::JOB_VERSION);
        let is_old = version.is_some_and(|version| version.parse() != Ok(status.version));
        let is_own = owner(&group.meta).is_some_and(|(uid, _)| uid == meta.uid);
        (is_own && !(is_old && status.phase.may_run())).then_some((&snapshot.jobs[id], group))
    }

    /// Tells the lifecycle of its PodGroup, unless what the watch shows may predate a write.
    fn observe_group(&mut self, snapshot: &Snapshot, work: &Work, now: Instant) {
        let group = self.group(snapshot);
        self.expected.take_if(|(exists, by)| *exists == group.is_some() || *by <= now);
        let is_written = |chore: &Chore| matches!(chore, Chore::ApplyGroup | Chore::DeleteGroup(_));
        if self.expected.is_some() || work.current.iter().chain(&work.chores).any(is_written) {
            return;
        }
        let phase = group.map(|(entry, group)| match group.phase {
            GroupPhase::Unknown => GroupPhase::Unknown,
            _ => entry.phase(),
        });
        self.lifecycle.observe(Input::Group(phase), Timestamp::now());
    }

    /// Has the lifecycle take a step, and adds its writes to `work`.
    pub fn step(&mut self, snapshot: &Snapshot, pods: &Pods, work: &mut Work, now: Instant) {
        self.observe_group(snapshot, work, now);
        let before = self.lifecycle.status().phase;
        let writes = self.lifecycle.reconcile(Timestamp::now());
        let phase = self.lifecycle.status().phase;
        if phase != before {
            work.forgive();
        }
        let changes_pods =
            |write: &Write| matches!(write, Write::CreatePod(_) | Write::DeletePod(_));
        if !phase.is_active() {
            self.is_furnished = false;
        } else if !self.is_furnished
            && (writes.iter().any(changes_pods) || !work.promised.is_empty())
        {
            self.is_furnished = true;
            work.add(Chore::Furnish);
        }
        for write in writes {
            self.perform(write, snapshot, pods, work);
        }
        let plugins = self.job().plugins.as_ref();
        if phase.may_run() {
            self.has_furniture = plugins.is_some_and(|own| own.svc.is_some() || own.ssh.is_some());
        } else if self.has_furniture && !work.has_chores() {
            work.add(Chore::Unfurnish);
        }
        self.is_new = false;
    }

    fn perform(&mut self, write: Write, snapshot: &Snapshot, pods: &Pods, work: &mut Work) {
        let expansion = self.lifecycle.expansion();
        match write {
            Write::ApplyGroup if self.is_new && self.is_group_right(snapshot) => {}
            Write::ApplyGroup => work.add(Chore::ApplyGroup),
            Write::DeleteGroup => work.add(Chore::DeleteGroup(expansion.group_name().clone())),
            Write::CreatePod(slot) => {
                work.promised.insert(slot);
                work.owed.push(slot, ());
            }
            // If its creation is on its way, the lifecycle dismisses it again when it appears.
            Write::DeletePod(slot) if work.release(slot) => {
                self.lifecycle.observe(Input::PodGone(slot), Timestamp::now());
            }
            Write::DeletePod(slot) => {
                let name = expansion.pod_name(slot);
                if let Some(pod) = pods.get(&name).filter(|pod| !pod.seen.deleting) {
                    work.doomed.push(name, pod.stamp.uid.clone());
                }
            }
            Write::DeleteJob => work.add(Chore::DeleteJob),
        }
    }

    /// Spares a new leader a write for every Job.
    fn is_group_right(&self, snapshot: &Snapshot) -> bool {
        let wanted = self.lifecycle.pod_group(|class| snapshot.priority_of(class));
        self.group(snapshot).is_some_and(|(_, group)| {
            *group == PodGroup { meta: group.meta.clone(), phase: group.phase, ..wanted }
        })
    }

    /// Takes note of a chore that has been done.
    pub fn finish(&mut self, chore: &Chore, now: Instant) {
        match chore {
            Chore::ApplyGroup => self.expected = Some((true, now + WATCH_LAG)),
            Chore::DeleteGroup(_) => self.expected = Some((false, now + WATCH_LAG)),
            Chore::Unfurnish => self.has_furniture = false,
            Chore::ConfirmGone | Chore::Furnish | Chore::DeleteJob => {}
        }
    }

    /// What Volcano's webhook would have said of the Job's queue.
    pub fn queue_obstacle(&self, snapshot: &Snapshot) -> Option<Obstacle> {
        let (name, queues) = (&self.job().queue, &snapshot.queues);
        self.group(snapshot).filter(|(entry, _)| !entry.admitted)?;
        let problem = match queues.find(name).and_then(|id| queues.table[id].object.as_ref()) {
            Some(queue) if queue.open => return None,
            Some(_) => "is not open",
            None => "does not exist",
        };
        let message = format!("spec.queue: the queue {name} {problem}");
        Some(Obstacle { reason: "QueueNotOpen", message })
    }
}
