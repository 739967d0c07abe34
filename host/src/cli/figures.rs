//! The figures of one run, or of two side by side, as text. The terminal and the HTML report share them.

use std::collections::{BTreeMap, BTreeSet};

use indicatif::HumanCount;
use serde::Serialize;

use super::offline::Recorded;
use super::page::{counted, listing, or, some_of, span};
use crate::simulator::report::Seconds;
use crate::study::{ChangedJob, Measures, Outcome, Spread};

/// Rows under a title.
#[derive(Serialize)]
pub struct Section {
    pub title: &'static str,
    /// A label, and a cell for each run.
    pub rows: Vec<(String, Vec<String>)>,
}

pub fn measure<'a>(runs: &[&'a Recorded]) -> Vec<Measures<'a>> {
    let horizon = runs.iter().map(|own| Seconds(own.history.end)).max();
    let measure = |own: &&'a Recorded| Some(Measures::of(&own.run.report, &own.history, horizon?));
    runs.iter().filter_map(measure).collect()
}

pub fn sections(runs: &[Measures]) -> Vec<Section> {
    let section = |title, rows: fn(&Measures) -> Vec<(String, String)>| {
        // A row that only one run has gets a dash in the other.
        let (mut labels, mut seen) = (Vec::new(), BTreeSet::new());
        let mut of_run = |run| {
            let rows = rows(run);
            labels.extend(
                rows.iter().map(|row| row.0.clone()).filter(|row| seen.insert(row.clone())),
            );
            BTreeMap::from_iter(rows)
        };
        let cells: Vec<_> = runs.iter().map(&mut of_run).collect();
        let row = |label: String| {
            let cells = cells.iter().map(|run| run.get(&label).cloned().unwrap_or("-".into()));
            let cells = cells.collect();
            (label, cells)
        };
        Section { title, rows: labels.into_iter().map(row).collect() }
    };
    let sections = [
        section("Outcome", outcome),
        section("Use: mean, peak", usage),
        section("Waits: median, 99th percentile", |run| {
            let by_size = run.waits.by_size.iter().map(|(size, spread)| waits(size, spread));
            run.waits.all.iter().map(|spread| waits("all jobs", spread)).chain(by_size).collect()
        }),
        section("Waits by queue", |run| {
            run.waits.by_queue.iter().map(|(queue, spread)| waits(queue, spread)).collect()
        }),
        section("Queue shares: mean", |run| {
            let shares = run.queue_shares.iter();
            shares.map(|(queue, share)| (queue.to_string(), percent(*share))).collect()
        }),
        section("Plugins: time, calls", plugins),
    ];
    sections.into_iter().filter(|section| !section.rows.is_empty()).collect()
}

fn outcome(run: &Measures) -> Vec<(String, String)> {
    let rows = [
        ("ended at", span(run.ended_at.0)),
        ("pods placed", HumanCount(run.placed).to_string()),
        ("jobs", or(listing(run.jobs.clone()), "none")),
        ("evictions", or(listing(run.evictions.clone()), "none")),
        ("fairness, 0 to 1", format!("{:.3}", run.fairness)),
    ];
    rows.map(|(label, value)| (label.into(), value)).into()
}

fn usage(run: &Measures) -> Vec<(String, String)> {
    let resources = run.resources.iter().map(|resource| {
        let [mean, peak] = [resource.mean_share, resource.peak_share].map(percent);
        (resource.name.to_string(), format!("{mean}, {peak}"))
    });
    let stranded = (run.stranded_gpus.iter())
        .map(|gpus| ("stranded GPUs".into(), format!("{:.1}, {:.1}", gpus.mean, gpus.peak)));
    resources.chain(stranded).collect()
}

fn waits(label: &str, spread: &Spread) -> (String, String) {
    let mut text = format!("{}, {}", span(spread.median.0), span(spread.p99.0));
    if spread.not_started > 0 {
        let [some, all] = [spread.not_started, spread.jobs].map(|count| HumanCount(count as u64));
        text += &format!(" ({some} of {all} not started)");
    }
    (label.into(), text)
}

fn plugins(run: &Measures) -> Vec<(String, String)> {
    let rows = run.plugins.iter().map(|plugin| {
        let mut text = format!("{:.1} ms, {}", plugin.seconds * 1e3, HumanCount(plugin.calls));
        if plugin.faults > 0 {
            text += &format!(" ({})", counted(plugin.faults as usize, "fault"));
        }
        (plugin.name.to_string(), text)
    });
    rows.collect()
}

fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}

/// The job, how it changed, and its outcomes in A and B.
pub fn change_row(job: &ChangedJob) -> [String; 4] {
    let [a, b] = [&job.a, &job.b].map(|outcome| describe(outcome.as_ref()));
    [format!("{}/{}", job.namespace, job.name), job.change.words().into(), a, b]
}

/// Such as `Completed, 5m to 1h, on gpu-1 +2`.
fn describe(outcome: Option<&Outcome>) -> String {
    let Some(outcome) = outcome else { return "gone".into() };
    let mut parts = vec![outcome.phase.to_owned()];
    parts.extend(outcome.started_at.map(|start| match outcome.finished_at {
        Some(finish) => format!("{} to {}", span(start.0), span(finish.0)),
        None => format!("from {}", span(start.0)),
    }));
    parts.extend(some_of(&outcome.nodes).map(|nodes| format!("on {nodes}")));
    parts.extend((outcome.evicted > 0).then(|| format!("{} evicted", outcome.evicted)));
    parts.join(", ")
}
