//! Workloads unlike those that the targets are set on, for both the offline and the live benchmarks.

use rand::RngExt;
use rand::rngs::StdRng;
use scoria_scheduler::workloads::{random, requests, so_many_nodes};
use serde_json::{Value, json};

pub const PODS_PER_NODE: usize = 25;
const QUEUES: usize = 500;

/// Every stock plugin but `proportion`, whose place `capacity` takes.
const EVERY_PLUGIN: &str = "
tiers:
- plugins: [{name: priority}, {name: gang}, {name: conformance}, {name: sla}, {name: pdb}, {name: cdp}]
- plugins: [{name: overcommit}, {name: resourcequota}, {name: drf, enablePreemptable: false}, {name: predicates},
            {name: capacity}, {name: nodegroup, arguments: {strict: false}}, {name: nodeorder}, {name: binpack},
            {name: resource-strategy-fit}, {name: task-topology}, {name: reserve}, {name: ascend},
            {name: deviceshare}, {name: numa-aware}, {name: defrag}, {name: network-topology-aware}]
";

/// What the actions that evict may take.
#[derive(Clone, Copy)]
pub enum Evicting {
    Pods,
    Gangs,
}

impl Evicting {
    pub fn actions(self) -> [&'static str; 2] {
        match self {
            Self::Pods => ["preempt", "reclaim"],
            Self::Gangs => ["gangpreempt", "gangreclaim"],
        }
    }

    pub fn with_every_plugin(self) -> String {
        format!("actions: enqueue, allocate, {}, backfill{EVERY_PLUGIN}", self.actions().join(", "))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Load {
    /// Gangs of 1 to 64 pods.
    Gangs,
    /// One-pod jobs, no two alike.
    Different,
    /// The gangs, each with some rule between its pods or towards another job's.
    Affinity,
    /// The gangs, in many queues.
    Queues,
    /// The gangs come and go for two hours, in three priorities, and ask for more GPUs than there are.
    Churn,
}

fn rule(random: &mut StdRng, index: usize) -> Value {
    let term = |job: usize, key: &str| json!({"labelSelector": {"matchLabels": {"volcano.sh/job-name": format!("j{job}")}}, "topologyKey": key});
    let (required, preferred) = (
        "requiredDuringSchedulingIgnoredDuringExecution",
        "preferredDuringSchedulingIgnoredDuringExecution",
    );
    let weighted = |term| json!([{"weight": 50, "podAffinityTerm": term}]);
    match random.random_range(0..4) {
        0 => json!({"podAntiAffinity": {required: [term(index, "kubernetes.io/hostname")]}}),
        1 => json!({"podAffinity": {required: [term(index, "topology.kubernetes.io/zone")]}}),
        2 => json!({"podAffinity": {preferred: weighted(term(index, "example.com/rack"))}}),
        _ => json!({"podAntiAffinity": {preferred: weighted(term(index / 2, "example.com/rack"))}}),
    }
}

/// Volcano Jobs, with so many pods in all.
pub fn jobs(load: Load, mut pods: usize) -> impl Iterator<Item = Value> {
    let mut random = random(11);
    (0..).map_while(move |index: usize| {
        let replicas = if load == Load::Different { 1 } else { pods.min(1 << random.random_range(0..7)) };
        pods = pods.checked_sub(replicas.max(1))?;
        let gpus = if load == Load::Churn { random.random_range(0..3) } else { random.random_ratio(1, 4).into() };
        let size = requests(random.random_range(100..6000), random.random_range(256..48_000), gpus);
        let mut job = json!({"apiVersion": "batch.volcano.sh/v1alpha1", "kind": "Job", "metadata": {"name": format!("j{index}")},
            "spec": {"tasks": [{"name": "w", "replicas": replicas, "template": {"spec": {
                "containers": [{"name": "main", "image": "trainer", "resources": {"limits": size}}]}}}]}});
        if load == Load::Affinity {
            job["spec"]["tasks"][0]["template"]["spec"]["affinity"] = rule(&mut random, index);
        }
        if matches!(load, Load::Queues | Load::Churn) {
            let queues = if load == Load::Queues { QUEUES } else { 8 };
            job["spec"]["queue"] = format!("q{}", random.random_range(0..queues)).into();
        }
        if load == Load::Churn {
            job["spec"]["priorityClassName"] = format!("p{}", [0, 0, 0, 0, 0, 0, 1, 1, 1, 2][index % 10]).into();
            job["metadata"]["annotations"] = json!({"scoria.sh/submit-at": format!("{}s", random.random_range(0..7200)),
                                                    "scoria.sh/run-for": format!("{}s", random.random_range(300..5400))});
        }
        Some(job)
    })
}

pub fn class(name: &str, value: i32) -> Value {
    json!({"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": name}, "value": value})
}

/// So many nodes, with the queues and classes that [`jobs`] name.
pub fn cluster(nodes: usize) -> impl Iterator<Item = Value> {
    let queues = (0..QUEUES).map(move |at| {
        json!({"apiVersion": "scheduling.volcano.sh/v1beta1", "kind": "Queue", "metadata": {"name": format!("q{at}")},
               "spec": {"weight": 1 + at % 4, "deserved": {"nvidia.com/gpu": if at < 8 { nodes } else { 0 }}}})
    });
    so_many_nodes(nodes).chain(queues).chain((0..3).map(|at| class(&format!("p{at}"), at)))
}
