//! Plugins that arrive, change and go while the scheduler runs.
//!
//! The cluster has the nodes `n0` and `n1`, and `n1` is under maintenance. So the next pod's node
//! shows which version decides: [`maintenance`] sends it to `n0`, and [`careless`] to `n1`.

mod registry;
mod rejection;
mod shadow;
mod shipping;

use std::sync::atomic::{AtomicUsize, Ordering};

use http::Method;
use scoria_scheduler::delivery::Digest;
use serde_json::Value;

use crate::harness::components::component;
use crate::harness::*;

const HEAD: &str = "volcano-system/mine";

/// The misbehaving guest, which does `deed` in `family` for the jobs whose names start with `jobs`.
fn misbehaving(family: &str, deed: &str, jobs: &str) -> Vec<u8> {
    let arguments = format!(r#"{{"family":"{family}","deed":"{deed}","jobs":"{jobs}"}}"#);
    let guest = std::fs::read(component("misbehaving-guest")).unwrap();
    patched(guest, "BAKED ARGUMENTS ", &format!("{arguments:80}"))
}

/// Passes every node, prefers the last, and panics on the jobs that are called `bad`.
fn careless() -> Vec<u8> {
    misbehaving("filter", "panic", "bad")
}

fn short(wasm: &[u8]) -> String {
    Digest::of(wasm).short().into()
}

fn add_nodes(cluster: &Cluster) {
    cluster.create_all(&[node("n0", 64), node("n1", 64).label(MAINTENANCE, "true")]);
}

/// The two nodes, a conf that names `mine`, and a scheduler that runs [`maintenance`] as that.
fn start(cluster: &Cluster, flags: &[&str]) -> Scheduler {
    add_nodes(cluster);
    cluster.create_all(&[conf_map(CONF_WITH_MINE), inline(&maintenance())]);
    let scheduler = cluster.scheduler(flags);
    cluster.wait_for_status("mine", "loaded", &[]);
    scheduler.wait_until_ready();
    scheduler
}

fn inline(wasm: &[u8]) -> Value {
    with_bytes(plugin_map("mine"), "plugin.wasm", wasm)
}

/// As `kubectl replace` does it, which also drops the annotations.
fn replace(cluster: &Cluster, map: &Value) {
    cluster.must(Method::PUT, &path_of(map), map);
}

/// Submits a job of one pod, and returns the node that it gets.
#[track_caller]
fn next_node(cluster: &Cluster) -> String {
    static JOBS: AtomicUsize = AtomicUsize::new(0);
    let job = format!("job{}", JOBS.fetch_add(1, Ordering::Relaxed));
    cluster.create_all(&gang(&job, 1, 1));
    cluster.wait_for_node(&format!("{job}-0"))
}

/// The chunks of one version, in order.
fn chunks(cluster: &Cluster, wasm: &[u8]) -> Vec<Value> {
    let mut maps = cluster.list("ConfigMap");
    maps.retain(|map| map.name().contains(&short(wasm)));
    maps
}

#[track_caller]
fn assert_says(text: &str, words: &[&str]) {
    for word in words {
        assert!(text.contains(word), "{word:?} is missing from:\n{text}");
    }
}
