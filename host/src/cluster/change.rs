//! Reads what a list or a watch says of one object.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde::Deserialize;
use serde_json::{Value, json};

use super::conf::Offer;
use super::controllers::{Sighting, Vitals};
use super::plugins::Posting;
use super::reports::Glimpse;
use super::sources::{Key, Topic};
use super::status::Condition;
use crate::ingest::conf::Conf;
use crate::ingest::manifest::{self, FieldError, List, Scalar, Section, SpecPool};
use crate::ingest::objects::{Kind, Object, Text};

pub const CONF_KEY: &str = "volcano-scheduler.conf";

/// An object's present state.
pub struct Change {
    pub topic: Topic,
    pub key: Key,
    pub content: Content,
}

#[expect(clippy::large_enum_variant, reason = "nearly every change is of the large kind")]
pub enum Content {
    Object(Object, Extra),
    Unreadable(Unreadable),
    /// With the UID of its ConfigMap.
    Conf(Offer, Text),
    Plugin(Posting),
    Sighting(Sighting),
    Glimpse(Box<Glimpse>),
    Gone,
}

/// What writes need to know of an object, and scheduling does not.
pub enum Extra {
    None,
    /// All of it, because an update erases what it leaves out.
    Json(Bytes),
    /// A pod's `PodScheduled` condition, if it has no node, and what its Job needs to know of it.
    Pod(Option<Box<Condition>>, Option<Box<Vitals>>),
}

/// An object that the API server accepts and Scoria does not.
pub struct Unreadable {
    pub uid: Text,
    pub error: FieldError,
    pub room: Room,
}

/// What an unreadable object takes up on a node.
pub enum Room {
    None,
    /// As much as this pod, which has only the fields that say so.
    Like(Box<Object>),
    /// An unknown part of this node.
    UnknownOn(Text),
}

/// The fields that can be read of any object.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Header {
    pub metadata: Section<HeaderMeta>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct HeaderMeta {
    name: Scalar,
    namespace: Scalar,
    uid: Scalar,
    pub resource_version: Scalar,
}

impl Header {
    pub fn of(json: &[u8]) -> Self {
        serde_json::from_slice(json).unwrap_or_default()
    }

    pub fn key(&self) -> Key {
        Key::new(&self.metadata.namespace, &self.metadata.name)
    }
}

impl Change {
    pub fn read(topic: Topic, json: &[u8], specs: &mut SpecPool) -> Self {
        let Topic::Objects(kind) = topic else {
            let content = match topic {
                Topic::Plugins => Content::Plugin(Posting::read(json)),
                Topic::Controllers(watched) => Content::Sighting(Sighting::read(watched, json)),
                Topic::Reports(feed) => {
                    feed.read(json).map_or(Content::Gone, |one| Content::Glimpse(Box::new(one)))
                }
                _ => read_conf(json),
            };
            return Self { topic, key: Header::of(json).key(), content };
        };
        match manifest::parse_json(kind, json, specs) {
            Ok(object) => {
                let (key, extra) = (Key::of(object.meta()), Extra::of(&object, json));
                Self { topic, key, content: Content::Object(object, extra) }
            }
            Err(error) => {
                let header = Header::of(json);
                let room = if kind == Kind::Pod { Room::of_pod(json) } else { Room::None };
                let unreadable = Unreadable { uid: header.metadata.uid.0.clone(), error, room };
                Self { topic, key: header.key(), content: Content::Unreadable(unreadable) }
            }
        }
    }

    /// Adds what only the controllers need, from the JSON that it was read from.
    pub fn with_vitals(mut self, json: &[u8]) -> Self {
        if let Content::Object(Object::Pod(pod), Extra::Pod(_, vitals)) = &mut self.content {
            *vitals = Vitals::read(pod, json);
        }
        self
    }

    /// Adds what only the job reports need, from the JSON that it was read from.
    pub fn with_details(mut self, json: &[u8]) -> Self {
        if let Content::Object(Object::Pod(pod), _) = &mut self.content {
            pod.read_details(json);
        }
        self
    }

    pub fn gone(topic: Topic, key: Key) -> Self {
        Self { topic, key, content: Content::Gone }
    }
}

fn read_conf(json: &[u8]) -> Content {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct ConfigMap {
        data: BTreeMap<String, String>,
    }
    let map: ConfigMap = serde_json::from_slice(json).unwrap_or_default();
    let text = map.data.get(CONF_KEY).ok_or_else(|| format!("there is no key {CONF_KEY}"));
    let offer = text.and_then(|text| Conf::parse(text).map_err(|error| error.to_string()));
    Content::Conf(offer, Header::of(json).metadata.uid.to_string().into())
}

/// The `status` of an object, or the default if it has none that can be read.
pub fn status_of<'a, T: Deserialize<'a> + Default>(json: &'a [u8]) -> T {
    #[derive(Deserialize)]
    struct Whole<T> {
        status: T,
    }
    serde_json::from_slice(json).map(|Whole { status }| status).unwrap_or_default()
}

impl Extra {
    fn of(object: &Object, json: &[u8]) -> Self {
        #[derive(Default, Deserialize)]
        struct PodStatus {
            conditions: List<Condition>,
        }
        match object {
            Object::PodGroup(_) | Object::Queue(_) => Self::Json(Bytes::copy_from_slice(json)),
            Object::PersistentVolumeClaim(claim) if claim.volume.is_empty() => {
                Self::Json(Bytes::copy_from_slice(json))
            }
            Object::Pod(pod) => {
                let may_show =
                    pod.node.is_none() && memchr::memmem::find(json, b"PodScheduled").is_some();
                let conditions = may_show.then(|| status_of::<PodStatus>(json).conditions.0);
                let found = conditions.into_iter().flatten().find(Condition::is_pod_scheduled);
                Self::Pod(found.map(Box::new), None)
            }
            _ => Self::None,
        }
    }

    pub fn vitals(&self) -> Option<&Vitals> {
        if let Self::Pod(_, vitals) = self { vitals.as_deref() } else { None }
    }
}

impl Room {
    fn of_pod(json: &[u8]) -> Self {
        let Some((node, reduced)) = room_of(json) else { return Self::None };
        manifest::parse_unshared(Kind::Pod, reduced.as_bytes())
            .map_or_else(|_| Self::UnknownOn(node.into()), |pod| Self::Like(Box::new(pod)))
    }
}

/// The node on which a pod takes up room, and the pod's JSON with only the fields that say how much.
pub fn room_of(json: &[u8]) -> Option<(String, String)> {
    let pod: Value = serde_json::from_slice(json).unwrap_or_default();
    let has_ended = matches!(pod["status"]["phase"].as_str(), Some("Succeeded" | "Failed"));
    let node = pod["spec"]["nodeName"].as_str().filter(|_| !has_ended)?;
    let room = ["nodeName", "containers", "initContainers", "overhead", "resources", "hostNetwork"];
    let spec: BTreeMap<_, _> = room.map(|field| (field, &pod["spec"][field])).into();
    Some((node.into(), json!({"metadata": pod["metadata"], "spec": spec}).to_string()))
}
