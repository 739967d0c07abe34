//! A shadow is compared, and decides nothing.

use super::*;

#[test]
fn it_reports_differences_and_cost_and_decides_only_once_promoted() {
    let cluster = Cluster::take();
    let _scheduler = start(&cluster, &[]);
    assert_says(&cluster.push(&careless(), &["--shadow"], 0), &["shadow", &short(&careless())]);
    assert_eq!(next_node(&cluster), "n0");
    let findings =
        ["differs on 1 of 1 jobs", "only the shadow passes 1 node(s), such as n1", "s a job"];
    cluster.wait_for_status("mine", "shadow", &findings);
    assert_says(&cluster.plugin(&["list"], 0), &findings);

    assert_says(&cluster.plugin(&["promote", "mine"], 0), &["loaded", &short(&careless())]);
    assert_eq!(next_node(&cluster), "n1");
    cluster.push(&padded(careless(), b"twin"), &["--shadow"], 0);
    cluster.wait_for_status("mine", "shadow", &["differs on 0 of 2 jobs"]);
    cluster.assert_sound();
}

#[test]
fn one_that_keeps_faulting_is_ended_and_holds_no_job() {
    let cluster = Cluster::take();
    let _scheduler = start(&cluster, &[]);
    cluster.push(&careless(), &["--shadow"], 0);
    cluster.create_all(&gang("bad", 1, 1));
    assert_eq!(cluster.wait_for_node("bad-0"), "n0");
    cluster.wait_for_status("mine", "rejected", &["the shadow", "the price list is empty"]);

    assert_says(&cluster.plugin(&["rollback", "mine"], 0), &["loaded", &short(&maintenance())]);
    assert!(chunks(&cluster, &careless()).is_empty());
    cluster.assert_sound();
}

#[test]
fn a_first_version_can_be_neither_promoted_nor_rolled_back() {
    let cluster = Cluster::take();
    let _scheduler = start(&cluster, &[]);
    assert_says(&cluster.plugin(&["promote", "mine"], 2), &["no shadow"]);
    assert_says(&cluster.plugin(&["rollback", "mine"], 2), &["no earlier"]);
    assert_eq!(next_node(&cluster), "n0");
}
