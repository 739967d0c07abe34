//! Gathers a snapshot's contents.

use std::cell::RefCell;
use std::io::{self, Write};

use foldhash::HashMap;
use serde_json::{Map, Value};

use super::format::{self, Contents, PodRow, SIZED, Variant};
use super::prune::{Pruning, drop_bare_volumes, redact, without_size};
use super::read::{assemble, resize};
use crate::files::entry::Manifest;
use crate::files::error::Place;
use crate::files::header::{Header, Target};
use crate::ingest::job::JobManifest;
use crate::ingest::manifest::{FieldError, from_json, parse_unshared};
use crate::ingest::objects::{Kind, Object, Owner, Pod, TextMap};
use crate::snapshot::Settings;

/// The fields that a [`PodRow`] stands for, and `hostname`, which matters only in a Job's template.
const OWN: [(&str, &[&str]); 3] = [
    ("metadata", &["namespace", "labels", "annotations", "ownerReferences", "creationTimestamp"]),
    ("spec", &["nodeName", "hostname"]),
    ("status", &["startTime"]),
];

/// Half of a running pod's bytes, which count only while it is being resized.
const SELDOM_NEEDED: [&str; 3] = ["conditions", "containerStatuses", "initContainerStatuses"];

fn remove(section: &mut Value, fields: &[&str]) {
    if let Value::Object(all) = section {
        all.retain(|key, _| !fields.contains(&key.as_str()));
    }
}

/// One object, ready to be stored.
pub struct Item {
    manifest: Value,
    /// `None` for a Job.
    object: Option<Object>,
}

impl Item {
    /// Cuts down the JSON of an object of this type. It fails if that cannot be ingested.
    pub fn new(api_version: &str, kind: &str, json: &[u8]) -> Result<Self, FieldError> {
        let mut manifest = Value::Object(from_json::<Map<_, _>>(json)?);
        redact(&mut manifest);
        let (json, copy) = (manifest.to_string(), RefCell::new(manifest));
        let pruning = Pruning { json: json.as_bytes(), copy: &copy };
        let whole = Manifest { json: pruning.json, place: &|| Place::file(kind) };
        let object = match whole.target(&Header::of(api_version, kind))? {
            Some(Target::Object(kind)) => Some(parse_unshared(kind, pruning)?),
            Some(Target::Job) => from_json::<JobManifest>(pruning)?.into_job().map(|_| None)?,
            _ => return Err(FieldError::new("kind", "a snapshot does not hold such objects")),
        };
        let mut manifest = copy.into_inner();
        (manifest["apiVersion"], manifest["kind"]) = (api_version.into(), kind.into());
        if matches!(object, Some(Object::Pod(_))) {
            drop_bare_volumes(&mut manifest);
        }
        Ok(Self { manifest, object })
    }

    /// What it is to the scheduler. `None` for a Job.
    pub fn object(&self) -> Option<&Object> {
        self.object.as_ref()
    }
}

/// Distinct strings, numbered in the order in which they came.
#[derive(Default)]
struct Table {
    places: HashMap<String, u32>,
    strings: Vec<String>,
}

impl Table {
    fn place(&mut self, text: &str) -> u32 {
        self.places.get(text).copied().unwrap_or_else(|| {
            let place = self.strings.len() as u32;
            self.places.insert(text.into(), place);
            self.strings.push(text.into());
            place
        })
    }

    fn pairs(&mut self, map: &TextMap) -> Vec<[u32; 2]> {
        map.iter().map(|(key, value)| [self.place(key), self.place(value)]).collect()
    }
}

/// A snapshot in the making.
#[derive(Default)]
pub struct Writer {
    manifests: Vec<String>,
    shapes: Table,
    variants: Vec<Variant>,
    variant_places: HashMap<Variant, u32>,
    texts: Table,
    pods: Vec<PodRow>,
}

impl Writer {
    /// Adds an object. It fails, rather than store one that would come back changed.
    pub fn add(&mut self, Item { manifest, object }: Item) -> Result<(), FieldError> {
        if let Some(Object::Pod(pod)) = &object
            && let Some(row) = self.row(pod, manifest.clone())
        {
            self.pods.push(row);
            return Ok(());
        }
        let json = manifest.to_string();
        if let Some(object) = object
            && parse_unshared(object.kind(), json.as_bytes())? != object
        {
            return Err(FieldError::new("", "a field that scheduling reads would be lost"));
        }
        self.manifests.push(json);
        Ok(())
    }

    /// `None` if the pod's spec depends on its metadata, as it does with `matchLabelKeys`.
    fn row(&mut self, pod: &Pod, mut shape: Value) -> Option<PodRow> {
        let (meta, texts) = (&pod.meta, &mut self.texts);
        let mut row = PodRow {
            variant: 0,
            namespace: texts.place(&meta.namespace),
            name: texts.place(&meta.name),
            uid: texts.place(&meta.uid),
            labels: texts.pairs(&meta.labels),
            annotations: texts.pairs(&meta.annotations),
            owner: meta.owner.as_deref().map(|Owner { api_version, kind, name, uid }| {
                [api_version, kind, name, uid].map(|text| texts.place(text))
            }),
            node: pod.node.as_ref().map(|node| texts.place(node)),
            created: meta.created.map(|time| time.as_second()),
            started: pod.started.map(|time| time.as_second()),
        };
        OWN.into_iter().for_each(|(section, own)| remove(&mut shape[section], own));
        shape["metadata"]["name"] = "-".into();
        // Only a pod with a UID has been through the API server's defaults.
        shape["metadata"]["uid"] = if meta.uid.is_empty() { "" } else { "-" }.into();
        let mut lean = shape.clone();
        remove(&mut lean["status"], &SELDOM_NEEDED);
        let sums = SIZED.map(|name| {
            pod.spec.requests.iter().find(|(own, _)| own == name).map_or(0, |(_, sum)| *sum)
        });
        let sized = (without_size(lean.clone()), Some([sums, pod.spec.padded_requests]));
        let gives_the_pod = |(shape, size): &(String, _)| {
            let variant = &Variant { shape: 0, size: *size };
            matches!(parse_unshared(Kind::Pod, shape.as_bytes()),
                Ok(Object::Pod(like)) if assemble(&row, &like, resize(&like, variant), &texts.strings) == *pod)
        };
        let forms = [sized, (lean, None), (shape, None)].into_iter();
        let (shape, size) =
            forms.map(|(shape, size)| (shape.to_string(), size)).find(gives_the_pod)?;
        let variant = Variant { shape: self.shapes.place(&shape), size };
        row.variant = *self.variant_places.entry(variant).or_insert_with(|| {
            self.variants.push(variant);
            self.variants.len() as u32 - 1
        });
        Some(row)
    }

    /// Writes the objects, with the text of the conf, the scheduler's settings and users' plugins.
    pub fn write(
        self,
        conf: &str,
        Settings { scheduler_names, default_queue }: &Settings,
        plugins: &[(String, Vec<u8>)],
        out: &mut impl Write,
    ) -> io::Result<()> {
        fn borrowed(strings: &[impl AsRef<str>]) -> Vec<&str> {
            strings.iter().map(AsRef::as_ref).collect()
        }
        let contents = Contents {
            conf,
            scheduler_names: borrowed(scheduler_names),
            default_queue,
            plugins: plugins.iter().map(|(name, wasm)| (name.as_str(), wasm.as_slice())).collect(),
            manifests: borrowed(&self.manifests),
            shapes: borrowed(&self.shapes.strings),
            variants: self.variants,
            texts: borrowed(&self.texts.strings),
            pods: self.pods,
        };
        format::write(&contents, out)
    }
}
