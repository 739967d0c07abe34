use scoria_sdk::Reach;
use scoria_sdk::testing::{GI, Harness, TestNode, TestPod};

use super::*;

const GPU: &str = "nvidia.com/gpu";

/// Nodes of 8 cpu and 16Gi: `empty`, `half` and `tight` with 4 GPUs, and `plain` without.
fn fullness(arguments: &str, pod: TestPod) -> Vec<f64> {
    let harness = Harness::<Binpack>::new(arguments);
    let node =
        |name| TestNode::new(name).allocatable("cpu", 8000.0).allocatable("memory", 16.0 * GI);
    for name in ["empty", "half", "tight"] {
        harness.add(node(name).allocatable(GPU, 4.0));
    }
    harness.add(node("plain")).add(pod);
    harness.add(
        TestPod::new("a")
            .request("cpu", 4000.0)
            .request("memory", 8.0 * GI)
            .request(GPU, 3.0)
            .on("half"),
    );
    harness.add(TestPod::new("b").request("cpu", 7000.0).on("tight"));
    let answer = harness.term("fullness", "p");
    assert_eq!(answer.reach, Reach::Local(0));
    answer.values
}

fn pod() -> TestPod {
    TestPod::new("p").request("cpu", 2000.0).request("memory", 8.0 * GI).request(GPU, 1.0)
}

#[test]
fn the_score_is_the_mean_fullness_and_zero_on_overflow() {
    // (2/8 + 8/16) / 2, and (6/8 + 16/16) / 2. GPUs count only if listed.
    assert_eq!(fullness("{}", pod()), [37.5, 87.5, 0.0, 37.5]);
}

#[test]
fn a_listed_resource_keeps_its_weight_on_a_node_that_lacks_it() {
    let arguments =
        r#"{"binpack.resources": " nvidia.com/gpu, other", "binpack.resources.nvidia.com/gpu": 2}"#;
    // (2/8 + 8/16 + 2 × 1/4) / 4, (6/8 + 1 + 2 × 1) / 4, and (2/8 + 8/16) / 4.
    assert_eq!(fullness(arguments, pod()), [31.25, 93.75, 0.0, 18.75]);
}

#[test]
fn only_weighted_resources_that_the_pod_requests_count() {
    assert_eq!(fullness("{}", TestPod::new("p").request("cpu", 1000.0)), [12.5, 62.5, 100.0, 12.5]);
    assert_eq!(fullness(r#"{"binpack.cpu": 0}"#, pod()), [50.0, 100.0, 50.0, 50.0]);
    assert_eq!(fullness("{}", TestPod::new("p")), [0.0; 4]);
}

#[test]
fn the_plugins_weight_is_the_terms() {
    assert_eq!(
        Harness::<Binpack>::new(r#"{"binpack.weight": 10}"#).terms(),
        [("fullness".into(), 10.0)]
    );
    assert_eq!(Harness::<Binpack>::new(r#"{"binpack.weight": 0}"#).terms(), []);
}

#[test]
fn doubtful_arguments_get_notes() {
    let arguments = r#"{"binpack.cpu": -2, "binpack.resources.nvidia.com/gpu": 5}"#;
    assert_eq!(
        Harness::<Binpack>::new(arguments).notes(),
        [
            "`binpack.resources.nvidia.com/gpu` has no effect, as `binpack.resources` does not list nvidia.com/gpu",
            "the weight of cpu is negative, so 1 is used"
        ]
    );
    assert_eq!(fullness(arguments, pod()), fullness("{}", pod()));
}

#[test]
fn bad_arguments_are_refused_by_name() {
    let refusal = Harness::<Binpack>::refusal_of;
    assert_eq!(refusal(r#"{"binpack.gpu": [1]}"#), "unknown argument `binpack.gpu`");
    assert!(refusal(r#"{"binpack.cpu": "5"}"#).starts_with("argument `binpack.cpu`"));
    assert!(
        refusal(r#"{"binpack.resources.x": 1.5}"#).starts_with("argument `binpack.resources.x`")
    );
    let names: Vec<_> = (0..256).map(|index| format!("r{index}")).collect();
    assert!(
        refusal(&format!(r#"{{"binpack.resources": "{}"}}"#, names.join(",")))
            .contains("at most 255")
    );
}
