//! Runs the scheduler without effect, as `simulate`, `explain` and `compare` do.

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
use crate::cluster::{self, Access, NodeFilter, Remote};
use crate::files::saved::Saved;
use crate::files::{self, Input};
use crate::ingest::conf::Conf;
use crate::ingest::duration;
use crate::ingest::manifest::Printable;
use crate::ingest::objects::Object;
use crate::sandbox::Library;
use crate::simulator::history::History;
use crate::simulator::report::{Report, WallTime};
use crate::simulator::{Progress, Simulation};
use crate::snapshot::Settings;

pub const EXAMPLE: &str = include_str!("../../../examples/clusters/gpu-cluster.yaml");

/// A plugin that always fails must not keep a run going for ever.
const FAULT_RETRIES: u32 = 2;
const DEFAULT_CONF: &str = "the default conf";

#[derive(clap::Args)]
pub struct RunFlags {
    /// The scheduler's conf, bare or in its ConfigMap [default: one among the inputs, else Scoria's]
    #[arg(long, value_name = "FILE")]
    pub conf: Option<PathBuf>,
    #[command(flatten)]
    pub plugins: PluginFlags,
    #[command(flatten)]
    pub course: Course,
}

/// How a run goes, whatever its policy.
#[derive(Clone, clap::Args)]
pub struct Course {
    /// Stop at this simulated time, such as 90s or 1h30m
    #[arg(long, value_name = "DURATION", value_parser = duration::parse_length)]
    pub until: Option<SignedDuration>,
    /// End the scheduler's pods that have no scoria.sh/run-for this long after their start [default: never]
    #[arg(long, value_name = "DURATION", value_parser = duration::parse_length)]
    run_for: Option<SignedDuration>,
    /// Ask the plugins everything afresh. It is slow, and should decide the same, holds aside
    #[arg(long)]
    no_memo: bool,
    #[command(flatten)]
    scope: Scope,
}

/// The conf and the plugins that flags supply.
pub struct Given {
    library: Library,
    conf: Option<(String, Conf)>,
}

/// A run whose plugins have started.
pub struct Staged {
    policy: String,
    simulation: Simulation,
    until: Option<SignedDuration>,
    wall_time: WallTime,
    skipped: BTreeMap<String, usize>,
}

/// A finished run, and how it went.
pub struct Recorded {
    /// Where its conf and plugins came from.
    pub policy: String,
    pub run: Run,
    pub history: History,
}

/// A finished run.
pub struct Run {
    pub report: Report,
    pub wall_time: WallTime,
    /// How many objects of each kind were passed over.
    pub skipped: BTreeMap<String, usize>,
}

/// Reads `paths`, or the example if there are none. Says how many seconds that took.
pub fn load(paths: &[PathBuf], with_conf: bool) -> Result<(Input, f64)> {
    let began = Instant::now();
    let input = match paths {
        [] => files::read_text("the example", EXAMPLE)?,
        _ if with_conf => files::read(paths)?,
        _ => files::read_without_conf(paths)?,
    };
    Ok((input, began.elapsed().as_secs_f64()))
}

impl Staged {
    pub fn runs_plugin(&self, name: &str) -> bool {
        self.simulation.scheduler().policy().plugins().iter().any(|plugin| **plugin.name() == *name)
    }

    pub fn keep_job_reports(&mut self) {
        self.simulation.keep_job_reports();
    }

    pub fn run(self) -> Run {
        self.finish(Simulation::run).0
    }

    pub fn record(self) -> Recorded {
        let policy = self.policy.clone();
        let (run, history) = self.finish(Simulation::record);
        Recorded { policy, run, history }
    }

    fn finish<T>(
        mut self,
        run: impl FnOnce(&mut Simulation, Option<SignedDuration>, &mut dyn FnMut(Progress)) -> T,
    ) -> (Run, T) {
        let (began, mut line) = (Instant::now(), ProgressLine::new());
        let kept = run(&mut self.simulation, self.until, &mut |progress| line.show(progress));
        self.wall_time.schedule_seconds += began.elapsed().as_secs_f64();
        let report = self.simulation.into_report();
        report.warnings.iter().for_each(|warning| tracing::warn!("{}", Printable(warning)));
        (Run { report, wall_time: self.wall_time, skipped: self.skipped }, kept)
    }
}

impl RunFlags {
    /// Simulates `paths`. The report has the scores of whatever is named `scored`.
    pub fn simulate(&self, paths: &[PathBuf], scored: &str) -> Result<Run> {
        let mut staged = self.stage(paths)?;
        staged.simulation.keep_scores_of(scored);
        Ok(staged.run())
    }

    pub fn stage(&self, paths: &[PathBuf]) -> Result<Staged> {
        let given = self.given()?;
        self.stage_on(given, load(paths, self.conf.is_none())?)
    }

    /// Reads what the flags name. That is quick, so its faults show before a large input is read.
    pub fn given(&self) -> Result<Given> {
        Ok(Given { library: self.plugins.library()?, conf: self.given_conf()? })
    }

    pub fn stage_on(
        &self,
        given: Given,
        (mut input, load_seconds): (Input, f64),
    ) -> Result<Staged> {
        let (mut library, conf) = (given.library, given.conf.or(input.conf));
        let mut settings = self.course.scope.settings();
        if let (Some(saved), Some((_, conf))) = (input.saved, &conf) {
            self.add_saved_plugins(&mut library, &saved, conf)?;
            let usual = Settings::default();
            if settings.scheduler_names == usual.scheduler_names {
                settings.scheduler_names = saved.settings.scheduler_names;
            }
            if settings.default_queue == usual.default_queue {
                settings.default_queue = saved.settings.default_queue;
            }
        }
        let filters = &self.course.scope.node_selector;
        input
            .objects
            .retain(|own| !matches!(own, Object::Node(node) if !NodeFilter::admit(filters, node)));
        let source = conf.as_ref().map_or(DEFAULT_CONF, |(source, _)| source).to_owned();
        let own = self.plugins.plugins.iter();
        let policy = own.fold(source, |text, (name, file)| {
            format!("{text}, with {name} from {}", file.display())
        });
        let began = Instant::now();
        let scheduler = self.start(conf, &library, settings)?;
        let mut simulation = Simulation::new(scheduler, input.objects, input.jobs)?;
        simulation.add_commands(input.commands)?;
        simulation.assume_run_for(self.course.run_for);
        let wall_time = WallTime { load_seconds, schedule_seconds: began.elapsed().as_secs_f64() };
        Ok(Staged {
            policy,
            simulation,
            until: self.course.until,
            wall_time,
            skipped: input.skipped,
        })
    }

    /// Only a plugin that will run is compiled, so one that no longer loads can be done without.
    fn add_saved_plugins(&self, library: &mut Library, saved: &Saved, conf: &Conf) -> Result<()> {
        for (name, wasm) in &saved.plugins {
            if conf.names(name) && !self.plugins.supplies(name) {
                library.add(name, wasm, &compiler()?).map_err(|error| {
                    Refused(format!("{}: {error}; --plugin {name}=FILE replaces it", saved.source))
                })?;
            }
        }
        Ok(())
    }

    /// Reports on whatever is called `name` in the live cluster, as it is now.
    pub fn inspect(&self, access: &Access, name: &str) -> Result<Report> {
        let scope = &self.course.scope;
        if self.course.until.or(self.course.run_for).is_some() {
            return Err(Refused(
                "--until and --run-for need PATHs: a live cluster is not simulated".into(),
            )
            .into());
        }
        let (mut library, given) = (self.plugins.library()?, self.given_conf()?);
        let mut reading = cluster::read(access, name, given.is_none())?;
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
        Ok(reading.report(scheduler, scope.node_selector.clone()))
    }

    fn given_conf(&self) -> Result<Option<(String, Conf)>> {
        let read = |path: &PathBuf| Ok((files::name_of(path), files::read_conf(path)?));
        self.conf.as_ref().map(read).transpose()
    }

    fn start(
        &self,
        conf: Option<(String, Conf)>,
        library: &Library,
        settings: Settings,
    ) -> Result<Scheduler> {
        let (source, conf) = conf.unwrap_or_else(|| (DEFAULT_CONF.into(), Conf::builtin()));
        let conf = NamedConf { source, conf };
        let options =
            Options { settings, checking: self.course.no_memo, fault_retries: Some(FAULT_RETRIES) };
        let scheduler = conf.start(library, options)?;
        for note in self.plugins.notes(&conf.conf, &scheduler) {
            tracing::warn!("{}", Printable(&note));
        }
        Ok(scheduler)
    }
}
