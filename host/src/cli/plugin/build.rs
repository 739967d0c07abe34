//! `scoria plugin build`.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use indicatif::DecimalBytes;

use crate::cli::page::Page;
use crate::toolchain::Project;

#[derive(clap::Args)]
pub struct Arguments {
    /// The plugin's folder
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
    /// Where the component goes [default: DIR/plugin.wasm]
    #[arg(short, long, value_name = "FILE.wasm")]
    output: Option<PathBuf>,
}

pub fn run(Arguments { folder, output }: &Arguments) -> Result<()> {
    let component = Project::open(folder)?.build()?;
    let output = output.clone().unwrap_or_else(|| folder.join("plugin.wasm"));
    fs::create_dir_all(output.parent().unwrap_or(folder))
        .and_then(|()| fs::write(&output, &component))
        .with_context(|| format!("cannot write {}", output.display()))?;
    let mut page = Page::default();
    page.line(format!("Built {} ({}).", output.display(), DecimalBytes(component.len() as u64)));
    Ok(page.print()?)
}
