//! The kinds that describe hardware: HyperNode and Numatopology.

use schemars::JsonSchema;

use super::Serving;
use super::common::{LabelSelector, Map, Time};

pub(super) const HYPER_NODE: Serving = Serving {
    group: "topology.volcano.sh",
    version: "v1alpha1",
    plural: "hypernodes",
    short_names: &["hn"],
    namespaced: false,
    status_subresource: true,
    columns: &[
        ("Tier", "integer", ".spec.tier"),
        ("Tier name", "string", ".spec.tierName"),
        ("Nodes", "integer", ".status.nodeCount"),
    ],
};

pub(super) const NUMATOPOLOGY: Serving = Serving {
    group: "nodeinfo.volcano.sh",
    version: "v1alpha1",
    plural: "numatopologies",
    short_names: &["numatopo"],
    namespaced: false,
    status_subresource: false,
    columns: &[("Policy", "string", ".spec.policies.TopologyManagerPolicy")],
};

/// One domain of the network, such as the nodes under a switch.
#[derive(JsonSchema)]
pub(super) struct HyperNode {
    spec: Option<HyperNodeSpec>,
    status: Option<HyperNodeStatus>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
struct HyperNodeSpec {
    /// The lower the tier, the closer together its members are.
    tier: u64,
    /// A name that jobs may use in place of the tier's number.
    tier_name: Option<String>,
    #[schemars(length(min = 1))]
    members: Option<Vec<Member>>,
}

#[derive(JsonSchema)]
struct Member {
    r#type: MemberType,
    selector: Option<MemberSelector>,
}

#[derive(JsonSchema)]
enum MemberType {
    Node,
    HyperNode,
}

/// Picks members in exactly one of three ways.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase", extend("minProperties" = 1, "maxProperties" = 1))]
struct MemberSelector {
    exact_match: Option<ExactMatch>,
    regex_match: Option<RegexMatch>,
    label_match: Option<LabelSelector>,
}

#[derive(JsonSchema)]
struct ExactMatch {
    #[schemars(length(min = 1))]
    name: String,
}

#[derive(JsonSchema)]
struct RegexMatch {
    #[schemars(length(min = 1))]
    pattern: String,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
struct HyperNodeStatus {
    node_count: Option<u64>,
    conditions: Option<Vec<Condition>>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
struct Condition {
    r#type: String,
    status: String,
    reason: String,
    message: String,
    last_transition_time: Time,
    observed_generation: Option<u64>,
}

/// The NUMA layout of the node of the same name.
#[derive(JsonSchema)]
pub(super) struct Numatopology {
    spec: Option<NumaSpec>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
struct NumaSpec {
    /// The policies of the kubelet's CPU and topology managers.
    policies: Option<Map<String>>,
    /// Where each CPU sits, by its id.
    cpu_detail: Option<Map<Cpu>>,
    /// What can be handed out, by resource.
    numares: Option<Map<NumaResource>>,
    /// What the kubelet keeps for the system, by resource.
    res_reserved: Option<Map<String>>,
    /// What the kubelet has handed out.
    pod_allocations: Option<Vec<PodAllocation>>,
}

#[derive(JsonSchema)]
struct Cpu {
    numa: Option<u64>,
    socket: Option<u64>,
    core: Option<u64>,
}

#[derive(JsonSchema)]
struct NumaResource {
    /// The free ids, such as 0-3,8.
    allocatable: Option<String>,
    capacity: Option<i64>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
struct PodAllocation {
    namespace: Option<String>,
    name: Option<String>,
    uid: Option<String>,
    container_allocations: Option<Vec<ContainerAllocation>>,
}

#[derive(JsonSchema)]
struct ContainerAllocation {
    name: Option<String>,
    allocations: Option<Map<String>>,
}
