//! Runs a plugin's hooks in a unit test, on a cluster in memory, with no host.
//!
//! ```
//! use scoria_sdk::testing::{Harness, TestNode, TestPod};
//! use scoria_sdk::{Filter, Node, Plugin, Pod, Verdict};
//!
//! #[derive(serde::Deserialize)]
//! struct NeedsZone;
//!
//! impl Plugin for NeedsZone {}
//!
//! impl Filter for NeedsZone {
//!     fn filter(&self, _pod: &Pod, node: Node) -> Verdict {
//!         node.label("zone").map(drop).ok_or("node(s) had no zone".into())
//!     }
//! }
//!
//! let harness = Harness::<NeedsZone>::new("{}");
//! harness.add(TestNode::new("a").label("zone", "east")).add(TestNode::new("b")).add(TestPod::new("p"));
//! assert_eq!(harness.passing("p"), ["a"]);
//! ```
//!
//! Objects are named by their names alone. A name that was never added is a panic.

mod harness;
pub(crate) mod imports;
mod objects;
mod world;

pub use harness::{Answer, Harness};
pub use objects::{TestJob, TestNode, TestPod, TestQueue, TestSpread};
pub use world::TestObject;

/// The bytes in `1Mi`.
pub const MI: f64 = 1024.0 * 1024.0;
/// The bytes in `1Gi`.
pub const GI: f64 = 1024.0 * MI;
