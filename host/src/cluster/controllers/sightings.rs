//! What the controllers read of Jobs, Commands and pods. This runs on the I/O thread.

use bytes::Bytes;
use jiff::Timestamp;
use serde::Deserialize;

use super::Watched;
use crate::cluster::sources::Key;
use crate::ingest::job::{Command, CommandManifest, Job, JobManifest, keys};
use crate::ingest::manifest::{FieldError, List, from_json};
use crate::ingest::objects::{Meta, Pod, PodPhase, Text};
use crate::jobs::{SeenPod, owning_job};

/// The most pods that a Kubernetes cluster is made for.
const MOST_PODS: u64 = 150_000;
/// No ConfigMap or Secret could list more hosts.
const MOST_HOSTS: u64 = 20_000;

pub enum Sighting {
    Job(Box<Posting>),
    Command(Box<Result<Command, FieldError>>),
}

/// One version of a Job.
pub struct Posting {
    pub json: Bytes,
    pub stamp: Stamp,
    pub job: Result<Job, FieldError>,
}

/// The metadata that tells an object's versions apart.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Stamp {
    pub uid: Text,
    pub resource_version: Text,
    /// It rises when the spec changes.
    pub generation: i64,
    pub deletion_timestamp: Option<Timestamp>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Stamped<T> {
    metadata: Stamp,
    status: T,
}

impl Stamp {
    pub fn of(json: &[u8]) -> Self {
        let read = serde_json::from_slice::<Stamped<serde::de::IgnoredAny>>(json);
        read.unwrap_or_default().metadata
    }
}

impl Sighting {
    pub fn read(watched: Watched, json: &[u8]) -> Self {
        match watched {
            Watched::Jobs => Self::Job(Box::new(Posting {
                json: Bytes::copy_from_slice(json),
                stamp: Stamp::of(json),
                job: Self::job(json),
            })),
            Watched::Commands => {
                Self::Command(Box::new(from_json(json).and_then(CommandManifest::into_command)))
            }
        }
    }

    /// A Job, unless the controller refuses it.
    pub fn job(json: &[u8]) -> Result<Job, FieldError> {
        from_json(json).and_then(JobManifest::into_job).and_then(runnable)
    }

    pub fn job_json(&self) -> Option<&[u8]> {
        if let Self::Job(posting) = self { Some(&posting.json) } else { None }
    }

    pub fn into_command(self, key: &Key) -> Option<Command> {
        let Self::Command(command) = self else { return None };
        command.inspect_err(|error| tracing::warn!(command = %key, "it is ignored: {error}")).ok()
    }
}

/// Refuses what can be simulated, and not run.
fn runnable(job: Job) -> Result<Job, FieldError> {
    let plugins = job.plugins.as_deref();
    if plugins.is_some_and(|plugins| plugins.ray) {
        return Err(FieldError::new("spec.plugins.ray", "Scoria's controller lacks this plugin"));
    }
    let lists_hosts = plugins.is_some_and(|own| own.svc.is_some() || own.ssh.is_some());
    let (limit, case) =
        if lists_hosts { (MOST_HOSTS, " with svc or ssh") } else { (MOST_PODS, "") };
    if job.pod_count() > limit {
        let message = format!("a Job{case} may have at most {limit} replicas in all");
        return Err(FieldError::new("spec.tasks", message));
    }
    Ok(job)
}

/// The UID of the Volcano Job that controls an object, and that Job's name. A label is no proof.
pub fn owner(meta: &Meta) -> Option<(Text, Key)> {
    let (name, uid) = owning_job(meta).filter(|(_, uid)| !uid.is_empty())?;
    Some((uid.into(), Key::new(&meta.namespace, name)))
}

/// A pod of a Job.
#[derive(Clone)]
pub struct Vitals {
    pub owner: (Text, Key),
    pub stamp: Stamp,
    pub seen: SeenPod,
    /// Since when it has been pending or failed, if that is known.
    pub since: Option<Timestamp>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PodStatus {
    container_statuses: List<Container>,
    init_container_statuses: List<Container>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Container {
    ready: bool,
    restart_count: u32,
    state: State,
}

#[derive(Default, Deserialize)]
struct State {
    terminated: Option<End>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct End {
    exit_code: i32,
    finished_at: Option<Timestamp>,
}

impl Vitals {
    /// `None` unless a Volcano Job controls the pod.
    pub fn read(pod: &Pod, json: &[u8]) -> Option<Box<Self>> {
        let owner = owner(&pod.meta)?;
        let Stamped::<PodStatus> { metadata, status } = serde_json::from_slice(json).ok()?;
        let all = || status.container_statuses.iter().chain(status.init_container_statuses.iter());
        let ends = || all().filter_map(|container| container.state.terminated.as_ref());
        let number = |key| pod.meta.annotations.get(key).and_then(|text| text.parse().ok());
        let seen = SeenPod {
            phase: pod.phase,
            ready: status.container_statuses.iter().all(|container| container.ready),
            exit_code: ends().map(|end| end.exit_code).find(|code| *code != 0).unwrap_or(0),
            restarts: all().fold(0, |sum, container| container.restart_count.saturating_add(sum)),
            version: number(keys::JOB_VERSION).unwrap_or(0),
            retries: number(keys::JOB_RETRIES).unwrap_or(0),
            deleting: pod.meta.deleting,
            ..SeenPod::default()
        };
        let since = match pod.phase {
            PodPhase::Pending => pod.meta.created,
            _ => ends().filter_map(|end| end.finished_at).max(),
        };
        Some(Box::new(Self { owner, stamp: metadata, seen, since }))
    }
}
