//! Nodes.

use super::{Meta, Quantities, Text};

/// A Node.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Node {
    /// Its metadata.
    pub meta: Meta,
    /// `status.allocatable`, else `status.capacity`, plus Volcano's oversubscription annotations.
    pub allocatable: Quantities,
    /// `spec.unschedulable`.
    pub cordoned: bool,
    /// It has a `Ready` condition that is not `True`.
    pub unready: bool,
    /// Its first `InternalIP` address, or empty.
    pub internal_ip: Text,
    /// Its taints.
    pub taints: Vec<Taint>,
    /// One entry for each name in `status.images`.
    pub images: Vec<Image>,
}

/// A node's taint.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Taint {
    /// Its key.
    pub key: Text,
    /// Its value, which may be empty.
    pub value: Text,
    /// What it does to a pod that does not tolerate it.
    pub effect: TaintEffect,
}

/// What a taint does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "these are Kubernetes' own names")]
pub enum TaintEffect {
    NoSchedule,
    PreferNoSchedule,
    NoExecute,
}

/// An image that a node has pulled.
#[derive(Clone, Debug, PartialEq)]
pub struct Image {
    /// With its tag or digest.
    pub name: Text,
    /// Bytes.
    pub size: i64,
}
