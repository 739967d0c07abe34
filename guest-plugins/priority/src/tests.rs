use scoria_sdk::testing::{Harness, TestJob, TestNode, TestPod};

use super::*;

fn three_jobs() -> Harness<Priority> {
    let harness = Harness::new("{}");
    harness.add(TestNode::new("n"));
    for (name, priority) in [("low", -5), ("middle", 10), ("high", 1000)] {
        harness.add(TestJob::new(name).priority(priority));
        harness
            .add(TestPod::new(&format!("{name}-0")).job(name).priority(name, priority + 1).on("n"));
    }
    harness
}

#[test]
fn higher_priority_goes_first_and_is_evicted_last() {
    let harness = three_jobs();
    assert_eq!(harness.with_job("high", Priority::job_key), [-1000.0]);
    assert_eq!(harness.with_pod("low-0", Priority::task_key), [4.0]);
    assert_eq!(
        harness
            .with_pods(&["high-0", "low-0"], |this, pods| this.victim_key(pods[0].job(), &pods[1])),
        [-5.0, -4.0]
    );
}

#[test]
fn preempt_offers_lower_and_protects_higher() {
    let harness = three_jobs();
    let stances = ["low-0", "middle-0", "high-0"]
        .map(|pod| harness.stance(Purpose::Preempt, "middle", &[], pod));
    let protected = Stance::Protect("its job's priority, 1000, is above 10".into());
    assert_eq!(stances, [Stance::Offer, Stance::Abstain, protected]);
}

#[test]
fn priority_has_no_say_between_queues() {
    let harness = three_jobs();
    let stances =
        ["low-0", "high-0"].map(|pod| harness.stance(Purpose::Reclaim, "middle", &[], pod));
    assert_eq!(stances, [Stance::Abstain, Stance::Abstain]);
}

#[test]
fn a_job_starves_while_it_has_a_pending_pod() {
    let harness = three_jobs();
    assert!(!harness.with_job("low", Priority::starving));
    assert!(harness.add(TestPod::new("low-1").job("low")).with_job("low", Priority::starving));
}
