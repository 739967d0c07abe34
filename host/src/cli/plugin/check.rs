//! `scoria plugin check`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use jiff::SignedDuration;

use super::candidate::{Candidate, CandidateFlags};
use crate::actions::Scheduler;
use crate::cli::Refused;
use crate::cli::offline::EXAMPLE;
use crate::cli::page::{Page, counted, span};
use crate::files::{self, Input};
use crate::ingest::conf::{Action, Conf, Flag};
use crate::sandbox::Family;
use crate::simulator::Simulation;
use crate::simulator::report::{PodReport, Report};
use crate::workloads;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    candidate: CandidateFlags,
    /// A cluster of your own to run it on as well: files or folders, as for `simulate`
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
}

/// What the runs have shown so far.
#[derive(Default)]
struct Findings {
    calls: BTreeMap<Family, u64>,
    runs: Vec<[String; 2]>,
    faults: BTreeSet<String>,
    misled: bool,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let mut clusters = vec![
        ("the example cluster", files::read_text("the example", EXAMPLE)?),
        ("a cluster with churn", workloads::read(workloads::churn())?),
    ];
    if !arguments.paths.is_empty() {
        clusters.push(("your cluster", files::read_without_conf(&arguments.paths)?));
    }
    let candidate = arguments.candidate.load()?;
    let started = candidate.start(&candidate.conf(), false)?;
    let plugin = Candidate::within(&started);
    let families: Vec<_> = Family::ALL.into_iter().filter(|family| plugin.has(*family)).collect();
    let file = arguments.candidate.file.display();
    ensure!(!families.is_empty(), Refused(format!("{file} exports no family of hooks")));

    let mut conf = candidate.conf();
    // Asking afresh also plans a hold afresh, so with one the two runs would differ by themselves.
    for holder in started.policy().plugins().iter().skip(1).filter(|one| one.has(Family::Hold)) {
        conf.tiers.iter_mut().for_each(|tier| tier.retain(|entry| *entry.name != **holder.name()));
    }
    if plugin.has(Family::Evict) || plugin.has(Family::Order) {
        conf.actions.extend([Action::Preempt, Action::Reclaim]);
    }
    let mut findings = Findings::default();
    for (name, input) in &clusters {
        findings.add_run(&candidate, &conf, name, input)?;
        if plugin.has(Family::Score) {
            // Beside other scores, a wrong value may never decide anything.
            let mut conf = conf.clone();
            let others = conf.tiers.iter_mut().flatten().skip(1);
            others.for_each(|entry| entry.disabled.push(Flag::NodeOrder));
            findings.add_run(&candidate, &conf, &format!("{name}, as the only score"), input)?;
        }
    }

    let mut page = Page::default();
    page.line(format!("{file} loads, and accepts its arguments."));
    page.table(2, plugin.notes().iter().map(|note| [format!("note: {note}")]));
    page.heading("Hooks:");
    page.table(
        2,
        families.into_iter().map(|family| {
            let calls = match findings.calls[&family] {
                0 => "not called on these clusters".into(),
                calls => counted(calls as usize, "call"),
            };
            [family.name().into(), calls]
        }),
    );
    page.heading("Runs:");
    page.table(2, findings.runs);
    if !findings.faults.is_empty() {
        page.heading("Faults:");
        page.table(2, findings.faults.iter().map(|fault| [fault.clone()]));
    }
    if findings.misled {
        page.heading("The scheduler reuses an answer until something that it read changes, and this plugin's answers depend on more.");
        page.line("Keep nothing of a pod, a job or a queue between calls, and claim a local reach only if other nodes cannot matter.");
    }
    let failure = match (findings.faults.len(), findings.misled) {
        (0, false) => None,
        (0, true) => Some("it makes a false claim about what an answer depends on".into()),
        (faults, _) => Some(format!("it has {}", counted(faults, "fault"))),
    };
    if failure.is_none() {
        page.heading("The plugin passes.");
    }
    page.print()?;
    failure.map_or(Ok(()), |cause| Err(Refused(format!("{file} fails: {cause}")).into()))
}

impl Findings {
    /// Runs a cluster with the memo and without it.
    fn add_run(
        &mut self,
        candidate: &Candidate,
        conf: &Conf,
        name: &str,
        input: &Input,
    ) -> Result<()> {
        let mut report = |checking| -> Result<Report> {
            let simulation = simulate(candidate.start(conf, checking)?, input)?;
            let plugin = Candidate::within(simulation.scheduler());
            for family in Family::ALL {
                *self.calls.entry(family).or_default() += plugin.cost(family).calls;
            }
            Ok(simulation.into_report())
        };
        let (remembered, afresh) = (report(false)?, report(true)?);
        let faults = [&remembered, &afresh].into_iter().flat_map(|report| &report.faults);
        let faults: Vec<_> = faults.filter(|fault| &*fault.plugin == candidate.name()).collect();
        self.faults.extend(faults.iter().map(|fault| format!("{}: {}", fault.hook, fault.message)));

        let bound = remembered.pods.iter().filter(|pod| pod.node.is_some()).count();
        let mut outcome =
            format!("{bound} of {} got a node", counted(remembered.pods.len(), "pod"));
        // A hook that faults is rested, and when depends on how often it was called.
        if !faults.is_empty() {
            outcome += "; it faulted";
        } else if self.calls[&Family::Hold] > 0 {
            outcome += "; not compared, as it decides on holds";
        } else if let Some(difference) = first_difference(&remembered, &afresh) {
            self.misled = true;
            outcome = difference;
        }
        self.runs.push([name.into(), outcome]);
        Ok(())
    }
}

/// A plugin may let jobs evict one another for ever. So a run ends after a day, or once it has
/// placed twice as many pods as there are.
fn simulate(scheduler: Scheduler, input: &Input) -> Result<Simulation> {
    let pods =
        input.objects.len() as u64 + input.jobs.iter().map(|job| job.pod_count()).sum::<u64>();
    let mut simulation = Simulation::new(scheduler, input.objects.clone(), input.jobs.clone())?;
    let mut placed = 0;
    for minute in 0..=24 * 60 {
        let until = SignedDuration::from_mins(minute);
        simulation.run(Some(until), &mut |progress| placed = progress.placed);
        if placed > 2 * pods {
            break;
        }
    }
    Ok(simulation)
}

/// The earliest pod that the two runs treated differently.
fn first_difference(remembered: &Report, afresh: &Report) -> Option<String> {
    let mut pods: BTreeMap<_, [_; 2]> = BTreeMap::new();
    for (side, report) in [remembered, afresh].into_iter().enumerate() {
        for PodReport { namespace, name, node, bound_at, .. } in &report.pods {
            pods.entry((namespace, name)).or_default()[side] = bound_at.zip(node.as_ref());
        }
    }
    let differing = pods.into_iter().filter(|(_, [first, second])| first != second);
    let ((namespace, name), fates) =
        differing.min_by_key(|(_, fates)| fates.iter().flatten().map(|(time, _)| *time).min())?;
    let [first, second] = fates.map(|fate| {
        fate.map_or("no node".into(), |(time, node)| format!("{node} at {}", span(time.0)))
    });
    Some(format!(
        "{namespace}/{name} gets {first} when answers are reused, but {second} when they are not"
    ))
}
