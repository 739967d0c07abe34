//! Whole, shared and linked GPUs.

use super::*;

const ALLOCATED: &str = "hami.io/vgpu-devices-allocated";

fn share(name: &str, mebibytes: u32) -> Vec<Value> {
    device_gang(name, 1, json!({GPU: 1, "nvidia.com/gpumem": mebibytes, "nvidia.com/gpucores": 10}))
}

#[test]
fn shares_fill_one_gpu_before_they_break_another() {
    let jobs = [
        at(0, share("a", 9000)),
        at(1, share("b", 7000)),
        at(2, device_gang("c", 1, json!({GPU: 1}))),
        at(3, share("d", 1)),
    ];
    let report = run(jobs.into_iter().chain([vec![hami_node("n", 2)]]));
    let written = ["a-w-0", "b-w-0", "c-w-0"].map(|pod| report.written(pod, ALLOCATED));
    assert_eq!(
        written,
        ["GPU-0,NVIDIA,9000,10:;", "GPU-0,NVIDIA,7000,10:;", "GPU-1,NVIDIA,16000,100:;"]
    );
    report.assert_waits("d", &["too few healthy devices with room"]);
}

#[test]
fn figures_count_shared_gpus_and_not_their_slots() {
    let gone =
        marked(vec![hami_node("gone", 1)], "annotations", json!({"scoria.sh/remove-at": "1s"}));
    let input = texts([
        vec![hami_node("n", 2)],
        gone,
        at(1, share("a", 12_000)),
        at(1, share("b", 8000)),
        at(2, share("c", 2000)),
        at(2, device_gang("whole", 1, json!({GPU: 1}))),
    ]);
    let files = [("in.yaml", &*stream(&input)), ("b.yaml", "actions: enqueue\ntiers: []")];
    let arguments = ["compare", "in.yaml", "--conf", "b.yaml", "--until", "2s", "-o", "json"];
    let json = scoria(&arguments, &files).success();
    let run = Report(serde_json::from_str::<Value>(&json).unwrap()["a"].take());
    assert_eq!(run.names("resources"), ["cpu", "memory", GPU, "pods"]);
    let gpus = &run.list("resources")[2];
    assert_eq!([&gpus["allocatable"], &gpus["requested"]], ["2", "1.375"]);
    assert_eq!(gpus["peakShare"], 0.6875);
    // For one second in two, a and b hold 1.25 of the 2 GPUs.
    assert_eq!(run.0["queueShares"]["default"], 0.3125);
    // Then 0.25 and 0.5 are free. Pods like a and `whole` can use neither, and b only the second.
    assert_eq!(run.0["strandedGpus"]["peak"], (0.75 + 0.25 + 0.0 + 0.75) / 4.0);
}

#[test]
fn use_is_rebuilt_from_annotations_and_containers_are_positional() {
    let old = running(
        "old",
        "n",
        json!({GPU: 1, "nvidia.com/gpumem": 15_000}),
        json!({ALLOCATED: "GPU-0,NVIDIA,15000,0:;"}),
    );
    let mut new = share("new", 2000);
    let main = new[1]["spec"]["containers"][0].clone();
    new[1]["spec"]["containers"] = json!([{"name": "log", "image": "log"}, main]);
    new[1]["spec"]["initContainers"] = json!([{"name": "fetch", "image": "fetch"}]);
    assert_eq!(
        run([vec![hami_node("n", 2)], old, new]).written("new-w-0", ALLOCATED),
        ";;GPU-1,NVIDIA,2000,10:;"
    );
}

#[test]
fn annotations_rule_gpus_in_and_out() {
    let asking = |key: &str, value: &str| {
        run([
            vec![hami_node("n", 3)],
            marked(share("new", 100), "annotations", json!({key: value})),
        ])
    };
    assert_eq!(
        asking("nvidia.com/use-gpuuuid", "GPU-2").written("new-w-0", ALLOCATED),
        "GPU-2,NVIDIA,100,10:;"
    );
    assert_eq!(
        asking("nvidia.com/nouse-gpuuuid", "GPU-0").written("new-w-0", ALLOCATED),
        "GPU-1,NVIDIA,100,10:;"
    );
    assert_eq!(asking("nvidia.com/use-gputype", "a100,t4").placed_on("new"), ["n"]);
    asking("nvidia.com/nouse-gputype", "t4").assert_waits("new", &["no GPU of a type"]);
}

#[test]
fn volcanos_vgpu_skips_an_unhealthy_card_and_can_spread_a_group() {
    let register =
        "A,10,8000,T4,false,hami-core:B,10,8000,T4,true,hami-core:C,10,8000,T4,true,hami-core:";
    let node = with(
        device_node("n", "volcano.sh/vgpu-number", 30),
        "annotations",
        json!({"volcano.sh/node-vgpu-register": register}),
    );
    let job = device_gang(
        "new",
        2,
        json!({"volcano.sh/vgpu-number": 1, "volcano.sh/vgpu-memory-percentage": 25}),
    );
    let report = run([
        vec![node],
        marked(job, "annotations", json!({"volcano.sh/vgpu-podgroup-policy": "spread"})),
    ]);
    let written = |key| ["new-w-0", "new-w-1"].map(|pod| report.written(pod, key));
    assert_eq!(written("volcano.sh/vgpu-ids-new"), ["B,NVIDIA,2000,0:", "C,NVIDIA,2000,0:"]);
    assert_eq!(written("volcano.sh/vgpu-time"), ["1735689600", "1735689601"]);
}

#[test]
fn volcanos_older_plugin_gets_an_index() {
    let mut node = device_node("n", "volcano.sh/gpu-number", 2);
    node["status"]["allocatable"]["volcano.sh/gpu-memory"] = "2000".into();
    let report = run([vec![node], device_gang("new", 2, json!({"volcano.sh/gpu-memory": 600}))]);
    assert_eq!(
        ["new-w-0", "new-w-1"].map(|pod| report.written(pod, "volcano.sh/gpu-index")),
        ["0", "1"]
    );
}

#[test]
fn a_conf_with_no_chooser_does_not_bind_to_shared_gpus() {
    let conf = conf("{actions: allocate, tiers: [{plugins: [{name: gang}]}]}");
    run([vec![hami_node("n", 1)], share("new", 100), conf])
        .assert_waits("new", &["no plugin of the conf chooses"]);
}

#[test]
fn the_best_connected_set_is_taken_and_one_gpu_breaks_no_link() {
    let scores = json!([{"uuid": "GPU-0", "score": {"GPU-1": 30, "GPU-2": 10, "GPU-3": 10}},
                        {"uuid": "GPU-1", "score": {"GPU-2": 10, "GPU-3": 230}}, {"uuid": "GPU-2", "score": {"GPU-3": 10}}]);
    let node =
        vec![with(hami_node("n", 4), "annotations", json!({"hami.io/node-nvidia-score": scores}))];
    let taken = |count: u32| {
        run([node.clone(), device_gang("new", 1, json!({GPU: count}))])
            .written("new-w-0", ALLOCATED)
            .replace(",NVIDIA,16000,100", "")
    };
    assert_eq!([taken(2), taken(1)], ["GPU-1:GPU-3:;", "GPU-2:;"]);
}

#[test]
fn a_new_accelerator_needs_only_the_neutral_annotation() {
    const TPU: &str = "example.com/tpu";
    let devices = json!([{"id": "a", "healthy": false}, {"id": "b"}, {"id": "c"}, {"id": "d"}]);
    let groups =
        json!([{"kind": "tray", "members": ["a", "b"]}, {"kind": "tray", "members": ["c", "d"]}]);
    let pools = json!([{"resource": TPU, "honoured": true, "devices": devices, "groups": groups}]);
    let node =
        with(device_node("n", TPU, 3), "annotations", json!({"scoria.sh/device-pools": pools}));
    let report = run([vec![node], device_gang("new", 1, json!({TPU: 2}))]);
    let expected = r#"[{"resource":"example.com/tpu","devices":["c","d"],"prediction":false}]"#;
    assert_eq!(report.written("new-w-0", "scoria.sh/devices"), expected);
}

#[test]
fn malformed_registers_are_named_and_leave_other_nodes_alone() {
    let records = [
        ("hami.io/node-nvidia-register", "GPU-0,ten,16000,100,T4,0,true:"),
        ("hami.io/node-nvidia-register", r#"[{"id": "a"}, {"id": "a"}]"#),
        ("scoria.sh/device-pools", "{"),
        (
            "scoria.sh/device-pools",
            r#"[{"resource": "nvidia.com/gpu", "devices": [{"id": "0"}], "links": [[0, 1]]}]"#,
        ),
    ];
    for (key, text) in records {
        let nodes = vec![
            with(device_node("a", GPU, 1), "annotations", json!({key: text})),
            device_node("b", GPU, 8),
        ];
        let report = run([nodes, device_gang("new", 1, json!({GPU: 1}))]);
        assert_eq!(report.placed_on("new"), ["b"]);
        assert_mentions(report.0["warnings"][0].as_str().unwrap(), &["node a", key]);
    }
}

#[test]
fn the_default_conf_keeps_whole_nodes_whole() {
    let nodes = Vec::from_iter((0..4).map(|at| device_node(&format!("n{at}"), GPU, 8)));
    let small = (0..8).map(|index| {
        at(
            index,
            device_gang(&format!("s{index}"), 1, json!({GPU: 1, "cpu": "8", "memory": "32Gi"})),
        )
    });
    let report = run(small.chain([nodes, at(9, device_gang("big", 3, json!({GPU: 8})))]));
    assert_eq!(report.sorted_placed_on("big"), ["n1", "n2", "n3"]);
}

#[test]
fn a_pod_without_gpus_goes_where_it_starves_none() {
    let [gpus, mut plain] = [device_node("a", GPU, 8), device_node("b", GPU, 0)];
    plain["status"]["allocatable"]["cpu"] = "1000".into();
    let seen = device_gang("seen", 1, json!({GPU: 1, "cpu": "20", "memory": "1Gi"}));
    let conf = |plugins| conf(&format!("{{actions: allocate, tiers: [{{plugins: [{plugins}]}}]}}"));
    for (plugins, expected) in [("{name: binpack}", "a"), ("{name: binpack}, {name: defrag}", "b")]
    {
        let late = at(1, device_gang("new", 1, json!({"cpu": "150"})));
        assert_eq!(
            run([vec![gpus.clone(), plain.clone()], seen.clone(), late, conf(plugins)])
                .placed_on("new"),
            [expected]
        );
    }
}
