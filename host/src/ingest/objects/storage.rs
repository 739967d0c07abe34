//! Claims, volumes, their classes, and how many volumes a node can attach.

use super::{Meta, NodeTerm, Text};

/// The annotation that tells a provisioner for which node to make a claim's volume.
pub const SELECTED_NODE: &str = "volume.kubernetes.io/selected-node";

/// A PersistentVolumeClaim.
#[derive(Clone, Debug, PartialEq)]
pub struct VolumeClaim {
    /// Its metadata.
    pub meta: Meta,
    /// `None` for the default class, and empty for no class.
    pub class: Option<Text>,
    /// `spec.volumeName`, or empty.
    pub volume: Text,
    /// It has a volume, and the controller has completed the binding.
    pub bound: bool,
    /// Its phase is `Lost`.
    pub lost: bool,
    /// Its access mode is `ReadWriteOncePod`.
    pub exclusive: bool,
}

impl VolumeClaim {
    /// The node that its volume is being made for.
    pub fn selected_node(&self) -> Option<&str> {
        self.meta.annotations.get(SELECTED_NODE).filter(|node| !node.is_empty())
    }
}

/// A PersistentVolume.
#[derive(Clone, Debug, PartialEq)]
pub struct Volume {
    /// Its metadata.
    pub meta: Meta,
    /// Its required node affinity, by labels alone: one term must match. Empty if any node will do.
    pub terms: Vec<NodeTerm>,
    /// `None` unless it is a CSI volume.
    pub csi: Option<CsiVolume>,
}

/// What tells a CSI volume from every other.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CsiVolume {
    /// Its driver.
    pub driver: Text,
    /// Its `volumeHandle`.
    pub handle: Text,
}

/// A StorageClass.
#[derive(Clone, Debug, PartialEq)]
pub struct StorageClass {
    /// Its metadata.
    pub meta: Meta,
    /// `None` for `kubernetes.io/no-provisioner`.
    pub provisioner: Option<Text>,
    /// Its `volumeBindingMode` is `WaitForFirstConsumer`.
    pub delays: bool,
    /// It serves claims that name no class.
    pub is_default: bool,
    /// `allowedTopologies`: one term must match. Empty if any node will do.
    pub terms: Vec<NodeTerm>,
}

/// A CSINode.
#[derive(Clone, Debug, PartialEq)]
pub struct CsiNode {
    /// Its name is its node's.
    pub meta: Meta,
    /// The drivers that have an `allocatable.count`, with it.
    pub limits: Vec<(Text, u32)>,
}
