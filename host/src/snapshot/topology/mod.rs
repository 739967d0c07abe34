//! The network between nodes, as trees of domains. Each is built when first asked for, and dropped
//! when a node's shape or an object that describes the network changes.

mod hyper_nodes;
mod limits;
mod paths;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;
pub use limits::{Limit, SubGroup};

use super::{NodeId, Snapshot};
use crate::ingest::objects::{HardwareRecord, HyperNode, Kind, LabelTree, Text};

/// The tree of HyperNodes.
pub const HYPER_NODES: &str = "hypernodes";
/// The tree of Ascend's super pods, and of the racks in them.
pub const SUPER_PODS: &str = "super-pods";
/// The tree of switches, and of the servers under them.
pub const SWITCHES: &str = "switches";
/// What the keys follow in the name of a tree of labels.
pub const LABELS: &str = "labels:";

/// Jobs choose which trees of labels are asked for, so the number kept must have a bound.
const MOST_TREES: usize = 32;

/// A rack, a switch, a super pod or the like.
#[derive(Debug, Default)]
pub struct Domain {
    /// No other in its tree has it.
    pub name: Text,
    /// The index of a later domain.
    pub parent: Option<usize>,
    /// The lower, the tighter.
    pub tier: u32,
    /// It may be empty.
    pub tier_name: Text,
    /// Its own, and those of the domains within it.
    pub nodes: Vec<NodeId>,
}

/// Domains that nest.
#[derive(Debug, Default)]
pub struct Tree {
    /// Each comes before its parent.
    pub domains: Vec<Domain>,
    /// By row: 0 for none, else 1 + the index of the node's tightest domain.
    pub leaves: Vec<u32>,
    /// The tier of the cluster as a whole.
    pub top_tier: u32,
    /// For switches, how many servers one has room for.
    pub width: u32,
    /// For switches, that nothing joins them.
    pub single_layer: bool,
    /// What was left out of it, and why.
    pub problems: Vec<String>,
}

impl Tree {
    /// The domains that hold a node, the tightest first.
    pub fn around(&self, node: NodeId) -> impl Iterator<Item = usize> {
        let leaf = self.leaves.get(node.index()).and_then(|leaf| (*leaf as usize).checked_sub(1));
        std::iter::successors(leaf, |domain| self.domains[*domain].parent)
    }

    /// Fills in each domain's nodes from the leaves.
    fn with_nodes(mut self) -> Self {
        for node in (0..self.leaves.len()).map(NodeId::from) {
            let around: smallvec::SmallVec<usize, 8> = self.around(node).collect();
            around.into_iter().for_each(|domain| self.domains[domain].nodes.push(node));
        }
        self
    }
}

/// The objects that describe the network.
#[derive(Debug, Default)]
pub struct Topology {
    hyper_nodes: BTreeMap<Text, HyperNode>,
    label_trees: BTreeMap<(Text, Kind), LabelTree>,
    switch_list: Option<HardwareRecord>,
    built: Mutex<HashMap<Text, Option<Arc<Tree>>>>,
}

impl Topology {
    pub(super) fn forget_trees(&mut self) {
        self.built.get_mut().unwrap_or_else(PoisonError::into_inner).clear();
    }
}

/// Says whether the map changed.
fn set<K: Ord, V: PartialEq>(map: &mut BTreeMap<K, V>, key: K, value: Option<V>) -> bool {
    let differs = map.get(&key) != value.as_ref();
    match value {
        Some(value) => map.insert(key, value),
        None => map.remove(&key),
    };
    differs
}

impl Snapshot {
    /// The tree of this name; `None` if the cluster describes none. `wit/hardware.wit` has the names.
    pub fn tree(&self, name: &str) -> Option<Arc<Tree>> {
        let mut built = self.topology.built.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(tree) = built
            .get(name)
            .filter(|tree| tree.as_ref().is_none_or(|tree| tree.leaves.len() == self.nodes.rows()))
        {
            return tree.clone();
        }
        let tree = match name {
            HYPER_NODES => Some(hyper_nodes::tree(&self.topology.hyper_nodes, &self.nodes)),
            SUPER_PODS => paths::super_pods(&self.nodes),
            SWITCHES => {
                self.topology.switch_list.as_ref().map(|list| paths::switches(list, &self.nodes))
            }
            _ => name.strip_prefix(LABELS).and_then(|keys| paths::labels(keys, &self.nodes)),
        };
        let tree = tree.map(|tree| Arc::new(tree.with_nodes()));
        if built.len() == MOST_TREES {
            built.clear();
        }
        built.insert(name.into(), tree.clone());
        tree
    }

    /// The names of the trees that the cluster's own objects describe.
    pub fn tree_names(&self) -> Vec<String> {
        let of_labels = self.topology.label_trees.values().map(limits::tree_name);
        let names =
            [HYPER_NODES, SUPER_PODS, SWITCHES].map(String::from).into_iter().chain(of_labels);
        names.filter(|name| self.tree(name).is_some_and(|tree| !tree.domains.is_empty())).collect()
    }

    /// A sentence for each device record and each part of the network that is out of use.
    pub fn hardware_problems(&self) -> Vec<String> {
        let nodes = self.nodes.name_order().nodes.iter();
        let trees = [HYPER_NODES, SWITCHES].into_iter().filter_map(|name| self.tree(name));
        let of_trees = trees.flat_map(|tree| tree.problems.clone());
        nodes.flat_map(|node| self.device_problems(*node)).chain(of_trees).collect()
    }

    pub(super) fn set_hyper_node(&mut self, name: &str, object: Option<HyperNode>) {
        if set(&mut self.topology.hyper_nodes, name.into(), object) {
            self.note_node_shape();
        }
    }

    pub(super) fn set_label_tree(&mut self, kind: Kind, name: &str, object: Option<LabelTree>) {
        if set(&mut self.topology.label_trees, (name.into(), kind), object) {
            self.note_node_shape();
        }
    }

    pub(super) fn set_switch_list(&mut self, list: Option<HardwareRecord>) {
        if std::mem::replace(&mut self.topology.switch_list, list) != self.topology.switch_list {
            self.note_node_shape();
        }
    }
}
