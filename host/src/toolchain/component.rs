//! Turns a core module for WASI 0.1, as Go and C compilers make them, into a component.

use anyhow::{Context, Result};
use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME as ADAPTER_NAME,
    WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER as ADAPTER,
};
use wit_component::{ComponentEncoder, StringEncoding, embed_component_metadata};
use wit_parser::Resolve;

use super::Project;
use super::contract::{Families, WORLD};

/// The module has the code of every family. The component exports only `families`.
pub fn encode(project: &Project, mut module: Vec<u8>, families: &Families) -> Result<Vec<u8>> {
    families.write_world(project)?;
    let mut resolve = Resolve::default();
    let (package, _) = resolve.push_dir(project.generated("wit"))?;
    let world = resolve.select_world(&[package], Some(WORLD))?;
    embed_component_metadata(&mut module, &resolve, world, StringEncoding::UTF8, false)?;
    let mut encoder = ComponentEncoder::default();
    encoder
        .module(&module)?
        .adapter(ADAPTER_NAME, ADAPTER)?
        .encode()
        .context("cannot make it a component")
}
