//! Evictions and holds on a real API server.

use serde_json::{Value, json};

use crate::harness::*;

/// When a gang's pods are made.
#[derive(Clone, Copy, Debug)]
enum Form {
    AtOnce,
    /// As a Volcano Job's controller does it.
    OnceEnqueued,
}

fn in_both_forms(test: impl Fn(&Cluster, Form)) {
    for (rbac, form) in Rbac::ALL.into_iter().zip([Form::AtOnce, Form::OnceEnqueued]) {
        test(&Cluster::take_with(rbac), form);
    }
}

/// Makes nodes with these CPUs, the classes `low`, `middle` and `high`, and a conf.
fn prepare(cluster: &Cluster, cpus: &[usize], action: &str, more_plugins: &str) {
    let conf = format!(
        "actions: enqueue, allocate, {action}\n\
         tiers:\n\
         - plugins: [{{name: priority}}, {{name: gang}}, {{name: conformance}}]\n\
         - plugins: [{{name: overcommit}}, {{name: predicates}}, {{name: proportion}}, {more_plugins}]"
    );
    let nodes = cpus.iter().enumerate().map(|(index, cpus)| node(&format!("n{index}"), *cpus));
    let classes = [("low", 1), ("middle", 2), ("high", 3)]
        .map(|(name, value)| object("PriorityClass", name).set("/value", value));
    cluster.create_all(&nodes.chain(classes).chain([conf_map(&conf)]).collect::<Vec<_>>());
}

struct Workload {
    name: &'static str,
    pods: usize,
    minimum: usize,
    cpus: usize,
    class: &'static str,
    queue: &'static str,
}

fn workload(name: &'static str, pods: usize, class: &'static str) -> Workload {
    Workload { name, pods, minimum: pods, cpus: 1, class, queue: "default" }
}

impl Workload {
    fn group(&self) -> Value {
        group(self.name, self.minimum)
            .set("/spec/priorityClassName", self.class)
            .set("/spec/queue", self.queue)
            .set("/spec/minResources/cpu", (self.minimum * self.cpus).to_string())
    }

    fn pod(&self, index: usize) -> Value {
        pod(&format!("{}-{index}", self.name), self.name, self.cpus)
            .set("/spec/priorityClassName", self.class)
            .label("app", self.name)
    }

    fn submit(&self, cluster: &Cluster, form: Form) {
        cluster.create(&self.group());
        if matches!(form, Form::OnceEnqueued) {
            cluster.wait_for_object("PodGroup", self.name, |it| it["status"]["phase"] == "Inqueue");
        }
        cluster.create_all(&(0..self.pods).map(|index| self.pod(index)).collect::<Vec<_>>());
    }

    fn run(&self, cluster: &Cluster, form: Form) {
        self.submit(cluster, form);
        wait_until("the workload is bound", || bound(cluster, self.name) == self.pods);
    }
}

fn bound(cluster: &Cluster, name: &str) -> usize {
    cluster.placements().keys().filter(|pod| pod.starts_with(&format!("{name}-"))).count()
}

/// The requests that removed a pod, in either way.
fn removals(cluster: &Cluster) -> Vec<Audited> {
    let removes = |call: &Audited| {
        call.resource == "pods/eviction" || (call.resource == "pods" && call.verb == "delete")
    };
    cluster.audit().into_iter().filter(|call| removes(call) && call.code < 300).collect()
}

fn nomination(cluster: &Cluster, pod: &str) -> String {
    cluster.get("Pod", pod)["status"]["nominatedNodeName"].as_str().unwrap_or("").into()
}

/// Returns once the scheduler has seen, and acted on, all that came before.
fn await_a_cycle(cluster: &Cluster, name: &str) {
    cluster.create_all(&[group(name, 1), pod(name, name, 1000)]);
    cluster.wait_for_refusal(name, "cpu");
}

/// No controller runs here, so the test says how many disruptions the budget allows.
fn allow(cluster: &Cluster, app: &str, healthy: usize, disruptions: usize) {
    let status = json!({
        "observedGeneration": 1,
        "disruptionsAllowed": disruptions,
        "currentHealthy": healthy,
        "desiredHealthy": healthy - disruptions,
        "expectedPods": healthy,
    });
    if cluster.find("PodDisruptionBudget", app).is_none() {
        let spec =
            json!({"maxUnavailable": disruptions, "selector": {"matchLabels": {"app": app}}});
        cluster.create(&object("PodDisruptionBudget", app).set("/spec", spec));
    }
    cluster.patch_status("PodDisruptionBudget", app, &status);
}

fn await_running(cluster: &Cluster) {
    wait_until("all pods run", || {
        cluster.list("Pod").iter().all(|pod| pod["status"]["phase"] == "Running")
    });
}

#[test]
fn nothing_is_evicted_for_a_gang_that_would_still_not_fit() {
    in_both_forms(|cluster, form| {
        prepare(cluster, &[1, 1], "preempt", "");
        let _running = (cluster.scheduler(&[]), cluster.kubelet());
        workload("weak", 1, "low").run(cluster, form);
        workload("strong", 1, "high").run(cluster, form);
        let urgent = workload("urgent", 2, "middle");
        match form {
            Form::AtOnce => urgent.submit(cluster, form),
            Form::OnceEnqueued => drop(cluster.create(&urgent.group())),
        }
        cluster.wait_for_object("PodGroup", "urgent", |it| it.condition("Unschedulable").is_some());
        await_a_cycle(cluster, "later");
        assert!(removals(cluster).is_empty());
    });
}

#[test]
fn one_small_pod_costs_one_eviction_and_the_victim_is_told_why() {
    in_both_forms(|cluster, form| {
        prepare(cluster, &[11], "preempt", "");
        let (scheduler, _kubelet) = (cluster.scheduler(&[]), cluster.kubelet());
        Workload { minimum: 1, ..workload("wide", 11, "low") }.run(cluster, form);
        workload("urgent", 1, "high").run(cluster, form);
        await_a_cycle(cluster, "later");

        let [removal] = &removals(cluster)[..] else { panic!("{:#?}", removals(cluster)) };
        // Volcano's role has no right to the Eviction API.
        let resource = if matches!(form, Form::AtOnce) { "pods" } else { "pods/eviction" };
        assert_eq!((removal.resource.as_str(), bound(cluster, "wide")), (resource, 10));
        let event = wait_for("the victim's Event", || {
            cluster.list("Event").into_iter().find(|event| event["reason"] == "Evict")
        });
        assert_eq!(event["involvedObject"]["name"], removal.name);
        let message = event["message"].as_str().unwrap();
        assert!(scheduler.metrics().contains(&"volcano_total_preemption_attempts 1".into()));
        assert!(message.contains("default/urgent") && message.contains("priority 3"), "{message}");
        cluster.assert_sound();
    });
}

#[test]
fn two_queues_settle_on_a_split_and_stay_there() {
    in_both_forms(|cluster, form| {
        prepare(cluster, &[11], "reclaim", "");
        let spec = json!({"weight": 1, "reclaimable": true, "capability": {"cpu": "10"}});
        cluster
            .create_all(&["a", "b"].map(|name| object("Queue", name).set("/spec", spec.clone())));
        let _running = (cluster.scheduler(&[]), cluster.kubelet());
        let [a, b] = ["a", "b"].map(|name| Workload {
            minimum: 2,
            cpus: 2,
            queue: name,
            ..workload(name, 5, "low")
        });
        a.run(cluster, form);
        b.submit(cluster, form);
        wait_until("b has two pods", || bound(cluster, "b") == 2);

        // The victims come back, as their controller would see to.
        cluster.create_all(&[a.pod(5), a.pod(6)]);
        await_a_cycle(cluster, "later");
        assert_eq!((removals(cluster).len(), bound(cluster, "a"), bound(cluster, "b")), (2, 3, 2));
        cluster.assert_sound();
    });
}

#[test]
fn freed_room_is_held_for_a_large_job() {
    in_both_forms(|cluster, form| {
        prepare(cluster, &[2], "backfill", "{name: reserve, arguments: {reserve.wait: 1s}}");
        let (_scheduler, kubelet) = (cluster.scheduler(&[]), cluster.kubelet());
        Workload { minimum: 1, ..workload("small", 2, "low") }.run(cluster, form);
        await_running(cluster);
        Workload { cpus: 2, ..workload("large", 1, "low") }.submit(cluster, form);
        cluster.wait_for_refusal("large-0", "reserve holds room for it");

        kubelet.finish("small-0", 0);
        cluster.create_all(&[group("next", 1), pod("next-0", "next", 1)]);
        cluster.wait_for_refusal("next-0", "holds room for default/large");
        kubelet.finish("small-1", 0);
        cluster.wait_for_node("large-0");
        assert_eq!((bound(cluster, "next"), removals(cluster).len()), (0, 0));
    });
}

#[test]
fn a_gang_that_lost_a_member_gets_the_next_slot() {
    in_both_forms(|cluster, form| {
        prepare(cluster, &[1, 1], "backfill", "{name: reserve}");
        let _running = (cluster.scheduler(&[]), cluster.kubelet());
        let pair = workload("pair", 2, "low");
        pair.run(cluster, form);
        cluster.wait_for_object("PodGroup", "pair", |it| it["status"]["phase"] == "Running");
        workload("single", 1, "low").submit(cluster, Form::AtOnce);
        cluster.wait_for_refusal("single-0", "");

        let lost = cluster.get("Pod", "pair-1");
        cluster.delete("Node", lost.node().unwrap());
        await_a_cycle(cluster, "later");
        cluster.purge(&[lost]);
        cluster.create(&pair.pod(2));
        cluster.wait_for_refusal("pair-2", "");
        cluster.create(&node("back", 1));
        assert_eq!((cluster.wait_for_node("pair-2"), bound(cluster, "single")), ("back".into(), 0));
    });
}

#[test]
fn a_scheduler_killed_between_eviction_and_bind_evicts_nothing_more() {
    Cluster::under_each_rbac(|cluster| {
        prepare(cluster, &[2, 2], "preempt", "");
        let mut scheduler = cluster.scheduler(&[]);
        Workload { minimum: 1, ..workload("wide", 4, "low") }.run(cluster, Form::AtOnce);
        // With no kubelet, the victims stay until the test removes them.
        Workload { cpus: 2, ..workload("urgent", 1, "middle") }.submit(cluster, Form::AtOnce);
        wait_until("two pods are evicted", || removals(cluster).len() == 2);
        scheduler.kill();
        let held = nomination(cluster, "urgent-0");

        // One victim is gone already, and a job that comes earlier in order would fit in its place.
        cluster.purge(&[cluster.get("Pod", &removals(cluster)[0].name)]);
        let rival = workload("rival", 1, "middle");
        let never = rival.pod(0).set("/spec/priorityClassName", "patient");
        let class = object("PriorityClass", "patient").set("/value", 2);
        cluster.create(&class.set("/preemptionPolicy", "Never"));
        cluster.create_all(&[rival.group().set("/spec/priorityClassName", "patient"), never]);
        let _scheduler = cluster.scheduler(&[]);
        cluster.wait_for_refusal("rival-0", "");
        assert_eq!(bound(cluster, "urgent"), 0);

        let _kubelet = cluster.kubelet();
        assert_eq!(cluster.wait_for_node("urgent-0"), held);
        await_a_cycle(cluster, "later");
        assert_eq!((removals(cluster).len(), bound(cluster, "rival")), (2, 0));
        cluster.assert_sound();
    });
}

#[test]
fn a_nomination_is_cleared_when_its_node_goes() {
    let cluster = &Cluster::take();
    prepare(cluster, &[1], "preempt", "");
    let _scheduler = cluster.scheduler(&[]);
    workload("weak", 1, "low").run(cluster, Form::AtOnce);
    workload("urgent", 1, "high").submit(cluster, Form::AtOnce);
    wait_until("the pod is nominated", || nomination(cluster, "urgent-0") == "n0");
    cluster.delete("Node", "n0");
    wait_until("the nomination is cleared", || nomination(cluster, "urgent-0").is_empty());
}

#[test]
fn a_plan_that_exceeds_a_budget_evicts_nobody_until_the_budget_allows_it() {
    Cluster::under_each_rbac(|cluster| {
        prepare(cluster, &[3], "preempt", "");
        let _running = (cluster.scheduler(&[]), cluster.kubelet());
        Workload { minimum: 1, ..workload("wide", 3, "low") }.run(cluster, Form::AtOnce);
        await_running(cluster);
        allow(cluster, "wide", 3, 1);
        await_a_cycle(cluster, "earlier");
        workload("urgent", 2, "high").submit(cluster, Form::AtOnce);
        cluster.wait_for_refusal("urgent-0", "");
        await_a_cycle(cluster, "later");
        assert!(removals(cluster).is_empty());

        allow(cluster, "wide", 3, 2);
        wait_until("the gang is bound", || bound(cluster, "urgent") == 2);
        assert_eq!(removals(cluster).len(), 2);
    });
}

/// Two gangs of two fill the cluster, and an urgent pod needs one of them gone. The budget of that
/// gang closes while eviction number `late` is on its way. Returns the gang that was chosen first.
fn refuse_late(cluster: &Cluster, proxy: &Proxy, late: usize) -> String {
    await_running(cluster);
    let mut evictions = 0;
    proxy.inject(move |call| {
        let evicts = call.path.contains("/eviction");
        evictions += usize::from(evicts);
        (evicts && evictions > late).then_some(Fault::Hold)
    });
    workload("urgent", 1, "high").submit(cluster, Form::AtOnce);
    let held = wait_for("an eviction is on its way", || {
        proxy.calls().into_iter().find(|call| call.fault.is_some())
    });
    let gang = held.body["metadata"]["name"].as_str().unwrap().split('-').next().unwrap();
    allow(cluster, gang, 2 - late, 0);
    proxy.heal();
    wait_until("the server refuses", || cluster.audit().iter().any(|call| call.code == 429));
    gang.into()
}

#[test]
fn after_a_late_refusal_a_whole_gang_is_spared_and_a_broken_one_is_finished() {
    for late in [0, 1] {
        let cluster = &Cluster::take_with(Rbac::Chart);
        prepare(cluster, &[2, 2], "gangpreempt", "");
        let proxy = cluster.proxy();
        let _running = (cluster.scheduler_behind(&proxy, &[]), cluster.kubelet());
        for name in ["one", "two"] {
            workload(name, 2, "low").run(cluster, Form::AtOnce);
        }
        let first = refuse_late(cluster, &proxy, late);
        let other = if first == "one" { "two" } else { "one" };
        let (gone, spared) = if late == 0 { (other, &*first) } else { (&*first, other) };
        if late == 1 {
            allow(cluster, gone, 1, 1);
        }
        cluster.wait_for_node("urgent-0");
        wait_until("the gang is gone", || bound(cluster, gone) == 0);
        assert_eq!((bound(cluster, spared), removals(cluster).len()), (2, 2));
    }
}
