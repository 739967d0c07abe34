//! One trait per family of hooks, each with the code that serves the host through it.

pub(crate) mod admit;
pub mod devices;
pub mod domains;
pub(crate) mod evict;
pub(crate) mod filter;
pub(crate) mod gang;
pub(crate) mod hold;
pub(crate) mod order;
pub(crate) mod score;

use std::hash::{DefaultHasher, Hash, Hasher};

/// The number that stands for a stated basis.
fn digest(basis: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    basis.hash(&mut hasher);
    hasher.finish()
}
