//! What plugins that share a cluster among queues have in common: the tree, the limits that no
//! share lifts, the wording of refusals, and the rule for victims.

mod guarantees;
mod limits;
mod reclaim;
mod refusals;
mod tree;

pub use limits::{Limits, Spec};
pub use reclaim::{contested, reclaim_stance, within_share};
pub use refusals::Request;
pub use tree::{Sums, Tree};
