//! Evictions and holds free a ring or a rack, and not a count.

use super::domains::{limited, racks};
use super::*;

pub fn preempting() -> Vec<Value> {
    let plugins = [
        "priority",
        "gang",
        "predicates",
        "ascend",
        "deviceshare",
        "defrag",
        "network-topology-aware",
    ];
    let plugins = Value::from_iter(plugins.map(|name| json!({"name": name})));
    let class = json!({"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "high"}, "value": 100});
    let conf = conf(
        &json!({"actions": "enqueue, allocate, gangpreempt", "tiers": [{"plugins": plugins}]})
            .to_string(),
    );
    [conf, vec![class]].concat()
}

pub fn urgent(gang: Vec<Value>) -> Vec<Value> {
    asking(gang, "priorityClassName", json!("high"))
}

#[test]
fn the_ring_with_the_fewest_pods_is_freed() {
    for (few, many) in [(0, 4), (4, 0)] {
        let old = [
            holding("alone", "n", &[few]),
            holding("x", "n", &[many]),
            holding("y", "n", &[many + 1]),
        ];
        let new = at(10, urgent(device_gang("new", 1, json!({NPU: 4}))));
        let report = run([vec![ascend_node("n", "module", 8)], old.concat(), new, preempting()]);
        assert_eq!(report.names("evictions"), ["alone-w-0"]);
        assert_eq!(report.written("new-w-0", NPU), chips(few..few + 4));
    }
}

#[test]
fn the_freed_ring_is_kept_while_its_victim_leaves() {
    let old = [holding("victim", "n", &[0]), urgent(holding("stays", "n", &[4, 5]))];
    let jobs = [
        at(10, urgent(device_gang("new", 1, json!({NPU: 4})))),
        at(11, device_gang("small", 1, json!({NPU: 1}))),
    ];
    let report =
        run([vec![ascend_node("n", "module", 8)], old.concat(), jobs.concat(), preempting()]);
    assert_eq!(
        ["new-w-0", "small-w-0"].map(|pod| report.written(pod, NPU)),
        [chips(0..4), chips([6])]
    );
}

#[test]
fn one_shared_gpu_is_freed() {
    let part = |name, gpu: u32, mebibytes: u32| {
        let held =
            json!({"hami.io/vgpu-devices-allocated": format!("GPU-{gpu},NVIDIA,{mebibytes},0:;")});
        running(name, "n", json!({GPU: 1, "nvidia.com/gpumem": mebibytes}), held)
    };
    let old = [part("x", 0, 1000), part("y", 0, 1000), part("alone", 1, 9000)];
    let report = run([
        vec![hami_node("n", 2)],
        old.concat(),
        at(1, urgent(device_gang("new", 1, json!({GPU: 1})))),
        preempting(),
    ]);
    assert_eq!(
        (report.names("evictions"), report.placed_on("new")),
        (vec!["alone-w-0"], vec!["n"])
    );
}

fn on(nodes: &[&str]) -> Vec<Value> {
    nodes
        .iter()
        .flat_map(|node| running(&format!("on-{node}"), node, json!({GPU: 8}), json!({})))
        .collect()
}

#[test]
fn the_rack_that_costs_least_is_freed_and_none_if_no_rack_would_do() {
    let new = |pods| at(1, urgent(limited("new", pods, json!({"highestTierAllowed": 1}))));
    let cluster = [racks(&[3, 3]), on(&["a0", "a1", "b0"]), preempting()].concat();
    let report = run([cluster.clone(), new(3)]);
    assert_eq!(
        (report.names("evictions"), report.sorted_placed_on("new")),
        (vec!["on-b0-w-0"], vec!["b0", "b1", "b2"])
    );
    assert_eq!(run([cluster, new(4)]).names("evictions"), [""; 0]);
}

#[test]
fn a_hold_gathers_one_rack_and_leaves_the_other_in_use() {
    let ending = |node: &str, seconds: u32| {
        marked(on(&[node]), "annotations", json!({"scoria.sh/run-for": format!("{seconds}s")}))
    };
    let old = [ending("a0", 1000), ending("a1", 2000), ending("b0", 500)];
    let small = |name| at(1100, device_gang(name, 1, json!({GPU: 8})));
    let big = limited("big", 2, json!({"highestTierAllowed": 1}));
    let report = run([racks(&[2, 1]), old.concat(), big, small("x"), small("y")]);
    assert_eq!(report.bound_at(["big-w-0", "x-w-0", "y-w-0"]), [Some(2000), Some(1100), None]);
}

#[test]
fn a_hold_gathers_one_ring() {
    let ending =
        marked(holding("ends", "n", &[0]), "annotations", json!({"scoria.sh/run-for": "1000s"}));
    let mut service = holding("service", "n", &[4, 5]);
    service[1]["metadata"]["ownerReferences"] =
        json!([{"kind": "DaemonSet", "name": "d", "controller": true}]);
    let jobs =
        [device_gang("big", 1, json!({NPU: 4})), at(400, device_gang("small", 1, json!({NPU: 1})))];
    let report = run([vec![ascend_node("n", "module", 8)], ending, service, jobs.concat()]);
    assert_eq!(report.bound_at(["big-w-0", "small-w-0"]), [Some(1000), Some(400)]);
}
