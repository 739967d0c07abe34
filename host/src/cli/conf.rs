//! `scoria conf`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::differences;
use super::page::{Page, counted};
use super::plugins::{NamedConf, PluginFlags};
use crate::actions::Options;
use crate::files;
use crate::ingest::conf::{Action, Conf};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Say whether Scoria can run a conf, and what differs from Volcano
    Check {
        /// A bare conf, or its ConfigMap among any other manifests; - for standard input
        file: PathBuf,
        #[command(flatten)]
        plugins: PluginFlags,
    },
    /// Print the conf that Scoria runs when it is given none
    Default,
}

pub fn run(command: &Command) -> Result<()> {
    match command {
        Command::Check { file, plugins } => check(file, plugins),
        Command::Default => Ok(io::stdout().write_all(Conf::BUILTIN.as_bytes())?),
    }
}

/// What a conf leaves out or combines, which few would do on purpose.
fn oddities(conf: &Conf) -> impl Iterator<Item = String> {
    let cases = [
        (
            !conf.actions.contains(&Action::Allocate),
            "without allocate, no pod that requests resources is bound",
        ),
        (
            !conf.names("gang"),
            "without gang or a plugin in its place, a job's pods start one by one",
        ),
        (
            !conf.names("predicates"),
            "without predicates or a plugin in its place, taints, selectors and affinity are ignored",
        ),
        (
            conf.names("proportion") && conf.names("capacity"),
            "proportion and capacity both limit queues; use one of them",
        ),
    ];
    cases.into_iter().filter(|(holds, _)| *holds).map(|(_, note)| note.into())
}

fn check(file: &Path, plugins: &PluginFlags) -> Result<()> {
    let named = NamedConf { source: files::name_of(file), conf: files::read_conf(file)? };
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
    let notes = Vec::from_iter(oddities(conf).chain(plugins.notes(conf, &scheduler)));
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
