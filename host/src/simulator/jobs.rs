//! The Job controller's part: it feeds each Job's lifecycle, and performs the writes.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::pods::{Member, PodKey};
use super::reports::Note;
use super::script::Ending;
use super::{Due, Simulation, grown};
use crate::ingest::job::{Job, Status, keys};
use crate::ingest::objects::{Kind, Meta, Object, Pod, PodGroup, Text, Volume, VolumeClaim};
use crate::jobs::{Input, Lifecycle, Slot, Write, claim_name, owning_job};
use crate::snapshot::{GROUP_ANNOTATION, JobEntry, JobId};

/// A place in the list of all Volcano Jobs that there have been.
pub(super) type JobKey = usize;

/// A Volcano Job's history, which outlives the Job.
pub(super) struct JobRecord {
    pub lifecycle: Lifecycle,
    pub group: Option<JobId>,
    /// Slots whose pods cannot be made, because other pods have their names.
    pub clashes: BTreeSet<Slot>,
    pub appeared_at: Timestamp,
    pub deleted_at: Option<Timestamp>,
    pub timer: Option<Timestamp>,
    /// One for each task.
    endings: Vec<Ending>,
    /// It has not been reconciled yet, so it takes the name of whatever PodGroup it has.
    is_new: bool,
    /// It waits to be reconciled.
    is_stirred: bool,
}

impl Simulation {
    /// Adds a Job. One of the same name is updated if the change allows it, and else deleted first.
    pub(super) fn submit_job(&mut self, job: Box<Job>, endings: Vec<Ending>) {
        let name = (job.meta.namespace.clone(), job.meta.name.clone());
        if let Some(&key) = self.job_keys.get(&name) {
            let old = self.jobs[key].lifecycle.expansion().job();
            if (job.meta.uid.is_empty() || job.meta.uid == old.meta.uid) && old.accepts_update(&job)
            {
                self.jobs[key].endings = endings;
                return self.notify(key, Input::Update(job));
            }
            self.delete_job(key);
        }
        let key = self.jobs.len();
        self.job_keys.insert(name, key);
        self.jobs.push(JobRecord {
            lifecycle: Lifecycle::new(job),
            group: None,
            clashes: BTreeSet::new(),
            appeared_at: self.now,
            deleted_at: None,
            timer: None,
            endings,
            is_new: true,
            is_stirred: false,
        });
        self.stir(key);
    }

    /// Adds a PodGroup of the input.
    pub(super) fn submit_group(&mut self, group: PodGroup) {
        if let Some(key) = self.owner_of(&group.meta).filter(|&key| self.jobs[key].is_new) {
            self.jobs[key].lifecycle.adopt_group(group.meta.name.clone());
        }
        if group.meta.owner.is_some() && self.owner_of(&group.meta).is_none() {
            self.note(|| Note::GroupSubmitted(Box::new(group.meta.clone()), group.min_member));
        }
        self.scheduler.snapshot_mut().apply_group(group);
    }

    /// If a pod of the input is one of a Job's own, its place there and its task's ending.
    pub(super) fn adopt_pod(&mut self, pod: &mut Pod) -> Option<(Member, Ending)> {
        let job = self.owner_of(&pod.meta)?;
        let record = &mut self.jobs[job];
        let slot = record.lifecycle.expansion().slot_of(&pod.meta.name)?;
        if let Some(name) = pod.group_name().filter(|_| record.is_new) {
            record.lifecycle.adopt_group(name.into());
        }
        // A manifest written by hand may leave these out, and the pod would not count in its gang.
        let expansion = record.lifecycle.expansion();
        let task = &expansion.job().tasks[slot.task].name;
        let ties = [(GROUP_ANNOTATION, expansion.group_name().as_str()), (keys::TASK, task)];
        pod.meta.annotations = pod.meta.annotations.with(ties);
        let number = |key| pod.meta.annotations.get(key).and_then(|text| text.parse().ok());
        let status = record.lifecycle.status();
        let version = number(keys::JOB_VERSION).unwrap_or(status.version);
        let retries = number(keys::JOB_RETRIES).unwrap_or(status.retry_count);
        Some((Member { job, slot, version, retries }, record.endings[slot.task]))
    }

    fn owner_of(&self, meta: &Meta) -> Option<JobKey> {
        if self.job_keys.is_empty() {
            return None;
        }
        let (name, uid) = owning_job(meta)?;
        self.find_job(&meta.namespace, name, uid)
    }

    pub(super) fn find_job(&self, namespace: &str, name: &str, uid: &str) -> Option<JobKey> {
        let key = *self.job_keys.get(&(namespace.into(), name.into()))?;
        self.jobs[key].lifecycle.expansion().answers_to(uid).then_some(key)
    }

    pub(super) fn notify(&mut self, key: JobKey, input: Input) {
        self.jobs[key].lifecycle.observe(input, self.now);
        self.stir(key);
    }

    /// Has a Job reconciled before the next cycle.
    pub(super) fn stir(&mut self, key: JobKey) {
        if !std::mem::replace(&mut self.jobs[key].is_stirred, true) {
            self.stirred.push_back(key);
        }
    }

    /// The Volcano Job whose PodGroup this is.
    pub(super) fn job_of_group(&self, id: JobId) -> Option<JobKey> {
        *self.group_owners.get(id.index())?
    }

    pub(super) fn reconcile_jobs(&mut self) {
        while let Some(key) = self.stirred.pop_front() {
            let record = &mut self.jobs[key];
            record.is_stirred = false;
            if record.deleted_at.is_some() {
                continue;
            }
            if record.lifecycle.expansion().job().meta.deleting {
                self.delete_job(key);
            } else {
                self.reconcile(key);
            }
        }
    }

    fn reconcile(&mut self, key: JobKey) {
        let is_new = std::mem::take(&mut self.jobs[key].is_new);
        if is_new {
            let (namespace, name) = self.group_name(key);
            let snapshot = self.scheduler.snapshot();
            let found = snapshot
                .find_job(&namespace, &name)
                .filter(|&id| snapshot.jobs[id].group.is_some());
            self.link_group(key, found);
            self.make_claims(key);
        }
        let record = &mut self.jobs[key];
        let group = record.group.map(|id| &self.scheduler.snapshot().jobs[id]);
        if group.is_some_and(JobEntry::is_partly_bound) {
            self.partly_bound.insert(key);
        }
        record.lifecycle.observe(Input::Group(group.map(JobEntry::phase)), self.now);
        let could_run = is_new || record.lifecycle.status().phase.may_run();
        let writes = record.lifecycle.reconcile(self.now);
        let phase = record.lifecycle.status().phase;
        if phase.may_run() != could_run {
            self.note(|| Note::Phase(key, phase));
        }
        for write in writes {
            self.perform(key, write);
        }
        for slot in std::mem::take(&mut self.jobs[key].clashes) {
            // The pod that had the name may have been replaced by one that the Job adopted.
            if !self.members.contains_key(&(key, slot)) {
                self.create_pod(key, slot);
            }
        }
        let record = &mut self.jobs[key];
        let (timer, is_over) =
            (record.lifecycle.next_timer(), record.lifecycle.status().phase.is_final());
        match timer {
            Some(due) if due <= self.now => self.stir(key),
            Some(due) if record.timer != timer => self.set_timer(due, Due::Job(key)),
            _ => {}
        }
        self.jobs[key].timer = timer;
        if is_over {
            // They count for nothing now, and a long run would pile them up in the scheduler.
            self.pods_of(key).into_iter().for_each(|pod| self.forget_pod(pod));
        }
    }

    /// In order of task and index.
    fn pods_of(&self, key: JobKey) -> Vec<PodKey> {
        let first = Slot { task: 0, index: 0 };
        self.members.range((key, first)..(key + 1, first)).map(|(_, pod)| *pod).collect()
    }

    fn perform(&mut self, key: JobKey, write: Write) {
        match write {
            Write::ApplyGroup => self.apply_group(key),
            Write::DeleteGroup => self.delete_group(key),
            Write::CreatePod(slot) => self.create_pod(key, slot),
            Write::DeletePod(slot) => match self.members.get(&(key, slot)) {
                Some(&pod) => self.delete_pod(pod),
                None => {
                    self.jobs[key].clashes.remove(&slot);
                    self.notify(key, Input::PodGone(slot));
                }
            },
            Write::DeleteJob => self.delete_job(key),
        }
    }

    /// Tells the Jobs whose gangs the scheduler could not make whole. Says whether any will act.
    pub(super) fn raise_unknown(&mut self) -> bool {
        let mut acts = false;
        for key in std::mem::take(&mut self.partly_bound) {
            let record = &mut self.jobs[key];
            let Some(group) = record.group else { continue };
            let phase = self.scheduler.snapshot().jobs[group].settled_phase();
            let before = record.lifecycle.next_timer();
            record.lifecycle.observe(Input::Group(Some(phase)), self.now);
            if record.lifecycle.next_timer() != before {
                self.stir(key);
                acts = true;
            }
        }
        acts
    }

    fn group_name(&self, key: JobKey) -> (Text, Text) {
        let expansion = self.jobs[key].lifecycle.expansion();
        (expansion.job().meta.namespace.clone(), expansion.group_name().clone())
    }

    pub(super) fn link_group(&mut self, key: JobKey, group: Option<JobId>) {
        if let Some(old) = std::mem::replace(&mut self.jobs[key].group, group) {
            self.group_owners[old.index()] = None;
        }
        // Only an inconsistent input makes two Jobs claim one PodGroup.
        if let Some(rival) =
            group.and_then(|id| grown(&mut self.group_owners, id.index()).replace(key))
        {
            self.jobs[rival].group = None;
        }
    }

    fn apply_group(&mut self, key: JobKey) {
        let (record, snapshot) = (&self.jobs[key], self.scheduler.snapshot());
        let mut group = record.lifecycle.pod_group(|class| snapshot.priority_of(class));
        // A restarted Job goes to the back of its queue.
        let first_run = record.lifecycle.status().version == 0;
        group.meta.created = if first_run {
            record.lifecycle.expansion().job().meta.created
        } else {
            Some(self.now)
        };
        if let Some(old) = record.group.and_then(|id| snapshot.jobs[id].group.as_ref()) {
            (group.meta.uid, group.meta.created, group.phase) =
                (old.meta.uid.clone(), old.meta.created, old.phase);
        }
        self.note(|| Note::GroupOfJob(key, group.min_member));
        let id = self.scheduler.snapshot_mut().apply_group(group);
        self.link_group(key, Some(id));
        // Pods that it has adopted can admit the group, and no decision would say so. It goes
        // next, or it and a rival for the group could take it from each other for ever.
        if self.scheduler.snapshot().jobs[id].admitted {
            self.stirred.push_front(key);
        }
    }

    fn delete_group(&mut self, key: JobKey) {
        let (namespace, name) = self.group_name(key);
        self.link_group(key, None);
        self.remove(Kind::PodGroup, &namespace, &name);
    }

    fn create_pod(&mut self, job: JobKey, slot: Slot) {
        let record = &mut self.jobs[job];
        let pod = record.lifecycle.pod(slot, self.now);
        if let Some(other) = self.scheduler.snapshot().find_pod(&pod.meta.namespace, &pod.meta.name)
        {
            record.clashes.insert(slot);
            self.name_clashes.entry(self.pod_keys[other.index()]).or_default().insert(job);
            return;
        }
        let Status { version, retry_count: retries, .. } = *record.lifecycle.status();
        let ending = record.endings[slot.task];
        self.add_pod(pod, ending, Some(Member { job, slot, version, retries }), false);
    }

    /// Makes the claims of a Job's `volumeClaim` templates. Each gets a volume that any node can
    /// use, unless its class waits for the first consumer.
    fn make_claims(&mut self, key: JobKey) {
        let (job, snapshot) =
            (self.jobs[key].lifecycle.expansion().job(), self.scheduler.snapshot_mut());
        for volume in job.volumes.iter().filter(|volume| volume.claim.is_none()) {
            let (name, namespace) = (claim_name(job, volume), job.meta.namespace.clone());
            if snapshot.volumes.claim(&namespace, &name).is_some() {
                continue;
            }
            let mut claim = VolumeClaim {
                meta: Meta { name: name.clone(), namespace, ..Meta::default() },
                class: volume.class.clone(),
                volume: Text::default(),
                bound: false,
                lost: false,
                exclusive: false,
            };
            if snapshot.volumes.delaying_class(&claim).is_none() {
                (claim.volume, claim.bound) = (name.clone(), true);
                let meta = Meta { name, ..Meta::default() };
                snapshot.apply(Object::PersistentVolume(Volume {
                    meta,
                    terms: Vec::new(),
                    csi: None,
                }));
            }
            snapshot.apply(Object::PersistentVolumeClaim(claim));
        }
    }

    pub(super) fn delete_job(&mut self, key: JobKey) {
        let record = &mut self.jobs[key];
        (record.deleted_at, record.timer) = (Some(self.now), None);
        record.clashes.clear();
        let meta = &record.lifecycle.expansion().job().meta;
        self.job_keys.remove(&(meta.namespace.clone(), meta.name.clone()));
        for pod in self.pods_of(key) {
            self.delete_pod(pod);
        }
        self.delete_group(key);
    }
}
