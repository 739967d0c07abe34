//! The gang benchmark, with volumes.

use serde_json::{Value, json};

use crate::process::Inputs;
use crate::workloads::{self, Format, NODES, Rule};

fn object(api_version: &str, kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec})
}

/// Every pod mounts one bound claim, and every node has an attach limit.
pub fn shared_claim() {
    let limits = (0..NODES).map(|index| {
        let drivers = json!({"drivers": [{"name": "files", "allocatable": {"count": 16}}]});
        object("storage.k8s.io/v1", "CSINode", &workloads::node_name(index), drivers)
    });
    let volume = object(
        "v1",
        "PersistentVolume",
        "data",
        json!({"csi": {"driver": "files", "volumeHandle": "data"}}),
    );
    let mut claim = object("v1", "PersistentVolumeClaim", "data", json!({"volumeName": "data"}));
    claim["metadata"]["namespace"] = "training".into();
    claim["metadata"]["annotations"]["pv.kubernetes.io/bind-completed"] = "yes".into();
    let jobs = workloads::gangs(Rule::None).map(|mut object| {
        if object["kind"] == "Pod" {
            object["spec"]["volumes"] =
                json!([{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]);
        }
        object
    });
    let objects = workloads::cluster().chain(limits).chain([volume, claim]).chain(jobs);
    let inputs = Inputs::write("claim", Format::Json, objects);
    crate::rate("gangs that share a bound claim", &inputs, 50_000, "none");
}
