//! The mirror of the nodes' specs. It holds until a node is added, removed or edited.

use std::cell::{Cell, OnceCell};

use crate::bindings::imports::nodes::{ImageHolders, TaintColumn};
use crate::host::nodes as host;
use crate::lazy_map::LazyMap;
use crate::{Node, Resource};

/// Pods choose which labels and images are read, so the mirror starts afresh once it has this many.
const MAX_NAMED_COLUMNS: usize = 64;

#[derive(Default)]
pub(super) struct Specs {
    pub(super) revision: u64,
    pub(super) rows: usize,
    present: OnceCell<Vec<u32>>,
    names: OnceCell<Vec<String>>,
    cordoned: OnceCell<Vec<bool>>,
    taints: OnceCell<TaintColumn>,
    allocatable: LazyMap<Resource, Vec<f64>>,
    inverse_allocatable: LazyMap<Resource, Vec<f64>>,
    labels: LazyMap<String, TextColumn>,
    annotations: LazyMap<String, TextColumn>,
    images: LazyMap<String, ImageHolders>,
    named_columns: Cell<usize>,
}

impl Specs {
    /// The kept mirror if it still holds, else an empty one.
    pub(super) fn refresh(kept: Option<Box<Self>>) -> Box<Self> {
        let layout = host::revision();
        kept.filter(|kept| {
            kept.revision == layout.revision && kept.named_columns.get() <= MAX_NAMED_COLUMNS
        })
        .unwrap_or_else(|| {
            Box::new(Self {
                revision: layout.revision,
                rows: layout.rows as usize,
                ..Self::default()
            })
        })
    }

    pub(super) fn present(&self) -> &[u32] {
        self.present.get_or_init(host::present)
    }

    pub(super) fn names(&self) -> &[String] {
        self.names.get_or_init(host::names)
    }

    pub(super) fn cordoned(&self) -> &[bool] {
        self.cordoned.get_or_init(|| {
            let mut cordoned = vec![false; self.rows];
            for row in host::cordoned() {
                cordoned[row as usize] = true;
            }
            cordoned
        })
    }

    #[inline]
    pub(super) fn taints(&self) -> &TaintColumn {
        self.taints.get_or_init(host::taints)
    }

    #[inline]
    pub(super) fn allocatable(&self, resource: Resource) -> &[f64] {
        self.allocatable.get(&resource, || host::allocatable(resource.0))
    }

    #[inline]
    pub(super) fn inverse_allocatable(&self, resource: Resource) -> &[f64] {
        self.inverse_allocatable.get(&resource, || {
            let inverse = |size: &f64| if *size > 0.0 { size.recip() } else { 0.0 };
            self.allocatable(resource).iter().map(inverse).collect()
        })
    }

    pub(super) fn label(&self, key: &str) -> Labels<'_> {
        self.named(&self.labels, key, |key| {
            TextColumn::new(key, host::label(key), host::label_values)
        })
        .lend()
    }

    pub(super) fn annotation(&self, key: &str) -> Labels<'_> {
        let load = |key: &str| TextColumn::new(key, host::annotation(key), host::annotation_values);
        self.named(&self.annotations, key, load).lend()
    }

    pub(super) fn image(&self, name: &str) -> &ImageHolders {
        self.named(&self.images, name, host::image)
    }

    fn named<'a, V>(
        &self,
        columns: &'a LazyMap<String, V>,
        name: &str,
        load: impl FnOnce(&str) -> V,
    ) -> &'a V {
        columns.get(name, || {
            self.named_columns.set(self.named_columns.get() + 1);
            load(name)
        })
    }
}

struct TextColumn {
    key: String,
    ids: Vec<u32>,
    highest_id: u32,
    /// Loaded apart, because rules about domains need only the ids.
    values: OnceCell<Vec<String>>,
    load_values: fn(&str) -> Vec<String>,
}

impl TextColumn {
    fn new(key: &str, ids: Vec<u32>, load_values: fn(&str) -> Vec<String>) -> Self {
        let highest_id = ids.iter().copied().max().unwrap_or(0);
        Self { key: key.to_owned(), ids, highest_id, values: OnceCell::new(), load_values }
    }

    fn lend(&self) -> Labels<'_> {
        Labels { ids: &self.ids, column: self }
    }
}

/// Each node's value of one label or annotation.
#[derive(Clone, Copy)]
pub struct Labels<'a> {
    ids: &'a [u32],
    column: &'a TextColumn,
}

impl<'a> Labels<'a> {
    /// One node's value.
    pub fn at(self, node: Node) -> Option<&'a str> {
        self.id(node).checked_sub(1).map(|index| self.values()[index].as_str())
    }

    /// Whether the node has a value.
    #[inline]
    pub fn has(self, node: Node) -> bool {
        self.id(node) != 0
    }

    /// Works something out once for each distinct value, and for none, in place of once per node.
    pub fn map<T>(self, work: impl FnMut(Option<&str>) -> T) -> ByLabel<'a, T> {
        let values = self.values().iter().map(|value| Some(value.as_str()));
        ByLabel { labels: self, outcomes: [None].into_iter().chain(values).map(work).collect() }
    }

    /// 0 for no value, else 1 + an index into `values`.
    #[inline]
    pub(crate) fn id(self, node: Node) -> usize {
        self.ids[node.row()] as usize
    }

    /// The length of a table by `id`.
    pub(crate) fn id_count(self) -> usize {
        self.column.highest_id as usize + 1
    }

    /// The distinct values, sorted.
    pub(crate) fn values(self) -> &'a [String] {
        self.column.values.get_or_init(|| (self.column.load_values)(&self.column.key))
    }
}

/// What [`Labels::map`] has worked out.
pub struct ByLabel<'a, T> {
    labels: Labels<'a>,
    outcomes: Vec<T>,
}

impl<T> ByLabel<'_, T> {
    /// The outcome for one node's value.
    #[inline]
    pub fn at(&self, node: Node) -> &T {
        &self.outcomes[self.labels.id(node)]
    }
}
