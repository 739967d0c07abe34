//! `scoria snapshot`.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use indicatif::HumanBytes;
use tempfile::NamedTempFile;

use super::Refused;
use super::page::{Page, listing};
use super::plugins::named_path;
use super::run::Scope;
use crate::cluster::{self, Access, Remote};
use crate::files;
use crate::ingest::conf::{Conf, PluginEntry};
use crate::sandbox::{Library, check_header, read_component};

#[derive(clap::Args)]
pub struct Arguments {
    /// Where to save it. An older snapshot is replaced only once the new one is whole
    file: PathBuf,
    /// Save this component as the plugin NAME, for one that the scheduler has from a file
    #[arg(long = "plugin", value_name = "NAME=FILE", value_parser = named_path)]
    plugins: Vec<(String, PathBuf)>,
    #[command(flatten)]
    access: Access,
    #[command(flatten, next_help_heading = "As the scheduler has them")]
    scope: Scope,
}

pub fn run(Arguments { file, plugins: given, access, scope }: &Arguments) -> Result<()> {
    let mut draft = draft_of(file)?;
    let mut plugins = BTreeMap::new();
    for (name, path) in given {
        let wasm = read_component(path)
            .map_err(|error| Refused(format!("{}: {error}", path.display())))?;
        check_header(name, &wasm)?;
        plugins.insert(name.clone(), wasm);
    }
    let stock = cluster::take_stock(access, &scope.node_selector)?;
    for (name, wasm) in Remote::connect(access)?.download().context("cannot fetch the plugins")? {
        plugins.entry(name).or_insert(wasm);
    }
    let plugins = Vec::from_iter(plugins);
    let conf = stock.conf.as_deref().unwrap_or(Conf::BUILTIN);
    if let Err(error) = check_conf(conf, &plugins) {
        tracing::warn!(
            "the cluster's conf would be refused, so the snapshot needs --conf: {error}"
        );
    }
    let saved = (stock.writer.write(conf, &scope.settings(), &plugins, &mut draft))
        .and_then(|()| draft.as_file().sync_all())
        .and_then(|()| draft.persist(file)?.metadata());
    let size = saved.with_context(|| format!("cannot write {}", file.display()))?.len();

    let mut page = Page::default();
    page.line(format!("Saved {}, {}.", file.display(), HumanBytes(size)));
    let conf = match stock.conf {
        Some(_) => "that of the scheduler's ConfigMap",
        None => "Scoria's default, as the scheduler's namespace has no ConfigMap for it",
    };
    let names: Vec<&str> = plugins.iter().map(|(name, _)| name.as_str()).collect();
    let plugins = if names.is_empty() { "only stock ones".into() } else { names.join(", ") };
    let facts =
        [("Objects:", listing(stock.counts)), ("Conf:", conf.into()), ("Plugins:", plugins)];
    page.table(2, facts.map(|(label, value)| [label.into(), value]));
    Ok(page.print()?)
}

fn check_conf(text: &str, plugins: &[(String, Vec<u8>)]) -> Result<()> {
    let stock = Library::stock();
    let is_saved = |name: &str| plugins.iter().any(|(own, _)| own == name);
    for PluginEntry { name, .. } in Conf::parse(text)?.tiers.iter().flatten() {
        ensure!(
            is_saved(name) || stock.has(name),
            "the plugin {name:?} is neither a stock one nor in the cluster; --plugin {name}=FILE supplies it"
        );
    }
    Ok(())
}

/// A new file beside `file`, which can take its place in one step.
fn draft_of(file: &Path) -> Result<NamedTempFile, Refused> {
    let refuse = |why: String| Refused(format!("cannot write {}: {why}", file.display()));
    if file == Path::new("-") || (file.exists() && !file.is_file()) {
        return Err(refuse("a snapshot must go to a plain file".into()));
    }
    if file.metadata().is_ok_and(|facts| facts.len() > 0) && !files::is_snapshot(file) {
        return Err(refuse("it exists, and only a snapshot is overwritten".into()));
    }
    let folder = file.parent().filter(|folder| !folder.as_os_str().is_empty());
    NamedTempFile::with_prefix_in(".snapshot-", folder.unwrap_or(Path::new("."))).map_err(|error| {
        match error.kind() {
            ErrorKind::NotFound => refuse("its folder does not exist".into()),
            kind => refuse(kind.to_string()),
        }
    })
}
