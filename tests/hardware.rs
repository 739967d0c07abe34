//! Nodes with devices, and networks, as their agents describe them. Manifests are JSON.

use serde_json::{Value, json};

/// The resource of Ascend 910 chips.
pub const NPU: &str = "huawei.com/Ascend910";
/// The resource of NVIDIA GPUs.
pub const GPU: &str = "nvidia.com/gpu";

/// Adds entries to a manifest's `labels` or `annotations`.
pub fn with(mut object: Value, map: &str, entries: Value) -> Value {
    for (key, value) in entries.as_object().unwrap() {
        let text = value.as_str().map_or_else(|| value.to_string(), String::from);
        object["metadata"][map][key] = text.into();
    }
    object
}

/// A large node with so many of a resource.
pub fn device_node(name: &str, resource: &str, count: usize) -> Value {
    let room =
        json!({"cpu": "192", "memory": "1024Gi", "pods": "110", resource: count.to_string()});
    json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name},
           "status": {"allocatable": room, "capacity": room, "conditions": [{"type": "Ready", "status": "True"}],
                      "addresses": [{"type": "InternalIP", "address": "192.0.2.1"}]}})
}

/// The names of these chips, as an annotation lists them.
pub fn chips(numbers: impl IntoIterator<Item = usize>) -> String {
    Vec::from_iter(numbers.into_iter().map(|number| format!("Ascend910-{number}"))).join(",")
}

/// `model` is the label `accelerator-type`, such as `module` or `module-910b-16`.
pub fn ascend_node(name: &str, model: &str, count: usize) -> Value {
    let chip =
        |at: usize| (chips([at]), json!({"IP": format!("10.0.0.{at}"), "SuperDeviceID": 100 + at}));
    let node = with(device_node(name, NPU, count), "labels", json!({"accelerator-type": model}));
    with(node, "annotations", json!({"baseDeviceInfos": Value::from_iter((0..count).map(chip))}))
}

/// `lists` has chips by suffix, such as `-Unhealthy`.
pub fn device_info(node: &str, lists: &[(&str, &[usize])]) -> Value {
    let lists =
        lists.iter().map(|(suffix, own)| (format!("{NPU}{suffix}"), chips(own.iter().copied())));
    let info = json!({"DeviceInfo": {"DeviceList": Value::from_iter(lists), "UpdateTime": 1}});
    json!({"apiVersion": "v1", "kind": "ConfigMap", "data": {"DeviceInfoCfg": info.to_string()},
           "metadata": {"name": format!("mindx-dl-deviceinfo-{node}"), "namespace": "kube-system",
                        "labels": {"mx-consumer-cim": "true"}}})
}

/// GPUs `GPU-0` and so on, of 16,000 MiB and ten slots each.
pub fn hami_node(name: &str, count: usize) -> Value {
    let card = |at| json!({"id": format!("GPU-{at}"), "count": 10, "devmem": 16_000, "devcore": 100, "type": "NVIDIA-T4", "health": true});
    let cards = Value::from_iter((0..count).map(card));
    with(
        device_node(name, GPU, 10 * count),
        "annotations",
        json!({"hami.io/node-nvidia-register": cards}),
    )
}

/// `kind` is `Node` or `HyperNode`. The tiers 1 to 3 are called `rack`, `block` and `spine`.
pub fn hyper_node(
    name: &str,
    tier: usize,
    kind: &str,
    members: impl IntoIterator<Item = impl ToString>,
) -> Value {
    let member = |own: String| json!({"type": kind, "selector": {"exactMatch": {"name": own}}});
    let members = Value::from_iter(members.into_iter().map(|own| member(own.to_string())));
    json!({"apiVersion": "topology.volcano.sh/v1alpha1", "kind": "HyperNode", "metadata": {"name": name},
           "spec": {"tier": tier, "tierName": (["rack", "block", "spine"][tier - 1]), "members": members}})
}

/// A PodGroup that needs all its pods, and the pods `NAME-w-0` and so on, which have these limits.
pub fn device_gang(name: &str, size: usize, limits: Value) -> Vec<Value> {
    let group = json!({"apiVersion": "scheduling.volcano.sh/v1beta1", "kind": "PodGroup",
                       "metadata": {"name": name}, "spec": {"minMember": size}});
    let pod = |index| {
        json!({"apiVersion": "v1", "kind": "Pod",
               "metadata": {"name": format!("{name}-w-{index}"), "annotations": {"scheduling.k8s.io/group-name": name}},
               "spec": {"schedulerName": "volcano", "containers": [{"name": "main", "image": "work", "resources": {"limits": limits}}]}})
    };
    [group].into_iter().chain((0..size).map(pod)).collect()
}

/// Sets a field of the spec of a gang's PodGroup.
pub fn asking(mut gang: Vec<Value>, field: &str, value: Value) -> Vec<Value> {
    gang[0]["spec"][field] = value;
    gang
}
