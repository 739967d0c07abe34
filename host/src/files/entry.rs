//! Turns the JSON of one manifest into what it stands for.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::error::{BadInput, Place};
use super::header::{Header, Target};
use crate::ingest::conf::Conf;
use crate::ingest::job::{Command, CommandManifest, Job, JobManifest};
use crate::ingest::manifest::{self, FieldError, List, Scalar, Section, from_json};
use crate::ingest::objects::{
    DEVICE_INFO_PREFIX, Kind, NODE_INFO_PREFIX, Object, RECORD_NAMESPACE, SWITCH_LIST,
};
use crate::ingest::timing::Timing;

const CONF_FIELD: &str = "data.volcano-scheduler.conf";

/// Which manifests to read. The others are skipped unchecked.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Wanted {
    #[default]
    All,
    Objects,
    Conf,
}

/// What one manifest gives.
#[expect(clippy::large_enum_variant, reason = "nearly all are objects")]
pub enum Entry {
    Object(Object),
    Job(Box<Job>),
    Command(Box<Command>),
    Conf(Place, Conf),
    Skipped(String),
    /// The JSON of an item that leaves its kind to its list.
    Kindless(Place, Vec<u8>),
}

/// A manifest, and where it starts.
pub struct Manifest<'a> {
    pub json: &'a [u8],
    pub place: &'a dyn Fn() -> Place,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ConfigMap {
    data: Section<ConfigData>,
}

#[derive(Default, Deserialize)]
struct ConfigData {
    #[serde(rename = "volcano-scheduler.conf")]
    conf: Option<Scalar>,
}

#[derive(Deserialize)]
struct Items<'a> {
    #[serde(borrow, default)]
    items: List<&'a RawValue>,
}

/// Enough of a manifest to name it, even if the rest is wrong.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Named {
    metadata: Section<Name>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Name {
    name: Scalar,
    namespace: Scalar,
}

impl Manifest<'_> {
    pub fn header(&self) -> Result<Header, BadInput> {
        Header::read(self.json).map_err(|problem| self.refuse(problem))
    }

    /// The items of a list that was not cut up, or of a bare array.
    pub fn items(&self) -> Result<Vec<&RawValue>, BadInput> {
        let items = match self.json.starts_with(b"[") {
            true => from_json(self.json),
            false => from_json(self.json).map(|Items { items }| items.0),
        };
        items.map_err(|problem| self.refuse(problem))
    }

    /// Reads it as the kind that `header` gives.
    pub fn entry(&self, header: &Header, wanted: Wanted) -> Result<Entry, BadInput> {
        self.convert(header, wanted)
            .map_err(|problem| BadInput { place: self.named_place(header), problem })
    }

    /// What it becomes. For a ConfigMap, that depends on its name.
    pub fn target(&self, header: &Header) -> Result<Option<Target>, FieldError> {
        Ok(header.target()?.map(|target| match target {
            Target::ConfigMap if self.is_hardware_record() => Target::Object(Kind::NodeRecord),
            target => target,
        }))
    }

    fn convert(&self, header: &Header, wanted: Wanted) -> Result<Entry, FieldError> {
        match self.target(header)? {
            Some(Target::Object(kind)) if wanted != Wanted::Conf => {
                let mut object = manifest::parse_unshared(kind, self.json)?;
                if let Object::Pod(pod) = &mut object {
                    pod.read_details(self.json);
                }
                Timing::read(&object.meta().annotations)?;
                return Ok(Entry::Object(object));
            }
            Some(Target::Job) if wanted != Wanted::Conf => {
                let mut job = from_json::<JobManifest>(self.json)?.into_job()?;
                job.read_details(self.json);
                check_timing(&job)?;
                return Ok(Entry::Job(Box::new(job)));
            }
            Some(Target::Command) if wanted != Wanted::Conf => {
                let command = from_json::<CommandManifest>(self.json)?.into_command()?;
                Timing::read(&command.meta.annotations)?;
                return Ok(Entry::Command(Box::new(command)));
            }
            Some(Target::ConfigMap) if wanted != Wanted::Objects => {
                if let Some(text) = &from_json::<ConfigMap>(self.json)?.data.conf {
                    let conf = Conf::parse(text)
                        .map_err(|problem| FieldError::new(CONF_FIELD, problem.to_string()))?;
                    return Ok(Entry::Conf(self.named_place(header), conf));
                }
            }
            _ => _ = from_json::<IgnoredAny>(self.json)?,
        }
        Ok(Entry::Skipped(header.skipped_as()))
    }

    fn is_hardware_record(&self) -> bool {
        let named: Named = serde_json::from_slice(self.json).unwrap_or_default();
        let Name { name, namespace } = &*named.metadata;
        let is_of_node =
            [DEVICE_INFO_PREFIX, NODE_INFO_PREFIX].iter().any(|own| name.starts_with(own));
        namespace.0 == RECORD_NAMESPACE && (is_of_node || name.0 == SWITCH_LIST)
    }

    fn refuse(&self, problem: FieldError) -> BadInput {
        BadInput { place: (self.place)(), problem }
    }

    fn named_place(&self, header: &Header) -> Place {
        let named: Named = serde_json::from_slice(self.json).unwrap_or_default();
        let Name { name, namespace } = &*named.metadata;
        let namespaced = matches!(
            header.target(),
            Ok(Some(
                Target::Job
                    | Target::Command
                    | Target::ConfigMap
                    | Target::Object(Kind::Pod | Kind::PodGroup | Kind::PodDisruptionBudget)
                    | Target::Object(Kind::PersistentVolumeClaim | Kind::ResourceQuota)
            ))
        );
        let name = match (&**namespace, &**name) {
            (_, name) if name.is_empty() || !namespaced => name.into(),
            ("", name) => format!("default/{name}"),
            (namespace, name) => format!("{namespace}/{name}"),
        };
        let object = format!("{} {name}", header.kind).trim().to_owned();
        Place { object: Some(object).filter(|object| !object.is_empty()), ..(self.place)() }
    }
}

fn check_timing(job: &Job) -> Result<(), FieldError> {
    Timing::read(&job.meta.annotations)?;
    for (index, task) in job.tasks.iter().enumerate() {
        Timing::read(&task.annotations)
            .map_err(|error| error.within(format_args!("spec.tasks[{index}].template")))?;
    }
    Ok(())
}
