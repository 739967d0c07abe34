use scoria_sdk::testing::{GI, Harness, TestNode, TestPod};

use super::*;

const GPU: &str = "nvidia.com/gpu";

/// Two nodes of 8 cpu, 64Gi and 4 GPUs, the first half full, and one with no GPUs.
fn cluster(arguments: &str) -> Harness<StrategyFit> {
    let harness = Harness::new(arguments);
    let node =
        |name| TestNode::new(name).allocatable("cpu", 8000.0).allocatable("memory", 64.0 * GI);
    harness
        .add(node("busy").allocatable(GPU, 4.0))
        .add(node("idle").allocatable(GPU, 4.0))
        .add(node("plain"));
    harness.add(TestPod::new("running").request("cpu", 4000.0).request(GPU, 2.0).on("busy"));
    harness
}

fn trainer() -> TestPod {
    TestPod::new("p").request("cpu", 2000.0).request(GPU, 1.0)
}

fn fit(harness: &Harness<StrategyFit>, pod: TestPod) -> Vec<f64> {
    harness.add(pod).term_among("fit", "p", &["busy", "idle"]).values
}

#[test]
fn by_default_cpu_and_memory_are_spread() {
    let harness = cluster("{}");
    assert_eq!(harness.terms(), [("fit".into(), 10.0)]);
    assert_eq!(fit(&harness, trainer()), [25.0, 75.0]);
    assert!(harness.checks().is_empty());
}

#[test]
fn each_resource_has_its_strategy_and_the_longest_prefix_wins() {
    let harness = cluster(
        r#"{"resources": {"cpu": {"type": "LeastAllocated"}, "nvidia*": {"weight": 9},
            "nvidia.com/*": {"type": "MostAllocated", "weight": 3}}}"#,
    );
    // (25 + 3 × 75) / 4 and (75 + 3 × 25) / 4.
    assert_eq!(fit(&harness, trainer()), [62.5, 37.5]);
}

#[test]
fn a_pod_may_bring_its_own_strategy() {
    let harness = cluster("{}");
    let packed = || trainer().request(GPU, 2.0).annotation(TYPE_ANNOTATION, "MostAllocated");
    assert_eq!(fit(&harness, packed()), [75.0, 25.0]);
    assert_eq!(
        fit(&harness, packed().annotation(WEIGHTS_ANNOTATION, r#"{"nvidia.com/gpu": 2}"#)),
        [100.0, 50.0]
    );
}

#[test]
fn nodes_score_for_the_scarce_resources_that_they_lack() {
    let harness = cluster(
        r#"{"sra": {"enable": true, "resources": "nvidia.com/gpu, example.com/fpga", "weight": 2,
            "resourceWeight": {"nvidia.com/gpu": 3}}}"#,
    );
    assert_eq!(harness.terms()[1], ("scarce resources".into(), 2.0));
    assert_eq!(
        harness.add(TestPod::new("p")).term("scarce resources", "p").values,
        [25.0, 25.0, 100.0]
    );
}

#[test]
fn idle_gpus_keep_their_cores() {
    let harness = cluster(
        r#"{"proportional": {"enable": true, "resources": "nvidia.com/gpu",
            "resourceProportion": {"nvidia.com/gpu.cpu": 1.5}}}"#,
    );
    let passing = |cpu| harness.add(TestPod::new("p").request("cpu", cpu)).passing("p");
    assert_eq!(passing(1000.0), ["busy", "idle", "plain"]);
    assert_eq!(passing(2000.0), ["idle", "plain"]);
    assert_eq!(passing(2001.0), ["plain"]);
    assert!(harness.add(trainer()).check("proportional", "p").same);
}

#[test]
fn bad_arguments_are_named() {
    let refusal = Harness::<StrategyFit>::refusal_of;
    assert!(refusal(r#"{"resources": {"*/gpu": {}}}"#).starts_with("argument `resources.*/gpu`"));
    assert!(
        refusal(r#"{"resources": {"cpu": {"type": "Most"}}}"#)
            .starts_with("argument `resources.cpu.type`")
    );
    let unlisted =
        r#"{"proportional": {"resources": "a/b", "resourceProportion": {"a/b.gpu": 1}}}"#;
    assert!(refusal(unlisted).starts_with("argument `proportional.resourceProportion.a/b.gpu`"));
}
