//! The plugins in `--plugins-dir`.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::Sender;
use std::time::Duration;
use std::{fs, io, thread};

use super::desk::Request;
use super::version::{Offer, Origin};
use crate::cluster::engine::Input;
use crate::delivery::check_name;

const POLL: Duration = Duration::from_millis(250);

/// A component's file, at one moment.
#[derive(Clone, Debug, PartialEq)]
pub struct File {
    path: PathBuf,
    /// It differs after any write.
    stamp: String,
}

impl File {
    pub fn offer(&self) -> Offer {
        Offer { revision: self.stamp.clone(), origin: Origin::File(self.path.clone()) }
    }
}

/// A folder, and the components that it held when it was read.
#[derive(Clone, Debug)]
pub struct Folder {
    path: PathBuf,
    pub(super) files: BTreeMap<String, File>,
}

impl Folder {
    /// Reads it for the first time, and warns of what it cannot use.
    pub fn open(path: &Path) -> io::Result<Self> {
        let warn = |file: &str, why: &str| tracing::warn!(file, "passed over: {why}");
        Ok(Self { path: path.into(), files: scan(path, warn)? })
    }

    /// Tells the engine of each change, once it has lasted from one look to the next. While the
    /// folder cannot be read, its plugins stay.
    pub(in crate::cluster) fn follow(mut self, engine: &Sender<Input>) {
        let mut last = self.files.clone();
        loop {
            thread::sleep(POLL);
            let Ok(found) = scan(&self.path, |_, _| {}) else { continue };
            if found == last && found != self.files {
                self.files = found.clone();
                if engine.send(Input::Plugins(Request::Files(found.clone()))).is_err() {
                    return;
                }
            }
            last = found;
        }
    }
}

fn scan(folder: &Path, pass_over: impl Fn(&str, &str)) -> io::Result<BTreeMap<String, File>> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let file = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let Some(name) = file.strip_suffix(".wasm") else {
            if file.ends_with(".so") {
                pass_over(&file, "a plugin must be a WebAssembly component");
            }
            continue;
        };
        // This follows the symlinks that Kubernetes swaps in a mounted volume.
        match (check_name(name), fs::metadata(&path)) {
            (Ok(()), Ok(facts)) if facts.is_file() => {
                let (seconds, nanoseconds) = (facts.ctime(), facts.ctime_nsec());
                let stamp = format!("{} {} {seconds}.{nanoseconds}", facts.ino(), facts.len());
                files.insert(name.into(), File { path, stamp });
            }
            (Err(error), _) => pass_over(&file, &error.to_string()),
            _ => pass_over(&file, "it is not a plain file"),
        }
    }
    Ok(files)
}
