//! `scoria plugin new`.

use std::path::PathBuf;

use anyhow::Result;

use crate::cli::page::Page;
use crate::sandbox::Library;
use crate::toolchain::{Language, Project};

#[derive(clap::Args)]
pub struct Arguments {
    /// A folder that is new or empty. It gives the plugin its name
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The language to write it in
    #[arg(long, ignore_case = true)]
    lang: Language,
}

pub fn run(Arguments { folder, lang }: &Arguments) -> Result<()> {
    let name = Project::create(folder, *lang)?.name().unwrap_or_default();
    let mut page = Page::default();
    page.line(format!("Made the plugin {name} in {}. In that folder, run:", folder.display()));
    page.heading("  scoria plugin build");
    page.line("  scoria plugin check plugin.wasm");
    page.line(format!(
        "  scoria simulate cluster.yaml --conf conf.yaml --plugin {name}=plugin.wasm"
    ));
    if Library::stock().has(&name) {
        page.heading(format!("Under this name it takes the place of the stock plugin {name}."));
    }
    Ok(page.print()?)
}
