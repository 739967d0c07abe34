//! Cuts a manifest down to what may be stored, and then to what is read.

use std::cell::RefCell;

use serde::Deserialize;
use serde_ignored::Path;
use serde_json::{Value, json};

use super::format::SIZED;
use crate::ingest::manifest::{FieldError, Json};
use crate::ingest::timing::Timing;

/// Of a container. They go even if ingest reads them, as it may for a Job's template.
const PRIVATE: [&str; 8] = [
    "env",
    "envFrom",
    "command",
    "args",
    "lifecycle",
    "livenessProbe",
    "readinessProbe",
    "startupProbe",
];

/// Parts of the keys of annotations in which a tool keeps a copy of the whole manifest.
const COPIES: [&str; 3] = ["last-applied", "kapp.k14s.io/original", "cattle.io/applied"];

/// Takes out env, commands and arguments, wherever a manifest can have them.
pub fn redact(manifest: &mut Value) {
    redact_pod(manifest);
    let mut task_names = Vec::new();
    for task in items(manifest, "/spec/tasks") {
        task_names.extend(task["name"].as_str().map(String::from));
        task.get_mut("template").into_iter().for_each(redact_pod);
    }
    if let Some(Value::Object(plugins)) = manifest.pointer_mut("/spec/plugins") {
        for flags in plugins.values_mut().filter_map(Value::as_array_mut) {
            *flags = flags_of_tasks(flags, &task_names);
        }
    }
}

/// Any object can be passed, since most have metadata and no more of a pod.
fn redact_pod(pod: &mut Value) {
    if let Some(Value::Object(annotations)) = pod.pointer_mut("/metadata/annotations") {
        // A cluster takes any text as a cue for simulated time, and a file cannot be put right.
        let is_bad_cue = |key: &str, value: &Value| {
            key.starts_with("scoria.sh/")
                && Timing::read(&value.as_str().map(|text| (key, text)).into_iter().collect())
                    .is_err()
        };
        annotations.retain(|key, value| {
            let is_copy = COPIES.iter().any(|part| key.contains(part));
            !(is_copy || is_bad_cue(key, value))
        });
    }
    for list in ["/spec/containers", "/spec/initContainers", "/spec/ephemeralContainers"] {
        for container in items(pod, list).filter_map(Value::as_object_mut) {
            container.retain(|key, _| !PRIVATE.contains(&key.as_str()));
        }
    }
}

/// Of a Job plugin's flags, which can hold an ssh key, those that name one of the Job's tasks.
fn flags_of_tasks(flags: &[Value], tasks: &[String]) -> Vec<Value> {
    let words: Vec<&str> = flags.iter().filter_map(Value::as_str).collect();
    let kept = words.iter().enumerate().filter_map(|(at, word)| {
        let (flag, value) = word.split_once('=').or_else(|| Some((word, words.get(at + 1)?)))?;
        let names_a_task = flag.starts_with('-') && tasks.iter().any(|task| task == value);
        names_a_task.then(|| format!("{flag}={value}").into())
    });
    kept.collect()
}

fn items<'a>(value: &'a mut Value, list: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    value.pointer_mut(list).and_then(Value::as_array_mut).into_iter().flatten()
}

/// Takes out a pod's volumes of which only the name is left. One of them is named anew for each pod.
pub fn drop_bare_volumes(pod: &mut Value) {
    if let Some(Value::Array(volumes)) = pod.pointer_mut("/spec/volumes") {
        volumes.retain(|volume| volume.as_object().is_none_or(|fields| fields.len() > 1));
    }
}

/// A pod in whose containers each amount of cpu or memory is a mere mark that one is given.
pub fn without_size(mut pod: Value) -> Value {
    for list in ["/spec/containers", "/spec/initContainers"] {
        let resources =
            items(&mut pod, list).filter_map(|own| own.get_mut("resources")?.as_object_mut());
        for amounts in resources.flat_map(|own| own.values_mut()).filter_map(Value::as_object_mut) {
            let sized = amounts.iter_mut().filter(|(name, _)| SIZED.contains(&name.as_str()));
            sized.for_each(|(_, amount)| *amount = "1m".into());
        }
    }
    pod
}

/// JSON that, as it is read, takes each field that the reader passes over out of `copy`.
#[derive(Clone, Copy)]
pub struct Pruning<'a> {
    pub json: &'a [u8],
    pub copy: &'a RefCell<Value>,
}

impl<'a> Json<'a> for Pruning<'a> {
    fn read<T: Deserialize<'a>>(self) -> Result<T, FieldError> {
        let (json, copy) =
            (&mut serde_json::Deserializer::from_slice(self.json), &mut *self.copy.borrow_mut());
        let read = serde_ignored::deserialize(json, |path| match path {
            Path::Map { parent, key } => {
                _ = find(copy, parent).and_then(|map| map.as_object_mut()?.remove(&key));
            }
            // That an optional field or a list's item is there has been read.
            _ => find(copy, &path).into_iter().for_each(|value| *value = json!({})),
        });
        // The plain reading says which field is at fault.
        read.or_else(|_| self.json.read())
    }
}

fn find<'a>(root: &'a mut Value, path: &Path) -> Option<&'a mut Value> {
    match path {
        Path::Root => Some(root),
        Path::Seq { parent, index } => find(root, parent)?.get_mut(index),
        Path::Map { parent, key } => find(root, parent)?.get_mut(key),
        Path::Some { parent }
        | Path::NewtypeStruct { parent }
        | Path::NewtypeVariant { parent } => find(root, parent),
    }
}
