//! Python, through componentize-py.

use std::fs;
use std::process::Command;

use anyhow::Result;
use include_dir::{Dir, include_dir};

use super::contract::{self, Families, WORLD};
use super::tree::Tree;
use super::{Project, Recipe, tools};

pub const RECIPE: Recipe = Recipe { marker: "plugin.py", scaffold: "python", sdk, build };

static SDK: Dir = include_dir!("$CARGO_MANIFEST_DIR/../guest-plugins/sdk-python/scoria");

fn sdk() -> Result<Tree> {
    let mut tree = contract::tree();
    tree.add_embedded("sdk/scoria/", &SDK);
    Ok(tree)
}

fn build(project: &Project) -> Result<Vec<u8>> {
    let bin = tools::python_package("componentize-py", "0.26.0")?;
    let componentize = |world: &str| {
        let mut command = Command::new(bin.join("componentize-py"));
        command.args(["--quiet", "--wit-path", ".scoria/wit", "--world", world]);
        command
    };
    // Stubs, for editors and for the next step. The component gets bindings of its own.
    if !project.generated("bindings").exists() {
        tools::run(project, componentize("full").args(["bindings", ".scoria/bindings"]))?;
    }
    let printed = tools::run(
        project,
        Command::new(bin.join("python"))
            .args(["-B", "-m", "scoria.families"])
            .env("PYTHONPATH", ".scoria/sdk:.scoria/bindings"),
    )?;
    let families = Families::among(
        printed.lines().last().unwrap_or_default().split(' '),
        "override a method of scoria.Plugin",
    )?;
    families.write_world(project)?;

    let modules = families.names().chain(["lifecycle"]);
    let app: String = modules.map(|name| format!("import scoria.exports.{name}\n")).collect();
    fs::write(project.generated("sdk/scoria_app.py"), app)?;
    tools::run(
        project,
        componentize(WORLD)
            .args(["componentize", "scoria_app", "-p", ".", "-p", ".scoria/sdk"])
            .args(["-o", ".scoria/plugin.wasm"]),
    )?;
    Ok(fs::read(project.generated("plugin.wasm"))?)
}
