//! The job reports, as `simulate -o json` gives them.

mod exceptions;
mod rank_table;

use serde_json::{Value, json};

use crate::support::*;

/// Time 0 of an input with no creation times.
const START: u64 = 1_735_689_600;

impl Report {
    fn config_map(&self, name: &str) -> Option<&Value> {
        self.list("configMaps").iter().find(|map| map["metadata"]["name"] == name)
    }

    #[track_caller]
    fn summary(&self, job: &str) -> &Value {
        &self.config_map(&format!("job-summary-{job}")).expect("the job has a summary")["data"]
    }

    /// A job's entry in the statistic, without its ID.
    #[track_caller]
    fn statistic(&self, job: &str) -> Value {
        let mut entries =
            parsed(&self.config_map("current-job-statistic").unwrap()["data"]["data"]);
        let entries = entries.as_array_mut().unwrap();
        let entry = entries.iter_mut().find(|entry| entry["ID"] == self.summary(job)["job_id"]);
        let mut entry = entry.expect("the job has an entry").take();
        entry.as_object_mut().unwrap().remove("ID");
        entry
    }

    fn total_jobs(&self) -> &Value {
        &self.config_map("current-job-statistic").unwrap()["data"]["totalJob"]
    }
}

#[track_caller]
fn parsed(text: &Value) -> Value {
    serde_json::from_str(text.as_str().expect("a string")).expect("JSON")
}

/// The metadata of an object whose controller is the AscendJob `job`.
fn owned_by(job: &str) -> Value {
    json!({"ownerReferences": [{"apiVersion": "mindxdl.gitee.com/v1", "kind": "AscendJob",
                                "name": job, "uid": "uid-1", "controller": true}]})
}

/// The PodGroup `g` of the AscendJob `job`.
fn ascend_group(job: &str, minimum: usize) -> Value {
    let mut metadata = owned_by(job);
    metadata["name"] = "g".into();
    json!({"apiVersion": "scheduling.volcano.sh/v1beta1", "kind": "PodGroup", "metadata": metadata,
           "spec": {"minMember": minimum}})
}

/// A pod of that PodGroup, which wants one cpu.
fn member(name: &str) -> Value {
    let container = json!({"name": "main", "resources": {"limits": {"cpu": 1}}});
    json!({"apiVersion": "v1", "kind": "Pod",
           "metadata": {"name": name, "annotations": {"scheduling.k8s.io/group-name": "g"}},
           "spec": {"schedulerName": "volcano", "containers": [container]}})
}

fn simulate_json(objects: impl IntoIterator<Item = Value>) -> Report {
    let list = json!({"apiVersion": "v1", "kind": "List", "items": Vec::from_iter(objects)});
    let arguments = ["simulate", "input.json", "-o", "json"];
    let json = scoria(&arguments, &[("input.json", &list.to_string())]).success();
    Report(serde_json::from_str(&json).unwrap())
}

#[test]
fn a_summary_follows_its_job_from_submission_to_deletion() {
    let times = "scoria.sh/submit-at: 5s, scoria.sh/run-for: 20s, custom-job-id: run-7";
    let documents = [
        node("n1", 2, "annotations: {scoria.sh/submit-at: 10s}"),
        gang("j", 2, times, "ttlSecondsAfterFinished: 10"),
        node("late", 1, "annotations: {scoria.sh/submit-at: 1h}"),
    ];
    let at = |time| simulate_with(&documents, &["--until", time]);
    let state = |report: &Report| {
        let keys = ["job_status", "operator", "time", "deleteTime"];
        keys.map(|key| report.summary("j")[key].as_str().unwrap().to_owned())
    };
    let time = |seconds: u64| (START + seconds).to_string();

    let waiting = at("9s");
    assert_eq!(state(&waiting), ["pending", "add", &time(5), ""]);
    assert_eq!(waiting.summary("j")["hccl.json"], r#"{"status":"initializing"}"#);
    assert_eq!(waiting.statistic("j"), json!({"customID": "run-7"}));
    assert_eq!(waiting.total_jobs(), "1");
    let places = waiting.list("configMaps").iter().map(|map| &map["metadata"]["namespace"]);
    assert!(places.eq(["cluster-system", "default", "mindx-dl"]));

    let running = at("29s");
    assert_eq!(state(&running), ["running", "add", &time(10), ""]);
    assert_eq!(running.summary("j")["sid"], "run-7");
    assert_eq!(
        parsed(&running.summary("j")["hccl.json"]),
        json!({"status": "complete", "server_list": [], "server_count": "0", "total": 1, "version": "1.0"})
    );
    assert_eq!(state(&at("39s")), ["complete", "add", &time(10), ""]);

    let deleted = at("99s");
    assert_eq!(state(&deleted), ["complete", "delete", &time(10), &time(40)]);
    assert_eq!(
        deleted.statistic("j"),
        json!({"customID": "run-7", "podFirstRunTime": START + 10, "stopTime": START + 30})
    );
    let gone = at("100s");
    assert_eq!((gone.config_map("job-summary-j"), gone.total_jobs()), (None, &json!("0")));
}

#[test]
fn the_statistic_counts_each_rescheduling_after_a_fault() {
    let gpus = "spec: {containers: [{name: c, resources: {limits: {nvidia.com/gpu: 2}}}]}";
    let task = format!("{{name: w, replicas: 2, template: {{{gpus}}}}}");
    let policy = "maxRetry: 3, policies: [{event: PodFailed, action: RestartJob}]";
    let documents = [
        object(
            "v1",
            "Node",
            "n1",
            "",
            "status: {allocatable: {cpu: 8, pods: 9, nvidia.com/gpu: 8}}",
        ),
        job("j", "scoria.sh/run-for: 10s, scoria.sh/exit-code: 1", &[task], policy),
    ];
    let second_run = simulate_with(&documents, &["--until", "15s"]);
    assert_eq!(second_run.summary("j")["job_status"], "running");
    assert_eq!(
        second_run.statistic("j"),
        json!({"cardNum": 4, "podFirstRunTime": START, "podLastRunTime": START + 10,
               "podLastFaultTime": START + 10, "podFaultTimes": 1})
    );
    let end = simulate(&documents);
    assert_eq!(end.summary("j")["job_status"], "failed");
    assert_eq!(
        end.statistic("j"),
        json!({"cardNum": 4, "podFirstRunTime": START, "podLastRunTime": START + 20,
               "podLastFaultTime": START + 30, "podFaultTimes": 2, "stopTime": START + 30})
    );
}

#[test]
fn pods_that_a_job_gives_up_or_gets_late_are_no_fault() {
    let completes = "policies: [{event: TaskCompleted, action: CompleteJob}]";
    let tasks = [task("w", 2, "", ""), task("l", 1, "scoria.sh/run-for: 10s", completes)];
    let steps = [task("a", 1, "", ""), task("b", 1, "", "dependsOn: {name: [a]}")];
    let command = |at: &str, action: &str| {
        let metadata = format!("annotations: {{scoria.sh/submit-at: {at}}}");
        let target = "target: {apiVersion: batch.volcano.sh/v1alpha1, kind: Job, name: resumed}";
        object(
            "bus.volcano.sh/v1alpha1",
            "Command",
            at,
            &metadata,
            &format!("action: {action}, {target}"),
        )
    };
    let report = simulate(&[
        node("n1", 16, ""),
        job("led", "", &tasks, ""),
        job("staged", "", &steps, ""),
        gang("shrunk", 3, "", ""),
        gang("shrunk", 1, "scoria.sh/submit-at: 5s", ""),
        gang("resumed", 2, "", ""),
        command("2s", "AbortJob"),
        command("4s", "ResumeJob"),
        gang("removed", 2, "scoria.sh/remove-at: 10s", ""),
    ]);
    let (ran, ended) = (
        json!({"podFirstRunTime": START}),
        json!({"podFirstRunTime": START, "stopTime": START + 10}),
    );
    for (job, status, entry) in [
        ("led", "complete", &ended),
        ("staged", "running", &ran),
        ("resumed", "running", &ran),
        ("shrunk", "running", &ran),
        ("removed", "failed", &ended),
    ] {
        assert_eq!(
            (&report.summary(job)["job_status"], &report.statistic(job)),
            (&json!(status), entry)
        );
    }
}

#[test]
fn the_masters_address_comes_from_the_pytorch_plugin_or_from_a_template() {
    let env = "spec: {containers: [{name: c, env: [{name: MASTER_ADDR, value: 10.96.0.9}]}]}";
    let report = simulate(&[
        node("n1", 4, ""),
        job("given", "", &[format!("{{name: w, replicas: 1, template: {{{env}}}}}")], ""),
        job("plugin", "", &[task("master", 1, "", "")], "plugins: {pytorch: []}"),
    ]);
    let addresses = ["given", "plugin"].map(|job| &report.summary(job)["masterAddr"]);
    assert_eq!(addresses, ["10.96.0.9", "plugin-master-0.plugin"]);
}

#[test]
fn a_job_recreated_under_its_old_name_inherits_nothing() {
    let fails = "scoria.sh/run-for: 10s, scoria.sh/exit-code: 1, custom-job-id: old";
    let documents = [
        node("n1", 2, ""),
        gang("j", 1, fails, "policies: [{event: PodFailed, action: RestartJob}]"),
        gang("j", 2, "scoria.sh/submit-at: 15s", ""),
    ];
    let (before, after) = (simulate_with(&documents, &["--until", "14s"]), simulate(&documents));
    assert_eq!(before.statistic("j")["podFaultTimes"], 1);
    assert_ne!(before.summary("j")["job_id"], after.summary("j")["job_id"]);
    assert_eq!(after.summary("j")["sid"], after.summary("j")["job_id"]);
    assert_eq!(after.statistic("j"), json!({"podFirstRunTime": START + 15}));
    assert_eq!(after.total_jobs(), "1");
}

#[test]
fn any_text_in_an_owners_name_or_id_stays_text() {
    let text = "../\"x\"\n\u{1b}[2J, {y}";
    let mut group = ascend_group(text, 1);
    group["metadata"]["annotations"] = json!({"custom-job-id": text});
    let report = simulate_json([group, member("p")]);
    let [exceptions, summary, _] = report.list("configMaps") else { panic!("{:#}", report.0) };
    let (key, entry) = exceptions["data"].as_object().unwrap().iter().next().unwrap();
    for name in [key, summary["metadata"]["name"].as_str().unwrap()] {
        assert!(name.chars().all(|c| c.is_ascii_alphanumeric() || ".-".contains(c)), "{name}");
    }
    let texts = [&summary["data"]["job_name"], &summary["data"]["sid"], &parsed(entry)["jobName"]];
    assert_eq!(texts, [text; 3]);
}
