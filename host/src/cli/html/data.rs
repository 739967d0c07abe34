//! What the page is drawn from. `page.js` has the same types.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use super::chart::{ALARM, Axes, Chart, Colour, Line, PALETTE, draw};
use crate::cli::figures::{Section, change_row, measure, sections};
use crate::cli::offline::Recorded;
use crate::cli::summary::{alike, full_name, skipped_kinds};
use crate::ingest::devices::is_gpu;
use crate::simulator::history::{Floor, History, Series};
use crate::simulator::report::{Cause, FaultReport, JobReport, Report, Seconds};
use crate::study::{ChangedJob, evictions_by_job, waited};

#[derive(Serialize)]
pub struct Page<'a> {
    inputs: Vec<String>,
    /// What was passed over in them, or empty.
    skipped: String,
    /// When the longer run ended.
    horizon: f64,
    sections: Vec<Section>,
    /// The queues that have a colour of their own.
    queues: Vec<(&'a str, Colour)>,
    runs: Vec<Run<'a>>,
    /// Name, change, and the outcomes in A and B.
    changed: Vec<[String; 4]>,
}

#[derive(Serialize)]
struct Run<'a> {
    policy: &'a str,
    usage: Chart<'a>,
    shares: Chart<'a>,
    load: Chart<'a>,
    jobs: Vec<Job<'a>>,
    /// Each cause, with the jobs that wait for it or its like.
    waiting: Vec<(&'a Cause, Vec<String>)>,
    faults: &'a [FaultReport],
    floors: &'a [Floor],
}

/// Name, queue, phase; pods, GPUs, evictions; and when it came, started and ended. A list keeps the
/// file small.
#[derive(Serialize)]
struct Job<'a>(String, &'a str, &'a str, [u64; 3], [Option<Seconds>; 3]);

pub fn page<'a>(
    paths: &[PathBuf],
    runs: &[&'a Recorded],
    changed: &[ChangedJob],
) -> Result<Page<'a>> {
    let horizon = runs.iter().map(|own| own.history.end.as_secs_f64()).fold(0.0, f64::max);
    let queues = coloured_queues(runs, horizon);
    let loads: Vec<_> = runs.iter().map(|own| load(&own.run.report)).collect();
    let highest =
        |series: &mut dyn Iterator<Item = &Series>| series.map(Series::peak).fold(0.0, f64::max);
    let shares =
        &mut runs.iter().flat_map(|own| own.history.queues.values()).map(|queue| &queue.share);
    let percent = |top: f64| Axes { end: horizon, top: 100.0 * top, unit: "%" };
    let of_shares = percent(highest(shares));
    let of_load = Axes { end: horizon, top: highest(&mut loads.iter().flatten()), unit: "" };

    let run = |(own, [running, waiting]): (&&'a Recorded, &[Series; 2])| {
        let Recorded { policy, run, history } = *own;
        let shares = queues.iter().filter_map(|&(name, colour)| {
            Some(Line { name, colour, series: &history.queues.get(name)?.share, scale: 100.0 })
        });
        let load = [("running", PALETTE[0], running), ("waiting", ALARM, waiting)]
            .map(|(name, colour, series)| Line { name, colour, series, scale: 1.0 });
        let waiting = alike(&run.report.sorted_jobs()).into_iter();
        anyhow::Ok(Run {
            policy,
            usage: draw(
                &usage(history),
                percent(highest(&mut history.resources.values()).max(1.0)),
            )?,
            shares: draw(&shares.collect::<Vec<_>>(), of_shares)?,
            load: draw(&load, of_load)?,
            jobs: jobs(&run.report),
            waiting: waiting
                .map(|(cause, jobs)| (cause, jobs.into_iter().map(full_name).collect()))
                .collect(),
            faults: &run.report.faults,
            floors: &history.floors,
        })
    };
    Ok(Page {
        inputs: paths.iter().map(|path| path.display().to_string()).collect(),
        skipped: skipped_kinds(&runs[0].run),
        horizon,
        sections: sections(&measure(runs)),
        runs: runs.iter().zip(&loads).map(run).collect::<Result<_>>()?,
        queues,
        changed: changed.iter().map(change_row).collect(),
    })
}

fn seconds(time: Seconds) -> f64 {
    time.0.as_secs_f64()
}

/// The queues that held the most.
fn coloured_queues<'a>(runs: &[&'a Recorded], horizon: f64) -> Vec<(&'a str, Colour)> {
    let mut held: BTreeMap<&str, f64> = BTreeMap::new();
    for (name, queue) in runs.iter().flat_map(|own| &own.history.queues) {
        *held.entry(name).or_default() += queue.share.mean(horizon);
    }
    let mut held = Vec::from_iter(held);
    held.sort_by(|a, b| b.1.total_cmp(&a.1));
    held.into_iter().map(|(name, _)| name).zip(PALETTE).collect()
}

/// GPUs, cpu and memory come first, and then what else was ever requested.
fn usage(history: &History) -> Vec<Line<'_, '_>> {
    let rank = |name: &str| (!is_gpu(name), !["cpu", "memory"].contains(&name));
    let mut resources: Vec<_> = history.resources.iter().collect();
    resources.retain(|(name, series)| rank(name) != (true, true) || series.peak() > 0.0);
    resources.sort_by_key(|(name, _)| rank(name));
    let lines = resources.into_iter().zip(PALETTE);
    let lines = lines.map(|((name, series), colour)| Line { name, colour, series, scale: 100.0 });
    let stranded = Some(history.gpus.peak()).filter(|gpus| *gpus > 0.0).map(|gpus| Line {
        name: "stranded GPUs",
        colour: ALARM,
        series: &history.stranded,
        scale: 100.0 / gpus,
    });
    lines.chain(stranded).collect()
}

fn end_of(job: &JobReport) -> Option<Seconds> {
    job.finished_at.or(job.deleted_at)
}

/// How many jobs ran, and how many waited.
fn load(report: &Report) -> [Series; 2] {
    let span = |(from, to): (Seconds, Option<Seconds>)| (seconds(from), to.map(seconds));
    let running = report.jobs.iter().filter_map(|job| Some((job.started_at?, end_of(job))));
    let waiting = report.jobs.iter().filter_map(waited);
    [Series::counting(running.map(span)), Series::counting(waiting.map(span))]
}

/// In order of arrival.
fn jobs(report: &Report) -> Vec<Job<'_>> {
    let jobs = report.jobs.iter().zip(evictions_by_job(report)).filter(|(job, _)| !job.is_missing);
    let mut jobs: Vec<_> = jobs.collect();
    jobs.sort_by_key(|(job, _)| (job.submitted_at, &job.namespace, &job.name));
    let rows = jobs.into_iter().map(|(job, evicted)| {
        let counts = [job.size.pods, job.size.gpus, evicted.into()];
        let times = [job.submitted_at, job.started_at, end_of(job)];
        Job(full_name(job), &job.queue, job.last_phase(), counts, times)
    });
    rows.collect()
}
