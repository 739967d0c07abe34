//! The import `quotas`.

use wasmtime::Result;

use super::{Context, number};
use crate::sandbox::bindings::quotas;
use crate::snapshot::JobId;

impl quotas::Host for Context {
    fn limits(&mut self, job: u32) -> Result<Vec<quotas::QuotaLimit>> {
        self.reads.state.note_totals(true);
        let limits = self.job_in_full(job)?.0.quota_limits(JobId(job)).into_iter();
        let limits = limits.map(|limit| quotas::QuotaLimit {
            quota: limit.quota.into(),
            name: limit.name.into(),
            hard: number(limit.hard),
            used: number(limit.used),
            promised: number(limit.promised),
            asked: number(limit.asked),
        });
        Ok(limits.collect())
    }
}
