//! What binds carry to device plugins. The test plays those.

use serde_json::{Value, json};

use crate::hardware::*;
use crate::harness::*;

const LOCK: &str = "hami.io/mutex.lock";

fn annotation(object: &Value, key: &str) -> String {
    object["metadata"]["annotations"][key].as_str().unwrap_or_default().into()
}

fn bound(cluster: &Cluster, pod: &str) -> Value {
    cluster.wait_for_object("Pod", pod, |pod| pod.node().is_some())
}

/// Replaces a ConfigMap of `kube-system`.
fn publish(cluster: &Cluster, map: &Value) {
    if !cluster.send(http::Method::PUT, &path_of(map), map).0.is_success() {
        cluster.create(map);
    }
}

#[test]
fn ascend_pods_get_their_chips_in_order_and_keep_them_across_a_restart() {
    Cluster::under_each_rbac(|cluster| {
        cluster.create(&ascend_node("n", "module", 8));
        publish(cluster, &device_info("n", &[("-Unhealthy", &[0])]));
        cluster.create_all(&device_gang("a", 2, json!({NPU: "2"})));
        let scheduler = cluster.scheduler(&[]);
        let pods = ["a-w-0", "a-w-1"].map(|name| bound(cluster, name));
        let written = |key| pods.each_ref().map(|pod| annotation(pod, key));
        assert_eq!(written(NPU), ["Ascend910-4,Ascend910-5", "Ascend910-6,Ascend910-7"]);
        assert_eq!(
            [written("hccl/rankIndex"), written("distributed-job")],
            [["0", "1"], ["true"; 2]]
        );
        assert_eq!(written("huawei.com/AscendReal"), [""; 2]);
        let times = written("predicate-time").map(|time| time.parse::<u64>().unwrap());
        let versions = pods.each_ref().map(|pod| {
            pod["metadata"]["resourceVersion"].as_str().unwrap().parse::<u64>().unwrap()
        });
        assert!(times[0] > 10_u64.pow(18) && times[0] < times[1] && versions[0] < versions[1]);

        drop(scheduler);
        cluster.create_all(&device_gang("b", 1, json!({NPU: "2"})));
        let _scheduler = cluster.scheduler(&[]);
        assert_eq!(annotation(&bound(cluster, "b-w-0"), NPU), chips([1, 2]));
        cluster.assert_settled();
    });
}

#[test]
fn a_pod_that_takes_a_whole_ascend_node_gets_its_configuration() {
    let cluster = Cluster::take();
    cluster.create(&with(
        ascend_node("whole", "card", 1),
        "annotations",
        json!({"serverIndex": "3"}),
    ));
    cluster.create_all(&device_gang("a", 1, json!({NPU: "1"})));
    let _scheduler = cluster.scheduler(&[]);
    let pod = bound(&cluster, "a-w-0");
    let expected = format!(
        r#"{{"pod_name":"a-w-0","server_id":{},"server_ip":"192.0.2.1","host_ip":"192.0.2.1","super_pod_id":-1,"rack_id":0,"server_index":"3","devices":[{{"device_id":"0","device_ip":"10.0.0.0","super_device_id":"100"}}]}}"#,
        pod["metadata"]["uid"]
    );
    assert_eq!(annotation(&pod, "ascend.kubectl.kubernetes.io/ascend-910-configuration"), expected);
    assert_eq!(annotation(&pod, "huawei.com/AscendReal"), "Ascend910-0");
    cluster.assert_settled();
}

#[test]
fn a_chip_that_fails_between_decision_and_bind_is_not_handed_out() {
    let cluster = Cluster::take();
    cluster.create(&ascend_node("failing", "module-910b-8", 8));
    publish(&cluster, &device_info("failing", &[]));
    cluster.create_all(&device_gang("a", 1, json!({NPU: "1"})));
    let proxy = cluster.proxy();
    proxy.spoil_binds_after(0, Fault::Throttle);
    let _scheduler = cluster.scheduler_behind(&proxy, &[]);
    proxy.wait_for_bind_to("failing");
    publish(&cluster, &device_info("failing", &[("-Unhealthy", &[0, 1, 2, 3, 4, 5, 6, 7])]));
    cluster.wait_for_refusal("a-w-0", "free chips");
    proxy.heal();
    publish(&cluster, &device_info("failing", &[("-Unhealthy", &[0])]));
    assert_eq!(annotation(&bound(&cluster, "a-w-0"), NPU), chips([1]));
    cluster.assert_settled();
}

#[test]
fn hami_pods_are_bound_one_at_a_time_under_the_nodes_lock() {
    Cluster::under_each_rbac(|cluster| {
        cluster.create(&hami_node("n", 2).label("team", "kept"));
        let limits = json!({GPU: "1", "nvidia.com/gpumem": "6000", "nvidia.com/gpucores": "30"});
        cluster.create_all(&device_gang("a", 2, limits.clone()));
        let scheduler = cluster.scheduler(&[]);
        let release =
            || cluster.patch("Node", "n", &json!({"metadata": {"annotations": {LOCK: null}}}));
        for (count, name) in [(1, "a-w-0"), (2, "a-w-1")] {
            let (pod, node) = (bound(cluster, name), cluster.get("Node", "n"));
            let lock = annotation(&node, LOCK);
            let (time, holder) = lock.split_once(',').unwrap();
            assert!(time.parse::<jiff::Timestamp>().is_ok() && !time.contains('.'), "{lock}");
            assert_eq!(
                (holder, &node["metadata"]["labels"]["team"]),
                (&*format!("default,{name}"), &json!("kept"))
            );
            let keys =
                ["vgpu-devices-to-allocate", "vgpu-devices-allocated", "vgpu-node", "bind-phase"];
            let written = keys.map(|key| annotation(&pod, &format!("hami.io/{key}")));
            assert_eq!(
                written,
                ["GPU-0,NVIDIA,6000,30:;", "GPU-0,NVIDIA,6000,30:;", "n", "allocating"]
            );
            assert_eq!(
                ["hami.io/vgpu-time", "hami.io/bind-time"].map(|key| annotation(&pod, key).len()),
                [10; 2]
            );
            cluster.wait_for_object("Pod", name, |pod| {
                pod["metadata"]["labels"]["hami.io/vgpu-node"] == "n"
            });
            assert_eq!(cluster.placements().len(), count);
            release();
        }

        drop(scheduler);
        let expired = json!({}).annotate(LOCK, "2020-01-01T00:00:00Z,default,gone");
        cluster.patch("Node", "n", &expired);
        cluster.create_all(&device_gang("b", 1, limits));
        let _scheduler = cluster.scheduler(&[]);
        assert_eq!(
            annotation(&bound(cluster, "b-w-0"), "hami.io/vgpu-devices-allocated"),
            "GPU-1,NVIDIA,6000,30:;"
        );
        cluster.assert_settled();
    });
}

#[test]
fn a_lock_is_released_when_its_pod_goes_unbound() {
    let cluster = Cluster::take();
    cluster.create(&hami_node("n", 1));
    cluster.create_all(&device_gang("a", 1, json!({GPU: "1"})));
    let proxy = cluster.proxy();
    proxy.spoil_binds_after(0, Fault::Throttle);
    let _scheduler = cluster.scheduler_behind(&proxy, &[]);
    cluster.wait_for_object("Node", "n", |node| !annotation(node, LOCK).is_empty());
    cluster.delete("Pod", "a-w-0");
    cluster.wait_for_object("Node", "n", |node| annotation(node, LOCK).is_empty());
    cluster.assert_sound();
}

#[test]
fn volcanos_vgpu_gets_its_annotations_and_a_malformed_node_an_event() {
    const NUMBER: &str = "volcano.sh/vgpu-number";
    let cluster = Cluster::take();
    let node = |name, register| {
        device_node(name, NUMBER, 10).annotate("volcano.sh/node-vgpu-register", register)
    };
    cluster
        .create_all(&[node("bad", "GPU-a,ten:"), node("good", "GPU-a,10,8000,T4,true,hami-core:")]);
    cluster.create_all(&device_gang(
        "a",
        1,
        json!({NUMBER: "1", "volcano.sh/vgpu-memory": "3000"}),
    ));
    let _scheduler = cluster.scheduler(&[]);
    let pod = bound(&cluster, "a-w-0");
    let written = ["vgpu-ids-new", "devices-to-allocate", "vgpu-node", "bind-phase"]
        .map(|key| annotation(&pod, &format!("volcano.sh/{key}")));
    assert_eq!(written, ["GPU-a,NVIDIA,3000,0:", "GPU-a,NVIDIA,3000,0:", "good", "allocating"]);
    assert_eq!(
        ["volcano.sh/vgpu-time", "volcano.sh/bind-time"].map(|key| annotation(&pod, key).len()),
        [10; 2]
    );
    wait_until("the node is told", || {
        cluster.list("Event").iter().any(|own| {
            own["reason"] == "MalformedDevices" && own["involvedObject"]["name"] == "bad"
        })
    });
    cluster.assert_settled();
}

#[test]
fn a_gang_waits_until_a_hyper_node_holds_it() {
    Cluster::under_each_rbac(|cluster| {
        cluster.create_all(&["a", "b", "c"].map(|name| device_node(name, GPU, 8)));
        cluster.create(&hyper_node("one", 1, "Node", ["a"]));
        cluster.create_all(&asking(
            device_gang("a", 2, json!({GPU: "8"})),
            "networkTopology",
            json!({"highestTierName": "rack"}),
        ));
        let _scheduler = cluster.scheduler(&[]);
        cluster.wait_for_refusal("a-w-0", "topology limit");
        cluster.create(&hyper_node("two", 1, "Node", ["b", "c"]));
        assert_eq!(Vec::from_iter(cluster.wait_for_bound(2).into_values()), ["b", "c"]);
        cluster.assert_settled();
    });
}

#[test]
fn anti_affinity_is_checked_again_when_another_schedulers_pod_comes_before_the_bind() {
    let cluster = Cluster::take();
    cluster.create_all(&["n0", "n1"].map(|name| node(name, 4).label("zone", "only")));
    let term = json!({"topologyKey": "zone", "labelSelector": {"matchLabels": {"app": "noisy"}}});
    let shy = pod("shy", "a", 1).set(
        "/spec/affinity/podAntiAffinity/requiredDuringSchedulingIgnoredDuringExecution",
        json!([term]),
    );
    cluster.create_all(&[group("a", 1), shy]);
    let proxy = cluster.proxy();
    proxy.spoil_binds_after(0, Fault::Throttle);
    let _scheduler = cluster.scheduler_behind(&proxy, &[]);
    proxy.wait_for_bind_to("n0");
    cluster.create(&foreign_pod("noisy", "n1", 1).label("app", "noisy"));
    cluster.wait_for_refusal("shy", "anti-affinity");
    cluster.assert_sound();
}
