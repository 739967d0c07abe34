//! Admits a job only if its namespace's ResourceQuotas have room for its whole minimum.

use scoria_sdk::{Admit, Job, Plugin, QuotaLimit, Refusal, Resource, Vote};

#[derive(serde::Deserialize)]
struct Quotas;

impl Plugin for Quotas {}

impl Admit for Quotas {
    fn enqueueable(&self, job: &Job) -> Vote {
        let is_passed = |limit: &QuotaLimit| {
            limit.asked > 0.0 && limit.used + limit.promised + limit.asked > limit.hard
        };
        let passed = job.quota_limits().into_iter().find(is_passed);
        passed.map_or(Vote::Permit, |limit| Vote::Reject(refusal(&limit)))
    }
}

fn refusal(
    &QuotaLimit { ref quota, ref name, hard, used, promised, asked }: &QuotaLimit,
) -> Refusal {
    let unit = match name.split_once('.').map_or(name.as_str(), |(_, rest)| rest) {
        "cpu" => Resource::CPU,
        bytes
            if ["memory", "ephemeral-storage", "hugepages-"]
                .iter()
                .any(|kind| bytes.starts_with(kind)) =>
        {
            Resource::MEMORY
        }
        _ => Resource::PODS,
    };
    let first =
        if asked <= hard { "Wait for the namespace's other jobs to end" } else { "Ask for less" };
    let [enough, asked, hard, used, promised] =
        [used + promised + asked, asked, hard, used, promised].map(|amount| unit.quantity(amount));
    let message = format!(
        "the job needs {asked} {name} to start, and ResourceQuota {quota} allows {hard}, with {used} in use and {promised} held for admitted jobs"
    );
    Refusal::new("ResourceQuotaExceeded", message)
        .advice(format!("{first}, or raise the quota to {enough}."))
        .until_eased(true)
}

scoria_sdk::export!(Quotas: Admit);

#[cfg(test)]
mod tests;
