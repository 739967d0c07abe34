//! The nodes, and how much of each is in use.

use foldhash::{HashMap, HashSet};

use super::columns::Columns;
use super::{
    Amounts, BLOCK, NodeId, NodeSet, PodEntry, PodId, PoolEntry, ResourceId, Snapshot, Stamp,
    Table, Totals, Trail, number,
};
use crate::ingest::devices::Pool;
use crate::ingest::devices::ascend::{RACK, SUPER_POD};
use crate::ingest::objects::{HostPort, Node, Text};

/// Up to this, `f64` holds a node's amounts exactly. It is 4 PiB of memory.
const MOST_ALLOCATABLE: i64 = 1 << 52;

/// A node, or the name of one that pods are bound to although it is not known.
#[derive(Debug, Default)]
pub struct NodeEntry {
    /// Its name.
    pub name: Text,
    /// `None` while only its name is known.
    pub object: Option<Node>,
    /// What it offers.
    pub allocatable: Amounts,
    /// The requests of its pods, and of `claimants`.
    pub requested: Totals,
    /// The part of that which is the claimants'.
    pub claimed: Totals,
    /// The pending pods for which room is kept on it.
    pub claimants: Vec<PodId>,
    /// The padded cpu and memory requests of its pods.
    pub padded: [i128; 2],
    /// The pods that take up room on it.
    pub pods: HashSet<PodId>,
    /// The host ports of those pods.
    pub ports: Vec<HostPort>,
    /// Its devices.
    pub pools: Vec<PoolEntry>,
    /// How much of [`super::ACCELERATORS`] it has, and how much of that is in use.
    pub accelerators: [u32; 2],
}

impl NodeEntry {
    /// What is left of a resource. Other schedulers can make it negative.
    pub fn free(&self, resource: ResourceId) -> i128 {
        i128::from(self.allocatable.get(resource)) - self.requested.get(resource)
    }

    /// The requests of the pods that are on it.
    pub fn in_use(&self) -> impl Iterator<Item = (ResourceId, i128)> {
        self.requested
            .iter()
            .map(|(resource, value)| (resource, value - self.claimed.get(resource)))
    }

    /// Whether it is known, and neither cordoned nor unready.
    pub fn is_usable(&self) -> bool {
        self.object.as_ref().is_some_and(|node| !node.cordoned && !node.unready)
    }
}

/// Sums over the known nodes.
#[derive(Debug, Default)]
pub struct Capacity {
    /// What they offer.
    pub allocatable: Totals,
    /// The same, but a cordoned or unready node counts only for what runs on it.
    pub usable: Totals,
    /// The requests of their pods.
    pub requested: Totals,
}

impl Capacity {
    fn count(&mut self, times: i8, node: &NodeEntry) {
        if node.object.is_none() {
            return;
        }
        self.allocatable.add(times, node.allocatable.iter());
        self.requested.add(times, node.in_use());
        if node.is_usable() {
            self.usable.add(times, node.allocatable.iter());
        } else {
            self.usable.add(times, node.in_use());
        }
    }
}

/// Every node.
#[derive(Debug, Default)]
pub struct Nodes {
    /// By id.
    pub table: Table<NodeId, NodeEntry>,
    /// The rows that hold a known node.
    pub present: NodeSet,
    /// Sums over those.
    pub capacity: Capacity,
    /// Nodes that were added, edited or removed.
    pub spec_trail: Trail,
    /// Nodes whose pods changed.
    pub usage_trail: Trail,
    with_claims: NodeSet,
    by_name: HashMap<Text, NodeId>,
    rows: usize,
    /// By resource, then by node. Empty for a resource that no node has offered.
    free: Vec<Vec<f64>>,
    pub(super) columns: Columns,
}

impl Nodes {
    /// The length of every column: a multiple of [`BLOCK`].
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The node of this name.
    pub fn find(&self, name: &str) -> Option<NodeId> {
        self.by_name.get(name).copied()
    }

    /// The node of this name, if it is known.
    pub fn object_named(&self, name: &str) -> Option<&Node> {
        self.table[self.find(name)?].object.as_ref()
    }

    /// The known nodes.
    pub fn objects(&self) -> impl Iterator<Item = (NodeId, &Node)> {
        self.table.iter().filter_map(|(id, entry)| Some((id, entry.object.as_ref()?)))
    }

    /// What is left of a resource on one node.
    pub fn free(&self, node: NodeId, resource: ResourceId) -> f64 {
        self.free_column(resource).get(node.index()).copied().unwrap_or(0.0)
    }

    fn free_column(&self, resource: ResourceId) -> &[f64] {
        self.free.get(resource.index()).map_or(&[], Vec::as_slice)
    }

    /// Whether `node` has room for `request`.
    pub fn has_room(&self, node: NodeId, request: &Amounts) -> bool {
        request.iter().all(|(resource, value)| value as f64 <= self.free(node, resource))
    }

    /// How much of a resource is kept on one node for pending pods.
    pub fn claimed(&self, node: NodeId, resource: ResourceId) -> f64 {
        let entry = self.with_claims.contains(node).then(|| &self.table[node]);
        entry.map_or(0.0, |entry| number(entry.claimed.get(resource)))
    }

    /// The nodes that have room for `request`.
    pub fn with_room(&self, request: &Amounts) -> NodeSet {
        let mut fitting = self.present.clone();
        for (resource, value) in request.iter() {
            fitting.keep_at_least(self.free_column(resource), value as f64);
        }
        fitting
    }

    /// Puts a pod on a node, or with -1 takes it off.
    pub(super) fn occupy(&mut self, times: i8, node: NodeId, id: PodId, pod: &PodEntry, at: Stamp) {
        let entry = &mut self.table[node];
        if times > 0 {
            entry.pods.insert(id);
        } else {
            entry.pods.remove(&id);
        }
        if entry.object.is_some() {
            self.capacity.requested.add(times, pod.request.iter());
            if !entry.is_usable() {
                self.capacity.usable.add(times, pod.request.iter());
            }
        }
        self.take_room(times, node, pod, at);
    }

    /// Keeps room for a pod on a node, or with -1 gives it up.
    pub(super) fn claim(&mut self, times: i8, node: NodeId, id: PodId, pod: &PodEntry, at: Stamp) {
        let entry = &mut self.table[node];
        entry.claimants.retain(|own| *own != id);
        entry.claimants.extend((times > 0).then_some(id));
        entry.claimed.add(times, pod.request.iter());
        self.with_claims.set(node, !entry.claimants.is_empty());
        self.take_room(times, node, pod, at);
    }

    fn take_room(&mut self, times: i8, node: NodeId, pod: &PodEntry, at: Stamp) {
        let entry = &mut self.table[node];
        let spec = &pod.object.spec;
        entry.requested.add(times, pod.request.iter());
        for (sum, padded) in entry.padded.iter_mut().zip(spec.padded_requests) {
            *sum += i128::from(times) * i128::from(padded);
        }
        for port in &spec.host_ports {
            if times > 0 {
                entry.ports.push(port.clone());
            } else if let Some(at) = entry.ports.iter().position(|own| own == port) {
                entry.ports.swap_remove(at);
            }
        }
        for (resource, _) in pod.request.iter() {
            let column = self.free.get_mut(resource.index());
            if let Some(cell) = column.and_then(|column| column.get_mut(node.index())) {
                *cell = number(entry.free(resource));
            }
        }
        self.usage_trail.record(at, node);
    }

    /// Whether use of this node changes the cluster's usable total.
    pub(super) fn counts_by_use(&self, node: NodeId) -> bool {
        !self.table[node].is_usable()
    }

    /// The row for this name, which is made if need be.
    pub(super) fn row(&mut self, name: &Text, at: Stamp) -> NodeId {
        if let Some(id) = self.find(name) {
            return id;
        }
        let id = self.table.insert(NodeEntry { name: name.clone(), ..NodeEntry::default() });
        self.by_name.insert(name.clone(), id);
        if id.index() >= self.rows {
            self.rows += BLOCK;
            self.present.words.push(0);
            self.with_claims.words.push(0);
            for column in self.free.iter_mut().filter(|column| !column.is_empty()) {
                column.resize(self.rows, 0.0);
            }
        }
        self.note_spec_change(id, at);
        id
    }

    /// Frees the row of a node that is gone, once its last pod is.
    pub(super) fn drop_if_unused(&mut self, node: NodeId) {
        let Some(entry) = self.table.get(node) else { return };
        if entry.object.is_none() && entry.pods.is_empty() && entry.claimants.is_empty() {
            let entry = self.table.remove(node);
            self.by_name.remove(&entry.name);
        }
    }

    fn note_spec_change(&mut self, node: NodeId, at: Stamp) {
        self.spec_trail.record(at, node);
        self.columns = Columns::default();
    }

    fn replace(&mut self, id: NodeId, object: Option<Node>, allocatable: Amounts, at: Stamp) {
        let entry = &mut self.table[id];
        self.capacity.count(-1, entry);
        self.present.set(id, object.is_some());
        (entry.object, entry.allocatable) = (object, allocatable);
        self.capacity.count(1, entry);
        for (resource, _) in entry.allocatable.iter() {
            if self.free.len() <= resource.index() {
                self.free.resize(resource.index() + 1, Vec::new());
            }
            self.free[resource.index()].resize(self.rows, 0.0);
        }
        for (resource, column) in self.free.iter_mut().enumerate() {
            if let Some(cell) = column.get_mut(id.index()) {
                *cell = entry.free(resource.into()) as f64;
            }
        }
        self.note_spec_change(id, at);
    }
}

impl Snapshot {
    pub(super) fn apply_node(&mut self, node: Node) {
        let known = self.nodes.find(&node.meta.name);
        if known.and_then(|id| self.nodes.table[id].object.as_ref()) != Some(&node) {
            let pools = self.inventory.pools_of(&node);
            self.put_node(node, pools);
        }
    }

    pub(super) fn put_node(&mut self, node: Node, pools: Vec<Pool>) {
        fn shape(node: &Node) -> impl PartialEq {
            let place = [SUPER_POD, RACK].map(|key| node.meta.annotations.get(key));
            let Node { meta, allocatable, taints, cordoned, unready, internal_ip, .. } = node;
            (&meta.labels, allocatable, taints, cordoned, unready, internal_ip, place)
        }
        let at = self.stamps.next();
        let id = self.nodes.row(&node.meta.name, at);
        let same_shape =
            self.nodes.table[id].object.as_ref().is_some_and(|old| shape(old) == shape(&node));
        let mut offered = node.allocatable.clone();
        for (name, total) in pools.iter().flat_map(Pool::share_totals) {
            if let Err(place) = offered.binary_search_by(|(own, _)| own.as_str().cmp(name)) {
                offered.insert(place, (name.into(), total));
            }
        }
        let mut allocatable = self.resources.resolve(&offered);
        allocatable.0.iter_mut().for_each(|(_, value)| *value = MOST_ALLOCATABLE.min(*value));
        self.nodes.replace(id, Some(node), allocatable, at);
        self.news.any = true;
        if self.set_pools(id, pools, at) || !same_shape {
            self.note_node_shape();
        }
    }

    pub(super) fn remove_node(&mut self, name: &str) {
        if let Some(id) = self.nodes.find(name) {
            let at = self.stamps.next();
            self.nodes.replace(id, None, Amounts::default(), at);
            self.set_pools(id, Vec::new(), at);
            self.nodes.drop_if_unused(id);
            self.note_node_shape();
        }
    }

    pub(super) fn note_node_shape(&mut self) {
        let at = self.note_edit();
        (self.stamps.node_shapes, self.stamps.demand) = (at, at);
        self.topology.forget_trees();
    }
}
