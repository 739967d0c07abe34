//! Ascend's rings, meshes, super pods and switches.

use super::*;

fn asks(count: usize) -> Vec<Value> {
    device_gang("new", 1, json!({NPU: count}))
}

#[test]
fn each_family_picks_its_own_chips() {
    type Chips = &'static [usize];
    let cases: [(&str, usize, Chips, Chips); 11] = [
        ("module", 8, &[2, 3, 7], &[4]),
        ("module", 8, &[0, 1, 2], &[3]),
        ("module", 8, &[0], &[4, 5]),
        ("module", 8, &[1], &[4, 5, 6, 7]),
        ("half", 4, &[1], &[0, 2]),
        ("module-910b-8", 8, &[0, 4], &[1, 2, 3, 5, 6]),
        ("module-910b-16", 16, &[8, 9, 10, 11], &[12, 13, 14]),
        ("module-910b-16", 16, &[0, 9], &[2, 3, 4, 5, 6, 10, 11, 12, 13, 14]),
        ("module-a3-16", 16, &[0, 3], &[4, 5]),
        ("module-a3-16", 16, &[5], &[4]),
        ("card", 8, &[3], &[0, 1, 2, 4, 5]),
    ];
    for (model, size, taken, expected) in cases {
        let report = run([
            vec![ascend_node("n", model, size)],
            holding("old", "n", taken),
            asks(expected.len()),
        ]);
        assert_eq!(
            report.written("new-w-0", NPU),
            chips(expected.iter().copied()),
            "{model} with {taken:?} taken"
        );
    }
}

#[test]
fn inference_cards_are_drained_or_kept_to() {
    const CARD: &str = "huawei.com/Ascend310";
    let names = Value::from_iter((0..8).map(|at| (format!("Ascend310-{at}"), json!({}))));
    let node = with(device_node("n", CARD, 8), "annotations", json!({"baseDeviceInfos": names}));
    let old =
        running("old", "n", json!({CARD: 3}), json!({CARD: "Ascend310-4,Ascend310-5,Ascend310-6"}));
    for (strategy, expected) in
        [("chip", "Ascend310-0,Ascend310-7"), ("card", "Ascend310-0,Ascend310-1")]
    {
        let new = marked(
            device_gang("new", 1, json!({CARD: 2})),
            "labels",
            json!({"npu-310-strategy": strategy}),
        );
        assert_eq!(run([vec![node.clone()], old.clone(), new]).written("new-w-0", CARD), expected);
    }
}

#[test]
fn an_a5_pod_is_told_logical_ids_of_one_mesh() {
    const A5: &str = "huawei.com/npu";
    let names =
        Value::from_iter((0..8).map(|at| (format!("npu-{at}"), json!({"DeviceID": 7 - at}))));
    let node = with(device_node("n", A5, 8), "annotations", json!({"baseDeviceInfos": names}));
    let labels = json!({"accelerator-type": "350-Atlas-4p-8", "node.kubernetes.io/npu.chip.name": "Ascend950PR"});
    let old = running("old", "n", json!({A5: 1}), json!({A5: "npu-3"}));
    let report =
        run([vec![with(node, "labels", labels)], old, device_gang("new", 1, json!({A5: 2}))]);
    assert_eq!(report.written("new-w-0", A5), "npu-2,npu-1");
}

#[test]
fn eight_free_chips_in_two_meshes_do_not_take_a_pod_of_eight() {
    let input = [
        vec![ascend_node("n", "module-910b-16", 16)],
        holding("old", "n", &[0, 1, 8, 9, 10, 11, 12, 13]),
        asks(8),
    ];
    run(input.clone()).assert_waits("new", &["6 in mesh 0-7", "2 in mesh 8-15"]);
    assert_mentions(
        &explain("new", input),
        &["mesh 0-7 has 6 (2-7) free", "mesh 8-15 has 2 (14-15) free"],
    );
}

#[test]
fn two_kinds_of_chip_run_side_by_side() {
    let kinds = ["910B3", "910B4"];
    let label = |kind| json!({"node.kubernetes.io/npu.chip.name": kind});
    let nodes =
        kinds.map(|kind| with(ascend_node(&kind.to_lowercase(), "", 8), "labels", label(kind)));
    let jobs = kinds.map(|kind| {
        let mut job = device_gang(&kind.to_lowercase(), 1, json!({NPU: 3}));
        job[1]["spec"]["nodeSelector"] = label(kind);
        job
    });
    let report = run(jobs.into_iter().chain([nodes.to_vec()]));
    assert_eq!([report.placed_on("910b3"), report.placed_on("910b4")], [["910b3"], ["910b4"]]);
}

#[test]
fn a_count_is_illegal_only_if_no_node_allows_it_and_a_policy_only_narrows() {
    let [rings, mesh] = [("rings", "module"), ("mesh", "module-910b-8")]
        .map(|(name, model)| ascend_node(name, model, 8));
    let policy = |name| marked(asks(3), "annotations", json!({"huawei.com/schedule_policy": name}));
    let report = run([vec![rings.clone()], policy("chip8-node8")]);
    report.assert_waits("new", &["legal counts are 1, 2, 4, 8"]);
    assert_eq!(report.pod("new-w-0")["reason"], "InvalidResourceRequest");
    assert_eq!(run([vec![rings, mesh.clone()], asks(3)]).placed_on("new"), ["mesh"]);
    run([vec![mesh.clone()], policy("chip4-node4")])
        .assert_waits("new", &["legal counts are 1, 2, 4"]);
    run([vec![mesh], policy("chip9")]).assert_waits("new", &["chip9", "not known"]);
}

#[test]
fn free_chips_come_from_health_and_pods_and_not_from_the_free_list() {
    let info = device_info(
        "n",
        &[("", &[0, 1]), ("-Unhealthy", &[2]), ("-Recovering", &[3]), ("-NetworkUnhealthy", &[4])],
    );
    let cluster =
        [vec![ascend_node("n", "module-910b-8", 8), info], holding("old", "n", &[0, 1])].concat();
    assert_eq!(run([cluster.clone(), asks(2)]).written("new-w-0", NPU), chips([4, 5]));
    let report = run([cluster, device_gang("new", 2, json!({NPU: 1}))]);
    assert_eq!(
        ["new-w-0", "new-w-1"].map(|pod| report.written(pod, NPU)),
        [chips([5]), chips([6])]
    );
}

#[test]
fn a_chip_that_recovers_wakes_the_job() {
    let [broken, mended] = [&[0][..], &[]].map(|list| device_info("n", &[("-Unhealthy", list)]));
    let report = run([vec![ascend_node("n", "module", 8), broken], at(40, vec![mended]), asks(8)]);
    assert_eq!(report.bound_at(["new-w-0"]), [Some(40)]);
}

#[test]
fn what_is_really_mounted_counts_and_a_pod_that_names_nothing_closes_the_node() {
    let node = vec![ascend_node("n", "module-910b-8", 8)];
    let swapped = running(
        "old",
        "n",
        json!({NPU: 1}),
        json!({NPU: chips([5]), "huawei.com/AscendReal": chips([0])}),
    );
    assert_eq!(run([node.clone(), swapped, asks(1)]).written("new-w-0", NPU), chips([1]));
    run([node, running("old", "n", json!({NPU: 1}), json!({})), asks(1)])
        .assert_waits("new", &["does not say which devices"]);
}

#[test]
fn a_malformed_record_holds_its_own_node_alone() {
    let mut info = device_info("a", &[]);
    info["data"]["DeviceInfoCfg"] = "{\"DeviceInfo\": [".into();
    let nodes = vec![ascend_node("a", "module", 8), ascend_node("b", "module", 8), info];
    let report = run([nodes, asks(8), at(1, device_gang("next", 1, json!({NPU: 1})))]);
    assert_eq!(report.placed_on("new"), ["b"]);
    report.assert_waits("next", &["malformed device record"]);
    assert_mentions(
        report.0["warnings"][0].as_str().unwrap(),
        &["node a", "mindx-dl-deviceinfo-a"],
    );
}

#[test]
fn ranks_are_unique_across_tasks() {
    let mut job = device_gang("new", 3, json!({NPU: 2}));
    for (pod, role) in job[1..].iter_mut().zip(["worker", "worker", "master"]) {
        pod["metadata"]["annotations"]["volcano.sh/task-spec"] = role.into();
    }
    let report = run([vec![ascend_node("n", "module", 8)], job]);
    assert_eq!(
        [0, 1, 2].map(|at| report.written(&format!("new-w-{at}"), "hccl/rankIndex")),
        ["1", "2", "0"]
    );
}

/// Nodes `SUPERPOD-INDEX`.
fn super_pods(sizes: &[usize]) -> Vec<Value> {
    let node = |id: usize, at| {
        with(
            ascend_node(&format!("{id}-{at}"), "module-a3-16-super-pod", 16),
            "annotations",
            json!({"superPodID": id}),
        )
    };
    sizes.iter().enumerate().flat_map(|(id, size)| (0..*size).map(move |at| node(id, at))).collect()
}

fn in_blocks(pods: usize, chips: usize) -> Vec<Value> {
    marked(device_gang("new", pods, json!({NPU: 16})), "annotations", json!({"sp-block": chips}))
}

#[test]
fn each_block_of_ranks_stays_in_one_super_pod_and_the_reserve_is_used_last() {
    let report = run([super_pods(&[3, 4, 1, 4]), in_blocks(4, 32)]);
    let written = |key| [0, 1, 2, 3].map(|at| report.written(&format!("new-w-{at}"), key));
    assert_eq!(
        (written("super-pod-id"), written("super-pod-rank")),
        (["1", "1", "3", "3"], ["0", "0", "1", "1"])
    );
    assert_eq!(
        run([super_pods(&[3, 1]), in_blocks(2, 32)]).sorted_placed_on("new"),
        ["0-0", "0-1"]
    );
}

#[test]
fn a_block_is_split_only_if_the_job_allows_it() {
    run([super_pods(&[1, 1]), in_blocks(2, 32)])
        .assert_waits("new", &["no super pod holds 2 pod(s)"]);
    let soft = marked(in_blocks(2, 32), "labels", json!({"super-pod-affinity": "soft"}));
    assert_eq!(run([super_pods(&[1, 1]), soft]).sorted_placed_on("new"), ["0-0", "1-0"]);
    run([super_pods(&[4]), in_blocks(3, 32)]).assert_waits("new", &["sp-block", "divides 48"]);
}

/// Three switches of four servers, `SWITCH-SLICE`, whose slices run against their names.
fn under_switches(level: &str) -> Vec<Value> {
    let address = |switch: usize, at: usize| format!("192.0.{switch}.{at}");
    let switch = |id| {
        let servers = (0..4)
            .map(|at| json!({"server_ip": address(id, at), "npu_count": 8, "slice_id": 3 - at}));
        json!({"tor_id": id, "tor_ip": format!("198.51.100.{id}"), "server": Value::from_iter(servers)})
    };
    let info = json!({"version": "1.0", "tor_count": 4, "server_list": Value::from_iter((0..3).map(switch))});
    let list = json!({"apiVersion": "v1", "kind": "ConfigMap", "data": {"tor_info": info.to_string(), "tor_level": level},
                      "metadata": {"name": "basic-tor-node-cm", "namespace": "kube-system"}});
    let nodes = (0..12).map(|at| {
        let mut node = ascend_node(&format!("{}-{}", at / 4, at % 4), "module", 8);
        node["status"]["addresses"][0]["address"] = address(at / 4, at % 4).into();
        node
    });
    nodes.chain([list]).chain(holding("old", "1-0", &[0])).collect()
}

fn by_switch(pods: usize) -> Vec<Value> {
    marked(
        device_gang("new", pods, json!({NPU: 8})),
        "labels",
        json!({"tor-affinity": "large-model-schema"}),
    )
}

#[test]
fn a_job_takes_the_tightest_switch_in_order_of_slice() {
    assert_eq!(run([under_switches(""), by_switch(3)]).placed_on("new"), ["1-3", "1-2", "1-1"]);
    run([under_switches("single_layer"), by_switch(5)]).assert_waits("new", &["no switch holds 5"]);
    run([vec![ascend_node("n", "module", 8)], by_switch(1)])
        .assert_waits("new", &["basic-tor-node-cm"]);
}

#[test]
fn a_large_job_takes_whole_switches_and_shares_one_for_the_rest() {
    let conf = conf(
        "{actions: allocate, tiers: [{plugins: [{name: gang}, {name: ascend, arguments: {nslb-version: '2.0'}}]}]}",
    );
    let report = run([under_switches(""), by_switch(6), conf]);
    assert_eq!(report.placed_on("new"), ["0-3", "0-2", "0-1", "0-0", "1-3", "1-2"]);
    let written = |pod| ["isSharedTor", "sharedTorIp"].map(|key| report.written(pod, key));
    assert_eq!([written("new-w-0"), written("new-w-5")], [["2", ""], ["1", "198.51.100.1"]]);
}

#[test]
fn levels_of_labels_hold_blocks_within_blocks() {
    let levels = "{default: {level1: {label: rack}, level2: {label: hall}}}";
    let conf = conf(&format!(
        "{{actions: allocate, tiers: [{{plugins: [{{name: gang}}, {{name: ascend, arguments: {{resource-level-config: {levels}}}}}]}}]}}"
    ));
    let nodes = ["ax0", "ax1", "ay0", "az0", "bx0", "bx1", "by0", "by1"].map(|name| {
        with(
            ascend_node(name, "module", 8),
            "labels",
            json!({"hall": &name[..1], "rack": &name[1..2]}),
        )
    });
    let job = marked(
        device_gang("new", 4, json!({NPU: 8})),
        "annotations",
        json!({"huawei.com/affinity-config": "level1=2,level2=4"}),
    );
    assert_eq!(run([nodes.to_vec(), job, conf]).placed_on("new"), ["bx0", "bx1", "by0", "by1"]);
}

#[test]
fn a_count_that_has_yet_to_drop_adds_no_chips() {
    let node =
        with(device_node("n", NPU, 8), "labels", json!({"accelerator-type": "module-910b-8"}));
    let info = device_info("n", &[("-Unhealthy", &[0]), ("", &[1, 2, 3, 4, 5, 6, 7])]);
    let report = run([
        vec![node, info],
        device_gang("a", 1, json!({NPU: 7})),
        at(1, device_gang("b", 1, json!({NPU: 1}))),
    ]);
    assert_eq!(report.written("a-w-0", NPU), chips(1..8));
    assert_eq!(report.placed_on("b"), ["-"]);
}
