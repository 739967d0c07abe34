//! An update replaces the whole object, yet must lose nothing that others wrote.

use http::Method;
use serde_json::{Value, json};

use crate::harness::*;

const CRDS: [&str; 2] = ["podgroups.scheduling.volcano.sh", "queues.scheduling.volcano.sh"];

fn decorated(object: Value) -> Value {
    let owner = json!({"apiVersion": "example.com/v1", "kind": "Owner", "name": "o", "uid": "u"});
    object
        .label("example.com/team", "vision")
        .annotate("example.com/note", "caf\u{e9} \"quoted\"\n")
        .annotate("kubectl.kubernetes.io/last-applied-configuration", "{}")
        .set("/metadata/finalizers", json!(["example.com/keep"]))
        .set("/metadata/ownerReferences", json!([owner]))
}

/// Gives PodGroups and Queues a field in spec and in status, as a later Volcano might.
fn extend_crds(cluster: &Cluster) {
    for name in CRDS {
        let stored = cluster.kubectl(&["get", "crd", name, "--output=json"], "");
        let mut crd =
            serde_json::from_str::<Value>(&stored).unwrap().set("/metadata", json!({"name": name}));
        for part in ["spec", "status"] {
            let schema = "/spec/versions/0/schema/openAPIV3Schema";
            crd = crd.set(&format!("{schema}/properties/{part}/properties/future/type"), "string");
        }
        cluster.apply(&crd.to_string());
    }
    for kind in ["PodGroup", "Queue"] {
        wait_until("the new field is served", || {
            let trial = cluster.create(&object(kind, "trial").set("/spec/future", "x"));
            cluster.delete(kind, "trial");
            trial["spec"]["future"] == "x"
        });
    }
}

#[test]
fn labels_annotations_finalizers_and_unknown_fields_survive_every_write() {
    Cluster::under_each_rbac(|cluster| {
        extend_crds(cluster);
        let foreign = json!([{"type": "example.com/Checked", "status": "True", "message": "kept"}]);
        let queue = decorated(object("Queue", "team"))
            .set("/spec", json!({"future": "x", "type": "kube"}))
            .set(
                "/status",
                json!({"future": "y", "state": "Open", "reservation": {"nodes": ["n9"]}}),
            );
        let group = decorated(group("a", 1))
            .set("/spec/queue", "team")
            .set("/spec/future", "x")
            .set("/status", json!({"future": "y", "conditions": foreign}));
        let pod = decorated(pod("a-0", "a", 2))
            .set("/spec/containers/0/env", json!([{"name": "TOKEN", "value": "kept"}]))
            .set("/status", json!({"message": "kept", "conditions": foreign}));
        let mut objects = [queue, group, pod];
        cluster.create_all(&objects);
        cluster.patch_status("Queue", "team", &objects[0]["status"]);
        cluster.patch_status("Pod", "a-0", &objects[2]["status"]);
        cluster.create(&node("small", 1));

        // Each object changes once more while the scheduler's first updates are on their way.
        let proxy = cluster.proxy();
        proxy.inject(|call| (call.method == Method::PUT).then_some(Fault::Hold));
        let _scheduler = cluster.scheduler_behind(&proxy, &[]);
        wait_until("an update is on its way", || proxy.count(Fault::Hold) > 0);
        for object in &mut objects {
            cluster.must(Method::PATCH, &path_of(object), &json!({}).label("late", "kept"));
            *object = object.take().label("late", "kept");
        }
        proxy.heal();

        cluster.wait_for_refusal("a-0", "cpu");
        cluster
            .wait_for_object("PodGroup", "a", |group| group.condition("Unschedulable").is_some());
        cluster.create(&node("large", 2));
        cluster.assert_settled();
        cluster.wait_for_object("PodGroup", "a", |group| group["status"]["phase"] == "Running");
        cluster
            .wait_for_object("Queue", "team", |queue| queue["status"]["allocated"]["cpu"] == "2");
        for sent in &objects {
            let stored = cluster.must(Method::GET, &path_of(sent), &Value::Null);
            assert!(contains(&stored, sent), "sent {sent:#}\nstored {stored:#}");
        }
        cluster.install_crds();
    });
}
