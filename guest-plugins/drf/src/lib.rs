//! Dominant resource fairness: the job with the smallest share of the cluster goes first.

mod hierarchy;

use std::rc::Rc;

use hierarchy::{Hierarchy, Standings};
use scoria_sdk::{
    Evict, Eviction, Job, Key, Order, Plugin, Pod, Purpose, Queue, QueueCache, Resource, Resources,
    Setup, Stance, cluster, unanswered,
};
use scoria_sdk_queues::{Sums, reclaim_stance};

/// Shares this close count as equal when a victim is judged.
const SHARE_TOLERANCE: f64 = 1e-6;

#[derive(serde::Deserialize)]
struct Drf {
    #[serde(skip)]
    nested: bool,
    #[serde(skip)]
    hierarchy: QueueCache<Hierarchy>,
    #[serde(skip)]
    standings: QueueCache<Standings>,
    #[serde(skip)]
    sums: QueueCache<Sums>,
}

impl Plugin for Drf {
    fn configure(&mut self, setup: &mut Setup) -> Result<(), String> {
        self.nested = setup.hierarchy();
        Ok(())
    }
}

impl Drf {
    fn hierarchy(&self) -> Rc<Hierarchy> {
        self.hierarchy.of_specs(Hierarchy::read)
    }
}

/// The largest fraction that these amounts are of any of the cluster's resources.
fn dominant_share(totals: &Resources, amount: impl Fn(Resource) -> f64) -> f64 {
    totals.iter().map(|(resource, total)| amount(resource) / total).fold(0.0, f64::max)
}

impl Order for Drf {
    fn queue_key(&self, queue: &Queue) -> Key {
        if !self.nested {
            return unanswered(Key::new());
        }
        let hierarchy = self.hierarchy();
        hierarchy.key(queue, &self.standings.of_call(|| hierarchy.standings()))
    }

    fn queues_moved_by(&self, queue: &Queue) -> Vec<Queue> {
        if self.nested { self.hierarchy().moved_by(queue) } else { unanswered(Vec::new()) }
    }

    fn job_key(&self, job: &Job) -> Key {
        let allocated = job.allocated();
        // Most jobs that are ordered have nothing yet, and need no look at the cluster.
        vec![if allocated.is_empty() {
            0.0
        } else {
            dominant_share(&cluster::allocatable(), |resource| allocated.get(resource))
        }]
    }
}

impl Evict for Drf {
    fn offers(&self, purpose: Purpose) -> bool {
        purpose == Purpose::Preempt || self.nested
    }

    /// Within a queue it never protects: that would stop a large job of high priority from preempting a small one.
    fn stance(&self, eviction: &Eviction, candidate: &Pod) -> Stance {
        if self.nested && eviction.purpose == Purpose::Reclaim {
            let sums = self.sums.of_call(Sums::default);
            return reclaim_stance(eviction, candidate, |_| {
                self.hierarchy().stance(&sums, eviction, candidate)
            });
        }
        let (job, asker) = (candidate.job(), &eviction.asker);
        if eviction.purpose == Purpose::Reclaim || job == asker {
            return Stance::Abstain;
        }
        let totals = cluster::allocatable();
        let left = dominant_share(&totals, |resource| {
            job.allocated().get(resource) - candidate.request(resource)
        });
        let served = dominant_share(&totals, |resource| {
            asker.allocated().get(resource) + asker.pipelined(resource) + asker.next_ask(resource)
        });
        if served <= left + SHARE_TOLERANCE { Stance::Offer } else { Stance::Abstain }
    }
}

scoria_sdk::export!(Drf: Order, Evict);

#[cfg(test)]
mod tests;
