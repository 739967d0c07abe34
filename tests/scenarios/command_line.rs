//! What the commands print, and how they exit.

use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use crate::support::*;

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/clusters/gpu-cluster.yaml");

fn on(documents: &[String], arguments: &[&str]) -> Outcome {
    scoria(&[arguments, &["input.yaml"]].concat(), &[("input.yaml", &stream(documents))])
}

#[test]
fn the_example_runs_with_one_job_left_waiting() {
    let summary = scoria(&["simulate"], &[]).success();
    assert_mentions(
        &summary,
        &[
            "5 Completed, 1 Pending, 1 Running",
            "nvidia.com/gpu",
            "Waiting: 1 job",
            "scoria explain default/oversized example.yaml",
        ],
    );
    let report = Report(
        serde_json::from_str(&scoria(&["simulate", "-o", "json"], &[]).success()).expect("JSON"),
    );
    assert!(
        report.job("finetune")["startedAt"].as_u64() < report.job("ablation")["startedAt"].as_u64()
    );
}

#[test]
fn the_command_that_the_summary_suggests_is_safe_to_paste() {
    let input = stream(&[node("n1", 1, ""), gang("j", 2, "", "")]);
    let summary = scoria(&["simulate", "a;b c.yaml"], &[("a;b c.yaml", &input)]).success();
    assert_mentions(&summary, &["`scoria explain default/j PATH...`, with the same conf"]);
}

#[test]
fn the_binary_alone_gives_the_example_and_the_default_conf() {
    let example = scoria(&["simulate", "--print-example"], &[]).success();
    let conf = scoria(&["conf", "default"], &[]).success();
    let files = [("example.yaml", &*example), ("conf.yaml", &*conf)];
    let text = scoria(&["compare", "example.yaml", "--conf", "conf.yaml"], &files).success();
    assert_mentions(&text, &["5 Completed", "same outcome in both"]);
}

#[test]
fn the_summary_names_nodes_and_tells_deleted_pods_from_failed_ones() {
    let input = [
        node("n1", 1, ""),
        node("n2", 1, ""),
        gang("j", 2, "scoria.sh/remove-at: 1s", ""),
        pod("p", 1, "scoria.sh/submit-at: 2s, scoria.sh/run-for: 1s, scoria.sh/exit-code: '1'", ""),
    ];
    assert_mentions(&on(&input, &["simulate"]).success(), &["2 Deleted, 1 Failed", "n1 +1"]);
}

#[test]
fn slips_that_would_skew_a_run_get_a_warning() {
    let report = simulate(&[
        object("v1", "Node", "bare", "", "status: {allocatable: {cpu: 4}}"),
        gang("b", 1, "scoria.sh/runfor: 2h", "priorityClassName: rutine"),
        gang("a", 1, "scoria.sh/runfor: 2h", "priorityClassName: system-node-critical"),
    ]);
    let [key, class, room] = report.list("warnings") else { panic!("{}", report.0["warnings"]) };
    assert_mentions(&key.to_string(), &["scoria.sh/runfor, as on a", "mean scoria.sh/run-for"]);
    assert_mentions(&class.to_string(), &["no PriorityClass rutine, so b"]);
    assert_mentions(&room.to_string(), &["allocatable.pods, such as bare"]);
}

#[test]
fn a_simulation_takes_the_schedulers_name_and_nodes() {
    let input = [
        node("a", 8, ""),
        node("b", 1, "labels: {pool: batch}"),
        object("v1", "Pod", "p", "", &pod_spec(1, "schedulerName: batch")),
    ];
    let flags = ["--scheduler-name", "batch", "--node-selector", "pool:batch"];
    let report = simulate_with(&input, &flags);
    assert_eq!([&report.pod("p")["node"], &report.0["resources"][0]["allocatable"]], ["b", "1"]);
}

#[test]
fn a_snapshot_overwrites_no_other_file() {
    let arguments = ["snapshot", "nodes.yaml", "--kubeconfig", "absent"];
    scoria(&arguments, &[("nodes.yaml", "kind: List")]).assert_bad_input(&["only a snapshot"]);
    scoria(&arguments, &[("nodes.yaml", "")]).assert_bad_input(&["--kubeconfig"]);
}

#[test]
fn the_json_has_the_documented_keys() {
    let report = simulate(&[node("n1", 1, ""), gang("a", 1, "", "")]);
    let pod = json!({"namespace": "default", "name": "a-w-0", "phase": "Running", "node": "n1", "boundAt": 0,
        "endedAt": null, "deletedAt": null, "annotations": {}, "reason": null, "message": null});
    let job = json!({"namespace": "default", "name": "a", "kind": "Job", "queue": "default", "phase": "Running",
        "retryCount": 0, "message": null, "submittedAt": 0, "startedAt": 0, "finishedAt": null,
        "taskStatusCount": {"w": {"phase": {"Running": 1}}}, "waiting": []});
    assert_eq!((report.list("pods"), report.list("jobs")), (&[pod][..], &[job][..]));
    assert!(["evictions", "faults"].iter().all(|key| report.list(key).is_empty()));
    assert_eq!(report.list("configMaps").len(), 3);
    let stats = &report.0["stats"];
    assert!(
        stats["placed"] == 1 && stats["loadSeconds"].is_f64() && stats["scheduleSeconds"].is_f64()
    );
}

#[test]
fn the_summary_stays_short_and_groups_equal_reasons() {
    let alike = (0..300).map(|n| gang(&format!("alike-{n}"), 1, "", "queue: gone"));
    let different = (0..40).map(|n| pod(&format!("p{n}"), 2 + n, "", ""));
    let others = [
        node("n1", 1, ""),
        object("v1", "Service", "s", "", ""),
        object("v1", "Pod", "x", "", &pod_spec(1, "")),
    ];
    let conf = conf("actions: allocate\ntiers: []");
    let summary =
        on(&alike.chain(different).chain(others).chain([conf]).collect::<Vec<_>>(), &["simulate"])
            .success();
    assert_mentions(
        &summary,
        &[
            "1 Service",
            "Waiting: 340 jobs",
            "and 299 jobs like it",
            "31 more reasons",
            "other schedulers: 1 pod",
        ],
    );
    assert!(summary.lines().count() < 50, "{summary}");
}

#[test]
fn a_kind_that_is_not_read_is_named_in_every_output() {
    let input = [node("n1", 1, ""), object("mindxdl.gitee.com/v1", "AscendJob", "train", "", "")];
    let words = ["Skipped: 1 AscendJob", "makes no pods"];
    assert_mentions(&on(&input, &["simulate"]).success(), &words);
    on(&input, &["explain", "train"]).assert_bad_input(&words);
    assert_eq!(simulate(&input).0["skipped"], json!({"AscendJob": 1}));
}

#[test]
fn users_text_cannot_drive_the_terminal() {
    let documents =
        [node("n1", 1, ""), pod("p", 1, r#"scheduling.volcano.sh/queue-name: "a\e[2Jb""#, "")];
    for arguments in [&["simulate"][..], &["explain", "p"]] {
        let text = on(&documents, arguments).success();
        assert!(text.contains("[2Jb") && !text.contains('\x1b'), "{text}");
    }
}

#[test]
fn the_conf_flag_wins_over_a_config_map_among_the_inputs() {
    let input =
        stream(&[conf("actions: enqueue\ntiers: []"), node("n1", 1, ""), pod("p", 1, "", "")]);
    let files = [("input.yaml", input.as_str()), ("conf.yaml", "actions: allocate\ntiers: []")];
    assert_mentions(&scoria(&["simulate", "input.yaml"], &files).success(), &["placed 0 pods"]);
    assert_mentions(
        &scoria(&["simulate", "input.yaml", "--conf", "conf.yaml"], &files).success(),
        &["placed 1 pod "],
    );
}

#[test]
fn bad_input_exits_2_and_names_the_file_the_object_and_the_field() {
    let refused = |document: String, words: &[&str]| {
        on(&[document], &["simulate"]).assert_bad_input(&[&["input.yaml"], words].concat())
    };
    refused("a: [".into(), &[]);
    refused(gang("j", 1, "", "minAvailable: 2"), &["Job default/j", "spec.minAvailable"]);
    refused(gang("j", 1, "", "minAvailable: many"), &["spec.minAvailable", "a whole number"]);
    refused(pod("p", 1, "scoria.sh/run-for: long", ""), &["Pod default/p", "scoria.sh/run-for"]);
    refused(
        pod("p", 1, "scoria.sh/submit-at: 2s, scoria.sh/remove-at: 1s", ""),
        &["scoria.sh/remove-at"],
    );
    refused(conf("actions: allocate\ntiers: [{plugins: [{name: magic}]}]"), &["magic"]);
}

#[test]
fn bad_arguments_exit_2() {
    let refused = |arguments: &[&str], word| {
        scoria(arguments, &[("text.wasm", "text")]).assert_bad_input(&[word])
    };
    refused(&["simulate", "absent.yaml"], "absent.yaml");
    refused(&["simulate", "-", "-"], "only once");
    refused(&["simulate", "--until", "soon"], "soon");
    refused(&["simulate", "--plugin", "mine"], "NAME=FILE");
    refused(&["simulate", "--plugin", "mine=text.wasm"], "not WebAssembly");
    refused(&["simulate", "--plugin-data", "gang=absent"], "absent");
    refused(&["explain", "j", "--kubeconfig", "absent"], "--kubeconfig \"absent\"");
    refused(&["explain", "absent", EXAMPLE], "default/absent");
    refused(&["explain", "oversize", EXAMPLE], "did you mean default/oversized?");
    refused(&["explain", "vcjob/oversized", EXAMPLE], "did you mean default/oversized?");
    refused(&["explain", "oversized", EXAMPLE, "--until", "1m"], "--until stops");
    refused(&["explain", EXAMPLE, "--kubeconfig", "absent"], "the job comes first");
}

#[test]
fn a_closed_pipe_is_no_failure() {
    for format in ["text", "json"] {
        let mut command = binary();
        command.args(["simulate", "-", "-o", format]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.stderr(Stdio::piped()).spawn().expect("scoria starts");
        drop(child.stdout.take());
        child
            .stdin
            .take()
            .expect("a pipe")
            .write_all(node("n1", 1, "").as_bytes())
            .expect("scoria reads");
        let output = child.wait_with_output().expect("scoria ends");
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn output_that_cannot_be_written_exits_1() {
    let full = std::fs::File::options().write(true).open("/dev/full").expect("Linux has it");
    assert_eq!(
        binary().arg("simulate").stdout(full).output().expect("scoria starts").status.code(),
        Some(1)
    );
}

#[test]
fn explain_counts_nodes_by_reason_and_says_what_would_help() {
    let text = scoria(&["explain", "oversized", EXAMPLE], &[]).success();
    assert_mentions(
        &text,
        &[
            "allocate (nodes)",
            "5 Insufficient nvidia.com/gpu",
            "(predicates)",
            "Add a node with 16 nvidia.com/gpu",
        ],
    );
}

#[test]
fn explain_names_the_plugin_that_holds_a_job() {
    let queue = object(
        "scheduling.volcano.sh/v1beta1",
        "Queue",
        "small",
        "",
        "spec: {capability: {cpu: 2}}",
    );
    let text = on(
        &[node("n1", 8, ""), queue, gang("j", 3, "", "queue: small")],
        &["explain", "default/j"],
    )
    .success();
    assert_mentions(&text, &["enqueue", "proportion", "small", "3 cpu", "no pods"]);
}

#[test]
fn explain_shows_scores_by_the_name_of_a_job_a_group_or_a_pod() {
    let documents =
        [node("big", 16, ""), node("small", 4, ""), gang("j", 1, "", ""), pod("p", 1, "", "")];
    for name in ["j", "j-w-0", "p", "podgroup-p"] {
        let text = on(&documents, &["explain", name]).success();
        assert_mentions(
            &text,
            &["2 nodes could take it", "(runner-up)", "nodeorder", "binpack", "total"],
        );
    }
}

#[test]
fn explain_finds_the_namespace_unless_there_are_several() {
    let in_namespace = |namespace: &str| {
        object("v1", "Pod", "p", &format!("namespace: {namespace}"), &pod_spec(1, ""))
    };
    assert_mentions(
        &on(&[in_namespace("a")], &["explain", "p"]).success(),
        &["a/p", "another scheduler"],
    );
    on(&[in_namespace("a"), in_namespace("b")], &["explain", "p"])
        .assert_bad_input(&["a/p", "b/p"]);
}

#[test]
fn conf_check_lists_notes_and_the_differences_of_what_the_conf_uses() {
    let text = "actions: allocate\ntiers: [{plugins: [{name: proportion}, {name: overcommit, arguments: {overcommit-factor: 0.5}}]}]";
    let text = on(&[conf(text)], &["conf", "check"]).success();
    assert_mentions(&text, &["can run", "overcommit-factor", "Every node", "unusable nodes"]);
    assert_mentions(&text, &["without gang", "without predicates"]);
    assert!(!text.contains("backfill"), "{text}");
}

#[test]
fn conf_check_refuses_an_argument_that_the_plugin_does_not_know() {
    let text =
        "actions: allocate\ntiers: [{plugins: [{name: binpack, arguments: {binpack.wieght: 2}}]}]";
    on(&[conf(text)], &["conf", "check"]).assert_bad_input(&["input.yaml", "binpack.wieght"]);
}

#[test]
fn explain_says_that_the_job_comes_before_the_paths() {
    scoria(&["explain", EXAMPLE, "oversized"], &[]).assert_bad_input(&["the job comes first"]);
}
