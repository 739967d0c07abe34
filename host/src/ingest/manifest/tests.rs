use serde_json::{Value, json};

use super::*;
use crate::ingest::objects::*;

const GI: i64 = 1 << 30;
const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

fn parse(kind: Kind, mut manifest: Value) -> Result<Object, FieldError> {
    manifest["metadata"]["name"] = "a".into();
    parse_json(kind, manifest.to_string().as_bytes(), &mut SpecPool::default())
}

fn try_pod(mut manifest: Value) -> Result<Pod, FieldError> {
    if manifest["spec"].get("containers").is_none() {
        manifest["spec"]["containers"] = json!([{"name": "c"}]);
    }
    let Object::Pod(pod) = parse(Kind::Pod, manifest)? else { panic!("not a pod") };
    Ok(pod)
}

fn spec(spec: Value) -> PodSpec {
    PodSpec::clone(&try_pod(json!({"spec": spec})).unwrap().spec)
}

fn asking(requests: Value) -> Value {
    json!({"name": "c", "resources": {"requests": requests}})
}

fn sidecar(mut container: Value) -> Value {
    container["restartPolicy"] = "Always".into();
    container
}

fn amounts<const N: usize>(amounts: [(&str, i64); N]) -> Quantities {
    amounts.map(|(name, amount)| (name.into(), amount)).into()
}

#[test]
fn null_reads_as_absent() {
    let pod = try_pod(json!({
        "metadata": {"namespace": null, "labels": null, "creationTimestamp": null},
        "spec": {"containers": [{"name": "c", "resources": {"limits": null}, "ports": null}],
                 "affinity": {"nodeAffinity": {REQUIRED: null}, "podAffinity": null},
                 "tolerations": null, "nodeSelector": null, "hostNetwork": null, "priority": null},
        "status": null,
    }));
    let pod = pod.unwrap();
    assert_eq!(pod, try_pod(json!({})).unwrap());
    assert_eq!((&*pod.meta.namespace, pod.phase, pod.node), ("default", PodPhase::Pending, None));
    assert_eq!((&*pod.spec.scheduler, pod.spec.grace_seconds), ("default-scheduler", 30));
    assert_eq!(pod.spec.padded_requests, [100, 200 << 20]);
}

#[test]
fn metadata_keeps_the_controller_and_drops_the_last_applied_manifest() {
    let pod = try_pod(json!({"metadata": {
        "annotations": {"kubectl.kubernetes.io/last-applied-configuration": "secret", "a": 1},
        "deletionTimestamp": "2025-01-01T00:00:00Z",
        "ownerReferences": [{"name": "other"}, {"name": "boss", "controller": true}],
    }}));
    let meta = pod.unwrap().meta;
    assert_eq!(meta.annotations.iter().collect::<Vec<_>>(), [("a", "1")]);
    assert_eq!(meta.owner.unwrap().name, "boss");
    assert!(meta.deleting);
}

#[test]
fn limits_stand_in_for_missing_requests_only() {
    let spec = spec(json!({"containers": [{"resources": {
        "requests": {"cpu": 0}, "limits": {"cpu": 4, "memory": "1Gi", "nvidia.com/gpu": 2}}}]}));
    assert_eq!(spec.requests, amounts([("memory", GI), ("nvidia.com/gpu", 2)]));
    assert_eq!(spec.padded_requests, [0, GI]);
}

#[test]
fn requests_are_summed_before_they_are_rounded() {
    let container = asking(json!({"cpu": 0.1, "memory": "0.1Ki"}));
    let spec = spec(json!({"containers": vec![container; 3]}));
    assert_eq!(spec.requests, amounts([("cpu", 300), ("memory", 308)]));
}

#[test]
fn init_containers_peak_beside_earlier_sidecars() {
    let spec = spec(json!({
        "initContainers": [
            sidecar(asking(json!({"cpu": 1, "memory": "1Gi"}))),
            asking(json!({"cpu": 8, "memory": "1Gi"})),
            sidecar(asking(json!({"cpu": 2}))),
        ],
        "containers": [asking(json!({"cpu": 1, "memory": "4Gi"}))],
        "overhead": {"cpu": "250m"},
    }));
    assert_eq!(spec.requests, amounts([("cpu", 9250), ("memory", 5 * GI)]));
    assert_eq!(spec.padded_requests, [9250, 5 * GI + (200 << 20)]);
}

#[test]
fn pod_level_resources_replace_the_containers() {
    let with = |resources| {
        let containers = [asking(json!({"cpu": 1, "a.io/b": 1}))];
        spec(json!({"containers": containers, "resources": resources})).requests
    };
    assert_eq!(with(json!({"requests": {"cpu": 3}})), amounts([("a.io/b", 1), ("cpu", 3000)]));
    assert_eq!(
        with(json!({"limits": {"cpu": 3, "memory": "1Gi"}})),
        amounts([("a.io/b", 1), ("cpu", 1000), ("memory", GI)])
    );
}

#[test]
fn a_resize_holds_the_larger_request_unless_it_is_infeasible() {
    let with = |reason| {
        let mut status = asking(json!({"cpu": 1, "memory": "2Gi"}));
        status["allocatedResources"] = json!({"cpu": 2});
        let pod = try_pod(json!({
            "spec": {"containers": [asking(json!({"cpu": 4, "memory": "1Gi"}))]},
            "status": {"containerStatuses": [status],
                       "conditions": [{"type": "PodResizePending", "reason": reason}]},
        }));
        pod.unwrap().spec.requests.clone()
    };
    assert_eq!(with("Deferred"), amounts([("cpu", 4000), ("memory", 2 * GI)]));
    assert_eq!(with("Infeasible"), amounts([("cpu", 2000), ("memory", 2 * GI)]));
}

#[test]
fn host_ports_come_from_containers_and_sidecars() {
    let with = |host_network| {
        let port = |number| json!({"ports": [{"hostPort": number, "protocol": "UDP"}]});
        let spec = spec(json!({
            "hostNetwork": host_network,
            "containers": [{"ports": [{"containerPort": 80}]}],
            "initContainers": [port(1), sidecar(port(53))],
        }));
        spec.host_ports
    };
    let port = |port, protocol| HostPort { address: "0.0.0.0".into(), port, protocol };
    assert_eq!(with("no"), [port(53, Protocol::Udp)]);
    assert_eq!(with("yes"), [port(80, Protocol::Tcp), port(53, Protocol::Udp)]);
}

#[test]
fn tolerations_gates_and_claims() {
    let spec = spec(json!({
        "tolerations": [{"operator": "Exists"}, {"key": "a", "operator": "Gt", "value": "1"},
                        {"key": "b", "effect": "NoSchedule"}],
        "schedulingGates": [{"name": "g"}],
        "volumes": [{"name": "d", "persistentVolumeClaim": {"claimName": "data"}},
                    {"name": "e", "ephemeral": {}}, {"name": "f", "emptyDir": {}}],
    }));
    let all = Toleration { key: "".into(), value: None, effect: None };
    let effect = Some(TaintEffect::NoSchedule);
    assert_eq!(
        spec.tolerations,
        [all, Toleration { key: "b".into(), value: Some("".into()), effect }]
    );
    assert_eq!(spec.gates, ["g"]);
    assert_eq!(spec.claims, [Claim::Named("data".into()), Claim::Ephemeral("e".into())]);
}

#[test]
fn label_keys_are_merged_once() {
    let selector = |uid: &str, job: &str, expressions: Value| {
        let term = json!({"topologyKey": "zone", "labelSelector": {"matchExpressions": expressions},
                          "matchLabelKeys": ["job", "absent"], "mismatchLabelKeys": ["team"]});
        let pod = try_pod(json!({
            "metadata": {"uid": uid, "labels": {"job": job, "team": "t"}},
            "spec": {"affinity": {"podAntiAffinity": {REQUIRED: [term]}}},
        }));
        pod.unwrap().spec.affinity_terms[0].selector.clone().unwrap().0
    };
    let expected = [
        selector::single("job", Operator::In, "j"),
        selector::single("team", Operator::NotIn, "t"),
    ];
    let merged = json!([{"key": "job", "operator": "In", "values": ["j"]},
                        {"key": "team", "operator": "NotIn", "values": ["t"]}]);
    assert_eq!(selector("", "j", json!([])), expected);
    assert_eq!(selector("", "j", merged.clone()), expected);
    assert_eq!(selector("uid", "relabelled", merged), expected);
}

#[test]
fn a_template_reads_the_labels_of_each_pod() {
    let spread = json!({"maxSkew": 2, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule",
                        "labelSelector": {}, "matchLabelKeys": ["job"]});
    let template = json!({"spec": {"containers": [{}], "topologySpreadConstraints": [spread]}});
    let template: PodTemplate = serde_json::from_value(template).unwrap();
    assert_eq!(template.label_keys().collect::<Vec<_>>(), ["job"]);
    let spec = template.spec(&[("job", "j")].into_iter().collect()).unwrap();
    let expected = SpreadConstraint {
        required: true,
        topology_key: "zone".into(),
        max_skew: 2,
        min_domains: 1,
        honor_node_affinity: true,
        honor_taints: false,
        selector: Some(LabelSelector(vec![selector::single("job", Operator::In, "j")])),
    };
    assert_eq!((&*spec.scheduler, spec.spread), ("", vec![expected]));
}

#[test]
fn errors_name_the_field() {
    let node_term = |expression| {
        let terms = json!([{"matchExpressions": [expression]}]);
        json!({"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}}})
    };
    let terms = format!("affinity.nodeAffinity.{REQUIRED}.nodeSelectorTerms");
    let requests = |requests| json!({"containers": [{}, asking(requests)]});
    let cases = [
        (requests(json!({"cpu": -1})), "containers[1].resources.requests.cpu".into()),
        (requests(json!({"a.io/gpu": 0.5})), "containers[1].resources.requests.a.io/gpu".into()),
        (json!({"containers": []}), "containers".into()),
        (json!({"priority": "high"}), "priority".into()),
        (json!({"nodeSelector": {"version": 1.10}}), "nodeSelector.version".into()),
        (json!({"affinity": [{"nodeAffinity": {}}]}), "affinity".into()),
        (json!({"preemptionPolicy": "never"}), "preemptionPolicy".into()),
        (json!({"tolerations": [{"value": "a"}]}), "tolerations[0].operator".into()),
        (json!({"tolerations": [{"key": "a", "effect": "No"}]}), "tolerations[0].effect".into()),
        (json!({"affinity": {"nodeAffinity": {REQUIRED: {}}}}), terms.clone()),
        (
            node_term(json!({"key": "a", "operator": "Equals"})),
            format!("{terms}[0].matchExpressions[0].operator"),
        ),
        (
            node_term(json!({"key": "a", "operator": "In"})),
            format!("{terms}[0].matchExpressions[0].values"),
        ),
        (
            json!({"affinity": {"podAffinity": {PREFERRED: [{"weight": 1}]}}}),
            format!("affinity.podAffinity.{PREFERRED}[0].podAffinityTerm.topologyKey"),
        ),
    ];
    for (spec, field) in cases {
        assert_eq!(try_pod(json!({"spec": spec})).unwrap_err().field, format!("spec.{field}"));
    }
    let nameless = parse_unshared(Kind::Node, "{}".as_bytes()).unwrap_err();
    assert_eq!(nameless.to_string(), "metadata.name: is required");
}

#[test]
fn a_node_falls_back_to_its_capacity() {
    let manifest = json!({
        "metadata": {"namespace": "x", "annotations": {"volcano.sh/oversubscription-cpu": "500"}},
        "spec": {"unschedulable": true, "taints": [{"key": "a", "effect": "NoExecute"}]},
        "status": {"capacity": {"cpu": 2, "pods": "110"},
                   "conditions": [{"type": "Ready", "status": "Unknown"}],
                   "images": [{"names": ["a:1", "a:2"], "sizeBytes": 7}]},
    });
    let Ok(Object::Node(node)) = parse(Kind::Node, manifest) else { panic!("not a node") };
    assert_eq!(node.allocatable, amounts([("cpu", 2500), ("pods", 110)]));
    assert!(node.cordoned && node.unready && node.meta.namespace.is_empty());
    assert_eq!(node.taints[0].effect, TaintEffect::NoExecute);
    assert_eq!(node.images, ["a:1", "a:2"].map(|name| Image { name: name.into(), size: 7 }));
}

#[test]
fn a_group_drops_quota_names_and_knows_its_limits() {
    let manifest = json!({"spec": {
        "minMember": 3, "minTaskMember": {"worker": 2, "master": 1},
        "minResources": {"cpu": "3", "requests.cpu": "3", "count/pods": 3},
        "networkTopology": {"mode": "soft", "highestTierAllowed": 1},
        "subGroupPolicy": [{"networkTopology": {"highestTierAllowed": 1}}],
    }, "status": {"phase": "Inqueue"}});
    let Ok(Object::PodGroup(group)) = parse(Kind::PodGroup, manifest) else { panic!("no group") };
    assert_eq!((group.min_member, group.phase), (3, GroupPhase::Inqueue));
    assert_eq!(group.min_task_member, [("master".into(), 1), ("worker".into(), 2)]);
    assert_eq!(group.min_resources, Some(amounts([("cpu", 3000)])));
    assert!(group.topology.is_some_and(|limit| !limit.hard));
    assert_eq!(group.sub_groups[0].topology, TopologyLimit::new(true, Some(1), ""));
}

#[test]
fn a_queue_gets_the_webhooks_defaults() {
    let manifest = json!({"spec": {"weight": 0, "parent": "root",
                                   "capability": {"cpu": 0, "nvidia.com/gpu": 0}}});
    let expected = Queue { capability: amounts([("nvidia.com/gpu", 0)]), ..Queue::named("a") };
    assert_eq!(parse(Kind::Queue, manifest), Ok(Object::Queue(expected)));
    let closed = json!({"spec": {"reclaimable": false}, "status": {"state": "Closing"}});
    let expected = Queue { open: false, reclaimable: false, ..Queue::named("a") };
    assert_eq!(parse(Kind::Queue, closed), Ok(Object::Queue(expected)));
}

#[test]
fn namespaces_and_priority_classes() {
    let namespace = parse(Kind::Namespace, json!({"spec": {"finalizers": []}})).unwrap();
    assert_eq!(namespace.meta().labels.get("kubernetes.io/metadata.name"), Some("a"));
    let manifest = json!({"value": -5, "globalDefault": true, "preemptionPolicy": "Never"});
    let Ok(Object::PriorityClass(class)) = parse(Kind::PriorityClass, manifest) else { panic!() };
    assert_eq!((class.value, class.global_default, class.never_preempts), (-5, true, true));
}
