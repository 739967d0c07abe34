//! Alibaba's GPU trace of 2023, published with Weng et al., "Beware of Fragmentation", USENIX ATC
//! 2023. Its GPUs become HAMi's, since pods share them.

use foldhash::HashSet;
use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::ingest::devices::shared_gpus::{HAMI_REGISTER, NVIDIA};
use crate::ingest::devices::{MOST_DEVICES, WHOLE};
use crate::snapshot::GROUP_ANNOTATION;

const MODEL_LABEL: &str = "nvidia.com/gpu.product";
/// The trace gives shares and no sizes, so every GPU gets the same.
const GPU_MEMORY_MIB: u32 = 16_000;
const SLOTS: u32 = 100;
const MOST_PODS: usize = 1_000_000;

/// A line of one of the lists.
pub trait Row: DeserializeOwned {
    /// Its name, or what is wrong with it.
    fn check(&self) -> Result<&str, &'static str>;
}

/// A node.
#[derive(Deserialize)]
pub struct TraceNode {
    sn: String,
    cpu_milli: u64,
    memory_mib: u64,
    gpu: u32,
    #[serde(default)]
    model: String,
}

/// A pod.
#[derive(Clone, Deserialize)]
pub struct TracePod {
    /// Its name.
    pub name: String,
    cpu_milli: u64,
    memory_mib: u64,
    num_gpu: u32,
    gpu_milli: u32,
    #[serde(default)]
    gpu_spec: String,
    creation_time: Option<f64>,
    deletion_time: Option<f64>,
    scheduled_time: Option<f64>,
}

impl Row for TraceNode {
    fn check(&self) -> Result<&str, &'static str> {
        if self.gpu as usize > MOST_DEVICES { Err("gpu must be at most 64") } else { Ok(&self.sn) }
    }
}

impl Row for TracePod {
    fn check(&self) -> Result<&str, &'static str> {
        let mut times =
            [self.creation_time, self.deletion_time, self.scheduled_time].into_iter().flatten();
        if self.num_gpu == 1 && !(1..=WHOLE).contains(&self.gpu_milli) {
            Err("gpu_milli must be from 1 to 1000")
        } else if !times.all(|time| (0.0..1e9).contains(&time)) {
            Err("a time must be from 0 to 10⁹ seconds")
        } else {
            Ok(&self.name)
        }
    }
}

impl TraceNode {
    /// Its GPUs, in thousandths.
    pub fn gpu_milli(&self) -> u64 {
        u64::from(self.gpu * WHOLE)
    }

    fn manifest(&self) -> Value {
        let card = |index| {
            json!({"id": format!("GPU-{}-{index}", self.sn), "index": index, "count": SLOTS, "devmem": GPU_MEMORY_MIB,
                   "devcore": 100, "type": self.model, "health": true})
        };
        let cards = Value::from_iter((0..self.gpu).map(card));
        json!({
            "apiVersion": "v1", "kind": "Node",
            "metadata": {"name": self.sn, "labels": {MODEL_LABEL: self.model}, "annotations": {HAMI_REGISTER: cards.to_string()}},
            "status": {"allocatable": {"cpu": format!("{}m", self.cpu_milli), "memory": format!("{}Mi", self.memory_mib),
                                       "pods": "1000", NVIDIA: (self.gpu * SLOTS).to_string()}},
        })
    }
}

impl TracePod {
    /// What it asks for of GPUs, in thousandths.
    pub fn gpu_milli(&self) -> u64 {
        u64::from(self.num_gpu) * u64::from(if self.num_gpu == 1 { self.gpu_milli } else { WHOLE })
    }

    /// Its PodGroup has no `minResources`, so that a pod that waits holds no quota from the others.
    fn manifests(&self) -> [Value; 2] {
        let mut limits = json!({});
        if self.num_gpu > 0 {
            limits[NVIDIA] = self.num_gpu.into();
        }
        if self.num_gpu == 1 && self.gpu_milli < WHOLE {
            limits["nvidia.com/gpumem"] = (self.gpu_milli * GPU_MEMORY_MIB / WHOLE).into();
            limits["nvidia.com/gpucores"] = (self.gpu_milli / 10).into();
        }
        let requests = json!({"cpu": format!("{}m", self.cpu_milli), "memory": format!("{}Mi", self.memory_mib)});
        let mut spec = json!({"schedulerName": "volcano",
                              "containers": [{"name": "main", "resources": {"requests": requests, "limits": limits}}]});
        if !self.gpu_spec.is_empty() {
            let models = json!({"key": MODEL_LABEL, "operator": "In", "values": Vec::from_iter(self.gpu_spec.split('|'))});
            let terms = json!({"nodeSelectorTerms": [{"matchExpressions": [models]}]});
            spec["affinity"] =
                json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}});
        }
        let timing =
            json!({"scoria.sh/submit-at": format!("{:.3}s", self.creation_time.unwrap_or(0.0))});
        let mut annotations = timing.clone();
        annotations[GROUP_ANNOTATION] = self.name.as_str().into();
        if let Some((end, start)) =
            self.deletion_time.zip(self.scheduled_time.or(self.creation_time))
        {
            annotations["scoria.sh/run-for"] = format!("{:.3}s", (end - start).max(1.0)).into();
        }
        [
            json!({"apiVersion": "scheduling.volcano.sh/v1beta1", "kind": "PodGroup",
                   "metadata": {"name": self.name, "annotations": timing}, "spec": {"minMember": 1}}),
            json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": self.name, "annotations": annotations}, "spec": spec}),
        ]
    }
}

/// The rows of a list, or what is wrong with it.
pub fn rows<T: Row>(text: &str) -> Result<Vec<T>, String> {
    let heading = text.lines().find(|line| !line.trim().is_empty()).unwrap_or("");
    // Spreadsheets save with any of these.
    let delimiter =
        (*b",;\t").into_iter().find(|own| heading.as_bytes().contains(own)).unwrap_or(b',');
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .trim(csv::Trim::All)
        .flexible(true)
        .from_reader(text.trim().as_bytes());
    let headers = reader.headers().map_err(|error| error.to_string())?.clone();
    let (mut rows, mut names) = (Vec::new(), HashSet::default());
    for record in reader.records() {
        let record = record.map_err(|error| error.to_string())?;
        if record.iter().all(str::is_empty) {
            continue;
        }
        let line = record.position().map_or(0, csv::Position::line);
        if record.len() != headers.len() {
            return Err(format!(
                "line {line} has {} fields, and the heading {}",
                record.len(),
                headers.len()
            ));
        }
        let row: T = record.deserialize(Some(&headers)).map_err(|error| match error.kind() {
            csv::ErrorKind::Deserialize { err, .. } if err.field().is_none() => {
                format!(
                    "its heading has a {}; the list of nodes comes first, then the pods",
                    err.kind()
                )
            }
            csv::ErrorKind::Deserialize { err, .. } => {
                let column = err
                    .field()
                    .and_then(|at| headers.get(at as usize))
                    .map(|name| format!("{name}: "));
                format!("line {line}: {}{}", column.unwrap_or_default(), err.kind())
            }
            _ => error.to_string(),
        })?;
        let name = row.check().map_err(|why| format!("line {line}: {why}"))?;
        if name.is_empty() || !names.insert(name.to_owned()) {
            return Err(format!("line {line}: the name {name:?} is empty or repeated"));
        }
        rows.push(row);
    }
    if rows.is_empty() { Err("it has no rows".into()) } else { Ok(rows) }
}

/// The paper's packing experiment: the pods in a random order, with more drawn or some dropped
/// until they ask for 130% of the GPUs. They come one at a time, and never end.
pub fn packing(nodes: &[TraceNode], pods: &[TracePod], seed: u64) -> Result<Vec<TracePod>, String> {
    let (mut random, mut shuffled) = (StdRng::seed_from_u64(seed), pods.to_vec());
    shuffled.shuffle(&mut random);
    let mut left = nodes.iter().map(TraceNode::gpu_milli).sum::<u64>() * 13 / 10;
    let drawn = std::iter::from_fn(|| pods.choose(&mut random).cloned());
    let within =
        |pod: &TracePod| left.checked_sub(pod.gpu_milli()).inspect(|rest| left = *rest).is_some();
    let chosen = shuffled.into_iter().chain(drawn).take_while(within).take(MOST_PODS).zip(0_u32..);
    let timed = chosen.map(|(pod, at)| TracePod {
        name: format!("{at:06}-{}", pod.name),
        creation_time: Some(f64::from(at) / 1000.0),
        deletion_time: None,
        ..pod
    });
    let pods: Vec<_> = timed.collect();
    if pods.len() == MOST_PODS {
        Err("a million of these pods would not fill the GPUs".into())
    } else {
        Ok(pods)
    }
}

/// The input for `simulate`.
pub fn manifests(nodes: &[TraceNode], pods: &[TracePod]) -> impl Iterator<Item = Value> {
    nodes.iter().map(TraceNode::manifest).chain(pods.iter().flat_map(TracePod::manifests))
}
