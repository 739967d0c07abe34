//! What a controller records about a Job.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A Job's `status.state.phase`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[expect(missing_docs, reason = "these are Volcano's own names")]
pub enum Phase {
    #[default]
    #[serde(alias = "")]
    Pending,
    Running,
    Restarting,
    Completing,
    Completed,
    Aborting,
    Aborted,
    Terminating,
    Terminated,
    Failed,
}

impl Phase {
    /// Whether the Job should have its PodGroup and its pods.
    pub fn is_active(self) -> bool {
        matches!(self, Self::Pending | Self::Running)
    }

    /// Whether the Job is active, or on its way to being so again.
    pub fn may_run(self) -> bool {
        self.is_active() || self == Self::Restarting
    }

    /// Whether the Job can never run again. An aborted Job can be resumed.
    pub fn is_final(self) -> bool {
        matches!(self, Self::Completed | Self::Terminated | Self::Failed)
    }
}

/// The part of a Job's status that cannot be counted afresh from its pods.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Status {
    /// Its phase.
    pub phase: Phase,
    /// `state.lastTransitionTime`. `None` until a controller has seen the Job.
    pub since: Option<Timestamp>,
    /// Restarts and resumptions so far.
    pub retry_count: u32,
    /// It rises whenever the Job's pods are all stopped. Pods of older versions trigger no policy.
    pub version: u32,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct StatusManifest {
    state: Option<StateManifest>,
    retry_count: Option<u32>,
    version: Option<u32>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct StateManifest {
    phase: Option<Phase>,
    last_transition_time: Option<Timestamp>,
}

impl From<StatusManifest> for Status {
    fn from(status: StatusManifest) -> Self {
        let state = status.state.unwrap_or_default();
        Self {
            phase: state.phase.unwrap_or_default(),
            since: state.last_transition_time,
            retry_count: status.retry_count.unwrap_or(0),
            version: status.version.unwrap_or(0),
        }
    }
}
