//! The names that a conf may use, and what each means here.

use super::{Action, Flag};

/// What a key of a plugin's entry does.
#[derive(Clone, Copy)]
pub(super) enum Effect {
    Gates(Flag),
    Hierarchy,
    /// Volcano's own confs set it, and what it would gate is decided otherwise.
    Dormant,
    /// It gates a hook that Scoria does not have.
    Nothing,
}

pub(super) const FLAGS: &[(&str, Effect)] = &[
    ("enableJobOrder", Effect::Gates(Flag::JobOrder)),
    ("enableTaskOrder", Effect::Gates(Flag::TaskOrder)),
    ("enableQueueOrder", Effect::Gates(Flag::QueueOrder)),
    ("enableJobReady", Effect::Gates(Flag::JobReady)),
    ("enableJobEnqueued", Effect::Gates(Flag::JobEnqueued)),
    ("enabledOverused", Effect::Gates(Flag::Overused)),
    ("enabledAllocatable", Effect::Gates(Flag::Allocatable)),
    ("enablePredicate", Effect::Gates(Flag::Predicate)),
    ("enableNodeOrder", Effect::Gates(Flag::NodeOrder)),
    ("enablePreemptable", Effect::Gates(Flag::Preemptable)),
    ("enableReclaimable", Effect::Gates(Flag::Reclaimable)),
    ("enableHierarchy", Effect::Hierarchy),
    ("enableJobPipelined", Effect::Dormant),
    ("enableJobStarving", Effect::Gates(Flag::JobStarving)),
    ("enablePreemptive", Effect::Gates(Flag::Preemptive)),
    ("enabledVictim", Effect::Dormant),
    ("enabledHyperNodeOrder", Effect::Dormant),
    ("enabledHyperNodeGradient", Effect::Gates(Flag::Domains)),
    ("enabledSubJobReady", Effect::Dormant),
    ("enabledSubJobPipelined", Effect::Dormant),
    ("enabledSubJobOrder", Effect::Dormant),
    ("enableBestNode", Effect::Nothing),
    ("enableTargetJob", Effect::Nothing),
    ("enableReservedNodes", Effect::Nothing),
    ("enabledClusterOrder", Effect::Nothing),
];

/// The type of an action's argument.
#[derive(Clone, Copy)]
pub(super) enum Type {
    Boolean,
    Integer,
}

/// One of Volcano's actions.
pub(super) struct KnownAction {
    pub name: &'static str,
    /// `None` if this version cannot run it.
    pub action: Option<Action>,
    pub arguments: &'static [(&'static str, Type)],
}

const ERROR_CACHE: (&str, Type) = ("predicateErrorCacheEnable", Type::Boolean);
const PREEMPT: &[(&str, Type)] = &[
    ERROR_CACHE,
    ("enableTopologyAwarePreemption", Type::Boolean),
    ("topologyAwarePreemptWorkerNum", Type::Integer),
    ("minCandidateNodesPercentage", Type::Integer),
    ("minCandidateNodesAbsolute", Type::Integer),
    ("maxCandidateNodesAbsolute", Type::Integer),
];
const GANG: &[(&str, Type)] = &[("maxDomains", Type::Integer), ("allowWholeBundle", Type::Boolean)];

pub(super) const ACTIONS: &[KnownAction] = &[
    KnownAction { name: "enqueue", action: Some(Action::Enqueue), arguments: &[] },
    KnownAction { name: "allocate", action: Some(Action::Allocate), arguments: &[ERROR_CACHE] },
    KnownAction { name: "backfill", action: Some(Action::Backfill), arguments: &[ERROR_CACHE] },
    KnownAction { name: "preempt", action: Some(Action::Preempt), arguments: PREEMPT },
    KnownAction { name: "reclaim", action: Some(Action::Reclaim), arguments: &[ERROR_CACHE] },
    KnownAction { name: "gangpreempt", action: Some(Action::GangPreempt), arguments: GANG },
    KnownAction { name: "gangreclaim", action: Some(Action::GangReclaim), arguments: GANG },
    KnownAction { name: "shuffle", action: None, arguments: &[] },
];

pub(super) const METRICS: &[&str] = &[
    "type",
    "address",
    "interval",
    "tls.insecureSkipVerify",
    "elasticsearch.index",
    "elasticsearch.hostnameFieldName",
    "elasticsearch.username",
    "elasticsearch.password",
];

/// Every action and flag.
#[cfg(test)]
pub fn known_names() -> impl Iterator<Item = &'static str> {
    ACTIONS.iter().map(|own| own.name).chain(FLAGS.iter().map(|own| own.0))
}
