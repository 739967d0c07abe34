//! Who may take room back, and from whom.

use scoria_sdk::{
    Evict, Eviction, Pod, Purpose, Queue, Refusal, Resource, Resources, Stance, within,
};
use scoria_sdk_queues::{Request, contested, reclaim_stance, within_share};

use crate::Capacity;
use crate::ledger::Ledger;

impl Capacity {
    /// The queue, and those of its ancestors whose shares count in a reclaim.
    fn levels(&self, ledger: &Ledger, queue: &Queue) -> impl Iterator<Item = usize> {
        let ancestors = ledger.tree().path(queue.row()).skip(1);
        let ancestors = ancestors.filter(|&node| Some(node) != ledger.limits().root);
        std::iter::once(queue.row()).chain(ancestors.take(self.reclaim_levels))
    }

    /// The lowest of those levels that deserves `ask` on top of what it has.
    pub fn claimant(
        &self,
        ledger: &Ledger,
        queue: &Queue,
        ask: &Resources,
    ) -> Result<usize, Refusal> {
        let Some(refusal) = undeserved(ledger, queue, queue.row(), ask) else {
            return Ok(queue.row());
        };
        let mut ancestors = self.levels(ledger, queue).skip(1).peekable();
        // An ancestor may come within its share before the queue does.
        let lacks = refusal.lacks.filter(|_| ancestors.peek().is_none());
        ancestors
            .find(|&node| undeserved(ledger, queue, node, ask).is_none())
            .ok_or(Refusal { lacks, ..refusal })
    }

    /// A queue that reclaims by an ancestor's share has no claim on that ancestor's other queues.
    fn has_claim_on(&self, ledger: &Ledger, eviction: &Eviction, victim: &Queue) -> bool {
        let asker = &eviction.asker;
        if self.reclaim_levels == 0 {
            return true;
        }
        let wanted = asker.pending().at_least(asker.unmet_minimum());
        let ask = wanted.iter().map(|(resource, _)| (resource, asker.next_ask(resource))).collect();
        let claimant = self.claimant(ledger, asker.queue(), &ask);
        !claimant.is_ok_and(|claimant| ledger.tree().is_within(victim.row(), claimant))
    }
}

/// Refuses unless the node deserves some resource of `ask`, and enough of each that it names.
fn undeserved(ledger: &Ledger, queue: &Queue, row: usize, ask: &Resources) -> Option<Refusal> {
    let named = ask.beyond_pods().filter_map(|(resource, asked)| {
        let deserved = ledger.deserved(row, resource)?;
        Some((
            Request { row, resource, asked, taken: ledger.allocated(queue, row, resource) },
            deserved,
        ))
    });
    let mut named = named.peekable();
    let refusal = if named.peek().is_some() {
        let (request, deserved) = named.find(|(request, deserved)| request.exceeds(*deserved))?;
        request.over_share(deserved)
    } else {
        let message = format!("queue {} deserves nothing of what the job asks for", queue.name());
        Refusal::new("QueueShareExceeded", message).more_nodes_help(true).until_eased(true)
    };
    Some(refusal.advice("Wait for idle room, raise what the queue deserves, or add nodes."))
}

/// Whether the pod is more than a node deserves. A resource that the node does not name counts only
/// if it names none of the pod's: otherwise two queues that name different ones would each find the
/// other above its share.
fn is_surplus(ledger: &Ledger, eviction: &Eviction, pod: &Pod, node: usize) -> bool {
    let names_any =
        pod.requests().iter().any(|(resource, _)| ledger.deserved(node, resource).is_some());
    contested(eviction, pod).any(|resource| match ledger.deserved(node, resource) {
        Some(deserved) => !within(ledger.allocated(pod.queue(), node, resource), deserved),
        None => !names_any,
    })
}

/// A resource of which the node would have less than its guarantee without the pod.
fn guarantee_needing(ledger: &Ledger, pod: &Pod, node: usize) -> Option<(Resource, f64)> {
    ledger.limits().spec(node).guarantee.beyond_pods().find(|&(resource, guarantee)| {
        let request = pod.request(resource);
        request > 0.0 && ledger.allocated(pod.queue(), node, resource) - request < guarantee
    })
}

impl Evict for Capacity {
    fn offers(&self, purpose: Purpose) -> bool {
        purpose == Purpose::Reclaim
    }

    fn stance(&self, eviction: &Eviction, candidate: &Pod) -> Stance {
        reclaim_stance(eviction, candidate, |queue| {
            let ledger = self.ledger();
            let apart = || ledger.tree().path_apart(queue.row(), eviction.asker.queue().row());
            let mut judged = self.levels(&ledger, queue).take(apart().count().max(1));
            if let Some(node) = judged.find(|&node| !is_surplus(&ledger, eviction, candidate, node))
            {
                return within_share(&Queue::at(node));
            }
            for node in apart() {
                if let Some((resource, guarantee)) = guarantee_needing(&ledger, candidate, node) {
                    let (queue, guarantee) = (Queue::at(node), resource.describe(guarantee));
                    return Stance::Protect(format!(
                        "queue {} is guaranteed {guarantee}",
                        queue.name()
                    ));
                }
            }
            if self.has_claim_on(&ledger, eviction, queue) {
                Stance::Offer
            } else {
                Stance::Protect(format!(
                    "queue {} would be above its share too",
                    eviction.asker.queue().name()
                ))
            }
        })
    }
}
