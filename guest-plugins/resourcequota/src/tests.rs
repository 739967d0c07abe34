use scoria_sdk::testing::{Harness, TestJob};

use super::*;

fn vote(used: f64, promised: f64, asked: f64) -> Vote {
    let limit = QuotaLimit {
        quota: "team".into(),
        name: "requests.cpu".into(),
        hard: 8000.0,
        used,
        promised,
        asked,
    };
    Harness::new("{}").add(TestJob::new("j").quota_limit(limit)).with_job("j", Quotas::enqueueable)
}

#[test]
fn what_runs_and_what_is_admitted_both_count() {
    assert_eq!(vote(3000.0, 2500.0, 2500.0), Vote::Permit);
    let Vote::Reject(refusal) = vote(3000.0, 2500.0, 3000.0) else { panic!("it is admitted") };
    assert_eq!(
        refusal.message,
        "the job needs 3 requests.cpu to start, and ResourceQuota team allows 8, with 3 in use and 2.5 held for admitted jobs"
    );
    assert!(refusal.advice.ends_with("raise the quota to 8.5.") && !refusal.more_nodes_help);
}

#[test]
fn a_job_that_adds_nothing_passes_a_spent_quota() {
    assert_eq!(vote(9000.0, 0.0, 0.0), Vote::Permit);
}
