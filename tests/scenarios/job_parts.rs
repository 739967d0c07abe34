//! Jobs' examples, Commands, volumes and plugins, in a simulation.

use serde_json::json;

use crate::job_examples;
use crate::support::*;

fn command(at: &str, action: &str, kind: &str, target: &str) -> String {
    let metadata = format!("annotations: {{scoria.sh/submit-at: {at}}}");
    let fields = format!("action: {action}, target: {{kind: {kind}, name: {target}}}");
    object("bus.volcano.sh/v1alpha1", "Command", &format!("at-{at}"), &metadata, &fields)
}

#[test]
fn every_example_runs_to_its_end() {
    let nodes = format!("{}/nodes.yaml", job_examples::FOLDER);
    for (file, mut job, is_valid) in job_examples::jobs() {
        let as_written = scoria(&["simulate", &nodes, file.to_str().unwrap()], &[]);
        if !is_valid {
            as_written.assert_bad_input(&["spec."]);
            continue;
        }
        as_written.success();
        job["metadata"]["annotations"]["scoria.sh/run-for"] = "1h".into();
        let report = simulate_with(&[job.to_string()], &[&nodes, "--until", "12h"]);
        assert_eq!(report.list("jobs")[0]["phase"], "Completed", "{file:?}");
        assert_eq!(report.0["stats"]["placed"], job_examples::replicas(&job), "{file:?}");
    }
}

#[test]
fn commands_abort_resume_and_terminate_a_job() {
    let documents = [
        node("n1", 2, ""),
        gang("j", 2, "", ""),
        command("1m", "AbortJob", "Job", "j"),
        command("2m", "ResumeJob", "Job", "j"),
        command("3m", "TerminateJob", "Job", "j"),
    ];
    for (until, phase, retries) in
        [("90s", "Aborted", 0), ("150s", "Running", 1), ("1h", "Terminated", 1)]
    {
        let report = simulate_with(&documents, &["--until", until]);
        assert_eq!(
            [&report.job("j")["phase"], &report.job("j")["retryCount"]],
            [&json!(phase), &json!(retries)]
        );
    }
}

#[test]
fn a_command_must_suit_its_target() {
    let input = command("1m", "CloseQueue", "Job", "j");
    scoria(&["simulate", "c.yaml"], &[("c.yaml", &input)])
        .assert_bad_input(&["action", "AbortJob"]);
}

#[test]
fn closing_a_queue_closes_those_below_it_and_opening_it_opens_those_again() {
    let queue = |name, fields| object("scheduling.volcano.sh/v1beta1", "Queue", name, "", fields);
    let report = simulate(&[
        node("n1", 2, ""),
        queue("team", ""),
        queue("leaf", "spec: {parent: team}"),
        queue("shut", "spec: {parent: team}"),
        queue("twig", "spec: {parent: shut}"),
        command("500ms", "CloseQueue", "Queue", "shut"),
        command("1s", "CloseQueue", "Queue", "team"),
        gang("k", 1, "scoria.sh/submit-at: 2s", "queue: twig"),
        gang("j", 1, "scoria.sh/submit-at: 2s", "queue: leaf"),
        command("3s", "OpenQueue", "Queue", "leaf"),
        command("4s", "OpenQueue", "Queue", "team"),
        command("5s", "OpenQueue", "Queue", "shut"),
    ]);
    assert_eq!([&report.job("j")["startedAt"], &report.job("k")["startedAt"]], [4, 5]);
}

#[test]
fn a_job_gets_the_claims_of_its_templates_and_waits_for_those_that_it_names() {
    let report = simulate(&[
        node("n1", 2, ""),
        gang("made", 1, "", "volumes: [{mountPath: /a, volumeClaim: {}}]"),
        gang("named", 1, "", "volumes: [{mountPath: /a, volumeClaimName: data}]"),
    ]);
    assert_eq!(report.bound_at(["made-w-0", "named-w-0"]), [Some(0), None]);
}

#[test]
fn a_plugins_port_on_the_host_network_keeps_pods_apart() {
    let task =
        format!("{{name: w, replicas: 2, template: {{{}}}}}", pod_spec(1, "hostNetwork: true"));
    let placed = |fields| {
        let job = job("j", "", std::slice::from_ref(&task), fields);
        simulate(&[node("n1", 2, ""), job]).0["stats"]["placed"].take()
    };
    assert_eq!([placed(""), placed("plugins: {pytorch: []}")], [2, 0]);
}
