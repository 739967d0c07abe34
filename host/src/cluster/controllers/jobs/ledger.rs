//! A Job's status. A step that must not be repeated is recorded there before it is carried out.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::run::Run;
use super::work::{LONGEST_PAUSE, Obstacle};
use crate::cluster::api::back_off;
use crate::ingest::job::Phase;
use crate::ingest::objects::Text;
use crate::jobs::obstacles::{FAILED_WRITE, INVALID_SPEC, POD_NAME_TAKEN};
use crate::jobs::{Counts, Memory};

/// The one map in Volcano's schema that takes a controller's own entries.
const RESOURCES: &str = "controlledResources";
const NOTES: &str = "scoria.sh/notes";
const PLUGIN_ENTRIES: [(&str, &str); 2] = [("plugin-svc", "svc"), ("plugin-ssh", "ssh")];
/// The least time between two writes that change only the counts of pods.
const COUNT_INTERVAL: Duration = Duration::from_millis(500);
const MOST_CONDITIONS: usize = 32;
const LONGEST_MESSAGE: usize = 1000;

/// What the next leader needs to know.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Notes {
    #[serde(flatten)]
    pub memory: Memory,
    /// The UID of the last Command that was obeyed.
    #[serde(default, skip_serializing_if = "str::is_empty")]
    pub command: Text,
}

#[derive(Default)]
pub struct Ledger {
    /// As it was found, or last written.
    shown: Value,
    /// A status that differs from that, and when to write it.
    wanted: Option<(Value, Instant)>,
    /// No other write may go, and no further step be taken, until that one has been written.
    pub is_binding: bool,
    is_in_flight: bool,
    written_at: Option<Instant>,
    failures: u32,
}

impl Ledger {
    pub fn new(shown: Value) -> Self {
        Self { shown, ..Self::default() }
    }

    pub fn notes(&self) -> Notes {
        let text = self.shown[RESOURCES][NOTES].as_str().unwrap_or_default();
        serde_json::from_str(text).unwrap_or_default()
    }

    pub fn shows_furniture(&self) -> bool {
        PLUGIN_ENTRIES.iter().any(|(key, _)| self.shown[RESOURCES].get(key).is_some())
    }

    /// Whether the lifecycle must wait.
    pub fn is_busy(&self) -> bool {
        self.is_binding || self.is_in_flight
    }

    pub fn has_failed(&self) -> bool {
        self.failures > 0
    }

    pub fn due(&self) -> Option<Instant> {
        self.wanted.as_ref().map(|(_, at)| *at)
    }

    /// Wants the status of a Job that cannot be run. It keeps its phase, since an edit can mend it.
    pub fn want_refusal(&mut self, obstacle: &Obstacle, now: Instant) {
        let mut status = self.shown.clone();
        status["state"]["phase"] = phase_of(&self.shown).into();
        explain(&mut status, Some((obstacle.reason, obstacle.message.clone())));
        self.want(status, now);
    }

    pub fn want_run(&mut self, run: &Run, command: Text, obstacle: Option<Obstacle>, now: Instant) {
        let (lifecycle, mut status) = (&run.lifecycle, self.shown.clone());
        let own = lifecycle.status();
        let since = own.since.map(|time| format!("{time:.0}"));
        status["state"] = json!({"phase": own.phase, "lastTransitionTime": since});
        let stop = || Some((stop_reason(own.phase), lifecycle.message()?));
        explain(&mut status, obstacle.map(|own| (own.reason, own.message)).or_else(stop));

        let Counts { pending, running, succeeded, failed, unknown, terminating } =
            lifecycle.counts();
        for (field, count) in [
            ("minAvailable", run.job().min_available),
            ("retryCount", own.retry_count),
            ("version", own.version),
            ("pending", pending),
            ("running", running),
            ("succeeded", succeeded),
            ("failed", failed),
            ("unknown", unknown),
            ("terminating", terminating),
        ] {
            status[field] = count.into();
        }
        let tasks = lifecycle.task_counts().map(|(name, counts)| (name, counts.by_phase()));
        let tasks = tasks.map(|(name, phases)| (name, json!({"phase": Value::from_iter(phases)})));
        status["taskStatusCount"] = tasks.collect();

        let mut conditions = status["conditions"].as_array().cloned().unwrap_or_default();
        if conditions.last().is_none_or(|last| last["status"] != status["state"]["phase"]) {
            conditions.push(json!({"status": own.phase, "lastTransitionTime": since}));
        }
        status["conditions"] =
            conditions[conditions.len().saturating_sub(MOST_CONDITIONS)..].into();
        let seconds = |time: Option<Timestamp>| time.map(Timestamp::as_second);
        if let Some((end, start)) = seconds(own.since).zip(seconds(run.job().meta.created))
            && own.phase.is_final()
        {
            status["runningDuration"] = format!("{}s", (end - start).max(0)).into();
        }
        let notes = Notes { memory: lifecycle.memory(), command };
        status[RESOURCES] = resources(&status[RESOURCES], run, &notes);
        self.want(status, now);
    }

    fn want(&mut self, status: Value, now: Instant) {
        let step = |status: &Value| {
            let numbers =
                ["retryCount", "version"].map(|field| status[field].as_u64().unwrap_or(0));
            (phase_of(status).to_owned(), numbers, status[RESOURCES][NOTES].clone())
        };
        self.is_binding = step(&status) != step(&self.shown);
        let pause = match self.failures {
            0 if self.is_binding || status["state"] != self.shown["state"] => Duration::ZERO,
            0 => COUNT_INTERVAL,
            failures => back_off(failures - 1, LONGEST_PAUSE),
        };
        let due = self.written_at.map_or(now, |last| last + pause);
        // A write that seemed to fail may have landed.
        self.wanted = (status != self.shown || self.has_failed()).then_some((status, due));
    }

    /// The status to write now, if any.
    pub fn take(&mut self, now: Instant) -> Option<Value> {
        let (status, _) = self.wanted.take_if(|(_, due)| *due <= now)?;
        self.is_in_flight = true;
        Some(status)
    }

    /// Returns the reason and the message, if the status has new ones.
    pub fn written(&mut self, status: Value, now: Instant) -> Option<(&'static str, String)> {
        let words =
            |status: &Value| ["reason", "message"].map(|field| status["state"][field].clone());
        let is_news = words(&status) != words(&self.shown);
        *self = Self { shown: status, written_at: Some(now), ..Self::default() };
        let state = &self.shown["state"];
        let reason = REASONS.into_iter().find(|reason| is_news && state["reason"] == *reason)?;
        Some((reason, state["message"].as_str()?.into()))
    }

    pub fn failed(&mut self, status: Value, now: Instant) {
        self.wanted = Some((status, now + back_off(self.failures, LONGEST_PAUSE)));
        (self.is_in_flight, self.written_at) = (false, Some(now));
        self.failures = self.failures.saturating_add(1);
    }
}

/// The one reason that is no warning.
pub const STOPPED: &str = "Stopped";
const REASONS: [&str; 7] = [
    STOPPED,
    "Restarting",
    "Failed",
    INVALID_SPEC.name,
    FAILED_WRITE.name,
    POD_NAME_TAKEN.name,
    "QueueNotOpen",
];

fn stop_reason(phase: Phase) -> &'static str {
    match phase {
        Phase::Restarting => "Restarting",
        Phase::Failed => "Failed",
        _ => STOPPED,
    }
}

fn phase_of(status: &Value) -> &str {
    status["state"]["phase"].as_str().unwrap_or("Pending")
}

fn explain(status: &mut Value, why: Option<(&str, String)>) {
    if let Some((reason, message)) = why {
        status["state"]["reason"] = reason.into();
        status["state"]["message"] = format!("{message:.LONGEST_MESSAGE$}").into();
    }
}

/// `controlledResources`, with the entries that Volcano's controller would look for.
fn resources(shown: &Value, run: &Run, notes: &Notes) -> Value {
    let mut entries = shown.as_object().cloned().unwrap_or_default();
    let plugins = run.job().plugins.as_ref().filter(|_| run.has_furniture);
    let present = plugins.map_or([false; 2], |own| [own.svc.is_some(), own.ssh.is_some()]);
    let plugins = PLUGIN_ENTRIES.into_iter().zip(present);
    let plugins = plugins.map(|((key, name), is_present)| (key, is_present.then(|| name.into())));
    let notes = (*notes != Notes::default()).then(|| json!(notes).to_string());
    for (key, value) in plugins.chain([(NOTES, notes)]) {
        _ = match value {
            Some(text) => entries.insert(key.into(), text.into()),
            None => entries.remove(key),
        };
    }
    entries.into()
}
