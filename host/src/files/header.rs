//! Finds out what a manifest is, reading no more of it than that takes.

use std::fmt;

use serde::Deserializer;
use serde::de::{Error, IgnoredAny, MapAccess, Visitor};

use crate::ingest::manifest::{FieldError, Scalar, without_position};
use crate::ingest::objects::{Kind, Text};

/// How much of a stray text an error repeats.
const QUOTED_BYTES: usize = 24;

/// What a manifest that Scoria reads becomes.
#[derive(Clone, Copy, PartialEq)]
pub enum Target {
    Object(Kind),
    Job,
    Command,
    ConfigMap,
}

/// API group, kind and meaning.
const KNOWN: &[(&str, &str, Target)] = &[
    ("", "Pod", Target::Object(Kind::Pod)),
    ("", "Node", Target::Object(Kind::Node)),
    ("", "Namespace", Target::Object(Kind::Namespace)),
    ("", "ConfigMap", Target::ConfigMap),
    ("scheduling.k8s.io", "PriorityClass", Target::Object(Kind::PriorityClass)),
    ("scheduling.volcano.sh", "PodGroup", Target::Object(Kind::PodGroup)),
    ("scheduling.volcano.sh", "Queue", Target::Object(Kind::Queue)),
    ("policy", "PodDisruptionBudget", Target::Object(Kind::PodDisruptionBudget)),
    ("", "PersistentVolumeClaim", Target::Object(Kind::PersistentVolumeClaim)),
    ("", "PersistentVolume", Target::Object(Kind::PersistentVolume)),
    ("", "ResourceQuota", Target::Object(Kind::ResourceQuota)),
    ("storage.k8s.io", "StorageClass", Target::Object(Kind::StorageClass)),
    ("storage.k8s.io", "CSINode", Target::Object(Kind::CsiNode)),
    ("topology.volcano.sh", "HyperNode", Target::Object(Kind::HyperNode)),
    ("nodeinfo.volcano.sh", "Numatopology", Target::Object(Kind::Numatopology)),
    ("kai.scheduler", "Topology", Target::Object(Kind::KaiTopology)),
    ("kueue.x-k8s.io", "Topology", Target::Object(Kind::KueueTopology)),
    ("batch.volcano.sh", "Job", Target::Job),
    ("bus.volcano.sh", "Command", Target::Command),
];

/// A manifest's type. What it leaves out is empty.
#[derive(Clone, Default)]
pub struct Header {
    pub api_version: Text,
    pub kind: Text,
    /// It has `items`. Known only if it has no kind, or a list's.
    has_items: bool,
    /// It has the keys of a scheduler conf. Known only if it has no kind.
    pub is_conf: bool,
}

impl Header {
    pub fn of(api_version: &str, kind: &str) -> Self {
        Self { api_version: api_version.into(), kind: kind.into(), ..Self::default() }
    }

    pub fn read(json: &[u8]) -> Result<Self, FieldError> {
        let mut header = Self::default();
        match serde_json::Deserializer::from_slice(json).deserialize_any(&mut header) {
            Err(error) if !header.is_complete() => {
                Err(FieldError::new("", without_position(&error)))
            }
            _ => Ok(header),
        }
    }

    fn is_complete(&self) -> bool {
        !self.api_version.is_empty() && !self.kind.is_empty()
    }

    pub fn is_list(&self) -> bool {
        self.has_items && (self.kind.is_empty() || self.kind.ends_with("List"))
    }

    /// The type of the items of a list such as `PodList`, which need not state their own.
    pub fn of_items(&self) -> Option<Self> {
        let kind = self.kind.strip_suffix("List").filter(|_| self.is_complete())?;
        Some(Self::of(&self.api_version, kind))
    }

    /// `None` for a kind that is skipped.
    pub fn target(&self) -> Result<Option<Target>, FieldError> {
        match self.namesake() {
            _ if self.kind.is_empty() => Err(FieldError::new("kind", "is required")),
            Some(_) if !self.is_complete() => Err(FieldError::new("apiVersion", "is required")),
            Some(&(_, kind, _)) if kind != self.kind && self.is_in_known_group() => {
                Err(FieldError::new("kind", format!("must be spelt {kind}")))
            }
            Some(&(.., target)) if self.is_in_known_group() => Ok(Some(target)),
            _ => Ok(None),
        }
    }

    /// Its kind, with its API version if that alone is why it is skipped: `Job (batch/v1)`.
    pub fn skipped_as(&self) -> String {
        match self.namesake().is_some() && !self.is_in_known_group() {
            true => format!("{} ({})", self.kind, self.api_version),
            false => self.kind.to_string(),
        }
    }

    fn namesake(&self) -> Option<&(&str, &str, Target)> {
        let mut namesakes =
            KNOWN.iter().filter(|(_, kind, _)| kind.eq_ignore_ascii_case(&self.kind));
        let first = namesakes.next()?;
        let is_own = |(group, ..): &&(&str, _, _)| *group == self.group();
        Some(first).filter(is_own).or_else(|| namesakes.find(is_own)).or(Some(first))
    }

    fn group(&self) -> &str {
        self.api_version.split_once('/').map_or("", |(group, _)| group)
    }

    fn is_in_known_group(&self) -> bool {
        self.namesake().is_some_and(|&(group, ..)| group == self.group())
    }
}

impl<'de> Visitor<'de> for &mut Header {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a Kubernetes object")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<(), E> {
        let start = &text[..text.floor_char_boundary(QUOTED_BYTES)];
        Err(E::custom(format!("{start:?} starts no Kubernetes object; kubectl needs -o yaml")))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key::<Text>()? {
            match key.as_str() {
                "apiVersion" => self.api_version = map.next_value::<Scalar>()?.0,
                "kind" => self.kind = map.next_value::<Scalar>()?.0,
                other => {
                    self.has_items |= other == "items";
                    self.is_conf |= matches!(other, "actions" | "tiers");
                    map.next_value::<IgnoredAny>()?;
                }
            }
            if self.is_complete() && (self.has_items || !self.kind.ends_with("List")) {
                // An error is the only way to stop serde before the map's end.
                return Err(A::Error::custom("complete"));
            }
        }
        Ok(())
    }
}
