//! Runs the scheduler without effect, as `simulate` and `explain` both do.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use jiff::SignedDuration;

use super::Refused;
use super::plugins::{NamedConf, PluginFlags, compiler};
use super::progress::ProgressLine;
use super::run::Scope;
use crate::actions::{Options, Scheduler};
use crate::cluster::{self, Access, Remote};
use crate::files;
use crate::ingest::conf::Conf;
use crate::ingest::duration;
use crate::ingest::manifest::Printable;
use crate::sandbox::Library;
use crate::simulator::Simulation;
use crate::simulator::report::{Report, WallTime};
use crate::snapshot::Settings;

pub const EXAMPLE: &str = include_str!("../../../examples/clusters/gpu-cluster.yaml");

/// A plugin that always fails must not keep a run going for ever.
const FAULT_RETRIES: u32 = 2;

#[derive(clap::Args)]
pub struct RunFlags {
    /// The scheduler's conf, bare or in its ConfigMap [default: one among the inputs, else Scoria's]
    #[arg(long, value_name = "FILE")]
    conf: Option<PathBuf>,
    #[command(flatten)]
    plugins: PluginFlags,
    /// Stop at this simulated time, such as 90s or 1h30m
    #[arg(long, value_name = "DURATION", value_parser = end_time)]
    until: Option<SignedDuration>,
    /// Ask the plugins everything afresh. It is slow, and should decide the same, holds aside
    #[arg(long)]
    no_memo: bool,
}

/// A finished run.
pub struct Run {
    pub report: Report,
    pub wall_time: WallTime,
    /// How many objects of each kind were passed over.
    pub skipped: BTreeMap<String, usize>,
}

fn end_time(text: &str) -> Result<SignedDuration, String> {
    let time = duration::parse(text).map_err(|error| error.to_string())?;
    if time.is_negative() { Err("it is negative".into()) } else { Ok(time) }
}

impl RunFlags {
    /// Simulates `paths`, or the example if there are none. The report has the scores of whatever is
    /// named `scored`.
    pub fn simulate(&self, paths: &[PathBuf], scored: Option<&str>) -> Result<Run> {
        let library = self.plugins.library()?;

        let began = Instant::now();
        let given = self.given_conf()?;
        let input = match (paths, &given) {
            ([], _) => files::read_text("the example", EXAMPLE)?,
            (_, Some(_)) => files::read_without_conf(paths)?,
            (_, None) => files::read(paths)?,
        };
        let load_seconds = began.elapsed().as_secs_f64();

        let began = Instant::now();
        let scheduler = self.start(given.or(input.conf), &library, Settings::default())?;
        let mut simulation = Simulation::new(scheduler, input.objects, input.jobs)?;
        if let Some(name) = scored {
            simulation.keep_scores_of(name);
        }
        let mut line = ProgressLine::new();
        simulation.run(self.until, &mut |progress| line.show(progress));
        let wall_time = WallTime { load_seconds, schedule_seconds: began.elapsed().as_secs_f64() };
        Ok(Run { report: simulation.into_report(), wall_time, skipped: input.skipped })
    }

    /// Reports on whatever is called `name` in the live cluster, as it is now.
    pub fn inspect(&self, access: &Access, scope: &Scope, name: &str) -> Result<Report> {
        if self.until.is_some() {
            return Err(
                Refused("--until needs PATHs: a live cluster is not simulated".into()).into()
            );
        }
        let (mut library, given) = (self.plugins.library()?, self.given_conf()?);
        let mut reading = cluster::read(access, given.is_none())?;
        let found = reading.conf.take().map(|(source, conf)| match conf {
            Ok(conf) => Ok((source, conf)),
            Err(why) => Err(Refused(format!("{source}: {why}; name another conf with --conf"))),
        });
        match Remote::connect(access)?.download() {
            Ok(delivered) => {
                for (plugin, wasm) in delivered.iter().filter(|own| !self.plugins.supplies(&own.0))
                {
                    library.add(plugin, wasm, &compiler()?)?;
                }
            }
            Err(error) => tracing::warn!("delivered plugins are left out: {error:#}"),
        }
        let scheduler = self.start(given.or(found.transpose()?), &library, scope.settings())?;
        Ok(reading.report(scheduler, scope.node_selector.clone(), name))
    }

    fn given_conf(&self) -> Result<Option<(String, Conf)>> {
        let read = |path: &PathBuf| Ok((path.display().to_string(), files::read_conf(path)?));
        self.conf.as_ref().map(read).transpose()
    }

    fn start(
        &self,
        conf: Option<(String, Conf)>,
        library: &Library,
        settings: Settings,
    ) -> Result<Scheduler> {
        let (source, conf) = conf.unwrap_or_else(|| ("the default conf".into(), Conf::builtin()));
        let conf = NamedConf { source, conf };
        let options =
            Options { settings, checking: self.no_memo, fault_retries: Some(FAULT_RETRIES) };
        let scheduler = conf.start(library, options)?;
        for note in self.plugins.notes(&conf.conf, &scheduler) {
            tracing::warn!("{}", Printable(&note));
        }
        Ok(scheduler)
    }
}
