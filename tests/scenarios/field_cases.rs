//! Failures that operators have met in other batch schedulers.

use crate::manifests::*;
use crate::support::*;

#[test]
fn of_two_gangs_that_each_need_the_cluster_one_runs_whole() {
    let mut documents = vec![gang("a", 4, "", ""), gang("b", 4, "", "")];
    documents.extend(["n1", "n2", "n3", "n4"].map(|name| node(name, 1, "")));
    assert_eq!(simulate(&documents).bound(["a", "b"]), [4, 0]);
}

#[test]
fn a_gang_of_mixed_sizes_is_placed_whatever_the_scorers_prefer() {
    for scorer in ["{name: nodeorder}", "{name: binpack}", ""] {
        for [large, small] in [["n1", "n2"], ["n2", "n1"]] {
            let report = simulate(&[
                plugins(&format!("{{name: gang}}, {scorer}")),
                node(large, 53, ""),
                node(small, 31, ""),
                group("g", "", "minMember: 2"),
                Pod::new("a", 30).group("g").yaml(),
                Pod::new("b", 50).group("g").yaml(),
            ]);
            assert_eq!([report.node_of("a"), report.node_of("b")], [Some(small), Some(large)]);
        }
    }
}

#[test]
fn an_admitted_groups_minimum_stays_held_while_only_its_driver_runs() {
    let mut documents = vec![node("n1", 8, ""), queue("q", "capability: {cpu: 2}")];
    for (name, at) in [("a", 0), ("b", 5)] {
        documents.extend([
            group(name, &submit_at(at), "queue: q, minMember: 1, minResources: {cpu: 2}"),
            Pod::new(&format!("{name}-driver"), 1).group(name).submit_at(at).yaml(),
            Pod::new(&format!("{name}-executor"), 1).group(name).submit_at(at + 10).yaml(),
        ]);
    }
    let report = simulate(&documents);
    let pods = ["a-driver", "a-executor", "b-driver", "b-executor"];
    assert_eq!(report.bound_at(pods), [Some(0), Some(10), None, None]);
    assert_eq!([&report.job("a")["phase"], &report.job("b")["phase"]], ["Running", "Pending"]);
}

#[test]
fn jobs_that_no_node_can_hold_take_no_quota() {
    for last_at in [0, 1] {
        let single = |name, cpu, at| {
            let task = format!("{{name: w, replicas: 1, template: {{{}}}}}", pod_spec(cpu, ""));
            job(name, &submit_at(at), &[task], "queue: q")
        };
        let mut documents = vec![queue("q", "capability: {cpu: 20}")];
        documents.extend(["n1", "n2", "n3"].map(|name| node(name, 8, "")));
        documents.extend([single("a", 9, 0), single("b", 9, 0), single("c", 4, last_at)]);
        let report = simulate(&documents);
        assert_eq!(
            report.bound_at(["a-w-0", "b-w-0", "c-w-0"]),
            [None, None, Some(last_at.into())]
        );
        for name in ["a-w-0", "b-w-0"] {
            assert_mentions(message(report.pod(name)), &["9 cpu", "no node is large enough"]);
        }
    }
}

#[test]
fn an_init_container_counts_as_the_kubelet_counts_it() {
    let init = "initContainers: [{name: init, image: i, resources: {requests: {cpu: 6}}}]";
    let running = Pod::resident("running", 1, "n1").spec(init).yaml();
    let report = simulate(&[node("n1", 8, ""), running, pod("a", 4, "", ""), pod("b", 2, "", "")]);
    assert_eq!(report.bound_at(["a", "b"]), [None, Some(0)]);
}

#[test]
fn guarantees_beyond_the_cluster_are_reported_and_stop_nothing() {
    let guaranteed = |name| queue(name, "guarantee: {resource: {cpu: 6}}");
    let documents = [node("n1", 8, ""), guaranteed("a"), guaranteed("b"), gang("j", 2, "", "")];
    let outcome = scoria(&["simulate", "in.yaml"], &[("in.yaml", &stream(&documents))]);
    assert_mentions(&outcome.stderr, &["guarantees add up to 12 cpu", "there is only 8"]);
    assert_eq!(simulate(&documents).bound(["j"]), [2]);
}

#[test]
fn a_pod_held_by_quota_names_the_queue_and_the_amounts() {
    let report = simulate(&[
        node("n1", 16, ""),
        queue("team", "capability: {cpu: 5}"),
        group_of("g", 2, 3, 0, "queue: team, minMember: 1"),
    ]);
    let expected = "queue team is asked for 3 cpu, and has 2 left of its capability of 5";
    assert_mentions(message(report.pod("g-w-1")), &[expected]);
}

#[test]
fn only_pods_that_lack_nodes_are_unschedulable() {
    let report = simulate(&[
        node("n1", 3, ""),
        node("n2", 3, ""),
        queue("small", "capability: {cpu: 1}"),
        group_of("quota", 2, 1, 0, "queue: small, minMember: 2"),
        group_of("nodes", 3, 2, 0, "minMember: 3"),
    ]);
    assert_eq!(
        ["quota-w-0", "quota-w-1"].map(|pod| report.reason(pod)),
        ["QueueCapabilityExceeded"; 2]
    );
    let short_of_nodes = ["nodes-w-0", "nodes-w-1", "nodes-w-2"];
    assert_eq!(short_of_nodes.map(|pod| report.reason(pod)), ["Unschedulable"; 3]);
}
