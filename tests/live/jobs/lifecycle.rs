//! A Job's objects, status and edits.

use std::time::Duration;

use super::*;

#[test]
fn pods_have_the_whole_template_and_the_job_runs_to_its_deletion() {
    let cluster = cluster();
    let template = json!({
        "metadata": {"labels": {"team": "a"}, "annotations": {"note": "\"quoted\"\n$(HOME)"}},
        "spec": {
            "restartPolicy": "Never",
            "securityContext": {"runAsUser": 7},
            "volumes": [{"name": "shm", "emptyDir": {"medium": "Memory"}}],
            "containers": [{
                "name": "main", "image": "work", "args": ["--lr", "0.1"], "env": [{"name": "A", "value": "b"}],
                "resources": {"limits": {"cpu": "1500m"}}, "volumeMounts": [{"name": "shm", "mountPath": "/dev/shm"}],
            }],
        },
    });
    let claim =
        json!({"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Gi"}}});
    let job = job("j", 2).set("/spec/tasks/0/template", template.clone());
    let job = job.set("/spec/volumes", json!([{"mountPath": "/out", "volumeClaim": claim}]));
    let job = cluster.create(&job.set("/spec/ttlSecondsAfterFinished", 1).label("team", "b"));
    let (_scheduler, kubelet) = (cluster.scheduler(CONTROLLERS), cluster.kubelet());

    let pod = cluster.wait_for_object("Pod", "j-w-1", |_| true);
    assert!(contains(&pod, &template), "{pod:#}");
    assert_eq!(pod["metadata"]["ownerReferences"][0]["uid"], uid(&job));
    let group =
        cluster.get("PodGroup", pod["metadata"]["annotations"][GROUP_ANNOTATION].as_str().unwrap());
    let spec = json!({"minMember": 2, "minTaskMember": {"w": 2}, "minResources": {"cpu": "3"}, "queue": "default"});
    assert!(
        contains(&group, &json!({"metadata": {"labels": {"team": "b"}}, "spec": spec})),
        "{group:#}"
    );
    let made = pod["spec"]["volumes"][1]["persistentVolumeClaim"]["claimName"].as_str().unwrap();
    assert_eq!(pod["spec"]["containers"][0]["volumeMounts"][1]["mountPath"], "/out");
    assert!(contains(&cluster.get("PersistentVolumeClaim", made)["spec"], &claim));

    // The part of the storage controller.
    let volume = json!({"accessModes": ["ReadWriteMany"], "capacity": {"storage": "1Gi"}, "hostPath": {"path": "/v"}});
    cluster.create(&object("PersistentVolume", "v").set("/spec", volume));
    let bound =
        json!({"spec": {"volumeName": "v"}}).annotate("pv.kubernetes.io/bind-completed", "yes");
    cluster.patch("PersistentVolumeClaim", made, &bound);
    let status = cluster.wait_for_phase("j", "Running")["status"].take();
    assert_eq!(status["taskStatusCount"], json!({"w": {"phase": {"Running": 2}}}));
    assert_eq!([&status["running"], &status["minAvailable"], &status["retryCount"]], [2, 2, 0]);

    ["j-w-0", "j-w-1"].iter().for_each(|pod| kubelet.finish(pod, 0));
    assert_eq!(history(&cluster.wait_for_phase("j", "Completed")), "Pending Running Completed");
    for (kind, name) in
        [("Job", "j"), ("PodGroup", group.name()), ("Pod", "j-w-0"), ("Pod", "j-w-1")]
    {
        cluster.wait_until_gone(kind, name);
    }
    cluster.assert_sound();
}

#[test]
fn scaling_changes_the_pods_the_group_and_the_hosts_but_not_the_keys() {
    let cluster = cluster();
    let evicted = json!([{"event": "PodEvicted", "action": "AbortJob"}]);
    let sized = |replicas| {
        job("j", replicas)
            .set("/spec/plugins", json!({"svc": [], "ssh": []}))
            .set("/spec/policies", evicted.clone())
    };
    cluster.create(&sized(2));
    let (_scheduler, _kubelet) = (cluster.scheduler(CONTROLLERS), cluster.kubelet());
    cluster.wait_for_phase("j", "Running");
    let (first, keys) = (cluster.get("Pod", "j-w-0"), cluster.get("Secret", "j-ssh"));
    for replicas in [3, 1] {
        cluster.patch("Job", "j", &sized(replicas));
        let settled = json!({"state": {"phase": "Running"}, "running": replicas, "terminating": 0});
        cluster.wait_for_object("Job", "j", |job| contains(&job["status"], &settled));
        cluster.wait_for_object("ConfigMap", "j-svc", |map| {
            map["data"]["VC_W_NUM"] == format!("{replicas}")
        });
        wait_until("the group has that size", || {
            cluster.list("PodGroup")[0]["spec"]["minMember"] == replicas
        });
        assert_eq!(cluster.names("Pod").len(), replicas);
    }
    let secret = cluster
        .wait_for_object("Secret", "j-ssh", |own| own["data"]["config"] != keys["data"]["config"]);
    assert_eq!(secret["data"]["id_rsa"], keys["data"]["id_rsa"]);
    assert_eq!(uid(&cluster.get("Pod", "j-w-0")), uid(&first));

    // With nothing left to change, nothing is written.
    let writes = || cluster.audit().iter().filter(|request| request.is_write()).count();
    wait_until("the writes stop", || {
        let before = writes();
        std::thread::sleep(Duration::from_millis(1500));
        writes() == before
    });
    cluster.assert_sound();
}

#[test]
fn policies_read_exit_codes_restarts_and_readiness_from_pods() {
    let cluster = cluster();
    let with = |name, policy| job(name, 1).set("/spec/tasks/0/policies", json!([policy]));
    let second = job("", 1)["spec"]["tasks"][0]
        .take()
        .set("/name", "next")
        .set("/dependsOn/name", json!(["w"]));
    let chain = job("chain", 1);
    let tasks = json!([chain["spec"]["tasks"][0], second]);
    cluster.create_all(&[
        with("code", json!({"exitCode": 7, "action": "TerminateJob"})),
        with("loop", json!({"event": "TaskFailed", "action": "AbortJob"}))
            .set("/spec/tasks/0/maxRetry", 2),
        job("some", 2).set("/spec/minSuccess", 1),
        chain.set("/spec/tasks", tasks),
    ]);
    let _scheduler = cluster.scheduler(CONTROLLERS);
    cluster.wait_for_bound(5);
    let report = |pod, phase, container: Value| {
        let containers = [container.set("/name", "main")];
        cluster.patch_status("Pod", pod, &json!({"phase": phase, "containerStatuses": containers}));
    };
    report("chain-w-0", "Running", json!({"ready": false}));
    report("code-w-0", "Failed", json!({"state": {"terminated": {"exitCode": 7}}}));
    report("loop-w-0", "Running", json!({"restartCount": 2}));
    report("some-w-0", "Succeeded", json!({}));
    report("some-w-1", "Running", json!({}));
    let _kubelet = cluster.kubelet();
    for (job, phase) in [("code", "Terminated"), ("loop", "Aborted"), ("some", "Completed")] {
        cluster.wait_for_phase(job, phase);
    }
    cluster.wait_for_complaint("code", "TerminateJob on PodFailed of pod code-w-0");
    assert_eq!(cluster.find("Pod", "chain-next-0"), None);
    report("chain-w-0", "Running", json!({"ready": true}));
    cluster.wait_for_phase("chain", "Running");
    cluster.assert_sound();
}

#[test]
fn an_invalid_job_gets_no_pods_and_names_the_field_until_it_is_mended() {
    let cluster = cluster();
    let task = job("", 1)["spec"]["tasks"][0].take();
    let misnamed =
        task.clone().set("/name", "bad").set("/template/spec/containers/0/name", "Not_A_Label");
    let cases = [
        (job("large", 1).set("/spec/minAvailable", 2), "spec.minAvailable"),
        (job("huge", 2_000_000_000), "spec.tasks: a Job may have at most 150000"),
        (job("lost", 1).set("/spec/queue", "nowhere"), "spec.queue"),
        (job("ray", 1).set("/spec/plugins/ray", json!([])), "spec.plugins.ray"),
        (job("a.b", 1).set("/spec/plugins/svc", json!([])), "spec.plugins.svc"),
        (job("one", 1).set("/spec/tasks", json!([misnamed])), "spec.tasks[0].template"),
        (job("two", 1).set("/spec/tasks", json!([task, misnamed])), "spec.tasks[1].template"),
    ];
    let (_scheduler, _kubelet) = (cluster.scheduler(CONTROLLERS), cluster.kubelet());
    cases.iter().for_each(|(job, _)| _ = cluster.create(job));
    for (job, field) in &cases {
        assert_eq!(state(&cluster.wait_for_complaint(job.name(), field))["phase"], "Pending");
    }
    assert_eq!(cluster.names("Pod"), [""; 0]);

    cluster.patch("Job", "large", &json!({"spec": {"minAvailable": 1}}));
    cluster.patch("Job", "two", &job("two", 1));
    cluster.create(&object("Queue", "nowhere"));
    for job in ["large", "two", "lost"] {
        assert_eq!(state(&cluster.wait_for_phase(job, "Running"))["message"], Value::Null);
    }

    // A bad edit costs a running Job none of its pods.
    let pod = cluster.get("Pod", "large-w-0");
    cluster.patch("Job", "large", &json!({"spec": {"minAvailable": 9}}));
    assert_eq!(state(&cluster.wait_for_complaint("large", "9 > 1"))["phase"], "Running");
    cluster.patch("Job", "large", &json!({"spec": {"minAvailable": 1}}));
    cluster.wait_for_object("Job", "large", |job| state(job)["message"].is_null());
    assert_eq!(uid(&cluster.get("Pod", "large-w-0")), uid(&pod));
}

#[test]
fn a_jobs_topology_and_partitions_reach_its_group() {
    let cluster = cluster();
    let limit = |tier| json!({"mode": "hard", "highestTierAllowed": tier});
    let partitions = json!({"totalPartitions": 2, "partitionSize": 2, "minPartitions": 1, "networkTopology": limit(1)});
    cluster.create(
        &job("j", 4)
            .set("/spec/networkTopology", limit(2))
            .set("/spec/tasks/0/partitionPolicy", partitions),
    );
    let _scheduler = cluster.scheduler(CONTROLLERS);
    let spec = wait_for("it has a group", || cluster.list("PodGroup").pop())["spec"].take();
    let policy = json!({
        "name": "w", "subGroupSize": 2, "minSubGroups": 1, "networkTopology": limit(1),
        "labelSelector": {"matchLabels": {"volcano.sh/task-spec": "w"}}, "matchLabelKeys": ["volcano.sh/partition-id"],
    });
    assert_eq!([&spec["networkTopology"], &spec["subGroupPolicy"]], [&limit(2), &json!([policy])]);
    cluster.assert_sound();
}
