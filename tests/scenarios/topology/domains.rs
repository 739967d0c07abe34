//! Limits on how far apart a gang's pods may lie.

use super::*;

/// Racks `a`, `b` and so on of these sizes, with nodes `a0`, `a1`. Each two racks are a block.
pub fn racks(sizes: &[usize]) -> Vec<Value> {
    let (mut objects, names) = (Vec::new(), Vec::from_iter(('a'..).take(sizes.len())));
    for (rack, size) in names.iter().zip(sizes) {
        let nodes = Vec::from_iter((0..*size).map(|at| format!("{rack}{at}")));
        objects.extend(nodes.iter().map(|name| device_node(name, GPU, 8)));
        objects.push(hyper_node(&rack.to_string(), 1, "Node", nodes));
    }
    objects.extend(names.chunks(2).map(|pair| {
        hyper_node(&String::from_iter(pair.iter().chain(&['s'])), 2, "HyperNode", pair)
    }));
    objects
}

pub fn limited(name: &str, pods: usize, limit: Value) -> Vec<Value> {
    asking(device_gang(name, pods, json!({GPU: 8})), "networkTopology", limit)
}

fn racks_of(report: &Report, job: &str) -> String {
    report.placed_on(job).iter().map(|node| &node[..1]).collect()
}

#[test]
fn a_gang_takes_the_tightest_domain_that_holds_it() {
    for (pods, expected) in [(2, "cc"), (3, "bbb"), (4, "aaaa"), (5, "aaaab"), (8, "--------")] {
        let report =
            run([racks(&[4, 3, 2, 1]), limited("new", pods, json!({"highestTierAllowed": 2}))]);
        assert_eq!(racks_of(&report, "new"), expected);
    }
}

#[test]
fn two_pods_that_must_share_a_one_node_rack_both_wait() {
    let input =
        [racks(&[1, 1, 1]), limited("new", 2, json!({"mode": "hard", "highestTierName": "rack"}))];
    let report = run(input.clone());
    report.assert_waits("new", &["topology limit", "tier rack"]);
    assert_eq!(report.pod("new-w-1")["message"], report.pod("new-w-0")["message"]);
    let lines = ["a", "b", "c"]
        .map(|rack| format!("{rack} (tier 1, 1 node(s)): it has room for 1 of the 2"));
    assert_mentions(&explain("new", input), &lines.each_ref().map(String::as_str));
}

#[test]
fn a_soft_limit_widens_and_uses_as_few_racks_as_it_can() {
    let report = run([
        racks(&[1, 3, 1, 3]),
        limited("new", 6, json!({"mode": "soft", "highestTierAllowed": 1})),
    ]);
    assert_eq!(racks_of(&report, "new"), "abbbdd");
}

#[test]
fn a_job_that_grows_or_loses_a_pod_stays_within_its_limit() {
    let job = asking(limited("new", 4, json!({"highestTierAllowed": 1})), "minMember", json!(1));
    assert_eq!(racks_of(&run([racks(&[3, 2]), job.clone()]), "new"), "bb--");
    assert_eq!(racks_of(&run([racks(&[2, 4]), job.clone()]), "new"), "bbbb");
    let mut job = job;
    job[1]["spec"]["nodeName"] = "a0".into();
    assert_eq!(racks_of(&run([racks(&[2, 4]), job]), "new"), "aa--");
}

#[test]
fn a_limit_that_cannot_be_evaluated_holds_the_job() {
    run([racks(&[2]), limited("new", 1, json!({"highestTierName": "rakc"}))])
        .assert_waits("new", &["rakc"]);
    let conf = conf("{actions: allocate, tiers: [{plugins: [{name: gang}]}]}");
    run([racks(&[2]), limited("new", 1, json!({"highestTierAllowed": 1})), conf])
        .assert_waits("new", &["no plugin of the conf keeps to it"]);
}

fn partitioned(minimum: u32, limit: Value) -> Vec<Value> {
    let container = json!({"name": "c", "image": "i", "resources": {"limits": {GPU: 8}}});
    let policy = json!({"totalPartitions": 3, "partitionSize": 2, "minPartitions": minimum, "networkTopology": limit});
    let task = json!({"name": "w", "replicas": 6, "partitionPolicy": policy, "template": {"spec": {"containers": [container]}}});
    vec![
        json!({"apiVersion": "batch.volcano.sh/v1alpha1", "kind": "Job", "metadata": {"name": "new"}, "spec": {"tasks": [task]}}),
    ]
}

#[test]
fn each_partition_goes_whole_into_one_rack() {
    let in_a_rack = json!({"highestTierAllowed": 1});
    assert_eq!(
        racks_of(&run([racks(&[3, 2, 1, 2]), partitioned(3, in_a_rack.clone())]), "new"),
        "bbddaa"
    );
    assert_eq!(
        racks_of(&run([racks(&[3, 3]), partitioned(1, in_a_rack.clone())]), "new"),
        "aabb--"
    );
    assert_eq!(racks_of(&run([racks(&[3, 3]), partitioned(3, in_a_rack)]), "new"), "------");
}

#[test]
fn partitions_go_whole_with_no_topology_plugin_too() {
    let conf = conf("{actions: 'enqueue, allocate', tiers: [{plugins: [{name: gang}]}]}");
    assert_eq!(racks_of(&run([racks(&[5]), partitioned(1, json!({})), conf]), "new"), "aaaa--");
}

#[test]
fn members_are_picked_by_pattern_and_by_label() {
    let nodes = ["a0", "b0", "b1", "c0", "c1", "c2"]
        .map(|name| with(device_node(name, GPU, 8), "labels", json!({"row": &name[..1]})));
    let selectors = [
        json!({"regexMatch": {"pattern": "^b[0-9]+$"}}),
        json!({"labelMatch": {"matchLabels": {"row": "c"}}}),
    ];
    let domains = selectors.iter().zip(["b", "c"]).map(|(selector, name)| {
        let mut domain = hyper_node(name, 1, "Node", ["any"]);
        domain["spec"]["members"][0]["selector"] = selector.clone();
        domain
    });
    let jobs = [("two", 2), ("three", 3)]
        .map(|(name, pods)| limited(name, pods, json!({"highestTierAllowed": 1})));
    let report = run([nodes.to_vec(), domains.collect(), jobs.concat()]);
    assert_eq!([racks_of(&report, "two"), racks_of(&report, "three")], ["bb", "ccc"]);
}

#[test]
fn a_cycle_or_a_second_parent_takes_only_its_own_part_out_of_use() {
    let faulty = vec![
        hyper_node("x", 1, "Node", ["a0"]),
        hyper_node("p", 2, "HyperNode", ["q"]),
        hyper_node("q", 2, "HyperNode", ["p"]),
    ];
    let report = run([racks(&[2, 3]), faulty, limited("new", 2, json!({"highestTierAllowed": 1}))]);
    assert_eq!(racks_of(&report, "new"), "bb");
    assert_mentions(
        &report.0["warnings"].to_string(),
        &["node a0 is a member of both", "HyperNode p is in a cycle", "HyperNode q"],
    );
}

#[test]
fn a_hyper_node_that_comes_later_wakes_the_job() {
    let joined = at(30, vec![hyper_node("a", 1, "Node", ["a0", "extra"])]);
    let report = run([
        racks(&[1]),
        vec![device_node("extra", GPU, 8)],
        joined,
        limited("new", 2, json!({"highestTierAllowed": 1})),
    ]);
    assert_eq!(report.bound_at(["new-w-0"]), [Some(30)]);
}

#[test]
fn racks_of_one_name_in_two_blocks_are_two_domains() {
    let nodes = ["ax", "bx", "by0", "by1"].map(|name| {
        with(device_node(name, GPU, 8), "labels", json!({"block": &name[..1], "rack": &name[1..2]}))
    });
    for (version, key) in [
        ("kai.scheduler/v1alpha1", "kai.scheduler/topology-required-placement"),
        ("kueue.x-k8s.io/v1beta1", "kueue.x-k8s.io/podset-required-topology"),
    ] {
        let levels = json!([{"nodeLabel": "block"}, {"nodeLabel": "rack"}]);
        let tree = json!({"apiVersion": version, "kind": "Topology", "metadata": {"name": "hall"}, "spec": {"levels": levels}});
        let job =
            marked(device_gang("new", 2, json!({GPU: 8})), "annotations", json!({key: "rack"}));
        assert_eq!(run([nodes.to_vec(), vec![tree], job]).sorted_placed_on("new"), ["by0", "by1"]);
    }
}

#[test]
fn other_pods_are_drawn_to_the_fullest_domain() {
    let conf = conf("{actions: allocate, tiers: [{plugins: [{name: network-topology-aware}]}]}");
    let old = running("old", "b0", json!({"cpu": "192"}), json!({}));
    assert_eq!(
        run([racks(&[2, 2]), old, device_gang("new", 1, json!({"cpu": "1"})), conf])
            .placed_on("new"),
        ["b1"]
    );
}
