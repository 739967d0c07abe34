//! A component under trial, as `check` and `bench` both load and run it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::builder::{PathBufValueParser, TypedValueParser};
use serde_json::{Map, Value};

use crate::actions::{Options, Scheduler};
use crate::cli::Refused;
use crate::cli::plugins::compiler;
use crate::files;
use crate::ingest::conf::{Conf, PluginEntry};
use crate::sandbox::{Library, Plugin};

#[derive(clap::Args)]
pub struct CandidateFlags {
    /// The component, or the folder in which it was built
    #[arg(value_name = "FILE.wasm", default_value = "plugin.wasm", value_parser = PathBufValueParser::new().map(component))]
    pub file: PathBuf,
    /// The plugin's arguments, as a YAML or JSON map such as '{weight: 2}'
    #[arg(long, value_name = "MAP", value_parser = arguments, conflicts_with = "conf")]
    arguments: Option<Map<String, Value>>,
    /// Take its arguments from its entry in this conf
    #[arg(long, value_name = "FILE")]
    conf: Option<PathBuf>,
    /// Its name. A stock plugin of that name is replaced [default: the one plugin of --conf that is not stock]
    #[arg(long)]
    name: Option<String>,
    /// Let it read this folder, at /data
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
}

fn component(path: PathBuf) -> PathBuf {
    if path.is_dir() { path.join("plugin.wasm") } else { path }
}

fn arguments(text: &str) -> Result<Map<String, Value>, &'static str> {
    serde_saphyr::from_str(text).map_err(|_| "expected a YAML or JSON map, such as '{weight: 2}'")
}

/// A compiled component, and its entry in a conf.
pub struct Candidate {
    library: Library,
    entry: PluginEntry,
}

impl CandidateFlags {
    pub fn load(&self) -> Result<Candidate> {
        let entry = match &self.conf {
            Some(path) => self.entry_in(path)?,
            None => PluginEntry {
                name: self.name.clone().unwrap_or_else(|| self.file.display().to_string()),
                arguments: self.arguments.clone().unwrap_or_default(),
                ..PluginEntry::default()
            },
        };
        let mut library = Library::stock();
        library.add_file(&entry.name, &self.file, &compiler()?)?;
        if let Some(folder) = &self.data {
            library.grant_data(&entry.name, folder);
        }
        Ok(Candidate { library, entry })
    }

    fn entry_in(&self, path: &Path) -> Result<PluginEntry> {
        let is_meant = |entry: &PluginEntry| match &self.name {
            Some(name) => entry.name == *name,
            None => Library::stock_names().all(|stock| entry.name != stock),
        };
        let mut meant = files::read_conf(path)?.tiers.into_iter().flatten().filter(is_meant);
        let cause = match (meant.next(), meant.next(), &self.name) {
            (Some(entry), None, _) | (Some(entry), _, Some(_)) => return Ok(entry),
            (None, _, Some(name)) => format!("it has no plugin {name:?}"),
            (_, _, None) => "say with --name which of its plugins this is".into(),
        };
        bail!(Refused(format!("{}: {cause}", path.display())))
    }
}

impl Candidate {
    pub fn name(&self) -> &str {
        &self.entry.name
    }

    /// The default conf with this plugin first, where no other can overrule its orders.
    pub fn conf(&self) -> Conf {
        let mut conf = Conf::builtin();
        conf.tiers.iter_mut().for_each(|tier| tier.retain(|entry| entry.name != self.entry.name));
        conf.tiers[0].insert(0, self.entry.clone());
        conf
    }

    /// Starts a conf's plugins, which validates their arguments.
    pub fn start(&self, conf: &Conf, checking: bool) -> Result<Scheduler> {
        let options = Options { checking, fault_retries: Some(0), ..Options::default() };
        let started = Scheduler::new(conf, &self.library, options);
        if self.entry.arguments.is_empty() {
            return started.context("with no arguments from --arguments or --conf");
        }
        Ok(started?)
    }

    /// This plugin, in a scheduler that runs [`Self::conf`].
    pub fn within(scheduler: &Scheduler) -> &Plugin {
        &scheduler.policy().plugins()[0]
    }
}
