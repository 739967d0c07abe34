//! The flags that supply plugins, and starting a scheduler with them.

use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::actions::{Options, Scheduler};
use crate::ingest::conf::Conf;
use crate::sandbox::{Compiler, Library};

#[derive(Clone, clap::Args)]
pub struct PluginFlags {
    /// Load a WebAssembly component as the plugin NAME, which acts where the conf names it
    #[arg(long = "plugin", value_name = "NAME=FILE", value_parser = named_path)]
    pub plugins: Vec<(String, PathBuf)>,
    /// Let the plugin NAME read this folder, at /data
    #[arg(long = "plugin-data", value_name = "NAME=DIR", value_parser = named_path)]
    pub data: Vec<(String, PathBuf)>,
}

/// A conf, and where it came from.
pub struct NamedConf {
    pub source: String,
    pub conf: Conf,
}

pub fn named_path(text: &str) -> Result<(String, PathBuf), &'static str> {
    let parts = text.split_once('=').filter(|(name, path)| !name.is_empty() && !path.is_empty());
    parts
        .map(|(name, path)| (name.into(), path.into()))
        .ok_or("expected a name, then =, then a path")
}

/// This program, as the compiler of plugins.
pub fn compiler() -> Result<Compiler> {
    let scoria = std::env::current_exe();
    Ok(Compiler::new(scoria.context("cannot find this program, to compile plugins with")?))
}

impl PluginFlags {
    /// The stock plugins, and those of the flags, compiled.
    pub fn library(&self) -> Result<Library> {
        let mut library = Library::stock();
        for (name, file) in &self.plugins {
            library.add_file(name, file, &compiler()?)?;
        }
        for (name, folder) in &self.data {
            library.grant_data(name, folder);
        }
        Ok(library)
    }

    /// Whether a flag supplies the code of this plugin.
    pub fn supplies(&self, name: &str) -> bool {
        self.plugins.iter().any(|(own, _)| own == name)
    }

    /// What the conf, its plugins and these flags hold that has no effect, or an unexpected one.
    pub fn notes(&self, conf: &Conf, scheduler: &Scheduler) -> Vec<String> {
        let plugins = scheduler.policy().plugins();
        let of_plugins = plugins.iter().flat_map(|plugin| {
            plugin.notes().iter().map(move |note| format!("plugin {}: {note}", plugin.name()))
        });
        let unused = [("--plugin", &self.plugins), ("--plugin-data", &self.data)]
            .into_iter()
            .flat_map(|(flag, given)| {
                let unused = given
                    .iter()
                    .filter(|(name, _)| plugins.iter().all(|plugin| **plugin.name() != **name));
                unused.map(move |(name, _)| {
                    format!("{flag} {name} has no effect: no tier of the conf names it")
                })
            });
        conf.notes.iter().cloned().chain(of_plugins).chain(unused).collect()
    }
}

impl NamedConf {
    /// Starts the conf's plugins.
    pub fn start(&self, library: &Library, options: Options) -> Result<Scheduler> {
        Scheduler::new(&self.conf, library, options).with_context(|| self.source.clone())
    }
}
