//! Write Scoria scheduler plugins in Rust.
//!
//! A plugin is a struct that deserialises from its `arguments` in the conf. It implements [`Plugin`]
//! and any of [`Order`], [`Admit`], [`Gang`], [`Filter`], [`Score`], [`Evict`], [`Hold`], [`Devices`]
//! and [`Domains`], and names those in [`export!`].
//!
//! ```
//! use scoria_sdk::{Node, Plugin, Pod, Score};
//!
//! #[derive(serde::Deserialize)]
//! struct MostFreeGpus;
//!
//! impl Plugin for MostFreeGpus {}
//!
//! impl Score for MostFreeGpus {
//!     fn score(&self, _pod: &Pod, node: Node) -> f64 {
//!         node.free("nvidia.com/gpu")
//!     }
//! }
//!
//! scoria_sdk::export!(MostFreeGpus: Score);
//! ```
//!
//! Facts are fetched when a hook first asks for them, and the host reuses each answer until a fact
//! that it read changes. So a hook must answer from its arguments and from what it reads in that
//! very call. To keep work between calls, use [`NodeCache`], [`QueueCache`] or [`Nodes::derived`].

mod arguments;
mod bindings;
mod call;
pub mod cluster;
mod export;
pub mod hardware;
mod hooks;
mod job;
mod lanes;
mod lazy_map;
mod nodes;
mod plugin;
mod pod;
mod queue;
mod resources;
pub mod rules;
#[cfg(not(target_family = "wasm"))]
pub mod testing;
pub mod topology;
pub mod volumes;

pub use arguments::{Flag, Seconds, Weight};
pub use bindings::imports::jobs::{MemberCounts, Role};
pub use bindings::imports::node_groups::GroupAffinity;
pub use bindings::imports::nodes::{Protocol, Taint, TaintEffect};
pub use bindings::imports::peers::{AffinityTerm, SpreadConstraint, TermKind};
pub use bindings::imports::pods::{
    Budget, HostPort, NodeRequirements, NodeTerm, Operator, PreferredNodeTerm, Requirement,
    Toleration,
};
pub use bindings::imports::queues::QueueAmount;
pub use bindings::imports::quotas::QuotaLimit;
pub use bindings::imports::types::{Reach, Refusal};
pub use call::unanswered;
pub use hooks::admit::{Admit, Vote};
pub use hooks::devices::{self, Devices};
pub use hooks::domains::{self, Domains};
pub use hooks::evict::{Evict, Eviction, Purpose, Stance};
pub use hooks::filter::{Check, Filter, Reason, Verdict, Verdicts};
pub use hooks::gang::{Gang, Need};
pub use hooks::hold::{Claim, History, Hold};
pub use hooks::order::{Key, Order};
pub use hooks::score::{Scale, Score, Scores, Term};
pub use job::{Job, RoleLayout};
pub use lanes::Lanes;
pub use nodes::{ByLabel, Column, DomainCounts, Labels, Node, NodeCache, Nodes};
pub use plugin::{Plugin, Setup};
pub use pod::Pod;
pub use queue::{Queue, QueueCache};
pub use resources::{Resource, Resources, within};

// Natively the imports are served from memory, so that plugins are tested with no host.
#[cfg(target_family = "wasm")]
use bindings::imports as host;
#[cfg(not(target_family = "wasm"))]
use testing::imports as host;

/// What [`export!`] expands to. It is no part of the API.
#[doc(hidden)]
pub mod __private {
    pub use crate::bindings::{admit as Admit, base, evict as Evict, filter as Filter};
    pub use crate::bindings::{devices as Devices, domains as Domains, hold as Hold};
    pub use crate::bindings::{gang as Gang, order as Order, score as Score};
    pub use crate::export::{Exported, Exports, Slot};
}

#[cfg(test)]
mod tests;
