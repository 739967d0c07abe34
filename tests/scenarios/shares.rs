//! Who goes first, and how much each job and queue gets: priority, drf, proportion and overcommit.

use crate::manifests::*;
use crate::support::*;

/// A job of one-cpu pods that runs with any number of them.
fn elastic(name: &str, pods: usize, at: u32, queue: &str) -> String {
    group_of(name, pods, 1, at, &format!("minMember: 1, queue: {queue}"))
}

#[test]
fn higher_priority_goes_before_older() {
    let report = simulate(&[
        node("n1", 1, ""),
        Pod::resident("other", 1, "n1").run_for(10).yaml(),
        priority_class("high", 100),
        group_of("old", 1, 1, 0, "minMember: 1"),
        group_of("urgent", 1, 1, 5, "minMember: 1, priorityClassName: high"),
    ]);
    assert_eq!(report.bound(["old", "urgent"]), [0, 1]);
}

#[test]
fn among_equals_the_older_goes_first() {
    let report = simulate(&[
        node("n1", 1, ""),
        Pod::resident("other", 1, "n1").run_for(10).yaml(),
        elastic("z", 1, 1, "default"),
        elastic("a", 1, 2, "default"),
    ]);
    assert_eq!(report.bound(["a", "z"]), [0, 1]);
}

#[test]
fn within_a_job_higher_priority_goes_first_and_then_the_lower_index() {
    let report = simulate(&[
        node("n1", 4, ""),
        priority_class("high", 100),
        group_of("g", 11, 1, 0, "minMember: 1"),
        Pod::new("z-w-20", 1).group("g").spec("priorityClassName: high").yaml(),
    ]);
    assert_eq!(report.bound(["z-w-20", "g-w-2", "g-w-10"]), [1, 1, 0]);
}

#[test]
fn drf_evens_out_dominant_shares() {
    let report = simulate(&[
        Node::offering("n1", "cpu: 9, memory: 18Gi, pods: 110").yaml(),
        plugins("{name: drf}"),
        group("a", "", "minMember: 1"),
        Pod::new("a", 1).requests("memory: 4Gi").group("a").times(9),
        group("b", "", "minMember: 1"),
        Pod::new("b", 3).requests("memory: 1Gi").group("b").times(9),
    ]);
    assert_eq!(report.bound(["a", "b"]), [3, 2]);
}

/// What the queues `a` and `b` get of 12 cpus.
fn split(a: &str, b: &str, demand: [usize; 2]) -> [usize; 2] {
    let jobs = [elastic("a", demand[0], 0, "a"), elastic("b", demand[1], 0, "b")];
    let cluster = [node("n1", 12, ""), queue("a", a), queue("b", b)];
    simulate(&[&cluster[..], &jobs].concat()).bound(["a", "b"])
}

#[test]
fn queues_share_by_weight() {
    assert_eq!(split("weight: 1", "weight: 3", [12, 12]), [3, 9]);
}

#[test]
fn what_a_queue_does_not_want_or_may_not_have_goes_to_the_others() {
    assert_eq!(split("weight: 1", "weight: 3", [12, 2]), [10, 2]);
    assert_eq!(split("weight: 1", "weight: 3, capability: {cpu: 4}", [12, 12]), [8, 4]);
}

#[test]
fn a_guarantee_raises_a_share_and_stays_free_while_unused() {
    let guaranteed = "weight: 1, guarantee: {resource: {cpu: 8}}";
    assert_eq!(split(guaranteed, "weight: 3", [12, 12]), [8, 4]);
    assert_eq!(split(guaranteed, "weight: 3", [1, 12]), [1, 4]);
}

#[test]
fn the_queue_of_higher_priority_gets_the_last_room() {
    let report = simulate(&[
        node("n1", 4, ""),
        Pod::resident("other", 2, "n1").yaml(),
        queue("a", ""),
        queue("b", "priority: 5"),
        elastic("a", 2, 0, "a"),
        elastic("b", 2, 0, "b"),
    ]);
    assert_eq!(report.bound(["a", "b"]), [0, 2]);
}

#[test]
fn freed_room_goes_to_the_queue_that_is_below_its_share() {
    let report = simulate(&[
        node("n1", 4, ""),
        queue("a", ""),
        queue("b", ""),
        elastic("a", 8, 0, "a"),
        Pod::new("a-brief-0", 1).group("a").spec("nodeName: n1").run_for(10).yaml(),
        elastic("b", 2, 5, "b"),
    ]);
    assert_eq!(report.bound(["a-w", "b"]), [3, 1]);
}

#[test]
fn when_no_gang_fits_its_share_one_may_pass_it() {
    let report = simulate(&[
        node("n1", 8, ""),
        queue("a", ""),
        queue("b", ""),
        group_of("a", 6, 1, 0, "queue: a, minMember: 6"),
        group_of("b", 6, 1, 0, "queue: b, minMember: 6"),
    ]);
    assert_eq!(report.bound(["a", "b"]), [6, 0]);
}

#[test]
fn a_gang_passes_its_share_only_after_the_others_have_had_theirs() {
    let report = simulate(&[
        node("n1", 8, ""),
        queue("a", ""),
        queue("b", ""),
        group_of("a", 6, 1, 0, "queue: a, minMember: 6"),
        elastic("b", 4, 0, "b"),
    ]);
    assert_eq!(report.bound(["a", "b"]), [0, 4]);
}

#[test]
fn no_gang_passes_its_queues_capability() {
    let capped = queue("a", "capability: {cpu: 5}");
    let report =
        simulate(&[node("n1", 8, ""), capped, group_of("a", 6, 1, 0, "queue: a, minMember: 6")]);
    assert_eq!((report.bound(["a"]), report.reason("a-w-0")), ([0], "QueueCapabilityExceeded"));
}

#[test]
fn unusable_nodes_are_left_out_of_shares() {
    let cordoned = Node::new("n2", 100).spec("unschedulable: true");
    let unready = Node::new("n2", 100)
        .spec("taints: [{key: node.kubernetes.io/not-ready, effect: NoSchedule}]")
        .status("conditions: [{type: Ready, status: 'False'}]");
    for unusable in [cordoned, unready] {
        let report = simulate(&[
            node("n1", 8, ""),
            unusable.yaml(),
            queue("a", "weight: 1, priority: 1"),
            queue("b", "weight: 3"),
            elastic("a", 8, 0, "a"),
            elastic("b", 8, 0, "b"),
        ]);
        assert_eq!(report.bound(["a", "b"]), [2, 6]);
    }
}

#[test]
fn demand_that_can_never_fit_takes_no_share() {
    let report = simulate(&[
        node("n1", 4, ""),
        node("n2", 4, ""),
        queue("a", ""),
        queue("b", ""),
        elastic("a", 8, 0, "a"),
        group_of("b", 1, 5, 0, "queue: b, minMember: 1"),
    ]);
    assert_eq!(report.bound(["a", "b"]), [8, 0]);
}

#[test]
fn a_closed_queue_places_nothing() {
    let closed =
        object("scheduling.volcano.sh/v1beta1", "Queue", "q", "", "status: {state: Closed}");
    let report = simulate(&[node("n1", 4, ""), closed, elastic("a", 1, 0, "q")]);
    assert_eq!((report.bound(["a"]), report.reason("a-w-0")), ([0], "QueueClosed"));
}

#[test]
fn overcommit_admits_up_to_its_factor() {
    let admitted = |arguments: &str| {
        let conf = plugins(&format!("{{name: overcommit, arguments: {{{arguments}}}}}"));
        let mut documents = vec![node("n1", 10, ""), conf];
        let names = ["a", "b", "c", "d", "e"];
        documents.extend(names.map(|name| group(name, "", "minMember: 1, minResources: {cpu: 4}")));
        simulate(&documents).list("jobs").iter().filter(|job| job["phase"] == "Inqueue").count()
    };
    assert_eq!(
        [admitted(""), admitted("overcommit-factor: 1"), admitted("overcommit-factor: 2")],
        [3, 2, 5]
    );
}
