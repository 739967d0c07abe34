//! What an operator reads about a job that waits.

use crate::manifests::*;
use crate::support::*;

/// What `explain g` prints, with each run of blanks as one.
#[track_caller]
fn explain(documents: &[String]) -> String {
    let page = scoria(&["explain", "g", "in.yaml"], &[("in.yaml", &stream(documents))]).success();
    page.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn member(name: &str, cpu: u32) -> Pod {
    Pod::new(name, cpu).group("g")
}

#[test]
fn each_node_counts_under_its_first_refusal() {
    let page = explain(&[
        Node::new("cordoned", 8).spec("unschedulable: true").yaml(),
        Node::new("plain-1", 8).yaml(),
        Node::new("plain-2", 8).yaml(),
        Node::new("tainted", 8)
            .labels("disk: ssd")
            .spec("taints: [{key: k, value: v, effect: NoSchedule}]")
            .yaml(),
        Node::new("busy", 8).labels("disk: ssd").yaml(),
        Pod::resident("other", 5, "busy").yaml(),
        group("g", "", ""),
        member("p", 4).spec("nodeSelector: {disk: ssd}").yaml(),
    ]);
    assert_mentions(
        &page,
        &[
            "Step: allocate (nodes) Reason: Unschedulable",
            "0/5 nodes are available: 2 node(s) didn't match Pod's node affinity/selector, 1 Insufficient cpu, \
             1 node(s) had untolerated taint {k: v}, 1 node(s) were unschedulable.",
            "Free 4 cpu on a node for the pod, or add nodes: no node that it may use has more than 3 cpu free.",
        ],
    );
}

#[test]
fn a_gang_says_how_much_of_it_fits() {
    let page =
        explain(&[node("n1", 3, ""), node("n2", 3, ""), group_of("g", 3, 2, 0, "minMember: 3")]);
    assert_mentions(
        &page,
        &[
            "Only 2 of the 3 pods that the gang needs fit. For g-w-2, 0/2 nodes are available",
            "Free 2 cpu on a node for one more pod",
            "with the others placed, no node that it may use has more than 1 cpu free",
        ],
    );
}

#[test]
fn a_pod_is_called_too_large_for_every_node_only_if_it_is() {
    let with_other = |cpu| {
        let other = Node::new("n2", cpu).spec("unschedulable: true").yaml();
        explain(&[node("n1", 4, ""), other, group_of("g", 1, 6, 0, "")])
    };
    assert_mentions(
        &with_other(4),
        &["asks for 6 cpu, and no node is large enough", "may use has 4 cpu"],
    );
    assert_mentions(&with_other(8), &["no node that it may use is large enough"]);
}

#[test]
fn a_pod_that_lacks_another_resource_on_each_node_is_told_to_find_both() {
    let page = explain(&[
        Node::offering("n1", "cpu: 8, memory: 1Gi, pods: 9").yaml(),
        Node::offering("n2", "cpu: 1, memory: 8Gi, pods: 9").yaml(),
        group("g", "", ""),
        member("p", 2).requests("memory: 2Gi").yaml(),
    ]);
    assert_mentions(&page, &["Add a node with 2 cpu and 2Gi memory, or ask for less."]);
}

#[test]
fn a_gang_that_is_short_of_free_pods_names_the_gang_plugin_and_what_holds_the_rest() {
    let claim = "resourceClaims: [{name: gpu, resourceClaimName: gpu}]";
    let page = explain(&[
        node("n1", 8, ""),
        group("g", "", "minMember: 4"),
        member("free", 1).yaml(),
        member("gated", 1).spec("schedulingGates: [{name: example.com/hold}]").times(2),
        member("claiming", 1).spec(claim).yaml(),
    ]);
    assert_mentions(
        &page,
        &[
            "Plugin: gang Reason: NotEnoughTasks",
            "needs 4 more pod(s) to start, and has 1 free to be placed; 2 have scheduling gates; 1 has a constraint",
            "Reason: UnsupportedConstraint Cause: it has resourceClaims",
        ],
    );
}

#[test]
fn a_job_that_is_not_admitted_is_given_the_amounts() {
    let page =
        explain(&[node("n1", 10, ""), group("g", "", "minMember: 1, minResources: {cpu: 13}")]);
    assert_mentions(
        &page,
        &["Step: enqueue Plugin: overcommit", "needs 13 cpu to start, and 12 is left"],
    );
}

#[test]
fn a_job_at_its_queues_share_is_told_the_share() {
    let rival = [queue("other", "weight: 3"), group_of("rival", 8, 1, 0, "queue: other")];
    let page = explain(&[&[node("n1", 8, ""), group_of("g", 8, 1, 0, "")][..], &rival].concat());
    assert_mentions(
        &page,
        &[
            "Plugin: proportion",
            "queue default is asked for 1 cpu, and has 0 left of its share of 2",
        ],
    );
}

#[test]
fn pods_that_differ_but_wait_for_one_cause_are_listed_once() {
    let page = explain(&[
        node("n1", 1, ""),
        group_of("g", 2, 1, 0, "minMember: 1"),
        member("tolerant", 1).spec("tolerations: [{operator: Exists}]").yaml(),
    ]);
    assert_eq!(page.matches("Cause:").count(), 1, "{page}");
}

#[test]
fn elastic_pods_that_differ_each_get_their_own_cause() {
    let report = simulate(&[
        node("n1", 2, ""),
        group("g", "", "minMember: 1"),
        member("first", 1).yaml(),
        member("large", 2).yaml(),
        member("picky", 1).spec("nodeSelector: {disk: ssd}").yaml(),
    ]);
    assert_mentions(message(report.pod("large")), &["cpu"]);
    assert_mentions(message(report.pod("picky")), &["node affinity/selector"]);
}

#[test]
fn nodes_that_state_no_number_of_pods_are_named_as_the_cause() {
    let bare = object("v1", "Node", "n1", "", "status: {allocatable: {cpu: 8}}");
    let page = explain(&[bare, group("g", "", ""), member("p", 1).yaml()]);
    assert_mentions(&page, &["add `pods` to the nodes' status.allocatable"]);
}
