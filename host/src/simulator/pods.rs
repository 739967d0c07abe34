//! The kubelets' part: pods start when they are bound, and end on cue.

use jiff::{SignedDuration, Timestamp};

use super::jobs::JobKey;
use super::report::{EvictionReport, Seconds};
use super::script::Ending;
use super::{Due, Simulation, grown};
use crate::actions::{Eviction, Placement};
use crate::ingest::devices::gpus_in;
use crate::ingest::objects::{Kind, Pod, PodPhase, Text, TextMap};
use crate::jobs::{Input, SeenPod, Slot, after, known_as, plain};
use crate::policy::ScoreSheet;
use crate::snapshot::{PodId, Stamp};
use crate::writers::Handshake;

/// A place in the list of all pods that there have been.
pub(super) type PodKey = usize;

/// A pod's history, which outlives the pod.
pub(super) struct PodRecord {
    pub namespace: Text,
    pub name: Text,
    /// `None` once the scheduler has forgotten it.
    pub id: Option<PodId>,
    pub member: Option<Member>,
    /// The serial of its job in the scheduler, which no later job can have.
    pub group: Option<Stamp>,
    pub gpus: u64,
    pub phase: PodPhase,
    pub node: Option<Text>,
    pub appeared_at: Timestamp,
    pub bound_at: Option<Timestamp>,
    pub ended_at: Option<Timestamp>,
    pub deleted_at: Option<Timestamp>,
    /// How many binds came before its own, if the scheduler chose its node in this run.
    pub bind_order: Option<u64>,
    pub scores: Option<Box<ScoreSheet>>,
    /// Those that its bind carried.
    pub annotations: TextMap,
    /// What it was when the scheduler forgot it, if the job reports need that.
    pub last_object: Option<Box<Pod>>,
    pub ending: Ending,
    /// It was deleted while it ran. Its phase is then `Failed`, though it did not fail.
    pub was_killed: bool,
    /// Its PodGroup was made for it, and goes with its last pod.
    pub plain: bool,
}

/// A pod's place in a Volcano Job.
#[derive(Clone, Copy)]
pub(super) struct Member {
    pub job: JobKey,
    pub slot: Slot,
    pub version: u32,
    pub retries: u32,
}

impl PodRecord {
    pub fn is_finished(&self) -> bool {
        matches!(self.phase, PodPhase::Succeeded | PodPhase::Failed)
    }
}

impl Simulation {
    /// Adds a pod of the input, in place of any of that name.
    pub(super) fn submit_pod(&mut self, mut pod: Pod, ending: Ending) {
        self.delete_pod_named(&pod.meta.namespace, &pod.meta.name);
        if let Some((member, of_task)) = self.adopt_pod(&mut pod) {
            return self.add_pod(pod, ending.or(of_task), Some(member), false);
        }
        let snapshot = self.scheduler.snapshot();
        let is_plain = pod.group_name().is_none() && snapshot.is_ours(&pod);
        if is_plain {
            let name = plain::group_name(&pod);
            plain::join(&mut pod, &name);
            if snapshot
                .find_job(&pod.meta.namespace, &name)
                .is_none_or(|id| snapshot.jobs[id].group.is_none())
            {
                self.submit_group(plain::group(&pod, name));
            }
        }
        self.add_pod(pod, ending, None, is_plain);
    }

    pub(super) fn add_pod(
        &mut self,
        mut pod: Pod,
        mut ending: Ending,
        member: Option<Member>,
        plain: bool,
    ) {
        let key = self.pods.len();
        let assumed = self.assumed_run_for.filter(|_| self.scheduler.snapshot().is_ours(&pod));
        ending.run_for = ending.run_for.or(assumed);
        if pod.node.is_some() && pod.phase == PodPhase::Pending {
            pod.phase = PodPhase::Running;
        }
        let (started, deleting) = (pod.started.unwrap_or(self.now), pod.meta.deleting);
        let mut record = PodRecord {
            namespace: pod.meta.namespace.clone(),
            name: pod.meta.name.clone(),
            id: None,
            member,
            group: None,
            gpus: gpus_in(&pod.spec),
            phase: pod.phase,
            node: pod.node.clone(),
            appeared_at: self.now,
            bound_at: pod.node.is_some().then_some(self.now),
            ended_at: None,
            deleted_at: None,
            bind_order: None,
            scores: None,
            annotations: TextMap::default(),
            last_object: None,
            ending,
            was_killed: false,
            plain,
        };
        let runs = record.node.is_some() && !record.is_finished();
        if deleting {
            let grace = SignedDuration::from_secs(if runs { pod.spec.grace_seconds } else { 0 });
            self.set_timer(after(self.now, grace), Due::PodLeaves(key));
        }
        let snapshot = self.scheduler.snapshot_mut();
        let id = snapshot.apply_pod(pod);
        record.id = Some(id);
        record.group = snapshot.pods[id].job.map(|job| snapshot.jobs[job].serial);
        self.members.extend(member.map(|member| ((member.job, member.slot), key)));
        *grown(&mut self.pod_keys, id.index()) = key;
        self.pods.push(record);
        if runs {
            self.time_pod(key, started);
        }
        self.tell_job(key);
    }

    pub(super) fn start_pod(
        &mut self,
        Placement { pod: id, node, scores, .. }: Placement,
        handshake: Option<Box<Handshake>>,
    ) {
        let key = self.pod_keys[id.index()];
        let record = &mut self.pods[key];
        if let Some(mut handshake) = handshake {
            self.clocks.stamp(&mut handshake, node, self.now);
            record.annotations = handshake.annotations.into_iter().collect();
            self.scheduler.snapshot_mut().annotate_pod(id, record.annotations.iter());
        }
        record.node = Some(self.scheduler.snapshot().nodes.table[node].name.clone());
        (record.phase, record.bound_at) = (PodPhase::Running, Some(self.now));
        record.bind_order = Some(self.placed);
        self.placed += 1;
        self.is_eventful = true;
        record.scores = scores;
        self.scheduler.snapshot_mut().set_pod_phase(id, PodPhase::Running);
        self.time_pod(key, self.now);
        self.tell_job(key);
    }

    /// Each victim leaves when its grace period is over, unless it ends by itself before.
    pub(super) fn evict(&mut self, Eviction { asker, action, victims }: Eviction) {
        let job = &self.scheduler.snapshot().jobs[asker];
        let asker = format!("{}/{}", job.namespace, known_as(job));
        for id in victims.into_iter().flatten() {
            let pod = &self.scheduler.snapshot().pods[id].object;
            let (grace, key) =
                (SignedDuration::from_secs(pod.spec.grace_seconds), self.pod_keys[id.index()]);
            let eviction = EvictionReport {
                namespace: pod.meta.namespace.clone(),
                name: pod.meta.name.clone(),
                action: action.name(),
                at: Seconds(self.now.duration_since(self.script.start)),
                node: self.pods[key].node.clone(),
                asker: asker.clone(),
                job: None,
            };
            self.evictions.push((key, eviction));
            self.set_timer(after(self.now, grace), Due::PodLeaves(key));
        }
    }

    fn time_pod(&mut self, key: PodKey, started: Timestamp) {
        if let Some(run_for) = self.pods[key].ending.run_for {
            self.set_timer(after(started, run_for), Due::PodEnds(key));
        }
    }

    pub(super) fn end_pod(&mut self, key: PodKey) {
        let record = &mut self.pods[key];
        let failed = record.ending.exit_code.is_some_and(|code| code != 0);
        record.phase = if failed { PodPhase::Failed } else { PodPhase::Succeeded };
        record.ended_at = Some(self.now);
        if let Some(id) = record.id {
            self.scheduler.snapshot_mut().set_pod_phase(id, record.phase);
        }
        self.tell_job(key);
    }

    fn tell_job(&mut self, key: PodKey) {
        let record = &self.pods[key];
        let Some(Member { job, slot, version, retries }) = record.member else { return };
        let seen = SeenPod {
            phase: record.phase,
            ready: true,
            exit_code: record.ending.exit_code.unwrap_or(0),
            version,
            retries,
            deleting: record
                .id
                .is_some_and(|id| self.scheduler.snapshot().pods[id].object.meta.deleting),
            ..SeenPod::default()
        };
        self.notify(job, Input::Pod(slot, seen));
    }

    pub(super) fn delete_pod_named(&mut self, namespace: &str, name: &str) {
        if let Some(id) = self.scheduler.snapshot().find_pod(namespace, name) {
            self.delete_pod(self.pod_keys[id.index()]);
        }
    }

    /// Deletes a pod at once. One that was running ends as Failed, as a killed container does.
    pub(super) fn delete_pod(&mut self, key: PodKey) {
        let record = &mut self.pods[key];
        record.deleted_at = Some(self.now);
        if record.node.is_some() && !record.is_finished() {
            (record.phase, record.ended_at) = (PodPhase::Failed, Some(self.now));
            record.was_killed = true;
        }
        if let Some(Member { job, slot, .. }) = record.member {
            self.members.remove(&(job, slot));
            self.notify(job, Input::PodGone(slot));
        }
        self.forget_pod(key);
    }

    /// Takes a pod out of the scheduler.
    pub(super) fn forget_pod(&mut self, key: PodKey) {
        let Some(id) = self.pods[key].id.take() else { return };
        let own_group = self.scheduler.snapshot().pods[id].job.filter(|_| self.pods[key].plain);
        self.keep_for_reports(key, id);
        self.scheduler.snapshot_mut().remove_pod(id);
        let group = own_group.and_then(|job| self.scheduler.snapshot().jobs.get(job));
        if let Some(name) =
            group.filter(|group| group.pods.is_empty()).map(|group| group.name.clone())
        {
            self.remove(Kind::PodGroup, &self.pods[key].namespace.clone(), &name);
        }
        for job in self.name_clashes.remove(&key).unwrap_or_default() {
            self.stir(job);
        }
    }

    pub(super) fn delete_pods_on(&mut self, node: &str) {
        let nodes = &self.scheduler.snapshot().nodes;
        let ids = nodes.find(node).into_iter().flat_map(|node| &nodes.table[node].pods);
        let mut keys: Vec<PodKey> = ids.map(|id| self.pod_keys[id.index()]).collect();
        keys.sort_unstable();
        keys.into_iter().for_each(|key| self.delete_pod(key));
    }
}
