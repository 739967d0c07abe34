//! Shares the cluster among queues by weight.

mod shares;

use std::rc::Rc;

use scoria_sdk::{
    Admit, Evict, Eviction, Job, Key, Order, Plugin, Pod, Purpose, Queue, QueueAmount, QueueCache,
    Resource, Resources, Stance, Vote, within,
};
use scoria_sdk_queues::{Limits, Request, contested, reclaim_stance, within_share};
use shares::{Share, Shares};

#[derive(serde::Deserialize)]
struct Proportion {
    #[serde(skip)]
    limits: QueueCache<Limits>,
    #[serde(skip)]
    shares: QueueCache<Shares>,
}

impl Plugin for Proportion {}

impl Proportion {
    fn limits(&self) -> Rc<Limits> {
        self.limits.of_specs(Limits::flat)
    }

    fn shares(&self) -> Rc<Shares> {
        self.shares.of_demand(|| Shares::divide(&self.limits()))
    }

    /// Refuses a queue that is closed, or that would pass its real capability.
    fn hard_refusal(
        &self,
        queue: &Queue,
        ask: &Resources,
        taken: impl Fn(Resource) -> f64,
    ) -> Option<Vote> {
        self.limits().refusal(queue, ask, |_, resource| taken(resource)).map(Vote::Reject)
    }

    /// The parts of `ask` that would take the queue past its share.
    fn beyond_share(
        &self,
        queue: &Queue,
        ask: &Resources,
    ) -> impl Iterator<Item = (Request, Share)> {
        let shares = self.shares();
        ask.beyond_pods().filter_map(move |(resource, asked)| {
            let request = Request {
                row: queue.row(),
                resource,
                asked,
                taken: queue.allocated().get(resource),
            };
            let share = shares.of(queue, resource);
            request.exceeds(share.deserved).then_some((request, share))
        })
    }
}

impl Order for Proportion {
    /// Higher priority first, then the queue that has least of its share.
    fn queue_key(&self, queue: &Queue) -> Key {
        let shares = self.shares();
        let used = queue.allocated().iter().map(|(resource, allocated)| {
            match shares.of(queue, resource).deserved {
                deserved if deserved > 0.0 => allocated / deserved,
                _ => 0.0,
            }
        });
        vec![-f64::from(queue.priority()), used.fold(0.0, f64::max)]
    }
}

impl Admit for Proportion {
    fn enqueueable(&self, job: &Job) -> Vote {
        let queue = job.queue();
        let amount = |which, resource| queue.amounts(which).get(resource);
        let taken = |resource| {
            amount(QueueAmount::Allocated, resource) + amount(QueueAmount::Held, resource)
                - amount(QueueAmount::Elastic, resource)
        };
        self.hard_refusal(queue, job.unmet_minimum(), taken).unwrap_or(Vote::Permit)
    }

    fn overused(&self, queue: &Queue) -> Vote {
        let (shares, allocated) = (self.shares(), queue.allocated());
        if shares
            .all_of(queue)
            .any(|(resource, share)| !within(share.deserved, allocated.get(resource)))
        {
            return Vote::Abstain;
        }
        let waiting = shares
            .all_of(queue)
            .map(|(resource, share)| (resource, share.demand - allocated.get(resource)));
        let waiting: Resources = waiting.filter(|(_, amount)| *amount > 0.0).collect();
        let beyond: Vec<_> = self.beyond_share(queue, &waiting).collect();
        if beyond.iter().any(|(request, share)| share.may_be_passed(request.taken)) {
            return Vote::Abstain;
        }
        let limits = self.limits();
        let capability = |request: &Request| limits.capability(queue.row(), request.resource);
        let refusal = match beyond.iter().find(|(request, _)| request.taken >= capability(request))
        {
            Some((request, _)) => Some(request.over_capability(capability(request))),
            None => beyond.first().map(|(request, share)| share.refusal(request)),
        };
        // A new job that wants other resources would lift this.
        refusal.map_or(Vote::Abstain, |refusal| Vote::Reject(refusal.until_eased(false)))
    }

    fn allocatable(&self, job: &Job, ask: &Resources) -> Vote {
        let queue = job.queue();
        if let Some(vote) =
            self.hard_refusal(queue, ask, |resource| queue.allocated().get(resource))
        {
            return vote;
        }
        let mut vote = Vote::Permit;
        // A share that covers all the queue's demand is exceeded only by a job that fits on no nodes,
        // and so is left out of that demand. The nodes have the better explanation for it.
        for (request, share) in
            self.beyond_share(queue, ask).filter(|(_, share)| !within(share.demand, share.deserved))
        {
            if !share.may_be_passed(request.taken) {
                return Vote::Reject(share.refusal(&request));
            }
            vote = Vote::LastResort;
        }
        vote
    }

    fn may_reclaim(&self, job: &Job, ask: &Resources) -> Vote {
        let queue = job.queue();
        self.hard_refusal(queue, ask, |resource| queue.allocated().get(resource)).unwrap_or_else(
            || {
                let first = self.beyond_share(queue, ask).next();
                first.map_or(Vote::Permit, |(request, share)| Vote::Reject(share.refusal(&request)))
            },
        )
    }
}

impl Evict for Proportion {
    fn offers(&self, purpose: Purpose) -> bool {
        purpose == Purpose::Reclaim
    }

    fn stance(&self, eviction: &Eviction, candidate: &Pod) -> Stance {
        reclaim_stance(eviction, candidate, |queue| {
            let shares = self.shares();
            let above_share = |resource| {
                !within(queue.allocated().get(resource), shares.of(queue, resource).deserved)
            };
            if contested(eviction, candidate).any(above_share) {
                Stance::Offer
            } else {
                within_share(queue)
            }
        })
    }
}

scoria_sdk::export!(Proportion: Order, Admit, Evict);

#[cfg(test)]
mod tests;
