//! Failures that operators have met with other schedulers. The live benchmark has the first
//! three at full size.

use std::fs;
use std::time::Duration;

use http::Method;
use serde_json::{Value, json};

use crate::harness::*;

#[test]
fn after_a_restart_nothing_is_bound_until_the_running_pods_are_known() {
    let cluster = Cluster::take();
    cluster.create_all(&nodes(30, 20));
    // More than one page of a list, and they leave one place free.
    let running = (1..600)
        .map(|index| foreign_pod(&format!("old-{index}"), &format!("n{}", 29 - index / 20), 1));
    cluster.create_all(&running.collect::<Vec<_>>());
    cluster.create_all(&gang("new", 1, 1));
    let proxy = cluster.proxy();
    let slow = Fault::Delay(Duration::from_millis(500));
    proxy.inject(move |call| call.path.starts_with("/api/v1/pods").then_some(slow));
    let _scheduler = cluster.scheduler_behind(&proxy, &[]);
    assert_eq!(cluster.wait_for_node("new-0"), "n29");
    assert!(proxy.count(slow) > 0);
    cluster.assert_sound();
}

#[test]
fn a_backlog_gets_its_status_once_and_never_ahead_of_binds() {
    const PODS: usize = 120;
    let cluster = Cluster::take();
    cluster.create_all(&nodes(2, 10));
    // With no queue limits, each pod's message counts the nodes.
    cluster.create(&conf_map("{actions: allocate, tiers: [{plugins: [{name: gang}]}]}"));
    cluster.create(&group("a", 1));
    cluster.create_all(&gang("a", PODS, 1)[1..]);
    let proxy = cluster.proxy();
    let is_pod_status = |call: &Call| call.path.contains("/pods/") && call.path.contains("/status");
    proxy.inject(move |call| is_pod_status(call).then_some(Fault::Hold));
    let _scheduler = cluster.scheduler_behind(&proxy, &[]);
    cluster.wait_for_bound(20);
    wait_until("status is being written", || proxy.count(Fault::Hold) > 0);

    cluster.create(&node("third", 10));
    cluster.wait_for_bound(30);
    proxy.heal();
    wait_until("every pod that waits says why", || {
        let explained = |pod: &Value| {
            let message = pod.condition("PodScheduled").and_then(|found| found["message"].as_str());
            pod.node().is_some() || message.is_some_and(|message| message.contains("0/3 nodes"))
        };
        cluster.list("Pod").iter().all(explained)
    });
    let status_writes = || proxy.calls().iter().filter(|call| is_pod_status(call)).count();
    let written = status_writes();
    assert!(written <= 2 * PODS, "{written} status writes for two states of {PODS} pods");

    // Changes that alter no pod's reason cause no write.
    cluster.patch("Node", "n0", &json!({}).label("touched", "yes"));
    cluster.create_all(&gang("marker", 1, 11));
    cluster.wait_for_refusal("marker-0", "");
    let mut later = proxy.calls();
    later.retain(is_pod_status);
    assert!(
        later[written..].iter().all(|call| call.path.contains("marker-0")),
        "{:#?}",
        &later[written..]
    );
    for pod in cluster.list("Pod").iter().filter(|pod| pod.node().is_some()) {
        assert_eq!(pod.condition("PodScheduled").unwrap()["status"], "True");
    }
    cluster.assert_sound();
}

#[test]
fn short_jobs_with_unique_names_leave_no_metric_series_behind() {
    let cluster = Cluster::take();
    cluster.create_all(&nodes(2, 10));
    let scheduler = cluster.scheduler(&[]);
    for round in 0..3 {
        let mut jobs: Vec<_> =
            (0..20).flat_map(|job| gang(&format!("brief-{round}-{job}"), 1, 1)).collect();
        jobs.extend(gang(&format!("brief-{round}-too-large"), 1, 11));
        cluster.create_all(&jobs);
        cluster.wait_for_bound(20);
        cluster.wait_for_refusal(&format!("brief-{round}-too-large-0"), "");
        cluster.assert_sound();
        cluster.purge(&jobs);
    }
    wait_until("no series names a job that is gone", || {
        let series = scheduler.metrics();
        !series.is_empty() && series.iter().all(|line| !line.contains("brief-"))
    });
}

#[test]
fn room_that_another_scheduler_takes_before_the_bind_is_given_up() {
    let port = json!([{"containerPort": 80, "hostPort": 80}]);
    // What runs out: CPU, the number of pods, a host port.
    for (cpus, pods, ports) in [(1, "110", json!([])), (2, "1", json!([])), (2, "110", port)] {
        let with_ports = |pod: Value| pod.set("/spec/containers/0/ports", ports.clone());
        let cluster = Cluster::take();
        cluster.create_all(&["n0", "n1"].map(|name| node(name, cpus).offer("pods", pods)));
        cluster.create_all(&[group("a", 1), with_ports(pod("a-0", "a", 1))]);
        let proxy = cluster.proxy();
        proxy.spoil_binds_after(0, Fault::Throttle);
        let _scheduler = cluster.scheduler_behind(&proxy, &[]);
        let bind = wait_for("a node is chosen", || proxy.calls().into_iter().find(Call::is_bind));
        let chosen = bind.target().unwrap();
        let other = if chosen == "n0" { "n1" } else { "n0" };

        cluster.create(&with_ports(foreign_pod("quicker", chosen, 1)));
        proxy.wait_for_bind_to(other);
        proxy.heal();
        assert_eq!(cluster.wait_for_node("a-0"), other);
        cluster.assert_settled();
    }
}

/// Starts with a conf that packs, tries two bad ones that would spread, then a good one that does.
fn bad_confs_are_refused_whole(cluster: &Cluster, flags: &[&str], write: impl Fn(&str)) {
    let conf = |actions: &str, scorer: &str| {
        format!("actions: {actions}\ntiers:\n- plugins:\n  - name: predicates\n  - {scorer}\n")
    };
    let pods = std::cell::Cell::new(0);
    let node_of_a_new_pod = || {
        let name = format!("p{}", pods.replace(pods.get() + 1));
        cluster.create(&pod(&name, "a", 1));
        let node = cluster.wait_for_node(&name);
        cluster.delete("Pod", &name);
        node
    };
    cluster.create_all(&[
        node("busy", 8),
        node("empty", 8),
        foreign_pod("old", "busy", 4),
        group("a", 1),
    ]);
    write(&conf("allocate", "name: binpack"));
    let scheduler = cluster.scheduler(flags);
    assert_eq!(node_of_a_new_pod(), "busy");

    let wrong_type = "{name: nodeorder, arguments: {leastrequested.weight: heavy}}";
    for (bad, field) in [
        (conf("allocate", wrong_type), "leastrequested.weight"),
        (conf("alocate", "name: nodeorder"), "alocate"),
    ] {
        write(&bad);
        scheduler.wait_for_log(field);
        assert_eq!(node_of_a_new_pod(), "busy");
        assert!(scheduler.is_ready());
    }
    write(&conf("allocate", "name: nodeorder"));
    wait_until("the good conf runs", || node_of_a_new_pod() == "empty");
    cluster.assert_sound();
}

#[test]
fn a_bad_update_of_the_conf_map_leaves_the_last_good_conf() {
    let cluster = Cluster::take();
    bad_confs_are_refused_whole(&cluster, &[], |conf| {
        let map = conf_map(conf);
        if !cluster.send(Method::PUT, &path_of(&map), &map).0.is_success() {
            cluster.create(&map);
        }
    });
}

#[test]
fn a_bad_update_of_the_conf_file_leaves_the_last_good_conf() {
    let cluster = Cluster::take();
    let file = cluster.new_path("scheduler.conf");
    let flag = format!("--scheduler-conf={}", file.display());
    // As the kubelet does, replace the file and do not write into it.
    let write = |conf: &str| fs::rename(cluster.new_file("next.conf", conf), &file).unwrap();
    bad_confs_are_refused_whole(&cluster, &[&flag], write);
}
