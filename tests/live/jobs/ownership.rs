//! What the controllers leave alone.

use http::Method;

use super::*;

#[test]
fn only_a_leader_that_was_asked_to_runs_jobs() {
    let cluster = cluster();
    let holder = json!({"holderIdentity": "another", "leaseDurationSeconds": 3600});
    cluster.create(
        &object("Lease", "volcano").set("/metadata/namespace", SYSTEM).set("/spec", holder),
    );
    cluster.create_all(&[job("j", 1), pod("plain", "", 1).set("/metadata/annotations", json!({}))]);
    let flags = [&["--controllers", "--dry-run"][..], &["--controllers", "--leader-elect"], &[]];
    let schedulers = flags.map(|flags| cluster.scheduler(flags));
    schedulers.iter().for_each(Scheduler::wait_until_ready);
    cluster.wait_for_refusal("plain", "names no PodGroup");
    assert_eq!(
        (cluster.names("PodGroup").len(), &cluster.get("Job", "j")["status"]),
        (0, &Value::Null)
    );

    let [_dry, _standby, without] = schedulers;
    drop(without);
    cluster.patch("Lease", &format!("{SYSTEM}/volcano"), &json!({"spec": {"holderIdentity": ""}}));
    cluster.wait_for_bound(2);
    cluster.assert_sound();
}

#[test]
fn strangers_objects_of_the_same_names_are_left_as_they_are() {
    let cluster = cluster();
    let service = object("Service", "j").set("/spec/clusterIP", "None");
    let namesake = foreign_pod("j-w-0", "n0", 1).label("volcano.sh/job-name", "j");
    let strangers =
        [object("ConfigMap", "j-svc"), namesake, service].map(|own| cluster.create(&own));
    let job = cluster.create(&job("j", 1).set("/spec/plugins/svc", json!([])));
    let _scheduler = cluster.scheduler(CONTROLLERS);
    cluster.wait_for_complaint("j", "spec.plugins.svc: the ConfigMap j-svc exists");
    assert_eq!(cluster.get("ConfigMap", "j-svc"), strangers[0]);
    cluster.delete("ConfigMap", "j-svc");
    cluster.wait_for_complaint("j", "its pod j-w-0 cannot be made");

    cluster.create(&command("stop", "TerminateJob", &job));
    cluster.wait_for_phase("j", "Terminated");
    cluster.wait_until_gone("NetworkPolicy", "j");
    cluster.wait_for_object("Job", "j", |job| {
        job["status"]["controlledResources"]["plugin-svc"].is_null()
    });
    assert_eq!([cluster.get("Pod", "j-w-0"), cluster.get("Service", "j")], strangers[1..]);
    cluster.assert_sound();
}

#[test]
fn a_job_made_again_under_its_old_name_inherits_nothing() {
    let cluster = cluster();
    let manifest = job("j", 2).set("/spec/plugins/ssh", json!([]));
    let old = cluster.create(&manifest);
    let (scheduler, _kubelet) = (cluster.scheduler(CONTROLLERS), cluster.kubelet());
    cluster.create(&command("again", "RestartJob", &old));
    cluster.wait_for_object("Job", "j", |job| {
        job["status"]["retryCount"] == 1 && state(job)["phase"] == "Running"
    });
    let keys = cluster.get("Secret", "j-ssh");

    drop(scheduler);
    cluster.delete("Job", "j");
    cluster.create(&command("late", "TerminateJob", &old));
    let new = cluster.create(&manifest);
    let _scheduler = cluster.scheduler(CONTROLLERS);
    let job = cluster.wait_for_phase("j", "Running");
    assert_eq!(
        (history(&job), &job["status"]["retryCount"]),
        ("Pending Running".into(), &json!(0))
    );
    let secret = cluster.get("Secret", "j-ssh");
    assert_ne!(secret["data"]["id_rsa"], keys["data"]["id_rsa"]);
    let objects = [cluster.list("Pod"), cluster.list("PodGroup"), vec![secret]].concat();
    let owners = objects.iter().map(|own| &own["metadata"]["ownerReferences"][0]["uid"]);
    assert_eq!(owners.collect::<Vec<_>>(), [uid(&new); 4]);
    cluster.assert_sound();
}

#[test]
fn pods_that_were_cut_loose_outlive_their_job() {
    let cluster = cluster();
    cluster.create(&job("j", 2));
    let (_scheduler, _kubelet) = (cluster.scheduler(CONTROLLERS), cluster.kubelet());
    let job = cluster.wait_for_phase("j", "Running");
    // The garbage collector's part, except that it overlooks one pod.
    cluster.must(Method::DELETE, &path_of(&job), &json!({"propagationPolicy": "Orphan"}));
    cluster.patch("Pod", "j-w-0", &json!({"metadata": {"ownerReferences": null}}));
    cluster.patch("Job", "j", &json!({"metadata": {"finalizers": null}}));
    cluster.wait_until_gone("Pod", "j-w-1");
    assert_eq!(cluster.get("Pod", "j-w-0")["metadata"]["deletionTimestamp"], Value::Null);
    cluster.assert_sound();
}

#[test]
fn a_server_that_stops_serving_jobs_costs_no_pod() {
    let cluster = cluster();
    cluster.create(&job("j", 1));
    let (proxy, kubelet) = (cluster.proxy(), cluster.kubelet());
    let _scheduler = cluster.scheduler_behind(&proxy, CONTROLLERS);
    cluster.wait_for_phase("j", "Running");
    proxy.inject(|call| call.path.contains("batch.volcano.sh").then_some(Fault::Fail(404)));
    proxy.expire_watches();
    let checks = || proxy.calls().iter().filter(|call| call.path.ends_with("/jobs/j")).count();
    wait_until("it has asked twice whether the Job has gone", || checks() >= 2);

    // Nor do binds wait for a watch that only the controllers need.
    proxy.inject(|call| call.path.contains("batch.volcano.sh").then_some(Fault::Fail(500)));
    wait_until("that watch has failed", || proxy.count(Fault::Fail(500)) >= 4);
    cluster.create_all(&gang("a", 1, 1));
    cluster.wait_for_node("a-0");
    proxy.heal();
    kubelet.finish("j-w-0", 0);
    assert_eq!(history(&cluster.wait_for_phase("j", "Completed")), "Pending Running Completed");
}
