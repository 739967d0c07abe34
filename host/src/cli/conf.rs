//! `scoria conf`.

use std::path::PathBuf;

use anyhow::Result;

use super::differences;
use super::page::{Page, counted};
use super::plugins::{NamedConf, PluginFlags};
use crate::actions::Options;
use crate::files;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Say whether Scoria can run a conf, and what differs from Volcano
    Check {
        /// A bare conf, or its ConfigMap among any other manifests; - for standard input
        file: PathBuf,
        #[command(flatten)]
        plugins: PluginFlags,
    },
}

pub fn run(Command::Check { file, plugins }: &Command) -> Result<()> {
    let named = NamedConf { source: file.display().to_string(), conf: files::read_conf(file)? };
    let scheduler = named.start(&plugins.library()?, Options::default())?;
    let conf = &named.conf;

    let mut page = Page::default();
    let names: Vec<&str> = conf.tiers.iter().flatten().map(|plugin| plugin.name.as_str()).collect();
    page.line(format!(
        "{}: Scoria can run this conf, with {} and {} in {}.",
        named.source,
        counted(conf.actions.len(), "action"),
        counted(names.len(), "plugin"),
        counted(conf.tiers.len(), "tier")
    ));
    let notes = plugins.notes(conf, &scheduler);
    if !notes.is_empty() {
        page.heading("Notes:");
        page.table(2, notes.into_iter().map(|note| [note]));
    }
    let stock = names.into_iter().filter(|name| !plugins.supplies(name));
    let names = conf.actions.iter().map(|action| action.name()).chain(stock);
    let rows = names.flat_map(|name| differences::of(name).map(move |text| [name, text]));
    page.heading("What differs from Volcano:");
    page.table(2, rows.map(|row| row.map(String::from)));
    Ok(page.print()?)
}
