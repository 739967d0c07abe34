//! The Commands that `vcctl` sends.

use serde::Deserialize;

use super::Action;
use super::policy::ACTIONS;
use crate::ingest::manifest::{FieldError, ObjectMeta, Scalar, Section};
use crate::ingest::objects::{Meta, Text};

/// A request to act once on a Job in the same namespace, or on a Queue.
#[derive(Clone, Debug)]
pub struct Command {
    /// Its metadata.
    pub meta: Meta,
    /// The name of the Job or the Queue.
    pub target: Text,
    /// Empty if any of that name will do.
    pub target_uid: Text,
    /// What it asks for.
    pub order: Order,
}

/// What a Command asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// This action on a Job.
    Job(Action),
    /// That a Queue take jobs.
    OpenQueue,
    /// That a Queue, and those below it, take no more.
    CloseQueue,
}

/// A `bus.volcano.sh/v1alpha1` Command, unchecked.
#[derive(Default, Deserialize)]
#[serde(default, expecting = "a map")]
pub struct CommandManifest {
    metadata: Section<ObjectMeta>,
    action: Scalar,
    target: Section<Target>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Target {
    kind: Scalar,
    name: Scalar,
    uid: Scalar,
}

impl CommandManifest {
    /// Checks that the action is one for the target's kind.
    pub fn into_command(self) -> Result<Command, FieldError> {
        let Target { kind, name, uid } = self.target.0;
        let of_queues = [("OpenQueue", Order::OpenQueue), ("CloseQueue", Order::CloseQueue)];
        let order = match kind.one_of("target.kind", &[("Job", true), ("Queue", false)])? {
            true => Order::Job(self.action.one_of("action", &ACTIONS)?),
            false => self.action.one_of("action", &of_queues)?,
        };
        if name.is_empty() {
            return Err(FieldError::new("target.name", "is required"));
        }
        let meta = self.metadata.0.into_meta(true)?;
        Ok(Command { meta, target: name.0, target_uid: uid.0, order })
    }
}
