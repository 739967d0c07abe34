//! Runs a simulation without the binary, for tests that need hundreds of runs.

use scoria_scheduler::actions::{Options, Scheduler};
use scoria_scheduler::files;
use scoria_scheduler::ingest::conf::Conf;
use scoria_scheduler::sandbox::{Library, LoadError};
use scoria_scheduler::simulator::Simulation;
use scoria_scheduler::simulator::report::Report;

use crate::support::stream;

/// With `checking`, the memo is off.
pub fn run(documents: &[String], library: &Library, checking: bool) -> Result<Report, LoadError> {
    run_until(documents, library, checking, None)
}

pub fn run_until(
    documents: &[String],
    library: &Library,
    checking: bool,
    seconds: Option<i64>,
) -> Result<Report, LoadError> {
    finished(documents, library, checking, seconds).map(Simulation::into_report)
}

pub fn finished(
    documents: &[String],
    library: &Library,
    checking: bool,
    seconds: Option<i64>,
) -> Result<Simulation, LoadError> {
    let input = files::read_text("input.yaml", &stream(documents)).expect("valid manifests");
    let conf = input.conf.map_or_else(Conf::builtin, |(_, conf)| conf);
    let options = Options { checking, fault_retries: Some(2), ..Options::default() };
    let scheduler = Scheduler::new(&conf, library, options)?;
    let mut simulation = Simulation::new(scheduler, input.objects, input.jobs).expect("valid cues");
    simulation.run(seconds.map(jiff::SignedDuration::from_secs), &mut |_| {});
    Ok(simulation)
}
