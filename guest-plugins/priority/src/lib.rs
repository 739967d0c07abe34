//! Higher priority goes first, and may preempt lower.

use std::cmp::Ordering;

use scoria_sdk::{Evict, Eviction, Gang, Job, Key, Order, Plugin, Pod, Purpose, Stance};

#[derive(serde::Deserialize)]
struct Priority;

impl Plugin for Priority {}

fn highest_first(priority: i32) -> Key {
    vec![-f64::from(priority)]
}

impl Order for Priority {
    fn job_key(&self, job: &Job) -> Key {
        highest_first(job.priority())
    }

    fn task_key(&self, pod: &Pod) -> Key {
        highest_first(pod.priority())
    }

    fn victim_key(&self, _asker: &Job, pod: &Pod) -> Key {
        vec![pod.job().priority().into(), pod.priority().into()]
    }
}

impl Gang for Priority {
    fn starving(&self, job: &Job) -> bool {
        job.members().pending > 0
    }
}

impl Evict for Priority {
    fn offers(&self, purpose: Purpose) -> bool {
        purpose == Purpose::Preempt
    }

    fn stance(&self, eviction: &Eviction, candidate: &Pod) -> Stance {
        // Between queues, shares decide. Otherwise a queue could keep another's room by raising its priorities.
        if eviction.purpose == Purpose::Reclaim {
            return Stance::Abstain;
        }
        let (theirs, askers) = (candidate.job().priority(), eviction.asker.priority());
        match theirs.cmp(&askers) {
            Ordering::Less => Stance::Offer,
            Ordering::Equal => Stance::Abstain,
            Ordering::Greater => {
                Stance::Protect(format!("its job's priority, {theirs}, is above {askers}"))
            }
        }
    }
}

scoria_sdk::export!(Priority: Order, Gang, Evict);

#[cfg(test)]
mod tests;
