//! Pods.

use std::sync::Arc;

use jiff::Timestamp;

use super::{LabelSelector, Meta, Quantities, Requirement, TaintEffect, Text, TextMap};

/// A Pod.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pod {
    /// Its metadata.
    pub meta: Meta,
    /// Shared between pods whose specs are equal.
    pub spec: Arc<PodSpec>,
    /// `spec.nodeName`.
    pub node: Option<Text>,
    /// `Pending` if it has no status.
    pub phase: PodPhase,
    /// `status.startTime`.
    pub started: Option<Timestamp>,
    /// `status.nominatedNodeName`.
    pub nominated: Option<Text>,
    /// `None` unless [`Self::read_details`] has found any.
    pub details: Option<Box<PodDetails>>,
}

/// What only the job reports read of a pod. No plugin is shown it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PodDetails {
    /// The variable `MASTER_ADDR`, if its value is given outright.
    pub master_addr: Text,
    /// By container, the id that its runtime gave it.
    pub container_ids: TextMap,
}

/// A pod's `status.phase`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "these are Kubernetes' own names")]
pub enum PodPhase {
    #[default]
    Pending,
    Running,
    Succeeded,
    Failed,
    Unknown,
}

/// What a pod asks of the scheduler.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PodSpec {
    /// `default-scheduler` if it names none.
    pub scheduler: Text,
    /// Summed as the kubelet sums them. It has no zeros, and no entry for `pods`.
    pub requests: Quantities,
    /// The same sum for cpu and memory, where a container that states none counts 100m or 200 MiB.
    pub padded_requests: [i64; 2],
    /// Its init containers, then the others. Empty if none has devices or CPUs of its own.
    pub containers: Vec<Container>,
    /// `spec.priority`, which admission fills in from the class.
    pub priority: Option<i32>,
    /// Empty if it names none.
    pub priority_class: Text,
    /// Its `preemptionPolicy` is `Never`.
    pub never_preempts: bool,
    /// `spec.nodeSelector`.
    pub node_selector: TextMap,
    /// Required node affinity: one term must match. Empty if it has none.
    pub required_nodes: Vec<NodeTerm>,
    /// Preferred node affinity.
    pub preferred_nodes: Vec<PreferredNodeTerm>,
    /// Its tolerations.
    pub tolerations: Vec<Toleration>,
    /// Of its containers and sidecars.
    pub host_ports: Vec<HostPort>,
    /// One for each container and init container.
    pub images: Vec<Text>,
    /// Inter-pod affinity and anti-affinity.
    pub affinity_terms: Vec<AffinityTerm>,
    /// Topology spread.
    pub spread: Vec<SpreadConstraint>,
    /// The names of its scheduling gates.
    pub gates: Vec<Text>,
    /// The volumes that are backed by claims.
    pub claims: Vec<Claim>,
    /// It has `spec.resourceClaims`.
    pub has_resource_claims: bool,
    /// `terminationGracePeriodSeconds`; 30 if it gives none.
    pub grace_seconds: i64,
    /// `activeDeadlineSeconds`.
    pub deadline_seconds: Option<i64>,
}

/// What the kubelet hands to one container alone.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Container {
    /// It is an init container.
    pub is_init: bool,
    /// It runs beside the main containers.
    pub lasts: bool,
    /// Its requests of extended resources.
    pub devices: Quantities,
    /// Its cpu request, if that is whole and the pod is Guaranteed; else 0.
    pub pinned_cpus: u32,
}

/// A node selector term.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct NodeTerm {
    /// `matchExpressions`.
    pub labels: Vec<Requirement>,
    /// `matchFields`.
    pub fields: Vec<Requirement>,
}

/// A term of preferred node affinity.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PreferredNodeTerm {
    /// 1 to 100.
    pub weight: u32,
    /// What it prefers.
    pub term: NodeTerm,
}

/// A toleration. One with the operator `Lt` or `Gt` tolerates nothing, and is left out.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Toleration {
    /// Empty for every key.
    pub key: Text,
    /// `None` for the operator `Exists`.
    pub value: Option<Text>,
    /// `None` for every effect.
    pub effect: Option<TaintEffect>,
}

/// A port on the node.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct HostPort {
    /// `0.0.0.0` if the pod gives none.
    pub address: Text,
    /// Above 0.
    pub port: u16,
    /// Its protocol.
    pub protocol: Protocol,
}

/// A transport protocol.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "these are the protocols' own names")]
pub enum Protocol {
    #[default]
    Tcp,
    Udp,
    Sctp,
}

/// Whether an inter-pod term attracts or repels, and how firmly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names say it")]
pub enum TermKind {
    RequiredAffinity,
    RequiredAntiAffinity,
    PreferredAffinity,
    PreferredAntiAffinity,
}

/// An inter-pod term, with `matchLabelKeys` and `mismatchLabelKeys` merged into its selector.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AffinityTerm {
    /// Its kind.
    pub kind: TermKind,
    /// 1 to 100 for a preferred term, else 0.
    pub weight: u32,
    /// The node label whose values are its domains.
    pub topology_key: Text,
    /// `None` matches no pod.
    pub selector: Option<LabelSelector>,
    /// With none of these and no `namespace_selector`, it means the pod's own.
    pub namespaces: Vec<Text>,
    /// Namespaces besides those listed.
    pub namespace_selector: Option<LabelSelector>,
}

/// A topology spread constraint, with `matchLabelKeys` merged into its selector.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SpreadConstraint {
    /// `DoNotSchedule`, as opposed to `ScheduleAnyway`.
    pub required: bool,
    /// The node label whose values are its domains.
    pub topology_key: Text,
    /// At least 1.
    pub max_skew: u32,
    /// 1 if it gives none.
    pub min_domains: u32,
    /// `nodeAffinityPolicy` is `Honor`, as by default.
    pub honor_node_affinity: bool,
    /// `nodeTaintsPolicy` is `Honor`.
    pub honor_taints: bool,
    /// `None` or an empty one counts no pod.
    pub selector: Option<LabelSelector>,
}

/// A volume that a PersistentVolumeClaim backs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Claim {
    /// The claim of this name.
    Named(Text),
    /// An ephemeral volume of this name, whose claim is `<pod>-<volume>`.
    Ephemeral(Text),
}
