//! The stock `binpack` component beside the same arithmetic in native Rust.

use std::hint::black_box;
use std::sync::Arc;
use std::time::Instant;

use scoria_scheduler::ingest::conf::PluginEntry;
use scoria_scheduler::sandbox::{Library, Plugin, Values};
use scoria_scheduler::snapshot::{CPU, MEMORY, Settings, Snapshot};
use serde_json::json;

use crate::latency::parse;
use crate::workloads::{self, NODES, job, requests};
use crate::{RUNS, median, report};

/// One resource: the pod's request, and each node's use and the inverse of its size.
type Column = (f64, Vec<f64>, Vec<f64>);

fn native(columns: &[Column]) -> Vec<f64> {
    let mut scores = vec![0.0; columns[0].1.len()];
    let when_full = 100.0 / columns.len() as f64;
    for (request, used, inverses) in columns {
        for ((score, used), inverse) in scores.iter_mut().zip(used).zip(inverses) {
            let fraction = (used + request) * inverse;
            let part = if fraction > 1.0 { f64::NEG_INFINITY } else { fraction * when_full };
            *score += if *inverse > 0.0 { part } else { 0.0 };
        }
    }
    scores.iter_mut().for_each(|score| *score = if *score < 0.0 { 0.0 } else { *score });
    scores
}

fn nanoseconds_per_node<T>(mut score: impl FnMut() -> T) -> f64 {
    const CALLS: usize = 2000;
    let run = |_| {
        let began = Instant::now();
        (0..CALLS).for_each(|_| _ = black_box(score()));
        began.elapsed().as_secs_f64() * 1e9 / (CALLS * NODES) as f64
    };
    median((0..RUNS).map(run).collect())
}

pub fn wasm_beside_native() {
    let mut snapshot = Snapshot::new(Settings::default());
    let asker = job("asker-1", 1, &requests(4000, 16_384, 1), &json!({}));
    parse(workloads::cluster().chain(asker)).into_iter().for_each(|object| snapshot.apply(object));
    let snapshot = Arc::new(snapshot);
    let (nodes, pod) =
        (&snapshot.nodes, snapshot.find_pod("training", "asker-1-worker-0").unwrap());
    let columns = [CPU, MEMORY, snapshot.resources.intern("nvidia.com/gpu")].map(|resource| {
        let entries = nodes.table.iter().map(|(_, node)| node);
        let (used, inverses) = entries
            .map(|node| {
                (node.requested.get(resource) as f64, 1.0 / node.allocatable.get(resource) as f64)
            })
            .unzip();
        (snapshot.pods[pod].request.get(resource) as f64, used, inverses)
    });

    let mut entry = PluginEntry { name: "binpack".into(), ..PluginEntry::default() };
    entry.arguments.insert("binpack.resources".into(), "nvidia.com/gpu".into());
    let mut plugin = Plugin::start(&Library::stock(), &entry, &snapshot).unwrap();
    let (rows, mut passing) = (Vec::from_iter(0..NODES as u32), nodes.present.clone());
    let mut wasm = || match plugin.run_term(&snapshot, 0, pod, &rows, &mut passing).unwrap().values
    {
        Values::Every(scores) | Values::Listed(scores) => scores,
        Values::Same(_) => panic!("the nodes differ"),
    };
    assert!(wasm()[..NODES] == native(&columns), "the two give different scores");

    let (wasm, native) =
        (nanoseconds_per_node(wasm), nanoseconds_per_node(|| native(black_box(&columns))));
    let measured =
        format!("Wasm {wasm:.2} ns per node, with the call and its checks; native {native:.2} ns");
    report("scoring 5,000 nodes on three resources", &measured, "none");
}
