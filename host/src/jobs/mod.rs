//! What Volcano's controllers do, as pure functions of state: they do no I/O and are handed the time.
//!
//! A Volcano Job becomes a PodGroup and pods ([`Expansion`]) and goes through its phases
//! ([`Lifecycle`]). A plain pod gets a PodGroup from [`plain`]. [`manifests`] and [`plugins`]
//! give the objects in full.

mod expansion;
mod gang;
mod lifecycle;
pub mod manifests;
pub mod obstacles;
pub mod plain;
pub mod plugins;
pub mod queues;

pub use expansion::{Expansion, Slot, claim_name, job_owner, known_as, owning_job};
pub(crate) use lifecycle::after;
pub use lifecycle::{Counts, Input, Lifecycle, Memory, SeenPod, Write};
