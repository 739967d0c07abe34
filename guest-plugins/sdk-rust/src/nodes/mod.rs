//! The nodes, mirrored in the plugin as columns that outlive a call.

mod cache;
mod column;
mod domains;
mod node;
mod specs;
mod usage;

use std::cell::{Cell, OnceCell};

pub use cache::NodeCache;
pub use column::Column;
pub(crate) use column::{update_every_row, update_rows};
pub use domains::DomainCounts;
pub use node::Node;
use specs::Specs;
pub use specs::{ByLabel, Labels};
use usage::Usage;

use crate::{Lanes, Protocol, Reach, Resource, Taint, call, host};

thread_local! {
    static KEPT_SPECS: Cell<Option<Box<Specs>>> = const { Cell::new(None) };
    static KEPT_USAGE: Cell<Option<Box<Usage>>> = const { Cell::new(None) };
}

/// The cluster's nodes, and the batch of them that a check or a term is asked about.
///
/// Methods that say they *see other nodes* make the answer's [`Reach`] `Everywhere`, unless the
/// answer states a narrower one.
pub struct Nodes {
    pub(crate) asked: Vec<u32>,
    // Each mirror is brought up to date on its first use in a call. That is also how the host learns
    // that the answer depends on it, so a mirror that is not needed must stay untouched.
    specs: OnceCell<Box<Specs>>,
    usage: OnceCell<Box<Usage>>,
    counted_peers: Cell<bool>,
}

impl Drop for Nodes {
    fn drop(&mut self) {
        if let Some(specs) = self.specs.take() {
            KEPT_SPECS.set(Some(specs));
        }
        if let Some(usage) = self.usage.take() {
            KEPT_USAGE.set(Some(usage));
        }
    }
}

impl Nodes {
    pub(crate) fn new(asked: Vec<u32>) -> Self {
        Self {
            asked,
            specs: OnceCell::new(),
            usage: OnceCell::new(),
            counted_peers: Cell::new(false),
        }
    }

    #[inline]
    fn specs(&self) -> &Specs {
        self.specs.get_or_init(|| Specs::refresh(KEPT_SPECS.take()))
    }

    #[inline]
    fn usage(&self) -> &Usage {
        self.usage.get_or_init(|| Usage::refresh(KEPT_USAGE.take()))
    }

    #[inline]
    pub(crate) fn node(&self, row: u32) -> Node<'_> {
        Node { nodes: self, row }
    }

    #[inline]
    pub(crate) fn asked(&self) -> impl Iterator<Item = Node<'_>> {
        self.asked.iter().map(|&row| self.node(row))
    }

    /// The reach of an answer that states this basis, or none.
    pub(crate) fn reach(&self, stated: Option<u64>) -> Reach {
        let Some(basis) = stated.or((!call::saw_other_nodes()).then_some(0)) else {
            return Reach::Everywhere;
        };
        // An edit to one node can move its pods into or out of other nodes' domains.
        let layout = if self.counted_peers.get() { self.specs().revision } else { 0 };
        Reach::Local(basis.wrapping_add(layout))
    }

    /// Every node of the cluster, in order of name. Sees other nodes.
    pub fn all(&self) -> impl ExactSizeIterator<Item = Node<'_>> {
        call::note_other_nodes();
        self.specs().present().iter().map(|&row| self.node(row))
    }

    /// One more than the highest [`Node::row`]. Sees other nodes.
    pub fn rows(&self) -> usize {
        call::note_other_nodes();
        self.specs().rows
    }

    /// Each node's `status.allocatable` of a resource.
    #[inline]
    pub fn allocatable(&self, resource: impl Into<Resource>) -> Column<'_> {
        Column(self.specs().allocatable(resource.into()))
    }

    /// One over [`allocatable`](Self::allocatable), or 0 where a node has none. To multiply by it is
    /// several times faster than to divide, and may differ in the last bit.
    #[inline]
    pub fn inverse_allocatable(&self, resource: impl Into<Resource>) -> Column<'_> {
        Column(self.specs().inverse_allocatable(resource.into()))
    }

    /// Each node's sum of its pods' requests, trial placements included.
    #[inline]
    pub fn requested(&self, resource: impl Into<Resource>) -> Column<'_> {
        Column(self.usage().requested(resource.into()))
    }

    /// As [`requested`](Self::requested), but the sum of [`Pod::padded_requests`](crate::Pod::padded_requests).
    #[inline]
    pub fn padded(&self, resource: impl Into<Resource>) -> Column<'_> {
        Column(self.usage().padded(resource.into()))
    }

    /// A column that is worked out from others and kept between calls; only changed nodes are worked
    /// out again. One `name` must always come with the same `inputs` and `formula`.
    #[inline]
    pub fn derived<const N: usize>(
        &self,
        name: &'static str,
        inputs: [Column; N],
        formula: impl Fn([Lanes; N]) -> Lanes,
    ) -> Column<'_> {
        Column(self.usage().derived(name, inputs, formula))
    }

    /// Each node's value of a label.
    pub fn label<'a>(&'a self, key: &str) -> Labels<'a> {
        self.specs().label(key)
    }

    /// Each node's value of an annotation.
    pub fn annotation<'a>(&'a self, key: &str) -> Labels<'a> {
        self.specs().annotation(key)
    }

    /// The distinct lists of taints, by [`Node::taint_set`]. Sees other nodes.
    pub fn taint_sets(&self) -> &[Vec<Taint>] {
        call::note_other_nodes();
        &self.specs().taints().sets
    }

    /// The nodes whose `status.images` lists exactly this name, and its size on each. Sees other nodes.
    pub fn image_holders<'a>(
        &'a self,
        name: &str,
    ) -> impl ExactSizeIterator<Item = (Node<'a>, f64)> + use<'a> {
        call::note_other_nodes();
        let holders = self.specs().image(name);
        holders.nodes.iter().zip(&holders.sizes).map(|(&row, &size)| (self.node(row), size))
    }

    /// The nodes of the batch on which this host port is taken, each with the host IP that takes it.
    pub fn port_users(
        &self,
        port: u16,
        protocol: Protocol,
    ) -> impl Iterator<Item = (Node<'_>, String)> {
        let users = host::nodes::port_users(&self.asked, port, protocol);
        users.into_iter().map(|user| (self.node(user.node), user.address))
    }

    /// In a score: among the nodes that pass now and have all the labels `having`, how many values
    /// the label `key` has, or with `None`, how many such nodes there are. Sees other nodes.
    pub fn candidate_domains(&self, key: Option<&str>, having: &[String]) -> u32 {
        call::note_other_nodes();
        host::candidates::domain_count(key, having)
    }
}
