//! One node.

use crate::{Nodes, Resource, Taint};

/// One node. Its facts are look-ups in columns that the plugin already holds.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub(super) nodes: &'a Nodes,
    pub(super) row: u32,
}

impl<'a> Node<'a> {
    /// Its place in a table with a row per node. A [`NodeCache`](crate::NodeCache) may keep it.
    #[inline]
    pub fn row(self) -> usize {
        self.row as usize
    }

    /// Its name.
    pub fn name(self) -> &'a str {
        &self.nodes.specs().names()[self.row()]
    }

    /// One of its labels.
    pub fn label(self, key: &str) -> Option<&'a str> {
        self.nodes.label(key).at(self)
    }

    /// One of its annotations.
    pub fn annotation(self, key: &str) -> Option<&'a str> {
        self.nodes.annotation(key).at(self)
    }

    /// Its `status.allocatable` of a resource.
    pub fn allocatable(self, resource: impl Into<Resource>) -> f64 {
        self.nodes.allocatable(resource).at(self)
    }

    /// The sum of its pods' requests, trial placements included. The pod being placed is not.
    pub fn requested(self, resource: impl Into<Resource>) -> f64 {
        self.nodes.requested(resource).at(self)
    }

    /// `allocatable` less `requested`. It is negative on a node that is overfull.
    pub fn free(self, resource: impl Into<Resource>) -> f64 {
        let resource = resource.into();
        self.allocatable(resource) - self.requested(resource)
    }

    /// Its `spec.unschedulable`.
    pub fn is_cordoned(self) -> bool {
        self.nodes.specs().cordoned()[self.row()]
    }

    /// Its taints.
    pub fn taints(self) -> &'a [Taint] {
        &self.nodes.specs().taints().sets[self.taint_set()]
    }

    /// Which of [`Nodes::taint_sets`] it has.
    #[inline]
    pub fn taint_set(self) -> usize {
        self.nodes.specs().taints().rows[self.row()] as usize
    }

    /// Every node of the cluster, this one included. Once a hook looks at them, the host asks about
    /// all nodes again after any change to what was read, which is much slower.
    pub fn all_nodes(self) -> impl ExactSizeIterator<Item = Node<'a>> {
        self.nodes.all()
    }
}
