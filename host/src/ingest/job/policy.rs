//! Lifecycle policies: what a Job does when something happens to its pods.

use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

use crate::ingest::duration;
use crate::ingest::manifest::{FieldError, List, Scalar, Sections};

const EVENTS: [(&str, Event); 8] = [
    ("*", Event::Any),
    ("PodPending", Event::PodPending),
    ("PodFailed", Event::PodFailed),
    ("PodEvicted", Event::PodEvicted),
    ("TaskCompleted", Event::TaskCompleted),
    ("TaskFailed", Event::TaskFailed),
    ("Unknown", Event::Unknown),
    ("JobUpdated", Event::JobUpdated),
];

pub(super) const ACTIONS: [(&str, Action); 8] = [
    ("RestartJob", Action::RestartJob),
    ("RestartTask", Action::RestartTask),
    ("RestartPartition", Action::RestartPartition),
    ("RestartPod", Action::RestartPod),
    ("AbortJob", Action::AbortJob),
    ("ResumeJob", Action::ResumeJob),
    ("TerminateJob", Action::TerminateJob),
    ("CompleteJob", Action::CompleteJob),
];

/// Something that a policy can answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Event {
    /// Any of the others.
    Any,
    /// A pod is created, or returns to Pending. Only a policy with a timeout answers it.
    PodPending,
    /// A pod fails.
    PodFailed,
    /// A pod disappears, and the controller had not deleted it.
    PodEvicted,
    /// All of a task's pods have succeeded.
    TaskCompleted,
    /// A task's containers have restarted `maxRetry` times.
    TaskFailed,
    /// The PodGroup's phase becomes `Unknown`.
    Unknown,
    /// Volcano accepts it, and never raises it.
    JobUpdated,
}

/// What a policy or a Command does to a Job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "these are Volcano's own names")]
pub enum Action {
    RestartJob,
    RestartTask,
    RestartPartition,
    RestartPod,
    AbortJob,
    ResumeJob,
    TerminateJob,
    CompleteJob,
}

/// What a policy waits for.
#[derive(Clone, Debug, PartialEq)]
pub enum Trigger {
    /// Any of these events.
    Events(Vec<Event>),
    /// A pod fails with this code, which is not 0.
    ExitCode(i32),
}

/// A lifecycle policy.
#[derive(Clone, Debug, PartialEq)]
pub struct Policy {
    /// What it waits for.
    pub trigger: Trigger,
    /// What it does.
    pub action: Action,
    /// How long it waits before it acts.
    pub timeout: Option<SignedDuration>,
}

impl Policy {
    /// Whether it answers `event`. `exit_code` is that of a failed pod, else 0.
    pub fn answers(&self, event: Event, exit_code: i32) -> bool {
        match &self.trigger {
            Trigger::ExitCode(code) => *code == exit_code,
            Trigger::Events(_) if event == Event::PodPending && self.timeout.is_none() => false,
            Trigger::Events(events) => events.contains(&event) || events.contains(&Event::Any),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct PolicyManifest {
    event: Scalar,
    events: List<Scalar>,
    exit_code: Option<i32>,
    action: Scalar,
    timeout: Scalar,
}

/// Checks one list of policies. Fields are named from the object that holds the list.
pub(super) fn policies(list: &Sections<PolicyManifest>) -> Result<Vec<Policy>, FieldError> {
    let (mut events, mut codes) = (Vec::new(), foldhash::HashSet::default());
    list.convert("policies", |manifest| {
        let policy = manifest.to_policy()?;
        match &policy.trigger {
            Trigger::ExitCode(code) if !codes.insert(*code) => {
                return Err(FieldError::new("exitCode", format!("duplicate exitCode {code}")));
            }
            Trigger::ExitCode(_) => {}
            Trigger::Events(own) => {
                if let Some(event) = own.iter().find(|event| events.contains(*event)) {
                    let name = if *event == Event::Any { "*".into() } else { format!("{event:?}") };
                    return Err(FieldError::new(
                        "event",
                        format!("duplicate event {name} across different policies"),
                    ));
                }
                events.extend_from_slice(own);
                if events.len() > 1 && events.contains(&Event::Any) {
                    return Err(FieldError::new(
                        "event",
                        "the event * cannot be combined with another event",
                    ));
                }
            }
        }
        Ok(policy)
    })
}

impl PolicyManifest {
    fn to_policy(&self) -> Result<Policy, FieldError> {
        let mut events = self.events.convert("events", |name| name.one_of("", &EVENTS))?;
        if !self.event.is_empty() {
            events.push(self.event.one_of("event", &EVENTS)?);
        }
        events.sort_unstable();
        events.dedup();
        let trigger = match (events.is_empty(), self.exit_code) {
            (false, None) => Trigger::Events(events),
            (false, Some(_)) => {
                return Err(FieldError::new(
                    "exitCode",
                    "must not specify event and exitCode together",
                ));
            }
            (true, None) => {
                return Err(FieldError::new("event", "either event or exitCode must be specified"));
            }
            (true, Some(0)) => {
                return Err(FieldError::new("exitCode", "0 is not a valid error code"));
            }
            (true, Some(code)) => Trigger::ExitCode(code),
        };
        let action = self.action.one_of("action", &ACTIONS)?;
        let timeout =
            (!self.timeout.is_empty()).then(|| duration::parse(&self.timeout)).transpose();
        let timeout = timeout.map_err(|cause| FieldError::new("timeout", cause.to_string()))?;
        Ok(Policy { trigger, action, timeout })
    }
}
