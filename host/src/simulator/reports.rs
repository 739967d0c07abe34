//! Drives the job reports offline. The run only notes what its records would lose, and the reports
//! are worked out after the last decision, by going through those records in order of time.

use jiff::Timestamp;

use super::Simulation;
use super::jobs::JobKey;
use super::pods::PodKey;
use crate::ingest::job::Phase;
use crate::ingest::job_object::{JobKind, JobObject, Progress};
use crate::ingest::objects::{Meta, Pod, PodDetails, PodPhase, Text};
use crate::jobs::job_owner;
use crate::jobs::plugins::master_addr;
use crate::reports::{ConfigMap, JobEvent, Listener, Reports, Subject};
use crate::snapshot::PodId;

/// What the records of Jobs and pods do not keep.
pub(super) enum Note {
    /// A Volcano Job has ended, or has been resumed.
    Phase(JobKey, Phase),
    /// A Volcano Job's PodGroup has this `minMember`.
    GroupOfJob(JobKey, u32),
    /// One of another owner has this metadata and `minMember`.
    GroupSubmitted(Box<Meta>, u32),
    GroupRemoved(Box<(Text, Text)>),
}

/// In the order in which they are told within one instant.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Happening {
    JobAppears(JobKey),
    Note(usize),
    Pod(PodKey, Stage),
    JobGoes(JobKey),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Appears,
    Starts,
    Ends,
    Goes,
}

/// All reports are rendered at the end, and a simulation writes no log.
struct Nobody;

impl Listener for Nobody {
    fn changed(&mut self, _: Subject) {}

    fn logged(&mut self, _: &JobEvent) {}
}

/// Every report, as it stands at `now`.
pub(super) fn publish(mut reports: Reports, now: Timestamp) -> Vec<ConfigMap> {
    reports.review(now, usize::MAX, &mut Nobody);
    reports.render_all()
}

impl Simulation {
    /// Has [`Self::into_report`] give the job reports. Call it before the run.
    pub fn keep_job_reports(&mut self) {
        self.notes = Some(Vec::new());
    }

    pub(super) fn note(&mut self, note: impl FnOnce() -> Note) {
        if let Some(notes) = &mut self.notes {
            notes.push((self.now, note()));
        }
    }

    /// Keeps a pod that the scheduler is about to forget, unless it can be made again or is no job's.
    pub(super) fn keep_for_reports(&mut self, key: PodKey, id: PodId) {
        let (record, entry) = (&mut self.pods[key], &self.scheduler.snapshot().pods[id]);
        let is_needed = || match record.member {
            Some(_) => entry.object.spec.ascend_chips() > 0,
            None => entry.job.is_some() && (!record.plain || entry.object.meta.owner.is_some()),
        };
        if self.notes.is_some() && is_needed() {
            record.last_object = Some(Box::new(entry.object.clone()));
        }
    }

    /// The reports' state at the end of the run, but for what the scheduler says of each PodGroup.
    pub(super) fn replay(&mut self) -> Option<Reports> {
        let notes = self.notes.take()?;
        let mut reports = Reports::default();
        let happenings = self.happenings(&notes);
        for instant in happenings.chunk_by(|a, b| a.0 == b.0) {
            let now = instant[0].0;
            instant.iter().for_each(|(_, what)| self.tell(&mut reports, *what, &notes, now));
            reports.review(now, usize::MAX, &mut Nobody);
        }
        Some(reports)
    }

    fn happenings(&self, notes: &[(Timestamp, Note)]) -> Vec<(Timestamp, Happening)> {
        let noted = notes.iter().enumerate().map(|(at, (time, _))| (*time, Happening::Note(at)));
        let mut all: Vec<_> = noted.collect();
        if all.is_empty() && self.jobs.is_empty() {
            return all;
        }
        let mut add = |time: Option<Timestamp>, what| all.extend(time.map(|time| (time, what)));
        for (key, job) in self.jobs.iter().enumerate() {
            add(Some(job.appeared_at), Happening::JobAppears(key));
            add(job.deleted_at, Happening::JobGoes(key));
        }
        for (key, pod) in self.pods.iter().enumerate() {
            let starts = pod.bound_at.filter(|_| pod.bind_order.is_some());
            // No review sees a pod wait that starts in the instant in which it appears.
            let appears = Some(pod.appeared_at).filter(|time| Some(*time) != starts);
            add(appears, Happening::Pod(key, Stage::Appears));
            add(starts, Happening::Pod(key, Stage::Starts));
            add(pod.ended_at.filter(|_| !pod.was_killed), Happening::Pod(key, Stage::Ends));
            add(pod.deleted_at, Happening::Pod(key, Stage::Goes));
        }
        all.sort_unstable();
        all
    }

    fn tell(
        &self,
        reports: &mut Reports,
        what: Happening,
        notes: &[(Timestamp, Note)],
        now: Timestamp,
    ) {
        match what {
            Happening::JobAppears(key) => self.tell_progress(reports, key, Progress::Active, now),
            Happening::JobGoes(key) => {
                reports.forget_job(&self.jobs[key].lifecycle.expansion().job().meta);
            }
            Happening::Note(at) => self.tell_note(reports, &notes[at].1, now),
            Happening::Pod(key, Stage::Goes) => {
                reports.forget_pod(&self.pods[key].namespace, &self.pods[key].name, now);
            }
            Happening::Pod(key, stage) => self.tell_pod(reports, key, stage, now),
        }
    }

    fn tell_progress(
        &self,
        reports: &mut Reports,
        key: JobKey,
        progress: Progress,
        now: Timestamp,
    ) {
        let meta = self.jobs[key].lifecycle.expansion().job().meta.clone();
        reports.observe_job(&JobObject { kind: JobKind::Volcano, meta, progress }, now);
    }

    fn tell_note(&self, reports: &mut Reports, note: &Note, now: Timestamp) {
        match note {
            Note::Phase(key, phase) => {
                let message = self.jobs[*key].lifecycle.message().unwrap_or_default();
                self.tell_progress(reports, *key, Progress::of_phase(*phase, message), now);
            }
            Note::GroupOfJob(key, minimum) => {
                let expansion = self.jobs[*key].lifecycle.expansion();
                let (name, job) = (expansion.group_name().clone(), expansion.job());
                let (namespace, owner) = (job.meta.namespace.clone(), Some(job_owner(job)));
                let meta = Meta { name, namespace, owner, ..Meta::default() };
                reports.observe_group(&meta, *minimum, now);
            }
            Note::GroupSubmitted(meta, minimum) => {
                let job = self.scheduler.snapshot().find_job(&meta.namespace, &meta.name);
                if reports.observe_group(meta, *minimum, now) {
                    // Those that came before their PodGroup, and are still there at the end.
                    let pods = job.iter().flat_map(|id| &self.scheduler.snapshot().jobs[*id].pods);
                    let keys = pods.map(|id| self.pod_keys[id.index()]);
                    for key in keys.filter(|key| self.pods[*key].appeared_at < now) {
                        let has_ended = self.pods[key].ended_at.is_some_and(|end| end < now);
                        let stage = if has_ended { Stage::Ends } else { Stage::Appears };
                        self.tell_pod(reports, key, stage, now);
                    }
                }
            }
            Note::GroupRemoved(name) => reports.forget_group(&name.0, &name.1),
        }
    }

    fn tell_pod(&self, reports: &mut Reports, key: PodKey, stage: Stage, now: Timestamp) {
        let (record, snapshot) = (&self.pods[key], self.scheduler.snapshot());
        let Some(mut pod) = self.pod_object(key) else { return };
        let waits =
            stage == Stage::Appears && (record.bind_order.is_some() || record.node.is_none());
        pod.node = record.node.clone().filter(|_| !waits);
        pod.phase = match stage {
            Stage::Appears if record.ended_at.is_none() && record.is_finished() => record.phase,
            Stage::Ends => record.phase,
            _ if waits => PodPhase::Pending,
            _ => PodPhase::Running,
        };
        let node = pod.node.as_ref().and_then(|name| snapshot.nodes.object_named(name));
        reports.observe_pod(&pod, node, now);
    }

    /// A pod as it was last, with the annotations that the scheduler wrote.
    fn pod_object(&self, key: PodKey) -> Option<Pod> {
        let record = &self.pods[key];
        let known = record.id.map(|id| &self.scheduler.snapshot().pods[id].object);
        let known = known.or(record.last_object.as_deref()).cloned();
        let Some(member) = record.member else { return known };
        let lifecycle = &self.jobs[member.job].lifecycle;
        let mut pod = known.unwrap_or_else(|| lifecycle.pod(member.slot, record.appeared_at));
        // A pod that a Job has adopted may name it by another UID, or by a label alone.
        let job = lifecycle.expansion().job();
        pod.meta.owner = Some(job_owner(job));
        if pod.details.is_none() {
            let master_addr = master_addr(job).map_or_else(|| job.master_addr.clone(), Text::from);
            pod.details = Some(Box::new(PodDetails { master_addr, ..PodDetails::default() }));
        }
        Some(pod)
    }
}
