//! `scoria run` against two other judges of the same random objects: kube-scheduler and
//! `scoria simulate`. `SCORIA_TEST_SEEDS=10..50` tries other clusters.

pub mod random;

use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::{Value, json};

use crate::harness::*;
use random::{NODES, Random};

const PROBES_PER_CLUSTER: usize = 20;

/// What kube-scheduler says of each kind of constraint. The seeds must provoke them all.
const REFUSALS: &[&str] = &[
    "were unschedulable",
    "untolerated taint",
    "node affinity/selector",
    "free ports",
    "Too many pods",
    "Insufficient cpu",
    "Insufficient memory",
    "match pod affinity rules",
    "match pod anti-affinity rules",
    "existing pods anti-affinity rules",
    "topology spread constraints",
];

fn seeds() -> Range<u64> {
    crate::seeds::from_variable("SCORIA_TEST_SEEDS", 4)
}

/// A resource that only this node has. Asking for it aims a pod at the node and, unlike a
/// selector, changes nothing about how spread is counted.
fn only_on(node: &str) -> String {
    format!("example.com/{node}")
}

/// Whether a pod was bound, or why not.
type Verdict = Result<(), String>;

/// Gives pods to a scheduler, and takes them back once it has judged them all.
fn verdicts(cluster: &Cluster, pods: &[Value], scheduler: &str) -> Vec<Verdict> {
    let addressed = |pod: &Value| pod.clone().set("/spec/schedulerName", scheduler);
    cluster.create_all(&pods.iter().map(addressed).collect::<Vec<_>>());
    let verdict = |pod: &Value| {
        let name = format!("{}/{}", pod.namespace(), pod.name());
        let pod =
            cluster.wait_for_object("Pod", &name, |pod| pod.condition("PodScheduled").is_some());
        let message = || pod.condition("PodScheduled").unwrap()["message"].to_string();
        pod.node().map(|_| ()).ok_or_else(message)
    };
    let verdicts = pods.iter().map(verdict).collect();
    cluster.purge(pods);
    verdicts
}

fn kube_verdict(cluster: &Cluster, pod: &Value) -> Verdict {
    verdicts(cluster, std::slice::from_ref(pod), "default-scheduler").remove(0)
}

/// Fills the cluster. Returns what is in it, and random pods that are each aimed at one node.
fn set_up_probes(cluster: &Cluster, random: &mut Random) -> (Vec<Value>, Vec<Value>) {
    let mut objects = random.cluster();
    for object in &mut objects {
        if object["kind"] == "Node" {
            *object = object.clone().offer(&only_on(object.name()), "1");
        }
        cluster.create(object);
    }
    let (mut groups, mut probes) = (vec![object("Queue", "default")], Vec::new());
    for number in 0..PROBES_PER_CLUSTER {
        let template = random.pod("template", "");
        for node in (0..NODES).map(|index| format!("n{index}")) {
            let name = format!("probe-{number}-{node}");
            groups.push(group(&name, 1).set("/metadata/namespace", template.namespace()));
            let pod = template.clone().annotate(GROUP_ANNOTATION, &name);
            probes.push(pod.set("/metadata/name", name).request(&only_on(&node), "1"));
        }
    }
    cluster.create_all(&groups);
    (objects, probes)
}

#[test]
fn verdicts_agree_with_kube_scheduler() {
    let (mut fits, mut refusals) = (0, Vec::new());
    for seed in seeds() {
        let cluster = Cluster::take();
        let (objects, probes) = set_up_probes(&cluster, &mut Random::new(seed));
        let _schedulers = (cluster.scheduler(&[]), cluster.kube_scheduler());
        let (mut bound, mut refused) = (Vec::new(), Vec::new());
        for pod in probes {
            match kube_verdict(&cluster, &pod) {
                Ok(()) => bound.push(pod),
                Err(message) => {
                    refused.push(pod);
                    refusals.push(message);
                }
            }
        }
        fits += bound.len();

        // A refusal takes a moment to be written. It changes nothing, so those can go together.
        let batches = bound.chunks(1).map(|pods| (pods, true)).chain([(&refused[..], false)]);
        for (pods, expected) in batches {
            for (pod, ours) in pods.iter().zip(verdicts(&cluster, pods, "volcano")) {
                if ours.is_ok() != expected {
                    // kube-scheduler may have seen this pod before it saw the last one go.
                    let theirs = kube_verdict(&cluster, pod);
                    assert!(
                        ours.is_ok() == theirs.is_ok(),
                        "seed {seed}\nScoria: {ours:?}\nkube-scheduler: {theirs:?}\n{pod}\n{}",
                        json!(objects),
                    );
                }
            }
        }
    }
    println!("both bound {fits} pods, and both refused {}", refusals.len());
    assert!(fits > refusals.len() / 5, "too few pods fit for the test to mean much");
    for refusal in REFUSALS {
        assert!(refusals.iter().any(|message| message.contains(refusal)), "never saw {refusal:?}");
    }
}

#[test]
fn simulate_and_run_give_the_same_placements() {
    for seed in seeds() {
        let cluster = Cluster::take();
        let mut random = Random::new(seed);
        random.cluster().iter().for_each(|object| _ = cluster.create(object));
        cluster.create(&object("PriorityClass", "high").set("/value", 100));
        cluster.create_all(&[
            object("Queue", "default"),
            object("Queue", "heavy").set("/spec/weight", 3),
        ]);
        for job in (0..20).map(|index| format!("job{index}")) {
            let (template, size) = (random.pod("template", &job), random.pick(&[1, 1, 2, 4]));
            let group = group(&job, random.pick(&[1, size]))
                .set("/metadata/namespace", template.namespace())
                .set("/spec/queue", random.pick(&["default", "heavy"]))
                .set("/spec/priorityClassName", random.pick(&["", "", "high"]));
            let pods = (0..size)
                .map(|index| template.clone().set("/metadata/name", format!("{job}-{index}")));
            cluster.create_all(&pods.chain([group]).collect::<Vec<_>>());
        }

        let kinds = "namespaces,nodes,priorityclasses,queues,podgroups,pods";
        let dump = cluster.kubectl(&["get", kinds, "--all-namespaces", "--output=json"], "");
        let report = output_of(scoria().args(["simulate", "-", "-o", "json"]), &dump);
        let report: Value = serde_json::from_str(&report).unwrap();
        let already = cluster.placements();
        let mut predicted: BTreeMap<String, String> = (report["pods"].as_array().unwrap().iter())
            .filter_map(|pod| Some((pod["name"].as_str()?.into(), pod["node"].as_str()?.into())))
            .collect();
        predicted.extend(already.clone());
        assert!(predicted.len() > already.len(), "seed {seed} places nothing");

        let _scheduler = cluster.scheduler(&[]);
        wait_until("every pod is bound, or says why not", || {
            let judged =
                |pod: &Value| pod.node().is_some() || pod.condition("PodScheduled").is_some();
            cluster.list("Pod").iter().all(judged)
        });
        assert_eq!(cluster.placements(), predicted, "seed {seed}");
    }
}
