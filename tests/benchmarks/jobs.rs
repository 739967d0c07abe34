//! A week of Volcano Jobs, from submission to clean-up.

use rand::RngExt;
use serde_json::{Value, json};

use crate::process::{Inputs, peak_mib, simulate};
use crate::report;
use crate::workloads::{self, Format, requests};

const WEEK: u32 = 7 * 24 * 3600;
const JOBS: u32 = 100_000;
const NODES: usize = 1000;

/// Each runs for 10 minutes to 4 hours. One in twenty is a gang of whole nodes, and as many fail
/// until their retries are spent.
fn jobs() -> impl Iterator<Item = Value> {
    let mut random = workloads::random(8);
    (0..JOBS).map(move |index| {
        let (pods, gpus) = match random.random_ratio(1, 20) {
            true => (2 << random.random_range(0..3), 8),
            false => (random.random_range(1..=2), random.random_range(1..=2)),
        };
        let timing = json!({
            "scoria.sh/submit-at": format!("{}s", random.random_range(0..WEEK)),
            "scoria.sh/run-for": format!("{}s", random.random_range(600..14_400)),
            "scoria.sh/exit-code": u8::from(random.random_ratio(1, 20)).to_string(),
        });
        let limits = requests(4000 * gpus, 32_768 * gpus, gpus);
        let containers = [json!({"name": "main", "image": "trainer", "resources": {"limits": limits}})];
        json!({
            "apiVersion": "batch.volcano.sh/v1alpha1",
            "kind": "Job",
            "metadata": {"name": format!("job-{index}"), "annotations": timing},
            "spec": {
                "plugins": {"pytorch": []},
                "policies": [{"event": "PodFailed", "action": "RestartJob"}],
                "ttlSecondsAfterFinished": 3600,
                "tasks": [{"name": "worker", "replicas": pods, "template": {"spec": {"containers": containers}}}],
            },
        })
    })
}

/// One run, with the default conf.
pub fn a_week() {
    let nodes = workloads::nodes().filter(|node| node["spec"]["taints"] == json!([])).take(NODES);
    let inputs = Inputs::write("jobs", Format::Json, nodes.chain(jobs()));
    let run = simulate(&[inputs.path()]);
    assert!(run.placed > JOBS as usize, "only {} pods were placed", run.placed);
    let measured = format!("{:.1} s; {} pods", run.wall_seconds, run.placed);
    let measured = format!("{measured}; {:.0} MiB", peak_mib(&[run]));
    report("a week of 100,000 Jobs on 1,000 nodes, whole process", &measured, "30 s");
}
