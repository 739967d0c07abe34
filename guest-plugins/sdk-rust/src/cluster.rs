//! The cluster as a whole, and its clock.

use crate::bindings::imports::cluster::ClusterAmount;
use crate::{Nodes, Resources, call, host};

fn amounts(which: ClusterAmount) -> Resources {
    call::note_other_nodes();
    Resources(host::cluster::amounts(which))
}

/// The sum over all nodes.
pub fn allocatable() -> Resources {
    amounts(ClusterAmount::Allocatable)
}

/// As [`allocatable`], but a cordoned or unready node counts only for what runs on it.
pub fn usable() -> Resources {
    amounts(ClusterAmount::Usable)
}

/// The requests of every pod on a node, whichever scheduler put it there.
pub fn requested() -> Resources {
    amounts(ClusterAmount::Requested)
}

/// What is set aside for admitted jobs that have yet to reach their minimum.
pub fn held() -> Resources {
    amounts(ClusterAmount::Held)
}

/// The cycle's time, in seconds since the Unix epoch. An answer that reads it lasts for one cycle;
/// prefer [`has_reached`].
pub fn now() -> f64 {
    host::cluster::now()
}

/// Whether the cycle's time is at or past `moment`. If not, the host asks again at that moment.
pub fn has_reached(moment: f64) -> bool {
    host::cluster::has_reached(moment)
}

/// Lends the nodes to a hook that is not given any. In a filter or a score, use
/// [`Node::all_nodes`](crate::Node::all_nodes), which is much faster there.
pub fn with_nodes<T>(read: impl FnOnce(&Nodes) -> T) -> T {
    read(&Nodes::new(Vec::new()))
}
