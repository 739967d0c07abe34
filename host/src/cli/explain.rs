//! `scoria explain`.

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use jiff::SignedDuration;

use super::Refused;
use super::offline::RunFlags;
use super::page::{Page, counted, listing, or, span, tally};
use super::summary::{full_name, skipped};
use crate::cluster::Access;
use crate::policy::{NodeScore, ScoreSheet};
use crate::simulator::report::{Cause, EvictionReport, JobReport, PodReport, Report};

/// Of a job's placed pods, so many are shown.
const MOST_PODS: usize = 8;

#[derive(clap::Args)]
pub struct Arguments {
    /// A Volcano Job, a PodGroup or a pod
    #[arg(value_name = "[NAMESPACE/]JOB")]
    job: String,
    /// YAML or JSON files, folders, a snapshot, or - for standard input [default: the live cluster]
    #[arg(value_name = "PATH", conflicts_with = "Access")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    run: RunFlags,
    #[command(flatten, next_help_heading = "For the live cluster")]
    access: Access,
}

/// The time that an explanation speaks of.
#[derive(Clone, Copy)]
enum Moment {
    /// The end of a simulation.
    End(SignedDuration),
    /// The present of a live cluster, in which nothing is placed for real.
    Now,
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::End(time) => write!(f, "at {}", span(*time)),
            Self::Now => f.write_str("now"),
        }
    }
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let job = Path::new(&arguments.job);
    if job.is_file()
        && arguments
            .paths
            .last()
            .map_or(job.extension().is_some(), |path| !path.exists() && path != "-")
    {
        return Err(Refused("the job comes first: scoria explain JOB PATH...".into()).into());
    }
    let (namespace, name) = match arguments.job.split_once('/') {
        Some((namespace, name)) => (Some(namespace), name),
        None => (None, arguments.job.as_str()),
    };
    let (report, end, skipped) = if arguments.paths.is_empty() {
        (arguments.run.inspect(&arguments.access, name)?, Moment::Now, None)
    } else {
        let run = arguments.run.simulate(&arguments.paths, name)?;
        let (end, skipped) = (Moment::End(run.report.ended_at.0), skipped(&run));
        (run.report, end, skipped)
    };
    let namespace = namespace.map_or_else(|| namespace_of(&report, name), Ok)?;

    let mut page = Page::default();
    let jobs = report.jobs.iter().enumerate();
    let jobs = jobs.filter(|(_, job)| job.namespace == namespace && is_named(job, name));
    let pod = report.pods.iter().find(|pod| pod.namespace == namespace && pod.name == name);
    // Of Jobs that had the same name, the one that still exists, else the last.
    if let Some((row, job)) =
        jobs.max_by_key(|(_, job)| (job.deleted_at.is_none(), job.kind == "Job"))
    {
        let pods: Vec<_> = report.pods.iter().filter(|pod| pod.job == Some(row)).collect();
        explain_job(&mut page, end, job, &pods);
        explain_evictions(&mut page, &report, row);
    } else if let Some(pod) = pod {
        explain_pod(&mut page, &report, end, pod);
    } else {
        let when = match end {
            Moment::End(_) if arguments.run.course.until.is_some() => {
                format!("{end}, where --until stops the run")
            }
            Moment::End(_) => format!("when the run ends, {end}"),
            Moment::Now => "in the cluster".into(),
        };
        let guess = nearest(&report, name).map(|job| format!("; did you mean {}?", full_name(job)));
        let skipped = skipped.map(|line| format!(" {line}")).unwrap_or_default();
        let why = format!(
            "there is no Job, PodGroup or pod {namespace}/{name} {when}{}{skipped}",
            guess.as_deref().unwrap_or(".")
        );
        return Err(Refused(why).into());
    }
    skipped.into_iter().for_each(|line| page.heading(line));
    Ok(page.print()?)
}

fn is_named(job: &JobReport, name: &str) -> bool {
    job.name == name || job.group == name
}

/// The job of this name in another namespace, or one that it may be a slip for.
fn nearest<'a>(report: &'a Report, name: &str) -> Option<&'a JobReport> {
    let jobs = report.sorted_jobs().into_iter();
    let near = jobs.map(|job| (strsim::osa_distance(&job.name, name), job));
    let (distance, job) = near.min_by_key(|(distance, _)| *distance)?;
    (distance <= name.len() / 3).then_some(job)
}

/// `default`, unless the name occurs only in one other namespace.
fn namespace_of<'a>(report: &'a Report, name: &str) -> Result<&'a str, Refused> {
    let of_jobs =
        report.jobs.iter().filter(|job| is_named(job, name)).map(|job| job.namespace.as_str());
    let of_pods =
        report.pods.iter().filter(|pod| pod.name == name).map(|pod| pod.namespace.as_str());
    let found = Vec::from_iter(of_jobs.chain(of_pods).collect::<BTreeSet<_>>());
    match found[..] {
        [only] => Ok(only),
        [first, second, ..] if !found.contains(&"default") => Err(Refused(format!(
            "{name} is in several namespaces; write {first}/{name} or {second}/{name}, say"
        ))),
        _ => Ok("default"),
    }
}

fn explain_job(page: &mut Page, end: Moment, job: &JobReport, pods: &[&PodReport]) {
    let title = format!("{} {}/{}", job.kind, job.namespace, job.name);
    page.line(match job.deleted_at {
        _ if job.is_missing => format!("{title} does not exist {end}."),
        Some(time) => {
            format!("{title} was {} when it was deleted, at {}.", job.phase, span(time.0))
        }
        None if job.queue.is_empty() => format!("{title} is {} {end}.", job.phase),
        None => format!("{title}, in queue {}, is {} {end}.", job.queue, job.phase),
    });
    let tasks = job.task_status_count.iter().map(|(task, counts)| {
        (
            format!("Task {task}"),
            listing(counts.iter().map(|&(phase, count)| (phase, count as usize))),
        )
    });
    let all = job
        .task_status_count
        .is_empty()
        .then(|| ("Pods".into(), tally(pods.iter().map(|pod| pod.last_phase()))));
    let counts = tasks.chain(all).map(|(what, pods)| [format!("{what}:"), or(pods, "no pods")]);
    let facts = [
        ("Waited:", job.wait.map(span)),
        ("Retries:", (job.retry_count > 0).then(|| job.retry_count.to_string())),
        ("Stopped:", job.message.clone().filter(|_| job.waiting.is_empty())),
    ];
    page.table(
        2,
        counts.chain(facts.into_iter().filter_map(|(label, value)| Some([label.into(), value?]))),
    );

    for cause in &job.waiting {
        let held = pods.iter().filter(|pod| {
            pod.cause
                .as_ref()
                .is_some_and(|own| Arc::ptr_eq(own, cause) || own.message == cause.message)
        });
        let held: Vec<_> = held.collect();
        page.heading(match held[..] {
            [] => "It waits.".into(),
            [only] => format!("Pod {} waits.", only.name),
            [first, ..] => format!("{} wait, such as {}.", counted(held.len(), "pod"), first.name),
        });
        explain_cause(page, cause);
    }
    let placed: Vec<_> = pods.iter().filter(|pod| pod.node.is_some()).collect();
    placed.iter().take(MOST_PODS).for_each(|pod| explain_placement(page, end, pod));
    if placed.len() > MOST_PODS {
        page.heading(format!(
            "... and {}; explain one by its own name.",
            counted(placed.len() - MOST_PODS, "more placed pod")
        ));
    }
}

fn explain_evictions(page: &mut Page, report: &Report, row: usize) {
    let name = full_name(&report.jobs[row]);
    let concerns = |own: &&EvictionReport| own.asker == name || own.job == Some(row);
    let evictions: Vec<_> = report.evictions.iter().filter(concerns).collect();
    if evictions.is_empty() {
        return;
    }
    page.heading(format!("{}, for it or of its pods:", counted(evictions.len(), "eviction")));
    page.table(
        2,
        evictions.iter().take(4 * MOST_PODS).map(
            |EvictionReport { namespace, name, action, at, node, asker, .. }| {
                let node = node.as_deref().unwrap_or_default();
                [span(at.0), format!("{action} evicted {namespace}/{name} from {node} for {asker}")]
            },
        ),
    );
}

fn explain_pod(page: &mut Page, report: &Report, end: Moment, pod: &PodReport) {
    let job = pod.job.map(|row| &report.jobs[row]).filter(|job| !job.is_missing);
    let job = job
        .map(|job| format!(", of {} {} in queue {},", job.kind, job.name, job.queue))
        .unwrap_or_default();
    page.line(format!("Pod {}/{}{job} is {} {end}.", pod.namespace, pod.name, pod.phase));
    if let Some(cause) = &pod.cause {
        explain_cause(page, cause);
    }
    explain_placement(page, end, pod);
}

fn explain_cause(page: &mut Page, cause: &Cause) {
    let nodes = cause.nodes.iter().enumerate().map(|(at, nodes)| {
        let plugin = nodes.plugin.as_ref().map(|plugin| format!(" ({plugin})")).unwrap_or_default();
        (if at == 0 { "Nodes:" } else { "" }, format!("{} {}{plugin}", nodes.count, nodes.reason))
    });
    let facts = [
        ("Step:", cause.step.into()),
        ("Plugin:", cause.plugin.as_deref().unwrap_or_default().into()),
        ("Reason:", cause.reason.clone()),
        ("Cause:", cause.message.clone()),
    ];
    let rows = facts
        .into_iter()
        .chain(nodes)
        .chain(
            cause
                .details
                .iter()
                .enumerate()
                .map(|(at, line)| (if at == 0 { "Topology:" } else { "" }, line.clone())),
        )
        .chain(cause.notes.iter().map(|note| ("Note:", note.clone())))
        .chain([("To start:", cause.advice.clone())]);
    page.table(
        2,
        rows.filter(|(_, text)| !text.is_empty()).map(|(label, text)| [label.into(), text]),
    );
}

fn explain_placement(page: &mut Page, end: Moment, pod: &PodReport) {
    let (Some(node), Some(time)) = (&pod.node, pod.bound_at) else { return };
    let Some(ScoreSheet { chosen, runner_up, devices, candidates }) = pod.scores.as_deref() else {
        return page.heading(match end {
            Moment::End(_) => format!("Pod {} came with its node, {node}.", pod.name),
            Moment::Now => format!("Pod {} is bound to {node}.", pod.name),
        });
    };
    let passed = counted(*candidates, "node");
    let goes = match end {
        Moment::End(_) => format!("went to {node} at {}", span(time.0)),
        Moment::Now => format!("would go to {node}"),
    };
    page.heading(format!("Pod {} {goes}; {passed} could take it.", pod.name));
    let before = devices.iter().map(|line| [format!("Before it, {line}")]);
    let written = pod
        .annotations
        .iter()
        .filter(|(key, _)| !key.ends_with("-time") && !key.ends_with("-configuration"));
    page.table(2, before.chain(written.map(|(key, value)| [format!("{key}: {value}")])));
    let row = |label: &str, cell: &dyn Fn(&NodeScore) -> String| {
        [label.into(), cell(chosen), runner_up.as_ref().map(cell).unwrap_or_default()]
    };
    let mut rows = vec![row("PLUGIN", &|score| {
        format!("{}{}", score.node, if score == chosen { "" } else { " (runner-up)" })
    })];
    for (at, (plugin, _)) in chosen.shares.iter().enumerate() {
        rows.push(row(plugin, &|score| format!("{:.2}", score.shares[at].1)));
    }
    rows.push(row("total", &|score| format!("{:.2}", score.total)));
    page.table(2, rows);
    if runner_up.as_ref().is_some_and(|other| other.total > chosen.total) {
        page.line("  The runner-up scores higher, but the rest of the gang would not have fitted.");
    }
}
