use scoria_sdk::Purpose;
use scoria_sdk::testing::{Harness, TestJob, TestNode, TestPod};

use super::*;

/// The job `j`, with one pod for each role given. Those in `running` are `r0`, `r1` and so on.
fn job(job: TestJob, running: &[&str], pending: &[&str]) -> Harness<WholeGangs> {
    let harness = Harness::new("{}");
    harness.add(TestNode::new("n")).add(TestJob::new("asker")).add(job);
    for (index, role) in running.iter().enumerate() {
        harness.add(TestPod::new(&format!("r{index}")).job("j").role(role).on("n"));
    }
    for (index, role) in pending.iter().enumerate() {
        harness.add(TestPod::new(&format!("p{index}")).job("j").role(role));
    }
    harness
}

fn at_least(min_member: u32) -> TestJob {
    TestJob::new("j").min_member(min_member)
}

fn shortfall(harness: &Harness<WholeGangs>) -> (u32, Vec<u32>) {
    let need = harness.with_job("j", WholeGangs::shortfall);
    (need.members, need.roles)
}

fn refusal(harness: &Harness<WholeGangs>) -> [String; 3] {
    let Vote::Reject(refusal) = harness.with_job("j", WholeGangs::valid) else {
        panic!("the job is valid")
    };
    assert!(refusal.until_eased && !refusal.more_nodes_help);
    [refusal.reason, refusal.message, refusal.advice]
}

#[test]
fn too_few_pods_are_refused_with_counts() {
    assert_eq!(
        refusal(&job(at_least(4), &[""], &["", ""])),
        [
            "NotEnoughTasks",
            "the job has 3 valid pod(s), and needs 4 to start",
            "Create 1 more pod(s), or lower minMember."
        ]
    );
    assert_eq!(job(at_least(3), &[""], &["", ""]).with_job("j", WholeGangs::valid), Vote::Abstain);
}

#[test]
fn a_missing_role_is_refused_by_name() {
    let harness = job(at_least(2).role_minimum("ps", 1), &[], &["worker", "worker"]);
    assert_eq!(
        refusal(&harness)[..2],
        ["NotEnoughPodsOfTask", "task ps has 0 valid pod(s), and needs 1 to start"]
    );
}

#[test]
fn a_role_can_be_short_when_the_total_is_not() {
    let harness = job(at_least(2).role_minimum("ps", 1), &["worker", "worker"], &["ps"]);
    assert_eq!(shortfall(&harness), (1, vec![1, 0]));
    assert!(harness.with_job("j", WholeGangs::starving));
}

#[test]
fn role_minimums_above_min_member_are_ignored() {
    let harness = job(
        at_least(2).role_minimum("ps", 1).role_minimum("worker", 2),
        &["worker", "worker"],
        &[],
    );
    assert_eq!(shortfall(&harness), (0, vec![]));
    assert_eq!(harness.with_job("j", WholeGangs::valid), Vote::Abstain);
}

#[test]
fn pipelined_pods_end_starvation_but_are_not_ready() {
    let harness = job(at_least(2), &[""], &[""]);
    assert!(harness.with_job("j", WholeGangs::starving));
    harness.add(TestPod::new("p0").job("j").pipelined_on("n"));
    assert_eq!(shortfall(&harness).0, 1);
    assert!(!harness.with_job("j", WholeGangs::starving));
}

#[test]
fn jobs_below_their_minimum_go_first() {
    assert_eq!(job(at_least(2), &[""], &[""]).with_job("j", WholeGangs::job_key), [0.0]);
    assert_eq!(job(at_least(1), &[""], &[""]).with_job("j", WholeGangs::job_key), [1.0]);
}

#[test]
fn only_members_above_the_minimum_may_go() {
    let harness = job(at_least(1), &["", ""], &[]);
    assert_eq!(harness.stance(Purpose::Preempt, "asker", &[], "r0"), Stance::Abstain);
    let protected = Stance::Protect("its job would fall below its minimum of 1 pod(s)".into());
    assert_eq!(harness.stance(Purpose::Preempt, "asker", &["r0"], "r1"), protected);
}

#[test]
fn a_role_at_its_minimum_is_protected() {
    let harness = job(at_least(2).role_minimum("ps", 1), &["ps", "worker", "worker"], &[]);
    let protected = Stance::Protect("task ps would fall below its minimum of 1 pod(s)".into());
    assert_eq!(
        ["r0", "r1"].map(|pod| harness.stance(Purpose::Reclaim, "asker", &[], pod)),
        [protected, Stance::Abstain]
    );
}

#[test]
fn a_job_of_one_pod_goes_whole() {
    assert_eq!(
        job(at_least(1), &[""], &[]).stance(Purpose::Preempt, "asker", &[], "r0"),
        Stance::Abstain
    );
}
