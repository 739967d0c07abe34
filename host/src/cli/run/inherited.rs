//! The flags of Volcano's scheduler that do nothing here. Those that cannot safely do nothing are
//! refused.

use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};

use super::{Refused, Switch};
use crate::ingest::boolean;

const EVERY_NODE: &str = "every node is considered";
const LOGS: &str = "logs go to standard error";
const NO_TLS: &str = "the health port speaks only plain HTTP";
const NO_SHARDS: &str = "one leader schedules the whole cluster, without shards";

/// Flags that take a value, and why each has no effect.
const IDLE_VALUES: [(&str, &[&str]); 9] = [
    ("a change starts a cycle at once", &["schedule-period"]),
    ("watches keep the snapshot current", &["resync-period", "resource-sync-timeout"]),
    (
        EVERY_NODE,
        &["percentage-nodes-to-find", "minimum-feasible-nodes", "minimum-percentage-nodes-to-find"],
    ),
    ("there are no such workers", &["node-worker-threads", "gate-removal-worker-num"]),
    ("there is no such feature", &["cache-dump-dir", "ignored-provisioners"]),
    ("Scoria has no feature gates", &["feature-gates"]),
    (NO_SHARDS, &["scheduler-sharding-name"]),
    (LOGS, &["log-flush-frequency", "log-dir", "log-file", "log-file-max-size"]),
    (LOGS, &["log-backtrace-at", "stderrthreshold", "vmodule"]),
];

/// The same for booleans.
const IDLE_SWITCHES: [(&str, &[&str]); 3] = [
    ("there is no such feature", &["enable-pprof", "cache-dumper", "csi-storage"]),
    (LOGS, &["logtostderr", "alsologtostderr", "add-dir-header", "one-output"]),
    (LOGS, &["skip-headers", "skip-log-headers"]),
];

/// Flags, with the one value that can be honoured and why no other can.
const FIXED: [(&str, &str, &str); 5] = [
    ("scheduler-sharding-mode", "none", NO_SHARDS),
    ("leader-elect-resource-lock", "leases", "the lock is always a Lease"),
    ("ca-cert-file", "", NO_TLS),
    ("tls-cert-file", "", NO_TLS),
    ("tls-private-key-file", "", NO_TLS),
];

/// With this feature gate, Volcano's webhook gates pods until the scheduler lets them go.
const QUEUE_GATES: &str = "SchedulingGatesQueueAdmission";

/// Volcano's chart passes this as an argument, where no shell reads it.
const REDIRECTION: &str = "2>&1";

#[derive(Default)]
pub struct Inherited {
    idle: Vec<(&'static str, &'static str)>,
    refusal: Option<String>,
}

fn flags(table: &'static [(&str, &[&str])]) -> impl Iterator<Item = (&'static str, &'static str)> {
    table.iter().flat_map(|(why, names)| names.iter().map(move |name| (*name, *why)))
}

fn stray(word: &str) -> Result<(), &'static str> {
    let why = "`run` takes only flags; a boolean needs its `=`, as in --leader-elect=false";
    if word == REDIRECTION { Ok(()) } else { Err(why) }
}

/// Whether `--feature-gates` leaves [`QUEUE_GATES`] on. The last mention counts.
fn gates_pods(matches: &ArgMatches) -> bool {
    let lists = matches.get_many::<String>("feature-gates").into_iter().flatten();
    let gates = lists.flat_map(|list| list.split(',')).filter_map(|gate| gate.split_once('='));
    let value = gates.rev().find(|(name, _)| name.trim() == QUEUE_GATES);
    value.is_some_and(|(_, value)| boolean::parse(value.trim()) == Some(true))
}

impl Inherited {
    pub fn check(&self) -> Result<(), Refused> {
        let is_sharded = std::env::var("MULTI_SCHEDULER_ENABLE").is_ok_and(|value| value == "true");
        let sharded = is_sharded.then(|| format!("MULTI_SCHEDULER_ENABLE is set, but {NO_SHARDS}"));
        if let Some(refusal) = self.refusal.clone().or(sharded) {
            return Err(Refused(refusal));
        }
        self.idle.iter().for_each(|(name, why)| tracing::info!("--{name} has no effect: {why}"));
        Ok(())
    }
}

impl Args for Inherited {
    fn augment_args(command: Command) -> Command {
        let flag = |name: &'static str| Arg::new(name).long(name).hide(true);
        let values = flags(&IDLE_VALUES).map(|(name, _)| flag(name).action(ArgAction::Append));
        command
            .args(values)
            .args(flags(&IDLE_SWITCHES).map(|(name, _)| flag(name).switch(false)))
            .args(FIXED.map(|(name, ..)| flag(name)))
            .arg(Arg::new("argument").hide(true).value_parser(stray))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Inherited {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let is_given = |name: &str| matches.value_source(name) == Some(ValueSource::CommandLine);
        let idle = flags(&IDLE_VALUES).chain(flags(&IDLE_SWITCHES));
        let refusal = FIXED.iter().find_map(|(name, only, why)| {
            let value = matches.get_one::<String>(name).filter(|value| value != only)?;
            Some(format!("--{name}={value} cannot be honoured: {why}"))
        });
        let refusal = refusal.or(gates_pods(matches).then(|| {
            format!("the feature gate {QUEUE_GATES} cannot be honoured: its pods would stay gated")
        }));
        Ok(Self { idle: idle.filter(|(name, _)| is_given(name)).collect(), refusal })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|read| *self = read)
    }
}

/// Spells a flag as Go's parser would read it: `--log_dir` is `--log-dir`.
pub fn with_dashes(argument: std::ffi::OsString) -> std::ffi::OsString {
    let Some(text) = argument.to_str().filter(|text| text.starts_with("--")) else {
        return argument;
    };
    let (name, value) = text.split_at(text.find('=').unwrap_or(text.len()));
    (name.replace('_', "-") + value).into()
}
