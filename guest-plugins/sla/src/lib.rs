//! Jobs go in order of when their waiting time ends, and one that is overdue is admitted.

use scoria_sdk::{Admit, Job, Key, Order, Plugin, Seconds, Vote, cluster};

#[derive(serde::Deserialize)]
struct Sla {
    #[serde(rename = "sla-waiting-time")]
    waiting_time: Option<Seconds>,
}

impl Plugin for Sla {}

impl Sla {
    /// When the job's waiting time ends. A time of 0 stands for none.
    fn due(&self, job: &Job) -> Option<f64> {
        let own = ["volcano.sh/sla-waiting-time", "sla-waiting-time"].into_iter();
        let own = own.filter_map(|key| job.annotation(key)?.parse().ok());
        let Seconds(wait) = own.chain(self.waiting_time).find(|wait| wait.0 > 0.0)?;
        Some(job.created() + wait)
    }
}

impl Order for Sla {
    fn job_key(&self, job: &Job) -> Key {
        vec![self.due(job).unwrap_or(f64::MAX)]
    }
}

impl Admit for Sla {
    fn enqueueable(&self, job: &Job) -> Vote {
        if self.due(job).is_some_and(cluster::has_reached) { Vote::Permit } else { Vote::Abstain }
    }
}

scoria_sdk::export!(Sla: Order, Admit);

#[cfg(test)]
mod tests;
