//! What Volcano's guides to the priority and predicates plugins promise.

use crate::support::*;

#[test]
fn the_job_of_higher_priority_gets_the_only_room() {
    let report = simulate(&[
        node("n1", 1, ""),
        priority_class("low", 1000),
        priority_class("high", 1_000_000),
        gang("a-low", 1, "scoria.sh/run-for: 1m", "priorityClassName: low"),
        gang("b-high", 1, "scoria.sh/run-for: 1m", "priorityClassName: high"),
    ]);
    assert_eq!(report.bound_at(["b-high-w-0", "a-low-w-0"]), [Some(0), Some(60)]);
}

#[test]
fn within_a_job_the_task_of_higher_priority_goes_first() {
    let urgent = format!(
        "{{name: z, replicas: 1, template: {{{}}}}}",
        pod_spec(1, "priorityClassName: high")
    );
    let job = job("j", "", &[task("a", 1, "", ""), urgent], "minAvailable: 1");
    let report = simulate(&[node("n1", 1, ""), priority_class("high", 10), job]);
    assert_eq!(report.bound_at(["j-a-0", "j-z-0"]), [None, Some(0)]);
}

#[test]
fn a_pod_waits_until_a_node_gets_the_label_that_it_selects() {
    let picky = format!(
        "{{name: w, replicas: 1, template: {{{}}}}}",
        pod_spec(1, "nodeSelector: {accelerator: v100}")
    );
    let documents = [
        conf(
            "actions: enqueue, allocate, backfill\ntiers: [{plugins: [{name: priority}, {name: predicates}, {name: gang}]}]",
        ),
        node("a", 4, ""),
        node("b", 4, ""),
        node("b", 4, "labels: {accelerator: v100}, annotations: {scoria.sh/submit-at: 1m}"),
        job("j", "", &[picky], ""),
    ];
    let before = simulate_with(&documents, &["--until", "30s"]);
    assert_eq!(
        [&before.pod("j-w-0")["phase"], &before.pod("j-w-0")["reason"]],
        ["Pending", "Unschedulable"]
    );
    assert_mentions(message(before.pod("j-w-0")), &["0/2 nodes", "selector"]);
    let after = simulate(&documents);
    assert_eq!((&after.pod("j-w-0")["node"], after.bound_at(["j-w-0"])), (&"b".into(), [Some(60)]));
}
