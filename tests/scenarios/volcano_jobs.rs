//! Volcano Jobs, from submission to clean-up.

use serde_json::json;

use crate::support::*;

#[test]
fn a_job_runs_and_completes() {
    let documents = [node("n1", 2, ""), gang("j", 2, "scoria.sh/run-for: 1m", "")];
    assert_eq!(simulate_with(&documents, &["--until", "59s"]).job("j")["phase"], "Running");
    let report = simulate(&documents);
    assert_eq!((report.names("jobs"), report.names("pods")), (vec!["j"], vec!["j-w-0", "j-w-1"]));
    let job = report.job("j");
    assert_eq!([&job["phase"], &job["queue"]], ["Completed", "default"]);
    assert_eq!(job["taskStatusCount"], json!({"w": {"phase": {"Succeeded": 2}}}));
}

#[test]
fn a_job_that_is_not_admitted_has_no_pods() {
    let queue = object(
        "scheduling.volcano.sh/v1beta1",
        "Queue",
        "small",
        "",
        "spec: {capability: {cpu: 2}}",
    );
    let report = simulate(&[
        node("n1", 8, ""),
        queue,
        gang("first", 2, "", "queue: small"),
        gang("second", 1, "scoria.sh/submit-at: 1s", "queue: small"),
        gang("lost", 1, "", "queue: nowhere"),
    ]);
    assert_eq!(report.names("pods"), ["first-w-0", "first-w-1"]);
    assert_eq!(report.job("second")["phase"], "Pending");
    assert_mentions(message(report.job("second")), &["small", "cpu"]);
    assert_mentions(message(report.job("lost")), &["nowhere"]);
}

#[test]
fn an_admitted_job_gets_its_pods_before_a_lesser_pod_is_placed() {
    let report = simulate(&[
        conf("actions: enqueue, allocate\ntiers: [{plugins: [{name: priority}, {name: gang}]}]"),
        node("n1", 1, ""),
        priority_class("high", 10),
        pod("a", 1, "", ""),
        gang("z", 1, "", "priorityClassName: high"),
    ]);
    assert_eq!(report.bound_at(["a", "z-w-0"]), [None, Some(0)]);
}

#[test]
fn jobs_get_their_pods_without_the_enqueue_action() {
    let conf = conf("actions: allocate\ntiers: [{plugins: [{name: gang}]}]");
    assert_eq!(
        simulate(&[conf, node("n1", 2, ""), gang("j", 2, "", "")]).job("j")["phase"],
        "Running"
    );
}

#[test]
fn a_failing_job_gets_max_retry_runs() {
    let failing = "scoria.sh/run-for: 10s, scoria.sh/exit-code: '1'";
    let policy = "policies: [{event: PodFailed, action: RestartJob}]";
    let report = simulate(&[node("n1", 2, ""), gang("j", 2, failing, policy)]);
    let job = report.job("j");
    assert_eq!(
        [&job["phase"], &job["retryCount"], &job["finishedAt"]],
        [&json!("Failed"), &json!(3), &json!(30)]
    );
    assert_eq!((report.names("pods").len(), report.bound_at(["j-w-0"])), (2, [Some(20)]));
    assert_mentions(message(job), &["maxRetry (3)", "j-w-0"]);
}

#[test]
fn restart_pod_leaves_the_others_running() {
    let flaky = task(
        "flaky",
        1,
        "scoria.sh/run-for: 10s, scoria.sh/exit-code: '7'",
        "policies: [{exitCode: 7, action: RestartPod}]",
    );
    let documents =
        [node("n1", 2, ""), job("j", "", &[flaky, task("steady", 1, "", "")], "maxRetry: 9")];
    let report = simulate_with(&documents, &["--until", "25s"]);
    assert_eq!(report.bound_at(["j-flaky-0", "j-steady-0"]), [Some(20), Some(0)]);
    assert_eq!(
        (&report.job("j")["phase"], &report.job("j")["retryCount"]),
        (&json!("Running"), &json!(2))
    );
}

#[test]
fn a_finished_master_completes_the_job_and_frees_the_workers_room() {
    let master = task(
        "master",
        1,
        "scoria.sh/run-for: 1m",
        "policies: [{event: TaskCompleted, action: CompleteJob}]",
    );
    let report = simulate(&[
        node("n1", 3, ""),
        job("mpi", "scoria.sh/run-for: 1h", &[master, task("worker", 2, "", "")], ""),
        gang("next", 3, "scoria.sh/submit-at: 1s", ""),
    ]);
    assert_eq!(
        (&report.job("mpi")["phase"], report.bound_at(["next-w-2"])),
        (&json!("Completed"), [Some(60)])
    );
}

#[test]
fn a_pending_timeout_aborts_a_job_that_cannot_start() {
    let policy = "policies: [{event: PodPending, action: AbortJob, timeout: 5m}]";
    let report = simulate(&[
        node("n1", 4, ""),
        gang("j", 1, "", &format!("schedulerName: nobody, {policy}")),
    ]);
    assert_eq!((&report.job("j")["phase"], &report.0["endedAt"]), (&json!("Aborted"), &json!(300)));
}

#[test]
fn a_gang_that_cannot_be_made_whole_raises_unknown() {
    let report = simulate(&[
        node("a", 1, ""),
        node("b", 1, "annotations: {scoria.sh/remove-at: 10s}"),
        gang("j", 2, "", "policies: [{event: Unknown, action: TerminateJob}]"),
    ]);
    assert_eq!(
        (&report.job("j")["phase"], &report.job("j")["finishedAt"]),
        (&json!("Terminated"), &json!(10))
    );
}

#[test]
fn a_chain_of_dependencies_starts_with_the_default_minimum() {
    let tasks = [
        task("a", 1, "scoria.sh/run-for: 10s", ""),
        task("b", 2, "", "dependsOn: {name: [a]}"),
        task("c", 1, "", "dependsOn: {name: [b]}"),
    ];
    let report = simulate(&[node("n1", 2, ""), job("j", "scoria.sh/run-for: 5s", &tasks, "")]);
    assert_eq!(report.bound_at(["j-a-0", "j-b-0", "j-b-1", "j-c-0"]), [0, 10, 10, 15].map(Some));
    assert_eq!(report.job("j")["phase"], "Completed");
}

#[test]
fn a_job_is_deleted_after_its_time_to_live() {
    let report = simulate(&[
        node("n1", 1, ""),
        gang("j", 1, "scoria.sh/run-for: 10s", "ttlSecondsAfterFinished: 30"),
    ]);
    assert!(report.list("jobs").is_empty());
    let deleted = &report.0["deletedJobs"][0];
    assert_eq!((&deleted["phase"], &deleted["deletedAt"]), (&json!("Completed"), &json!(40)));
}

#[test]
fn a_new_size_scales_the_job_and_any_other_change_starts_it_afresh() {
    let after = |replicas, fields| {
        simulate(&[
            node("n1", 4, ""),
            gang("j", 2, "", ""),
            gang("j", replicas, "scoria.sh/submit-at: 9s", fields),
        ])
    };
    assert_eq!(after(3, "").bound_at(["j-w-1", "j-w-2"]), [Some(0), Some(9)]);
    let shrunk = after(1, "");
    assert_eq!(
        [&shrunk.pod("j-w-0")["deletedAt"], &shrunk.pod("j-w-1")["deletedAt"]],
        [&json!(null), &json!(9)]
    );
    assert_eq!(after(2, "maxRetry: 7").bound_at(["j-w-0"]), [Some(9)]);
}

#[test]
fn a_dump_keeps_its_group_and_pods_and_gets_the_missing_pod() {
    let spec = format!("spec: {{tasks: [{}]}}", task("w", 2, "", ""));
    let status = "status: {state: {phase: Running}, retryCount: 1, version: 1}";
    let owned = "ownerReferences: [{apiVersion: batch.volcano.sh/v1alpha1, kind: Job, name: j, uid: u1, controller: true}]";
    let member = format!(
        "{owned}, annotations: {{scheduling.k8s.io/group-name: j-u1, volcano.sh/job-version: '1'}}"
    );
    let report = simulate(&[
        object("v1", "Pod", "j-w-0", &member, &pod_spec(1, "schedulerName: volcano, nodeName: b")),
        object(
            "scheduling.volcano.sh/v1beta1",
            "PodGroup",
            "j-u1",
            owned,
            "spec: {minMember: 2}, status: {phase: Running}",
        ),
        object("batch.volcano.sh/v1alpha1", "Job", "j", "uid: u1", &format!("{spec}, {status}")),
        node("a", 1, ""),
        node("b", 1, ""),
    ]);
    assert_eq!((report.names("jobs"), report.names("pods")), (vec!["j"], vec!["j-w-0", "j-w-1"]));
    assert_eq!([&report.pod("j-w-0")["node"], &report.pod("j-w-1")["node"]], ["b", "a"]);
    assert_eq!([&report.job("j")["retryCount"], &report.0["stats"]["placed"]], [1, 1]);
}

#[test]
fn a_finished_job_in_a_dump_does_not_run_again() {
    let fields = format!(
        "spec: {{tasks: [{}]}}, status: {{state: {{phase: Completed}}}}",
        task("w", 1, "", "")
    );
    let report = simulate(&[
        node("n1", 1, ""),
        object("batch.volcano.sh/v1alpha1", "Job", "j", "", &fields),
    ]);
    assert_eq!((report.list("pods").len(), &report.job("j")["phase"]), (0, &json!("Completed")));
}

#[test]
fn a_job_never_takes_over_a_strangers_pod_of_the_same_name() {
    let documents =
        [node("n1", 4, ""), pod("j-w-0", 1, "scoria.sh/remove-at: 1m", ""), gang("j", 1, "", "")];
    assert_mentions(
        message(simulate_with(&documents, &["--until", "1s"]).job("j")),
        &["j-w-0", "name"],
    );
    assert_eq!(simulate(&documents).job("j")["startedAt"], 60);
}

#[test]
fn the_pods_of_one_controller_form_a_gang() {
    let member = |name: &str| {
        let metadata = "ownerReferences: [{kind: ReplicaSet, name: web, uid: u, controller: true}],
            annotations: {scheduling.volcano.sh/group-min-member: '2'}";
        object("v1", "Pod", name, metadata, &pod_spec(1, "schedulerName: volcano"))
    };
    let late = node("b", 1, "annotations: {scoria.sh/submit-at: 5s}");
    let report = simulate(&[node("a", 1, ""), late, member("web-a"), member("web-b")]);
    assert_eq!(
        (report.names("jobs"), report.bound_at(["web-a", "web-b"])),
        (vec!["podgroup-u"], [Some(5); 2])
    );
}

#[test]
fn two_jobs_whose_pods_name_one_group_both_end() {
    let member = |job: &str| {
        let metadata = format!(
            "labels: {{volcano.sh/job-name: {job}}}, annotations: {{scheduling.k8s.io/group-name: shared}}"
        );
        object(
            "v1",
            "Pod",
            &format!("{job}-w-0"),
            &metadata,
            &pod_spec(1, "schedulerName: volcano"),
        )
    };
    let report = simulate(&[
        node("n1", 2, ""),
        gang("a", 1, "scoria.sh/run-for: 1s", ""),
        gang("b", 1, "scoria.sh/run-for: 2s", ""),
        member("a"),
        member("b"),
    ]);
    assert_eq!([&report.job("a")["phase"], &report.job("b")["phase"]], ["Completed"; 2]);
}

#[test]
fn a_job_waits_while_its_queue_is_closed() {
    let queue =
        |metadata, fields| object("scheduling.volcano.sh/v1beta1", "Queue", "q", metadata, fields);
    let documents = [
        node("n1", 1, ""),
        queue("", "status: {state: Closed}"),
        queue("annotations: {scoria.sh/submit-at: 1m}", ""),
        gang("j", 1, "", "queue: q"),
    ];
    assert_mentions(
        message(simulate_with(&documents, &["--until", "1s"]).job("j")),
        &["q", "open"],
    );
    assert_eq!(simulate(&documents).job("j")["startedAt"], 60);
}
