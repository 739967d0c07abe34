use scoria_sdk::testing::{Harness, TestJob, TestNode, TestPod};

use super::*;

const PODS: [&str; 6] = ["ps0", "ps1", "w0", "w1", "w2", "w3"];

fn pod(name: &str) -> TestPod {
    TestPod::new(name).job("j").role(name.trim_end_matches(char::is_numeric)).request("cpu", 1000.0)
}

/// Nodes of 4, 4 and 2 cpu, and a job of two servers, which avoid each other, and four workers.
fn cluster(affinity: &str) -> Harness<TaskTopology> {
    let harness = Harness::new("{}");
    for (name, cpu) in [("a", 4000.0), ("b", 4000.0), ("small", 2000.0)] {
        harness.add(TestNode::new(name).allocatable("cpu", cpu));
    }
    let job = TestJob::new("j").annotation("volcano.sh/task-topology-affinity", affinity);
    harness.add(job.annotation("volcano.sh/task-topology-anti-affinity", "ps"));
    PODS.into_iter().for_each(|name| _ = harness.add(pod(name)));
    harness
}

fn scores(harness: &Harness<TaskTopology>, pod: &str) -> Vec<f64> {
    harness.term("closeness", pod).values.into_iter().map(f64::round).collect()
}

#[test]
fn pods_go_bucket_by_bucket() {
    let (harness, mut pods) = (cluster("ps, w"), PODS);
    let key = |pod| harness.with_pod(pod, TaskTopology::task_key);
    pods.sort_by(|a, b| key(a).partial_cmp(&key(b)).unwrap());
    assert_eq!(pods, ["ps0", "w0", "w1", "ps1", "w2", "w3"]);
}

#[test]
fn a_node_scores_for_the_part_of_the_bucket_that_it_holds_or_could() {
    let harness = cluster("ps,w");
    assert_eq!(scores(&harness, "ps0"), [100.0, 100.0, 67.0]);
    harness.add(pod("ps0").on("a"));
    assert_eq!(scores(&harness, "w0"), [100.0, 67.0, 67.0]);
    harness.add(pod("w0").on("a")).add(pod("w1").on("a"));
    // The first node has room for one pod, and a server that counts against it.
    assert_eq!(scores(&harness, "ps1"), [0.0, 100.0, 67.0]);
}

#[test]
fn a_full_node_draws_no_more_pods() {
    let harness = cluster("w");
    harness.add(pod("w0").on("small")).add(pod("w1").on("small")).add(pod("w2").on("b"));
    let scores = scores(&harness, "w3");
    assert!(scores[1] > scores[0], "{scores:?}");
}

#[test]
fn an_unknown_or_repeated_role_turns_it_off() {
    for affinity in ["ps,worker", "w,w"] {
        assert!(cluster(affinity).term("closeness", "w0").same);
    }
}
