use scoria_sdk::testing::{Harness, TestJob, TestNode, TestPod};

use super::*;

/// 10 cpu, with 4 in use and 3 held.
fn vote(arguments: &str, resource: &str, minimum: f64) -> Vote {
    Harness::<Overcommit>::new(arguments)
        .add(TestNode::new("n").allocatable("cpu", 10_000.0))
        .add(TestPod::new("running").request("cpu", 4000.0).on("n"))
        .add(TestJob::new("admitted").minimum("cpu", 3000.0).admitted())
        .add(TestJob::new("j").minimum(resource, minimum))
        .with_job("j", Overcommit::enqueueable)
}

#[test]
fn admits_up_to_the_factor() {
    assert_eq!(vote("{}", "cpu", 5000.0), Vote::Permit);
    assert_eq!(vote(r#"{"overcommit-factor": 2}"#, "cpu", 13_000.0), Vote::Permit);
    // 10000 × 1.13 is just below 11300 in floating point.
    assert_eq!(vote(r#"{"overcommit-factor": 1.13}"#, "cpu", 4300.0), Vote::Permit);
}

#[test]
fn refuses_beyond_it_with_the_amounts() {
    let Vote::Reject(refusal) = vote("{}", "cpu", 5001.0) else { panic!("the job was admitted") };
    assert_eq!(
        refusal.message,
        "the job needs 5.001 cpu to start, and 5 is left to admit: the cluster has 10, overcommitted 1.2 times, \
         with 4 in use and 3 held for admitted jobs"
    );
    assert!(refusal.more_nodes_help && refusal.until_eased);
    assert!(refusal.advice.starts_with("Wait for other jobs to end"));
}

#[test]
fn a_job_that_an_empty_cluster_would_refuse_is_not_told_to_wait() {
    let Vote::Reject(refusal) = vote("{}", "cpu", 12_001.0) else { panic!("the job was admitted") };
    assert_eq!(refusal.advice, "Add nodes, or ask for less.");
}

#[test]
fn a_resource_that_the_cluster_lacks_is_refused_but_pods_are_not_counted() {
    let Vote::Reject(refusal) = vote("{}", "nvidia.com/gpu", 1.0) else {
        panic!("the job was admitted")
    };
    assert!(refusal.advice.starts_with("No node offers that resource"));
    assert_eq!(vote("{}", "pods", 1000.0), Vote::Permit);
}

#[test]
fn a_factor_below_one_gives_the_default() {
    let arguments = r#"{"overcommit-factor": 0.5}"#;
    assert_eq!(
        Harness::<Overcommit>::new(arguments).notes(),
        ["`overcommit-factor` is below 1, so 1.2 is used"]
    );
    assert_eq!(vote(arguments, "cpu", 5000.0), Vote::Permit);
    assert!(
        Harness::<Overcommit>::refusal_of(r#"{"overcommit-factor": "2"}"#)
            .contains("`overcommit-factor`")
    );
}
