//! Indexes over the nodes' specs. Each is built when first asked for, and dropped when a spec changes.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use foldhash::HashMap;

use super::{BLOCK, NodeId, NodeSet, Nodes, ResourceId};
use crate::ingest::objects::{Meta, Text, TextMap};

/// Pods choose which keys are asked for, so the number kept must have a bound.
const MOST_KEYS: usize = 256;

#[derive(Debug, Default)]
pub(super) struct Columns {
    order: OnceLock<NameOrder>,
    labels: Mutex<HashMap<Text, Arc<TextColumn>>>,
    annotations: Mutex<HashMap<Text, Arc<TextColumn>>>,
    profiles: OnceLock<BTreeSet<(ResourceId, Text)>>,
    images: OnceLock<HashMap<Text, Vec<(NodeId, i64)>>>,
}

/// The known nodes in order of name, which breaks every tie between them.
#[derive(Debug)]
pub struct NameOrder {
    /// First name first.
    pub nodes: Vec<NodeId>,
    /// Each row's place in `nodes`.
    pub ranks: Vec<u32>,
    /// The lowest of those in each block of rows.
    pub first_in_block: Vec<u32>,
}

/// Every node's value of one label or annotation.
#[derive(Debug)]
pub struct TextColumn {
    /// 0 for a node without the key, else 1 + an index into `values`.
    pub rows: Vec<u32>,
    /// The distinct values, sorted.
    pub values: Vec<Text>,
    /// The nodes that have the key.
    pub having: NodeSet,
    /// Those nodes in order of value, as words of a [`NodeSet`], each with its place.
    members: Vec<(usize, u64)>,
    /// Where each value's nodes start in `members`, and where the last ones end.
    starts: Vec<usize>,
}

impl TextColumn {
    fn build(nodes: &Nodes, key: &str, map: fn(&Meta) -> &TextMap) -> Self {
        let with_value = |(id, node): (NodeId, _)| Some((map(node).get(key)?, id));
        let metas = nodes.objects().map(|(id, node)| (id, &node.meta));
        let mut found: Vec<(&str, NodeId)> = metas.filter_map(with_value).collect();
        found.sort_unstable();
        let mut column = Self {
            rows: vec![0; nodes.rows()],
            values: Vec::new(),
            having: NodeSet::empty(nodes.rows()),
            members: Vec::new(),
            starts: Vec::new(),
        };
        for domain in found.chunk_by(|a, b| a.0 == b.0) {
            column.values.push(domain[0].0.into());
            column.starts.push(column.members.len());
            for block in domain.chunk_by(|a, b| a.1.index() / BLOCK == b.1.index() / BLOCK) {
                let word = block.iter().map(|(_, id)| 1 << (id.index() % BLOCK)).sum();
                column.members.push((block[0].1.index() / BLOCK, word));
            }
            for (_, id) in domain {
                column.rows[id.index()] = column.values.len() as u32;
                column.having.set(*id, true);
            }
        }
        column.starts.push(column.members.len());
        column
    }

    /// Takes the nodes that share this node's value out of `set`; none if it lacks the key.
    pub fn remove_domain(&self, node: NodeId, set: &mut NodeSet) {
        let Some(value) = (self.rows[node.index()] as usize).checked_sub(1) else { return };
        for (block, members) in &self.members[self.starts[value]..self.starts[value + 1]] {
            set.words[*block] &= !members;
        }
    }
}

impl Nodes {
    /// The known nodes in order of name.
    pub fn name_order(&self) -> &NameOrder {
        self.columns.order.get_or_init(|| {
            let mut nodes: Vec<NodeId> = self.present.iter().collect();
            nodes.sort_by_key(|id| &self.table[*id].name);
            let mut ranks = vec![u32::MAX; self.rows()];
            nodes.iter().zip(0..).for_each(|(id, rank)| ranks[id.index()] = rank);
            let first_in_block = ranks
                .chunks(BLOCK)
                .map(|block| block.iter().copied().fold(u32::MAX, u32::min))
                .collect();
            NameOrder { nodes, ranks, first_in_block }
        })
    }

    /// Every node's value of a label.
    pub fn label(&self, key: &str) -> Arc<TextColumn> {
        self.text_column(&self.columns.labels, key, |meta| &meta.labels)
    }

    /// Every node's value of an annotation.
    pub fn annotation(&self, key: &str) -> Arc<TextColumn> {
        self.text_column(&self.columns.annotations, key, |meta| &meta.annotations)
    }

    fn text_column(
        &self,
        built: &Mutex<HashMap<Text, Arc<TextColumn>>>,
        key: &str,
        map: fn(&Meta) -> &TextMap,
    ) -> Arc<TextColumn> {
        let mut built = built.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(column) = built.get(key) {
            return Arc::clone(column);
        }
        if built.len() == MOST_KEYS {
            built.clear();
        }
        let column = Arc::new(TextColumn::build(self, key, map));
        built.insert(key.into(), Arc::clone(&column));
        column
    }

    /// The distinct profiles of the pools of a resource. An empty one stands for the nodes that
    /// offer it and have no such pool.
    pub fn profiles(&self, resource: ResourceId) -> Vec<&Text> {
        let all = self.columns.profiles.get_or_init(|| {
            let of_nodes = self.table.iter().flat_map(|(_, node)| {
                node.allocatable.iter().filter(|(_, amount)| *amount > 0).map(|(resource, _)| {
                    let entry = node.pools.iter().find(|entry| entry.resource == resource);
                    (
                        resource,
                        entry.map(|entry| entry.pool.shape.profile.clone()).unwrap_or_default(),
                    )
                })
            });
            of_nodes.collect()
        });
        all.iter().filter(|(own, _)| *own == resource).map(|(_, profile)| profile).collect()
    }

    /// The nodes that hold an image, with its size on each.
    pub fn image_holders(&self, name: &str) -> &[(NodeId, i64)] {
        let images = self.columns.images.get_or_init(|| {
            let mut images: HashMap<Text, Vec<(NodeId, i64)>> = HashMap::default();
            for (id, node) in self.objects() {
                for image in &node.images {
                    let holders = images.entry(image.name.clone()).or_default();
                    if holders.last().is_none_or(|(last, _)| *last != id) {
                        holders.push((id, image.size));
                    }
                }
            }
            images
        });
        images.get(name).map_or(&[], Vec::as_slice)
    }

    /// Among the nodes of `among` that have all the labels `having`: how many values of the label
    /// `key` there are, or with no key, how many such nodes.
    pub fn count_domains(&self, among: &NodeSet, key: Option<&str>, having: &[String]) -> u32 {
        let mut counted = among.clone();
        having.iter().for_each(|key| counted.intersect(&self.label(key).having));
        let Some(column) = key.map(|key| self.label(key)) else { return counted.len() as u32 };
        let domains = column.starts.windows(2).map(|ends| &column.members[ends[0]..ends[1]]);
        let counts = |(block, members): &(usize, u64)| counted.words[*block] & members != 0;
        domains.filter(|words| words.iter().any(counts)).count() as u32
    }
}
