//! What `simulate` prints for people. Its length has a bound, whatever the input's size.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::PathBuf;

use super::offline::Run;
use super::page::{Page, counted, listing, or, some_of, span, tally};
use crate::simulator::report::{Cause, JobReport, PodReport, Report};
use crate::study::{nodes_by_job, percentile};

/// With more jobs than this, none is listed.
const MOST_JOBS: usize = 15;
const MOST_ROWS: usize = 10;

pub fn summary(run: &Run, paths: &[PathBuf]) -> Page {
    let (report, mut page) = (&run.report, Page::default());
    if paths.is_empty() {
        page.line("No PATH was given, so this is the example. `scoria simulate --print-example > example.yaml` saves it.");
    }
    page.line(format!(
        "Simulated {} and placed {} in {:.2} s.",
        span(report.ended_at.0),
        counted(report.placed as usize, "pod"),
        run.wall_time.load_seconds + run.wall_time.schedule_seconds
    ));
    skipped(run).into_iter().for_each(|line| page.line(line));
    totals(&mut page, report);
    resources(&mut page, report);
    faults(&mut page, report);
    waiting(&mut page, &report.sorted_jobs(), paths);
    page
}

/// Such as `2 Service, 1 AscendJob`.
pub fn skipped_kinds(run: &Run) -> String {
    listing(run.skipped.iter().map(|(kind, count)| (kind.as_str(), *count)))
}

/// Names what the input has that the run passed over, if there is any.
pub fn skipped(run: &Run) -> Option<String> {
    let kinds = Some(skipped_kinds(run)).filter(|kinds| !kinds.is_empty())?;
    Some(format!("Skipped: {kinds}. Scoria does not read those, and makes no pods for them."))
}

fn totals(page: &mut Page, report: &Report) {
    let jobs: Vec<_> = report.jobs.iter().filter(|job| !job.is_missing).collect();
    page.heading(format!("Jobs:  {}", or(tally(jobs.iter().map(|job| job.last_phase())), "none")));
    page.line(format!(
        "Pods:  {}",
        or(tally(report.pods.iter().map(PodReport::last_phase)), "none")
    ));
    if !report.evictions.is_empty() {
        page.line(format!(
            "Evicted: {}",
            tally(report.evictions.iter().map(|eviction| eviction.action))
        ));
    }
    let mut waits: Vec<_> = jobs.iter().filter_map(|job| job.wait).collect();
    waits.sort_unstable();
    if let [Some(median), Some(high), Some(longest)] =
        [50, 95, 100].map(|percent| percentile(&waits, percent).map(span))
    {
        let started = counted(waits.len(), "job");
        page.line(format!("Waits: median {median}, 95th percentile {high}, longest {longest}, of {started} that started"));
    }
    let strangers =
        report.pods.iter().filter(|pod| pod.cause.is_some() && pod.job.is_none()).count();
    if strangers > 0 {
        page.line(format!("Left to other schedulers: {}. Scoria places those whose schedulerName is volcano or scoria.", counted(strangers, "pod")));
    }
    if (1..=MOST_JOBS).contains(&jobs.len()) {
        each_job(page, report);
    }
}

fn each_job(page: &mut Page, report: &Report) {
    let jobs = report.jobs.iter().zip(nodes_by_job(report)).filter(|(job, _)| !job.is_missing);
    let mut jobs = Vec::from_iter(jobs);
    jobs.sort_by_key(|(job, _)| (&job.namespace, &job.name));
    let rows = jobs.into_iter().map(|(job, nodes)| {
        let [submitted, waited, finished] =
            [job.submitted_at.map(|time| time.0), job.wait, job.finished_at.map(|time| time.0)]
                .map(|time| time.map_or("-".into(), span));
        let (queue, phase) = (job.queue.to_string(), job.last_phase().into());
        let nodes = some_of(&nodes).unwrap_or("-".into());
        [full_name(job), queue, phase, submitted, waited, finished, nodes]
    });
    let headings = ["JOB", "QUEUE", "PHASE", "SUBMITTED", "WAITED", "FINISHED", "NODES"];
    page.line("");
    page.table(0, [headings.map(String::from)].into_iter().chain(rows));
}

fn resources(page: &mut Page, report: &Report) {
    if report.resources.is_empty() {
        return page.heading("There are no nodes. Add Node objects to the input, as `kubectl get nodes -o yaml` prints them.");
    }
    let mut resources: Vec<_> = report.resources.iter().collect();
    resources.sort_by(|a, b| b.mean_share.total_cmp(&a.mean_share));
    let rows = resources.iter().take(MOST_ROWS).map(|resource| {
        let [mean, peak] = [resource.mean_share, resource.peak_share]
            .map(|share| format!("{:.0}%", share * 100.0));
        [
            resource.name.to_string(),
            mean,
            peak,
            format!("{} of {}", resource.requested, resource.allocatable),
        ]
    });
    page.line("");
    page.table(
        0,
        [["RESOURCE", "MEAN USE", "PEAK", "AT THE END"].map(String::from)].into_iter().chain(rows),
    );
    the_rest(page, resources.len(), "resource");
}

fn faults(page: &mut Page, report: &Report) {
    if !report.faults.is_empty() {
        page.heading("Plugin faults:");
    }
    for fault in report.faults.iter().take(MOST_ROWS) {
        page.line(format!(
            "  {}, in {}, {}: {}",
            fault.plugin,
            fault.hook,
            counted(fault.count as usize, "time"),
            fault.message
        ));
    }
    the_rest(page, report.faults.len(), "fault");
}

/// The jobs that wait, in groups that have the same cause, with that of the first. The largest come first.
pub fn alike<'a>(jobs: &[&'a JobReport]) -> Vec<(&'a Cause, Vec<&'a JobReport>)> {
    // Messages name the job's own pods, so equal advice is what makes two reasons the same.
    let mut alike: BTreeMap<_, (&Cause, Vec<&JobReport>)> = BTreeMap::new();
    for (&job, cause) in jobs.iter().filter_map(|job| Some((job, job.waiting.first()?))) {
        let text = if cause.advice.is_empty() { &cause.message } else { &cause.advice };
        alike
            .entry((cause.step, &cause.plugin, &cause.reason, text))
            .or_insert((cause, Vec::new()))
            .1
            .push(job);
    }
    let mut reasons: Vec<_> = alike.into_values().collect();
    reasons.sort_by_key(|(_, jobs)| (Reverse(jobs.len()), &jobs[0].namespace, &jobs[0].name));
    reasons
}

fn waiting(page: &mut Page, jobs: &[&JobReport], paths: &[PathBuf]) {
    let reasons = alike(jobs);
    if reasons.is_empty() {
        return;
    }
    page.heading(format!(
        "Waiting: {}",
        counted(reasons.iter().map(|(_, jobs)| jobs.len()).sum(), "job")
    ));
    for (cause, jobs) in reasons.iter().take(MOST_ROWS) {
        let (job, count) = (jobs[0], jobs.len());
        let others = if count > 1 {
            format!(" and {} like it", counted(count - 1, "job"))
        } else {
            String::new()
        };
        let plugin =
            cause.plugin.as_ref().map(|plugin| format!(" by {plugin}")).unwrap_or_default();
        page.line(format!("  {}{others}, held at {}{plugin}", full_name(job), cause.step));
        for text in [&cause.message, &cause.advice].into_iter().filter(|text| !text.is_empty()) {
            page.line(format!("    {text}"));
        }
    }
    the_rest(page, reasons.len(), "reason");
    let paths = match paths {
        [] => "example.yaml".into(),
        [only] if is_one_word(&only.to_string_lossy()) => only.display().to_string(),
        _ => "PATH...".into(),
    };
    let job = full_name(reasons[0].1[0]);
    page.line(format!(
        "`scoria explain {job} {paths}`, with the same conf and plugins, says more about one job; `-o json` lists them all."
    ));
}

/// Whether a shell takes it as it is.
fn is_one_word(text: &str) -> bool {
    text.chars().all(|own| own.is_alphanumeric() || "/._-".contains(own))
}

fn the_rest(page: &mut Page, rows: usize, noun: &str) {
    if rows > MOST_ROWS {
        page.line(format!(
            "  ... and {}, which `-o json` shows",
            counted(rows - MOST_ROWS, &format!("more {noun}"))
        ));
    }
}

pub fn full_name(job: &JobReport) -> String {
    format!("{}/{}", job.namespace, job.name)
}
