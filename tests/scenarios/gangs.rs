//! A gang is bound whole or not at all, and is found a place if there is one.

use crate::manifests::*;
use crate::support::*;

fn member(name: &str, cpu: u32) -> Pod {
    Pod::new(name, cpu).group("g")
}

fn zoned(name: &str, cpu: u32, zone: &str) -> String {
    Node::new(name, cpu).labels(&format!("zone: {zone}")).yaml()
}

#[test]
fn a_task_minimum_is_met_before_other_pods_fill_the_room() {
    let report = simulate(&[
        node("n1", 3, ""),
        group("g", "", "minMember: 3, minTaskMember: {ps: 1, worker: 2}"),
        member("a-worker", 1).role("worker").times(4),
        member("z-ps", 1).role("ps").yaml(),
    ]);
    assert_eq!(report.bound(["a-worker", "z-ps"]), [2, 1]);
}

#[test]
fn a_task_minimum_that_cannot_be_met_holds_the_whole_gang() {
    let report = simulate(&[
        node("n1", 8, ""),
        group("g", "", "minMember: 2, minTaskMember: {ps: 1}"),
        member("worker", 1).role("worker").times(3),
        member("ps", 1).role("ps").spec("nodeSelector: {disk: ssd}").yaml(),
    ]);
    assert_eq!(report.bound([""]), [0]);
    assert_mentions(message(report.pod("worker-0")), &["ps", "node affinity/selector"]);
}

#[test]
fn task_minimums_that_exceed_the_jobs_do_not_apply() {
    let report = simulate(&[
        node("n1", 2, ""),
        group("g", "", "minMember: 2, minTaskMember: {a: 2, b: 2}"),
        member("a", 1).role("a").times(2),
        member("b", 1).role("b").times(2),
    ]);
    assert_eq!(report.bound([""]), [2]);
}

#[test]
fn a_gang_waits_for_its_last_pod_to_exist() {
    let documents = [
        node("n1", 8, ""),
        group("g", "", "minMember: 3"),
        member("early", 1).times(2),
        member("late", 1).submit_at(30).yaml(),
    ];
    let before = simulate_with(&documents, &["--until", "29s"]);
    assert_eq!(before.reason("early-0"), "NotEnoughTasks");
    assert_eq!(simulate(&documents).bound_at(["early-0", "early-1", "late"]), [Some(30); 3]);
}

#[test]
fn best_effort_members_that_the_minimum_needs_are_part_of_the_gang() {
    let bound = |worker_cpu, launcher_spec| {
        let report = simulate(&[
            node("n1", 2, ""),
            group("g", "", "minMember: 2"),
            member("launcher", 0).spec(launcher_spec).yaml(),
            member("worker", worker_cpu).yaml(),
        ]);
        report.bound(["launcher", "worker"])
    };
    assert_eq!(bound(2, ""), [1, 1]);
    assert_eq!(bound(3, ""), [0, 0]);
    assert_eq!(bound(2, "nodeSelector: {disk: ssd}"), [0, 0]);
}

#[test]
fn a_gang_of_best_effort_pods_is_whole_too() {
    let bound = |slots| {
        let node = Node::offering("n1", &format!("cpu: 1, pods: {slots}")).yaml();
        simulate(&[node, group_of("g", 3, 0, 0, "minMember: 3")]).bound(["g"])
    };
    assert_eq!([bound(2), bound(3)], [[0], [3]]);
}

#[test]
fn sizes_that_defeat_largest_first_are_placed_by_backtracking() {
    // Only 5 + 3 + 2 and 4 + 4 + 2 fit.
    let mut documents =
        vec![node("n1", 10, ""), node("n2", 10, ""), group("g", "", "minMember: 6")];
    let sizes = [("a", 5), ("b", 4), ("c", 4), ("d", 3), ("e", 2), ("f", 2)];
    documents.extend(sizes.map(|(name, cpu)| member(name, cpu).yaml()));
    for scorer in ["nodeorder", "binpack"] {
        let conf = plugins(&format!("{{name: gang}}, {{name: {scorer}}}"));
        let report = simulate(&[documents.clone(), vec![conf]].concat());
        assert_eq!(report.bound([""]), [6]);
        assert_eq!(report.node_of("a"), report.node_of("d"));
    }
}

#[test]
fn a_gang_drawn_to_itself_skips_a_zone_that_is_too_small() {
    let together = required("podAffinity", &term("g", "zone", ""));
    let report = simulate(&[
        zoned("n1", 5, "small"),
        zoned("n2", 4, "large"),
        zoned("n3", 2, "large"),
        group("g", "", "minMember: 3"),
        member("w", 2).labels("app: g").spec(&together).times(3),
    ]);
    assert_eq!(report.nodes_of("w"), ["n2", "n2", "n3"]);
}

#[test]
fn workers_follow_a_master_that_comes_later_in_the_order() {
    let beside_master = required("podAffinity", &term("master", HOSTNAME, ""));
    let report = simulate(&[
        Node::new("n1", 2).yaml(),
        Node::new("n2", 3).yaml(),
        plugins("{name: gang}, {name: predicates}, {name: binpack}"),
        group("g", "", "minMember: 3"),
        member("a-worker", 1).spec(&beside_master).times(2),
        member("z-master", 1).labels("app: master").yaml(),
    ]);
    assert_eq!(report.nodes_of(""), ["n2"; 3]);
}

#[test]
fn a_chain_of_affinities_is_placed_from_its_root() {
    let link = |name: &str, next| {
        let affinity = required("podAffinity", &term(next, HOSTNAME, ""));
        member(name, 1).labels(&format!("app: {name}")).spec(&affinity).yaml()
    };
    let report = simulate(&[
        Node::new("n1", 2).yaml(),
        Node::new("n2", 3).yaml(),
        plugins("{name: gang}, {name: predicates}, {name: binpack}"),
        group("g", "", "minMember: 3"),
        link("a", "b"),
        link("b", "c"),
        member("c", 1).labels("app: c").yaml(),
    ]);
    assert_eq!(report.nodes_of(""), ["n2"; 3]);
}

#[test]
fn a_gang_that_repels_itself_by_two_keys_avoids_the_node_that_blocks_both() {
    let apart =
        required("podAntiAffinity", &[term("g", "zone", ""), term("g", "feed", "")].join(","));
    let report = simulate(&[
        Node::new("n1", 4).labels("zone: a, feed: x").yaml(),
        Node::new("n2", 4).labels("zone: a, feed: z").yaml(),
        Node::new("n3", 4).labels("zone: b, feed: x").yaml(),
        group("g", "", "minMember: 2"),
        member("w", 1).labels("app: g").spec(&apart).times(2),
    ]);
    assert_eq!(report.nodes_of("w"), ["n2", "n3"]);
}

#[test]
fn elastic_pods_take_what_room_there_is_and_more_when_it_frees() {
    let report = simulate(&[
        node("n1", 4, ""),
        Pod::resident("other", 1, "n1").run_for(60).yaml(),
        group_of("g", 5, 1, 0, "minMember: 2"),
    ]);
    let pods = ["g-w-0", "g-w-1", "g-w-2", "g-w-3", "g-w-4"];
    assert_eq!(report.bound_at(pods), [Some(0), Some(0), Some(0), Some(60), None]);
    assert_eq!(report.job("g")["phase"], "Running");
}

#[test]
fn every_minimum_goes_before_any_elastic_pod() {
    let documents = [
        node("n1", 4, ""),
        group_of("a", 4, 1, 0, "minMember: 1"),
        group_of("b", 3, 1, 0, "minMember: 3"),
    ];
    assert_eq!(simulate(&documents).bound(["a", "b"]), [1, 3]);
}

#[test]
fn an_elastic_pod_that_fits_nowhere_does_not_hold_the_next() {
    let report = simulate(&[
        node("n1", 3, ""),
        group("g", "", "minMember: 1"),
        member("a", 1).yaml(),
        member("b", 9).yaml(),
        member("c", 1).yaml(),
    ]);
    assert_eq!(report.bound(["a", "b", "c"]), [1, 0, 1]);
}

#[test]
fn a_gang_takes_the_members_that_its_queue_has_room_for() {
    let report = simulate(&[
        Node::new("n1", 100).allocatable("nvidia.com/gpu: 100").yaml(),
        queue("q", "capability: {cpu: 8, nvidia.com/gpu: 1}"),
        group("g", "", "queue: q, minMember: 2"),
        member("a", 1).requests("nvidia.com/gpu: 1").times(2),
        member("b", 5).times(2),
    ]);
    assert_eq!(report.bound(["a", "b"]), [1, 1]);
}

#[test]
fn a_large_gang_finds_the_one_zone_that_has_enough_nodes() {
    let rules = format!(
        "affinity: {{podAffinity: {{{REQUIRED}: [{}]}}, podAntiAffinity: {{{REQUIRED}: [{}]}}}}",
        term("g", "zone", ""),
        term("g", HOSTNAME, "")
    );
    // No two nodes of a zone are alike, and the zones that are too small have the most cpus.
    let size = |index: u32| if index < 3 * 23 { 100 + index } else { 2 + index % 30 };
    let nodes = (0..3 * 23 + 24).map(|index| {
        zoned(&format!("n{index}"), size(index), &format!("z{}", (index / 23).min(3)))
    });
    let gang =
        [group("g", "", "minMember: 24"), member("w", 1).labels("app: g").spec(&rules).times(24)];
    assert_eq!(simulate(&Vec::from_iter(nodes.chain(gang))).bound(["w"]), [24]);
}

#[test]
fn a_gated_member_holds_its_gang_until_the_gate_goes() {
    let documents = [
        node("n1", 4, ""),
        group("g", "", "minMember: 2"),
        member("free", 1).yaml(),
        member("gated", 1).spec("schedulingGates: [{name: example.com/hold}]").yaml(),
        member("gated", 1).submit_at(20).yaml(),
    ];
    let before = simulate_with(&documents, &["--until", "10s"]);
    assert_eq!(
        [before.reason("free"), before.reason("gated")],
        ["NotEnoughTasks", "SchedulingGated"]
    );
    assert_mentions(message(before.pod("free")), &["1 has scheduling gates"]);
    assert_eq!(simulate(&documents).bound_at(["free"]), [Some(20)]);
}

#[test]
fn a_gated_pod_beyond_the_minimum_holds_nothing() {
    let gated = member("gated", 1).spec("schedulingGates: [{name: example.com/hold}]").yaml();
    let report = simulate(&[node("n1", 4, ""), group_of("g", 2, 1, 0, "minMember: 2"), gated]);
    assert_eq!(report.bound(["g-w", "gated"]), [2, 0]);
}

#[test]
fn a_partly_bound_gang_goes_before_a_job_of_higher_priority() {
    let report = simulate(&[
        node("n1", 2, ""),
        priority_class("high", 100),
        group_of("urgent", 1, 1, 0, "priorityClassName: high, minMember: 1"),
        group("g", "", "minMember: 2"),
        member("bound", 1).spec("nodeName: n1").yaml(),
        member("missing", 1).yaml(),
    ]);
    assert_eq!(report.bound(["missing", "urgent"]), [1, 0]);
}

#[test]
fn a_gang_that_lacks_only_a_task_counts_as_partly_bound() {
    let report = simulate(&[
        node("n1", 3, ""),
        priority_class("high", 100),
        group_of("urgent", 1, 1, 0, "priorityClassName: high, minMember: 1"),
        group("g", "", "minMember: 2, minTaskMember: {ps: 1, worker: 1}"),
        member("worker", 1).role("worker").spec("nodeName: n1").times(2),
        member("ps", 1).role("ps").yaml(),
    ]);
    assert_eq!(report.bound(["ps", "urgent"]), [1, 0]);
}

#[test]
fn a_member_that_has_succeeded_still_counts() {
    let report = simulate(&[
        node("n1", 2, ""),
        group("g", "", "minMember: 2"),
        member("first", 1).run_for(5).times(2),
        member("next", 2).submit_at(10).yaml(),
    ]);
    assert_eq!(report.bound_at(["next"]), [Some(10)]);
}
