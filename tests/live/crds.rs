//! The definitions that `scoria crds` prints.

use http::{Method, StatusCode};
use serde_json::{Value, json};

use crate::harness::*;

#[test]
fn every_field_of_every_kind_is_stored() {
    let cluster = Cluster::take();
    let samples: Vec<Value> = serde_saphyr::from_multiple(include_str!("crds.yaml")).unwrap();
    assert_eq!(samples.len(), 6);
    for sample in samples {
        let mut stored = cluster.create(&sample);
        let kind = sample["kind"].as_str().unwrap();
        if ["Job", "Queue", "HyperNode"].contains(&kind) {
            assert_eq!(stored["status"], Value::Null, "a {kind}'s status is a subresource");
            stored = cluster.patch_status(kind, sample.name(), &sample["status"]);
        }
        assert!(contains(&stored, &sample), "sent {sample:#}\nstored {stored:#}");
    }
    let listed = cluster.kubectl(&["get", "vcjob,pg,q,hn,numatopo", "--output=name"], "");
    assert_eq!(listed.lines().filter(|line| line.ends_with("/full")).count(), 5, "{listed}");
}

#[test]
fn missing_and_null_fields_get_their_defaults() {
    let cluster = Cluster::take();
    let spec = |kind, spec| cluster.create(&object(kind, "a").set("/spec", spec))["spec"].take();
    assert_eq!(spec("Job", json!({"queue": null})), json!({"queue": "default", "maxRetry": 3}));
    assert_eq!(spec("Queue", json!({})), json!({"weight": 1, "dequeueStrategy": "traverse"}));
    assert_eq!(
        spec("PodGroup", json!({"networkTopology": {}, "subGroupPolicy": [{}]})),
        json!({
            "queue": "default",
            "networkTopology": {"mode": "hard"},
            "subGroupPolicy": [{"subGroupSize": 1, "minSubGroups": 0}],
        })
    );
}

#[test]
fn plain_mistakes_are_refused_by_field() {
    let cluster = Cluster::take();
    let queue = cluster.create(&object("Queue", "a"));
    for (spec, field) in [
        (json!({"weight": 0}), "spec.weight"),
        (json!({"capability": {"memory": "1Gb"}}), "spec.capability.memory"),
        (json!({"dequeueStrategy": "lifo"}), "spec.dequeueStrategy"),
    ] {
        let (status, answer) =
            cluster.send(Method::PATCH, &path_of(&queue), &json!({"spec": spec}));
        assert_eq!(status, StatusCode::UNPROCESSABLE_ENTITY);
        assert_eq!(answer["details"]["causes"][0]["field"], field);
    }
}
