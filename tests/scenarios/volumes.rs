//! Pods with PersistentVolumeClaims.

use crate::manifests::*;
use crate::support::*;

const ZONE: &str = "topology.kubernetes.io/zone";
const BOUND: &str = "pv.kubernetes.io/bind-completed: 'yes'";
const STORAGE: &str = "storage.k8s.io/v1";

/// The nodes `east` and `west`, each in the zone of its name.
fn zones() -> String {
    let node = |name| Node::new(name, 8).labels(&format!("{ZONE}: {name}")).yaml();
    ["east", "west"].map(node).join("\n---\n")
}

fn claim(name: &str, metadata: &str, fields: &str) -> String {
    object("v1", "PersistentVolumeClaim", name, metadata, fields)
}

fn volume(name: &str, metadata: &str, spec: &str) -> String {
    let spec = format!("spec: {{csi: {{driver: disk, volumeHandle: {name}}}, {spec}}}");
    object("v1", "PersistentVolume", name, metadata, &spec)
}

/// A claim that is bound to a volume of the same name. `spec` goes in the claim.
fn bound(name: &str, spec: &str) -> String {
    claim(
        name,
        &format!("annotations: {{{BOUND}}}"),
        &format!("spec: {{volumeName: {name}, {spec}}}"),
    )
}

fn delaying_class(name: &str, metadata: &str, fields: &str) -> String {
    object(
        STORAGE,
        "StorageClass",
        name,
        metadata,
        &format!("volumeBindingMode: WaitForFirstConsumer, {fields}"),
    )
}

fn user(name: &str, claim: &str) -> Pod {
    Pod::new(name, 1)
        .spec(&format!("volumes: [{{name: v, persistentVolumeClaim: {{claimName: {claim}}}}}]"))
}

fn in_zone(zone: &str) -> String {
    let term = format!("{{matchExpressions: [{{key: {ZONE}, operator: In, values: [{zone}]}}]}}");
    format!("nodeAffinity: {{required: {{nodeSelectorTerms: [{term}]}}}}")
}

#[test]
fn a_claim_that_cannot_be_used_says_why() {
    let cases = [
        ("absent", "persistentvolumeclaim \"absent\" not found"),
        ("lost", "bound to non-existent persistentvolume \"gone\""),
        ("leaving", "is being deleted"),
        ("immediate", "pod has unbound immediate PersistentVolumeClaims"),
        ("half-bound", "pod has unbound immediate PersistentVolumeClaims"),
        ("dangling", "bound to non-existent pv(s)"),
        ("local", "Scoria does not bind pre-made volumes"),
    ];
    let mut documents = vec![
        zones(),
        claim("lost", "", "spec: {volumeName: gone}, status: {phase: Lost}"),
        claim("leaving", "deletionTimestamp: '2026-01-01T00:00:00Z'", ""),
        claim("immediate", "", ""),
        claim("half-bound", "", "spec: {volumeName: half-bound, storageClassName: local}"),
        bound("dangling", ""),
        claim("local", "", "spec: {storageClassName: local}"),
        delaying_class("local", "", "provisioner: kubernetes.io/no-provisioner"),
    ];
    documents.extend(cases.map(|(name, _)| user(name, name).yaml()));
    let report = simulate(&documents);
    for (name, cause) in cases {
        assert_mentions(message(report.pod(name)), &[cause]);
        assert_eq!(report.pod(name)["reason"], "Rejected", "{name}");
    }
}

#[test]
fn a_pod_follows_its_volume_and_starts_when_the_claim_is_bound() {
    let later = format!("annotations: {{{BOUND}, {}}}", submit_at(30));
    let report = simulate(&[
        zones(),
        claim("late", "", ""),
        claim("late", &later, "spec: {volumeName: late}"),
        volume("late", "", &in_zone("west")),
        bound("zonal", ""),
        volume("zonal", &format!("labels: {{{ZONE}: north__west}}"), ""),
        bound("other", ""),
        volume("other", "", &in_zone("east")),
        user("a", "late").yaml(),
        user("b", "zonal").yaml(),
        user("c", "other").yaml(),
    ]);
    assert_eq!(["a", "b", "c"].map(|pod| report.node_of(pod).unwrap()), ["west", "west", "east"]);
    assert_eq!(report.bound_at(["a", "b"]), [Some(30), Some(0)]);
}

#[test]
fn a_delayed_claim_keeps_to_its_topologies_and_its_selected_node() {
    let default = "annotations: {storageclass.kubernetes.io/is-default-class: 'true'}";
    let topology = format!(
        "allowedTopologies: [{{matchLabelExpressions: [{{key: {ZONE}, values: [west]}}]}}]"
    );
    let selected = "annotations: {volume.kubernetes.io/selected-node: west}";
    let report = simulate(&[
        zones(),
        delaying_class("western", default, &format!("provisioner: disk, {topology}")),
        delaying_class("any", "", "provisioner: disk"),
        claim("by-default", "", ""),
        claim("chosen", selected, "spec: {storageClassName: any}"),
        user("a", "by-default").yaml(),
        user("b", "chosen").yaml(),
    ]);
    assert_eq!(report.nodes_of(""), ["west", "west"]);
}

#[test]
fn an_ephemeral_volume_needs_a_claim_that_its_pod_owns() {
    let owner = "ownerReferences: [{apiVersion: v1, kind: Pod, name: a, controller: true}]";
    let ephemeral = |name| Pod::new(name, 1).spec("volumes: [{name: v, ephemeral: {}}]").yaml();
    let report = simulate(&[
        zones(),
        delaying_class("any", "", "provisioner: disk"),
        claim("a-v", owner, "spec: {storageClassName: any}"),
        claim("b-v", owner, "spec: {storageClassName: any}"),
        ephemeral("a"),
        ephemeral("b"),
    ]);
    assert_eq!(report.bound(["a", "b"]), [1, 0]);
    assert_mentions(message(report.pod("b")), &["\"b-v\" was not created for the pod"]);
}

#[test]
fn attach_limits_count_distinct_volumes_until_their_last_user_ends() {
    let report = simulate(&[
        node("n1", 16, ""),
        object(
            STORAGE,
            "CSINode",
            "n1",
            "",
            "spec: {drivers: [{name: disk, allocatable: {count: 2}}]}",
        ),
        delaying_class("any", "", "provisioner: disk"),
        bound("shared", ""),
        volume("shared", "", ""),
        claim("fresh", "", "spec: {storageClassName: any}"),
        claim("third", "", "spec: {storageClassName: any}"),
        user("a", "shared").run_for(10).times(3),
        user("b", "fresh").submit_at(1).yaml(),
        user("c", "third").submit_at(2).yaml(),
        user("d", "shared").submit_at(3).run_for(20).yaml(),
    ]);
    assert_eq!(report.bound_at(["a-2", "b", "c", "d"]), [0, 1, 23, 3].map(Some));
}

#[test]
fn an_exclusive_claim_serves_one_pod_at_a_time() {
    let report = simulate(&[
        zones(),
        bound("data", "accessModes: [ReadWriteOncePod]"),
        volume("data", "", ""),
        user("a", "data").run_for(10).yaml(),
        user("b", "data").submit_at(1).yaml(),
        user("c", "data").submit_at(2).yaml(),
    ]);
    assert_eq!(report.bound_at(["a", "b", "c"]), [Some(0), Some(10), None]);
    assert_mentions(message(report.pod("c")), &["ReadWriteOncePod"]);
}

#[test]
fn a_claim_serves_only_its_own_namespace() {
    let report = simulate(&[
        zones(),
        bound("data", ""),
        volume("data", "", ""),
        user("a", "data").yaml(),
        user("b", "data").metadata("namespace: other").yaml(),
    ]);
    assert_eq!(report.bound(["a", "b"]), [1, 0]);
}
