//! `scheduling-exception-report`.

use super::rank_table::{CHIPS, server};
use super::*;
use crate::sandbox::components::PACKAGES;
use crate::sandbox::plugin_flag;

const GANG_ONLY: &str =
    "actions: enqueue, allocate\ntiers: [{plugins: [{name: gang}, {name: predicates}]}]";

impl Report {
    fn exception(&self, job: &str) -> Option<Value> {
        let key = format!("{job}.{}", self.summary(job)["job_id"].as_str().unwrap());
        self.config_map("scheduling-exception-report").unwrap()["data"].get(key).map(parsed)
    }

    /// The message of a job that must have this status and reason.
    #[track_caller]
    fn assert_exception(&self, job: &str, expected: [&str; 2]) -> String {
        let conditions = &self.exception(job).expect("the job is listed")["conditions"];
        assert_eq!([&conditions["status"], &conditions["reason"]], expected, "{conditions}");
        message(conditions).into()
    }
}

fn with_spec(name: &str, fields: &str) -> String {
    let task = format!("{{name: w, replicas: 1, template: {{{}}}}}", pod_spec(1, fields));
    job(name, "", &[task], "")
}

#[test]
fn a_waiting_job_has_the_cause_and_the_advice_of_explain() {
    let report = simulate(&[
        conf(GANG_ONLY),
        node("n1", 2, ""),
        gang("lost", 1, "", "queue: nowhere"),
        gang("large", 3, "", ""),
        gang("elastic", 3, "scoria.sh/submit-at: 1s", "minAvailable: 1"),
        with_spec("picky", "nodeSelector: {zone: none}"),
        with_spec("claiming", "resourceClaims: [{name: a}]"),
    ]);
    for (job, status, reason) in [
        ("lost", "PodGroupPending", "JobEnqueueFailed"),
        ("large", "PodGroupInqueue", "NotEnoughResources"),
        ("picky", "PodGroupInqueue", "NodePredicateFailed"),
        ("claiming", "PodGroupInqueue", "JobValidateFailed"),
        ("elastic", "PodGroupRunning", "PodPending"),
    ] {
        let cause = &report.job(job)["waiting"][0];
        let said = [message(cause), cause["advice"].as_str().unwrap()];
        assert!(!said.contains(&""), "{cause}");
        assert_mentions(&report.assert_exception(job, [status, reason]), &said);
    }
    let entry = report.exception("lost").unwrap();
    assert_eq!(
        [&entry["jobName"], &entry["jobType"], &entry["nameSpace"]],
        ["lost", "vcjob", "default"]
    );
}

#[test]
fn a_gang_that_no_domain_holds_or_that_a_plugin_fails_on_is_listed() {
    let mut objects = vec![server(1, CHIPS), server(2, CHIPS), ascend_group("j", 2)];
    objects[1]["metadata"]["annotations"]["superPodID"] = "8".into();
    objects[2]["metadata"]["annotations"] = json!({"sp-block": "16"});
    objects.extend(["w-0", "w-1"].map(|name| {
        let mut pod = member(name);
        pod["spec"]["containers"][0]["resources"]["limits"][CHIPS] = 8.into();
        pod
    }));
    let said =
        simulate_json(objects).assert_exception("j", ["PodGroupInqueue", "BatchOrderFailed"]);
    assert_mentions(&said, &["no super pod holds 2 pod(s)"]);

    let plugin = "{name: mine, arguments: {family: filter, deed: trap}}";
    let conf = conf(&format!("actions: enqueue, allocate\ntiers: [{{plugins: [{plugin}]}}]"));
    let flags = ["--plugin", &plugin_flag("mine", PACKAGES[0])];
    let report = simulate_with(&[conf, node("n1", 1, ""), gang("j", 1, "", "")], &flags);
    assert_mentions(
        &report.assert_exception("j", ["PodGroupInqueue", "SchedulerError"]),
        &["mine"],
    );
}

#[test]
fn an_entry_goes_when_its_job_recovers() {
    let documents =
        [node("n1", 2, "annotations: {scoria.sh/submit-at: 10s}"), gang("j", 2, "", "")];
    assert!(simulate_with(&documents, &["--until", "9s"]).exception("j").is_some());
    assert_eq!(simulate(&documents).exception("j"), None);
}

#[test]
fn a_failed_job_says_why() {
    let fails = "scoria.sh/run-for: 1s, scoria.sh/exit-code: 1";
    let tasks = [task("a", 1, fails, ""), task("b", 1, "", "")];
    let report =
        simulate(&[node("n1", 4, ""), gang("over", 1, fails, ""), job("hurt", "", &tasks, "")]);
    let said = report.assert_exception("over", ["JobFailed", "JobFailed"]);
    assert_mentions(&said, &[message(report.job("over"))]);
    let said = report.assert_exception("hurt", ["PodGroupRunning", "PodFailed"]);
    assert_mentions(&said, &["hurt-a-0", "n1"]);
}

#[test]
fn a_gang_of_another_controller_that_lacks_pods_or_room_is_listed() {
    let cluster = [conf(GANG_ONLY), node("n1", 1, ""), ascend_group("j", 2).to_string()];
    let mut running = member("w-0");
    let few = simulate(&[&cluster[..], &[running.to_string()]].concat());
    few.assert_exception("j", ["PodGroupInqueue", "NotEnoughResources"]);
    assert_eq!(few.exception("j").unwrap()["jobType"], "acjob");

    running["spec"]["nodeName"] = "n1".into();
    let broken =
        simulate(&[&cluster[..], &[running.to_string(), member("w-1").to_string()]].concat());
    broken.assert_exception("j", ["PodGroupUnknown", "NotEnoughResources"]);
}
