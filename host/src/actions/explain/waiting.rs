//! The answer to why a job waits.

use std::sync::Arc;

use foldhash::HashMap;

use crate::actions::setback::Step;
use crate::policy::NodeCount;
use crate::snapshot::PodId;

/// The reason on which autoscalers act.
pub const UNSCHEDULABLE: &str = "Unschedulable";

/// Why a job, or some of its pods, cannot go on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Waiting {
    /// The pods that this holds. Empty for a job that has none yet.
    pub pods: Vec<PodId>,
    /// Where it is held.
    pub step: Step,
    /// The plugin that holds it. For lack of nodes, see `nodes`.
    pub plugin: Option<Arc<str>>,
    /// For the condition `PodScheduled`. It is `Unschedulable` only where more nodes would help.
    pub reason: String,
    /// The cause, with its amounts.
    pub message: String,
    /// What would let it start, or empty.
    pub advice: String,
    /// How many nodes refuse it for each reason, the most common first.
    pub nodes: Vec<NodeCount>,
    /// What evictions and holds do for it or against it, a sentence each.
    pub notes: Vec<String>,
    /// Why each domain fails, and what is free of nodes' devices. It changes too often for a status.
    pub details: Vec<String>,
}

impl Waiting {
    pub(crate) fn new(
        step: Step,
        reason: &str,
        message: String,
        advice: impl Into<String>,
    ) -> Self {
        let (reason, advice) = (reason.into(), advice.into());
        Self {
            pods: Vec::new(),
            step,
            plugin: None,
            reason,
            message,
            advice,
            nodes: Vec::new(),
            notes: Vec::new(),
            details: Vec::new(),
        }
    }

    /// The cause and the notes, for a status condition.
    pub fn full_message(&self) -> String {
        let notes = self.notes.iter().map(|note| format!(" Note: {note}."));
        notes.fold(self.message.clone(), |message, note| message + &note)
    }

    pub(super) fn of(mut self, pods: impl IntoIterator<Item = PodId>) -> Self {
        self.pods.extend(pods);
        self.pods.sort_unstable();
        self
    }
}

/// Pods that differ may still wait for the same cause.
pub fn merge_equal(causes: impl Iterator<Item = Waiting>) -> Vec<Waiting> {
    let mut merged: Vec<Waiting> = Vec::new();
    let mut places = HashMap::default();
    for cause in causes {
        let text = (cause.message.clone(), cause.advice.clone());
        let place = *places.entry(text).or_insert(merged.len());
        match merged.get_mut(place) {
            Some(same) => same.pods.extend(cause.pods),
            None => merged.push(cause),
        }
    }
    merged.iter_mut().for_each(|cause| cause.pods.sort_unstable());
    merged
}
