//! The file that `scoria snapshot` writes. `docs/what-if.md` describes it.
//!
//! It holds no type of Scoria's own. Objects are stored as their manifests, cut down to the fields
//! that ingest reads, and are ingested again on loading. So a new field or kind needs no change
//! here, and a change to an internal type cannot shift the format.

mod format;
mod prune;
mod read;
mod write;

pub(super) use format::{MAGIC, is_snapshot};
pub(super) use read::read;
pub use write::{Item, Writer};

use crate::snapshot::Settings;

/// What a snapshot holds besides objects.
#[derive(Clone)]
pub struct Saved {
    /// Its file.
    pub source: String,
    /// Those of the scheduler that it was saved for.
    pub settings: Settings,
    /// Users' plugins by name, unchecked.
    pub plugins: Vec<(String, Vec<u8>)>,
    pub(super) conf: String,
}
