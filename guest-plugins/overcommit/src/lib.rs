//! Admits jobs while their minimums, with all that runs, fit in a multiple of the cluster.

use scoria_sdk::{Admit, Job, Plugin, Refusal, Setup, Vote, cluster, within};

const DEFAULT_FACTOR: f64 = 1.2;

#[derive(serde::Deserialize)]
#[serde(default)]
struct Overcommit {
    #[serde(rename = "overcommit-factor")]
    factor: f64,
}

impl Default for Overcommit {
    fn default() -> Self {
        Self { factor: DEFAULT_FACTOR }
    }
}

impl Plugin for Overcommit {
    fn configure(&mut self, setup: &mut Setup) -> Result<(), String> {
        if self.factor < 1.0 {
            setup.note(format!("`overcommit-factor` is below 1, so {DEFAULT_FACTOR} is used"));
            self.factor = DEFAULT_FACTOR;
        }
        Ok(())
    }
}

impl Admit for Overcommit {
    fn enqueueable(&self, job: &Job) -> Vote {
        let (total, requested, held) =
            (cluster::allocatable(), cluster::requested(), cluster::held());
        for (resource, asked) in job.unmet_minimum().beyond_pods() {
            let (total, requested, held) =
                (total.get(resource), requested.get(resource), held.get(resource));
            let limit = total * self.factor;
            if within(requested + held + asked, limit) {
                continue;
            }
            let is_offered = total > 0.0;
            let lacking = requested + held + asked - limit;
            let [left, total, requested, held] =
                [(limit - requested - held).max(0.0), total, requested, held]
                    .map(|amount| resource.quantity(amount));
            let message = format!(
                "the job needs {} to start, and {left} is left to admit: the cluster has {total}, overcommitted \
                 {} times, with {requested} in use and {held} held for admitted jobs",
                resource.describe(asked),
                self.factor,
            );
            let advice = if !is_offered {
                "No node offers that resource: check its name, or add a node that has it."
            } else if within(asked, limit) {
                "Wait for other jobs to end, add nodes, or raise overcommit-factor."
            } else {
                "Add nodes, or ask for less."
            };
            let refusal = Refusal::new("ClusterOvercommitted", message)
                .advice(advice)
                .lacking(resource, lacking);
            return Vote::Reject(refusal.more_nodes_help(true).until_eased(true));
        }
        Vote::Permit
    }
}

scoria_sdk::export!(Overcommit: Admit);

#[cfg(test)]
mod tests;
