//! The PodGroup and the pods that a Volcano Job stands for.

#[cfg(test)]
mod tests;

use std::sync::Arc;

use compact_str::{ToCompactString, format_compact};
use jiff::Timestamp;
use sha2::{Digest, Sha256};

use super::{gang, plugins};
use crate::ingest::devices::ascend::RANK;
use crate::ingest::job::{Job, Status, Task, Volume, keys};
use crate::ingest::job_object::JobKind;
use crate::ingest::objects::{
    Claim, HostPort, LabelSelector, Meta, Operator, Owner, Pod, PodGroup, PodSpec, Protocol,
    Requirement, SubGroupPolicy, Text,
};
use crate::snapshot::{GROUP_ANNOTATION, JobEntry};

/// A pod's place in its Job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Slot {
    /// Its task's position in the Job.
    pub task: usize,
    /// Its index in the task.
    pub index: u32,
}

/// A Job, ready to make its objects.
pub struct Expansion {
    job: Box<Job>,
    made_up_uid: bool,
    group_name: Text,
    /// One for each task, shared by its pods.
    specs: Vec<Arc<PodSpec>>,
}

/// The name and the UID of the Volcano Job that made an object. A manifest written by hand may
/// have only the Job's name, as a label; the UID is then empty.
pub fn owning_job(meta: &Meta) -> Option<(&str, &str)> {
    match meta.owner.as_deref() {
        Some(owner) => {
            (JobKind::of(owner) == Some(JobKind::Volcano)).then_some((&owner.name, &owner.uid))
        }
        None => meta.labels.get(keys::JOB_NAME).map(|name| (name, "")),
    }
}

/// What users call a job: the name of its Volcano Job, else that of its PodGroup.
pub fn known_as(job: &JobEntry) -> &str {
    let owner = job.group.as_ref().and_then(|group| owning_job(&group.meta));
    owner.map_or(&job.name, |(name, _)| name)
}

impl Expansion {
    /// A Job with no UID gets one that follows from its name and its creation time.
    pub fn new(job: impl Into<Box<Job>>) -> Self {
        let mut job = job.into();
        let made_up_uid = job.meta.uid.is_empty();
        if made_up_uid {
            let created = job.meta.created.unwrap_or_default().as_nanosecond().to_le_bytes();
            let hex = digest(&[job.meta.namespace.as_bytes(), job.meta.name.as_bytes(), &created]);
            job.meta.uid =
                [0..8, 8..12, 12..16, 16..20, 20..32].map(|part| &hex[part]).join("-").into();
        }
        let group_name = format_compact!("{}-{}", job.meta.name, job.meta.uid);
        let specs = task_specs(&job);
        Self { job, made_up_uid, group_name, specs }
    }

    /// The Job.
    pub fn job(&self) -> &Job {
        &self.job
    }

    /// Whether a reference to a Job of this name, with this UID, means this Job. A manifest that
    /// has lost its UID cannot tell, and takes it that it does.
    pub fn answers_to(&self, uid: &str) -> bool {
        uid.is_empty() || self.made_up_uid || uid == self.job.meta.uid
    }

    /// The name of its PodGroup.
    pub fn group_name(&self) -> &Text {
        &self.group_name
    }

    /// Takes a PodGroup that already exists for its own.
    pub(super) fn adopt_group(&mut self, name: Text) {
        self.group_name = name;
    }

    /// Takes a new version of the same Job.
    pub(super) fn update(&mut self, mut job: Box<Job>) {
        job.meta.uid = std::mem::take(&mut self.job.meta.uid);
        job.meta.created = self.job.meta.created;
        self.specs = task_specs(&job);
        self.job = job;
    }

    /// The slot of the pod of this name, which may lie beyond its task's replicas.
    pub fn slot_of(&self, pod_name: &str) -> Option<Slot> {
        let rest = pod_name.strip_prefix(self.job.meta.name.as_str())?.strip_prefix('-')?;
        let (task, index) = rest.rsplit_once('-')?;
        let task = self.job.tasks.iter().position(|own| own.name == task)?;
        // `j-w-01` is not the pod that the Job would make as `j-w-1`.
        let index =
            index.parse().ok().filter(|number: &u32| number.to_compact_string() == index)?;
        Some(Slot { task, index })
    }

    /// The name of the pod in `slot`.
    pub fn pod_name(&self, slot: Slot) -> Text {
        self.job.pod_name(&self.job.tasks[slot.task], slot.index)
    }

    /// The PodGroup for the tasks whose positions `has_pods` accepts. `priority_of` gives the value
    /// of a PriorityClass, or 0.
    pub(super) fn pod_group(
        &self,
        has_pods: impl Fn(usize) -> bool,
        priority_of: impl Fn(&str) -> i32,
    ) -> PodGroup {
        let job = &self.job;
        let tasks = job.tasks.iter().enumerate().filter(|(at, _)| has_pods(*at));
        let tasks: Vec<&Task> = tasks.map(|(_, task)| task).collect();
        let min_member = gang::min_member(job, &tasks);
        let mut min_task_member: Vec<_> =
            tasks.iter().map(|task| (task.name.clone(), task.min_available)).collect();
        min_task_member.sort_unstable();
        PodGroup {
            meta: Meta {
                labels: job.meta.labels.clone(),
                annotations: job.meta.annotations.clone(),
                ..self.owned(self.group_name.clone())
            },
            queue: job.queue.clone(),
            priority_class: job.priority_class.clone(),
            min_member,
            min_task_member,
            topology: job.topology.clone(),
            sub_groups: tasks.iter().filter_map(|task| partitions(task)).collect(),
            min_resources: Some(gang::min_resources(tasks, min_member, priority_of)),
            ..PodGroup::default()
        }
    }

    /// The pod in `slot`, as it is created at `now`.
    pub(super) fn pod(&self, slot: Slot, status: &Status, now: Timestamp) -> Pod {
        let (job, task) = (&self.job, &self.job.tasks[slot.task]);
        let labels = job.pod_labels(task, slot.index);
        let shared = &self.specs[slot.task];
        // The template was checked with other values of the same labels, so it cannot fail now.
        let own = task.varying.as_ref().and_then(|template| template.spec(&labels).ok());
        let spec = own.map_or_else(
            || Arc::clone(shared),
            |own| {
                Arc::new(PodSpec {
                    affinity_terms: own.affinity_terms,
                    spread: own.spread,
                    ..(**shared).clone()
                })
            },
        );

        let [index, version, retries] =
            [slot.index, status.version, status.retry_count].map(|n| n.to_compact_string());
        let rank = plugins::hccl_rank(job, slot).map(|rank| rank.to_compact_string());
        let template = format_compact!("{}-{}", job.meta.name, task.name);
        let own = [
            (GROUP_ANNOTATION, self.group_name.as_str()),
            (keys::JOB_NAME, &job.meta.name),
            (keys::JOB_RETRIES, &retries),
            (keys::JOB_VERSION, &version),
            (keys::QUEUE_NAME, &job.queue),
            (keys::TASK_INDEX, &index),
            (keys::TASK, &task.name),
            ("volcano.sh/template-uid", &template),
        ];
        let numa = [("volcano.sh/numa-topology-policy", task.topology_policy.as_str())];
        let numa = numa.into_iter().filter(|(_, policy)| !policy.is_empty());
        let of_job = |key| Some((key, job.meta.annotations.get(key)?));
        let inherited = [keys::PREEMPTABLE, keys::COOLDOWN, keys::REVOCABLE_ZONE]
            .into_iter()
            .filter_map(of_job);
        let budget =
            of_job(keys::MIN_AVAILABLE_BUDGET).or_else(|| of_job(keys::MAX_UNAVAILABLE_BUDGET));
        let rank = rank.as_deref().map(|rank| (RANK, rank));
        let added = own.into_iter().chain(numa).chain(inherited).chain(budget).chain(rank);
        let annotations = task.annotations.with(added);

        let meta =
            Meta { created: Some(now), labels, annotations, ..self.owned(self.pod_name(slot)) };
        Pod { meta, spec, node: task.node.clone(), ..Pod::default() }
    }

    fn owned(&self, name: Text) -> Meta {
        let namespace = self.job.meta.namespace.clone();
        Meta { name, namespace, owner: Some(job_owner(&self.job)), ..Meta::default() }
    }
}

fn partitions(task: &Task) -> Option<SubGroupPolicy> {
    let values = vec![task.name.clone()];
    Some(SubGroupPolicy {
        name: task.name.clone(),
        selector: LabelSelector(vec![Requirement {
            key: keys::TASK.into(),
            operator: Operator::In,
            values,
        }]),
        keys: vec![keys::PARTITION.into()],
        size: task.partition_size?,
        minimum: task.min_partitions,
        topology: task.partition_topology.clone(),
    })
}

/// The reference by which a Job's objects name it.
pub fn job_owner(job: &Job) -> Box<Owner> {
    Box::new(JobKind::Volcano.owner(&job.meta))
}

/// The claim behind one of a Job's volumes.
pub fn claim_name(job: &Job, volume: &Volume) -> Text {
    volume.claim.clone().unwrap_or_else(|| {
        let suffix = digest(&[job.meta.uid.as_bytes(), volume.mount_path.as_bytes()]);
        format_compact!("{}-pvc-{}", job.meta.name, &suffix[..12])
    })
}

/// Each task's spec, with the Job's priority class and volumes, and its plugins' host ports.
fn task_specs(job: &Job) -> Vec<Arc<PodSpec>> {
    let claims: Vec<Claim> =
        job.volumes.iter().map(|volume| Claim::Named(claim_name(job, volume))).collect();
    let complete = |(at, task): (usize, &Task)| {
        let mut spec = Arc::clone(&task.spec);
        if spec.priority_class.is_empty() && !job.priority_class.is_empty() {
            Arc::make_mut(&mut spec).priority_class = job.priority_class.clone();
        }
        if !claims.is_empty() {
            Arc::make_mut(&mut spec).claims.extend_from_slice(&claims);
        }
        for (_, port) in plugins::ports(job, at).filter(|_| task.host.network) {
            if spec.host_ports.iter().all(|own| own.port != port) {
                let port = HostPort { address: "0.0.0.0".into(), port, protocol: Protocol::Tcp };
                Arc::make_mut(&mut spec).host_ports.push(port);
            }
        }
        spec
    };
    job.tasks.iter().enumerate().map(complete).collect()
}

/// 64 hexadecimal digits that stand in for random ones, so that a run can be repeated.
fn digest(parts: &[&[u8]]) -> String {
    hex::encode(Sha256::digest(parts.join(&b'/')))
}
