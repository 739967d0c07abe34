//! The racks, nodes and devices at one moment.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use serde::Serialize;

use crate::ingest::devices::{MOST_DEVICES, first_devices, is_gpu};
use crate::ingest::objects::{Node, Text};
use crate::jobs::known_as;
use crate::snapshot::{CPU, MEMORY, NodeEntry, NodeId, PodId, ResourceId, Snapshot, Tree};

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
        let pooled = snapshot.inventory.kinds.iter().map(|kind| kind.resource);
        // The pool of cpu is a node's NUMA nodes.
        let kinds = offered.map(|(id, _)| id).filter(is_gpu).chain(pooled.filter(|id| *id != CPU));
        let kinds: BTreeSet<ResourceId> = kinds.collect();
        let trees: Vec<_> =
            snapshot.tree_names().iter().filter_map(|name| snapshot.tree(name)).collect();
        let mut nodes: Vec<_> = snapshot.nodes.objects().collect();
        nodes.sort_unstable_by_key(|(_, node)| &node.meta.name);
        let mut racks: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (id, node) in nodes {
            let entry = &snapshot.nodes.table[id];
            let percent = |resource| {
                let used = entry.requested.get(resource) - entry.claimed.get(resource);
                (100.0 * used as f64 / entry.allocatable.get(resource) as f64).round() as u16
            };
            let groups = kinds.iter().flat_map(|&kind| draft.groups(entry, kind)).collect();
            let rack = trees.iter().find_map(|tree| rack_in(tree, id));
            racks.entry(rack.unwrap_or_else(|| labelled_rack(node))).or_default().push(Machine {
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

/// The domains around a node, from the widest down. A level that is only the node is left out.
fn rack_in(tree: &Tree, node: NodeId) -> Option<String> {
    let mut around: Vec<_> = tree.around(node).map(|domain| &tree.domains[domain]).collect();
    around.reverse();
    around.pop_if(|domain| domain.tier_name == "kubernetes.io/hostname");
    let names: Vec<_> = around.iter().map(|domain| domain.name.as_str()).collect();
    Some(names.join(" > ")).filter(|path| !path.is_empty())
}

/// The value of a label that names a rack, else the zone, else nothing.
fn labelled_rack(node: &Node) -> String {
    let labels = &node.meta.labels;
    let rack = labels.iter().find(|(key, _)| key.rsplit('/').next() == Some("rack"));
    let name = rack.map(|(_, value)| value).or_else(|| labels.get("topology.kubernetes.io/zone"));
    name.unwrap_or_default().into()
}

impl Draft<'_> {
    /// A node's devices of one kind, in the widest groups that their pool has.
    fn groups(&mut self, node: &NodeEntry, kind: ResourceId) -> Vec<Vec<Device>> {
        let pool = node.pools.iter().find(|own| own.resource == kind).map(|own| &own.pool);
        let counted = usize::try_from(node.allocatable.get(kind)).ok();
        let count = pool.map(|pool| pool.shape.devices.len()).or(counted);
        let Some(count) = count.filter(|count| *count <= MOST_DEVICES) else { return Vec::new() };
        let device = |index: usize| {
            Device(
                pool.and_then(|pool| pool.ids.get(index).cloned()).unwrap_or_default(),
                pool.is_none_or(|pool| pool.healthy >> index & 1 == 1),
                Vec::new(),
            )
        };
        let mut devices: Vec<_> = (0..count).map(device).collect();
        self.hand_out(node, kind, &mut devices);

        let parts = pool.iter().flat_map(|pool| &pool.shape.groups).map(|group| group.members);
        let parts = parts.filter(|members| *members != first_devices(count));
        let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (index, device) in devices.into_iter().enumerate() {
            let around = parts.clone().filter(|members| members >> index & 1 == 1);
            groups
                .entry(around.max_by_key(|members| members.count_ones()))
                .or_default()
                .push(device);
        }
        groups.into_values().collect()
    }

    /// Where nothing says which devices a pod has, it is shown on the first that are left.
    fn hand_out(&mut self, node: &NodeEntry, kind: ResourceId, devices: &mut [Device]) {
        let all = &self.snapshot.pods;
        let pods =
            node.pods.iter().map(|&id| (id, all[id].devices(kind), all[id].request.get(kind)));
        let mut pods: Vec<_> = pods.filter(|(_, named, count)| *named != 0 || *count > 0).collect();
        pods.sort_unstable_by_key(|&(id, named, _)| {
            (named == 0, &all[id].object.meta.namespace, &all[id].object.meta.name)
        });
        for (pod, named, count) in pods {
            let holder = self.holder(pod);
            let own =
                devices.iter_mut().enumerate().filter(|(index, Device(_, healthy, holders))| {
                    if named == 0 {
                        *healthy && holders.is_empty()
                    } else {
                        named >> index & 1 == 1
                    }
                });
            let most = if named == 0 { count as usize } else { MOST_DEVICES };
            own.take(most).for_each(|(_, device)| device.2.push(holder));
        }
    }

    fn holder(&mut self, pod: PodId) -> usize {
        let (snapshot, pod) = (self.snapshot, &self.snapshot.pods[pod]);
        let job = pod.job.map(|job| &snapshot.jobs[job]);
        let meta = &pod.object.meta;
        let holder = Holder {
            name: format!("{}/{}", meta.namespace, job.map_or(&*meta.name, known_as)),
            queue: job.and_then(|job| Some(snapshot.queues.table[job.queue?].name.clone())),
        };
        *self.places.entry(holder).or_insert_with_key(|holder| {
            self.holders.push(holder.clone());
            self.holders.len() - 1
        })
    }
}
