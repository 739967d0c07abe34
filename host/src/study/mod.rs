//! Measures a simulated run, and finds what differs between two. `docs/what-if.md` defines each figure.

mod changes;
mod fairness;
mod waits;

use std::collections::BTreeMap;

pub use changes::{Change, ChangedJob, Outcome, changed_jobs};
use serde::Serialize;
pub use waits::{Spread, Waits, percentile, waited};

use crate::ingest::objects::Text;
use crate::simulator::history::{History, PluginCost};
use crate::simulator::report::{FaultReport, Report, ResourceReport, Seconds};

/// The figures of one run.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Measures<'a> {
    /// When the last thing happened, but for the expiry of finished Jobs.
    pub ended_at: Seconds,
    /// How many binds the scheduler decided.
    pub placed: u64,
    /// How many jobs are in each phase at the end.
    pub jobs: BTreeMap<&'a str, usize>,
    /// The use of each resource.
    pub resources: &'a [ResourceReport],
    /// `None` if no node had GPUs.
    pub stranded_gpus: Option<Stranded>,
    /// How long jobs waited.
    pub waits: Waits,
    /// How many pods each action evicted.
    pub evictions: BTreeMap<&'static str, usize>,
    /// From near 0 to 1, which is fair.
    pub fairness: f64,
    /// Each queue's mean share of the resource that it held most of.
    pub queue_shares: BTreeMap<&'a Text, f64>,
    /// What each plugin cost.
    pub plugins: &'a [PluginCost],
    /// How plugins failed.
    pub faults: &'a [FaultReport],
}

/// Free GPUs that the workload cannot use.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Stranded {
    /// Over the run.
    pub mean: f64,
    /// The most at once.
    pub peak: f64,
    /// When the run ended.
    pub at_end: f64,
}

impl<'a> Measures<'a> {
    /// A job that never started has waited until `horizon`, which is the same for runs that are compared.
    pub fn of(report: &'a Report, history: &'a History, horizon: Seconds) -> Self {
        let end = history.end.as_secs_f64();
        let stranded = &history.stranded;
        let jobs = report.jobs.iter().filter(|job| !job.is_missing);
        Self {
            ended_at: Seconds(history.end),
            placed: report.placed,
            jobs: counts(jobs.map(|job| job.last_phase())),
            resources: &report.resources,
            stranded_gpus: (history.gpus.peak() > 0.0).then(|| Stranded {
                mean: stranded.mean(end),
                peak: stranded.peak(),
                at_end: stranded.last(),
            }),
            waits: Waits::of(report, horizon),
            evictions: counts(report.evictions.iter().map(|eviction| eviction.action)),
            fairness: fairness::of(report, history),
            queue_shares: (history.queues.iter())
                .map(|(name, queue)| (name, queue.share.mean(end)))
                .collect(),
            plugins: &history.plugins,
            faults: &report.faults,
        }
    }
}

/// How often each key occurs.
pub fn counts<K: Ord>(keys: impl Iterator<Item = K>) -> BTreeMap<K, usize> {
    let mut counts = BTreeMap::new();
    keys.for_each(|key| *counts.entry(key).or_default() += 1);
    counts
}

/// For each of the report's jobs, the node of each pod that got one, sorted.
pub fn nodes_by_job(report: &Report) -> Vec<Vec<&str>> {
    let mut nodes = vec![Vec::new(); report.jobs.len()];
    for (job, node) in report.pods.iter().filter_map(|pod| pod.job.zip(pod.node.as_deref())) {
        nodes[job].push(node);
    }
    nodes.iter_mut().for_each(|own| own.sort_unstable());
    nodes
}

/// How many evictions each of the report's jobs suffered.
pub fn evictions_by_job(report: &Report) -> Vec<u32> {
    let mut counts = vec![0; report.jobs.len()];
    report.evictions.iter().filter_map(|eviction| eviction.job).for_each(|job| counts[job] += 1);
    counts
}
