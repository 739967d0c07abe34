//! What Volcano Jobs say of themselves. A Job can be held before it has a PodGroup or pods.

use std::sync::Arc;

use compact_str::format_compact;
use http::StatusCode;
use serde::Deserialize;
use serde_json::value::RawValue;
use url::form_urlencoded::byte_serialize;

use crate::actions::{Step, Waiting};
use crate::cluster::api::{Api, Failure};
use crate::cluster::change::{Header, status_of};
use crate::cluster::controllers::Sighting;
use crate::cluster::sources::{JOBS, Key, Presence, Topic};
use crate::cluster::watch::pages;
use crate::ingest::job::Phase;
use crate::ingest::objects::Text;
use crate::jobs::obstacles::{FAILED_WRITE, INVALID_SPEC, POD_NAME_TAKEN};
use crate::simulator::report::{Cause, JobReport};

#[derive(Default, Deserialize)]
struct Status {
    state: State,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct State {
    phase: Phase,
    reason: String,
    message: String,
}

pub struct SeenJob {
    key: Key,
    queue: Text,
    state: State,
}

/// The Jobs of this name, in any namespace. Without the right to list Jobs there are none.
pub async fn named(api: &Api, name: &str) -> Result<Vec<SeenJob>, Failure> {
    // Only a watch needs the topic.
    let (mut source, mut jobs) = (JOBS.source(Topic::Conf, Presence::Optional), Vec::new());
    let escaped = name.replace('\\', "\\\\").replace(',', "\\,").replace('=', "\\=");
    let value = String::from_iter(byte_serialize(escaped.as_bytes()));
    source.query += &format!("fieldSelector=metadata.name%3D{value}&");
    let read = |json: &&RawValue| SeenJob::read(json.get().as_bytes());
    match pages(api, &source, |page| jobs.extend(page.iter().map(read))).await {
        Err(failure) if failure.is(StatusCode::FORBIDDEN) => {
            tracing::warn!("Volcano Jobs are left out, but not their PodGroups: {failure}");
        }
        listed => _ = listed?,
    }
    Ok(jobs)
}

impl SeenJob {
    fn read(json: &[u8]) -> Self {
        let (Status { mut state }, mut queue) = (status_of(json), Text::default());
        match Sighting::job(json) {
            Ok(job) => queue = job.queue,
            // Whichever controller runs it has the last word.
            Err(error) if state.reason.is_empty() && state.phase == Phase::Pending => {
                (state.reason, state.message) = (INVALID_SPEC.name.into(), error.to_string());
            }
            Err(_) => {}
        }
        Self { key: Header::of(json).key(), queue, state }
    }

    /// Speaks in the row of its PodGroup, or else in one of its own.
    pub fn add_to(self, rows: &mut Vec<JobReport>) {
        let Self { key: Key { namespace, name }, queue, state } = self;
        let is_own = |row: &JobReport| {
            row.namespace == namespace && row.name == name && row.kind == super::OWNED_GROUP
        };
        let at = rows.iter().position(is_own).unwrap_or_else(|| {
            rows.push(JobReport { namespace, name, queue, ..JobReport::default() });
            rows.len() - 1
        });
        let row = &mut rows[at];
        (row.kind, row.phase) = ("Job", format_compact!("{:?}", state.phase));
        let State { phase, reason, message } = state;
        let obstacles = [INVALID_SPEC, POD_NAME_TAKEN, FAILED_WRITE];
        let cause = match obstacles.iter().find(|own| own.name == reason) {
            _ if !phase.is_active() => {
                row.message = Some(message).filter(|text| !text.is_empty());
                return;
            }
            Some(own) => Waiting::new(Step::Intake, &reason, message, own.advice),
            None if row.group.is_empty() => Waiting::new(
                Step::Intake,
                "PodGroupNotFound",
                "no controller has made its PodGroup".into(),
                "Pass --controllers to the scheduler, or run Volcano's controller.",
            ),
            None => return,
        };
        blame(row, cause.into());
    }
}

/// Puts a cause first. That the job has too few pods follows from it, and is left out.
pub fn blame(row: &mut JobReport, cause: Cause) {
    row.waiting.retain(|own| own.step != Step::Validate.name());
    row.waiting.insert(0, Arc::new(cause));
}
