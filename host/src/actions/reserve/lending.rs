//! Who may use the room that is held.

use foldhash::HashSet;
use jiff::{SignedDuration, Timestamp};

use crate::actions::{Scheduler, edit};
use crate::snapshot::{JobId, NodeId, PodEntry, Snapshot};

impl Scheduler {
    /// Whether another job's hold is one that this job may use.
    pub(in crate::actions) fn may_borrow(&mut self, borrower: JobId) -> bool {
        let Some(holder) = self.reservations.holder.filter(|holder| *holder != borrower) else {
            return false;
        };
        let expected = last_deadline(&self.snapshot, &self.reservations.records[&holder].nodes);
        self.snapshot.jobs[holder].claims > 0
            && self.policy.may_borrow(&self.snapshot, holder, expected, borrower)
    }

    /// Whether room that is freed on a node would go to the holder.
    pub(in crate::actions) fn is_held(&self, node: NodeId) -> bool {
        self.reservations.holder.is_some_and(|holder| {
            self.snapshot.jobs[holder].claims > 0
                && self.reservations.records[&holder].nodes.contains(&node)
        })
    }

    /// Runs `work` without the hold, if that is the job's own or one that it may use.
    pub(in crate::actions) fn with_hold_lifted_for<T>(
        &mut self,
        job: JobId,
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let holder =
            self.reservations.holder.filter(|holder| *holder == job || self.may_borrow(job));
        self.with_claims_lifted(holder, work)
    }

    pub(in crate::actions) fn with_claims_lifted<T>(
        &mut self,
        job: Option<JobId>,
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let claims = job.map(|job| self.snapshot.claims_of(job)).unwrap_or_default();
        claims.iter().for_each(|(pod, _)| edit(&mut self.snapshot).set_claim(*pod, None));
        let outcome = work(self);
        claims
            .into_iter()
            .for_each(|(pod, claim)| edit(&mut self.snapshot).set_claim(pod, Some(claim)));
        outcome
    }
}

/// When the last of the pods on these nodes that has a deadline must end.
pub fn last_deadline(snapshot: &Snapshot, nodes: &HashSet<NodeId>) -> Option<Timestamp> {
    let pods =
        nodes.iter().filter_map(|node| snapshot.nodes.table.get(*node)).flat_map(|node| &node.pods);
    let deadline = |pod: &PodEntry| {
        pod.since?.checked_add(SignedDuration::from_secs(pod.object.spec.deadline_seconds?)).ok()
    };
    pods.filter_map(|pod| deadline(&snapshot.pods[*pod])).max()
}
