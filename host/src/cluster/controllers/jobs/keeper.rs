//! A Job's own object: its versions, its edits and its status.

use std::time::Instant;

use bytes::Bytes;
use serde_json::Value;

use super::ledger::Ledger;
use super::run::{Pods, Run};
use super::work::{Obstacle, Work};
use crate::cluster::api::Failure;
use crate::cluster::controllers::sightings::Stamp;
use crate::ingest::job::{Job, Status};
use crate::ingest::manifest::FieldError;
use crate::ingest::objects::Text;
use crate::jobs::Memory;
use crate::jobs::obstacles::INVALID_SPEC;

/// What is kept of a Job that exists.
pub struct Keeper {
    pub json: Bytes,
    pub stamp: Stamp,
    /// The version from which the last status was written.
    pub sent: Text,
    /// A spec that has not been taken up yet, with the JSON that it was read from.
    pub edit: Option<(Result<Job, FieldError>, Bytes)>,
    /// `None` until this replica leads, since another writes the status until then.
    pub ledger: Option<Ledger>,
    pub run: Option<Run>,
    pub refusal: Option<Obstacle>,
    /// Where the last run was when an edit ended it.
    pub past: Option<(Status, Memory)>,
    /// The UID of the last Command that was obeyed.
    pub command: Text,
}

impl Keeper {
    /// A change of size goes to the lifecycle. After any other, a new lifecycle takes the Job over
    /// as a new leader would. A Job that is not valid has none, and its pods are left alone.
    pub fn take_up_edit(&mut self, pods: &Pods, work: &mut Work) {
        // A chore that is on its way could otherwise land after those of the new lifecycle.
        let Some((edit, json)) = self.edit.take_if(|_| work.current.is_none()) else { return };
        let spec = serde_json::from_slice::<Value>(&json).unwrap_or_default()["spec"].take();
        work.forgive();
        let edit = match (edit, &mut self.run) {
            (Ok(job), Some(run)) if run.job().accepts_update(&job) => return run.update(job, spec),
            (edit, _) => edit,
        };
        if let Some(Run { lifecycle, .. }) = self.run.take() {
            self.past = Some((*lifecycle.status(), lifecycle.memory()));
        }
        *work = Work::default();
        let Some(ledger) = &self.ledger else { return };
        match edit {
            Ok(job) => {
                let recorded = || (job.status, ledger.notes().memory);
                let (status, memory) = self.past.take().unwrap_or_else(recorded);
                let mut run = Run::new(Job { status, ..job }, spec, memory, pods, work);
                run.has_furniture = ledger.shows_furniture();
                self.run = Some(run);
            }
            Err(error) => {
                self.refusal =
                    Some(Obstacle { reason: INVALID_SPEC.name, message: error.to_string() });
            }
        }
    }

    pub fn written(
        &mut self,
        status: Value,
        result: Result<Bytes, Failure>,
        now: Instant,
    ) -> Option<(&'static str, String)> {
        let ledger = self.ledger.as_mut()?;
        let Ok(json) = result else {
            ledger.failed(status, now);
            return None;
        };
        // The watch may already have shown this version, or a later one.
        if self.sent == self.stamp.resource_version {
            (self.json, self.stamp) = (Bytes::copy_from_slice(&json), Stamp::of(&json));
        }
        ledger.written(status, now)
    }
}
