//! Seeded clusters and workloads, for `scoria plugin check` and for benchmarks. Set `SCORIA_SEED`
//! to a number for others of the same kind.

mod churn;
pub mod trace;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

pub use churn::churn;

use crate::files::{self, BadInput, Input};

/// How many [`nodes`] there are.
pub const NODES: usize = 5000;
/// How many [`gangs`] there are.
pub const GANGS: u32 = 500;
const GPU_MODELS: [&str; 3] = ["a100", "h100", "h200"];

/// What a gang's pods ask of one another.
#[derive(Clone, Copy, Debug)]
pub enum Rule {
    /// Nothing.
    None,
    /// A node each.
    AntiAffinity,
    /// An even spread over the zones.
    Spread,
    /// The same, where that is possible.
    SoftSpread,
}

/// Reads manifests as a file of them would be read.
pub fn read(manifests: impl Iterator<Item = Value>) -> Result<Input, BadInput> {
    let text: String = manifests.map(|manifest| manifest.to_string()).collect();
    files::read_text("workload.json", &text)
}

/// One of several independent streams of numbers.
pub fn random(stream: u64) -> StdRng {
    let seed = std::env::var("SCORIA_SEED").ok().and_then(|seed| seed.parse::<u32>().ok());
    StdRng::seed_from_u64(u64::from(seed.unwrap_or(1)) * 1000 + stream)
}

/// The name of one of the [`nodes`].
pub fn node_name(index: usize) -> String {
    format!("node-{index:05}")
}

/// Eight-GPU nodes of three sizes and three GPU models, in five zones. One in fifty is tainted.
pub fn nodes() -> impl Iterator<Item = Value> {
    so_many_nodes(NODES)
}

/// Any number of such [`nodes`].
pub fn so_many_nodes(count: usize) -> impl Iterator<Item = Value> {
    let mut random = random(1);
    (0..count).map(move |index| {
        let (cpu, memory) = [(96, 768), (128, 1024), (192, 2048)][random.random_range(0..3)];
        let room = json!({"cpu": cpu.to_string(), "memory": format!("{memory}Gi"), "nvidia.com/gpu": "8",
                          "ephemeral-storage": "3500Gi", "pods": "110"});
        let taint = json!({"key": "example.com/reserved", "effect": "NoSchedule"});
        json!({
            "apiVersion": "v1", "kind": "Node",
            "metadata": {"name": node_name(index), "labels": {
                "kubernetes.io/hostname": node_name(index), "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64",
                "topology.kubernetes.io/zone": format!("zone-{}", random.random_range(0..5)),
                "example.com/rack": format!("rack-{}", index / 20),
                "nvidia.com/gpu.product": GPU_MODELS[random.random_range(0..3)],
            }},
            "spec": {"taints": Vec::from_iter(random.random_ratio(1, 50).then_some(taint))},
            "status": {"allocatable": room, "capacity": room, "conditions": [{"type": "Ready", "status": "True"}]},
        })
    })
}

/// A container's requests.
pub fn requests(cpu_millis: u32, memory_mib: u32, gpus: u32) -> Value {
    let mut requests =
        json!({"cpu": format!("{cpu_millis}m"), "memory": format!("{memory_mib}Mi")});
    if gpus > 0 {
        requests["nvidia.com/gpu"] = gpus.to_string().into();
    }
    requests
}

/// The nodes, with other schedulers' pods of assorted sizes on about half of them.
pub fn cluster() -> impl Iterator<Item = Value> {
    let mut random = random(2);
    let load = (0..NODES).filter_map(move |index| {
        let size = requests(random.random_range(500..24_000), random.random_range(1024..200_000), random.random_range(0..3));
        random.random_ratio(1, 2).then(|| {
            json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": format!("service-{index}"), "namespace": "services"},
                   "spec": {"nodeName": node_name(index), "containers": [{"name": "main", "resources": {"limits": size}}]},
                   "status": {"phase": "Running"}})
        })
    });
    nodes().chain(load)
}

/// A PodGroup and its pods, labelled and annotated as Volcano's Job controller does it. `size` is
/// from [`requests`].
pub fn job(
    name: &str,
    members: u32,
    size: &Value,
    spec: &Value,
) -> impl Iterator<Item = Value> + use<> {
    let uid = format!(
        "{:0>8}-4a1e-4c6b-9f3d-5b2a7c8d9e0f",
        name.trim_start_matches(|c: char| !c.is_numeric())
    );
    let group_name = format!("{name}-{uid}");
    let scaled = |amount: &Value| {
        let amount = amount.as_str().unwrap();
        let (number, unit) =
            amount.split_at(amount.find(char::is_alphabetic).unwrap_or(amount.len()));
        Value::from(format!("{}{unit}", number.parse::<u64>().unwrap() * u64::from(members)))
    };
    let minimum: serde_json::Map<_, _> = size
        .as_object()
        .unwrap()
        .iter()
        .map(|(name, amount)| (name.clone(), scaled(amount)))
        .collect();
    let group = json!({
        "apiVersion": "scheduling.volcano.sh/v1beta1", "kind": "PodGroup",
        "metadata": {"name": group_name, "namespace": "training"},
        "spec": {"minMember": members, "minTaskMember": {"worker": members}, "minResources": minimum, "queue": "default"},
    });
    let mut spec = spec.clone();
    spec["schedulerName"] = "volcano".into();
    spec["restartPolicy"] = "Never".into();
    spec["containers"] = json!([{"name": "main", "image": "example.com/trainer:1.0", "command": ["python", "train.py"],
                                 "resources": {"requests": size, "limits": size}}]);
    spec["tolerations"] = ["not-ready", "unreachable"]
        .map(|state| json!({"key": format!("node.kubernetes.io/{state}"), "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}))
        .into();
    let name = name.to_owned();
    let pods = (0..members).map(move |index| {
        json!({
            "apiVersion": "v1", "kind": "Pod",
            "metadata": {
                "name": format!("{name}-worker-{index}"), "namespace": "training",
                "labels": {"volcano.sh/job-name": name, "volcano.sh/job-namespace": "training", "volcano.sh/queue-name": "default",
                           "volcano.sh/task-spec": "worker", "volcano.sh/task-index": index.to_string()},
                "annotations": {"scheduling.k8s.io/group-name": group_name, "volcano.sh/job-name": name, "volcano.sh/job-version": "0",
                                "volcano.sh/job-retry-count": "0", "volcano.sh/queue-name": "default", "volcano.sh/task-spec": "worker",
                                "volcano.sh/task-index": index.to_string(), "volcano.sh/template-uid": format!("{name}-worker")},
                "ownerReferences": [{"apiVersion": "batch.volcano.sh/v1alpha1", "kind": "Job", "name": name, "uid": uid, "controller": true}],
            },
            "spec": spec,
        })
    });
    [group].into_iter().chain(pods)
}

/// For three jobs in ten, a selector of one GPU model.
fn some_selector(random: &mut StdRng) -> Value {
    let model = GPU_MODELS[random.random_range(0..3)];
    if random.random_ratio(3, 10) {
        json!({"nodeSelector": {"nvidia.com/gpu.product": model}})
    } else {
        json!({})
    }
}

/// 500 gangs of 100 pods. Each gang has its own requests, and half of them ask for a GPU per pod.
pub fn gangs(rule: Rule) -> impl Iterator<Item = Value> {
    let mut random = random(3);
    (0..GANGS).flat_map(move |index| {
        let name = format!("gang-{index}");
        let size = requests(random.random_range(1000..10_000), random.random_range(2048..65_536), index % 2);
        let mut spec = some_selector(&mut random);
        let own = json!({"matchLabels": {"volcano.sh/job-name": name}});
        let spread = |when| json!([{"maxSkew": 1, "topologyKey": "topology.kubernetes.io/zone", "whenUnsatisfiable": when, "labelSelector": own}]);
        match rule {
            Rule::None => {}
            Rule::Spread => spec["topologySpreadConstraints"] = spread("DoNotSchedule"),
            Rule::SoftSpread => spec["topologySpreadConstraints"] = spread("ScheduleAnyway"),
            Rule::AntiAffinity => {
                let term = json!({"labelSelector": own, "topologyKey": "kubernetes.io/hostname"});
                spec["affinity"] = json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}});
            }
        }
        job(&name, 100, &size, &spec)
    })
}

/// One-pod jobs, no two with the same requests. Most ask for one or two GPUs.
pub fn singles(count: u32) -> impl Iterator<Item = Value> {
    let mut random = random(4);
    (0..count).flat_map(move |index| {
        let gpus = [0, 1, 1, 2][random.random_range(0..4)];
        let size = requests(random.random_range(500..16_000), 1024 + 3 * index, gpus);
        job(&format!("single-{index}"), 1, &size, &some_selector(&mut random))
    })
}
