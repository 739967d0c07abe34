//! Room that is kept for pending pods, and pods that are made to leave.

use super::{JobId, NodeId, Picks, PodId, QueueId, Snapshot, Standing, Totals};

/// Why room is kept for a pod.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClaimKind {
    /// Pods are leaving for its sake. Its queue is charged for it already.
    Nominated,
    /// It has waited long, and the room is gathered as pods end by themselves.
    Reserved,
}

/// Room kept for a pending pod. It counts on the node beside the pods that have yet to leave, so
/// until they have, the node has nothing free.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Claim {
    /// Where.
    pub node: NodeId,
    /// Why.
    pub kind: ClaimKind,
    /// The devices that are kept with the room.
    pub picks: Picks,
}

/// The sums that admission reads, for one queue and for the cluster.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "each field is named after the sum that it copies")]
pub struct Sums {
    queue: QueueId,
    pub allocated: Totals,
    pub pending: Totals,
    pub elastic: Totals,
    pub cluster_requested: Totals,
    pub cluster_held: Totals,
}

impl Snapshot {
    /// The claims of a job's pods, in order of id.
    pub fn claims_of(&self, job: JobId) -> Vec<(PodId, Claim)> {
        let job = &self.jobs[job];
        let pods = job.pending_pods.iter().take_while(|_| job.claims > 0);
        let mut claims: Vec<_> =
            pods.filter_map(|pod| Some((*pod, self.pods[*pod].claim?))).collect();
        claims.sort_unstable_by_key(|(pod, _)| *pod);
        claims
    }

    /// Gives a pending pod a claim, or takes it away, and wakes nobody.
    pub fn set_claim(&mut self, id: PodId, new: Option<Claim>) {
        let at = self.stamps.next();
        let old = std::mem::replace(&mut self.pods[id].claim, new);
        let pod = &self.pods[id];
        for (times, claim) in [(-1, old), (1, new)] {
            let Some(claim) = claim else { continue };
            self.nodes.claim(times, claim.node, id, pod, at);
            for &group in &pod.groups {
                self.peers.count_claim(times, group, claim.node, at);
            }
            if let Some(job) = pod.job {
                self.queues.count(-1, &self.jobs[job]);
                self.jobs[job].count_claim(times, pod, claim.kind);
                self.queues.count(1, &self.jobs[job]);
            }
        }
        old.into_iter().chain(new).for_each(|claim| self.restate_pools(claim.node));
    }

    /// Tells waiting work that a pod's claim on `node` is gone for good.
    pub fn announce_release(&mut self, id: PodId, node: NodeId) {
        self.news.unclaimed.push(node);
        self.news.groups.extend(&self.pods[id].groups);
        self.eased.add(1, self.pods[id].request.iter());
        self.news.note_easing();
        self.nodes.drop_if_unused(node);
    }

    /// Takes a pod's claim away for good.
    pub fn release_claim(&mut self, id: PodId) {
        if let Some(claim) = self.pods[id].claim {
            self.set_claim(id, None);
            self.announce_release(id, claim.node);
        }
    }

    /// Takes a pod off its node, on trial. It returns what [`Self::put_back`] needs.
    pub fn lift(&mut self, id: PodId) -> Standing {
        let standing = self.pods[id].standing;
        self.spend_budgets(i8::from(matches!(standing, Standing::Placed(_))), id);
        self.shift(id, Standing::Lifted);
        standing
    }

    /// Undoes [`Self::lift`].
    pub fn put_back(&mut self, id: PodId, standing: Standing) {
        self.spend_budgets(-i8::from(matches!(standing, Standing::Placed(_))), id);
        self.shift(id, standing);
    }

    /// Says whether a placed pod is being evicted. If so it counts as leaving, although its object
    /// may not show that yet.
    pub fn set_evicted(&mut self, id: PodId, evicted: bool) {
        if std::mem::replace(&mut self.pods[id].evicted, evicted) != evicted {
            self.spend_budgets(if evicted { 1 } else { -1 }, id);
            self.restate(id, self.pods[id].standing.node());
        }
    }

    /// A copy of the sums, to change and give to [`Self::swap_sums`].
    pub fn sums(&self, queue: QueueId) -> Sums {
        let entry = &self.queues.table[queue];
        Sums {
            queue,
            allocated: entry.allocated.clone(),
            pending: entry.pending.clone(),
            elastic: entry.elastic.clone(),
            cluster_requested: self.nodes.capacity.requested.clone(),
            cluster_held: self.queues.held.clone(),
        }
    }

    /// Lets plugins be asked "what if?". Swap again before anything else changes.
    pub fn swap_sums(&mut self, sums: &mut Sums) {
        use std::mem::swap;
        let entry = &mut self.queues.table[sums.queue];
        swap(&mut entry.allocated, &mut sums.allocated);
        swap(&mut entry.pending, &mut sums.pending);
        swap(&mut entry.elastic, &mut sums.elastic);
        swap(&mut self.nodes.capacity.requested, &mut sums.cluster_requested);
        swap(&mut self.queues.held, &mut sums.cluster_held);
        self.stamps.demand = self.stamps.next();
    }
}
