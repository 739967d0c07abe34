//! `scoria compare`.

use serde_json::{Value, json};

use crate::sandbox::components::{component, patched};
use crate::sandbox::plugin_flag;
use crate::support::*;

fn conf_of(actions: &str, plugins: &str) -> String {
    let plugins: Vec<_> = plugins.split(' ').map(|name| format!("{{name: {name}}}")).collect();
    format!("actions: {actions}\ntiers: [{{plugins: [{}]}}]", plugins.join(", "))
}

fn run(documents: &[String], [a, b]: &[String; 2], flags: &[&str]) -> Outcome {
    let files = [("input.yaml", &*stream(documents)), ("a.yaml", a), ("b.yaml", b)];
    scoria(&[&["compare", "input.yaml"], flags].concat(), &files)
}

const BOTH: [&str; 4] = ["--conf", "a.yaml", "--conf", "b.yaml"];

fn figures(documents: &[String], confs: &[String; 2], flags: &[&str]) -> Value {
    serde_json::from_str(&run(documents, confs, &[flags, &["-o", "json"]].concat()).success())
        .unwrap()
}

fn both(json: &Value, pointer: &str) -> Value {
    ["a", "b"].map(|side| json[side].pointer(pointer).cloned().unwrap_or_default()).into()
}

fn changes(json: &Value) -> Value {
    let jobs = json["changedJobs"].as_array().unwrap();
    jobs.iter().map(|job| json!([job["name"], job["change"]])).collect()
}

#[test]
fn waits_evictions_and_changed_jobs_show_what_preemption_does() {
    let input = [
        node("n1", 2, ""),
        priority_class("high", 10),
        gang("long", 1, "scoria.sh/run-for: 100s", ""),
        pod("calm", 1, "volcano.sh/preemptable: 'false'", ""),
        gang(
            "urgent",
            1,
            "scoria.sh/submit-at: 10s, scoria.sh/run-for: 20s",
            "priorityClassName: high",
        ),
        gang("large", 3, "", ""),
    ];
    let confs = ["enqueue, allocate", "enqueue, allocate, preempt"]
        .map(|actions| conf_of(actions, "priority gang"));
    let json = figures(&input, &confs, &BOTH);
    assert_eq!(both(&json, "/evictions"), json!([{}, {"preempt": 1}]));
    assert_eq!(changes(&json), json!([["long", "evictions"], ["urgent", "startsSooner"]]));
    assert_eq!(both(&json["changedJobs"][1], "/startedAt"), json!([100, 40]));
    let alone = |p99| json!({"jobs": 3, "notStarted": 0, "median": 0, "p99": p99});
    assert_eq!(both(&json, "/waits/bySize/1 pod"), json!([alone(90), alone(30)]));
    // The job that never starts has waited for as long in both: until the longer run's end.
    assert_eq!(both(&json, "/endedAt"), json!([120, 160]));
    assert_eq!(both(&json, "/waits/byQueue/default/p99"), json!([160, 160]));
    assert_eq!(both(&json, "/strandedGpus"), json!([null, null]));
    assert!(json["b"]["plugins"][1]["name"] == "gang" && json["b"]["plugins"][1]["calls"] != 0);

    let text = run(&input, &confs, &BOTH).success();
    assert_mentions(&text, &["B: b.yaml", "1 preempt", "2 jobs changed in B", "default/urgent"]);
}

#[test]
fn an_eviction_counts_for_a_job_that_has_lost_the_pod() {
    let member = "scheduling.k8s.io/group-name: group";
    let input = [
        node("n1", 2, ""),
        priority_class("high", 10),
        object("scheduling.volcano.sh/v1beta1", "PodGroup", "group", "", "spec: {minMember: 1}"),
        pod("member", 1, member, ""),
        gang("removed", 1, "scoria.sh/remove-at: 1h", ""),
        gang("urgent", 2, "scoria.sh/submit-at: 10s", "priorityClassName: high"),
    ];
    let confs = ["enqueue, allocate", "enqueue, allocate, preempt"]
        .map(|actions| conf_of(actions, "priority gang"));
    let json = figures(&input, &confs, &BOTH);
    let expected = [["urgent", "nowStarts"], ["group", "evictions"], ["removed", "evictions"]];
    assert_eq!(changes(&json), json!(expected));
    assert_eq!(both(&json["changedJobs"][1], "/startedAt"), json!([0, 0]));
    assert_eq!(both(&json, "/waits/bySize/1 pod/jobs"), json!([2, 2]));

    let files = [("input.yaml", &*stream(&input)), ("b.yaml", &confs[1])];
    let text = scoria(&["explain", "group", "input.yaml", "--conf", "b.yaml"], &files).success();
    assert_mentions(&text, &["preempt evicted default/member from n1 for default/urgent"]);
}

#[test]
fn spreading_strands_the_gpus_that_packing_keeps_together() {
    let room = "status: {allocatable: {cpu: 4, memory: 8Gi, nvidia.com/gpu: 2, pods: 9}}";
    let asking = |name, gpus, at| {
        let limits = format!("{{cpu: 1, nvidia.com/gpu: {gpus}}}");
        let spec = format!(
            "spec: {{schedulerName: volcano, containers: [{{name: c, resources: {{limits: {limits}}}}}]}}"
        );
        object("v1", "Pod", name, &format!("annotations: {{scoria.sh/submit-at: {at}}}"), &spec)
    };
    let nodes = ["n1", "n2"].map(|name| object("v1", "Node", name, "", room));
    let input =
        [&nodes[..], &[asking("a", 1, "0s"), asking("b", 1, "0s"), asking("c", 2, "9s")]].concat();
    let confs = ["nodeorder", "binpack"].map(|scorer| conf_of("enqueue, allocate", scorer));
    let json = figures(&input, &confs, &BOTH);
    // Two GPUs are free, and one pod in three can use neither.
    assert_eq!(both(&json, "/strandedGpus/atEnd"), json!([0.666667, 0.0]));
    assert_eq!(both(&json, "/resources/2/peakShare"), json!([0.5, 1.0]));
    assert_eq!(both(&json, "/waits/bySize/2-8 GPUs/notStarted"), json!([1, 0]));
    assert_eq!(changes(&json), json!([["podgroup-c", "nowStarts"], ["podgroup-b", "nodes"]]));
}

#[test]
fn the_time_to_live_of_a_finished_job_dilutes_no_figure() {
    let done = gang("done", 1, "scoria.sh/run-for: 10s", "ttlSecondsAfterFinished: 9000");
    let input = [node("n1", 2, ""), done, gang("large", 3, "", "")];
    let json = figures(&input, &[conf_of("allocate", "gang"), String::new()], &BOTH[..2]);
    assert_eq!(both(&json, "/resources/0/meanShare"), json!([0.5, 0.5]));
    assert_eq!(both(&json, "/waits/all/p99"), json!([10, 10]));
}

#[test]
fn fairness_falls_when_one_queue_takes_all() {
    let queue =
        |name| object("scheduling.volcano.sh/v1beta1", "Queue", name, "", "spec: {weight: 1}");
    let jobs = (0..8).map(|at| gang(&format!("j{at}"), 1, "", &format!("queue: q{}", at / 4)));
    let input: Vec<_> =
        [node("n1", 4, ""), queue("q0"), queue("q1")].into_iter().chain(jobs).collect();
    let confs = ["gang", "gang proportion"].map(|plugins| conf_of("enqueue, allocate", plugins));
    let json = figures(&input, &confs, &BOTH);
    assert_eq!(both(&json, "/fairness"), json!([0.5, 1.0]));
    assert_eq!(both(&json, "/queueShares"), json!([{"q0": 1.0}, {"q0": 0.5, "q1": 0.5}]));
}

#[test]
fn two_versions_of_a_plugin_are_compared_under_one_conf() {
    let input = [
        node("n1", 1, "labels: {example.com/maintenance: 'true'}"),
        gang("a", 1, "", ""),
        conf(&conf_of("enqueue, allocate", "gang binpack")),
    ];
    let confs = [conf_of("enqueue, allocate", "gang mine"), String::new()];
    let old = plugin_flag("mine", "example-maintenance");
    // The next version looks for another label.
    let new = tempfile::NamedTempFile::new().unwrap();
    let wasm = std::fs::read(component("example-maintenance")).unwrap();
    std::fs::write(&new, patched(wasm, "example.com/maintenance", "example.org/maintenance"))
        .unwrap();
    let new = format!("mine={}", new.path().display());
    let json = figures(&input, &confs, &["--conf", "a.yaml", "--plugin", &old, "--plugin", &new]);
    assert_eq!(changes(&json), json!([["a", "nowStarts"]]));

    // With nothing given twice, A is the input as it is.
    let json =
        figures(&input, &confs, &["--plugin", &plugin_flag("binpack", "example-maintenance")]);
    assert_eq!(changes(&json), json!([["a", "noLongerStarts"]]));
}

#[test]
fn what_cannot_be_compared_or_reported_is_refused() {
    let confs = [conf_of("enqueue", "gang"), conf_of("enqueue", "absent")];
    let refused = |flags: &[&str], words: &[&str]| run(&[], &confs, flags).assert_bad_input(words);
    refused(&[], &["say what to compare"]);
    refused(&[&BOTH[..], &BOTH[..2]].concat(), &["at most twice"]);
    let unused = plugin_flag("mine", "example-maintenance");
    refused(&["--plugin", &unused], &["A and B are the same", "names mine"]);
    refused(&BOTH, &["b.yaml", "absent"]);
    refused(&["--conf", "a.yaml", "--report", "b.yaml"], &["ends in .html"]);
    refused(&["--conf", "a.yaml", "--report", "absent/r.html"], &["folder does not exist"]);
}
