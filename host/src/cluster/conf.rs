//! The conf in force, and where the next one comes from.

use std::path::PathBuf;
use std::sync::mpsc::Sender;
use std::time::Duration;

use super::engine::Input;
use super::events::Event;
use super::sources::{CONFIG_MAPS, Key, Names};
use crate::actions::Scheduler;
use crate::delivery::try_out;
use crate::files;
use crate::ingest::conf::{Conf, PluginEntry};
use crate::ingest::manifest::Printable;
use crate::ingest::objects::Text;
use crate::sandbox::{Compiled, Fault, Library, Plugin};

const POLL: Duration = Duration::from_millis(500);
/// A changed file must stay the same for this long, so that half a conf is never loaded.
const SETTLE: Duration = Duration::from_millis(100);

/// A conf, or why it cannot be had.
pub type Offer = Result<Conf, String>;

/// Offers the file's conf now, and again whenever it changes. It is read by name each time, which
/// follows the symlink that Kubernetes swaps.
pub fn follow_file(path: PathBuf, engine: Sender<Input>) {
    let read = || std::fs::read(&path).ok();
    let offer = || files::read_conf(&path).map_err(|error| error.to_string());
    let mut offered = read();
    while engine.send(Input::Conf(offer())).is_ok() {
        offered = loop {
            std::thread::sleep(POLL);
            let found = read();
            if found != offered {
                std::thread::sleep(SETTLE);
                if found == read() {
                    break found;
                }
            }
        };
    }
}

/// Puts offered confs in force, whole or not at all, and new versions of their plugins.
pub struct Confs {
    pub library: Library,
    /// The file or the ConfigMap, for messages.
    origin: String,
    last_offer: Option<Offer>,
    in_force: Option<Conf>,
    /// The newest conf, while its plugins do not start. One that is yet to come may put that right.
    waiting: Option<Conf>,
    /// No conf is put in force until the plugins that were there at the start are loaded.
    is_held: bool,
    /// Rises whenever the conf in force or the one that waits may have changed.
    pub edition: u64,
    /// Why the last offer was refused.
    pub refusal: Option<String>,
    /// The ConfigMap that it came from, with its UID.
    pub map: Option<(Key, Text)>,
    /// The last refusal that was made an Event.
    announced: Option<String>,
}

fn entry_in<'a>(conf: &'a Option<Conf>, plugin: &str) -> Option<&'a PluginEntry> {
    conf.as_ref()?.tiers.iter().flatten().find(|entry| entry.name == plugin)
}

impl Confs {
    pub fn new(library: Library, origin: String) -> Self {
        let (last_offer, in_force, waiting, refusal, map, announced) = Default::default();
        Self {
            library,
            origin,
            last_offer,
            in_force,
            waiting,
            is_held: true,
            edition: 0,
            refusal,
            map,
            announced,
        }
    }

    /// Whether a conf has been put in force.
    pub fn is_loaded(&self) -> bool {
        self.in_force.is_some()
    }

    /// Whether the first conf has been looked for.
    pub fn is_known(&self) -> bool {
        self.edition > 0
    }

    /// The plugins of the conf that waits, then those of the one in force.
    pub fn entries(&self) -> impl Iterator<Item = &PluginEntry> {
        self.waiting.iter().chain(&self.in_force).flat_map(|conf| conf.tiers.iter().flatten())
    }

    pub fn entry_in_force(&self, plugin: &str) -> Option<&PluginEntry> {
        entry_in(&self.in_force, plugin)
    }

    pub fn offer(&mut self, scheduler: &mut Scheduler, offer: Offer) {
        if self.last_offer.replace(offer.clone()).as_ref() != Some(&offer) {
            self.load(scheduler, offer);
        }
    }

    /// Notes that the ConfigMap has been looked for. Only if there never was one is the default used.
    pub fn looked(&mut self, scheduler: &mut Scheduler, may_default: bool) {
        match may_default {
            _ if self.is_known() => {}
            true => {
                tracing::warn!("there is no {}, so the default conf runs", self.origin);
                self.load(scheduler, Ok(Conf::builtin()));
            }
            false => self.offer(scheduler, Err("the ConfigMap does not exist".into())),
        }
    }

    /// A warning for the ConfigMap, once for each refusal.
    pub fn take_warning(&mut self) -> Option<Event<Names>> {
        if self.announced == self.refusal {
            return None;
        }
        self.announced.clone_from(&self.refusal);
        let ((key, uid), message) = self.map.clone().zip(self.refusal.clone())?;
        Some(Event {
            kind: CONFIG_MAPS,
            key,
            uid,
            is_warning: true,
            reason: "ConfRefused",
            message,
        })
    }

    /// Lets the first conf be put in force. Says whether it was held back until now.
    pub fn release(&mut self, scheduler: &mut Scheduler) -> bool {
        let was_held = std::mem::take(&mut self.is_held);
        if let Some(conf) = self.waiting.take_if(|_| was_held) {
            self.load(scheduler, Ok(conf));
        }
        was_held
    }

    /// Changes the code of one plugin, or else nothing. A new version must first pass a trial, which
    /// one that was in force before is spared.
    pub fn install(
        &mut self,
        scheduler: &mut Scheduler,
        plugin: &str,
        code: Option<Compiled>,
        is_new: bool,
    ) -> Result<(), String> {
        let library = self.library.with(plugin, code);
        let former = std::mem::replace(&mut self.library, library);
        let is_awaited = entry_in(&self.waiting, plugin).is_some();
        if let Some(conf) = self.waiting.take_if(|_| is_awaited) {
            self.load(scheduler, Ok(conf));
            if self.waiting.is_none() {
                return Ok(());
            }
        }
        self.swap(scheduler, plugin, is_new).inspect_err(|_| self.library = former)
    }

    fn swap(&self, scheduler: &mut Scheduler, name: &str, is_new: bool) -> Result<(), String> {
        let Some((conf, entry)) = self.in_force.as_ref().zip(self.entry_in_force(name)) else {
            return Ok(());
        };
        let snapshot = scheduler.shared_snapshot();
        let mut plugin =
            Plugin::start(&self.library, entry, snapshot).map_err(|error| error.message)?;
        if is_new {
            try_out(&mut plugin, snapshot).map_err(|Fault { family, message, .. }| {
                format!("it faults in {} on the cluster as it is: {message}", family.name())
            })?;
        }
        log_notes(&plugin);
        scheduler.swap(conf, plugin);
        Ok(())
    }

    fn load(&mut self, scheduler: &mut Scheduler, offer: Offer) {
        let origin = if self.last_offer.is_some() { &self.origin } else { "the default conf" };
        self.edition += 1;
        self.waiting = offer.clone().ok();
        if self.is_held && self.waiting.is_some() {
            return;
        }
        let loaded = offer.and_then(|conf| match scheduler.reconfigure(&conf, &self.library) {
            Ok(()) => Ok(conf),
            Err(error) => Err(error.to_string()),
        });
        self.refusal = loaded.as_ref().err().map(|why| Printable(why).to_string());
        if let Some(why) = &self.refusal {
            let outcome = match self.is_loaded() {
                true => "the last good conf keeps running",
                false => "nothing is scheduled until it is put right",
            };
            tracing::error!(origin, "conf refused: {why}; {outcome}");
        } else if let Ok(conf) = loaded {
            tracing::info!(origin, "conf loaded");
            conf.notes.iter().for_each(|note| tracing::info!("conf: {}", Printable(note)));
            scheduler.policy().plugins().iter().for_each(log_notes);
            self.in_force = self.waiting.take();
        }
    }
}

fn log_notes(plugin: &Plugin) {
    for note in plugin.notes() {
        tracing::info!(plugin = &**plugin.name(), "conf: {}", Printable(note));
    }
}
