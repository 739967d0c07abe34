use scoria_sdk::testing::{Harness, TestJob, TestNode, TestPod};

use super::*;

/// Whether a pod that started at 100 is protected at `now`.
fn is_protected(pod: impl Fn(TestPod) -> TestPod, now: f64) -> bool {
    let harness = Harness::<Cooldown>::new("{}");
    harness.add(TestNode::new("n")).add(TestJob::new("asker")).set_time(now);
    harness.add(pod(TestPod::new("p").created(100.0).on("n")));
    harness.stance(Purpose::Reclaim, "asker", &[], "p") != Stance::Abstain
}

#[test]
fn a_pod_is_protected_until_its_cooldown_ends() {
    let annotated = |pod: TestPod| pod.annotation(COOLDOWN, "10m");
    assert!(is_protected(annotated, 699.0) && !is_protected(annotated, 700.0));
    assert!(!is_protected(|pod| annotated(pod).label(COOLDOWN, "1m"), 160.0), "the label wins");
}

#[test]
fn a_pod_without_a_readable_time_is_not_protected() {
    assert!(
        !is_protected(|pod| pod, 100.0) && !is_protected(|pod| pod.label(COOLDOWN, "soon"), 100.0)
    );
}
