//! One entry of `status.conditions`.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::ingest::objects::Text;

const POD_SCHEDULED: &str = "PodScheduled";

/// A condition without its times.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct Condition {
    pub r#type: Text,
    pub status: Text,
    pub reason: Text,
    pub message: String,
}

/// How what an object shows differs from what it should.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Difference {
    None,
    /// In a message alone, as when an amount in it has changed.
    Wording,
    Substance,
}

impl Condition {
    pub fn new(r#type: &str, status: &str, reason: &str, message: &str) -> Self {
        let (r#type, status, reason) = (r#type.into(), status.into(), reason.into());
        Self { r#type, status, reason, message: message.into() }
    }

    /// That of a pod that waits.
    pub fn unscheduled(reason: &str, message: &str) -> Self {
        Self::new(POD_SCHEDULED, "False", reason, message)
    }

    pub fn is_pod_scheduled(&self) -> bool {
        self.r#type == POD_SCHEDULED
    }

    pub fn difference(shown: Option<&Self>, wanted: Option<&Self>) -> Difference {
        let substance = |own: &Self| (own.r#type.clone(), own.status.clone(), own.reason.clone());
        if shown == wanted {
            Difference::None
        } else if shown.map(substance) == wanted.map(substance) {
            Difference::Wording
        } else {
            Difference::Substance
        }
    }

    /// Puts it in an object's status. Says whether that changed the object.
    pub fn set_on(&self, object: &mut Value) -> bool {
        let mut conditions = object["status"]["conditions"].as_array().cloned().unwrap_or_default();
        let changed = self.set_in(&mut conditions);
        object["status"]["conditions"] = conditions.into();
        changed
    }

    /// Puts it in a list, in place of the one of its type. Says whether that changed the list.
    pub fn set_in(&self, conditions: &mut Vec<Value>) -> bool {
        let at = conditions.iter().position(|entry| entry["type"] == *self.r#type);
        let at = at.unwrap_or_else(|| {
            conditions.push(json!({"type": self.r#type}));
            conditions.len() - 1
        });
        let entry = &mut conditions[at];
        let old = Self::deserialize(&*entry).unwrap_or_default();
        if old.status != self.status {
            entry["lastTransitionTime"] = json!(Timestamp::now().strftime("%FT%TZ").to_string());
        }
        (entry["status"], entry["reason"]) = (json!(self.status), json!(self.reason));
        entry["message"] = json!(self.message);
        old != *self
    }
}
