//! What the job reports read of a Volcano Job or an AscendJob, valid or not.

use serde::Deserialize;

use super::job::Phase;
use super::manifest::{FieldError, ObjectMeta, Scalar, Section, Sections, from_json};
use super::objects::{Meta, Owner, Text};

/// The kinds of job whose own objects are read. All others are known only as PodGroups' owners.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum JobKind {
    /// Volcano's `Job`.
    Volcano,
    /// MindCluster's `AscendJob`.
    Ascend,
}

impl JobKind {
    /// Both.
    pub const ALL: [Self; 2] = [Self::Volcano, Self::Ascend];

    /// Its `apiVersion`, its `kind`, its plural and its short name.
    pub fn names(self) -> [&'static str; 4] {
        match self {
            Self::Volcano => ["batch.volcano.sh/v1alpha1", "Job", "jobs", "vcjob"],
            Self::Ascend => ["mindxdl.gitee.com/v1", "AscendJob", "ascendjobs", "acjob"],
        }
    }

    /// A reference to the job of this kind that has this metadata.
    pub fn owner(self, meta: &Meta) -> Owner {
        let [api_version, kind, ..] = self.names().map(Text::const_new);
        Owner { api_version, kind, name: meta.name.clone(), uid: meta.uid.clone() }
    }

    /// The kind that an owner reference names, in any version of its API.
    pub fn of(owner: &Owner) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| {
            let [version, name, ..] = kind.names();
            owner.kind == name && owner.api_version.split('/').next() == version.split('/').next()
        })
    }
}

/// What a job's controller says of it.
#[derive(Clone, Debug, PartialEq)]
pub enum Progress {
    /// No controller has written its status.
    Unseen,
    /// It runs, or is about to.
    Active,
    /// It has ended well.
    Complete,
    /// A user or a policy has ended it.
    Stopped,
    /// It has failed.
    Failed {
        /// One CamelCase word, or empty.
        reason: Text,
        /// For people, or empty.
        message: String,
    },
}

impl Progress {
    /// That of a Volcano Job in this phase.
    pub fn of_phase(phase: Phase, message: String) -> Self {
        match phase {
            Phase::Pending | Phase::Running | Phase::Restarting => Self::Active,
            Phase::Completing | Phase::Completed => Self::Complete,
            Phase::Aborting | Phase::Aborted | Phase::Terminating | Phase::Terminated => {
                Self::Stopped
            }
            Phase::Failed => Self::Failed { reason: Text::default(), message },
        }
    }
}

/// A job's own object.
#[derive(Clone, Debug)]
pub struct JobObject {
    /// Its kind.
    pub kind: JobKind,
    /// Its metadata.
    pub meta: Meta,
    /// What its status comes to.
    pub progress: Progress,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Manifest {
    metadata: Section<ObjectMeta>,
    status: Section<Status>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    state: Section<State>,
    conditions: Sections<Condition>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct State {
    phase: Option<Phase>,
    message: Scalar,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Condition {
    r#type: Scalar,
    status: Scalar,
    reason: Scalar,
    message: Scalar,
}

impl JobObject {
    /// Reads its metadata and its status.
    pub fn read(kind: JobKind, json: &[u8]) -> Result<Self, FieldError> {
        let Manifest { metadata, status } = from_json(json)?;
        let progress = match kind {
            JobKind::Volcano => status.state.phase.map_or(Progress::Unseen, |phase| {
                Progress::of_phase(phase, status.state.message.to_string())
            }),
            JobKind::Ascend => by_conditions(&status.conditions),
        };
        Ok(Self { kind, meta: metadata.0.into_meta(true)?, progress })
    }
}

fn by_conditions(conditions: &Sections<Condition>) -> Progress {
    let holding =
        |name| conditions.iter().find(|own| own.r#type.0 == name && own.status.0 == "True");
    match (holding("Succeeded"), holding("Failed")) {
        (Some(_), _) => Progress::Complete,
        (_, Some(failure)) => Progress::Failed {
            reason: failure.reason.0.clone(),
            message: failure.message.to_string(),
        },
        _ if conditions.is_empty() => Progress::Unseen,
        _ => Progress::Active,
    }
}
