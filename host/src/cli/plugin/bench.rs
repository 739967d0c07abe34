//! `scoria plugin bench`.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use indicatif::HumanCount;

use super::candidate::{Candidate, CandidateFlags};
use crate::actions::{Options, Scheduler};
use crate::cli::Refused;
use crate::cli::page::{Page, counted};
use crate::files::Input;
use crate::ingest::conf::Conf;
use crate::sandbox::{Family, Library};
use crate::simulator::Simulation;
use crate::workloads::{self, GANGS, NODES, Rule};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    candidate: CandidateFlags,
    /// How many gangs of 100 pods to place
    #[arg(long, default_value_t = GANGS, value_parser = clap::value_parser!(u32).range(1..=i64::from(GANGS)))]
    gangs: u32,
    /// Report the median of this many runs
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..=100))]
    runs: u32,
}

/// One run, without its cluster.
struct Run {
    time: Duration,
    placed: u64,
    /// The rows for the conf's first plugin.
    hooks: Vec<[String; 4]>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let began = Instant::now();
    let candidate = arguments.candidate.load()?;
    let conf = candidate.conf();
    candidate.start(&conf, false)?;
    let load_time = began.elapsed();

    // Each gang is a PodGroup and its pods.
    let gangs = workloads::gangs(Rule::None).take(101 * arguments.gangs as usize);
    let input = workloads::read(workloads::cluster().chain(gangs))?;
    let (mut without, mut with) = (Vec::new(), Vec::new());
    for _ in 0..arguments.runs {
        let stock = Scheduler::new(&Conf::builtin(), &Library::stock(), Options::default())?;
        without.push(measure(stock, &input)?);
        with.push(measure(candidate.start(&conf, false)?, &input)?);
    }
    let [without, with] = [without, with].map(|mut runs| {
        runs.sort_by_key(|run| run.time);
        runs.swap_remove(runs.len() / 2)
    });

    let mut page = Page::default();
    page.line(format!(
        "{} of 100 pods on {}, with the default conf; the median of {}.",
        counted(arguments.gangs as usize, "gang"),
        counted(NODES, "node"),
        counted(arguments.runs as usize, "run")
    ));
    page.line("");
    page.table(2, [without.row("without the plugin"), with.row("with it")]);
    page.heading(format!(
        "It runs at {:.0}% of the rate without it, and takes {load_time:.2?} to compile and start.",
        100.0 * with.rate() / without.rate()
    ));
    if with.placed != without.placed {
        page.line("The two runs placed different numbers of pods, so that is not its cost alone.");
    }
    page.heading("Its hooks, timed on a sample of the calls:");
    page.table(2, with.hooks);
    Ok(page.print()?)
}

fn measure(scheduler: Scheduler, input: &Input) -> Result<Run> {
    let objects = input.objects.clone();
    let (began, mut placed) = (Instant::now(), 0);
    let mut simulation = Simulation::new(scheduler, objects, Vec::new())?;
    simulation.run(None, &mut |progress| placed = progress.placed);
    let time = began.elapsed();
    if let Some(record) = simulation.scheduler().policy().faults().first() {
        let fault = &record.fault;
        bail!(Refused(format!(
            "{} faults in {}: {}",
            fault.plugin,
            fault.family.name(),
            fault.message
        )));
    }
    let plugin = Candidate::within(simulation.scheduler());
    let hooks = Family::ALL.into_iter().filter(|family| plugin.has(*family)).map(|family| {
        let cost = plugin.cost(family);
        let each = cost.time.div_f64(cost.calls.max(1) as f64);
        [
            family.name().into(),
            counted(cost.calls as usize, "call"),
            format!("{:.1?} in all", cost.time),
            format!("{each:.1?} each"),
        ]
    });
    Ok(Run { time, placed, hooks: hooks.collect() })
}

impl Run {
    fn rate(&self) -> f64 {
        self.placed as f64 / self.time.as_secs_f64()
    }

    fn row(&self, name: &str) -> [String; 3] {
        [
            name.into(),
            format!("{} placed", counted(self.placed as usize, "pod")),
            format!("{} pods/s", HumanCount(self.rate() as u64)),
        ]
    }
}
