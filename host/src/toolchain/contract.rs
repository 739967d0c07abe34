//! The WIT package, and the world that a build adds to it.

use std::collections::BTreeSet;
use std::fs;

use anyhow::{Result, ensure};
use include_dir::{Dir, include_dir};

use super::tree::Tree;
use super::{BadProject, Project};

static WIT: Dir = include_dir!("$CARGO_MANIFEST_DIR/../wit");

/// The world that exports only the families that one plugin has.
pub const WORLD: &str = "plugin";

/// The files that every SDK starts with: the contract, in `wit`.
pub fn tree() -> Tree {
    let mut tree = Tree::default();
    tree.add_embedded("wit/", &WIT);
    tree
}

/// The package as one text.
pub fn text() -> String {
    let lines = WIT.files().filter_map(|file| file.contents_utf8()).flat_map(str::lines);
    let (headers, body): (Vec<_>, Vec<_>) = lines.partition(|line| line.starts_with("package "));
    [&headers[..1], &body].concat().join("\n")
}

/// The names of the families that a plugin implements.
pub struct Families(BTreeSet<String>);

impl Families {
    /// The families among `names`. `remedy` tells an author how a hook is written.
    pub fn among<'a>(names: impl Iterator<Item = &'a str>, remedy: &str) -> Result<Self> {
        let contract = text();
        let is_family = |name: &&str| contract.contains(&format!("world {name}-family "));
        let families: BTreeSet<_> = names.filter(is_family).map(String::from).collect();
        ensure!(!families.is_empty(), BadProject(format!("the plugin has no hook; {remedy}")));
        Ok(Self(families))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    /// Adds [`WORLD`] to the project's copy of the contract.
    pub fn write_world(&self, project: &Project) -> Result<()> {
        let exports: String = self.names().map(|name| format!("    export {name};\n")).collect();
        let world = format!("world {WORLD} {{\n    include base;\n{exports}}}\n");
        Ok(fs::write(project.generated("wit/plugin.wit"), world)?)
    }
}
