//! The racks, nodes and devices at one moment.

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::Serialize;

use super::is_gpu;
use crate::ingest::objects::{Node, Text};
use crate::jobs::owning_job;
use crate::snapshot::{CPU, MEMORY, NodeEntry, PodId, ResourceId, Snapshot};

/// A node with more GPUs than this offers slices of them, and is drawn without devices.
const MOST_DEVICES: i64 = 64;

/// The cluster at one moment.
#[derive(Serialize)]
pub struct Floor {
    /// In seconds since time 0.
    pub at: f64,
    /// Nodes in order of name, under the name of their rack.
    racks: BTreeMap<String, Vec<Machine>>,
    holders: Vec<Holder>,
}

#[derive(Serialize)]
struct Machine {
    name: Text,
    /// It is neither cordoned nor unready.
    usable: bool,
    pods: usize,
    /// The percentages that are requested.
    cpu: u16,
    memory: u16,
    /// Its devices, in the groups that their links make.
    groups: Vec<Vec<Device>>,
}

/// Its id, whether it is healthy, and places in `holders`. A list keeps the report small.
#[derive(Serialize)]
struct Device(Text, bool, Vec<usize>);

/// A job, or a pod that has none.
#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
struct Holder {
    name: String,
    queue: Option<Text>,
}

struct Draft<'a> {
    snapshot: &'a Snapshot,
    holders: Vec<Holder>,
    places: HashMap<Holder, usize>,
}

impl Floor {
    pub(super) fn of(snapshot: &Snapshot, at: f64) -> Self {
        let mut draft = Draft { snapshot, holders: Vec::new(), places: HashMap::default() };
        let is_gpu =
            |id: &ResourceId| snapshot.resources.name(*id).is_some_and(|name| is_gpu(&name));
        let offered = snapshot.nodes.capacity.allocatable.iter();
        let kinds: Vec<ResourceId> = offered.map(|(id, _)| id).filter(is_gpu).collect();
        let mut nodes: Vec<_> = snapshot.nodes.objects().collect();
        nodes.sort_unstable_by_key(|(_, node)| &node.meta.name);
        let mut racks: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (id, node) in nodes {
            let entry = &snapshot.nodes.table[id];
            let percent = |resource| {
                let used = entry.requested.get(resource) - entry.claimed.get(resource);
                (100.0 * used as f64 / entry.allocatable.get(resource) as f64).round() as u16
            };
            let groups = kinds.iter().filter_map(|&kind| draft.counted(entry, kind)).collect();
            racks.entry(labelled_rack(node)).or_default().push(Machine {
                name: entry.name.clone(),
                usable: entry.is_usable(),
                pods: entry.pods.len(),
                cpu: percent(CPU),
                memory: percent(MEMORY),
                groups,
            });
        }
        Self { at, racks, holders: draft.holders }
    }
}

/// The value of a label that names a rack, else the zone, else nothing.
fn labelled_rack(node: &Node) -> String {
    let labels = &node.meta.labels;
    let rack = labels.iter().find(|(key, _)| key.rsplit('/').next() == Some("rack"));
    let name = rack.map(|(_, value)| value).or_else(|| labels.get("topology.kubernetes.io/zone"));
    name.unwrap_or_default().into()
}

impl Draft<'_> {
    /// The GPUs of a node that only counts them. Its pods get them in order of name.
    fn counted(&mut self, node: &NodeEntry, kind: ResourceId) -> Option<Vec<Device>> {
        let count =
            Some(node.allocatable.get(kind)).filter(|count| (1..=MOST_DEVICES).contains(count))?;
        let all = &self.snapshot.pods;
        let mut pods: Vec<PodId> =
            node.pods.iter().copied().filter(|&pod| all[pod].request.get(kind) > 0).collect();
        pods.sort_unstable_by_key(|&pod| {
            (&all[pod].object.meta.namespace, &all[pod].object.meta.name)
        });
        let mut holders = pods.into_iter().flat_map(|pod| {
            std::iter::repeat_n(self.holder(pod), all[pod].request.get(kind) as usize)
        });
        let device = |_| Device(Text::default(), true, holders.next().into_iter().collect());
        Some((0..count).map(device).collect())
    }

    fn holder(&mut self, pod: PodId) -> usize {
        let (snapshot, pod) = (self.snapshot, &self.snapshot.pods[pod]);
        let job = pod.job.map(|job| &snapshot.jobs[job]);
        let owner = job.and_then(|job| owning_job(&job.group.as_ref()?.meta));
        let meta = &pod.object.meta;
        let name = owner.map(|(name, _)| name).or(job.map(|job| job.name.as_str()));
        let holder = Holder {
            name: format!("{}/{}", meta.namespace, name.unwrap_or(&meta.name)),
            queue: job.and_then(|job| Some(snapshot.queues.table[job.queue?].name.clone())),
        };
        *self.places.entry(holder).or_insert_with_key(|holder| {
            self.holders.push(holder.clone());
            self.holders.len() - 1
        })
    }
}
