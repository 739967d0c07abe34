//! Why a job cannot go on.

use crate::ingest::devices::ascend;
use crate::ingest::objects::Text;
use crate::policy::Objection;
use crate::sandbox::Fault;
use crate::snapshot::{JobEntry, PodEntry, Snapshot};

use super::node_message::NodeShortage;

/// The step at which a job waits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Its PodGroup or its queue is missing, or it asks for what Scoria cannot evaluate.
    Intake,
    /// It has not been admitted.
    Enqueue,
    /// It lacks the pods for its gang, or a plugin finds it invalid.
    Validate,
    /// Its queue may take no more.
    Queue,
    /// A plugin refuses what it asks of the network.
    Topology,
    /// No placement was found.
    Nodes,
    /// Pods are being evicted for it.
    Victims,
    /// A plugin that guards it has failed.
    Fault,
    /// Nothing refuses it, but no action has taken it up.
    Turn,
}

impl Step {
    /// Its name for people, with the action that it belongs to.
    pub fn name(self) -> &'static str {
        match self {
            Self::Intake => "intake",
            Self::Enqueue => "enqueue",
            Self::Validate => "allocate (validation)",
            Self::Queue => "allocate (queue)",
            Self::Topology => "allocate (topology)",
            Self::Nodes => "allocate (nodes)",
            Self::Victims => "eviction",
            Self::Fault => "plugin fault",
            Self::Turn => "actions",
        }
    }
}

#[derive(Debug)]
pub enum Setback {
    Refused(Step, Box<Objection>),
    /// Its queue allows it only once nothing else can be placed.
    Deferred,
    /// Too few of its pods can be placed at all to make up the gang.
    Members {
        needed: u32,
        usable: usize,
    },
    /// It has a hard topology limit, and no plugin keeps to it.
    UnkeptLimit,
    /// Described only when an explanation is wanted.
    Nodes(Option<Box<NodeShortage>>),
    Fault(Fault),
}

impl From<Fault> for Setback {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

/// What keeps a job or a pod from every plugin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    NoGroup,
    NoQueue,
    /// A constraint that Scoria cannot evaluate, by the name of its field.
    Unsupported(&'static str),
}

impl Obstacle {
    pub fn of_job(snapshot: &Snapshot, job: &JobEntry) -> Option<Self> {
        let Some(queue) = job.queue else { return Some(Self::NoGroup) };
        snapshot.queues.table[queue].object.is_none().then_some(Self::NoQueue)
    }

    pub fn of_pod(pod: &PodEntry) -> Option<Self> {
        let spec = &pod.object.spec;
        let mut devices = spec.containers.iter().flat_map(|container| &container.devices);
        let is_chips = |(name, _): &(Text, i64)| ascend::RESOURCES.contains(&name.as_str());
        let with_chips = spec.containers.iter().filter(|own| own.devices.iter().any(is_chips));
        Some(Self::Unsupported(if spec.has_resource_claims {
            "resourceClaims (dynamic resource allocation)"
        } else if devices.any(|(name, _)| name == "huawei.com/npu-core") {
            "a request of huawei.com/npu-core (dynamic vNPU)"
        } else if spec.containers.len() > 1 && with_chips.count() > 1 {
            // The device plugin matches a whole annotation to one container.
            "Ascend chips in more than one container"
        } else {
            return None;
        }))
    }
}
