//! The scheduler when the API server, the network or its own process lets it down.

use std::time::Duration;

use http::Method;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::harness::*;

const FULL: &str = "Insufficient cpu";

/// Adds a gang that outranks all others, and returns its first pod's name.
fn add_urgent_gang(cluster: &Cluster, size: usize) -> &'static str {
    cluster.create(&object("PriorityClass", "urgent").set("/value", 1000));
    cluster.create(&group("urgent", size).set("/spec/priorityClassName", "urgent"));
    cluster.create_all(&gang("urgent", size, 1)[1..]);
    "urgent-0"
}

#[test]
fn the_api_server_restarts() {
    let cluster = Cluster::take();
    cluster.create_all(&nodes(10, 20));
    cluster.create_all(&gang("before", 150, 1));
    let mut scheduler = cluster.scheduler(&[]);
    cluster.wait_for_node("before-0");
    cluster.restart_api_server();
    cluster.create_all(&gang("after", 50, 1));
    cluster.assert_settled();
    assert_eq!(scheduler.exit_status(), None);
}

#[test]
fn what_changed_during_an_expired_watch_is_found() {
    let cluster = Cluster::take();
    cluster.create_all(&nodes(4, 1));
    cluster.create_all(&[foreign_pod("leaves", "n0", 1), foreign_pod("moves", "n1", 1)]);
    let proxy = cluster.proxy();
    let _scheduler = cluster.scheduler_behind(&proxy, &[]);
    cluster.create_all(&gang("a", 3, 1));
    cluster.wait_for_refusal("a-0", FULL);

    proxy.stall_watches();
    cluster.delete("Node", "n3");
    cluster.delete("Pod", "leaves");
    cluster.delete("Pod", "moves");
    cluster.create(&foreign_pod("moves", "n2", 1));
    // Kinds are listed again one by one, so the last piece comes when all of that is known.
    proxy.expire_watches();
    cluster.create_all(&gang("marker", 1, 2));
    cluster.wait_for_refusal("marker-0", "0/3 nodes");
    cluster.delete("Pod", "marker-0");
    cluster.create(&node("n4", 1));

    cluster.assert_settled();
    let mut used: Vec<String> = cluster.placements().into_values().collect();
    used.sort();
    assert_eq!(used, ["n0", "n1", "n2", "n4"]);
}

#[test]
fn a_storm_of_throttling_errors_and_lost_replies_is_weathered() {
    const FAULTS: [Fault; 6] = [
        Fault::Throttle,
        Fault::Fail(500),
        Fault::Fail(503),
        Fault::Fail(504),
        Fault::LoseReply,
        Fault::Delay(Duration::from_millis(300)),
    ];
    Cluster::under_each_rbac(|cluster| {
        // The pods fill the nodes exactly, so a leaked or forgotten place shows.
        cluster.create_all(&nodes(10, 12));
        let proxy = cluster.proxy();
        let mut random = StdRng::seed_from_u64(1);
        proxy.inject(move |_| {
            FAULTS.choose(&mut random).copied().filter(|_| random.random_bool(0.3))
        });
        let _scheduler = cluster.scheduler_behind(&proxy, &[]);
        for index in 0..12 {
            cluster.create_all(&gang(&format!("g{index}"), 10, 1));
        }
        cluster.assert_settled();
        for index in 0..12 {
            let running = |group: &Value| group["status"]["phase"] == "Running";
            cluster.wait_for_object("PodGroup", &format!("g{index}"), running);
        }
        assert!(FAULTS.iter().all(|&fault| proxy.count(fault) > 0));
    });
}

#[test]
fn a_gang_keeps_its_places_while_its_binds_fail() {
    for fault in [Fault::Throttle, Fault::Fail(500), Fault::Straggle] {
        let cluster = Cluster::take();
        cluster.create_all(&nodes(4, 1));
        cluster.create_all(&gang("a", 4, 1));
        let proxy = cluster.proxy();
        proxy.spoil_binds_after(2, fault);
        let _scheduler = cluster.scheduler_behind(&proxy, &[]);
        wait_until("two binds have failed", || proxy.count(fault) >= 2);

        let rival = add_urgent_gang(&cluster, 1);
        cluster.wait_for_refusal(rival, "");
        proxy.heal();
        assert_eq!(Vec::from_iter(cluster.wait_for_bound(4).keys()), ["a-0", "a-1", "a-2", "a-3"]);
        cluster.delete("Pod", rival);
        cluster.assert_settled();
    }
}

#[test]
fn a_bind_stays_counted_while_neither_reply_nor_watch_tells_its_outcome() {
    let cluster = Cluster::take();
    cluster.create(&node("n0", 1));
    cluster.create_all(&gang("a", 1, 1));
    cluster.create_all(&gang("b", 1, 1));
    let proxy = cluster.proxy();
    proxy.stall_watches();
    proxy.spoil_binds_after(0, Fault::LoseReply);
    cluster.create(&object("Queue", "default"));
    let _scheduler = cluster.scheduler_behind(&proxy, &[]);
    cluster.wait_for_node("a-0");
    wait_until("the scheduler asks about the pod again", || {
        proxy.calls().iter().filter(|call| call.path.contains("/pods/a-0")).count() > 1
    });
    cluster.wait_for_refusal("b-0", "");

    proxy.heal();
    cluster.create_all(&gang("marker", 1, 2));
    cluster.wait_for_refusal("marker-0", "");
    cluster.delete("Pod", "marker-0");
    cluster.assert_sound();
    cluster.kubelet().finish("a-0", 0);
    cluster.assert_settled();
}

#[test]
fn a_scheduler_killed_half_way_through_a_gang_finishes_it_first() {
    let cluster = Cluster::take();
    cluster.create_all(&nodes(4, 1));
    cluster.create_all(&gang("a", 4, 1));
    let proxy = cluster.proxy();
    proxy.spoil_binds_after(2, Fault::Hold);
    let mut first = cluster.scheduler_behind(&proxy, &[]);
    cluster.wait_for_bound(2);
    first.kill();

    let rival = add_urgent_gang(&cluster, 2);
    let _second = cluster.scheduler(&[]);
    assert_eq!(Vec::from_iter(cluster.wait_for_bound(4).keys()), ["a-0", "a-1", "a-2", "a-3"]);
    cluster.wait_for_refusal(rival, "");
    let kubelet = cluster.kubelet();
    (0..4).for_each(|index| kubelet.finish(&format!("a-{index}"), 0));
    cluster.assert_settled();
}

#[test]
fn a_leader_that_was_frozen_writes_nothing_when_it_thaws() {
    const ELECTION: &[&str] = &[
        "--leader-elect=true",
        "--leader-elect-lease-duration=6s",
        "--leader-elect-renew-deadline=4s",
        "--leader-elect-retry-period=500ms",
    ];
    let cluster = Cluster::take();
    cluster.create_all(&nodes(4, 1));
    cluster.create_all(&gang("a", 4, 1));
    let proxy = cluster.proxy();
    proxy.spoil_binds_after(2, Fault::Fail(503));
    let mut leader = cluster.scheduler_behind(&proxy, ELECTION);
    cluster.wait_for_bound(2);
    let _standby = cluster.scheduler(ELECTION);
    let holder =
        || cluster.get("Lease", &format!("{SYSTEM}/volcano"))["spec"]["holderIdentity"].take();
    let first_holder = holder();

    // It freezes with two binds to try again, and with their nodes about to be taken.
    leader.signal(Signal::STOP);
    let used: Vec<String> = cluster.placements().into_values().collect();
    for free in
        nodes(4, 1).iter().map(Manifest::name).filter(|name| !used.iter().any(|u| u == name))
    {
        cluster.create(&foreign_pod(&format!("on-{free}"), free, 1));
    }
    cluster.create(&node("spare", 3));
    cluster.assert_settled();
    let second_holder = holder();
    assert_ne!(second_holder, first_holder);

    let before = proxy.calls().len();
    proxy.heal();
    leader.signal(Signal::CONT);
    let is_lease = |call: &Call| call.path.contains("/leases");
    wait_until("it ends, or stands by", || {
        leader.exit_status().is_some()
            || proxy.calls()[before..].iter().filter(|c| is_lease(c)).count() > 3
    });
    cluster.create_all(&gang("b", 1, 1));
    cluster.assert_settled();
    let mut writes = proxy.calls().split_off(before);
    writes.retain(|call| call.method != Method::GET && !is_lease(call));
    assert!(writes.is_empty(), "{writes:#?}");
    assert_eq!(holder(), second_holder);
}

#[test]
fn a_pod_recreated_under_its_name_mid_bind_is_judged_afresh() {
    let on = |node: &str, pod: Value| {
        pod.set("/spec/nodeSelector", json!({"kubernetes.io/hostname": node}))
    };
    let cluster = Cluster::take();
    cluster.create_all(&nodes(2, 1));
    cluster.create_all(&[group("a", 1), on("n0", pod("same", "a", 1))]);
    let proxy = cluster.proxy();
    proxy.spoil_binds_after(0, Fault::Hold);
    let _scheduler = cluster.scheduler_behind(&proxy, &[]);
    wait_until("the bind is on its way", || proxy.count(Fault::Hold) == 1);

    proxy.stall_watches();
    cluster.delete("Pod", "same");
    cluster.create(&on("n1", pod("same", "a", 1)));
    proxy.heal();
    assert_eq!(cluster.wait_for_node("same"), "n1");
    cluster.create(&pod("next", "a", 1));
    cluster.assert_settled();
}

#[test]
fn a_node_goes_away_mid_gang() {
    let cluster = Cluster::take();
    cluster.create_all(&nodes(4, 1));
    cluster.create_all(&gang("a", 4, 1));
    let proxy = cluster.proxy();
    proxy.spoil_binds_after(3, Fault::Throttle);
    let _scheduler = cluster.scheduler_behind(&proxy, &[]);
    let stuck =
        wait_for("a bind fails", || proxy.calls().into_iter().find(|call| call.fault.is_some()));
    let lost = stuck.target().unwrap();

    cluster.delete("Node", lost);
    cluster.create(&node("spare", 1));
    proxy.wait_for_bind_to("spare");
    proxy.heal();
    cluster.assert_settled();
    assert!(cluster.placements().values().all(|node| node != lost));
}

#[test]
fn optional_crds_may_be_missing_and_any_may_come_later() {
    let cluster = Cluster::take();
    cluster.create_all(&nodes(1, 2));
    cluster.create(&pod("early", "a", 1));
    cluster.kubectl(&["delete", "crd", "--all"], "");
    let scheduler = cluster.scheduler(&[]);
    scheduler.wait_for_log("podgroups");

    let all: Vec<Value> = serde_saphyr::from_multiple(&crds()).unwrap();
    for crd in all.iter().filter(|crd| crd["spec"]["group"] == "scheduling.volcano.sh") {
        cluster.apply(&crd.to_string());
    }
    cluster.wait_for_crds();
    cluster.create(&group("a", 1));
    cluster.assert_settled();

    cluster.install_crds();
    cluster.create_all(&gang("b", 1, 1));
    cluster.assert_settled();
}

#[test]
fn one_malformed_object_holds_only_itself() {
    // The CRDs let this through, but it is no quantity.
    let nonsense = json!({"cpu": "1e1.5"});
    let cluster = Cluster::take();
    cluster.create_all(&[
        node("n0", 1),
        node("n1", 4),
        node("vast", 0).offer("memory", "100E"),
        foreign_pod("vast", "n0", 1).request("example.com/widget", "100E"),
        group("bad", 1).set("/spec/minResources", nonsense.clone()),
        pod("of-bad-group", "bad", 1),
        object("Queue", "bad").set("/spec/capability", nonsense),
        group("in-bad-queue", 1).set("/spec/queue", "bad"),
        pod("of-bad-queue", "in-bad-queue", 1),
        group("greedy", 1),
        pod("greedy", "greedy", 1).request("memory", "100E"),
    ]);
    cluster.create_all(&gang("good", 4, 1));
    let _scheduler = cluster.scheduler(&[]);
    for index in 0..4 {
        assert_eq!(cluster.wait_for_node(&format!("good-{index}")), "n1");
    }
    cluster.wait_for_refusal("of-bad-group", "minResources");
    cluster.wait_for_refusal("of-bad-queue", "capability");
    cluster.wait_for_refusal("greedy", "memory");
    cluster.create_all(&gang("late", 1, 1));
    cluster.wait_for_refusal("late-0", "cpu");

    // Once mended, it is scheduled.
    cluster.patch("PodGroup", "bad", &json!({"spec": {"minResources": {"cpu": 1}}}));
    cluster.delete("Pod", "late-0");
    cluster.delete("Pod", "vast");
    assert_eq!(cluster.wait_for_node("of-bad-group"), "n0");
    cluster.delete("Node", "vast");
    cluster.assert_sound();
}
