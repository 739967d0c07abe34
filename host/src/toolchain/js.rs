//! JavaScript, through jco.

use std::fs;
use std::process::Command;

use anyhow::Result;
use include_dir::{Dir, include_dir};

use super::contract::{self, Families, WORLD};
use super::tools::{self, Tool};
use super::tree::Tree;
use super::{Project, Recipe};

pub const RECIPE: Recipe = Recipe { marker: "plugin.js", scaffold: "js", sdk, build };

static SDK: Dir = include_dir!("$CARGO_MANIFEST_DIR/../guest-plugins/sdk-js/src");
const BUNDLER: &str = include_str!("../../../guest-plugins/sdk-js/bundle.js");
const JCO_VERSION: &str = "1.43.0";
const ROLLDOWN_VERSION: &str = "1.6.0";

const NODE: Tool = Tool {
    program: "node",
    probe: &[
        "-e",
        "process.exit(+(process.version.localeCompare('v26', 'en', {numeric: true}) < 0))",
    ],
    needed: "Node.js 26 or later: from nodejs.org, or `brew install node`",
};
const NPM: Tool = Tool {
    program: "npm",
    probe: &["--version"],
    needed: "npm, which comes with Node.js: from nodejs.org, or `brew install node`",
};

fn sdk() -> Result<Tree> {
    let mut tree = contract::tree();
    tree.add_embedded("sdk/", &SDK);
    tree.add("bundle.js", BUNDLER);
    tree.add("package.json", "{ \"type\": \"module\" }\n");
    Ok(tree)
}

fn build(project: &Project) -> Result<Vec<u8>> {
    NODE.require()?;
    let folder =
        tools::cached(&format!("jco-{JCO_VERSION}-rolldown-{ROLLDOWN_VERSION}"), |folder| {
            NPM.require()?;
            tools::install(
                Command::new(NPM.program)
                    .args(["install", "--no-audit", "--no-fund", "--loglevel", "error", "--prefix"])
                    .arg(folder)
                    .arg(format!("@bytecodealliance/jco@{JCO_VERSION}"))
                    .arg(format!("rolldown@{ROLLDOWN_VERSION}")),
            )
        })?;
    let jco = || Command::new(folder.join("node_modules/.bin/jco"));
    // For editors and tsc.
    if !project.generated("types").exists() {
        let arguments = ["guest-types", ".scoria/wit", "-n", "full", "-o", ".scoria/types"];
        tools::run(project, jco().args(arguments))?;
    }
    let printed =
        tools::run(project, Command::new(NODE.program).arg(".scoria/bundle.js").arg(&folder))?;
    Families::among(
        printed.lines().last().unwrap_or_default().split(' '),
        "add one to the object that is given to plugin()",
    )?
    .write_world(project)?;
    tools::run(
        project,
        jco()
            .args(["componentize", ".scoria/bundled.js", "--wit", ".scoria/wit", "-n", WORLD])
            // The engine reads the clock for its own ends, which would make answers depend on it.
            .args(["--disable", "clocks", "http", "fetch-event", "-o", ".scoria/plugin.wasm"]),
    )?;
    Ok(fs::read(project.generated("plugin.wasm"))?)
}
