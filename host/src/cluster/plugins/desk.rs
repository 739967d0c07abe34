//! The engine's end of delivery. It tells each courier how things stand, and swaps between cycles.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use super::courier::{Courier, Situation, Supplies};
use super::folder::{File, Folder};
use super::head::Posting;
use crate::actions::Scheduler;
use crate::cluster::conf::Confs;
use crate::cluster::engine::Input;
use crate::delivery::{Digest, Findings, Shadow, check_name, keeps_faulting};
use crate::ingest::objects::Text;
use crate::sandbox::{Compiled, Library, Plugin};
use crate::snapshot::Snapshot;

/// Where a shadow's findings are left for its courier.
pub type Noticeboard = Arc<Mutex<Findings>>;

/// What the desk is asked.
pub enum Request {
    /// The folder now holds these.
    Files(BTreeMap<String, File>),
    /// These had versions kept when the process started.
    Kept(Vec<String>),
    /// From the courier of this plugin, who waits for the answer.
    Errand(String, Errand, Sender<Result<(), String>>),
}

pub enum Errand {
    /// Put this version in force. With none, go back to the plugin that it overrode.
    Install { version: Option<(Digest, Compiled)>, is_new: bool },
    /// Compare this version with the live one. With none, stop.
    Shadow(Option<(Compiled, Noticeboard)>),
    /// All that can be loaded has been.
    Settled { is_rejected: bool },
    /// Nothing is left of the plugin. Unless this is refused, the courier ends.
    Retire,
}

/// One plugin's courier, and what is known of its work.
struct Line {
    courier: Sender<Situation>,
    told: Situation,
    installed: Option<Digest>,
    shadow: Option<(Shadow, Noticeboard)>,
    /// `None` until the courier has settled once.
    is_rejected: Option<bool>,
}

pub struct Desk {
    supplies: Supplies,
    /// By the name of the ConfigMap.
    postings: BTreeMap<Text, Posting>,
    files: BTreeMap<String, File>,
    kept: Vec<String>,
    lines: BTreeMap<String, Line>,
    /// The edition of the conf and the role that couriers were last told of. `None` after news.
    briefed: Option<(u64, bool)>,
}

impl Desk {
    pub fn new(supplies: Supplies, folder: Option<&Folder>) -> Self {
        let files = folder.map(|folder| folder.files.clone()).unwrap_or_default();
        // A plugin that was removed while no scheduler ran has only its record, which no watch shows.
        let Supplies { shelf, engine, .. } = supplies.clone();
        std::thread::spawn(move || match shelf.records() {
            Ok(kept) => _ = engine.send(Input::Plugins(Request::Kept(kept.into_keys().collect()))),
            Err(failure) => tracing::debug!("cannot list the plugins' records: {failure}"),
        });
        Self {
            supplies,
            postings: BTreeMap::new(),
            files,
            kept: Vec::new(),
            lines: BTreeMap::new(),
            briefed: None,
        }
    }

    /// Notes a head's new state, or that it is gone.
    pub fn post(&mut self, name: Text, posting: Option<Posting>) {
        match posting {
            Some(posting) => self.postings.insert(name, posting),
            None => self.postings.remove(&name),
        };
        self.briefed = None;
    }

    pub fn take(&mut self, request: Request, confs: &mut Confs, scheduler: &mut Scheduler) {
        self.briefed = None;
        match request {
            Request::Files(files) => self.files = files,
            Request::Kept(names) => self.kept = names,
            Request::Errand(plugin, errand, answer) => {
                let Some(line) = self.lines.get_mut(&plugin) else { return };
                let retires = matches!(errand, Errand::Retire);
                let outcome = line.run(&plugin, errand, &self.supplies.library, confs, scheduler);
                if retires && outcome.is_ok() {
                    self.lines.remove(&plugin);
                    self.kept.retain(|name| *name != plugin);
                }
                _ = answer.send(outcome);
            }
        }
    }

    /// Tells couriers what has changed. The first conf is held back until each has settled, so that
    /// no pod is placed by a stock plugin that is about to be overridden.
    pub fn brief(&mut self, confs: &mut Confs, scheduler: &mut Scheduler, leads: bool) {
        if !confs.is_known()
            || self.briefed.replace((confs.edition, leads)) == Some((confs.edition, leads))
        {
            return;
        }
        let base = &self.supplies.library;
        let posted = self.postings.values().map(|posting| &posting.plugin);
        let missing = confs.entries().map(|entry| &entry.name).filter(|name| !base.has(name));
        // A conf that cannot be read may name them.
        let kept = self.kept.iter().filter(|_| confs.is_loaded() && confs.refusal.is_none());
        let names =
            posted.chain(self.files.keys()).chain(missing).chain(kept).chain(self.lines.keys());
        let names: BTreeSet<_> = names.filter(|name| check_name(name).is_ok()).cloned().collect();
        for name in names {
            let postings = self.postings.values().filter(|posting| posting.plugin == name);
            let mut entries: Vec<_> =
                confs.entries().filter(|own| own.name == name).cloned().collect();
            entries.dedup();
            let line = self.lines.entry(name.clone());
            let line = line.or_insert_with(|| Line::open(&name, &self.supplies));
            line.tell(Situation {
                postings: postings.cloned().collect(),
                file: self.files.get(&name).filter(|_| base.supplied(&name).is_none()).cloned(),
                entries,
                is_in_force: confs.entry_in_force(&name).is_some(),
                leads,
                faulty: line.told.faulty.clone(),
            });
        }
        if self.lines.values().all(|line| line.is_rejected.is_some()) && confs.release(scheduler) {
            self.brief(confs, scheduler, leads);
        }
    }

    /// Tells couriers of versions that keep faulting.
    pub fn look_for_faults(&mut self, scheduler: &Scheduler) {
        self.lines.iter_mut().for_each(|(name, line)| line.look_for_faults(name, scheduler));
    }

    /// Gives a turn to each shadow that is due one.
    pub fn run_shadows(&mut self, scheduler: &Scheduler) {
        for line in self.lines.values_mut() {
            if let Some((shadow, board)) = &mut line.shadow
                && shadow.due(scheduler.snapshot()).is_some_and(|at| at <= Instant::now())
            {
                shadow.work(scheduler.shared_snapshot());
                board.lock().unwrap_or_else(PoisonError::into_inner).clone_from(&shadow.findings);
            }
        }
    }

    /// When a shadow next wants a turn.
    pub fn shadow_due(&self, snapshot: &Snapshot) -> Option<Instant> {
        self.lines.values().filter_map(|line| line.shadow.as_ref()?.0.due(snapshot)).min()
    }

    /// How many plugins' newest versions are not in force.
    pub fn rejected(&self) -> usize {
        self.lines.values().filter(|line| line.is_rejected == Some(true)).count()
    }
}

impl Line {
    fn open(plugin: &str, supplies: &Supplies) -> Self {
        let (courier, situations) = mpsc::channel();
        Courier::new(plugin, supplies.clone()).start(situations);
        Self {
            courier,
            told: Situation::default(),
            installed: None,
            shadow: None,
            is_rejected: None,
        }
    }

    fn tell(&mut self, situation: Situation) {
        if situation != self.told {
            self.told = situation.clone();
            _ = self.courier.send(situation);
        }
    }

    fn run(
        &mut self,
        plugin: &str,
        errand: Errand,
        base: &Library,
        confs: &mut Confs,
        scheduler: &mut Scheduler,
    ) -> Result<(), String> {
        match errand {
            Errand::Install { version, is_new } => {
                let ((digest, code), began) = (version.unzip(), Instant::now());
                confs.install(
                    scheduler,
                    plugin,
                    code.or_else(|| base.supplied(plugin).cloned()),
                    is_new,
                )?;
                let paused_us = began.elapsed().as_micros() as u64;
                let version = digest.as_ref().map_or("none".into(), |digest| format!("{digest:#}"));
                tracing::info!(plugin, version, paused_us, "plugin swapped");
                self.installed = digest;
                self.tell(Situation { faulty: None, ..self.told.clone() });
            }
            Errand::Shadow(candidate) => {
                self.shadow = None;
                if let Some(((code, board), entry)) = candidate.zip(confs.entry_in_force(plugin)) {
                    let start = |library| {
                        Plugin::start(library, entry, scheduler.shared_snapshot())
                            .map_err(|error| error.message)
                    };
                    let with_candidate = confs.library.with(plugin, Some(code));
                    let shadow = Shadow::new(start(&with_candidate)?, start(&confs.library)?);
                    self.shadow = Some((shadow, board));
                }
            }
            Errand::Settled { is_rejected } => self.is_rejected = Some(is_rejected),
            Errand::Retire if self.told.is_vacant() => {}
            Errand::Retire => return Err("it is wanted again".into()),
        }
        Ok(())
    }

    fn look_for_faults(&mut self, name: &str, scheduler: &Scheduler) {
        let policy = scheduler.policy();
        if let Some(digest) = self.installed.as_ref().filter(|_| self.told.faulty.is_none())
            && let Some(record) = policy.faults().iter().rfind(|own| *own.fault.plugin == *name)
            && policy.plugin(name).is_some_and(keeps_faulting)
        {
            let (hook, message) = (record.fault.family.name(), &record.fault.message);
            let faulty = Some((digest.clone(), format!("it keeps faulting in {hook}: {message}")));
            self.tell(Situation { faulty, ..self.told.clone() });
        }
    }
}
