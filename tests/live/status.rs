//! What `scoria run` writes besides binds: conditions, status and Events.

use serde_json::{Value, json};

use crate::harness::*;

fn wait_for_phase(cluster: &Cluster, group: &str, phase: &str) -> Value {
    cluster.wait_for_object("PodGroup", group, |group| group["status"]["phase"] == phase)
}

fn wait_for_event(cluster: &Cluster, name: &str, reason: &str) -> Value {
    wait_for(&format!("{name} has the Event {reason}"), || {
        let mut events = cluster.list("Event").into_iter();
        events.find(|event| event["involvedObject"]["name"] == name && event["reason"] == reason)
    })
}

fn queue(name: &str) -> Value {
    object("Queue", name).set("/spec/weight", 1)
}

#[test]
fn a_gang_waits_runs_and_completes() {
    Cluster::under_each_rbac(|cluster| {
        cluster.create(&node("n0", 2));
        cluster.create_all(&gang("a", 2, 2));
        let _scheduler = cluster.scheduler(&[]);

        let refusal = cluster.wait_for_refusal("a-1", "cpu");
        assert_eq!(refusal["reason"], "Unschedulable");
        let event = wait_for_event(cluster, "a-1", "FailedScheduling");
        assert_eq!((&event["type"], &event["message"]), (&json!("Warning"), &refusal["message"]));
        assert_eq!(event["source"]["component"], "volcano");
        wait_for_event(cluster, "a", "Unschedulable");
        let held = wait_for_phase(cluster, "a", "Inqueue");
        assert_eq!(held.condition("Unschedulable").unwrap()["reason"], "NotEnoughResources");

        cluster.create(&node("n1", 2));
        let kubelet = cluster.kubelet();
        let running = cluster.wait_for_object("PodGroup", "a", |a| a["status"]["running"] == 2);
        assert_eq!(running["status"]["phase"], "Running");
        assert!(running.condition("Scheduled").is_some());
        assert_eq!(running.condition("Unschedulable"), None);
        let assigned =
            format!("Successfully assigned default/a-0 to {}", cluster.wait_for_node("a-0"));
        assert_eq!(wait_for_event(cluster, "a-0", "Scheduled")["message"], assigned);

        kubelet.finish("a-0", 0);
        kubelet.finish("a-1", 1);
        let status = &wait_for_phase(cluster, "a", "Completed")["status"];
        assert_eq!([&status["running"], &status["succeeded"], &status["failed"]], [0, 1, 1]);
        cluster.assert_sound();
    });
}

#[test]
fn a_job_without_pods_is_admitted_or_told_why_not() {
    let cluster = Cluster::take();
    cluster.create(&node("n0", 8));
    cluster.create(&queue("small").set("/spec/capability/cpu", "2"));
    let wanting =
        |name, cpus| group(name, 1).set("/spec/queue", "small").set("/spec/minResources/cpu", cpus);
    cluster.create_all(&[wanting("fits", "2"), wanting("large", "3")]);
    let _scheduler = cluster.scheduler(&[]);

    wait_for_phase(&cluster, "fits", "Inqueue");
    let large = wait_for_phase(&cluster, "large", "Pending");
    let message = large.condition("Unschedulable").unwrap()["message"].to_string();
    assert!(message.contains("small") && message.contains("cpu"), "{message}");
    cluster.assert_sound();
}

#[test]
fn the_standard_queues_are_created_and_each_queue_shows_what_it_and_its_children_have() {
    let cluster = Cluster::take();
    cluster.create(&node("n0", 8));
    cluster.create_all(&[queue("lab"), queue("team").set("/spec/parent", "lab")]);
    // The CRD names a queue in every spec, so only a group without one is left to the flag.
    cluster.create_all(&[group("a", 1).set("/spec/queue", "team"), object("PodGroup", "b")]);
    cluster.create_all(&[pod("a-0", "a", 2).request("memory", "1536Mi"), pod("b-0", "b", 1)]);
    let _scheduler = cluster.scheduler(&["--default-queue=rest"]);

    for (name, cpu, memory, pods) in [
        ("team", "2", "1536Mi", "1"),
        ("lab", "2", "1536Mi", "1"),
        ("rest", "1", "0", "1"),
        ("root", "3", "1536Mi", "2"),
    ] {
        let expected = json!({"cpu": cpu, "memory": memory, "pods": pods});
        cluster.wait_for_object("Queue", name, |queue| queue["status"]["allocated"] == expected);
    }
    assert_eq!(cluster.get("Queue", "root")["spec"]["reclaimable"], false);
    assert_eq!(cluster.get("Queue", "rest")["spec"]["reclaimable"], true);
    cluster.assert_sound();
}

#[test]
fn a_pod_waits_for_its_group_its_queue_and_its_gates() {
    let cluster = Cluster::take();
    cluster.create(&node("n0", 8));
    cluster.create_all(&[
        pod("lone", "", 1),
        pod("early", "late", 1),
        group("open", 1),
        pod("gated", "open", 1).set("/spec/schedulingGates", json!([{"name": "wait"}])),
    ]);
    let _scheduler = cluster.scheduler(&[]);

    cluster.wait_for_refusal("lone", "names no PodGroup");
    assert_eq!(cluster.wait_for_refusal("early", "late")["reason"], "PodGroupNotFound");
    cluster.create(&group("late", 1).set("/spec/queue", "later"));
    assert_eq!(cluster.wait_for_refusal("early", "later")["reason"], "QueueNotFound");
    let gated = cluster.get("Pod", "gated");
    assert_eq!(gated.condition("PodScheduled").unwrap()["reason"], "SchedulingGated");

    cluster.create(&queue("later"));
    cluster.patch("Pod", "gated", &json!({"spec": {"schedulingGates": null}}));
    cluster.patch("Pod", "lone", &json!({}).annotate(GROUP_ANNOTATION, "open"));
    cluster.assert_settled();
}

#[test]
fn a_restart_rewrites_nothing() {
    let cluster = Cluster::take();
    cluster.create(&node("n0", 2));
    cluster.create_all(&[gang("runs", 2, 1), gang("waits", 2, 4)].concat());
    let first = cluster.scheduler(&[]);
    for (name, reason) in [("waits-0", "FailedScheduling"), ("waits-1", "FailedScheduling")] {
        wait_for_event(&cluster, name, reason);
    }
    wait_for_event(&cluster, "waits", "Unschedulable");
    wait_for_phase(&cluster, "runs", "Running");
    for name in ["default", "root"] {
        cluster.wait_for_object("Queue", name, |queue| queue["status"]["allocated"]["cpu"] == "2");
    }
    drop(first);

    let restarted = jiff::Timestamp::now();
    let _second = cluster.scheduler(&[]);
    // A pod without a group is looked at later than any job.
    cluster.create(&pod("marker", "", 1));
    wait_for_event(&cluster, "marker", "FailedScheduling");
    let writes =
        cluster.audit().into_iter().filter(|call| call.received > restarted && call.is_write());
    let others: Vec<_> = writes.filter(|call| !call.name.starts_with("marker")).collect();
    assert!(others.is_empty(), "{others:?}");
}

#[test]
fn a_bind_that_is_refused_shows_on_the_pod_until_it_succeeds() {
    let cluster = Cluster::take();
    cluster.create(&node("n0", 2));
    cluster.create_all(&gang("a", 1, 1));
    let proxy = cluster.proxy();
    proxy.spoil_binds_after(0, Fault::Fail(403));
    let _scheduler = cluster.scheduler_behind(&proxy, &[]);

    let refusal = cluster.wait_for_refusal("a-0", "failed to bind to node n0");
    assert_eq!(refusal["reason"], "SchedulerError");
    assert_ne!(cluster.get("PodGroup", "a")["status"]["phase"], "Running");
    proxy.heal();
    wait_for_phase(&cluster, "a", "Running");
    assert_eq!(cluster.get("Pod", "a-0").condition("PodScheduled").unwrap()["status"], "True");
}
