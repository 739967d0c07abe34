use scoria_sdk::Purpose;
use scoria_sdk::testing::{Harness, TestJob, TestPod};

use super::*;

fn stance(pod: TestPod) -> Stance {
    Harness::<Conformance>::new("{}").add(TestJob::new("asker")).add(pod).stance(
        Purpose::Reclaim,
        "asker",
        &[],
        "p",
    )
}

#[test]
fn system_pods_are_protected() {
    let pod = || TestPod::new("p");
    assert_eq!(
        stance(pod().namespace("kube-system")),
        Stance::Protect("it is in the namespace kube-system".into())
    );
    for class in ["system-cluster-critical", "system-node-critical"] {
        assert_eq!(
            stance(pod().priority(class, 0)),
            Stance::Protect(format!("its PriorityClass is {class}"))
        );
    }
}

#[test]
fn other_pods_are_not_offered() {
    assert_eq!(stance(TestPod::new("p").priority("critical", 2_000_000_000)), Stance::Abstain);
}
