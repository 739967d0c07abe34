//! A pod's PersistentVolumeClaims, and what stands behind them.

pub use crate::bindings::imports::volumes::{Attachments, Binding, Delayed, Volume, VolumeClaim};
use crate::host::volumes;
use crate::{Nodes, Pod, call};

impl Pod {
    /// Its claims, in the order of its volumes.
    pub fn claims(&self) -> Vec<VolumeClaim> {
        volumes::claims(self.id())
    }

    /// How many pods that have a node use one of its claims. Sees other nodes.
    pub fn users_of(&self, claim: &VolumeClaim) -> u32 {
        call::note_other_nodes();
        volumes::users(self.id(), &claim.name)
    }
}

impl Nodes {
    /// For the nodes of the batch, in order of row, each CSI driver that has a limit there and to
    /// which the pod would add volumes. `None` if no node at all has a limit for any of its drivers.
    pub fn attachments_with(&self, pod: &Pod) -> Option<Vec<Attachments>> {
        volumes::attachments_with(pod.id(), &self.asked)
    }
}
