//! The jobs whose outcome differs between two runs.

use std::cmp::{Ordering, Reverse};
use std::collections::BTreeMap;

use serde::Serialize;

use super::{evictions_by_job, nodes_by_job};
use crate::simulator::report::{Report, Seconds};

/// A job's outcome in runs A and B.
#[derive(Serialize)]
pub struct ChangedJob<'a> {
    /// Its namespace.
    pub namespace: &'a str,
    /// Its name.
    pub name: &'a str,
    /// The weightiest way in which B differs.
    pub change: Change,
    /// `None` if the job has left no trace in that run.
    pub a: Option<Outcome<'a>>,
    /// The same of B.
    pub b: Option<Outcome<'a>>,
}

/// How a job fares in B. The weightiest come first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
#[expect(missing_docs, reason = "`words` says it")]
pub enum Change {
    NoLongerStarts,
    NowStarts,
    Evictions,
    Phase,
    StartsLater,
    StartsSooner,
    Finish,
    Nodes,
}

impl Change {
    /// For people.
    pub fn words(self) -> &'static str {
        match self {
            Self::NoLongerStarts => "no longer starts",
            Self::NowStarts => "now starts",
            Self::Evictions => "evicted more or less",
            Self::Phase => "in another phase",
            Self::StartsLater => "starts later",
            Self::StartsSooner => "starts sooner",
            Self::Finish => "ends at another time",
            Self::Nodes => "on other nodes",
        }
    }
}

/// What became of a job.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Outcome<'a> {
    /// At the end.
    pub phase: &'a str,
    /// When its first pod got a node.
    pub started_at: Option<Seconds>,
    /// When it reached a phase that ends it.
    pub finished_at: Option<Seconds>,
    /// How many of its pods were evicted.
    pub evicted: u32,
    /// The node of each pod that got one, sorted.
    pub nodes: Vec<&'a str>,
    /// Why it waits, or why it stopped.
    pub message: Option<&'a str>,
}

/// Namespace, name, kind, and which of the jobs that had them it is.
type Key<'a> = (&'a str, &'a str, &'a str, usize);

fn outcomes(report: &Report) -> BTreeMap<Key<'_>, Outcome<'_>> {
    let mut outcomes = BTreeMap::new();
    let mut namesakes = foldhash::HashMap::default();
    let jobs = report.jobs.iter().zip(nodes_by_job(report));
    for ((job, nodes), evicted) in jobs.zip(evictions_by_job(report)) {
        let name = (job.namespace.as_str(), job.name.as_str(), job.kind);
        let turn = *namesakes.entry(name).and_modify(|turn| *turn += 1).or_insert(0);
        let outcome = Outcome {
            phase: job.last_phase(),
            started_at: job.started_at,
            finished_at: job.finished_at,
            evicted,
            nodes,
            message: job.message.as_deref(),
        };
        outcomes.insert((name.0, name.1, name.2, turn), outcome);
    }
    outcomes
}

fn change(a: &Outcome, b: &Outcome) -> Option<Change> {
    Some(match (a.started_at, b.started_at) {
        (Some(_), None) => Change::NoLongerStarts,
        (None, Some(_)) => Change::NowStarts,
        _ if a.evicted != b.evicted => Change::Evictions,
        _ if a.phase != b.phase => Change::Phase,
        (before, after) => match after.cmp(&before) {
            Ordering::Greater => Change::StartsLater,
            Ordering::Less => Change::StartsSooner,
            Ordering::Equal if a.finished_at != b.finished_at => Change::Finish,
            Ordering::Equal if a.nodes != b.nodes => Change::Nodes,
            Ordering::Equal => return None,
        },
    })
}

/// In order of their kind of change, and then of how far their start has moved.
pub fn changed_jobs<'a>(a: &'a Report, b: &'a Report) -> Vec<ChangedJob<'a>> {
    let mut pairs: BTreeMap<Key, [Option<Outcome>; 2]> = BTreeMap::new();
    for (side, report) in [a, b].into_iter().enumerate() {
        for (key, outcome) in outcomes(report) {
            pairs.entry(key).or_default()[side] = Some(outcome);
        }
    }
    let changed = pairs.into_iter().filter_map(|((namespace, name, ..), [a, b])| {
        let change = match (&a, &b) {
            (Some(a), Some(b)) => change(a, b)?,
            // A plain pod's PodGroup goes with it, and only an eviction differs from run to run.
            _ => Change::Evictions,
        };
        Some(ChangedJob { namespace, name, change, a, b })
    });
    let mut changed: Vec<_> = changed.collect();
    changed.sort_by_key(|job| {
        let [a, b] = [&job.a, &job.b].map(|outcome| outcome.as_ref()?.started_at);
        (job.change, Reverse(a.zip(b).map(|(a, b)| (b.0 - a.0).abs())))
    });
    changed
}
