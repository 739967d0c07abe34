//! A conf's flags, tiers and actions decide which hooks are asked.

use crate::manifests::*;
use crate::support::*;

/// Checks that `flag` of `plugin` decides whether the pod `p` is bound.
#[track_caller]
fn assert_bound_if(value: bool, plugin: &str, flag: &str, documents: &[String]) {
    let with = |value: bool| {
        let conf = plugins(&format!("{{name: {plugin}, {flag}: {value}}}"));
        simulate(&[documents, &[conf]].concat()).node_of("p").is_some()
    };
    assert_eq!([with(value), with(!value)], [true, false]);
}

fn in_group(name: &str, cpu: u32, group: &str) -> String {
    Pod::new(name, cpu).group(group).yaml()
}

#[test]
fn job_order() {
    let urgent = pod("p", 1, "", "priorityClassName: high");
    let documents =
        [node("n1", 1, ""), priority_class("high", 9), group_of("a", 1, 1, 0, ""), urgent];
    assert_bound_if(true, "priority", "enableJobOrder", &documents);
}

#[test]
fn task_order() {
    let urgent = Pod::new("p", 1).group("a").spec("priorityClassName: high").yaml();
    let documents =
        [node("n1", 1, ""), priority_class("high", 9), group_of("a", 1, 1, 0, ""), urgent];
    assert_bound_if(true, "priority", "enableTaskOrder", &documents);
}

#[test]
fn queue_order() {
    let documents = [
        node("n1", 1, ""),
        group_of("a", 1, 1, 0, ""),
        queue("z", "priority: 9"),
        group("g", "", "queue: z"),
        in_group("p", 1, "g"),
    ];
    assert_bound_if(true, "proportion", "enableQueueOrder", &documents);
}

#[test]
fn job_ready() {
    let documents = [
        node("n1", 1, ""),
        group("g", "", "minMember: 2"),
        in_group("p", 1, "g"),
        in_group("q", 1, "g"),
    ];
    assert_bound_if(false, "gang", "enableJobReady", &documents);
}

#[test]
fn job_enqueued() {
    let documents =
        [node("n1", 1, ""), group("g", "", "minResources: {cpu: 9}"), in_group("p", 1, "g")];
    assert_bound_if(false, "overcommit", "enableJobEnqueued", &documents);
}

#[test]
fn allocatable() {
    let capped = queue("q", "capability: {cpu: 1}");
    let too_large = [node("n1", 8, ""), capped, group("g", "", "queue: q"), in_group("p", 2, "g")];
    assert_bound_if(false, "proportion", "enabledAllocatable", &too_large);
}

#[test]
fn overused() {
    let documents = [
        Node::offering("n1", "cpu: 2, pods: 2").yaml(),
        queue("first", "priority: 1"),
        group_of("a", 2, 1, 0, "queue: first"),
        pod("p", 1, "", ""),
    ];
    assert_bound_if(true, "proportion, enabledAllocatable: false", "enabledOverused", &documents);
}

#[test]
fn predicate() {
    let documents = [node("n1", 1, ""), pod("p", 1, "", "nodeSelector: {disk: ssd}")];
    assert_bound_if(false, "predicates", "enablePredicate", &documents);
}

#[test]
fn node_order() {
    // Only if the small pod is packed onto the small node is there room for the large one.
    let documents =
        [node("n1", 2, ""), node("n2", 1, ""), pod("a", 1, "", ""), pod("p", 2, "", "")];
    assert_bound_if(true, "binpack", "enableNodeOrder", &documents);
}

#[test]
fn a_tier_that_permits_a_job_spares_it_the_later_tiers() {
    let phase = |tiers: &str| {
        let report = simulate(&[
            conf(&format!("actions: enqueue\ntiers: [{tiers}]")),
            node("n1", 8, ""),
            queue("q", "capability: {cpu: 1}"),
            group("g", "", "queue: q, minMember: 1, minResources: {cpu: 2}"),
        ]);
        report.job("g")["phase"].clone()
    };
    assert_eq!(phase("{plugins: [{name: overcommit}, {name: proportion}]}"), "Pending");
    assert_eq!(
        phase("{plugins: [{name: overcommit}]}, {plugins: [{name: proportion}]}"),
        "Inqueue"
    );
}

#[test]
fn with_no_plugin_at_all_no_node_is_overfilled() {
    let report =
        simulate(&[plugins(""), node("n1", 2, ""), group_of("g", 3, 1, 0, "minMember: 3")]);
    assert_eq!(report.bound(["g"]), [2]);
}

#[test]
fn a_pod_that_no_action_would_place_says_which_is_missing() {
    let report =
        simulate(&[conf("actions: enqueue, allocate"), node("n1", 2, ""), Pod::new("p", 0).yaml()]);
    assert_eq!(report.node_of("p"), None);
    assert_mentions(message(report.pod("p")), &["backfill"]);
}
