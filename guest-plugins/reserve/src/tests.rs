use scoria_sdk::testing::{Harness, TestJob};

use super::*;

/// The claims, at these times, of a job that was created at 1000.
fn claims<const N: usize>(arguments: &str, history: History, times: [f64; N]) -> [Claim; N] {
    let harness = Harness::<Reserve>::new(arguments);
    harness.add(TestJob::new("big").created(1000.0));
    times.map(|now| {
        harness.set_time(now);
        harness.with_job("big", |this, job| this.wants_hold(job, history))
    })
}

#[test]
fn a_job_gets_its_turn_after_the_wait() {
    assert_eq!(claims("{}", History::default(), [1299.0, 1300.0]), [Claim::No, Claim::InTurn]);
    let arguments = r#"{"reserve.wait": "1h0.5s"}"#;
    assert_eq!(claims(arguments, History::default(), [4600.0, 4600.5]), [Claim::No, Claim::InTurn]);
    assert_eq!(claims(r#"{"reserve.wait": 0}"#, History::default(), [1000.0]), [Claim::InTurn]);
}

#[test]
fn a_hold_that_gains_nothing_lapses() {
    let history = History { gained_at: Some(2000.0), broken_at: None };
    assert_eq!(claims("{}", history, [5599.0, 5600.0]), [Claim::InTurn, Claim::No]);
}

#[test]
fn a_broken_gang_is_urgent_and_then_waits_its_turn() {
    let history = History { broken_at: Some(9000.0), gained_at: None };
    assert_eq!(
        claims("{}", history, [9599.0, 9600.0, 9899.0, 9900.0]),
        [Claim::Urgent, Claim::No, Claim::No, Claim::InTurn]
    );
}

#[test]
fn higher_priority_and_an_early_end_may_borrow() {
    let harness = Harness::<Reserve>::new("{}");
    harness.add(TestJob::new("holder").priority(5)).set_time(100.0);
    let may = |borrower: TestJob, expected| {
        harness.add(borrower).with_jobs(["holder", "b"], |this, [holder, borrower]| {
            this.may_borrow(holder, expected, borrower)
        })
    };
    let job = || TestJob::new("b");
    assert!(may(job().priority(6), None) && !may(job().priority(5), Some(1e9)));
    assert!(may(job().deadline(60.0), Some(160.0)) && !may(job().deadline(61.0), Some(160.0)));
    assert!(!may(job().deadline(1.0), None));
}

#[test]
fn a_time_needs_its_unit() {
    assert_eq!(
        Harness::<Reserve>::refusal_of(r#"{"reserve.lapse": 300}"#),
        "argument `reserve.lapse`: \"300\" is not a duration such as 90s, 5m or 1h30m"
    );
}
