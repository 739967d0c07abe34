//! What has changed: for answers that catch up, and for work that waits.

use std::collections::VecDeque;

use foldhash::HashSet;

use super::{GroupId, JobId, NodeId};

/// A point in the snapshot's history. Stamps only rise, so an undone change never looks unmade.
pub type Stamp = u64;

/// The nodes that one kind of change has touched lately. Trial placements count.
#[derive(Debug, Default)]
pub struct Trail {
    touched: VecDeque<(Stamp, NodeId)>,
    latest: Stamp,
    /// Changes up to this one have been dropped.
    forgotten: Stamp,
}

impl Trail {
    /// Further behind than this, starting afresh is as cheap as catching up.
    const LENGTH: usize = 4096;

    pub(super) fn record(&mut self, stamp: Stamp, node: NodeId) {
        if self.touched.len() == Self::LENGTH
            && let Some((dropped, _)) = self.touched.pop_front()
        {
            self.forgotten = dropped;
        }
        self.touched.push_back((stamp, node));
        self.latest = stamp;
    }

    /// The stamp of the last change.
    pub fn latest(&self) -> Stamp {
        self.latest
    }

    /// The nodes touched after `stamp`, perhaps with repeats. `None` if that is too long ago.
    pub fn since(&self, stamp: Stamp) -> Option<impl Iterator<Item = NodeId>> {
        let recent = self.touched.iter().rev().take_while(move |(at, _)| *at > stamp);
        (stamp >= self.forgotten).then(|| recent.map(|(_, node)| *node))
    }
}

/// When each kind of fact last changed.
#[derive(Debug, Default)]
pub struct Stamps {
    /// Anything at all.
    pub any: Stamp,
    /// An existing PodGroup, or any Queue, Namespace or PriorityClass, or a node's shape.
    pub edits: Stamp,
    /// What decides whether a pod could ever run on a node.
    pub node_shapes: Stamp,
    /// Any Queue.
    pub queue_specs: Stamp,
    /// Any Queue, any queue's demand, or the cluster's size.
    pub demand: Stamp,
}

impl Stamps {
    pub(super) fn next(&mut self) -> Stamp {
        self.any += 1;
        self.any
    }
}

/// The committed changes since waiting work was last looked at.
#[derive(Debug, Default)]
pub struct News {
    /// Jobs whose PodGroup or pods changed, other than by the scheduler's own placements.
    pub jobs: Vec<JobId>,
    /// Nodes that a pod has left.
    pub vacated: Vec<NodeId>,
    /// Nodes on which room is no longer kept for a pod, or a pod has given up devices.
    pub unclaimed: Vec<NodeId>,
    /// Nodes on which a pod or its PodGroup has changed, and stayed.
    pub restated: Vec<NodeId>,
    /// Nodes that a pod has joined.
    pub filled: Vec<NodeId>,
    /// Counted sets of pods whose counts changed.
    pub groups: HashSet<GroupId>,
    /// Demand fell, or room was released.
    pub eased: bool,
    /// A node, queue, namespace or priority class changed in a way that can matter to any job.
    pub upheaval: bool,
    /// A PodDisruptionBudget changed.
    pub budgets: bool,
    /// Something changed.
    pub any: bool,
}

impl News {
    /// The nodes that may have more room.
    pub fn released(&self) -> impl Iterator<Item = NodeId> {
        self.vacated.iter().chain(&self.unclaimed).copied()
    }

    /// The nodes whose pods have changed.
    pub fn touched(&self) -> impl Iterator<Item = NodeId> {
        self.vacated.iter().chain(&self.filled).chain(&self.restated).copied()
    }

    pub(super) fn note_job(&mut self, job: JobId) {
        self.any = true;
        if self.jobs.last() != Some(&job) {
            self.jobs.push(job);
        }
    }

    pub(super) fn note_easing(&mut self) {
        (self.any, self.eased) = (true, true);
    }

    pub(super) fn note_upheaval(&mut self) {
        (self.any, self.upheaval) = (true, true);
    }
}
