//! A small, busy cluster in which everything that a plugin can read keeps changing.

use rand::RngExt;
use rand::rngs::StdRng;
use serde_json::{Value, json};

use super::{nodes, random, requests, some_selector};

const NODES: usize = 12;
const JOBS: usize = 72;
const QUEUES: [&str; 3] = ["research", "production", "students"];
const CLASSES: [&str; 3] = ["low", "normal", "high"];

/// For an hour jobs come and go, and nodes are added, edited and removed.
pub fn churn() -> impl Iterator<Item = Value> {
    let mut random = random(6);
    let queues = QUEUES.into_iter().zip(1..).map(|(name, weight)| {
        json!({"apiVersion": "scheduling.volcano.sh/v1beta1", "kind": "Queue",
               "metadata": {"name": name}, "spec": {"weight": weight}})
    });
    let classes = CLASSES.into_iter().zip(1..).map(|(name, rank)| {
        json!({"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass",
               "metadata": {"name": name}, "value": 100 * rank})
    });
    let nodes = nodes().take(NODES).enumerate().flat_map(|(index, node)| node_history(index, node));
    queues.chain(classes).chain(nodes).chain((0..JOBS).map(move |index| job(index, &mut random)))
}

/// Each version of one node.
fn node_history(index: usize, mut node: Value) -> Vec<Value> {
    let at = |event: &str| json!({format!("scoria.sh/{event}-at"): format!("{}m", 5 + 4 * index)});
    let mut edited = node.clone();
    edited["metadata"]["annotations"] = at("submit");
    match index % 6 {
        0 => return vec![edited],
        1 => {
            node["metadata"]["annotations"] = at("remove");
            return vec![node];
        }
        2 => edited["metadata"]["labels"]["topology.kubernetes.io/zone"] = "zone-new".into(),
        3 => edited["status"]["allocatable"]["cpu"] = "48".into(),
        4 => node["metadata"]["labels"]["example.com/maintenance"] = "true".into(),
        _ => node["spec"]["unschedulable"] = true.into(),
    }
    vec![node, edited]
}

/// There are few sizes, so that answers are shared between jobs.
fn job(index: usize, random: &mut StdRng) -> Value {
    let (cpu, gpus) = [(2, 0), (24, 0), (8, 1), (16, 2), (32, 8)][random.random_range(0..5)];
    let (queue, class) = (QUEUES[random.random_range(0..3)], CLASSES[random.random_range(0..3)]);
    let (replicas, minutes) = (random.random_range(1..=5), random.random_range(5..30));
    let mut pod = some_selector(random);
    pod["restartPolicy"] = "Never".into();
    pod["containers"] = json!([{"name": "main", "image": "example.com/trainer:1.0",
                                "resources": {"limits": requests(1000 * cpu, 4096 * cpu, gpus)}}]);
    if index.is_multiple_of(3) {
        pod["activeDeadlineSeconds"] = (60 * (minutes + 5)).into();
    }
    json!({
        "apiVersion": "batch.volcano.sh/v1alpha1", "kind": "Job",
        "metadata": {"name": format!("job-{index}"), "namespace": queue, "annotations": {
            "scoria.sh/submit-at": format!("{}m", index / 6 * 5), "scoria.sh/run-for": format!("{minutes}m"),
        }},
        "spec": {
            "queue": queue, "priorityClassName": class, "minAvailable": random.random_range(1..=replicas),
            "tasks": [{"name": "worker", "replicas": replicas, "template": {"spec": pod}}],
        },
    })
}
