//! A plugin as the conf sets it up. It outlives its instances, which faults end.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use wasmtime::{Result, Store, ensure};

use super::answers::{TermSpec, tidy};
use super::bindings::lifecycle;
use super::imports::Context;
use super::instance::{Description, Exports, Instance, exports_family, within_limits};
use super::library::{Code, Library, LoadError};
use super::limits;
use super::output::{Log, Output};
use super::reads::Reads;
use crate::ingest::conf::PluginEntry;
use crate::snapshot::Snapshot;

/// A family of hooks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[expect(missing_docs, reason = "each is named after its interface")]
pub enum Family {
    Order,
    Admit,
    Gang,
    Filter,
    Score,
    Evict,
    Hold,
    Devices,
    Domains,
}

impl Family {
    /// Every family that the host calls.
    pub const ALL: [Self; 9] = [
        Self::Order,
        Self::Admit,
        Self::Gang,
        Self::Filter,
        Self::Score,
        Self::Evict,
        Self::Hold,
        Self::Devices,
        Self::Domains,
    ];

    /// Whether a fault holds the job. In the other families the plugin abstains.
    pub fn guards(self) -> bool {
        !matches!(self, Self::Order | Self::Score | Self::Hold)
    }

    /// The name of its interface.
    pub fn name(self) -> &'static str {
        ["order", "admit", "gang", "filter", "score", "evict", "hold", "devices", "domains"]
            [self as usize]
    }
}

/// A call that gave no usable answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// The plugin's name in the conf.
    pub plugin: Arc<str>,
    /// The family of the hook.
    pub family: Family,
    /// The cause.
    pub message: String,
    /// The hook was not called, because it rests until this time after too many faults.
    pub resting_until: Option<Timestamp>,
}

/// What one family of one plugin has cost so far.
#[derive(Clone, Copy, Debug, Default)]
pub struct HookCost {
    /// Calls made.
    pub calls: u64,
    /// Wall time in them, estimated from a sample of the calls.
    pub time: Duration,
    /// Calls that ended in a fault.
    pub faults: u64,
}

/// Keeps a hook that always fails slowly from taking the scheduler's time.
#[derive(Clone, Debug, Default)]
struct Health {
    /// CPU time lost to faults since the last rest. Each answer pays a little of it back.
    lost: Duration,
    /// Rests since the last answer.
    rests: u32,
    resting: Option<Fault>,
}

/// A configured plugin.
pub struct Plugin {
    name: Arc<str>,
    code: Code,
    settings: lifecycle::Settings,
    description: Description,
    instance: Option<Instance>,
    /// What the last instance was reading when it ended.
    last_reads: Reads,
    families: [bool; Family::ALL.len()],
    health: [Health; Family::ALL.len()],
    costs: [HookCost; Family::ALL.len()],
    output: Output,
    log: Log,
}

impl Plugin {
    /// Reading the clock twice would add a tenth to a small call, so only one in this many is timed.
    const TIMED_EVERY: u32 = 17;
    /// An instance's first calls are its slowest, and would spoil the sample, so these are all timed.
    const ALL_TIMED: u32 = 256;
    /// What ending an instance and starting another is taken to cost.
    const RESTART_TIME: Duration = Duration::from_millis(1);

    /// Starts the plugin that an entry of the conf names.
    pub fn start(
        library: &Library,
        entry: &PluginEntry,
        snapshot: &Arc<Snapshot>,
    ) -> Result<Self, LoadError> {
        let arguments = serde_json::Value::Object(entry.arguments.clone()).to_string();
        let settings = lifecycle::Settings { arguments, hierarchy: entry.hierarchy };
        let code =
            library.code(&entry.name).map_err(|error| LoadError::new(&entry.name, &error))?;
        let (output, mut log) = (Output::default(), Log::default());
        let started =
            Instance::start(&code, &settings, snapshot, &output, &mut Duration::default());
        let printed = output.take();
        let (instance, description) = started.map_err(|error| LoadError {
            plugin: entry.name.clone(),
            message: describe(&error, printed.as_deref()),
        })?;
        printed.into_iter().for_each(|text| log.write(&entry.name, &text));
        Ok(Self {
            families: Family::ALL.map(|family| exports_family(&code.linked, family.name())),
            name: entry.name.as_str().into(),
            instance: Some(instance),
            last_reads: Reads::default(),
            health: Default::default(),
            costs: Default::default(),
            code,
            settings,
            description,
            output,
            log,
        })
    }

    /// Its name in the conf.
    pub fn name(&self) -> &Arc<str> {
        &self.name
    }

    /// Its remarks on its settings.
    pub fn notes(&self) -> &[String] {
        &self.description.notes
    }

    /// Whether it exports a family.
    pub fn has(&self, family: Family) -> bool {
        self.families[family as usize]
    }

    /// How many checks its filter has.
    pub fn checks(&self) -> usize {
        self.description.checks
    }

    /// The terms of its score.
    pub fn terms(&self) -> &[TermSpec] {
        &self.description.terms
    }

    /// What a family has cost so far.
    pub fn cost(&self, family: Family) -> HookCost {
        self.costs[family as usize]
    }

    /// What the last call read, whether or not it ended in a fault.
    pub fn reads(&self) -> &Reads {
        self.instance.as_ref().map_or(&self.last_reads, |instance| &instance.store.data().reads)
    }

    /// Calls a hook on a batch of `items`. Any error from `run` is a fault, and ends the instance.
    #[inline]
    pub(super) fn call<T>(
        &mut self,
        family: Family,
        snapshot: &Arc<Snapshot>,
        items: usize,
        run: impl FnOnce(&Exports, &mut Store<Context>) -> Result<T>,
    ) -> Result<T, Fault> {
        let health = &mut self.health[family as usize];
        if let Some(fault) = &health.resting {
            if fault.resting_until > Some(snapshot.now) {
                return Err(fault.clone());
            }
            health.resting = None;
        }
        let Instance { store, exports } = match &mut self.instance {
            Some(instance) => instance,
            None => self.restart(family, snapshot)?,
        };
        let calls = store.data().calls;
        let every = if calls < Self::ALL_TIMED { 1 } else { Self::TIMED_EVERY };
        let timer = calls.is_multiple_of(every).then(Instant::now);
        store.data_mut().calls = calls.wrapping_add(1);
        let outcome =
            within_limits(store, snapshot, limits::CALL_TIME, items, |store| run(exports, store));
        let spent = store.data().deadline.spent();
        let cost = &mut self.costs[family as usize];
        cost.calls += 1;
        match outcome {
            Ok(answer) => {
                cost.time += timer.map_or(Duration::ZERO, |began| began.elapsed() * every);
                let health = &mut self.health[family as usize];
                (health.lost, health.rests) = (health.lost.saturating_sub(Self::RESTART_TIME), 0);
                if let Some(text) = self.output.take() {
                    self.log.write(&self.name, &text);
                }
                Ok(answer)
            }
            Err(error) => Err(self.fault(family, snapshot.now, &error, spent)),
        }
    }

    #[cold]
    fn restart(
        &mut self,
        family: Family,
        snapshot: &Arc<Snapshot>,
    ) -> Result<&mut Instance, Fault> {
        let mut spent = Duration::ZERO;
        let started =
            Instance::start(&self.code, &self.settings, snapshot, &self.output, &mut spent);
        let checked = started.and_then(|(instance, now)| {
            let first = &self.description;
            let same = (now.checks, now.terms.len()) == (first.checks, first.terms.len());
            ensure!(same, "a fresh instance has other checks or terms than the first");
            Ok(instance)
        });
        match checked {
            Ok(instance) => Ok(self.instance.insert(instance)),
            Err(error) => Err(self.fault(family, snapshot.now, &error, spent)),
        }
    }

    #[cold]
    fn fault(
        &mut self,
        family: Family,
        now: Timestamp,
        error: &wasmtime::Error,
        spent: Duration,
    ) -> Fault {
        let ended = self.instance.take().map(|instance| instance.store.into_data());
        self.last_reads = ended.map(|context| context.reads).unwrap_or_default();
        let message = describe(error, self.output.take().as_deref());
        let fault = Fault { plugin: Arc::clone(&self.name), family, message, resting_until: None };
        let (health, cost) = (&mut self.health[family as usize], &mut self.costs[family as usize]);
        cost.faults += 1;
        cost.time += spent;
        health.lost += spent + Self::RESTART_TIME;
        if health.lost >= limits::LOST_TIME {
            // While a guard rests no job passes it, so its rests stay short.
            let doublings = if family.guards() { 7 } else { 14 };
            let rest = SignedDuration::from_secs(2 << health.rests.min(doublings));
            let resting = Fault { resting_until: now.checked_add(rest).ok(), ..fault.clone() };
            *health =
                Health { lost: Duration::ZERO, rests: health.rests + 1, resting: Some(resting) };
        }
        fault
    }
}

/// The cause of a failure. A guest that gives up by itself prints why just before it traps.
fn describe(error: &wasmtime::Error, printed: Option<&str>) -> String {
    let cause = error.root_cause().to_string();
    let gave_up = error.is::<wasmtime::Trap>() || error.is::<wasmtime_wasi::I32Exit>();
    let lines = printed.filter(|_| gave_up).unwrap_or_default().lines();
    // What the runtimes of Rust and JavaScript add to the guest's message.
    let is_noise = |line: &str| line.starts_with("note:") || line.ends_with("mozalloc_abort");
    let lines: Vec<&str> = lines.filter(|line| !line.is_empty() && !is_noise(line)).collect();
    match &lines[lines.len().saturating_sub(4)..] {
        [] => tidy(cause, 1024),
        last => format!("{} ({})", tidy(last.join(" "), 768), tidy(cause, 256)),
    }
}
