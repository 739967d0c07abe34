use scoria_sdk::testing::{Harness, TestJob};

use super::*;

fn jobs(arguments: &str) -> Harness<Sla> {
    let harness = Harness::new(arguments);
    let job = |name| TestJob::new(name).created(100.0);
    harness.add(job("plain")).add(job("old").annotation("sla-waiting-time", "2m"));
    harness.add(
        job("both")
            .annotation("sla-waiting-time", "2m")
            .annotation("volcano.sh/sla-waiting-time", "1m"),
    );
    harness.add(job("bad").annotation("sla-waiting-time", "soon"));
    harness
}

#[test]
fn jobs_go_by_the_end_of_their_waiting_time() {
    let keys = |harness: Harness<Sla>| {
        ["both", "old", "plain", "bad"].map(|job| harness.with_job(job, Sla::job_key)[0])
    };
    assert_eq!(keys(jobs("{}")), [160.0, 220.0, f64::MAX, f64::MAX]);
    assert_eq!(keys(jobs(r#"{"sla-waiting-time": "1h"}"#)), [160.0, 220.0, 3700.0, 3700.0]);
}

#[test]
fn only_an_overdue_job_is_permitted() {
    let harness = jobs("{}");
    harness.set_time(160.0);
    let votes = ["both", "old", "plain"].map(|job| harness.with_job(job, Sla::enqueueable));
    assert_eq!(votes, [Vote::Permit, Vote::Abstain, Vote::Abstain]);
}
