//! Opens a snapshot.

use std::path::Path;

use jiff::Timestamp;
use rayon::prelude::*;

use super::Saved;
use super::format::{self, Contents, PodRow};
use crate::files::entry::{Entry, Manifest, Wanted};
use crate::files::error::{BadInput, Place};
use crate::files::limits;
use crate::ingest::manifest::parse_unshared;
use crate::ingest::objects::{Kind, Meta, Object, Owner, Pod, TextMap};
use crate::snapshot::Settings;

/// What a snapshot gives.
pub struct Opened {
    pub saved: Saved,
    /// The pods that were stored as rows.
    pub pods: Vec<Object>,
    /// All other objects.
    pub entries: Vec<Entry>,
}

pub fn read(path: &Path, wanted: Wanted) -> Result<Opened, BadInput> {
    let place = &|| Place::file(path.display());
    let body = format::read_body(path).map_err(|error| place().refuse(error))?;
    let contents = format::decode(&body).map_err(|message| place().refuse(message))?;
    check_rows(&contents).map_err(|message| place().refuse(message))?;

    // The release that saved an object may have been less strict, and nobody can edit the file.
    let entries = contents.manifests.par_iter().filter_map(|json| {
        let manifest = Manifest { json: json.as_bytes(), place };
        let entry = manifest.header().and_then(|header| manifest.entry(&header, wanted));
        entry.inspect_err(|error| tracing::warn!("{error}; it is left out")).ok()
    });
    let entries = entries.collect();
    let shapes =
        contents.shapes.par_iter().map(|json| match parse_unshared(Kind::Pod, json.as_bytes()) {
            Ok(Object::Pod(pod)) => Ok(pod),
            _ => Err(place().refuse(format::altered("a pod in it cannot be read"))),
        });
    let shapes: Vec<Pod> = shapes.collect::<Result<_, _>>()?;
    // With room for the other objects, the list need not move.
    let mut pods = Vec::with_capacity(contents.pods.len() + contents.manifests.len());
    let pod = |row: &PodRow| assemble(row, &shapes[row.shape as usize], &contents.texts);
    pods.par_extend(contents.pods.par_iter().map(pod).map(Object::Pod));

    let settings = Settings {
        scheduler_names: contents.scheduler_names.iter().map(|&name| name.into()).collect(),
        default_queue: contents.default_queue.into(),
    };
    let plugins = contents.plugins.iter().map(|&(name, wasm)| (name.into(), wasm.into())).collect();
    let saved = Saved { source: place().file, settings, plugins, conf: contents.conf.into() };
    Ok(Opened { saved, pods, entries })
}

/// Checks that every place is in its table, and that the rows do not expand without bound.
fn check_rows(Contents { shapes, texts, pods, .. }: &Contents) -> Result<(), String> {
    let size = |row: &PodRow| {
        let pairs = row.labels.iter().chain(&row.annotations).flatten();
        let places = [&row.namespace, &row.name, &row.uid].into_iter().chain(&row.node);
        let places = places.chain(pairs).chain(row.owner.iter().flatten());
        let sizes = places.map(|&place| Some(texts.get(place as usize)?.len()));
        Some(shapes.get(row.shape as usize)?.len() + sizes.sum::<Option<usize>>()?)
            .filter(|&size| size <= limits::PIECE_BYTES)
    };
    match pods.par_iter().map(size).sum::<Option<usize>>() {
        None => Err(format::altered("a pod in it is not whole")),
        Some(size) if size > 4 * limits::SNAPSHOT_BYTES || pods.len() as u64 > limits::PODS => {
            Err(format!("its pods are more, or larger, than the limit of {} allows", limits::PODS))
        }
        Some(_) => Ok(()),
    }
}

/// The pod that is `like` its shape, but for what its row says.
pub(super) fn assemble(row: &PodRow, like: &Pod, texts: &[impl AsRef<str>]) -> Pod {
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
        ..like.meta.clone()
    };
    let node = row.node.map(|place| text(place).into());
    Pod { meta, node, started: time(row.started), ..like.clone() }
}
