//! Volcano Jobs under `--controllers`, from submission to bound.

use std::time::{Duration, Instant};

use http::Method;
use serde_json::{Value, json};

use crate::harness::*;
use crate::workloads::{GANG_SIZE, bindings, start_with_controllers, zoned_nodes};
use crate::{Scale, time_binds, usage};

const LATENCY_SAMPLES: usize = 101;

fn start(plane: &ControlPlane, nodes: &[Value]) -> Scheduler {
    plane.create_all(nodes);
    start_with_controllers(plane, None)
}

/// A pod as it was sent, before the server and the scheduler added to it.
fn as_sent(pod: &Value) -> Value {
    let mut metadata = json!({});
    for field in ["name", "labels", "annotations", "ownerReferences"] {
        metadata[field] = pod["metadata"][field].clone();
    }
    let spec = job("", 1)["spec"]["tasks"][0]["template"]["spec"].take();
    object("Pod", "").set("/metadata", metadata).set("/spec", spec)
}

/// Beside a client that knows the answers, and only creates the same pods and binds them.
pub fn throughput(plane: &ControlPlane, scale: Scale) {
    let (nodes, count) = (zoned_nodes(scale.of(5000)), scale.of(100));
    let jobs: Vec<Value> = (0..count).map(|at| job(&format!("job{at}"), GANG_SIZE)).collect();
    let scheduler = start(plane, &nodes);
    let ours = time_binds(plane, count * GANG_SIZE, || plane.create_all(&jobs));
    let (cpu, memory) = (usage::cpu(&scheduler), usage::peak_memory(&scheduler));
    drop(scheduler);

    let pods: Vec<Value> = plane.list("Pod").iter().map(as_sent).collect();
    plane.purge(&plane.list("Pod"));
    let (api, bindings) = (plane.connect_as(Rbac::Chart), bindings(&pods, &nodes));
    let began = Instant::now();
    api.create_all(&pods);
    api.send_all(Method::POST, bindings);
    let [ours, bare] = [ours, began.elapsed()].map(|time| pods.len() as f64 / time.as_secs_f64());
    println!(
        "{count} Jobs of {GANG_SIZE} pods on {} nodes: {ours:.0} pods/s, against {bare:.0} for bare \
        creating and binding. Ratio {:.2}; target 0.75. Scoria took {cpu:.1?} of CPU and {memory:.0} MiB.",
        nodes.len(),
        ours / bare
    );
}

pub fn latency(plane: &ControlPlane, scale: Scale) {
    let _scheduler = start(plane, &zoned_nodes(scale.of(5000)));
    let sample = |index| {
        // The last Job's status and Events are not to be in this one's way.
        std::thread::sleep(Duration::from_millis(200));
        time_binds(plane, 1, || _ = plane.create(&job(&format!("job{index}"), 1)))
    };
    let mut times: Vec<Duration> = (0..LATENCY_SAMPLES).map(sample).collect();
    times.sort();
    let [median, tail] = [50, 90].map(|percent| times[LATENCY_SAMPLES * percent / 100]);
    println!("A one-pod Job: median {median:.1?}, 90th percentile {tail:.1?}; target 100 ms.");
}
