//! Holds room, as it frees up, for a job that has waited long or has lost a member. It never evicts.

use scoria_sdk::cluster::{self, has_reached};
use scoria_sdk::{Claim, History, Hold, Job, Plugin, Seconds};

#[derive(serde::Deserialize)]
#[serde(default)]
struct Reserve {
    /// How long a job waits before its turn.
    #[serde(rename = "reserve.wait")]
    wait: Seconds,
    /// How long a hold lasts with no pod ending on its nodes.
    #[serde(rename = "reserve.lapse")]
    lapse: Seconds,
    /// How long a gang that lost a member has first claim.
    #[serde(rename = "reserve.urgent")]
    urgent: Seconds,
}

impl Default for Reserve {
    fn default() -> Self {
        Self { wait: Seconds(300.0), lapse: Seconds(3600.0), urgent: Seconds(600.0) }
    }
}

impl Plugin for Reserve {}

impl Hold for Reserve {
    fn wants_hold(&self, job: &Job, history: History) -> Claim {
        let urgent_until = history.broken_at.map(|broken| broken + self.urgent.0);
        if urgent_until.is_some_and(|end| !has_reached(end)) {
            return Claim::Urgent;
        }
        let turn = urgent_until.unwrap_or_else(|| job.created()) + self.wait.0;
        let has_lapsed =
            || history.gained_at.is_some_and(|gained| has_reached(gained + self.lapse.0));
        if has_reached(turn) && !has_lapsed() { Claim::InTurn } else { Claim::No }
    }

    fn lasting_owners(&self) -> Vec<String> {
        ["ReplicaSet", "StatefulSet", "DaemonSet"].map(String::from).into()
    }

    fn may_borrow(&self, holder: &Job, expected: Option<f64>, borrower: &Job) -> bool {
        let ends_by =
            |expected| borrower.deadline().is_some_and(|run| cluster::now() + run <= expected);
        borrower.priority() > holder.priority() || expected.is_some_and(ends_by)
    }
}

scoria_sdk::export!(Reserve: Hold);

#[cfg(test)]
mod tests;
