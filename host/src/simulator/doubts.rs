//! Slips in manifests that are no errors, and would skew a run without a word.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::SYSTEM_CLASSES;
use crate::ingest::job::Job;
use crate::ingest::objects::{Meta, Object, TextMap};
use crate::ingest::timing;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Doubt<'a> {
    /// An annotation, and the one that was probably meant.
    Misspelt(&'a str, &'static str),
    NoSuchClass(&'a str),
    NoRoomForPods,
}

/// One sentence for each, which names the first object that has it.
pub(super) fn about<'a>(objects: &'a [Object], jobs: &'a [Box<Job>]) -> Vec<String> {
    let given = objects.iter().filter_map(|object| match object {
        Object::PriorityClass(class) => Some(class.meta.name.as_str()),
        _ => None,
    });
    let classes: HashSet<&str> = given.chain(SYSTEM_CLASSES.map(|(name, _)| name)).collect();
    let mut found: BTreeMap<Doubt, &str> = BTreeMap::new();
    let mut check = |meta: &'a Meta, annotations: &'a TextMap, class: &'a str, other| {
        let keys = annotations.iter().map(|(key, _)| key);
        let misspelt = keys.filter_map(|key| Some(Doubt::Misspelt(key, timing::meant_by(key)?)));
        let is_missing = !class.is_empty() && !classes.contains(class);
        for doubt in misspelt.chain(is_missing.then_some(Doubt::NoSuchClass(class))).chain(other) {
            let first = found.entry(doubt).or_insert(&meta.name);
            *first = meta.name.as_str().min(first);
        }
    };
    for object in objects {
        let (class, other) = match object {
            Object::Pod(pod) if pod.spec.priority.is_none() => (&*pod.spec.priority_class, None),
            Object::PodGroup(group) => (&*group.priority_class, None),
            Object::Node(node) if node.allocatable.iter().all(|(name, _)| name != "pods") => {
                ("", Some(Doubt::NoRoomForPods))
            }
            _ => ("", None),
        };
        check(object.meta(), &object.meta().annotations, class, other);
    }
    for job in jobs {
        check(&job.meta, &job.meta.annotations, &job.priority_class, None);
        for task in &job.tasks {
            check(&job.meta, &task.annotations, &task.spec.priority_class, None);
        }
    }
    let sentence = |(doubt, name)| match doubt {
        Doubt::Misspelt(key, meant) => {
            format!("the annotation {key}, as on {name}, has no effect; did you mean {meant}?")
        }
        Doubt::NoSuchClass(class) => format!(
            "the input has no PriorityClass {class}, so {name} and others that name it get the default priority"
        ),
        Doubt::NoRoomForPods => {
            format!("a node without status.allocatable.pods, such as {name}, can take no pod")
        }
    };
    found.into_iter().map(sentence).collect()
}
