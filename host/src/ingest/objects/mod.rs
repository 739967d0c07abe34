//! Kubernetes and Volcano objects, cut down to what scheduling needs and with defaults applied.

mod budget;
mod group;
mod hardware;
mod meta;
mod node;
mod pod;
mod quota;
mod selector;
mod storage;
mod text_map;

pub use budget::{BudgetLimit, DisruptionBudget, Portion};
pub use group::{GroupPhase, NodeGroups, PodGroup, Queue, SubGroupPolicy, TopologyLimit};
pub use hardware::{
    DEVICE_INFO_PREFIX, HardwareRecord, HyperNode, LabelTree, MemberSelector, NODE_INFO_PREFIX,
    Numatopology, RECORD_NAMESPACE, SWITCH_LIST, TreeOwner,
};
pub use meta::{Meta, Owner, Quantities, Text};
pub use node::{Image, Node, Taint, TaintEffect};
pub use pod::{
    AffinityTerm, Claim, Container, HostPort, NodeTerm, Pod, PodDetails, PodPhase, PodSpec,
    PreferredNodeTerm, Protocol, SpreadConstraint, TermKind, Toleration,
};
pub use quota::ResourceQuota;
pub use selector::{LabelSelector, Operator, Requirement};
pub use storage::{CsiNode, CsiVolume, SELECTED_NODE, StorageClass, Volume, VolumeClaim};
pub use text_map::TextMap;

/// A Namespace. Affinity terms can select by its labels.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Namespace {
    /// Its labels include `kubernetes.io/metadata.name`.
    pub meta: Meta,
}

/// A PriorityClass.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PriorityClass {
    /// Its metadata.
    pub meta: Meta,
    /// Higher goes first.
    pub value: i32,
    /// It serves whatever names no class.
    pub global_default: bool,
    /// Its `preemptionPolicy` is `Never`.
    pub never_preempts: bool,
}

/// Anything that the snapshot takes in.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs, reason = "each variant is named after its type")]
pub enum Object {
    Node(Node),
    Pod(Pod),
    Namespace(Namespace),
    PriorityClass(PriorityClass),
    PodGroup(PodGroup),
    Queue(Queue),
    PodDisruptionBudget(DisruptionBudget),
    PersistentVolumeClaim(VolumeClaim),
    PersistentVolume(Volume),
    StorageClass(StorageClass),
    CsiNode(CsiNode),
    ResourceQuota(ResourceQuota),
    HardwareRecord(HardwareRecord),
    HyperNode(HyperNode),
    LabelTree(LabelTree),
    Numatopology(Numatopology),
}

/// The kinds of [`Object`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[expect(missing_docs, reason = "each variant is named after its type")]
pub enum Kind {
    Namespace,
    PriorityClass,
    Queue,
    PodDisruptionBudget,
    PersistentVolumeClaim,
    PersistentVolume,
    StorageClass,
    CsiNode,
    ResourceQuota,
    /// A [`HardwareRecord`] of one node.
    NodeRecord,
    /// The [`HardwareRecord`] that lists the switches.
    SwitchList,
    HyperNode,
    KaiTopology,
    KueueTopology,
    Numatopology,
    Node,
    PodGroup,
    Pod,
}

impl Object {
    /// Its kind.
    pub fn kind(&self) -> Kind {
        match self {
            Self::Node(_) => Kind::Node,
            Self::Pod(_) => Kind::Pod,
            Self::Namespace(_) => Kind::Namespace,
            Self::PriorityClass(_) => Kind::PriorityClass,
            Self::PodGroup(_) => Kind::PodGroup,
            Self::Queue(_) => Kind::Queue,
            Self::PodDisruptionBudget(_) => Kind::PodDisruptionBudget,
            Self::PersistentVolumeClaim(_) => Kind::PersistentVolumeClaim,
            Self::PersistentVolume(_) => Kind::PersistentVolume,
            Self::StorageClass(_) => Kind::StorageClass,
            Self::CsiNode(_) => Kind::CsiNode,
            Self::ResourceQuota(_) => Kind::ResourceQuota,
            Self::HardwareRecord(record) if record.meta.name == SWITCH_LIST => Kind::SwitchList,
            Self::HardwareRecord(_) => Kind::NodeRecord,
            Self::HyperNode(_) => Kind::HyperNode,
            Self::LabelTree(LabelTree { owner: TreeOwner::Kai, .. }) => Kind::KaiTopology,
            Self::LabelTree(_) => Kind::KueueTopology,
            Self::Numatopology(_) => Kind::Numatopology,
        }
    }

    /// Its metadata, to change.
    pub fn meta_mut(&mut self) -> &mut Meta {
        match self {
            Self::Node(Node { meta, .. })
            | Self::Pod(Pod { meta, .. })
            | Self::Namespace(Namespace { meta })
            | Self::PriorityClass(PriorityClass { meta, .. })
            | Self::PodGroup(PodGroup { meta, .. })
            | Self::PodDisruptionBudget(DisruptionBudget { meta, .. })
            | Self::PersistentVolumeClaim(VolumeClaim { meta, .. })
            | Self::PersistentVolume(Volume { meta, .. })
            | Self::StorageClass(StorageClass { meta, .. })
            | Self::CsiNode(CsiNode { meta, .. })
            | Self::ResourceQuota(ResourceQuota { meta, .. })
            | Self::HardwareRecord(HardwareRecord { meta, .. })
            | Self::HyperNode(HyperNode { meta, .. })
            | Self::LabelTree(LabelTree { meta, .. })
            | Self::Numatopology(Numatopology { meta, .. })
            | Self::Queue(Queue { meta, .. }) => meta,
        }
    }

    /// Its metadata.
    pub fn meta(&self) -> &Meta {
        match self {
            Self::Node(Node { meta, .. })
            | Self::Pod(Pod { meta, .. })
            | Self::Namespace(Namespace { meta })
            | Self::PriorityClass(PriorityClass { meta, .. })
            | Self::PodGroup(PodGroup { meta, .. })
            | Self::PodDisruptionBudget(DisruptionBudget { meta, .. })
            | Self::PersistentVolumeClaim(VolumeClaim { meta, .. })
            | Self::PersistentVolume(Volume { meta, .. })
            | Self::StorageClass(StorageClass { meta, .. })
            | Self::CsiNode(CsiNode { meta, .. })
            | Self::ResourceQuota(ResourceQuota { meta, .. })
            | Self::HardwareRecord(HardwareRecord { meta, .. })
            | Self::HyperNode(HyperNode { meta, .. })
            | Self::LabelTree(LabelTree { meta, .. })
            | Self::Numatopology(Numatopology { meta, .. })
            | Self::Queue(Queue { meta, .. }) => meta,
        }
    }
}
