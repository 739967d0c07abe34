//! The conf in force, and where the next one comes from.

use std::path::PathBuf;
use std::sync::mpsc::Sender;
use std::time::Duration;

use super::engine::Input;
use crate::actions::Scheduler;
use crate::files;
use crate::ingest::conf::Conf;
use crate::ingest::manifest::Printable;
use crate::sandbox::Library;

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

/// Puts offered confs in force, whole or not at all.
pub struct Confs {
    library: Library,
    /// The file or the ConfigMap, for messages.
    origin: String,
    last_offer: Option<Offer>,
    /// A conf has been put in force.
    pub is_loaded: bool,
    /// Why the last offer was refused.
    pub refusal: Option<String>,
}

impl Confs {
    pub fn new(library: Library, origin: String) -> Self {
        Self { library, origin, last_offer: None, is_loaded: false, refusal: None }
    }

    pub fn offer(&mut self, scheduler: &mut Scheduler, offer: Offer) {
        if self.last_offer.replace(offer.clone()).as_ref() != Some(&offer) {
            self.load(scheduler, offer, &self.origin.clone());
        }
    }

    /// Notes that the ConfigMap has been looked for. Only if there never was one is the default used.
    pub fn looked(&mut self, scheduler: &mut Scheduler, may_default: bool) {
        if self.last_offer.is_none() && !self.is_loaded {
            match may_default {
                true => self.load(scheduler, Ok(Conf::builtin()), "the default conf"),
                false => self.offer(scheduler, Err("the ConfigMap does not exist".into())),
            }
        }
    }

    fn load(&mut self, scheduler: &mut Scheduler, conf: Offer, origin: &str) {
        let loaded = conf.and_then(|conf| match scheduler.reconfigure(&conf, &self.library) {
            Ok(()) => Ok(conf),
            Err(error) => Err(error.to_string()),
        });
        self.refusal = loaded.as_ref().err().map(|why| Printable(why).to_string());
        if let Some(why) = &self.refusal {
            let outcome = match self.is_loaded {
                true => "the last good conf keeps running",
                false => "nothing is scheduled until it is put right",
            };
            tracing::error!(origin, "conf refused: {why}; {outcome}");
        } else if let Ok(conf) = loaded {
            self.is_loaded = true;
            tracing::info!(origin, "conf loaded");
            conf.notes.iter().for_each(|note| tracing::info!("conf: {}", Printable(note)));
            for plugin in scheduler.policy().plugins() {
                for note in plugin.notes() {
                    tracing::info!(plugin = &**plugin.name(), "conf: {}", Printable(note));
                }
            }
        }
    }
}
