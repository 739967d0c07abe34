//! One plugin's thread. Whatever has changed, it works out afresh which version should run.

mod shadowing;
mod writing;

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use super::desk::{Errand, Request};
use super::folder::File;
use super::head::{self, Head, Posting, Slot};
use super::record::Record;
use super::shelf::Shelf;
use super::version::{Attempt, Fetcher, Offer, Version};
use crate::cluster::api::Failure;
use crate::cluster::engine::Input;
use crate::cluster::process::PLUGIN_STACK;
use crate::delivery::Digest;
use crate::ingest::conf::PluginEntry;
use crate::sandbox::{Compiler, Library, Plugin};
use crate::snapshot::{Settings, Snapshot};
use shadowing::Shadowing;

/// How often a shadow's findings are published, and a failed request is made again.
const TICK: Duration = Duration::from_secs(1);
/// How often a standby looks whether the leader has cleared up after a plugin.
const SLOW_TICK: Duration = Duration::from_mins(1);

/// What every courier works with.
#[derive(Clone)]
pub struct Supplies {
    pub shelf: Shelf,
    pub compiler: Compiler,
    /// The stock plugins, and those of the flags.
    pub library: Library,
    pub engine: Sender<Input>,
    pub is_dry_run: bool,
}

/// All that bears on one plugin.
#[derive(Clone, Default, PartialEq)]
pub struct Situation {
    pub postings: Vec<Posting>,
    pub file: Option<File>,
    /// Its entries in the conf that waits for its plugins, and in the one in force.
    pub entries: Vec<PluginEntry>,
    /// The conf in force names it.
    pub is_in_force: bool,
    pub leads: bool,
    /// A version that keeps faulting, and how.
    pub faulty: Option<(Digest, String)>,
}

impl Situation {
    /// Nothing supplies the plugin, and no conf names it.
    pub fn is_vacant(&self) -> bool {
        self.postings.is_empty() && self.file.is_none() && self.entries.is_empty()
    }
}

/// The outcome of checking a version under these entries.
struct Verdict {
    revision: String,
    entries: Vec<PluginEntry>,
    outcome: Result<(), String>,
}

pub struct Courier {
    plugin: String,
    supplies: Supplies,
    situation: Situation,
    heads: Vec<Head>,
    record: Record,
    /// The record as the API server has it.
    saved: Record,
    /// Once it leads, nobody else writes the record.
    has_led: bool,
    running: Option<Digest>,
    /// The compiled versions that are worth keeping.
    known: Vec<Version>,
    offered: Option<Attempt>,
    verdict: Option<Verdict>,
    recalled: Option<Attempt>,
    shadow: Shadowing,
    /// The last headline that was logged.
    logged: String,
}

impl Courier {
    pub fn new(plugin: &str, supplies: Supplies) -> Self {
        Self {
            plugin: plugin.into(),
            supplies,
            situation: Situation::default(),
            heads: Vec::new(),
            record: Record::default(),
            saved: Record::default(),
            has_led: false,
            running: None,
            known: Vec::new(),
            offered: None,
            verdict: None,
            recalled: None,
            shadow: Shadowing::default(),
            logged: String::new(),
        }
    }

    pub fn start(self, situations: Receiver<Situation>) {
        let thread = thread::Builder::new().name("courier".into()).stack_size(PLUGIN_STACK);
        thread.spawn(move || self.run(&situations)).expect("a thread can be started");
    }

    fn run(mut self, situations: &Receiver<Situation>) {
        let mut pause = Duration::MAX;
        let mut has_failed = false;
        loop {
            let first = match situations.recv_timeout(pause) {
                Err(RecvTimeoutError::Disconnected) => return,
                first => first.ok(),
            };
            if let Some(situation) = first.into_iter().chain(situations.try_iter()).last() {
                if situation.postings != self.situation.postings {
                    self.heads = situation.postings.iter().map(Posting::head).collect();
                }
                self.situation = situation;
            }
            let failure = self.settle().err();
            if let Some(failure) = failure.as_ref().filter(|_| !has_failed) {
                tracing::warn!(
                    plugin = self.plugin,
                    "cannot read or write its ConfigMaps: {failure}"
                );
            }
            has_failed = failure.is_some();
            let is_idle = !has_failed && self.situation.is_vacant() && self.running.is_none();
            if is_idle && self.saved == Record::default() && self.ask(Errand::Retire).is_ok() {
                return tracing::info!(plugin = self.plugin, "nothing is left of it");
            }
            let attempts = [&self.offered, &self.recalled, &self.shadow.attempt];
            let retry = attempts.into_iter().filter_map(|attempt| attempt.as_ref()?.retry_at).min();
            pause = match retry {
                _ if has_failed || self.shadow.is_running() => TICK,
                Some(moment) => moment.saturating_duration_since(Instant::now()).max(TICK),
                None if is_idle => SLOW_TICK,
                None => Duration::MAX,
            };
        }
    }

    fn settle(&mut self) -> Result<(), Failure> {
        if !self.has_led {
            self.saved = self.supplies.shelf.record(&self.plugin)?;
            self.record = self.saved.clone();
            self.has_led = self.situation.leads;
        }
        self.acknowledge();
        let live = self.settle_live();
        let shadow = self.settle_shadow();
        _ = self.ask(Errand::Settled { is_rejected: live.is_err() });
        let wanted: Vec<_> =
            self.record.versions().chain(&self.running).chain(self.shadow.digest()).collect();
        self.known.retain(|version| wanted.contains(&&version.digest));
        self.publish(live, shadow)
    }

    /// Runs the version on offer, or else the last good one. The error is why the offer is rejected.
    fn settle_live(&mut self) -> Result<(), String> {
        let posted = head::only(&self.heads)
            .and_then(|head| head.map_or(Ok(None), |head| head.offer(Slot::Live)));
        let offer =
            posted.map(|offer| offer.or_else(|| self.situation.file.as_ref().map(File::offer)));
        if self.running.is_none() && self.heads.iter().any(Head::is_rejected) {
            // It will most likely be rejected again, and scheduling need not wait for that.
            self.restore();
            _ = self.ask(Errand::Settled { is_rejected: true });
        }
        let outcome = match offer {
            Ok(Some(offer)) => self.adopt(offer),
            other => {
                (self.offered, self.verdict) = (None, None);
                other.map(|_| self.withdraw()).map_err(|error| format!("{error:#}"))
            }
        };
        outcome.inspect_err(|_| self.restore())
    }

    fn adopt(&mut self, offer: Offer) -> Result<(), String> {
        let revision = offer.revision.clone();
        if let Some((_, cause)) = self.record.barred.as_ref().filter(|(own, _)| *own == revision) {
            return Err(cause.clone());
        }
        let fetcher =
            Fetcher { plugin: &self.plugin, supplies: &self.supplies, known: &self.known };
        let version = fetcher.attempt(offer, &mut self.offered)?;
        let entries = self.situation.entries.clone();
        let stands = |own: &Verdict| {
            (&own.revision, &own.entries) == (&revision, &entries)
                && (own.outcome.is_err() || self.running.as_ref() == Some(&version.digest))
        };
        let outcome = match self.verdict.as_ref().filter(|own| stands(own)) {
            Some(verdict) => verdict.outcome.clone(),
            None => self.rehearse(&version).and_then(|()| self.install(Some(&version))),
        };
        let verdict = Verdict { revision: revision.clone(), entries, outcome };
        self.verdict.insert(verdict).outcome.clone()?;
        self.record.accept(&version.digest);
        self.recalled = None;

        let has_way_back =
            self.record.previous.is_some() || self.supplies.library.has(&self.plugin);
        match self.situation.faulty.take().filter(|(digest, _)| *digest == version.digest) {
            Some((digest, how)) if has_way_back && self.record.is_on_probation() => {
                let cause = format!("{digest:#} was rolled back: {how}");
                self.record.roll_back(revision, cause.clone());
                Err(cause)
            }
            _ => Ok(()),
        }
    }

    /// With nothing on offer, a plugin goes, unless a conf would be left without it.
    fn withdraw(&mut self) {
        let is_needed =
            !self.situation.entries.is_empty() && !self.supplies.library.has(&self.plugin);
        if is_needed {
            self.restore();
        } else if self.install(None).is_ok() {
            (self.record, self.recalled) = Default::default();
        }
    }

    /// Goes back to the last good version. If that fails, whatever runs now stays.
    fn restore(&mut self) {
        let fetcher =
            Fetcher { plugin: &self.plugin, supplies: &self.supplies, known: &self.known };
        let restored = match &self.record.good {
            Some(good) => {
                fetcher.recall(good, &mut self.recalled).and_then(|good| self.install(Some(&good)))
            }
            None if self.record.barred.is_some() => self.install(None),
            None => Ok(()),
        };
        if let Err(cause) = restored {
            tracing::error!(
                plugin = self.plugin,
                "cannot go back to the last good version: {cause}"
            );
        }
    }

    /// Starts a version here first, where a start that is slow or endless holds nobody up.
    fn rehearse(&self, version: &Version) -> Result<(), String> {
        let library = self.supplies.library.with(&self.plugin, Some(version.code.clone()));
        let empty = Arc::new(Snapshot::new(Settings::default()));
        let starts = self.situation.entries.iter().map(|entry| {
            Plugin::start(&library, entry, &empty).map(drop).map_err(|error| error.message)
        });
        starts
            .reduce(|first, second| first.or_else(|cause| second.or(Err(cause))))
            .unwrap_or(Ok(()))
    }

    fn install(&mut self, version: Option<&Version>) -> Result<(), String> {
        let digest = version.map(|version| version.digest.clone());
        if digest != self.running {
            let code = version.map(|version| (version.digest.clone(), version.code.clone()));
            let is_new =
                digest.as_ref().is_some_and(|own| self.record.versions().all(|kept| kept != own));
            self.ask(Errand::Install { version: code, is_new })?;
            self.running = digest;
            self.situation.faulty = None;
        }
        version.into_iter().for_each(|version| self.remember(version));
        Ok(())
    }

    fn remember(&mut self, version: &Version) {
        self.known.retain(|known| known.digest != version.digest);
        self.known.push(version.clone());
    }

    fn ask(&self, errand: Errand) -> Result<(), String> {
        let (answer, answered) = mpsc::channel();
        let request = Request::Errand(self.plugin.clone(), errand, answer);
        drop(self.supplies.engine.send(Input::Plugins(request)));
        answered.recv().unwrap_or_else(|_| Err("the scheduler is stopping".into()))
    }
}
