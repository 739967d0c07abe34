//! What a cycle decides, and whom it tells.

use crate::ingest::conf::Action;
use crate::policy::ScoreSheet;
use crate::sandbox::Attributes;
use crate::snapshot::{JobId, NodeId, Picks, PodId, Snapshot};

/// One pod's node.
#[derive(Clone, Debug)]
pub struct Placement {
    /// The pod.
    pub pod: PodId,
    /// Its node.
    pub node: NodeId,
    /// Its devices there.
    pub picks: Picks,
    /// What the plugins say of its devices and its domain, for the writers.
    pub attributes: Attributes,
    /// Present if [`Driver::wants_scores`] asked for it.
    pub scores: Option<Box<ScoreSheet>>,
}

/// Pods that must make room for a job.
#[derive(Debug)]
pub struct Eviction {
    /// The job.
    pub asker: JobId,
    /// The action that decided it.
    pub action: Action,
    /// Each inner list goes whole or not at all. There are none if the room is being left anyway.
    pub victims: Vec<Vec<PodId>>,
}

/// A decision. The snapshot already shows it.
#[derive(Debug)]
pub enum Decision {
    /// The job has passed enqueue.
    Admit(JobId),
    /// These pods of one job must all be bound. Each stays counted on its node until its object
    /// shows the bind, or [`Snapshot::forget_bind`] gives it up.
    Bind(JobId, Vec<Placement>),
    /// These pods must go. The asker's pods have claims on the room.
    Evict(Eviction),
}

/// Carries out decisions: the simulator, or the client of a cluster.
pub trait Driver {
    /// Takes each decision as soon as it is made.
    fn decided(&mut self, snapshot: &Snapshot, decision: Decision);

    /// Asked after each action, and between the statements of all but enqueue. If so, the
    /// cycle ends, and the next one takes up what was left.
    fn wants_pause(&mut self) -> bool {
        false
    }

    /// Whether this job's placements should come with their scores, which takes a pass over all nodes.
    fn wants_scores(&mut self, _snapshot: &Snapshot, _job: JobId) -> bool {
        false
    }
}
