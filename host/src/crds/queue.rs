//! The Queue kind.

use schemars::JsonSchema;

use super::Serving;
use super::common::Amounts;

pub(super) const QUEUE: Serving = Serving {
    group: "scheduling.volcano.sh",
    version: "v1beta1",
    plural: "queues",
    short_names: &["q", "queue-v1beta1"],
    namespaced: false,
    status_subresource: true,
    columns: &[
        ("Parent", "string", ".spec.parent"),
        ("State", "string", ".status.state"),
        ("Weight", "integer", ".spec.weight"),
        ("CPU", "string", ".status.allocated.cpu"),
        ("Memory", "string", ".status.allocated.memory"),
    ],
};

/// A share of the cluster, which jobs are charged to.
#[derive(JsonSchema)]
pub(super) struct Queue {
    spec: Option<Spec>,
    status: Option<Status>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
struct Spec {
    /// The queue's share, relative to other queues' weights.
    #[schemars(range(min = 1, max = 65535), extend("default" = 1))]
    weight: Option<u32>,
    /// The most that the queue's pods may request in all.
    capability: Option<Amounts>,
    /// The queue's share as amounts. What it uses above them is borrowed.
    deserved: Option<Amounts>,
    guarantee: Option<Guarantee>,
    /// Whether other queues may take back what this one has borrowed.
    reclaimable: Option<bool>,
    /// Queues with a higher number are served first.
    priority: Option<u32>,
    /// The queue above this one in the tree.
    parent: Option<String>,
    affinity: Option<Affinity>,
    /// Whether a job that does not fit blocks those behind it (fifo) or not (traverse).
    #[schemars(extend("default" = "traverse"))]
    dequeue_strategy: Option<DequeueStrategy>,
    /// Stored for multi-cluster tools. Scoria does not read it.
    extend_clusters: Option<Vec<MemberCluster>>,
    /// Stored for multi-cluster tools. Scoria does not read it.
    r#type: Option<String>,
}

/// Room that other queues may not use, even while this one is empty.
#[derive(JsonSchema)]
struct Guarantee {
    resource: Option<Amounts>,
}

/// The node groups that the queue's pods seek and avoid.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
struct Affinity {
    node_group_affinity: Option<NodeGroups>,
    node_group_anti_affinity: Option<NodeGroups>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
struct NodeGroups {
    required_during_scheduling_ignored_during_execution: Option<Vec<String>>,
    preferred_during_scheduling_ignored_during_execution: Option<Vec<String>>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "lowercase")]
enum DequeueStrategy {
    Fifo,
    Traverse,
}

#[derive(JsonSchema)]
struct MemberCluster {
    name: Option<String>,
    weight: Option<i32>,
    capacity: Option<Amounts>,
}

/// The queue's state and use, and the number of its groups in each phase.
#[derive(JsonSchema)]
struct Status {
    state: Option<State>,
    /// What the placed pods of this queue, and of those under it, request.
    allocated: Option<Amounts>,
    reservation: Option<Reservation>,
    pending: Option<u32>,
    inqueue: Option<u32>,
    running: Option<u32>,
    unknown: Option<u32>,
    completed: Option<u32>,
}

#[derive(JsonSchema)]
enum State {
    Open,
    Closing,
    Closed,
    Unknown,
}

#[derive(JsonSchema)]
struct Reservation {
    nodes: Option<Vec<String>>,
    resource: Option<Amounts>,
}
