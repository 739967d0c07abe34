//! Keeps pods off nodes that are under maintenance, and prefers the emptiest of the others.

use scoria_sdk::{Filter, Node, Plugin, Pod, Score, Verdict};

#[derive(serde::Deserialize)]
struct Maintenance;

impl Plugin for Maintenance {}

impl Filter for Maintenance {
    fn filter(&self, _pod: &Pod, node: Node) -> Verdict {
        match node.label("example.com/maintenance") {
            Some("true") => Err("node(s) were under maintenance".into()),
            _ => Ok(()),
        }
    }
}

impl Score for Maintenance {
    fn score(&self, _pod: &Pod, node: Node) -> f64 {
        100.0 * node.free("cpu").max(0.0) / node.allocatable("cpu").max(1.0)
    }
}

scoria_sdk::export!(Maintenance: Filter, Score);

#[test]
fn refuses_labelled_nodes_and_scores_free_cpu() {
    use scoria_sdk::testing::{Harness, TestNode, TestPod};

    let harness = Harness::<Maintenance>::new("{}");
    for (name, maintenance) in [("a", "true"), ("b", "false")] {
        harness.add(
            TestNode::new(name)
                .allocatable("cpu", 4000.0)
                .label("example.com/maintenance", maintenance),
        );
    }
    harness.add(TestPod::new("running").request("cpu", 1000.0).on("b")).add(TestPod::new("new"));
    assert_eq!(harness.passing("new"), ["b"]);
    assert_eq!(harness.scores("new"), [100.0, 75.0]);
}
