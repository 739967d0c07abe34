//! Whose pods another queue may take.
//!
//! A queue reclaims only while it stays within its share, and only from a queue above its own. So
//! each reclaim lowers the sum of what queues have above their shares, and none can be undone by
//! another. `pods` counts on neither side.

use scoria_sdk::{Eviction, Pod, Purpose, Queue, Resource, Stance};

/// Abstains within a queue, and protects the pods of one that is not reclaimable. `judge` decides
/// the rest, given the candidate's queue.
pub fn reclaim_stance(
    eviction: &Eviction,
    candidate: &Pod,
    judge: impl FnOnce(&Queue) -> Stance,
) -> Stance {
    if eviction.purpose == Purpose::Preempt {
        return Stance::Abstain;
    }
    let queue = candidate.queue();
    if queue.is_reclaimable() {
        judge(queue)
    } else {
        Stance::Protect(format!("queue {} is not reclaimable", queue.name()))
    }
}

/// The resources that the candidate has and the asker needs.
pub fn contested(eviction: &Eviction, candidate: &Pod) -> impl Iterator<Item = Resource> {
    let asker = &eviction.asker;
    // The asker may have no pods yet.
    let needed = |&resource: &Resource| {
        asker.pending().get(resource) > 0.0 || asker.unmet_minimum().get(resource) > 0.0
    };
    candidate.requests().beyond_pods().map(|(resource, _)| resource).filter(needed)
}

/// Protects a pod of a queue that is above its share in nothing [`contested`].
pub fn within_share(queue: &Queue) -> Stance {
    Stance::Protect(format!("queue {} is within its share of what is needed", queue.name()))
}
