//! `scoria run`, with the flags of Volcano's scheduler.

mod inherited;

use std::time::Duration;

use anyhow::{Context, Result};
use clap::builder::{BoolishValueParser, NonEmptyStringValueParser};
use clap::{Arg, ArgAction, ValueEnum};
use tracing::level_filters::LevelFilter;

use super::Refused;
use super::plugins::{PluginFlags, compiler};
use crate::cluster::{
    self, Access, Address, Election, Folder, Limits, NodeFilter, ReportOptions, RunOptions, given,
};
use crate::ingest::duration;
use crate::sandbox::limits::COMPILE_TIME;
use crate::snapshot::Settings;
use inherited::Inherited;
pub use inherited::with_dashes;

/// Makes a flag a boolean as Go has them: `--flag`, `--flag=true` or `--flag=false`.
trait Switch {
    fn switch(self, default: bool) -> Self;
}

impl Switch for Arg {
    fn switch(self, default: bool) -> Self {
        self.action(ArgAction::Set)
            .value_parser(BoolishValueParser::new())
            .value_name("BOOL")
            .hide_possible_values(true)
            .num_args(0..=1)
            .require_equals(true)
            .required(false)
            .default_missing_value("true")
            .default_value(if default { "true" } else { "false" })
    }
}

/// Which of a cluster's pods and nodes the scheduler deals with.
#[derive(Clone, clap::Args)]
pub struct Scope {
    /// Schedule pods with this schedulerName; may be repeated [default: volcano and scoria]
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    scheduler_name: Vec<String>,
    /// The queue of a PodGroup that names none
    #[arg(long, value_name = "NAME", default_value = "default", value_parser = NonEmptyStringValueParser::new())]
    default_queue: String,
    /// Use only nodes with this label; if it is repeated, with any one of them
    #[arg(long, value_name = "KEY:VALUE", value_delimiter = ',')]
    pub node_selector: Vec<NodeFilter>,
}

impl Scope {
    pub fn settings(&self) -> Settings {
        let mut settings = Settings::default();
        if !self.scheduler_name.is_empty() {
            settings.scheduler_names = self.scheduler_name.iter().map(Into::into).collect();
        }
        settings.default_queue = self.default_queue.as_str().into();
        settings
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

#[derive(clap::Args)]
#[command(args_override_self = true, version)]
pub struct Arguments {
    #[command(flatten)]
    access: Access,
    #[command(flatten)]
    scope: Scope,
    /// The conf, which is reloaded when it changes [default: the ConfigMap volcano-scheduler-configmap]
    #[arg(long, value_name = "FILE")]
    scheduler_conf: Option<String>,
    /// Wait for the ConfigMap, and never use the default conf
    #[arg(long, switch = false)]
    disable_default_scheduler_config: bool,
    #[command(flatten)]
    plugins: PluginFlags,
    /// Load each NAME.wasm in this folder as the plugin NAME, and again when it changes
    #[arg(long, value_name = "DIR")]
    plugins_dir: Option<String>,
    /// CPU seconds to compile a plugin from a ConfigMap, a registry or that folder
    #[arg(long, value_name = "SECONDS", default_value_t = COMPILE_TIME.as_secs(), value_parser = clap::value_parser!(u64).range(1..=3600))]
    plugin_compile_seconds: u64,
    /// Give jobs the priority of their PriorityClass
    #[arg(long, switch = true)]
    priority_class: bool,
    /// Also run Jobs, give plain pods their PodGroups, and keep Queues' state. Volcano's controller must not be running
    #[arg(long, switch = false)]
    controllers: bool,
    /// Publish job summaries, job statistics and scheduling exceptions as ConfigMaps
    #[arg(long, switch = false)]
    job_reports: bool,
    /// With --job-reports, the folder of event_job.log; empty for no log
    #[arg(long, value_name = "DIR", default_value = "/var/log/mindx-dl/clusterd")]
    job_log_dir: Option<String>,
    /// Write nothing, and log what would be done
    #[arg(long, switch = false)]
    dry_run: bool,

    /// Requests a second to the API server, besides lists, watches and the Lease
    #[arg(long, value_name = "RATE", default_value = "2000", value_parser = rate)]
    kube_api_qps: f64,
    /// Requests that may go at once after a quiet time
    #[arg(long, value_name = "COUNT", default_value = "2000", value_parser = clap::value_parser!(u32).range(1..))]
    kube_api_burst: u32,
    /// Requests that may await their answers
    #[arg(long, value_name = "COUNT", default_value = "64", value_parser = clap::value_parser!(u32).range(1..=1024))]
    kube_api_in_flight: u32,

    /// Serve /healthz and /readyz
    #[arg(long, switch = false)]
    enable_healthz: bool,
    /// Where to serve them
    #[arg(long, value_name = "[HOST]:PORT", default_value = ":11251")]
    healthz_address: Address,
    /// Serve /metrics
    #[arg(long, switch = false)]
    enable_metrics: bool,
    /// Where to serve it
    #[arg(long, value_name = "[HOST]:PORT", default_value = ":8080")]
    listen_address: Address,

    #[command(flatten)]
    election: ElectionFlags,

    /// How much to log: 4 adds each bind and failed write, 6 each request
    #[arg(short = 'v', long = "v", value_name = "LEVEL", default_value = "0")]
    verbosity: u32,
    /// The form of log lines
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    logging_format: LogFormat,
    #[command(flatten)]
    inherited: Inherited,
}

#[derive(clap::Args)]
struct ElectionFlags {
    /// Schedule only while holding the Lease
    #[arg(long, switch = true)]
    leader_elect: bool,
    /// How long a standby waits for a leader that has stopped renewing
    #[arg(long, value_name = "DURATION", default_value = "15s", value_parser = period)]
    leader_elect_lease_duration: Duration,
    /// How long the leader may write after its last renewal
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = period)]
    leader_elect_renew_deadline: Duration,
    /// The time between renewals
    #[arg(long, value_name = "DURATION", default_value = "2s", value_parser = period)]
    leader_elect_retry_period: Duration,
    /// The Lease's name
    #[arg(long, value_name = "NAME", default_value = "volcano")]
    leader_elect_resource_name: String,
    /// The Lease's namespace
    #[arg(long, value_name = "NAME", default_value = "volcano-system")]
    leader_elect_resource_namespace: String,
    #[arg(long, hide = true)]
    lock_object_namespace: Option<String>,
}

fn rate(text: &str) -> Result<f64, &'static str> {
    let rate = text.parse().ok().filter(|rate| (0.01..=1e9).contains(rate));
    rate.ok_or("it must be a number of at least 0.01")
}

fn period(text: &str) -> Result<Duration, String> {
    let time = duration::parse(text).map_err(|error| error.to_string())?;
    let usable = Duration::from_millis(1)..=Duration::from_hours(24);
    let time = Duration::try_from(time).ok().filter(|time| usable.contains(time));
    time.ok_or("it must be from 1ms to 24h".into())
}

impl ElectionFlags {
    fn election(&self) -> Result<Option<Election>, Refused> {
        let namespace = given(&self.lock_object_namespace);
        let election = Election {
            namespace: namespace.unwrap_or(&self.leader_elect_resource_namespace).into(),
            name: self.leader_elect_resource_name.clone(),
            lease_duration: self.leader_elect_lease_duration,
            renew_deadline: self.leader_elect_renew_deadline,
            retry_period: self.leader_elect_retry_period,
        };
        let is_safe = election.lease_duration > election.renew_deadline
            && election.renew_deadline > election.retry_period.mul_f64(1.2);
        if self.leader_elect && !is_safe {
            let rule = "--leader-elect-lease-duration must exceed --leader-elect-renew-deadline, \
                and that must exceed 1.2 times --leader-elect-retry-period";
            return Err(Refused(rule.into()));
        }
        Ok(self.leader_elect.then_some(election))
    }
}

impl Arguments {
    /// What to log, unless `RUST_LOG` says.
    pub fn log_filter(&self) -> String {
        let (own, client) = match self.verbosity {
            0..4 => (LevelFilter::INFO, LevelFilter::OFF),
            4..6 => (LevelFilter::DEBUG, LevelFilter::OFF),
            _ => (LevelFilter::TRACE, LevelFilter::DEBUG),
        };
        // Each failed request is reported once, by whoever made it.
        format!("warn,scoria_scheduler={own},kube_client::client::builder={client}")
    }

    pub fn logs_json(&self) -> bool {
        self.logging_format == LogFormat::Json
    }
}

pub fn run(arguments: &Arguments) -> Result<()> {
    arguments.inherited.check()?;
    let folder = given(&arguments.plugins_dir).map(|folder| {
        Folder::open(folder.as_ref()).with_context(|| Refused(format!("--plugins-dir {folder:?}")))
    });
    if arguments.controllers && arguments.dry_run {
        tracing::info!("--controllers has no effect in a dry run");
    }
    let options = RunOptions {
        access: arguments.access.clone(),
        settings: arguments.scope.settings(),
        conf_file: given(&arguments.scheduler_conf).map(Into::into),
        default_conf: !arguments.disable_default_scheduler_config,
        compiler: compiler()?
            .with_time_limit(Duration::from_secs(arguments.plugin_compile_seconds)),
        plugins_folder: folder.transpose()?,
        node_filters: arguments.scope.node_selector.clone(),
        priority_classes: arguments.priority_class,
        limits: Limits {
            rate: arguments.kube_api_qps,
            burst: arguments.kube_api_burst,
            in_flight: arguments.kube_api_in_flight,
        },
        election: arguments.election.election()?,
        health_address: arguments.enable_healthz.then(|| arguments.healthz_address.clone()),
        metrics_address: arguments.enable_metrics.then(|| arguments.listen_address.clone()),
        controllers: arguments.controllers && !arguments.dry_run,
        reports: (arguments.job_reports)
            .then(|| ReportOptions { log_folder: given(&arguments.job_log_dir).map(Into::into) }),
        dry_run: arguments.dry_run,
    };
    cluster::run(options, arguments.plugins.library()?)
}
