//! Dominant resource fairness: the job with the smallest share of the cluster goes first.

use scoria_sdk::{
    Evict, Eviction, Job, Key, Order, Plugin, Pod, Purpose, Resource, Setup, Stance, cluster,
};

/// Shares this close count as equal when a victim is judged.
const SHARE_TOLERANCE: f64 = 1e-6;

#[derive(serde::Deserialize)]
struct Drf;

impl Plugin for Drf {
    fn configure(&mut self, setup: &mut Setup) -> Result<(), String> {
        if setup.hierarchy() {
            return Err("`enableHierarchy` is not supported: drf shares the cluster among jobs, and not through a \
                        tree of queues; remove the flag"
                .into());
        }
        Ok(())
    }
}

/// The largest fraction that these amounts are of any of the cluster's resources.
fn dominant_share(amount: impl Fn(Resource) -> f64) -> f64 {
    cluster::allocatable()
        .iter()
        .map(|(resource, total)| amount(resource) / total)
        .fold(0.0, f64::max)
}

/// The job's share once it has the pods that it lacks to run, or one more if it runs. Each counts
/// as the mean of its pending pods.
fn share_once_served(job: &Job) -> f64 {
    let members = job.members();
    let lacking = job.min_member().saturating_sub(members.ready + members.pipelined).max(1);
    let served = f64::from(lacking) / f64::from(members.pending.max(lacking));
    dominant_share(|resource| job.allocated().get(resource) + served * job.pending().get(resource))
}

impl Order for Drf {
    fn job_key(&self, job: &Job) -> Key {
        let allocated = job.allocated();
        // Most jobs that are ordered have nothing yet, and need no look at the cluster.
        vec![if allocated.is_empty() {
            0.0
        } else {
            dominant_share(|resource| allocated.get(resource))
        }]
    }
}

impl Evict for Drf {
    fn offers(&self, purpose: Purpose) -> bool {
        purpose == Purpose::Preempt
    }

    /// It never protects: that would stop a large job of high priority from preempting a small one.
    fn stance(&self, eviction: &Eviction, candidate: &Pod) -> Stance {
        let job = candidate.job();
        if eviction.purpose == Purpose::Reclaim || *job == eviction.asker {
            return Stance::Abstain;
        }
        let left =
            dominant_share(|resource| job.allocated().get(resource) - candidate.request(resource));
        if share_once_served(&eviction.asker) <= left + SHARE_TOLERANCE {
            Stance::Offer
        } else {
            Stance::Abstain
        }
    }
}

scoria_sdk::export!(Drf: Order, Evict);

#[cfg(test)]
mod tests;
