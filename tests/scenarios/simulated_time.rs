//! What the `scoria.sh` annotations and `--until` do.

use crate::support::*;

#[test]
fn a_pod_waits_until_another_ends() {
    let report = simulate(&[
        node("n1", 1, ""),
        pod("first", 1, "scoria.sh/run-for: 90s, scoria.sh/exit-code: '2'", ""),
        pod("second", 1, "scoria.sh/submit-at: 1s, scoria.sh/run-for: 1m", ""),
    ]);
    assert_eq!(report.bound_at(["first", "second"]), [Some(0), Some(90)]);
    assert_eq!(
        [&report.pod("first")["phase"], &report.pod("second")["phase"]],
        ["Failed", "Succeeded"]
    );
    assert_eq!((&report.pod("second")["node"], &report.0["endedAt"]), (&"n1".into(), &150.into()));
    assert_eq!(report.job("podgroup-second")["phase"], "Completed");
}

#[test]
fn until_stops_after_the_events_of_its_own_instant() {
    let documents = [
        node("n1", 4, ""),
        pod("early", 1, "scoria.sh/run-for: 2m", ""),
        pod("just-in-time", 1, "scoria.sh/submit-at: 1m", ""),
        pod("late", 1, "scoria.sh/submit-at: 61s", ""),
    ];
    let report = simulate_with(&documents, &["--until", "1m"]);
    assert_eq!(report.names("pods"), ["early", "just-in-time"]);
    assert!(report.list("pods").iter().all(|pod| pod["phase"] == "Running"));
}

#[test]
fn a_later_object_replaces_the_earlier_and_cancels_its_removal() {
    let report = simulate(&[
        node("n1", 4, "annotations: {scoria.sh/submit-at: 30s}"),
        node("n1", 1, "annotations: {scoria.sh/remove-at: 1m}"),
        pod("p", 2, "", ""),
    ]);
    assert_eq!(
        (report.bound_at(["p"]), &report.pod("p")["phase"]),
        ([Some(30)], &"Running".into())
    );
}

#[test]
fn of_two_objects_at_the_same_time_the_later_counts() {
    let report = simulate(&[node("n1", 2, ""), pod("p", 9, "", ""), pod("p", 2, "", "")]);
    assert_eq!((report.names("pods"), report.bound_at(["p"])), (vec!["p"], [Some(0)]));
}

#[test]
fn a_removed_pod_frees_its_room_and_its_group_goes_with_it() {
    let report = simulate(&[
        node("n1", 1, ""),
        pod("old", 1, "scoria.sh/remove-at: 20s, scoria.sh/run-for: 1h", "nodeName: n1"),
        pod("new", 1, "", ""),
    ]);
    assert_eq!(
        (report.bound_at(["new"]), report.names("jobs")),
        ([Some(20)], vec!["podgroup-new"])
    );
    assert_eq!(
        [&report.pod("old")["deletedAt"], &report.0["endedAt"], &report.0["stats"]["placed"]],
        [20, 20, 1]
    );
}

#[test]
fn pods_go_with_their_node_and_only_a_jobs_pods_come_back() {
    let report = simulate(&[
        node("a", 2, "annotations: {scoria.sh/remove-at: 10s}"),
        node("b", 2, "annotations: {scoria.sh/submit-at: 15s}"),
        pod("plain", 1, "", ""),
        gang("j", 1, "", ""),
    ]);
    assert_eq!(report.pod("plain")["deletedAt"], 10);
    assert_eq!(
        (report.bound_at(["j-w-0"]), &report.pod("j-w-0")["node"]),
        ([Some(15)], &"b".into())
    );
}

#[test]
fn a_removed_namespace_takes_its_jobs_and_pods() {
    let namespace =
        object("v1", "Namespace", "default", "annotations: {scoria.sh/remove-at: 5s}", "");
    let report =
        simulate(&[namespace, node("n1", 2, ""), pod("p", 1, "", ""), gang("j", 1, "", "")]);
    assert!(report.list("jobs").is_empty());
    assert_eq!([&report.pod("p")["deletedAt"], &report.pod("j-w-0")["deletedAt"]], [5, 5]);
}

#[test]
fn a_namespace_that_comes_back_is_empty_and_spares_what_came_after_its_removal() {
    let namespace =
        |times| object("v1", "Namespace", "default", &format!("annotations: {{{times}}}"), "");
    let volume = "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]";
    let report = simulate(&[
        namespace("scoria.sh/remove-at: 5s"),
        namespace("scoria.sh/submit-at: 5s, scoria.sh/remove-at: 9s"),
        node("n1", 4, ""),
        object("v1", "PersistentVolumeClaim", "data", "", ""),
        pod("first", 1, "scoria.sh/remove-at: 1h", ""),
        pod("second", 1, "scoria.sh/submit-at: 5s", ""),
        pod("third", 1, "scoria.sh/submit-at: 9s", volume),
    ]);
    let deleted = ["first", "second", "third"].map(|name| report.pod(name)["deletedAt"].as_u64());
    assert_eq!(deleted, [Some(5), Some(9), None]);
    assert_mentions(message(report.pod("third")), &["data", "not found"]);
}

#[test]
fn time_0_is_the_newest_creation_time() {
    let running =
        format!("{}, status: {{startTime: '2026-03-01T10:00:00Z'}}", pod_spec(1, "nodeName: n1"));
    let report = simulate(&[
        node("n1", 1, "creationTimestamp: '2026-03-01T10:00:40Z'"),
        object("v1", "Pod", "running", "annotations: {scoria.sh/run-for: 1m}", &running),
        pod("next", 1, "", ""),
    ]);
    assert_eq!(report.bound_at(["next"]), [Some(20)]);
}

#[test]
fn a_terminating_pod_leaves_after_its_grace_period() {
    let spec = pod_spec(1, "nodeName: n1, terminationGracePeriodSeconds: 12");
    let leaving =
        object("v1", "Pod", "leaving", "deletionTimestamp: '2026-03-01T10:00:00Z'", &spec);
    assert_eq!(
        simulate(&[node("n1", 1, ""), leaving, pod("p", 1, "", "")]).bound_at(["p"]),
        [Some(12)]
    );
}

#[test]
fn other_schedulers_pods_take_room_and_are_never_placed() {
    let report = simulate(&[
        node("n1", 3, ""),
        object("v1", "Pod", "bound", "", &pod_spec(2, "nodeName: n1")),
        object("v1", "Pod", "unbound", "", &pod_spec(1, "")),
        object("v1", "Pod", "small", "namespace: elsewhere", &pod_spec(1, "schedulerName: scoria")),
        pod("large", 2, "", ""),
    ]);
    assert_eq!(report.bound_at(["unbound", "small", "large"]), [None, Some(0), None]);
    assert_mentions(message(report.pod("unbound")), &["another scheduler", "default-scheduler"]);
}

#[test]
fn the_system_priority_classes_exist() {
    let report = simulate(&[
        node("n1", 1, ""),
        priority_class("high", 1_000_000_000),
        pod("a", 1, "scoria.sh/run-for: 1s", "priorityClassName: high"),
        pod("b", 1, "scoria.sh/run-for: 1s", "priorityClassName: system-cluster-critical"),
        pod("c", 1, "scoria.sh/run-for: 1s", "priorityClassName: system-node-critical"),
    ]);
    assert_eq!(report.bound_at(["a", "b", "c"]), [Some(2), Some(1), Some(0)]);
}

#[test]
fn the_order_of_the_input_does_not_matter() {
    let nodes = (0..4).map(|n| node(&format!("n{n}"), 3, ""));
    let timing =
        |n: u32| format!("scoria.sh/submit-at: {}s, scoria.sh/run-for: {}s", n % 3, 2 + n % 4);
    let jobs = (0..8).map(|n| gang(&format!("j{n}"), 1 + n % 5, &timing(n), ""));
    let pods = (0..8).map(|n| pod(&format!("p{n}"), 1 + n % 2, &timing(n), ""));
    let mut documents: Vec<_> = nodes.chain(jobs).chain(pods).collect();
    let forwards = simulate(&documents);
    documents.reverse();
    assert!(forwards.list("pods").iter().all(|pod| pod["phase"] == "Succeeded"));
    assert_eq!(forwards.0["pods"], simulate(&documents).0["pods"]);
    assert_eq!(forwards.0["pods"], simulate_with(&documents, &["--no-memo"]).0["pods"]);
}

#[test]
fn use_is_averaged_over_time() {
    let report = simulate(&[
        node("n1", 4, ""),
        pod("short", 2, "scoria.sh/run-for: 1m", ""),
        pod("long", 1, "scoria.sh/run-for: 2m", ""),
    ]);
    let cpu = &report.0["resources"][0];
    assert_eq!([&cpu["name"], &cpu["allocatable"], &cpu["requested"]], ["cpu", "4", "0"]);
    assert_eq!([&cpu["meanShare"], &cpu["peakShare"]], [0.5, 0.75]);
}
