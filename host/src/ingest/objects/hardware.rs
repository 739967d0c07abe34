//! The objects that describe devices and the network between nodes.

use super::{LabelSelector, Meta, Text, TextMap};

/// Where Ascend's agents and its administrators keep their ConfigMaps.
pub const RECORD_NAMESPACE: &str = "kube-system";
/// What a node's name follows in the name of its device plugin's ConfigMap.
pub const DEVICE_INFO_PREFIX: &str = "mindx-dl-deviceinfo-";
/// The same for the ConfigMap on the node's own health.
pub const NODE_INFO_PREFIX: &str = "mindx-dl-nodeinfo-";
/// The ConfigMap that lists the servers under each switch.
pub const SWITCH_LIST: &str = "basic-tor-node-cm";

/// One of those ConfigMaps. Its data is read only with its node, so that a malformed one holds
/// that node alone.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct HardwareRecord {
    /// Its metadata.
    pub meta: Meta,
    /// Its `data`.
    pub data: TextMap,
}

/// One domain of the network.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct HyperNode {
    /// Its metadata.
    pub meta: Meta,
    /// The lower, the tighter.
    pub tier: u32,
    /// Empty if it gives none.
    pub tier_name: Text,
    /// Its members of type `Node`.
    pub nodes: Vec<MemberSelector>,
    /// Its members of type `HyperNode`.
    pub children: Vec<MemberSelector>,
}

/// How a HyperNode picks members.
#[derive(Clone, Debug, PartialEq)]
pub enum MemberSelector {
    /// By name.
    Exact(Text),
    /// By a regular expression that matches part of the name.
    Pattern(Text),
    /// By labels.
    Labels(LabelSelector),
}

/// Whose `Topology` kind an object is of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "these are the projects' names")]
pub enum TreeOwner {
    Kai,
    Kueue,
}

/// A `Topology`: a tree whose domains are values of node labels.
#[derive(Clone, Debug, PartialEq)]
pub struct LabelTree {
    /// Its metadata.
    pub meta: Meta,
    /// Its API group.
    pub owner: TreeOwner,
    /// The labels' keys, widest first.
    pub levels: Vec<Text>,
}

/// The NUMA layout of the node of the same name.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Numatopology {
    /// Its metadata.
    pub meta: Meta,
    /// The kubelet's CPU manager policy.
    pub cpu_policy: Text,
    /// The kubelet's topology manager policy.
    pub topology_policy: Text,
    /// Each CPU's id, and its NUMA node.
    pub cpus: Vec<(Text, u32)>,
    /// The CPUs that can be handed out, such as `0-3,8`.
    pub free: Text,
    /// For each container that has CPUs of its own: its pod's namespace and name, and those CPUs.
    pub pinned: Vec<[Text; 3]>,
}
