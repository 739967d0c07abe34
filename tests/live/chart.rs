//! The Helm chart in `deploy/`.

use serde_json::{Value, json};

use crate::harness::*;

fn rendered(kind: &str, arguments: &[&str]) -> Value {
    let objects: Vec<Value> = serde_saphyr::from_multiple(&chart(arguments)).unwrap();
    objects.into_iter().find(|object| object["kind"] == kind).unwrap()
}

#[test]
fn the_chart_applies_with_its_conf() {
    let cluster = Cluster::take();
    let conf = "# \"Quoted\", and: indented.\nactions: allocate\ntiers:\n  - plugins:\n      - name: gang\n";
    let flag = format!("--set-file=conf={}", cluster.new_file("conf", conf).display());
    cluster.apply(&chart(&[&flag]));
    let stored = cluster.get("ConfigMap", &format!("{SYSTEM}/volcano-scheduler-configmap"));
    assert_eq!(stored["data"]["volcano-scheduler.conf"], conf);
}

#[test]
fn the_controllers_and_their_rights_come_and_go_together() {
    for (choice, is_on) in [("auto", true), ("true", true), ("false", false)] {
        let text = chart(&[&format!("--set=controllers={choice}")]);
        let present = ["--controllers", "jobs/status", "secrets"].map(|word| text.contains(word));
        assert_eq!(present, [is_on; 3], "{choice}");
    }
}

#[test]
fn auto_leaves_jobs_to_a_volcano_controller_that_is_installed() {
    let cluster = Cluster::take();
    let labels = json!({"app": "volcano-controller"});
    let template = json!({"metadata": {"labels": labels}, "spec": pod("p", "", 1)["spec"]});
    let spec = json!({"selector": {"matchLabels": labels}, "template": template});
    let flag = format!("--kubeconfig={}", cluster.admin_kubeconfig().display());
    let is_on =
        || chart(&["--dry-run=server", "--take-ownership", &flag]).contains("--controllers");
    assert!(is_on());
    cluster
        .create(&object("Deployment", "any").label("app", "volcano-controller").set("/spec", spec));
    assert!(!is_on());
}

#[test]
fn it_is_not_installed_beside_a_running_volcano_scheduler() {
    let (cluster, labels) = (Cluster::take(), json!({"app": "volcano-scheduler"}));
    let template = json!({"metadata": {"labels": labels}, "spec": pod("p", "", 1)["spec"]});
    let spec = json!({"selector": {"matchLabels": labels}, "template": template});
    cluster
        .create(&object("Deployment", "vc").label("app", "volcano-scheduler").set("/spec", spec));
    let flag = format!("--kubeconfig={}", cluster.admin_kubeconfig().display());
    let flags = ["--dry-run=server", "--take-ownership", &flag];
    let refusal = String::from_utf8(helm_template().args(flags).output().unwrap().stderr).unwrap();
    assert!(refusal.contains("scale deployment vc --replicas=0"), "{refusal}");
    assert!(chart(&[&flags[..], &["--set=extraArgs={--dry-run}"]].concat()).contains("--dry-run"));
    cluster.patch("Deployment", "vc", &json!({"spec": {"replicas": 0}}));
    assert!(chart(&flags).contains("kind: Deployment"));
}

#[test]
fn its_pod_meets_the_restricted_pod_security_standard() {
    let cluster = Cluster::take();
    let strict = object("Namespace", "strict");
    cluster.create(&strict.label("pod-security.kubernetes.io/enforce", "restricted"));
    let spec = rendered("Deployment", &[])["spec"]["template"]["spec"].take();
    let pod = object("Pod", "scoria").set("/metadata/namespace", "strict").set("/spec", spec);
    let stored = cluster.create(&pod);
    assert_eq!(stored["spec"]["containers"][0]["securityContext"]["readOnlyRootFilesystem"], true);
}

#[test]
fn its_replicas_schedule_with_its_arguments_rights_and_probes() {
    let cluster = Cluster::take_with(Rbac::Chart);
    let deployment = rendered("Deployment", &[]);
    let container = &deployment["spec"]["template"]["spec"]["containers"][0];
    let flags: Vec<&str> =
        container["args"].as_array().unwrap().iter().flat_map(Value::as_str).collect();
    assert_eq!(deployment["spec"]["replicas"], 2);
    let replicas = [cluster.scheduler(&flags), cluster.scheduler(&flags)];

    // A standby that never became ready would stall every rollout.
    for (replica, probe) in
        replicas.iter().flat_map(|r| [(r, "livenessProbe"), (r, "readinessProbe")])
    {
        let path = container[probe]["httpGet"]["path"].as_str().unwrap();
        wait_until(&format!("{path} answers"), || matches!(replica.health(path), Some((200, _))));
    }
    cluster.create(&node("n0", 2));
    cluster.create_all(&gang("a", 2, 1));
    cluster.assert_settled();
    assert!(cluster.find("Lease", &format!("{SYSTEM}/volcano")).is_some());
}

#[test]
fn job_reports_add_a_flag_a_volume_and_rights_only_if_asked_for() {
    let cluster = Cluster::take();
    assert!(!chart(&[]).contains("reports"));
    let claim = "--set=jobReports.logVolume.persistentVolumeClaim.claimName=logs";
    for (flags, source) in [(&[][..], "emptyDir"), (&[claim][..], "persistentVolumeClaim")] {
        let flags = [flags, &["--set=jobReports.enabled=true"]].concat();
        let spec = rendered("Deployment", &flags)["spec"]["template"]["spec"].take();
        let stored = cluster.create(&object("Pod", &source.to_lowercase()).set("/spec", spec));
        let expected = json!({
            "volumes": [{"name": "job-log"}],
            "containers": [{
                "args": ["--job-reports=true"],
                "volumeMounts": [{"name": "job-log", "mountPath": "/var/log/mindx-dl/clusterd"}],
            }],
        });
        assert!(contains(&stored["spec"], &expected), "{stored:#}");
        assert!(stored["spec"]["volumes"][0][source].is_object(), "{stored:#}");
    }
}
