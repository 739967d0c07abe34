//! Volcano Jobs, with the defaults and the checks of Volcano's webhook.

mod command;
mod manifest;
mod names;
mod plugins;
mod policy;
mod status;
mod task;
#[cfg(test)]
pub(crate) mod tests;

use std::sync::Arc;

pub use command::{Command, CommandManifest, Order};
use compact_str::{ToCompactString, format_compact};
use jiff::SignedDuration;
pub use manifest::JobManifest;
pub(crate) use names::is_subdomain;
pub use plugins::{Framework, Plugins, Ssh, Svc, TensorFlow};
pub use policy::{Action, Event, Policy, Trigger};
pub use status::{Phase, Status};

use super::manifest::PodTemplate;
use super::objects::{Meta, PodSpec, Text, TextMap, TopologyLimit};

/// The keys of the labels and annotations that tie a pod to its Job.
pub mod keys {
    /// The Job's name.
    pub const JOB_NAME: &str = "volcano.sh/job-name";
    /// The Job's namespace.
    pub const JOB_NAMESPACE: &str = "volcano.sh/job-namespace";
    /// The Job's `status.version` when the pod was made.
    pub const JOB_VERSION: &str = "volcano.sh/job-version";
    /// The Job's `status.retryCount` when the pod was made.
    pub const JOB_RETRIES: &str = "volcano.sh/job-retry-count";
    /// The Job's queue.
    pub const QUEUE_NAME: &str = "volcano.sh/queue-name";
    /// The task's name.
    pub const TASK: &str = "volcano.sh/task-spec";
    /// The pod's index in its task.
    pub const TASK_INDEX: &str = "volcano.sh/task-index";
    /// The pod's partition in its task.
    pub const PARTITION: &str = "volcano.sh/partition-id";
    /// Whether the pod may be evicted.
    pub const PREEMPTABLE: &str = "volcano.sh/preemptable";
    /// How long after its start the pod is safe from eviction.
    pub const COOLDOWN: &str = "volcano.sh/cooldown-time";
    /// The revocable nodes that the pod may use.
    pub const REVOCABLE_ZONE: &str = "volcano.sh/revocable-zone";
    /// How many of the job's pods evictions must leave.
    pub const MIN_AVAILABLE_BUDGET: &str = "volcano.sh/jdb-min-available";
    /// How many of the job's pods evictions may take.
    pub const MAX_UNAVAILABLE_BUDGET: &str = "volcano.sh/jdb-max-unavailable";
}

/// A valid Volcano Job.
#[derive(Clone)]
pub struct Job {
    /// Its metadata.
    pub meta: Meta,
    /// Never empty.
    pub queue: Text,
    /// Empty if it names none.
    pub priority_class: Text,
    /// How many of its pods must run together.
    pub min_available: u32,
    /// It is complete once this many pods have succeeded.
    pub min_success: Option<u32>,
    /// How many runs it gets.
    pub max_retry: u32,
    /// `ttlSecondsAfterFinished`.
    pub ttl: Option<SignedDuration>,
    /// They apply where no policy of the pod's task does.
    pub policies: Vec<Policy>,
    /// `None` if it names none.
    pub plugins: Option<Box<Plugins>>,
    /// Volumes that every pod mounts.
    pub volumes: Vec<Volume>,
    /// `networkTopology`, unless that constrains nothing.
    pub topology: Option<TopologyLimit>,
    /// At least one.
    pub tasks: Vec<Task>,
    /// The variable `MASTER_ADDR` of its templates, if [`Self::read_details`] has found one.
    pub master_addr: Text,
    /// What a controller last recorded.
    pub status: Status,
}

/// A group of like pods in a Job.
#[derive(Clone)]
pub struct Task {
    /// Unique in its Job.
    pub name: Text,
    /// How many pods it has.
    pub replicas: u32,
    /// At most `replicas`.
    pub min_available: u32,
    /// The task has failed once its containers have restarted this often.
    pub max_retry: u32,
    /// They apply before the Job's.
    pub policies: Vec<Policy>,
    /// The tasks that must be up before this one gets its pods.
    pub depends_on: DependsOn,
    /// `partitionPolicy.partitionSize`.
    pub partition_size: Option<u32>,
    /// `partitionPolicy.minPartitions`, or 0.
    pub min_partitions: u32,
    /// `partitionPolicy.networkTopology`, unless that constrains nothing.
    pub partition_topology: Option<TopologyLimit>,
    /// The NUMA `topologyPolicy`, or empty.
    pub topology_policy: Text,
    /// The template's labels.
    pub labels: TextMap,
    /// The template's annotations.
    pub annotations: TextMap,
    /// The template's `nodeName`.
    pub node: Option<Text>,
    /// What the template says of its pods' place on the network.
    pub host: Host,
    /// The template's spec as pod 0 has it. Its scheduler is never empty.
    pub spec: Arc<PodSpec>,
    /// The template, kept only if `matchLabelKeys` makes the spec differ from pod to pod.
    pub varying: Option<Box<PodTemplate>>,
}

/// A template's `hostNetwork`, `hostname` and `subdomain`.
#[derive(Clone, Debug, PartialEq)]
pub struct Host {
    /// Its pods' ports are their nodes'.
    pub network: bool,
    /// A DNS label.
    pub name: Option<Text>,
    /// A DNS label.
    pub subdomain: Option<Text>,
}

/// A task's `dependsOn`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct DependsOn {
    /// Positions in the Job's tasks. Empty if it depends on none.
    pub tasks: Vec<usize>,
    /// One of them is enough.
    pub any: bool,
}

/// An entry of `spec.volumes`.
#[derive(Clone, Debug, PartialEq)]
pub struct Volume {
    /// Unique in its Job.
    pub mount_path: Text,
    /// `None` if the controller makes the claim.
    pub claim: Option<Text>,
    /// The `storageClassName` of the claim to make. `None` for the default class.
    pub class: Option<Text>,
}

impl Job {
    /// The replicas of all its tasks.
    pub fn pod_count(&self) -> u64 {
        self.tasks.iter().map(|task| u64::from(task.replicas)).sum()
    }

    /// The name of a task's pod.
    pub fn pod_name(&self, task: &Task, index: u32) -> Text {
        format_compact!("{}-{}-{index}", self.meta.name, task.name)
    }

    /// The labels of a task's pod.
    pub fn pod_labels(&self, task: &Task, index: u32) -> TextMap {
        let partition = task.partition_size.map(|size| (index / size).to_compact_string());
        let index = index.to_compact_string();
        let own = [
            (keys::JOB_NAME, self.meta.name.as_str()),
            (keys::JOB_NAMESPACE, &self.meta.namespace),
            (keys::QUEUE_NAME, &self.queue),
            (keys::TASK_INDEX, &index),
            (keys::TASK, &task.name),
        ];
        let partition = partition.as_deref().map(|id| (keys::PARTITION, id));
        let inherited = self.meta.labels.iter();
        let inherited =
            inherited.filter(|(key, _)| [keys::PREEMPTABLE, keys::COOLDOWN].contains(key));
        task.labels.with(own.into_iter().chain(partition).chain(inherited))
    }

    /// Whether `next` changes only what Volcano's webhook lets an update change: metadata,
    /// replicas, minimums and the priority class.
    pub fn accepts_update(&self, next: &Self) -> bool {
        let same_task = |(old, new): (&Task, &Task)| {
            (&old.name, old.max_retry, &old.policies, &old.depends_on, old.partition_size)
                == (&new.name, new.max_retry, &new.policies, &new.depends_on, new.partition_size)
                && (&old.topology_policy, &old.labels, &old.annotations, &old.node, &old.spec)
                    == (&new.topology_policy, &new.labels, &new.annotations, &new.node, &new.spec)
                && old.host == new.host
        };
        (&self.queue, self.min_success, self.max_retry, self.ttl, &self.topology)
            == (&next.queue, next.min_success, next.max_retry, next.ttl, &next.topology)
            && (&self.policies, &self.plugins, &self.volumes, self.tasks.len())
                == (&next.policies, &next.plugins, &next.volumes, next.tasks.len())
            && self.tasks.iter().zip(&next.tasks).all(same_task)
    }
}
