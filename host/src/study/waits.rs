//! How long jobs waited for their first pod to be placed.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::ingest::objects::Text;
use crate::simulator::report::{JobReport, Report, Seconds};

/// The least size of each class, and its name.
const BY_GPUS: [(u64, &str); 5] =
    [(0, "no GPU"), (1, "1 GPU"), (2, "2-8 GPUs"), (9, "9-64 GPUs"), (65, "65+ GPUs")];
const BY_PODS: [(u64, &str); 4] =
    [(0, "1 pod"), (2, "2-8 pods"), (9, "9-64 pods"), (65, "65+ pods")];

/// The waits of a run's jobs.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Waits {
    /// `None` if no job had to be started.
    pub all: Option<Spread>,
    /// By queue.
    pub by_queue: BTreeMap<Text, Spread>,
    /// By GPUs, or by pods if no job asks for any. The smallest come first.
    #[serde(serialize_with = "as_map")]
    pub by_size: Vec<(&'static str, Spread)>,
}

fn as_map<S: serde::Serializer>(classes: &[(&str, Spread)], out: S) -> Result<S::Ok, S::Error> {
    out.collect_map(classes.iter().copied())
}

/// The waits of some jobs.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Spread {
    /// How many jobs there are.
    pub jobs: usize,
    /// How many of them never started.
    pub not_started: usize,
    /// The median.
    pub median: Seconds,
    /// The 99th percentile.
    pub p99: Seconds,
}

/// From when to when a job waited; with no end if it still does. `None` for one that came already
/// started or finished.
pub fn waited(job: &JobReport) -> Option<(Seconds, Option<Seconds>)> {
    let submitted = job.submitted_at.filter(|_| !job.is_missing)?;
    if job.started_at.is_some() {
        return job.wait.map(|_| (submitted, job.started_at));
    }
    let end = job.finished_at.or(job.deleted_at);
    end.is_none_or(|end| end > submitted).then_some((submitted, end))
}

impl Waits {
    pub(super) fn of(report: &Report, horizon: Seconds) -> Self {
        let has_gpus = report.jobs.iter().any(|job| job.size.gpus > 0);
        let classes: &[_] = if has_gpus { &BY_GPUS } else { &BY_PODS };
        let mut all = Vec::new();
        let mut by_queue: BTreeMap<&Text, Vec<_>> = BTreeMap::new();
        let mut by_size = vec![Vec::new(); classes.len()];
        for job in &report.jobs {
            let Some((from, to)) = waited(job) else { continue };
            let wait = (Seconds(to.unwrap_or(horizon).0 - from.0), job.started_at.is_none());
            let size = if has_gpus { job.size.gpus } else { job.size.pods };
            all.push(wait);
            by_queue.entry(&job.queue).or_default().push(wait);
            by_size[classes.partition_point(|(least, _)| *least <= size) - 1].push(wait);
        }
        let by_queue = by_queue.into_iter();
        let by_size = classes.iter().zip(by_size);
        Self {
            all: Spread::of(all),
            by_queue: by_queue
                .filter_map(|(name, waits)| Some((name.clone(), Spread::of(waits)?)))
                .collect(),
            by_size: by_size
                .filter_map(|((_, name), waits)| Some((*name, Spread::of(waits)?)))
                .collect(),
        }
    }
}

/// The least of some sorted values that so many in a hundred do not exceed.
pub fn percentile<T: Copy>(sorted: &[T], percent: usize) -> Option<T> {
    sorted.get((sorted.len() * percent).div_ceil(100).checked_sub(1)?).copied()
}

impl Spread {
    /// Each wait says whether its job never started.
    fn of(mut waits: Vec<(Seconds, bool)>) -> Option<Self> {
        waits.sort_unstable();
        let at = |percent| Some(percentile(&waits, percent)?.0);
        let not_started = waits.iter().filter(|(_, never)| *never).count();
        Some(Self { jobs: waits.len(), not_started, median: at(50)?, p99: at(99)? })
    }
}
