//! Opens a snapshot.

use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;
use rayon::prelude::*;

use super::Saved;
use super::format::{self, Contents, PodRow, SIZED, Variant};
use crate::files::entry::{Entry, Manifest, Wanted};
use crate::files::error::{BadInput, Place};
use crate::files::limits;
use crate::ingest::manifest::parse_unshared;
use crate::ingest::objects::{Kind, Meta, Object, Owner, Pod, PodSpec, TextMap};
use crate::snapshot::Settings;

/// So many manifests are parsed at a time, into memory that is used again.
const BATCH: usize = 4096;

/// What a snapshot gives.
pub struct Opened {
    pub saved: Saved,
    /// The pods that were stored as rows, and then the PodGroups.
    pub objects: Vec<Object>,
    /// How many of those are pods.
    pub pods: usize,
    /// All other objects.
    pub entries: Vec<Entry>,
}

pub fn read(path: &Path, wanted: Wanted) -> Result<Opened, BadInput> {
    let place = &|| Place::file(path.display());
    let body = format::read_body(path).map_err(|error| place().refuse(error))?;
    let contents = format::decode(&body).map_err(|message| place().refuse(message))?;
    check_rows(&contents).map_err(|message| place().refuse(message))?;

    let shapes =
        contents.shapes.par_iter().map(|json| match parse_unshared(Kind::Pod, json.as_bytes()) {
            Ok(Object::Pod(pod)) => Ok(pod),
            _ => Err(place().refuse(format::altered("a pod in it cannot be read"))),
        });
    let shapes: Vec<Pod> = shapes.collect::<Result<_, _>>()?;
    let specs = contents.variants.par_iter().map(|own| resize(&shapes[own.shape as usize], own));
    let specs: Vec<Arc<PodSpec>> = specs.collect();
    let pod = |row: &PodRow| {
        let (shape, spec) =
            (contents.variants[row.variant as usize].shape, &specs[row.variant as usize]);
        Object::Pod(assemble(row, &shapes[shape as usize], Arc::clone(spec), &contents.texts))
    };
    // With room for the other objects, the list need not move.
    let mut objects = Vec::with_capacity(contents.pods.len() + contents.manifests.len());
    objects.par_extend(contents.pods.par_iter().map(pod));

    // The release that saved an object may have been less strict, and nobody can edit the file.
    let entry = |json: &&str| {
        let manifest = Manifest { json: json.as_bytes(), place };
        let entry = manifest.header().and_then(|header| manifest.entry(&header, wanted));
        entry.inspect_err(|error| tracing::warn!("{error}; it is left out")).ok()
    };
    let (mut entries, mut parsed) = (Vec::new(), Vec::new());
    for batch in contents.manifests.chunks(BATCH) {
        batch.par_iter().map(entry).collect_into_vec(&mut parsed);
        for entry in parsed.drain(..).flatten() {
            match entry {
                Entry::Object(group @ Object::PodGroup(_)) => objects.push(group),
                other => entries.push(other),
            }
        }
    }

    let settings = Settings {
        scheduler_names: contents.scheduler_names.iter().map(|&name| name.into()).collect(),
        default_queue: contents.default_queue.into(),
    };
    let plugins = contents.plugins.iter().map(|&(name, wasm)| (name.into(), wasm.into())).collect();
    let saved = Saved { source: place().file, settings, plugins, conf: contents.conf.into() };
    Ok(Opened { saved, objects, pods: contents.pods.len(), entries })
}

/// Checks that every place is in its table, and that the rows do not expand without bound.
fn check_rows(Contents { shapes, variants, texts, pods, .. }: &Contents) -> Result<(), String> {
    let shape_size = |variant: &Variant| {
        let is_negative = variant.size.iter().flatten().flatten().any(|amount| *amount < 0);
        shapes.get(variant.shape as usize).filter(|_| !is_negative).map(|shape| shape.len())
    };
    let size = |row: &PodRow| {
        let pairs = row.labels.iter().chain(&row.annotations).flatten();
        let places = [&row.namespace, &row.name, &row.uid].into_iter().chain(&row.node);
        let places = places.chain(pairs).chain(row.owner.iter().flatten());
        let sizes = places.map(|&place| Some(texts.get(place as usize)?.len()));
        Some(shape_size(variants.get(row.variant as usize)?)? + sizes.sum::<Option<usize>>()?)
            .filter(|&size| size <= limits::PIECE_BYTES)
    };
    let sizes = pods.par_iter().map(size).chain(variants.par_iter().map(shape_size));
    match sizes.sum::<Option<usize>>() {
        None => Err(format::altered("a pod in it is not whole")),
        Some(size) if size > 4 * limits::SNAPSHOT_BYTES || pods.len() as u64 > limits::PODS => {
            Err(format!("its pods are more, or larger, than the limit of {} allows", limits::PODS))
        }
        Some(_) => Ok(()),
    }
}

/// The spec of the pods that are `like` their shape, but for what their variant says.
pub(super) fn resize(like: &Pod, variant: &Variant) -> Arc<PodSpec> {
    let Some([sums, padded_requests]) = variant.size else { return Arc::clone(&like.spec) };
    let mut spec = PodSpec { padded_requests, ..PodSpec::clone(&like.spec) };
    for (name, amount) in &mut spec.requests {
        *amount = SIZED.iter().position(|own| name == own).map_or(*amount, |at| sums[at].max(1));
    }
    Arc::new(spec)
}

/// The pod that is `like` its shape, but for what its row says.
pub(super) fn assemble(
    row: &PodRow,
    like: &Pod,
    spec: Arc<PodSpec>,
    texts: &[impl AsRef<str>],
) -> Pod {
    let text = |place: u32| texts[place as usize].as_ref();
    let map = |pairs: &[[u32; 2]]| -> TextMap {
        pairs.iter().map(|&[key, value]| (text(key), text(value))).collect()
    };
    let time = |seconds: Option<i64>| Timestamp::from_second(seconds?).ok();
    let owner = row.owner.map(|places| {
        let [api_version, kind, name, uid] = places.map(|place| text(place).into());
        Box::new(Owner { api_version, kind, name, uid })
    });
    let meta = Meta {
        namespace: text(row.namespace).into(),
        name: text(row.name).into(),
        uid: text(row.uid).into(),
        labels: map(&row.labels),
        annotations: map(&row.annotations),
        owner,
        created: time(row.created),
        deleting: like.meta.deleting,
    };
    let node = row.node.map(|place| text(place).into());
    let (nominated, details) = (like.nominated.clone(), like.details.clone());
    Pod { meta, spec, node, phase: like.phase, started: time(row.started), nominated, details }
}
