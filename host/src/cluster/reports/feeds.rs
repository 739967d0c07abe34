//! What is watched for the reports alone. Scheduling never waits for these.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::cluster::sources::{Names, Presence, Source, Topic};
use crate::ingest::job_object::{JobKind, JobObject};
use crate::ingest::objects::{Text, TextMap};
use crate::reports::{ConfigMap, LABEL};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Feed {
    /// The ConfigMaps that carry the reports' label.
    Published,
    Jobs(JobKind),
}

/// An object of a feed.
pub enum Glimpse {
    Published(Stored),
    Job(JobObject),
}

impl Feed {
    /// The controllers' watch serves for this one, if they are on.
    pub const SHARED: Self = Self::Jobs(JobKind::Volcano);
    pub const ALL: [Self; 3] = [Self::Published, Self::SHARED, Self::Jobs(JobKind::Ascend)];

    pub fn sources(has_controllers: bool) -> impl Iterator<Item = Source> {
        let is_own = move |feed: &Self| !has_controllers || *feed != Self::SHARED;
        Self::ALL.into_iter().filter(is_own).map(Self::source)
    }

    fn source(self) -> Source {
        let topic = Topic::Reports(self);
        match self {
            Self::Published => {
                Source::config_maps(topic, "job reports", "", &format!("labelSelector={LABEL}"))
            }
            Self::Jobs(kind) => {
                let [version, name, plural, _] = kind.names();
                let presence = match kind {
                    JobKind::Volcano => Presence::Optional,
                    JobKind::Ascend => Presence::Foreign("/apis/mindxdl.gitee.com/v1"),
                };
                Names::new(version, name, plural).source(topic, presence)
            }
        }
    }

    /// `None` for an object that cannot be read.
    pub fn read(self, json: &[u8]) -> Option<Glimpse> {
        match self {
            Self::Published => Stored::read(json).map(Glimpse::Published),
            Self::Jobs(kind) => JobObject::read(kind, json).ok().map(Glimpse::Job),
        }
    }
}

/// A ConfigMap as the API server has it.
pub struct Stored {
    pub map: ConfigMap,
    pub version: Version,
}

/// The metadata that an update must repeat.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Version {
    pub uid: Text,
    pub resource_version: Text,
    #[serde(skip_serializing)]
    pub deletion_timestamp: Option<Text>,
    finalizers: Option<Box<RawValue>>,
    owner_references: Option<Box<RawValue>>,
}

impl Stored {
    fn read(json: &[u8]) -> Option<Self> {
        #[derive(Deserialize)]
        struct Manifest<'a> {
            #[serde(borrow)]
            metadata: &'a RawValue,
            #[serde(default)]
            data: TextMap,
        }
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Metadata {
            namespace: Text,
            name: Text,
            labels: TextMap,
            annotations: TextMap,
        }
        let Manifest { metadata, data } = serde_json::from_slice(json).ok()?;
        let version = serde_json::from_str(metadata.get()).ok()?;
        let Metadata { namespace, name, labels, annotations } =
            serde_json::from_str(metadata.get()).ok()?;
        Some(Self { map: ConfigMap { namespace, name, labels, annotations, data }, version })
    }
}
