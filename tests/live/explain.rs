//! `scoria explain` on a live cluster.

use serde_json::{Value, json};

use crate::harness::*;

#[test]
fn it_says_why_a_job_waits_or_where_it_would_go_and_writes_nothing() {
    let cluster = Cluster::take();
    cluster.create_all(&[node("n0", 4), object("Queue", "default").set("/spec/weight", 1)]);
    let owner = json!({
        "apiVersion": "batch.volcano.sh/v1alpha1", "kind": "Job", "name": "train", "uid": "1", "controller": true,
    });
    cluster.create_all(&[
        group("train-1", 1).set("/metadata/ownerReferences", json!([owner])),
        pod("train-worker-0", "train-1", 3),
        pod("lone", "", 1),
        foreign_pod("tenant", "n0", 2),
    ]);
    cluster.create_all(&gang("small", 1, 1));
    let kubeconfig = cluster.kubeconfig(cluster.rbac);
    let explain = |name, code, words: &[&str]| {
        let output =
            scoria().args(["explain", name]).env("KUBECONFIG", &kubeconfig).output().unwrap();
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(code), "{said}");
        assert!(words.iter().all(|word| said.contains(word)), "{said}");
    };

    explain(
        "default/train",
        0,
        &["Job default/train", "Pod train-worker-0 waits", "cpu", "To start:"],
    );
    explain(
        "small",
        0,
        &["goes by the default conf", "is Pending now", "Pod small-0 would go to n0"],
    );
    explain("lone", 0, &["names no PodGroup"]);
    explain("tenant", 0, &["is bound to n0"]);
    explain("a,b=c&d", 2, &["no Job, PodGroup or pod"]);
    explain("absent", 2, &["no Job, PodGroup or pod default/absent in the cluster"]);

    cluster.create(&conf_map("actions: enqueue\ntiers: []"));
    explain("small", 0, &["Add allocate to the conf's actions"]);
    assert!(cluster.audit().iter().all(|call| !call.is_write()));
}

#[test]
fn it_says_what_holds_a_job_that_has_no_pods() {
    let cluster = Cluster::take_with(Rbac::Chart);
    let invalid = job("invalid", 1).set("/spec/minAvailable", 2);
    cluster.create_all(&[node("n0", 4), job("clash", 1), invalid, job("large", 64)]);
    cluster.create(&job("other", 1).set("/spec/schedulerName", "volcanoo"));
    cluster.create(&foreign_pod("clash-w-0", "n0", 1));
    let explain = |name: &str| {
        let mut command = scoria();
        output_of(command.args(["explain", name]).env("KUBECONFIG", cluster.admin_kubeconfig()), "")
    };
    let says = |name, words: &[&str]| words.iter().all(|word| explain(name).contains(word));
    assert!(says("clash", &["Job default/clash, in queue default, is Pending", "no controller"]));
    assert!(says("invalid", &["InvalidSpec", "spec.minAvailable"]));

    let scheduler = cluster.scheduler(&["--controllers"]);
    wait_until("the clash is named", || says("clash", &["PodNameTaken", "clash-w-0"]));
    assert!(!explain("clash").contains("NotEnough"));
    wait_until("the stranger is named", || says("other", &["OtherScheduler", "volcanoo"]));
    assert!(!explain("other").contains("NotEnough"));
    let sample = "scoria_obstructed_jobs 2";
    wait_until(sample, || scheduler.metrics().iter().any(|own| own == sample));
    let is_told = |event: &Value| {
        let about = &event["involvedObject"];
        (&about["kind"], &about["name"]) == (&json!("Job"), &json!("large"))
            && event["reason"] == "PodGroupPending"
            && event["message"].as_str().unwrap().contains("cpu")
    };
    wait_until("the Job has an Event", || cluster.list("Event").iter().any(is_told));
}
