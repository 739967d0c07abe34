//! What it takes to change a plugin in a running scheduler, apart from the I/O: how a component is
//! named and packed, and how a new version is tried. `docs/delivery.md` describes it for users.

mod digest;
mod opinion;
mod packing;
mod reference;
mod shadow;

pub use digest::Digest;
pub use opinion::{keeps_faulting, try_out};
pub use packing::{MOST_CHUNKS, pack, unpack};
pub use reference::{Artifact, Reference, check_name};
pub use shadow::{Findings, Shadow};
