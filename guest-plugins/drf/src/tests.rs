use scoria_sdk::testing::{GI, Harness, TestJob, TestNode, TestPod, TestQueue};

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
fn an_askers_pipelined_pods_count_towards_its_share() {
    let harness = busy_cluster();
    let pod = |index| TestPod::new(&format!("small-{index}")).job("small").request("cpu", 3000.0);
    (0..8).for_each(|index| _ = harness.add(pod(index)));
    // Without the candidate, `big` has 8 cpu. With one more pod, the asker has 6, and then 9.
    let stances = [0, 1].map(|index| {
        harness.add(pod(index).pipelined_on("n")).stance(Purpose::Preempt, "small", &[], "big-2")
    });
    assert_eq!(stances, [Stance::Offer, Stance::Abstain]);
}

/// 16 cpu and 16Gi. Each queue has a job of its name, with one pending pod and so many running ones,
/// each of 1 cpu or 1Gi.
fn tree(queues: &[(&str, &str, &str, &str, u32)]) -> Harness<Drf> {
    let harness = Harness::configure("{}", true).unwrap();
    harness.add(TestNode::new("n").allocatable("cpu", 16_000.0).allocatable("memory", 16.0 * GI));
    for &(name, path, weights, resource, running) in queues {
        let queue = TestQueue::new(name).annotation("volcano.sh/hierarchy", path);
        harness.add(queue.annotation("volcano.sh/hierarchy-weights", weights));
        let unit = if resource == "cpu" { 1000.0 } else { GI };
        let pod =
            |index: u32| TestPod::new(&format!("{name}{index}")).job(name).request(resource, unit);
        harness.add(TestJob::new(name).queue(name)).add(pod(running));
        (0..running).for_each(|index| _ = harness.add(pod(index).on("n")));
    }
    harness
}

#[test]
fn a_branch_counts_its_growing_children_at_the_lowest_share() {
    let harness = tree(&[
        ("dev", "root/eng/dev", "1/2/1", "cpu", 2),
        ("prod", "root/eng/prod", "1/2/4", "memory", 12),
        ("sci", "root/sci", "1/1", "cpu", 4),
    ]);
    let shares = |queue| {
        harness.with_queue(queue, Drf::queue_key).into_iter().skip(1).step_by(2).collect::<Vec<_>>()
    };
    // prod's 12/16 of memory is scaled to dev's 2/16, and eng has a weight of 2.
    assert_eq!(shares("dev"), [0.0625, 0.125]);
    assert_eq!(shares("prod"), [0.0625, 0.1875]);
    assert_eq!(shares("sci"), [0.25]);
    // With nothing pending, prod goes last, and counts in full.
    harness.add(TestPod::new("prod12").job("prod").on("n"));
    assert_eq!(shares("prod"), [0.375, 1024.1875]);
}

#[test]
fn a_path_may_leave_out_the_root() {
    let harness = tree(&[("a", "eng/dev", "2/1", "cpu", 4), ("b", "sci/dev", "1/1", "cpu", 4)]);
    assert_eq!(["a", "b"].map(|queue| harness.with_queue(queue, Drf::queue_key)[1]), [0.125, 0.25]);
}

#[test]
fn a_branch_gives_until_the_weighted_shares_meet() {
    let harness = tree(&[("a", "root/a", "1/3", "cpu", 11), ("b", "root/b", "1/1", "cpu", 5)]);
    assert_eq!(harness.stance(Purpose::Reclaim, "a", &[], "b0"), Stance::Offer);
    assert!(matches!(harness.stance(Purpose::Reclaim, "a", &["b1"], "b0"), Stance::Protect(_)));
    let level = tree(&[("a", "root/a", "1/3", "cpu", 12), ("b", "root/b", "1/1", "cpu", 4)]);
    assert!(matches!(level.stance(Purpose::Reclaim, "b", &[], "a0"), Stance::Protect(_)));
}
