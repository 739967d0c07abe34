//! Reads manifests and snapshots from files, folders and standard input. `docs/input.md` has the rules.
//!
//! `sources` finds the files, `split` cuts them into pieces, `parse` reads the pieces in parallel,
//! and `collect` puts the results back in order.

mod collect;
mod entry;
mod error;
mod header;
mod limits;
mod managed_fields;
mod parse;
pub mod saved;
mod sources;
mod split;
#[cfg(test)]
mod tests;
mod yaml;

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use entry::Wanted;
pub use error::BadInput;
use error::Place;
use sources::Source;

use crate::ingest::conf::Conf;
use crate::ingest::job::{Command, Job};
use crate::ingest::objects::Object;

/// What the inputs hold, in their order.
#[derive(Clone, Default)]
pub struct Input {
    /// Pods and tasks with equal specs share them.
    pub objects: Vec<Object>,
    /// Volcano Jobs. Each keeps its box to the end of a run, so that no list copies it.
    pub jobs: Vec<Box<Job>>,
    /// Commands for Jobs and Queues.
    pub commands: Vec<Command>,
    /// Where the scheduler's ConfigMap is, and its conf.
    pub conf: Option<(String, Conf)>,
    /// The rest of the snapshot among the inputs. Its conf is `conf` unless a manifest has one.
    pub saved: Option<saved::Saved>,
    /// How many objects of each other kind there are. The keys are users' text.
    pub skipped: BTreeMap<String, usize>,
}

/// Reads files, folders, and `-` for standard input.
pub fn read(paths: &[PathBuf]) -> Result<Input, BadInput> {
    collect::read(&sources::find(paths)?, Wanted::All)
}

/// Like [`read`], for when the conf comes from elsewhere: ConfigMaps are skipped unchecked.
pub fn read_without_conf(paths: &[PathBuf]) -> Result<Input, BadInput> {
    collect::read(&sources::find(paths)?, Wanted::Objects)
}

/// Reads `text` as if it were the file `name`.
pub fn read_text(name: &str, text: &str) -> Result<Input, BadInput> {
    collect::read(&[Source::Text { name, text }], Wanted::All)
}

/// Reads a bare conf, or the conf of a ConfigMap among any other manifests.
pub fn read_conf(path: impl AsRef<Path>) -> Result<Conf, BadInput> {
    let path = path.as_ref();
    let input = collect::read(&sources::find(&[path.into()])?, Wanted::Conf)?;
    let missing = "there is no conf here, nor a ConfigMap with the key volcano-scheduler.conf";
    input.conf.map(|(_, conf)| conf).ok_or_else(|| Place::file(name_of(path)).refuse(missing))
}

/// What messages call a file, or `-`.
pub fn name_of(path: &Path) -> String {
    Source::at(path).name()
}

/// Whether a file begins as a snapshot does.
pub fn is_snapshot(path: &Path) -> bool {
    saved::is_snapshot(path)
}

/// The text of a file that is no manifest, or of standard input for `-`.
pub fn read_whole(path: &Path) -> Result<String, BadInput> {
    let source = Source::at(path);
    let (mut text, most) = (String::new(), limits::PIECE_BYTES);
    let read = source.open().and_then(|file| file.take(most as u64 + 1).read_to_string(&mut text));
    match read.map_err(|error| Place::file(source.name()).refuse(error))? {
        bytes if bytes > most => {
            Err(Place::file(source.name()).refuse(format!("it is larger than {} MiB", most >> 20)))
        }
        _ => Ok(text),
    }
}
