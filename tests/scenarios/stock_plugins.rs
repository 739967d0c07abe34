//! The stock plugins that the default conf leaves out, where they need no eviction.

use crate::manifests::*;
use crate::support::*;

fn annotated_queue(name: &str, annotations: &str, spec: &str) -> String {
    let metadata = format!("annotations: {{{annotations}}}");
    object("scheduling.volcano.sh/v1beta1", "Queue", name, &metadata, &format!("spec: {{{spec}}}"))
}

/// A job of twelve one-cpu pods, in the queue of its name, that runs with any number of them.
fn hungry(name: &str) -> String {
    group_of(name, 12, 1, 0, &format!("minMember: 1, queue: {name}"))
}

#[test]
fn capacity_fills_queues_in_step_with_what_they_deserve() {
    let report = simulate(&[
        node("n1", 12, ""),
        plugins("{name: capacity}"),
        queue("a", "deserved: {cpu: 6}"),
        queue("b", "deserved: {cpu: 2}"),
        hungry("a"),
        hungry("b"),
    ]);
    assert_eq!(report.bound(["a", "b"]), [9, 3]);
}

#[test]
fn capacity_shares_by_branch_and_a_broken_queue_holds_only_its_own_jobs() {
    let mut documents = vec![
        node("n1", 12, ""),
        plugins("{name: capacity, enableHierarchy: true}"),
        queue("x", "deserved: {cpu: 6}, capability: {cpu: 4}"),
        queue("a", "parent: x, deserved: {cpu: 1}"),
        queue("b", "parent: x, deserved: {cpu: 3}"),
        queue("c", "deserved: {cpu: 6}"),
        queue("loop", "parent: loop"),
        queue("orphan", "parent: gone"),
    ];
    documents.extend(["a", "b", "c", "x", "loop", "orphan"].map(hungry));
    let report = simulate(&documents);
    assert_eq!(report.bound(["a", "b", "c", "x", "loop", "orphan"]), [1, 3, 8, 0, 0, 0]);
    let reasons = ["a-w-11", "x-w-0", "loop-w-0", "orphan-w-0"].map(|pod| report.reason(pod));
    assert_eq!(
        reasons,
        ["QueueCapabilityExceeded", "QueueNotLeaf", "QueueCycle", "QueueParentMissing"]
    );
}

#[test]
fn hierarchical_drf_splits_by_weight_at_each_level() {
    let at = |name, path, weights| {
        annotated_queue(
            name,
            &format!("volcano.sh/hierarchy: {path}, volcano.sh/hierarchy-weights: {weights}"),
            "",
        )
    };
    let report = simulate(&[
        node("n1", 16, ""),
        plugins("{name: drf, enableHierarchy: true}"),
        at("a", "root/eng/a", "1/1/1"),
        at("b", "root/eng/b", "1/1/1"),
        at("c", "root/sci", "1/1"),
        hungry("a"),
        hungry("b"),
        hungry("c"),
    ]);
    assert_eq!(report.bound(["a", "b", "c"]), [4, 4, 8]);
}

#[test]
fn sla_admits_an_overdue_job_but_no_part_of_its_gang() {
    let tiers = "[{plugins: [{name: sla, arguments: {sla-waiting-time: 90s}}, {name: gang}]}, {plugins: [{name: overcommit}]}]";
    let report = simulate(&[
        node("n1", 4, ""),
        conf(&format!("actions: enqueue, allocate\ntiers: {tiers}")),
        group_of("greedy", 1, 1, 0, "minMember: 1, minResources: {cpu: 100}"),
        gang("large", 8, "", ""),
    ]);
    assert_eq!(report.bound_at(["greedy-w-0", "large-w-0"]), [Some(90), None]);
}

#[test]
fn resource_strategy_fit_packs_gpus_and_spreads_cpu() {
    let resources = "{nvidia.com/*: {type: MostAllocated, weight: 5}, cpu: {type: LeastAllocated}}";
    let report = simulate(&[
        Node::new("n1", 16).allocatable("nvidia.com/gpu: 4").yaml(),
        Node::new("n2", 16).allocatable("nvidia.com/gpu: 4").yaml(),
        plugins(&format!("{{name: resource-strategy-fit, arguments: {{resources: {resources}}}}}")),
        Pod::new("gpu", 1).requests("nvidia.com/gpu: 1").times(2),
        Pod::new("plain", 4).submit_at(1).times(2),
    ]);
    assert_eq!([report.nodes_of("gpu"), report.nodes_of("plain")], [["n1", "n1"], ["n1", "n2"]]);
}

fn quota(fields: &str) -> String {
    object("v1", "ResourceQuota", "team", "", fields)
}

#[test]
fn resourcequota_admits_jobs_as_the_namespaces_pods_end() {
    let mut documents = vec![
        node("n1", 64, ""),
        plugins("{name: gang}, {name: resourcequota}"),
        // Three of the four cpus in use are the resident's.
        quota("spec: {hard: {requests.cpu: 8}}, status: {used: {requests.cpu: 4}}"),
        Pod::resident("other", 3, "n1").run_for(100).yaml(),
    ];
    documents.extend(
        [("a", 3), ("b", 3), ("c", 7), ("d", 8)]
            .map(|(name, pods)| gang(name, pods, "scoria.sh/run-for: 10s", "")),
    );
    let report = simulate(&documents);
    assert_eq!(report.bound_at(["a-w-0", "b-w-0", "c-w-0"]), [0, 10, 100].map(Some));
    assert_mentions(message(report.job("d")), &["needs 8 requests.cpu", "allows 8, with 1 in use"]);
}

#[test]
fn resourcequota_reads_raw_names_and_counts_no_pod_twice() {
    let report = simulate(&[
        node("n1", 64, ""),
        plugins("{name: resourcequota}"),
        quota("spec: {hard: {count/pods: 2, limits.memory: 4Gi}}"),
        group_of("a", 2, 1, 0, "minMember: 2, minResources: {count/pods: 2}"),
        group("b", "", "minMember: 1, minResources: {limits.memory: 5Gi}"),
    ]);
    assert_eq!(report.bound(["a"]), [2]);
    assert_mentions(message(report.job("b")), &["needs 5Gi limits.memory"]);
}

#[test]
fn nodegroup_fills_the_preferred_group_to_its_limit_and_then_the_next() {
    let in_group =
        |name| Node::new(name, 8).labels(&format!("volcano.sh/nodegroup-name: {name}")).yaml();
    let affinity = format!(
        "affinity: {{nodeGroupAffinity: {{{REQUIRED}: [slow, fast], preferredDuringSchedulingIgnoredDuringExecution: [fast]}}}}"
    );
    let limits = |json| format!("volcano.sh/nodegroup-resource-limits: '{json}'");
    let report = simulate(&[
        in_group("fast"),
        in_group("other"),
        in_group("slow"),
        plugins("{name: nodegroup}"),
        annotated_queue(
            "a",
            &limits(r#"{"fast": {"cpu": "2500m"}, "slow": {"cpu": 1}}"#),
            &affinity,
        ),
        annotated_queue("b", &limits(r#"{"fast": {"cpu": "lots"}}"#), &affinity),
        hungry("a"),
        hungry("b"),
    ]);
    assert_eq!(
        ["a-w-0", "a-w-1", "a-w-2"].map(|pod| report.node_of(pod).unwrap()),
        ["fast", "fast", "slow"]
    );
    assert_eq!(report.bound(["a", "b"]), [3, 0]);
    assert_mentions(message(report.pod("a-w-3")), &["node group resource limit exceeded"]);
    assert_mentions(
        message(report.pod("b-w-0")),
        &["annotation invalid", "\"lots\" is not a quantity"],
    );
}

#[test]
fn task_topology_gives_each_server_a_node_and_half_of_the_workers() {
    let relations =
        "volcano.sh/task-topology-affinity: 'ps,w', volcano.sh/task-topology-anti-affinity: ps";
    let report = simulate(&[
        node("n1", 8, ""),
        node("n2", 8, ""),
        node("n3", 8, ""),
        plugins("{name: gang}, {name: task-topology}"),
        job("j", relations, &[task("ps", 2, "", ""), task("w", 4, "", "")], ""),
    ]);
    assert_eq!(report.nodes_of("j-ps"), ["n1", "n2"]);
    assert_eq!(report.nodes_of("j-w"), ["n1", "n1", "n2", "n2"]);
}
