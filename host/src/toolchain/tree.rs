//! Text files on their way into a project.

use std::collections::BTreeMap;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use anyhow::{Context, Result};
use include_dir::{Dir, DirEntry};

/// Texts by relative path.
#[derive(Default)]
pub struct Tree(BTreeMap<String, String>);

impl Tree {
    pub fn add(&mut self, path: &str, text: impl Into<String>) {
        self.0.insert(path.into(), text.into());
    }

    /// Adds a folder's text files. `under` is empty or ends with a slash.
    pub fn add_embedded(&mut self, under: &str, folder: &Dir) {
        for entry in folder.entries() {
            let name = entry.path().file_name().unwrap_or_default().to_string_lossy();
            match entry {
                DirEntry::Dir(inner) => self.add_embedded(&format!("{under}{name}/"), inner),
                DirEntry::File(file) => {
                    self.0.extend(
                        file.contents_utf8().map(|text| (format!("{under}{name}"), text.into())),
                    );
                }
            }
        }
    }

    /// Adds what a generator of bindings wrote.
    pub fn add_generated<'a>(
        &mut self,
        under: &str,
        files: impl Iterator<Item = (&'a str, &'a [u8])>,
    ) {
        for (path, bytes) in files {
            self.add(&format!("{under}{path}"), String::from_utf8_lossy(bytes));
        }
    }

    /// Replaces a string in every path and every text.
    pub fn replace(self, from: &str, to: &str) -> Self {
        let files = self.0.iter();
        Self(files.map(|(path, text)| (path.replace(from, to), text.replace(from, to))).collect())
    }

    pub fn digest(&self) -> String {
        let mut hasher = DefaultHasher::new();
        self.0.hash(&mut hasher);
        format!("{:016x}", hasher.finish())
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        self.0.iter().try_for_each(|(path, text)| {
            let path = folder.join(path);
            fs::create_dir_all(path.parent().unwrap_or(folder))
                .and_then(|()| fs::write(&path, text))
                .with_context(|| format!("cannot write {}", path.display()))
        })
    }
}
