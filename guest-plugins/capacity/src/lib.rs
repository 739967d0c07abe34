//! Gives each queue the amounts that its spec says it deserves, and lends out what is idle.

mod ledger;
mod reclaim;

use std::rc::Rc;

use ledger::{Ledger, Specs};
use scoria_sdk::{
    Admit, Flag, Job, Key, Order, Plugin, Pod, Queue, QueueAmount, QueueCache, Refusal, Resources,
    Setup, Vote, unanswered,
};

#[derive(Default, serde::Deserialize)]
#[serde(default)]
struct Capacity {
    #[serde(rename = "ancestorReclaimLevel")]
    reclaim_levels: usize,
    #[serde(rename = "capacity.DynamicResourceAllocationEnable")]
    claims: Option<Flag>,
    #[serde(rename = "capacity.DRAConsumableCapacityEnable")]
    consumable_claims: Option<Flag>,
    #[serde(skip)]
    nested: bool,
    #[serde(skip)]
    specs: QueueCache<Specs>,
    #[serde(skip)]
    ledger: QueueCache<Ledger>,
}

impl Plugin for Capacity {
    fn configure(&mut self, setup: &mut Setup) -> Result<(), String> {
        self.nested = setup.hierarchy();
        if self.reclaim_levels > 0 && !self.nested {
            setup.note("`ancestorReclaimLevel` has no effect without `enableHierarchy`");
        }
        for (argument, given) in [
            ("capacity.DynamicResourceAllocationEnable", self.claims),
            ("capacity.DRAConsumableCapacityEnable", self.consumable_claims),
        ] {
            if given.is_some() {
                setup.note(format!(
                    "`{argument}` has no effect: capacity does not count resource claims"
                ));
            }
        }
        Ok(())
    }
}

impl Capacity {
    fn ledger(&self) -> Rc<Ledger> {
        self.ledger.of_call(|| Ledger::new(self.specs.of_specs(|| Specs::read(self.nested))))
    }
}

fn permit_unless(refusal: Option<Refusal>) -> Vote {
    refusal.map_or(Vote::Permit, Vote::Reject)
}

impl Order for Capacity {
    /// Higher priority first, then, branch by branch, the one that has least of what it deserves.
    fn queue_key(&self, queue: &Queue) -> Key {
        let ledger = self.ledger();
        let priority = ledger.limits().spec(queue.row()).priority;
        ledger.tree().key(-priority, queue.row(), |node| ledger.standing(queue, node))
    }

    fn queues_moved_by(&self, queue: &Queue) -> Vec<Queue> {
        if !self.nested {
            return unanswered(Vec::new());
        }
        self.ledger().tree().leaves_moved_by(queue.row()).into_iter().map(Queue::at).collect()
    }

    /// The asker's nearest relatives give first.
    fn victim_key(&self, asker: &Job, pod: &Pod) -> Key {
        if !self.nested {
            return unanswered(Key::new());
        }
        vec![self.ledger().tree().path_apart(asker.queue().row(), pod.queue().row()).count() as f64]
    }
}

impl Admit for Capacity {
    fn valid(&self, job: &Job) -> Vote {
        self.ledger().limits().fault(job.queue()).map_or(Vote::Abstain, Vote::Reject)
    }

    fn enqueueable(&self, job: &Job) -> Vote {
        let (ledger, queue) = (self.ledger(), job.queue());
        permit_unless(ledger.limits().refusal(queue, job.unmet_minimum(), |node, resource| {
            let amount = |which| ledger.amount(queue, node, which, resource);
            amount(QueueAmount::Allocated) + amount(QueueAmount::Held)
                - amount(QueueAmount::Elastic)
        }))
    }

    fn allocatable(&self, job: &Job, ask: &Resources) -> Vote {
        let (ledger, queue) = (self.ledger(), job.queue());
        let taken = |node, resource| ledger.allocated(queue, node, resource);
        permit_unless(ledger.limits().refusal(queue, ask, taken))
    }

    fn may_reclaim(&self, job: &Job, ask: &Resources) -> Vote {
        let (ledger, queue) = (self.ledger(), job.queue());
        // What relatives have of an ancestor's capability may be the very room to take back.
        let refusal =
            ledger.limits().refusal(queue, ask, |_, resource| queue.allocated().get(resource));
        permit_unless(refusal.or_else(|| self.claimant(&ledger, queue, ask).err()))
    }
}

scoria_sdk::export!(Capacity: Order, Admit, Evict);

#[cfg(test)]
mod tests;
