//! Go, whose own compiler is enough.

use std::fs;
use std::process::Command;

use anyhow::Result;
use include_dir::{Dir, include_dir};
use serde_json::json;
use wit_bindgen_core::Files;
use wit_bindgen_core::wit_parser::Resolve;

use super::contract::{self, Families};
use super::tools::{self, Tool};
use super::tree::Tree;
use super::{Project, Recipe, component};

pub const RECIPE: Recipe = Recipe { marker: "go.mod", scaffold: "go", sdk, build };

static SDK: Dir = include_dir!("$CARGO_MANIFEST_DIR/../guest-plugins/sdk-go");
const MODULE: &str = "scoria.sh/scoria";

const GO: Tool = Tool {
    program: "go",
    probe: &["version"],
    needed: "Go 1.27 or later: `snap install go --classic` or `brew install go`",
};

/// Each family's generated types join the SDK's package of that name.
fn sdk() -> Result<Tree> {
    let mut resolve = Resolve::default();
    let package = resolve.push_str("contract.wit", &contract::text())?;
    let world = resolve.select_world(&[package], Some("full"))?;
    let options = wit_bindgen_go::Opts {
        format: wit_bindgen_go::Format::False,
        pkg_name: Some(MODULE.into()),
        quiet: true,
        ..Default::default()
    };
    let mut files = Files::default();
    options.build().generate(&mut resolve, world, &mut files)?;

    let mut tree = contract::tree();
    tree.add_embedded("sdk/", &SDK);
    tree.add_generated("sdk/", files.iter());
    Ok(tree
        .replace("/exports/", "/")
        .replace("export_scoria_plugin_", "")
        .replace("/imports/", "/wit/")
        .replace("go.bytecodealliance.org/pkg", MODULE))
}

fn build(project: &Project) -> Result<Vec<u8>> {
    GO.require()?;
    let go = |arguments: &[&str]| {
        let mut command = Command::new(GO.program);
        tools::run(project, command.args(arguments).envs([("GOOS", "wasip1"), ("GOARCH", "wasm")]))
    };
    let listed = go(&["list", "-deps", "-f", "{{.ImportPath}} {{join .Imports \" \"}}"])?;
    let imports =
        listed.lines().filter(|line| !line.starts_with(MODULE)).flat_map(|line| line.split(' '));
    let families = Families::among(
        imports.filter_map(|path| path.strip_prefix(MODULE)?.strip_prefix('/')),
        &format!("register one with a package such as {MODULE}/filter"),
    )?;

    // The generated exports import every package of the SDK, so only `main` can import them.
    let (linker, overlay) = (project.generated("exports.go"), project.generated("overlay.json"));
    fs::write(&linker, format!("package main\n\nimport _ \"{MODULE}/wit_exports\"\n"))?;
    fs::write(
        overlay,
        json!({"Replace": {"scoria_exports.go": ".scoria/exports.go"}}).to_string(),
    )?;
    go(&[
        "build",
        "-buildmode=c-shared",
        "-buildvcs=false",
        "-trimpath",
        "-ldflags=-s -w",
        "-overlay=.scoria/overlay.json",
        "-o=.scoria/module.wasm",
    ])?;
    component::encode(project, fs::read(project.generated("module.wasm"))?, &families)
}
