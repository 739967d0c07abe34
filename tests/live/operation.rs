//! Operating `scoria run`: flags, the conf at start, probes, metrics, the Lease and dry runs.

use std::os::unix::fs::symlink;

use serde_json::Value;

use crate::harness::*;

const NO_ALLOCATE: &str = "actions: enqueue\ntiers: [{plugins: [{name: gang}]}]";
const ALLOCATE: &str = "actions: enqueue, allocate\ntiers: [{plugins: [{name: gang}]}]";
const MISSPELT: &str = "actions: enqueue, alocate\ntiers: []";

fn lease(cluster: &Cluster) -> Option<Value> {
    cluster.list("Lease").into_iter().find(|lease| lease.name() == "volcano")
}

fn has_sample(scheduler: &Scheduler, sample: &str) -> bool {
    scheduler.metrics().iter().any(|line| line == sample)
}

#[test]
fn the_arguments_of_volcanos_chart_work_and_the_conf_follows_a_swapped_symlink() {
    let cluster = Cluster::take_with(Rbac::Volcano);
    cluster.create(&node("n0", 2));
    cluster.create_all(&gang("a", 2, 1));
    let (link, next) = (cluster.new_path("conf"), cluster.new_path("next"));
    symlink(cluster.new_file("first", NO_ALLOCATE), &link).unwrap();
    let scheduler = cluster.scheduler(&[
        "--logtostderr",
        &format!("--scheduler-conf={}", link.display()),
        "--enable-healthz=true",
        "--enable-metrics=true",
        "--leader-elect=false",
        "--kube-api-qps=2000",
        "--kube-api-burst=2000",
        "--schedule-period=1s",
        "--node-worker-threads=20",
        "--log_file_max_size",
        "10",
        "-v=3",
        "2>&1",
    ]);
    cluster.wait_for_refusal("a-0", "the conf does not have it");
    assert!(scheduler.log().contains("--schedule-period has no effect"));

    symlink(cluster.new_file("second", ALLOCATE), &next).unwrap();
    std::fs::rename(next, link).unwrap();
    cluster.assert_settled();
}

#[test]
fn flags_that_cannot_be_honoured_are_refused_by_name() {
    for (flag, word) in [
        ("--scheduler-sharding-mode=hard", "shards"),
        ("--feature-gates=Other=false,SchedulingGatesQueueAdmission=true", "stay gated"),
        ("--feature-gates=SchedulingGatesQueueAdmission=false", "--kubeconfig \"absent\""),
        ("--tls-cert-file=health.crt", "plain HTTP"),
        ("--leader-elect-renew-deadline=20s", "must exceed"),
        ("--kube-api-qps=0", "--kube-api-qps"),
        ("--node-selector=pool=gpu", "KEY:VALUE"),
        ("--listen-address=8080", "HOST:PORT"),
        ("--plugins-dir=absent", "--plugins-dir"),
        ("stray", "stray"),
        ("false", "--leader-elect=false"),
        ("--dry-run", "--kubeconfig \"absent\""),
    ] {
        let output = scoria().args(["run", "--kubeconfig=absent", flag]).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && said.contains(word), "{flag}: {said}");
    }
}

#[test]
fn with_a_bad_conf_at_start_it_says_why_takes_no_lease_and_never_uses_the_default() {
    let cluster = Cluster::take();
    cluster.create_all(&[node("n0", 2), conf_map(MISSPELT)]);
    cluster.create_all(&gang("a", 1, 1));
    let scheduler = cluster.scheduler(&["--leader-elect=true", "--leader-elect-retry-period=50ms"]);
    wait_until("/readyz says why", || {
        scheduler
            .health("/readyz")
            .is_some_and(|(code, why)| code == 503 && why.contains("alocate"))
    });
    assert_eq!(scheduler.health("/healthz"), Some((200, "ok".into())));
    assert!(has_sample(&scheduler, "scoria_conf_refused 1"));

    cluster.purge(
        &cluster
            .list("ConfigMap")
            .into_iter()
            .filter(|map| map.namespace() == SYSTEM)
            .collect::<Vec<_>>(),
    );
    let looks = || cluster.audit().iter().filter(|call| call.resource == "leases").count();
    let before = looks();
    wait_until("it has had ten chances at the Lease", || looks() > before + 10);
    assert!(!scheduler.is_ready());
    assert!(cluster.audit().iter().all(|call| !call.is_write()));

    cluster.create(&conf_map(ALLOCATE));
    cluster.assert_settled();
    assert!(scheduler.is_ready() && lease(&cluster).is_some());
}

#[test]
fn a_replica_that_is_refused_the_lease_is_not_ready() {
    let cluster = Cluster::take_with(Rbac::Chart);
    let scheduler =
        cluster.scheduler(&["--leader-elect", "--leader-elect-resource-namespace=default"]);
    wait_until("/readyz says why", || {
        scheduler.health("/readyz").is_some_and(|(code, why)| code == 503 && why.contains("Lease"))
    });
}

#[test]
fn a_refused_conf_gets_an_event() {
    let cluster = Cluster::take();
    cluster.create(&conf_map(ALLOCATE));
    let scheduler = cluster.scheduler(&[]);
    scheduler.wait_until_ready();
    let name = format!("{SYSTEM}/volcano-scheduler-configmap");
    cluster.patch("ConfigMap", &name, &conf_map(MISSPELT));
    let uid = &cluster.get("ConfigMap", &name)["metadata"]["uid"];
    let says_why = |event: &Value| {
        event["involvedObject"]["uid"] == *uid
            && event["message"].as_str().unwrap().contains("alocate")
    };
    wait_until("there is an Event", || cluster.list("Event").iter().any(says_why));
}

#[test]
fn on_sigterm_the_gang_under_way_is_finished_and_the_standby_takes_over() {
    let cluster = Cluster::take();
    cluster.create_all(&nodes(2, 8));
    // No Lease runs out during this test, so only its release lets the standby in.
    let flags = ["--leader-elect", "--leader-elect-lease-duration=1h", "--kube-api-in-flight=2"];
    let proxy = cluster.proxy();
    let mut leader = cluster.scheduler_behind(&proxy, &flags);
    leader.wait_for_log("holding the Lease");
    let standby = cluster.scheduler(&flags);
    standby.wait_until_ready();
    assert!(has_sample(&leader, "scoria_leader 1") && has_sample(&standby, "scoria_leader 0"));

    proxy.spoil_binds_after(2, Fault::Hold);
    cluster.create_all(&gang("a", 8, 1));
    wait_until("binds are in flight", || proxy.count(Fault::Hold) > 0);
    leader.signal(Signal::TERM);
    leader.wait_for_log("stopping");
    proxy.heal();
    assert!(leader.wait().success());
    assert_eq!(proxy.calls().iter().filter(|call| call.is_bind()).count(), 8);

    cluster.create_all(&gang("b", 8, 1));
    cluster.assert_settled();
    assert_eq!(lease(&cluster).unwrap()["spec"]["leaseTransitions"], 1);
}

#[test]
fn a_dry_run_logs_its_decisions_and_writes_nothing() {
    let cluster = Cluster::take();
    cluster.create_all(&[node("n0", 2), object("Queue", "default").set("/spec/weight", 1)]);
    cluster.create_all(&[gang("fits", 1, 1), gang("large", 1, 4)].concat());
    let flags = ["--dry-run", "--leader-elect=true", "--logging-format=json"];
    let mut scheduler = cluster.scheduler(&flags);
    scheduler.wait_for_log("would wait");
    scheduler.signal(Signal::TERM);
    assert!(scheduler.wait().success());

    let lines: Vec<Value> =
        scheduler.log().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let line = |message| lines.iter().find(|line| line["message"] == message).unwrap();
    assert_eq!([&line("would bind")["pod"], &line("would bind")["node"]], ["default/fits-0", "n0"]);
    assert_eq!(
        [&line("would wait")["job"], &line("would wait")["reason"]],
        ["default/large", "Unschedulable"]
    );
    assert!(cluster.audit().iter().all(|call| !call.is_write()));
}

#[test]
fn only_pods_and_nodes_that_the_flags_name_are_used() {
    let cluster = Cluster::take();
    cluster.create_all(&[
        node("a", 1).label("pool", "a"),
        node("b", 1).label("pool", "b"),
        node("c", 8),
    ]);
    let named = |name| pod(name, "job", 1).set("/spec/schedulerName", "batch");
    cluster.create_all(&[group("job", 1), named("p-0"), named("p-1"), pod("other", "job", 1)]);
    let flags = ["--scheduler-name=batch", "--node-selector=pool:a", "--node-selector", "pool:b"];
    let _scheduler = cluster.scheduler(&flags);
    cluster.wait_for_bound(2);
    cluster.create(&named("p-2"));
    cluster.wait_for_refusal("p-2", "cpu");

    cluster.patch("Node", "c", &serde_json::json!({}).label("pool", "a"));
    assert_eq!(cluster.wait_for_node("p-2"), "c");
    assert_eq!(cluster.get("Pod", "other").node(), None);
}

#[test]
fn writes_keep_to_the_rate_limit() {
    let cluster = Cluster::take();
    cluster.create(&node("n0", 32));
    cluster.create_all(&gang("a", 21, 1));
    let began = jiff::Timestamp::now();
    let _scheduler = cluster.scheduler(&["--kube-api-qps=10", "--kube-api-burst=1"]);
    cluster.assert_settled();
    let last = cluster.audit().into_iter().filter(Audited::is_bind).map(|bind| bind.received).max();
    assert!(last.unwrap().duration_since(began).as_secs_f64() > 1.8);
}

#[test]
fn metrics_cover_binds_queues_and_each_hook() {
    let cluster = Cluster::take();
    cluster.create(&node("n0", 4));
    cluster.create_all(&[gang("a", 3, 1), gang("large", 1, 8)].concat());
    cluster.create(&group("podless", 1).set("/spec/queue", "absent"));
    let scheduler = cluster.scheduler(&[]);
    cluster.wait_for_refusal("large-0", "cpu");
    for sample in [
        "scoria_unadmitted_jobs 1",
        r#"volcano_schedule_attempts_total{result="scheduled"} 3"#,
        r#"volcano_queue_allocated_milli_cpu{queue_name="default"} 3000.0"#,
        r#"volcano_task_scheduling_latency_milliseconds_count{stage="Bound"} 3"#,
        "volcano_unschedule_job_count 1",
        r#"scoria_api_writes_total{rank="bind",result="ok"} 3"#,
        r#"scoria_plugin_faults_total{plugin="predicates",hook="filter"} 0"#,
        "scoria_unsettled_binds 0",
    ] {
        wait_until(sample, || has_sample(&scheduler, sample));
    }
    let calls = r#"scoria_plugin_calls_total{plugin="gang",hook="gang"} "#;
    let calls = scheduler.metrics().iter().find_map(|line| line.strip_prefix(calls)?.parse().ok());
    assert!(calls > Some(0_u64));
}
