//! The ConfigMaps of plugins: heads, chunks and records. Every call blocks, so it must not be made
//! on the thread that does the I/O.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use http::{Method, StatusCode};
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::{ConfigMap, Event, EventSource};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, Time};
use k8s_openapi::jiff::Timestamp;
use kube::{Resource, ResourceExt};
use serde::de::DeserializeOwned;
use tokio::runtime::Handle;

use super::head::{FORMAT, Head, LABEL, bytes, check_format, text};
use super::record::Record;
use crate::cluster::api::{Api, Failure, body};
use crate::delivery::{Digest, MOST_CHUNKS, pack, unpack};

const CHUNK_LABEL: &str = "scoria.sh/chunk-of";
const RECORD_LABEL: &str = "scoria.sh/record-of";
const DIGEST: &str = "scoria.sh/digest";

/// The scheduler's namespace.
#[derive(Clone)]
pub struct Shelf {
    pub api: Api,
    pub io: Handle,
    pub namespace: String,
}

/// A plugin's name as part of an object's, which allows fewer characters.
pub fn slug(plugin: &str) -> String {
    let plain = plugin.to_ascii_lowercase().replace(['_', '.'], "-");
    if plain == plugin {
        plain
    } else {
        format!("{plain}-{}", Digest::of(plugin.as_bytes()).short())
    }
}

fn chunk_name(plugin: &str, digest: &Digest, index: usize) -> String {
    format!("scoria.{}.{}.{index}", slug(plugin), digest.short())
}

fn record_name(plugin: &str) -> String {
    format!("scoria.{}.record", slug(plugin))
}

pub fn labelled(name: String, label: &str, plugin: &str) -> ConfigMap {
    let labels = Some([(label.into(), plugin.into())].into());
    let metadata = ObjectMeta { name: Some(name), labels, ..ObjectMeta::default() };
    let data = Some([(FORMAT.0.into(), FORMAT.1.into())].into());
    ConfigMap { metadata, data, ..ConfigMap::default() }
}

impl Shelf {
    fn path(&self, rest: &str) -> String {
        format!("/api/v1/namespaces/{}/{rest}", self.namespace)
    }

    /// The object at this path within the namespace, if there is one.
    pub(super) fn find<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>, Failure> {
        match self.io.block_on(self.api.get(self.path(path))) {
            Err(failure) if failure.is(StatusCode::NOT_FOUND) => Ok(None),
            body => serde_json::from_slice(&body?).map(Some).map_err(Failure::silence),
        }
    }

    fn write(
        &self,
        method: Method,
        path: &str,
        object: &impl serde::Serialize,
    ) -> Result<bytes::Bytes, Failure> {
        self.io.block_on(self.api.write(method, &self.path(path), body(object)))
    }

    /// Creates an object that has never been read. Updates one that has, unless it has changed since.
    pub(super) fn save(&self, map: &ConfigMap) -> Result<ConfigMap, Failure> {
        let saved = match map.metadata.resource_version {
            Some(_) => self.write(Method::PUT, &format!("configmaps/{}", map.name_any()), map),
            None => self.write(Method::POST, "configmaps", map),
        };
        serde_json::from_slice(&saved?).map_err(Failure::silence)
    }

    fn overwrite(&self, map: &ConfigMap) -> Result<(), Failure> {
        match self.write(Method::POST, "configmaps", map) {
            Err(failure) if failure.is(StatusCode::CONFLICT) => {
                self.write(Method::PUT, &format!("configmaps/{}", map.name_any()), map).map(drop)
            }
            created => created.map(drop),
        }
    }

    pub(super) fn delete(&self, name: &str) -> Result<(), Failure> {
        match self.write(Method::DELETE, &format!("configmaps/{name}"), &serde_json::Map::new()) {
            Err(failure) if failure.is(StatusCode::NOT_FOUND) => Ok(()),
            deleted => deleted.map(drop),
        }
    }

    fn list(&self, selector: &str) -> Result<Vec<ConfigMap>, Failure> {
        let list = self.find(&format!("configmaps?labelSelector={selector}"))?;
        Ok(list.map_or_else(Vec::new, |list: kube::api::ObjectList<ConfigMap>| list.items))
    }

    /// The heads of one plugin, or of all.
    pub(super) fn heads(&self, plugin: Option<&str>) -> Result<Vec<Head>, Failure> {
        let selector = plugin.map_or(LABEL.into(), |plugin| format!("{LABEL}%3D{plugin}"));
        Ok(self.list(&selector)?.into_iter().map(Head).collect())
    }

    pub(super) fn record(&self, plugin: &str) -> Result<Record, Failure> {
        let found = self.find(&format!("configmaps/{}", record_name(plugin)))?;
        Ok(found.as_ref().map(Record::read).unwrap_or_default())
    }

    /// Every record, by plugin.
    pub(super) fn records(&self) -> Result<BTreeMap<String, Record>, Failure> {
        let entry =
            |map: &ConfigMap| Some((map.labels().get(RECORD_LABEL)?.clone(), Record::read(map)));
        Ok(self.list(RECORD_LABEL)?.iter().filter_map(entry).collect())
    }

    pub(super) fn save_record(&self, plugin: &str, record: &Record) -> Result<(), Failure> {
        if *record == Record::default() {
            return self.delete(&record_name(plugin));
        }
        let mut map = labelled(record_name(plugin), RECORD_LABEL, plugin);
        map.data.get_or_insert_default().extend(record.data());
        self.overwrite(&map)
    }

    /// Stores a component in chunks, over any that it had.
    pub(super) fn store(&self, plugin: &str, digest: &Digest, wasm: &[u8]) -> Result<(), Failure> {
        let chunks = pack(wasm);
        let count = chunks.len();
        chunks.into_iter().enumerate().try_for_each(|(index, chunk)| {
            let mut map = labelled(chunk_name(plugin, digest, index), CHUNK_LABEL, plugin);
            map.annotations_mut().insert(DIGEST.into(), digest.to_string());
            map.data.get_or_insert_default().insert("chunks".into(), count.to_string());
            map.binary_data = Some([("gzip".into(), ByteString(chunk))].into());
            self.overwrite(&map)
        })
    }

    pub(super) fn fetch(&self, plugin: &str, digest: &Digest) -> Result<Vec<u8>> {
        let chunk = |index| -> Result<ConfigMap> {
            let name = chunk_name(plugin, digest, index);
            let found = self.find(&format!("configmaps/{name}"))?;
            found.with_context(|| format!("the chunk {name} is missing"))
        };
        let first = chunk(0)?;
        check_format(&first)?;
        let count = text(&first, "chunks").and_then(|count| count.parse().ok()).unwrap_or(0);
        ensure!((1..=MOST_CHUNKS).contains(&count), "it must have from 1 to {MOST_CHUNKS} chunks");
        let mut packed = Vec::new();
        for map in [Ok(first)].into_iter().chain((1..count).map(chunk)) {
            packed.extend_from_slice(bytes(&map?, "gzip").unwrap_or_default());
        }
        unpack(&packed, digest)
    }

    /// Deletes the chunks that `is_spent` picks, by their digest and when they were created.
    pub(super) fn clear_chunks(
        &self,
        plugin: &str,
        is_spent: impl Fn(&Digest, Timestamp) -> bool,
    ) -> Result<(), Failure> {
        let selector = format!("{CHUNK_LABEL}={plugin}");
        for chunk in self.io.block_on(self.api.config_map_headers(&self.namespace, &selector))? {
            let digest = chunk.annotations.and_then(|all| all.get(DIGEST)?.parse().ok());
            if let (Some(name), Some(digest), Some(Time(created))) =
                (chunk.name, digest, chunk.creation_timestamp)
                && is_spent(&digest, created)
            {
                self.delete(&name)?;
            }
        }
        Ok(())
    }

    /// Records a head's status as an Event on it.
    pub(super) fn announce(&self, head: &Head) -> Result<(), Failure> {
        let (now, status) = (Some(Time(Timestamp::now())), head.status().unwrap_or_default());
        let (kind, reason) = match status {
            _ if head.is_rejected() => ("Warning", "PluginRejected"),
            _ if head.has_shadow() => ("Normal", "PluginShadowing"),
            _ => ("Normal", "PluginLoaded"),
        };
        let generate_name = Some(format!("{:.50}-", slug(&head.0.name_any())));
        let event = Event {
            metadata: ObjectMeta { generate_name, ..ObjectMeta::default() },
            involved_object: head.0.object_ref(&()),
            type_: Some(kind.into()),
            reason: Some(reason.into()),
            message: Some(status.into()),
            source: Some(EventSource { component: Some("scoria".into()), host: None }),
            first_timestamp: now.clone(),
            last_timestamp: now,
            count: Some(1),
            ..Event::default()
        };
        self.write(Method::POST, "events", &event).map(drop)
    }
}
