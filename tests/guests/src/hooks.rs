//! The exports, and the malformed answers that each family can give.

use crate::bindings::exports::scoria::plugin::{
    admit, evict, filter, gang, hold, lifecycle, order, score,
};
use crate::bindings::scoria::plugin::types::{Amount, Reach, Refusal};
use crate::bindings::scoria::plugin::{jobs, nodes, pods};
use crate::deeds::{ARGUMENTS, Deed, Family, baked, chosen, misbehave};

/// Items in an answer that is too large.
const HUGE: usize = 4 << 20;
const PODS: u32 = 2;

pub struct Misbehaving;

fn shout() -> String {
    "\x1b[2J\nLOUD ".repeat(1000)
}

impl lifecycle::Guest for Misbehaving {
    fn configure(settings: lifecycle::Settings) -> Result<lifecycle::Description, String> {
        let given = if settings.arguments == "{}" { baked() } else { &settings.arguments };
        let arguments = serde_json::from_str(given).map_err(|e| e.to_string())?;
        ARGUMENTS.get_or_init(|| arguments);
        let notes = match misbehave(Family::Lifecycle, &[]) {
            Some(Deed::Huge) => vec!["x".repeat(HUGE)],
            Some(Deed::Shout) => return Err(shout()),
            _ => Vec::new(),
        };
        Ok(lifecycle::Description { name: "misbehaving".into(), version: "1".into(), notes })
    }
}

impl order::Guest for Misbehaving {
    fn job_keys(jobs: Vec<u32>) -> Option<order::Keys> {
        let (keys, length, number) = match misbehave(Family::Order, &jobs) {
            Some(Deed::Huge) => (HUGE, 0, 0.0),
            Some(Deed::WrongLength) => (jobs.len() + 1, 1, 0.0),
            Some(Deed::OutOfRange) => (jobs.len(), 33, 0.0),
            Some(Deed::Nan) => (jobs.len(), 1, f64::NAN),
            _ => (jobs.len(), 1, 0.0),
        };
        let numbers = vec![number; keys * usize::from(length)];
        Some(order::Keys { lengths: vec![length; keys], numbers })
    }

    fn queue_keys(_: Vec<u32>) -> Option<order::Keys> {
        None
    }

    fn queues_moved_by(_: u32) -> Option<Vec<u32>> {
        None
    }

    fn task_keys(_: Vec<u32>) -> Option<order::Keys> {
        None
    }

    fn victim_keys(_: u32, _: Vec<u32>) -> Option<order::Keys> {
        None
    }
}

impl admit::Guest for Misbehaving {
    fn valid(job: u32) -> Option<admit::Vote> {
        let refusal = |text: String| Refusal {
            reason: text.clone(),
            message: text.clone(),
            advice: text,
            more_nodes_help: false,
            until_eased: true,
            lacks: None,
        };
        Some(match misbehave(Family::Admit, &[job]) {
            Some(Deed::Huge) => admit::Vote::Reject(refusal("x".repeat(HUGE))),
            Some(Deed::OutOfRange) => admit::Vote::LastResort,
            Some(Deed::Shout) => admit::Vote::Reject(refusal(shout())),
            _ => admit::Vote::Permit,
        })
    }

    fn enqueueable(_: u32) -> Option<admit::Vote> {
        None
    }

    fn overused(_: u32) -> Option<admit::Vote> {
        None
    }

    fn allocatable(_: u32, _: Vec<Amount>) -> Option<admit::Vote> {
        None
    }

    fn may_reclaim(_: u32, _: Vec<Amount>) -> Option<admit::Vote> {
        None
    }
}

impl gang::Guest for Misbehaving {
    fn shortfall(job: u32) -> gang::Need {
        let (members, roles) = match misbehave(Family::Gang, &[job]) {
            Some(Deed::Huge) => (0, vec![0; HUGE]),
            Some(Deed::WrongLength) => (0, vec![0; 7]),
            Some(Deed::OutOfRange) => (u32::MAX, vec![u32::MAX]),
            _ => (0, Vec::new()),
        };
        gang::Need { members, roles }
    }

    fn starving(_: u32) -> Option<bool> {
        None
    }
}

impl filter::Guest for Misbehaving {
    fn checks() -> Vec<String> {
        vec!["check".into()]
    }

    fn run_check(_: u32, pod: u32, nodes: Vec<u32>) -> filter::Answer {
        let deed = misbehave(Family::Filter, &[pods::job(pod)]);
        let (count, verdict) = match deed {
            Some(Deed::Huge) => (HUGE, 0),
            Some(Deed::WrongLength) => (nodes.len() + 1, 0),
            Some(Deed::OutOfRange) => (nodes.len(), 2),
            Some(Deed::Shout) => (nodes.len(), 1),
            Some(Deed::CapWithFalseReach | Deed::CapWithTrueReach) => {
                (nodes.len(), u8::from(nodes::requested(PODS).iter().sum::<f64>() >= 2.0))
            }
            _ => (nodes.len(), 0),
        };
        let reach =
            if deed == Some(Deed::CapWithTrueReach) { Reach::Everywhere } else { Reach::Local(0) };
        let reasons = vec![filter::Reason { text: shout(), resolvable: true }];
        filter::Answer { verdicts: filter::Verdicts::Listed(vec![verdict; count]), reasons, reach }
    }
}

impl score::Guest for Misbehaving {
    fn terms() -> Vec<score::Term> {
        let (count, weight) = match misbehave(Family::Lifecycle, &[]) {
            Some(Deed::WrongLength) => (33, 1.0),
            Some(Deed::OutOfRange) => (1, 1e10),
            Some(Deed::Nan) => (1, f64::NAN),
            _ => (1, 1.0),
        };
        vec![score::Term { name: "last".into(), weight, scale: score::Scale::Raw }; count]
    }

    fn run_term(_: u32, pod: u32, nodes: Vec<u32>) -> score::Answer {
        let values = match misbehave(Family::Score, &[pods::job(pod)]) {
            Some(Deed::Huge) => vec![0.0; HUGE],
            Some(Deed::WrongLength) => vec![0.0; nodes.len() + 1],
            Some(Deed::OutOfRange) => vec![1e19; nodes.len()],
            Some(Deed::Nan) => vec![f64::NAN; nodes.len()],
            _ => {
                let by_name = nodes::present();
                let rank = |node| by_name.iter().take_while(|own| *own != node).count() as f64;
                nodes.iter().map(rank).collect()
            }
        };
        score::Answer { values: score::Values::Listed(values), reach: Reach::Everywhere }
    }
}

impl evict::Guest for Misbehaving {
    fn offers(_: evict::Purpose) -> bool {
        true
    }

    fn judge(_: evict::Purpose, _: bool, asker: u32, candidates: Vec<u32>) -> Vec<evict::Stance> {
        let (count, stance) = match misbehave(Family::Evict, &[asker]) {
            Some(Deed::Huge) => (candidates.len(), evict::Stance::Protect("x".repeat(HUGE))),
            Some(Deed::WrongLength) => (candidates.len() + 1, evict::Stance::Offer),
            _ => (candidates.len(), evict::Stance::Offer),
        };
        vec![stance; count]
    }
}

impl hold::Guest for Misbehaving {
    fn wants_hold(waiter: hold::Waiter) -> hold::Claim {
        // Its answer has no list, so it gives the host too much by way of an import.
        if misbehave(Family::Hold, &[waiter.job]) == Some(Deed::Huge) {
            jobs::label(waiter.job, &"x".repeat(HUGE));
        }
        if chosen(Family::Hold).is_some() { hold::Claim::InTurn } else { hold::Claim::No }
    }

    fn lasting_owners() -> Vec<String> {
        Vec::new()
    }

    fn may_borrow(_: u32, _: Option<f64>, _: u32) -> bool {
        false
    }
}
