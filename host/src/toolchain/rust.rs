//! Rust, whose compiler makes components itself.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use include_dir::{Dir, include_dir};

use super::tools::{self, Tool};
use super::tree::Tree;
use super::{BadProject, Project, Recipe, contract};

pub const RECIPE: Recipe = Recipe { marker: "Cargo.toml", scaffold: "rust", sdk, build };
pub const SCAFFOLD_SOURCE: &str = include_str!("../../../examples/plugins/maintenance/src/lib.rs");

static SOURCE: Dir = include_dir!("$CARGO_MANIFEST_DIR/../guest-plugins/sdk-rust/src");
const MANIFEST: &str = include_str!("../../../guest-plugins/sdk-rust/Cargo.toml");
const WORKSPACE: &str = include_str!("../../../Cargo.toml");
const TARGET: &str = "wasm32-wasip2";

const CARGO: Tool = Tool {
    program: "cargo",
    probe: &["--version"],
    needed: "Rust: `apt install rustup` or `brew install rustup`, then `rustup default stable`",
};

/// The SDK inherits from its workspace and finds the contract two folders up, so both are kept.
fn sdk() -> Result<Tree> {
    let mut tree = contract::tree();
    tree.add_embedded("guest-plugins/sdk-rust/src/", &SOURCE);
    tree.add("guest-plugins/sdk-rust/Cargo.toml", MANIFEST);
    let shared = WORKSPACE.find("[workspace.package]").context("the workspace has no package")?;
    let members = "[workspace]\nresolver = \"3\"\nmembers = [\"guest-plugins/sdk-rust\"]\n\n";
    tree.add("Cargo.toml", members.to_owned() + &WORKSPACE[shared..]);
    Ok(tree)
}

fn build(project: &Project) -> Result<Vec<u8>> {
    #[derive(serde::Deserialize)]
    struct Artifact {
        manifest_path: PathBuf,
        filenames: Vec<PathBuf>,
    }
    CARGO.require()?;
    add_target(project)?;
    let messages = tools::run(
        project,
        Command::new(CARGO.program)
            .args(["build", "--release", "--target", TARGET])
            .args(["--message-format", "json-render-diagnostics", "--config"])
            .arg(format!("target.{TARGET}.rustflags=['-Ctarget-feature=+simd128']")),
    )?;
    let component = messages
        .lines()
        .filter_map(|line| serde_json::from_str::<Artifact>(line).ok())
        .filter(|artifact| artifact.manifest_path.parent() == Some(&project.folder))
        .flat_map(|artifact| artifact.filenames)
        .find(|file| file.extension() == Some("wasm".as_ref()))
        .ok_or_else(|| BadProject("Cargo.toml needs crate-type = [\"cdylib\"] under [lib]".into()));
    Ok(fs::read(component?)?)
}

fn add_target(project: &Project) -> Result<()> {
    let library = tools::run(
        project,
        Command::new("rustc").args(["--print", "target-libdir", "--target", TARGET]),
    )?;
    if Path::new(library.trim()).exists() {
        return Ok(());
    }
    let mut rustup = Command::new("rustup");
    tools::install(rustup.args(["target", "add", TARGET]).current_dir(&project.folder))
        .with_context(|| format!("this needs `rustup target add {TARGET}`"))
}
