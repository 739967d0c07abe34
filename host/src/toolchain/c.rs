//! C, through zig, which brings a libc for WASI.

use std::fs;
use std::process::Command;

use anyhow::Result;
use include_dir::{Dir, include_dir};
use wasmparser::{Parser, Payload};
use wit_bindgen_core::Files;
use wit_bindgen_core::wit_parser::Resolve;

use super::contract::{self, Families};
use super::tree::Tree;
use super::{Project, Recipe, component, tools};

pub const RECIPE: Recipe = Recipe { marker: "plugin.c", scaffold: "c", sdk, build };

static SDK: Dir = include_dir!("$CARGO_MANIFEST_DIR/../guest-plugins/sdk-c");

const FLAGS: &[&str] = &[
    "--target=wasm32-wasi",
    "-std=gnu23",
    "-mexec-model=reactor",
    "-msimd128",
    "-O2",
    // zig would turn assertions off.
    "-UNDEBUG",
    "-Wall",
    // A misspelt hook has no prototype.
    "-Werror=missing-prototypes",
    "-s",
    "-Wl,-z,stack-size=1048576",
    "-I.scoria/sdk",
    "-I.scoria/bindings",
];

fn sdk() -> Result<Tree> {
    let mut resolve = Resolve::default();
    let package = resolve.push_str("contract.wit", &contract::text())?;
    let world = resolve.select_world(&[package], Some("full"))?;
    let options = wit_bindgen_c::Opts {
        no_object_file: true,
        rename_world: Some("wit".into()),
        ..Default::default()
    };
    let mut files = Files::default();
    options.build().generate(&mut resolve, world, &mut files)?;

    let mut tree = contract::tree();
    tree.add_embedded("sdk/", &SDK);
    tree.add_generated("bindings/", files.iter());
    Ok(tree)
}

fn build(project: &Project) -> Result<Vec<u8>> {
    let bin = tools::python_package("ziglang", "0.17.1")?;
    let mut sources = Vec::new();
    for folder in [".", ".scoria/sdk"] {
        for entry in fs::read_dir(project.folder.join(folder))? {
            sources.push(std::path::Path::new(folder).join(entry?.file_name()));
        }
    }
    sources.retain(|path| path.extension() == Some("c".as_ref()));
    sources.sort();
    tools::run(
        project,
        Command::new(bin.join("python-zig"))
            .arg("cc")
            .args(FLAGS)
            .args(sources)
            .args(["-o", ".scoria/module.wasm"]),
    )?;

    // scoria.h has each hook that the plugin defines exported as `family:hook`.
    let module = fs::read(project.generated("module.wasm"))?;
    let mut names = Vec::new();
    for payload in Parser::new(0).parse_all(&module) {
        if let Payload::ExportSection(exports) = payload? {
            for export in exports {
                names.extend(export?.name.split(':').next());
            }
        }
    }
    let families = Families::among(names.into_iter(), "define one of those in scoria.h")?;
    component::encode(project, module, &families)
}
