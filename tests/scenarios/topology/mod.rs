//! Devices within nodes, and the network between them.

mod ascend;
mod blocks;
mod domains;
mod eviction;
mod gpus;
#[path = "../../hardware.rs"]
mod hardware;
mod imports;
mod numa;
mod properties;

use hardware::*;
use serde_json::{Value, json};

use crate::support::{Report, assert_mentions, message, scoria, simulate, stream};

fn texts(parts: impl IntoIterator<Item = Vec<Value>>) -> Vec<String> {
    parts.into_iter().flatten().map(|manifest| manifest.to_string()).collect()
}

#[track_caller]
fn run(parts: impl IntoIterator<Item = Vec<Value>>) -> Report {
    let report = simulate(&texts(parts));
    assert_eq!(report.0["faults"], json!([]));
    report
}

fn explain(name: &str, parts: impl IntoIterator<Item = Vec<Value>>) -> String {
    scoria(&["explain", name, "in.yaml"], &[("in.yaml", &stream(&texts(parts)))]).success()
}

fn conf(text: &str) -> Vec<Value> {
    vec![
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "conf"}, "data": {"volcano-scheduler.conf": text}}),
    ]
}

/// Adds labels or annotations to a gang's PodGroup and to its pods.
fn marked(gang: Vec<Value>, map: &str, entries: Value) -> Vec<Value> {
    gang.into_iter().map(|object| with(object, map, entries.clone())).collect()
}

fn at(second: u32, objects: Vec<Value>) -> Vec<Value> {
    marked(objects, "annotations", json!({"scoria.sh/submit-at": format!("{second}s")}))
}

/// A job of one pod that is on a node already.
fn running(name: &str, node: &str, limits: Value, annotations: Value) -> Vec<Value> {
    let mut job = marked(device_gang(name, 1, limits), "annotations", annotations);
    job[1]["spec"]["nodeName"] = node.into();
    job
}

fn holding(name: &str, node: &str, numbers: &[usize]) -> Vec<Value> {
    running(name, node, json!({NPU: numbers.len()}), json!({NPU: chips(numbers.iter().copied())}))
}

impl Report {
    /// An annotation that the scheduler wrote, or empty.
    #[track_caller]
    fn written(&self, pod: &str, key: &str) -> &str {
        self.pod(pod)["annotations"][key].as_str().unwrap_or_default()
    }

    /// The node of each of a job's pods in order of index, with `-` for none.
    fn placed_on(&self, job: &str) -> Vec<&str> {
        let count =
            self.names("pods").iter().filter(|name| name.starts_with(&format!("{job}-w-"))).count();
        (0..count)
            .map(|index| self.pod(&format!("{job}-w-{index}"))["node"].as_str().unwrap_or("-"))
            .collect()
    }

    fn sorted_placed_on(&self, job: &str) -> Vec<&str> {
        let mut nodes = self.placed_on(job);
        nodes.sort_unstable();
        nodes
    }

    #[track_caller]
    fn assert_waits(&self, job: &str, words: &[&str]) {
        assert!(
            self.placed_on(job).iter().all(|node| *node == "-"),
            "{job} has {:?}",
            self.placed_on(job)
        );
        assert_mentions(message(self.pod(&format!("{job}-w-0"))), words);
    }
}
