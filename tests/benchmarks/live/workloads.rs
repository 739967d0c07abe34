//! The objects that the benchmarks share, and Scoria as they run it.

use serde_json::{Value, json};

use crate::harness::*;
use crate::usage;

pub const GANG_SIZE: usize = 100;

/// kube-scheduler gets the same limits.
pub const CLIENT_LIMITS: &[&str] = &["--kube-api-qps=5000", "--kube-api-burst=5000"];

/// Starts Scoria with the chart's rights and the default conf.
pub fn start_scoria(plane: &ControlPlane, flags: &[&str]) -> Scheduler {
    Scheduler::start(&plane.kubeconfig(Rbac::Chart), flags, &plane.new_path("scoria.log"))
}

/// The same with `--controllers`, and perhaps another conf. It returns once Scoria is idle.
pub fn start_with_controllers(plane: &ControlPlane, conf: Option<&str>) -> Scheduler {
    let conf = conf
        .map(|text| format!("--scheduler-conf={}", plane.new_file("conf.yaml", text).display()));
    let flags = [CLIENT_LIMITS, &["--controllers"], conf.as_deref().as_slice()].concat();
    let scheduler = start_scoria(plane, &flags);
    scheduler.wait_until_ready();
    usage::wait_until_quiet(&scheduler);
    scheduler
}

/// Nodes `n0`, `n1` and so on, with 64 CPUs each, in ten zones.
pub fn zoned_nodes(count: usize) -> Vec<Value> {
    let zoned = |(index, node): (usize, Value)| {
        node.label("topology.kubernetes.io/zone", &format!("zone-{}", index % 10))
    };
    nodes(count, 64).into_iter().enumerate().map(zoned).collect()
}

/// Member `index` of a job, with the labels and variables that a training job's pod has.
pub fn worker(job: &str, index: usize) -> Value {
    let env = json!([
        {"name": "MASTER_ADDR", "value": format!("{job}-0.{job}")},
        {"name": "RANK", "value": index.to_string()},
    ]);
    pod(&format!("{job}-{index}"), job, 1)
        .request("memory", "2Gi")
        .label("volcano.sh/job-name", job)
        .label("volcano.sh/task-index", &index.to_string())
        .set("/spec/containers/0/env", env)
}

/// The PodGroup of the gang with this number, and its pods.
pub fn numbered_gang(number: usize) -> (Value, Vec<Value>) {
    let job = format!("job{number}");
    (group(&job, GANG_SIZE), (0..GANG_SIZE).map(|index| worker(&job, index)).collect())
}

/// The requests that spread these pods over these nodes.
pub fn bindings(pods: &[Value], nodes: &[Value]) -> Vec<(String, Value)> {
    let binding = |(pod, node): (&Value, &Value)| {
        let target = json!({"kind": "Node", "name": node.name()});
        (path_of(pod) + "/binding", json!({"metadata": {"name": pod.name()}, "target": target}))
    };
    pods.iter().zip(nodes.iter().cycle()).map(binding).collect()
}
