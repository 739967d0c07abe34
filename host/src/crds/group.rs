//! The PodGroup kind.

use schemars::JsonSchema;

use super::Serving;
use super::common::{Amounts, LabelSelector, Map, NetworkTopology, Time};

pub(super) const POD_GROUP: Serving = Serving {
    group: "scheduling.volcano.sh",
    version: "v1beta1",
    plural: "podgroups",
    short_names: &["pg", "podgroup-v1beta1"],
    namespaced: true,
    status_subresource: false,
    columns: &[
        ("Status", "string", ".status.phase"),
        ("Minimum", "integer", ".spec.minMember"),
        ("Running", "integer", ".status.running"),
        ("Queue", "string", ".spec.queue"),
    ],
};

/// A gang: pods that start together or not at all.
#[derive(JsonSchema)]
pub(super) struct PodGroup {
    spec: Option<Spec>,
    status: Option<Status>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
struct Spec {
    /// No pod is bound until this many can be.
    min_member: Option<u32>,
    /// The same minimum, for each task by name.
    min_task_member: Option<Map<i32>>,
    /// What must be free in the queue before the group is admitted.
    min_resources: Option<Amounts>,
    /// The queue that the group's pods are charged to.
    #[schemars(extend("default" = "default"))]
    queue: Option<String>,
    /// The PriorityClass that ranks the group among others.
    priority_class_name: Option<String>,
    network_topology: Option<NetworkTopology>,
    /// Ways to split the group into smaller gangs.
    sub_group_policy: Option<Vec<SubGroupPolicy>>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
struct SubGroupPolicy {
    name: Option<String>,
    label_selector: Option<LabelSelector>,
    /// Pods that agree on these labels form one sub-group.
    match_label_keys: Option<Vec<String>>,
    /// How many pods make a sub-group whole.
    #[schemars(range(min = 1), extend("default" = 1))]
    sub_group_size: Option<u32>,
    /// How many whole sub-groups the group needs to start.
    #[schemars(extend("default" = 0))]
    min_sub_groups: Option<u32>,
    network_topology: Option<NetworkTopology>,
}

#[derive(JsonSchema)]
struct Status {
    phase: Option<Phase>,
    /// Why the group waits, or that it was placed.
    conditions: Option<Vec<Condition>>,
    running: Option<u32>,
    succeeded: Option<u32>,
    failed: Option<u32>,
}

#[derive(JsonSchema)]
enum Phase {
    Pending,
    Inqueue,
    Running,
    Unknown,
    Completed,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
struct Condition {
    r#type: Option<String>,
    status: Option<String>,
    reason: Option<String>,
    message: Option<String>,
    last_transition_time: Option<Time>,
    #[schemars(rename = "transitionID")]
    transition_id: Option<String>,
}
