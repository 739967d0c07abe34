//! The Job kind, and the Command that acts on one.

use schemars::JsonSchema;

use super::Serving;
use super::common::{Map, NetworkTopology, Time, Verbatim};
use crate::ingest::job::Phase;

pub(super) const JOB: Serving = Serving {
    group: "batch.volcano.sh",
    version: "v1alpha1",
    plural: "jobs",
    short_names: &["vcjob", "vj"],
    namespaced: true,
    status_subresource: true,
    columns: &[
        ("Status", "string", ".status.state.phase"),
        ("Minimum", "integer", ".status.minAvailable"),
        ("Running", "integer", ".status.running"),
        ("Queue", "string", ".spec.queue"),
    ],
};

pub(super) const COMMAND: Serving = Serving {
    group: "bus.volcano.sh",
    version: "v1alpha1",
    plural: "commands",
    short_names: &[],
    namespaced: true,
    status_subresource: false,
    columns: &[("Action", "string", ".action"), ("Target", "string", ".target.name")],
};

/// A batch job: tasks whose pods are scheduled as one gang.
#[derive(JsonSchema)]
pub(super) struct Job {
    spec: Option<Spec>,
    status: Option<Status>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
struct Spec {
    #[schemars(length(min = 1))]
    tasks: Option<Vec<Task>>,
    /// No pod is bound until this many can be.
    min_available: Option<u32>,
    /// The job is complete once this many pods have succeeded.
    #[schemars(range(min = 1))]
    min_success: Option<u32>,
    /// The job fails once it has been restarted this often.
    #[schemars(extend("default" = 3))]
    max_retry: Option<u32>,
    /// The queue that the job's pods are charged to.
    #[schemars(extend("default" = "default"))]
    queue: Option<String>,
    /// The PriorityClass that ranks the job among others.
    priority_class_name: Option<String>,
    scheduler_name: Option<String>,
    policies: Option<Vec<Policy>>,
    /// Job plugins by name, each with its arguments.
    plugins: Option<Map<Vec<String>>>,
    volumes: Option<Vec<Volume>>,
    network_topology: Option<NetworkTopology>,
    /// How long the job is expected to run, such as 90m.
    running_estimate: Option<String>,
    /// The job is deleted this long after it ends.
    ttl_seconds_after_finished: Option<u32>,
}

/// Pods that are made from one template.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
struct Task {
    name: Option<String>,
    replicas: Option<u32>,
    /// How many of this task's pods the gang needs.
    min_available: Option<u32>,
    /// A pod template.
    template: Option<Verbatim>,
    /// For this task's pods, these come before the job's policies.
    policies: Option<Vec<Policy>>,
    max_retry: Option<u32>,
    depends_on: Option<DependsOn>,
    partition_policy: Option<PartitionPolicy>,
    /// The NUMA alignment that the task's pods need.
    topology_policy: Option<NumaPolicy>,
}

/// The tasks that must be running before this one gets its pods.
#[derive(JsonSchema)]
struct DependsOn {
    name: Option<Vec<String>>,
    /// Whether to wait for any of them, or for all.
    iteration: Option<String>,
}

/// Splits a task's pods into equal blocks, each placed as a gang.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
struct PartitionPolicy {
    #[schemars(range(min = 1))]
    total_partitions: u32,
    #[schemars(range(min = 1))]
    partition_size: u32,
    #[schemars(extend("default" = 0))]
    min_partitions: Option<u32>,
    network_topology: Option<NetworkTopology>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "kebab-case")]
enum NumaPolicy {
    None,
    BestEffort,
    Restricted,
    SingleNumaNode,
}

/// What to do upon an event, or upon a container's exit code.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
struct Policy {
    event: Option<Event>,
    events: Option<Vec<Event>>,
    exit_code: Option<i32>,
    /// Such as RestartJob, AbortJob or CompleteJob.
    action: Option<String>,
    /// How long to wait before acting, such as 5m.
    timeout: Option<String>,
}

#[derive(JsonSchema)]
enum Event {
    #[schemars(rename = "*")]
    Any,
    PodPending,
    PodRunning,
    PodFailed,
    PodEvicted,
    TaskCompleted,
    TaskFailed,
    JobUpdated,
    CommandIssued,
    OutOfSync,
    Unknown,
}

/// A volume that every container of the job mounts.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
struct Volume {
    #[schemars(length(min = 1))]
    mount_path: String,
    /// A claim that exists already.
    volume_claim_name: Option<String>,
    /// The spec of a claim to make for the job.
    volume_claim: Option<Verbatim>,
}

/// The job's phase, and the number of its pods in each of theirs.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
struct Status {
    state: Option<State>,
    /// The phases that the job has been through.
    conditions: Option<Vec<Condition>>,
    min_available: Option<u32>,
    pending: Option<u32>,
    running: Option<u32>,
    succeeded: Option<u32>,
    failed: Option<u32>,
    terminating: Option<u32>,
    unknown: Option<u32>,
    task_status_count: Option<Map<TaskCounts>>,
    retry_count: Option<u32>,
    /// Tells the pods of this run of the job from those of earlier runs.
    version: Option<u32>,
    running_duration: Option<String>,
    /// What has been set up for the job, besides its pods.
    controlled_resources: Option<Map<String>>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
struct State {
    phase: Option<Phase>,
    reason: Option<String>,
    message: Option<String>,
    last_transition_time: Option<Time>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
struct Condition {
    status: String,
    last_transition_time: Option<Time>,
}

#[derive(JsonSchema)]
struct TaskCounts {
    phase: Option<Map<i32>>,
}

/// A request to act once on a Job or a Queue.
#[derive(JsonSchema)]
pub(super) struct Command {
    /// Such as AbortJob, ResumeJob or CloseQueue.
    action: Option<String>,
    target: Option<Target>,
    reason: Option<String>,
    message: Option<String>,
}

/// The object to act on, in the form of an owner reference.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase", extend("x-kubernetes-map-type" = "atomic"))]
struct Target {
    api_version: String,
    kind: String,
    name: String,
    uid: String,
    controller: Option<bool>,
    block_owner_deletion: Option<bool>,
}
