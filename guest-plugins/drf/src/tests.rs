use scoria_sdk::testing::{GI, Harness, TestJob, TestNode, TestPod};

use super::*;

/// 16 cpu, 64Gi and room for 20 pods, of which the job `big` has 3 pods of 4 cpu.
fn busy_cluster() -> Harness<Drf> {
    let harness = Harness::new("{}");
    harness.add(
        TestNode::new("n")
            .allocatable("cpu", 16_000.0)
            .allocatable("memory", 64.0 * GI)
            .allocatable("pods", 20.0),
    );
    for pod in ["big-0", "big-1", "big-2"] {
        harness.add(TestPod::new(pod).job("big").request("cpu", 4000.0).on("n"));
    }
    harness
}

#[test]
fn a_job_is_ordered_by_its_largest_share() {
    let harness = busy_cluster();
    harness.add(TestPod::new("wide").request("cpu", 1000.0).request("memory", 32.0 * GI).on("n"));
    harness
        .add(TestPod::new("best-effort").on("n"))
        .add(TestPod::new("pending").request("cpu", 1000.0));
    let keys =
        ["big", "wide", "best-effort", "pending"].map(|job| harness.with_job(job, Drf::job_key)[0]);
    assert_eq!(keys, [0.75, 0.5, 0.05, 0.0]);
}

#[test]
fn a_pod_is_offered_while_its_job_keeps_at_least_the_askers_share() {
    let harness = busy_cluster();
    for pod in ["small-0", "small-1", "small-2"] {
        harness.add(TestPod::new(pod).job("small").request("cpu", 4000.0));
    }
    let stance = |chosen| harness.stance(Purpose::Preempt, "small", chosen, "big-2");
    assert_eq!([stance(&["big-0"]), stance(&["big-0", "big-1"])], [Stance::Offer, Stance::Abstain]);
    // As a gang of two, the asker would have half of the cluster.
    harness.add(TestJob::new("small").min_member(2));
    assert_eq!([stance(&[]), stance(&["big-0"])], [Stance::Offer, Stance::Abstain]);
    assert_eq!(harness.stance(Purpose::Reclaim, "small", &[], "big-2"), Stance::Abstain);
}

#[test]
fn hierarchy_is_refused() {
    let error = Harness::<Drf>::configure("{}", true).err().unwrap();
    assert!(error.starts_with("`enableHierarchy` is not supported"), "{error}");
}
