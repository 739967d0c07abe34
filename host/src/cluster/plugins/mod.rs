//! Plugins that come from ConfigMaps, registries and a folder, while the scheduler runs.
//!
//! Each plugin has a [`courier`]: a thread that fetches and compiles its versions, and answers on its
//! ConfigMap. The [`desk`] is the engine's end, which does only what needs the snapshot.

mod courier;
mod desk;
mod folder;
mod head;
mod record;
mod registry;
mod remote;
mod shelf;
mod version;

pub(super) use courier::Supplies;
pub(super) use desk::{Desk, Request};
pub use folder::Folder;
pub(super) use head::{LABEL, Posting};
pub use remote::{Answer, Parcel, Remote, Row};
pub(super) use shelf::Shelf;
