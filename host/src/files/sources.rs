//! Finds the files that paths stand for, and opens them as UTF-8.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use encoding_rs_io::DecodeReaderBytesBuilder;
use walkdir::WalkDir;

use super::error::{BadInput, Place};
use super::{limits, saved};

const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];

/// A second reader would find it empty, and go on without a word.
static STDIN_IS_TAKEN: AtomicBool = AtomicBool::new(false);

/// Something to read.
pub enum Source<'a> {
    File(PathBuf),
    Stdin,
    Text { name: &'a str, text: &'a str },
}

impl Source<'_> {
    pub fn at(path: &Path) -> Self {
        if path == Path::new("-") { Self::Stdin } else { Self::File(path.into()) }
    }

    pub fn name(&self) -> String {
        match self {
            Self::File(path) => path.display().to_string(),
            Self::Stdin => "standard input".into(),
            Self::Text { name, .. } => (*name).into(),
        }
    }

    /// Its file, if that is a snapshot.
    pub fn snapshot(&self) -> Option<&Path> {
        match self {
            Self::File(path) if saved::is_snapshot(path) => Some(path),
            _ => None,
        }
    }

    pub fn open(&self) -> io::Result<impl Read> {
        let bytes: Box<dyn Read> = match self {
            Self::File(path) => Box::new(File::open(path)?),
            Self::Stdin if STDIN_IS_TAKEN.swap(true, Ordering::Relaxed) => {
                return Err(io::Error::other("`-` is given twice, and can be read only once"));
            }
            Self::Stdin => Box::new(io::stdin()),
            Self::Text { text, .. } => Box::new(text.as_bytes()),
        };
        Ok(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes))
    }
}

/// The sources that `paths` name, in order.
pub fn find(paths: &[PathBuf]) -> Result<Vec<Source<'static>>, BadInput> {
    let mut sources = Vec::new();
    let mut bytes = 0;
    for path in paths {
        if path == Path::new("-") {
            sources.push(Source::Stdin);
            continue;
        }
        for file in if path.is_dir() { manifests_in(path)? } else { vec![path.clone()] } {
            bytes += fs::metadata(&file).map_err(|error| refuse(&file, error))?.len();
            if bytes > limits::INPUT_BYTES {
                return Err(refuse(&file, limits::too_much_input()));
            }
            sources.push(Source::File(file));
        }
    }
    Ok(sources)
}

/// A file that several links lead to is listed once.
fn manifests_in(folder: &Path) -> Result<Vec<PathBuf>, BadInput> {
    let mut seen = HashSet::new();
    let mut files = Vec::new();
    let walk = WalkDir::new(folder).min_depth(1).follow_links(true).sort_by_file_name();
    for entry in walk.into_iter().filter_entry(|entry| !is_hidden(entry.path())) {
        match entry {
            Ok(entry) if entry.file_type().is_file() && is_manifest(entry.path()) => {
                let real = entry.path().canonicalize().map_err(|e| refuse(entry.path(), e))?;
                if seen.insert(real) {
                    files.push(entry.into_path());
                }
            }
            Ok(_) => {}
            Err(error) => {
                let path = error.path().unwrap_or(folder);
                // Loops, and dead links that would not be read anyway, hide nothing.
                let harmless = is_hidden(path) || !(path.is_dir() || is_manifest(path));
                if let Some(cause) = error.io_error().filter(|_| !harmless) {
                    return Err(refuse(path, cause));
                }
            }
        }
    }
    if files.is_empty() {
        return Err(refuse(folder, "this folder has no .yaml, .yml or .json file"));
    }
    Ok(files)
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

fn is_manifest(path: &Path) -> bool {
    path.extension()
        .is_some_and(|own| EXTENSIONS.iter().any(|known| own.eq_ignore_ascii_case(known)))
}

fn refuse(path: &Path, message: impl ToString) -> BadInput {
    Place::file(path.display()).refuse(message)
}
