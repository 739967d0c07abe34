//! Claims that wait for their first consumer. The test plays the provisioner.

use serde_json::{Value, json};

use crate::harness::*;

const CLAIM: &str = "PersistentVolumeClaim";
const SELECTED: &str = "volume.kubernetes.io/selected-node";
const ZONE: &str = "topology.kubernetes.io/zone";

fn delaying_class() -> Value {
    object("StorageClass", "delayed")
        .set("/provisioner", "disk.example.com")
        .set("/volumeBindingMode", "WaitForFirstConsumer")
}

fn storage(field: &str) -> Value {
    json!({"accessModes": ["ReadWriteOnce"], "storageClassName": "delayed"}).set(field, "1Gi")
}

fn wait_for_selection(cluster: &Cluster, claim: &str) -> String {
    let selected =
        |claim: &Value| claim["metadata"]["annotations"][SELECTED].as_str().map(String::from);
    wait_for(&format!("{claim} has a node"), || selected(&cluster.get(CLAIM, claim)))
}

fn provision(cluster: &Cluster, claim: &str, zone: &str) {
    let term = json!({"matchExpressions": [{"key": ZONE, "operator": "In", "values": [zone]}]});
    let spec = storage("/capacity/storage")
        .set("/csi", json!({"driver": "disk.example.com", "volumeHandle": claim}))
        .set("/nodeAffinity/required/nodeSelectorTerms", json!([term]));
    cluster.create(&object("PersistentVolume", claim).set("/spec", spec));
    let bound =
        json!({"spec": {"volumeName": claim}}).annotate("pv.kubernetes.io/bind-completed", "yes");
    cluster.patch(CLAIM, claim, &bound);
}

fn wait_for_event(cluster: &Cluster, pod: &str, text: &str) {
    wait_until(&format!("{pod} is told {text:?}"), || {
        let says = |event: &Value| event["message"].as_str().is_some_and(|own| own.contains(text));
        cluster
            .list("Event")
            .iter()
            .any(|event| event["involvedObject"]["name"] == pod && says(event))
    });
}

#[test]
fn a_gang_keeps_its_room_and_is_bound_once_all_its_volumes_are_within_reach() {
    Cluster::under_each_rbac(|cluster| {
        cluster.create_all(&["n0", "n1"].map(|name| node(name, 2).label(ZONE, name)));
        cluster.create(&delaying_class());
        cluster.create(&group("a", 2));
        for name in ["a-0", "a-1"] {
            let claim = object(CLAIM, name).set("/spec", storage("/resources/requests/storage"));
            cluster.create(&claim.label("team", "vision").annotate("example.com/note", "kept"));
            let volume = json!({"name": "data", "persistentVolumeClaim": {"claimName": name}});
            cluster.create(&pod(name, "a", 2).set("/spec/volumes", json!([volume])));
        }
        let _scheduler = cluster.scheduler(&[]);
        let chosen = ["a-0", "a-1"].map(|claim| wait_for_selection(cluster, claim));
        assert_eq!(chosen, ["n0", "n1"]);
        let written = &cluster.get(CLAIM, "a-0")["metadata"];
        assert_eq!(
            [&written["labels"]["team"], &written["annotations"]["example.com/note"]],
            ["vision", "kept"]
        );
        assert_eq!(written["finalizers"], json!(["kubernetes.io/pvc-protection"]));

        cluster.create_all(&gang("b", 1, 1));
        cluster.wait_for_refusal("b-0", "cpu");
        cluster.delete("Pod", "b-0");

        cluster.patch(CLAIM, "a-1", &json!({"metadata": {"annotations": {SELECTED: null}}}));
        wait_for_event(cluster, "a-0", "claim a-1 could not be provisioned");
        assert_eq!(wait_for_selection(cluster, "a-1"), "n1");
        assert!(cluster.placements().is_empty());

        // Each volume is made in the other pod's zone.
        provision(cluster, "a-0", "n1");
        provision(cluster, "a-1", "n0");
        assert_eq!(["a-0", "a-1"].map(|pod| cluster.wait_for_node(pod)), ["n1", "n0"]);
        wait_for_event(cluster, "a-0", "no longer pass the filters");
        cluster.assert_sound();
    });
}

#[test]
fn a_gang_that_shares_a_claim_spans_nodes() {
    let cluster = Cluster::take();
    cluster.create_all(&["n0", "n1"].map(|name| node(name, 2).label(ZONE, "east")));
    cluster.create(&delaying_class());
    cluster.create(&object(CLAIM, "shared").set("/spec", storage("/resources/requests/storage")));
    cluster.create(&group("a", 2));
    let volumes = json!([{"name": "data", "persistentVolumeClaim": {"claimName": "shared"}}]);
    cluster.create_all(
        &["a-0", "a-1"].map(|name| pod(name, "a", 2).set("/spec/volumes", volumes.clone())),
    );
    let _scheduler = cluster.scheduler(&[]);
    assert_eq!(wait_for_selection(&cluster, "shared"), "n0");
    provision(&cluster, "shared", "east");
    cluster.assert_settled();
}
