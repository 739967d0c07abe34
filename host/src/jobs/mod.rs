//! What Volcano's controllers do, as pure functions of state: they do no I/O and are handed the time.
//!
//! A Volcano Job becomes a PodGroup and pods ([`Expansion`]) and goes through its phases
//! ([`Lifecycle`]). A plain pod gets a PodGroup from [`plain`].

mod expansion;
mod gang;
mod lifecycle;
pub mod plain;

pub use expansion::{Expansion, Slot, owning_job};
pub(crate) use lifecycle::after;
pub use lifecycle::{Counts, Input, Lifecycle, SeenPod, Write};
