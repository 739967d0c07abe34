//! `run --job-reports`. No controller runs: the tests make the PodGroups and the pods.

use std::collections::BTreeMap;
use std::fs;
use std::thread::sleep;
use std::time::Duration;

use http::Method;
use serde_json::{Value, json};

use crate::hardware::{NPU, ascend_node};
use crate::harness::*;

const FLAGS: &[&str] = &["--job-reports", "--job-log-dir="];
/// Longer than any report is held back.
const QUIET_TIME: Duration = Duration::from_secs(4);

fn with_rights(test: impl FnOnce(&Cluster)) {
    let cluster = Cluster::take_with(Rbac::Chart);
    let _rights = ReportRights::grant(&cluster);
    test(&cluster);
    cluster.assert_sound();
}

fn parsed(text: &Value) -> Value {
    serde_json::from_str(text.as_str().unwrap()).unwrap()
}

/// A gang of the AscendJob `name`.
fn ascend_job(name: &str, uid: &str, size: usize) -> Vec<Value> {
    gang(name, size, 1).into_iter().map(|object| of_ascend_job(object, name, uid)).collect()
}

#[track_caller]
fn wait_for_summary(cluster: &Cluster, job: &str, fields: Value) -> Value {
    let holds = |map: &Value| contains(&map["data"], &fields);
    cluster.wait_for_object("ConfigMap", &format!("job-summary-{job}"), holds)
}

/// Waits until the statistic has one entry, of which `holds` is true.
#[track_caller]
fn wait_for_entry(cluster: &Cluster, holds: impl Fn(&Value) -> bool) -> Value {
    wait_for("the statistic is as expected", || {
        let data = cluster.find("ConfigMap", STATISTIC)?["data"].take();
        Some(parsed(&data["data"])[0].take())
            .filter(|entry| data["totalJob"] == "1" && holds(entry))
    })
}

/// Waits until the exceptions, in order of key, have these statuses and reasons.
#[track_caller]
fn wait_for_exceptions(cluster: &Cluster, expected: &[[&str; 2]]) -> Vec<Value> {
    wait_for(&format!("the exceptions are {expected:?}"), || {
        let report = cluster.find("ConfigMap", EXCEPTIONS)?;
        let entries = report["data"].as_object().into_iter().flatten();
        let entries: Vec<_> = entries.map(|(_, json)| parsed(json)).collect();
        let conditions = entries.iter().map(|entry| &entry["conditions"]);
        let found: Vec<_> = conditions.map(|own| [&own["status"], &own["reason"]]).collect();
        (found == expected).then(|| entries.clone())
    })
}

fn report_writes(cluster: &Cluster) -> Vec<Audited> {
    let is_report = |request: &Audited| ["configmaps", "namespaces"].contains(&&*request.resource);
    cluster.audit().into_iter().filter(|request| request.is_write() && is_report(request)).collect()
}

#[test]
fn a_job_is_reported_through_a_fault_and_a_restart() {
    with_rights(|cluster| {
        let folder = cluster.new_path("logs");
        let flags = ["--job-reports", &format!("--job-log-dir={}", folder.display())];
        let job = ascend_job("a", "uid-a", 2);
        cluster.create(&node("n0", 1));
        cluster.create_all(&job);
        let mut scheduler = cluster.scheduler(&flags);
        wait_for_summary(cluster, "a", json!({"job_status": "pending", "job_id": "uid-a"}));
        let entry = &wait_for_exceptions(cluster, &[["PodGroupInqueue", "NotEnoughResources"]])[0];
        let refusal = cluster.wait_for_refusal("a-1", "cpu");
        let message = entry["conditions"]["message"].as_str().unwrap();
        assert!(message.starts_with(refusal["message"].as_str().unwrap()), "{message}");
        assert_eq!(entry["jobType"], "acjob");

        cluster.create(&node("n1", 1));
        wait_for_exceptions(cluster, &[["PodGroupRunning", "PodPending"]]);
        let kubelet = cluster.kubelet();
        wait_for_summary(cluster, "a", json!({"job_status": "running"}));
        kubelet.finish("a-1", 1);
        wait_for_exceptions(cluster, &[["PodGroupRunning", "PodFailed"]]);
        let hurt = wait_for_entry(cluster, |entry| entry["podLastFaultTime"].is_u64());

        scheduler.kill();
        cluster.delete("Pod", "a-1");
        cluster.create(&job[2]);
        scheduler = cluster.scheduler(&flags);
        let recovered = wait_for_entry(cluster, |entry| entry["podLastRunTime"].is_u64());
        assert!(contains(&recovered, &hurt), "{recovered} after {hurt}");
        assert_eq!(recovered["podFaultTimes"], 1);
        wait_for_summary(cluster, "a", json!({"job_status": "running"}));
        wait_for_exceptions(cluster, &[]);

        // Neither time nor a restart is a change.
        scheduler.kill();
        let writes = report_writes(cluster).len();
        scheduler = cluster.scheduler(&flags);
        scheduler.wait_until_ready();
        sleep(QUIET_TIME);
        assert_eq!(report_writes(cluster).len(), writes);

        let log = fs::read_to_string(folder.join("event_job.log")).unwrap();
        let event = |line: &str| parsed(&line.split_once("Job Event: ").unwrap().1.into());
        let events: Vec<_> = log.lines().map(event).collect();
        let lost = json!({"ID": "uid-a", "podErrorTimestamp": [{"podName": "a-1"}]});
        assert!(events.iter().any(|event| contains(event, &lost)), "{log}");
        assert!(contains(events.last().unwrap(), &recovered), "{log}");

        scheduler.kill();
        cluster.purge(&job);
        let _scheduler = cluster.scheduler(&flags);
        let summary = wait_for_summary(cluster, "a", json!({"operator": "delete"}));
        assert_eq!(summary["data"]["job_status"], "failed");
        // To move the time of the deletion back spares the test a minute.
        drop(_scheduler);
        cluster.patch("ConfigMap", "job-summary-a", &json!({"data": {"deleteTime": "1"}}));
        let _scheduler = cluster.scheduler(&flags);
        wait_until("the summary goes", || cluster.find("ConfigMap", "job-summary-a").is_none());
        cluster.wait_for_object("ConfigMap", STATISTIC, |map| map["data"]["totalJob"] == "0");
    });
}

#[test]
fn a_volcano_job_recreated_under_its_old_name_inherits_nothing() {
    with_rights(|cluster| {
        let kubelet = cluster.kubelet();
        cluster.create(&node("n0", 4));
        let _scheduler = cluster.scheduler(FLAGS);
        let submit = |job: Value, pod_name: &str| {
            let job = cluster.create(&job.set("/spec/minAvailable", 1));
            let uid = job["metadata"]["uid"].clone();
            let owner = json!([{"apiVersion": job["apiVersion"], "kind": "Job", "name": "a",
                                "uid": uid, "controller": true}]);
            let owned = [group("a", 1), pod(pod_name, "a", 1)];
            (uid, owned.map(|object| object.set("/metadata/ownerReferences", owner.clone())))
        };
        let (_, owned) = submit(object("Job", "a").annotate("custom-job-id", "old"), "old");
        let entry = &wait_for_exceptions(cluster, &[["JobEmptyStatus", "JobNoInitialized"]])[0];
        assert_eq!(entry["jobType"], "vcjob");
        cluster.patch_status("Job", "a", &json!({"state": {"phase": "Pending"}}));
        wait_for_exceptions(cluster, &[["JobInitialized", "JobPending"]]);
        cluster.create_all(&owned);
        wait_for_summary(cluster, "a", json!({"job_status": "running", "sid": "old"}));
        kubelet.finish("old", 1);
        wait_for_entry(cluster, |entry| entry["podLastFaultTime"].is_u64());

        // The old Job's failed pod stays, and names the same PodGroup.
        cluster.delete("Job", "a");
        cluster.delete("PodGroup", "a");
        let (uid, owned) = submit(object("Job", "a"), "new");
        cluster.create_all(&owned);
        cluster.patch("Pod", "old", &json!({"metadata": {"labels": {"touched": "yes"}}}));
        let fields = json!({"job_id": uid, "sid": uid, "job_status": "running", "operator": "add", "deleteTime": ""});
        wait_for_summary(cluster, "a", fields);
        let entry = wait_for_entry(cluster, |e| e["ID"] == uid && e["podFirstRunTime"].is_u64());
        assert_eq!(entry.as_object().unwrap().len(), 2, "{entry}");
        wait_for_exceptions(cluster, &[]);
    });
}

#[test]
fn users_text_stays_text_and_others_config_maps_stay_untouched() {
    const CRD: &str = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
        metadata: {name: ascendjobs.mindxdl.gitee.com},
        spec: {group: mindxdl.gitee.com, scope: Namespaced, names: {kind: AscendJob, plural: ascendjobs},
          versions: [{name: v1, served: true, storage: true,
            schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}";
    with_rights(|cluster| {
        let text = "../../\"x\"\n\u{1b}[2J <b>{y}";
        cluster.apply(&format!("---\n{CRD}"));
        cluster.wait_for_crds();
        let failure =
            json!({"type": "Failed", "status": "True", "reason": "Invalid", "message": text});
        let failed = json!({"apiVersion": "mindxdl.gitee.com/v1", "kind": "AscendJob",
            "metadata": {"name": "taken"}, "status": {"conditions": [failure]}});
        cluster.must(
            Method::POST,
            "/apis/mindxdl.gitee.com/v1/namespaces/default/ascendjobs",
            &failed,
        );
        cluster.create(&of_ascend_job(group("g", 1), text, text).annotate("custom-job-id", text));
        let data = json!({"job_name": "taken", "cm_index": "0", "job_id": "theirs"});
        let foreign = [
            object("ConfigMap", "job-summary-taken").label("outside-job-info", "true"),
            object("ConfigMap", "a-copy").label("scoria.sh/report", "summary"),
        ];
        let foreign = foreign.map(|map| cluster.create(&map.set("/data", data.clone())));
        let folder = cluster.new_path("logs");
        let scheduler =
            cluster.scheduler(&["--job-reports", &format!("--job-log-dir={}", folder.display())]);

        let entries = wait_for("both jobs are listed", || {
            let report = cluster.find("ConfigMap", EXCEPTIONS)?;
            let entries = Vec::from_iter(report["data"].as_object()?.values().map(parsed));
            Some(entries).filter(|entries| entries.len() == 2)
        });
        assert_eq!(entries[0]["jobName"], text);
        assert!(contains(
            &entries[1]["conditions"],
            &json!({"status": "JobFailed", "reason": "Invalid"})
        ));
        assert!(entries[1]["conditions"]["message"].as_str().unwrap().contains(text));
        scheduler.wait_for_log("another ConfigMap has its name");
        let summaries = cluster.list("ConfigMap");
        let odd = summaries.iter().find(|map| map["data"]["job_name"] == text).unwrap();
        assert_eq!([&odd["data"]["job_id"], &odd["data"]["sid"]], [text; 2]);
        let log = fs::read_to_string(folder.join("event_job.log")).unwrap();
        assert!(log.lines().all(|line| line.starts_with('[')) && !log.contains('\u{1b}'), "{log}");
        assert!(log.contains(&json!(text).to_string()), "{log}");
        foreign.iter().for_each(|map| assert_eq!(&cluster.get("ConfigMap", map.name()), map));

        // A name that comes free is used, and what others change in a report is put right.
        cluster.delete("ConfigMap", "job-summary-taken");
        wait_for_summary(cluster, "taken", json!({"job_status": "failed"}));
        let edit =
            json!({"metadata": {"labels": {"team": "a"}}, "data": {"job_status": "running"}});
        cluster.patch("ConfigMap", "job-summary-taken", &edit);
        let summary = wait_for_summary(cluster, "taken", json!({"job_status": "failed"}));
        assert_eq!(summary["metadata"]["labels"]["team"], "a");
        cluster.kubectl(&["delete", "crd", "ascendjobs.mindxdl.gitee.com"], "");
    });
}

/// Gives each pod a container id that starts with `mark`, and has this many kilobytes.
fn start_containers(cluster: &Cluster, pods: usize, mark: char, kilobytes: usize) {
    let id = String::from(mark).repeat(kilobytes << 10);
    let status =
        json!({"phase": "Running", "containerStatuses": [{"name": "main", "containerID": id}]});
    (0..pods).for_each(|pod| _ = cluster.patch_status("Pod", &format!("big-{pod}"), &status));
}

#[test]
fn a_reader_never_sees_complete_with_parts_missing_or_stale() {
    const PODS: usize = 5;
    with_rights(|cluster| {
        let mut job = ascend_job("big", "uid-big", PODS);
        for pod in &mut job[1..] {
            *pod = pod.take().request(NPU, "1");
        }
        cluster.create(&ascend_node("n0", "module-910b-8", 8));
        cluster.create_all(&job);
        start_containers(cluster, PODS, 'a', 300);
        let proxy = cluster.proxy();
        let mut count = 0;
        proxy.inject(move |call| {
            let is_part = call.method != Method::GET && call.body["data"]["hccl.json"].is_string();
            count += usize::from(is_part);
            (is_part && count % 4 == 0).then_some(Fault::Fail(500))
        });

        // Each table in turn: its containers' mark, their size, and how many parts that makes.
        let mut stages = [('a', 300, 3), ('b', 200, 2), ('c', 1, 1)].into_iter().peekable();
        let (mut parts, mut has_restarted) = (BTreeMap::<String, Value>::new(), false);
        let start = || Some(cluster.scheduler_behind(&proxy, FLAGS));
        let scheduler = std::cell::RefCell::new(None);
        let on_change = |change: &str, map: &Value| {
            if !map.name().starts_with("job-summary-big") {
                return true;
            }
            let index = map["data"]["cm_index"].as_str().unwrap().to_owned();
            let part = parsed(&map["data"]["hccl.json"])
                .set("/id", map["metadata"]["annotations"]["scoria.sh/rank-table"].clone());
            _ = if change == "DELETED" { parts.remove(&index) } else { parts.insert(index, part) };
            let mut marks = String::new();
            for own in parts.values().filter(|part| part["status"] == "complete") {
                let all = (0..own["total"].as_u64().unwrap()).map(|at| &parts[&at.to_string()]);
                assert!(
                    all.clone()
                        .all(|part| part["id"] == own["id"] && part["total"] == own["total"])
                );
                let servers: Vec<_> =
                    all.flat_map(|p| p["server_list"].as_array().unwrap()).collect();
                assert!(
                    servers
                        .iter()
                        .map(|server| &server["device"][0]["rank_id"])
                        .eq(["0", "1", "2", "3", "4"])
                );
                marks = servers
                    .iter()
                    .map(|s| &s["container_ids"]["main"].as_str().unwrap()[..1])
                    .collect();
            }
            let &(mark, _, total) = stages.peek().unwrap();
            let is_whole =
                parts.len() == total && parts.values().all(|p| p["status"] == "complete");
            if is_whole && marks.chars().all(|own| own == mark) {
                stages.next();
                let Some(&(mark, kilobytes, _)) = stages.peek() else { return false };
                start_containers(cluster, PODS, mark, kilobytes);
            } else if mark == 'b' && !std::mem::replace(&mut has_restarted, true) {
                scheduler.take();
                scheduler.replace(start());
            }
            true
        };
        cluster.watch("ConfigMap", || _ = scheduler.replace(start()), on_change);
        assert!(has_restarted && proxy.count(Fault::Fail(500)) > 2);
    });
}

#[test]
fn a_job_that_scorias_controller_restarts_is_reported_as_a_simulation_reports_it() {
    with_rights(|cluster| {
        let task =
            json!({"name": "master", "replicas": 2, "template": {"spec": pod("", "", 1)["spec"]}});
        let policies = json!([{"event": "PodFailed", "action": "RestartJob"},
                              {"event": "TaskCompleted", "action": "CompleteJob"}]);
        let spec = json!({"tasks": [task], "policies": policies, "plugins": {"pytorch": []}});
        let job =
            cluster.create(&object("Job", "a").label("framework", "pytorch").set("/spec", spec));
        let inputs = [job.annotate("scoria.sh/run-for", "1s"), cluster.create(&node("n0", 2))];
        let kubelet = cluster.kubelet();
        let _scheduler = cluster.scheduler(&[FLAGS, &["--controllers"]].concat());
        wait_for_summary(cluster, "a", json!({"job_status": "running"}));
        kubelet.finish("a-master-1", 1);
        wait_for_entry(cluster, |entry| entry["podFaultTimes"] == 1);
        kubelet.finish("a-master-0", 0);
        kubelet.finish("a-master-1", 0);
        let live = wait_for_summary(cluster, "a", json!({"job_status": "complete"}));
        assert_eq!(wait_for_entry(cluster, |entry| entry["stopTime"].is_u64())["podFaultTimes"], 1);
        let lists_jobs = |own: &&Audited| own.verb == "list" && own.resource == "jobs";
        assert_eq!(cluster.audit().iter().filter(lists_jobs).count(), 1);

        let inputs = json!({"apiVersion": "v1", "kind": "List", "items": inputs}).to_string();
        let offline = output_of(scoria().args(["simulate", "-", "-o", "json"]), &inputs);
        let offline = parsed(&offline.into())["configMaps"][1].take();
        assert_eq!(offline["metadata"]["labels"], live["metadata"]["labels"]);
        assert_eq!(
            offline["data"].clone().set("/time", live["data"]["time"].clone()),
            live["data"]
        );
    });
}

#[test]
fn missing_summaries_give_way_to_a_bind_and_to_a_new_job() {
    const OLD_JOBS: usize = 200;
    with_rights(|cluster| {
        let groups = (0..OLD_JOBS).map(|index| format!("old-{index}"));
        let groups = groups.map(|name| of_ascend_job(group(&name, 1), &name, &name));
        cluster.create_all(&Vec::from_iter(groups));
        cluster.create(&node("n0", 1));
        cluster.create_all(&gang("held", 1, 1));
        let proxy = cluster.proxy();
        proxy.spoil_binds_after(0, Fault::Hold);
        let old_writes = || {
            let is_old = |name: &str| name.starts_with("job-summary-old");
            let mut calls = proxy.calls();
            calls.retain(|call| call.body["metadata"]["name"].as_str().is_some_and(is_old));
            calls
        };
        let _scheduler = cluster.scheduler_behind(&proxy, FLAGS);
        wait_until("the first is written", || !old_writes().is_empty());
        cluster.create(&of_ascend_job(group("new", 1), "new", "new"));
        wait_for_summary(cluster, "new", json!({"job_id": "new"}));

        let writes = old_writes();
        let seconds = writes[0].at.elapsed().as_secs_f64();
        let most = (5.0 * (seconds + 2.0)) as usize;
        assert!(writes.len() <= most, "{} in {seconds} s", writes.len());
        proxy.heal();
        wait_until("all are written", || old_writes().len() >= OLD_JOBS);
    });
}

#[test]
fn only_a_leader_that_is_asked_to_writes_reports() {
    with_rights(|cluster| {
        cluster.create(&node("n0", 1));
        cluster.create_all(&ascend_job("a", "uid-a", 1));
        let folder = cluster.new_path("logs");
        let log = format!("--job-log-dir={}", folder.display());
        let mut leader = cluster.scheduler(&["--leader-elect"]);
        cluster.wait_for_node("a-0");
        let standby = cluster.scheduler(&[FLAGS, &["--leader-elect"]].concat());
        let dry = cluster.scheduler(&["--job-reports", &log, "--dry-run"]);
        standby.wait_until_ready();
        dry.wait_until_ready();
        sleep(QUIET_TIME / 2);
        assert!(report_writes(cluster).is_empty() && !folder.exists());

        leader.signal(Signal::TERM);
        assert!(leader.wait().success());
        wait_for_summary(cluster, "a", json!({"job_id": "uid-a"}));
    });
}

#[test]
fn without_the_rights_to_report_it_still_schedules() {
    let cluster = Cluster::take_with(Rbac::Chart);
    let scheduler = cluster.scheduler(&["--job-reports", "--job-log-dir=/dev/null/logs"]);
    cluster.create(&node("n0", 1));
    cluster.create_all(&ascend_job("a", "uid-a", 1));
    cluster.wait_for_node("a-0");
    scheduler.wait_for_log("there will be no job event log");
    assert!(scheduler.is_ready());
}
