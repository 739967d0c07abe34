//! The thread that owns the scheduler: it takes in changes, runs cycles, and makes the writes.

mod controlling;
mod cycle;
mod intake;
mod writes;

use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use foldhash::HashSet;
use jiff::Timestamp;
use tokio::sync::{oneshot, watch};

use super::binder::Binder;
use super::change::Change;
use super::conf::{Confs, Offer};
use super::controllers::Controllers;
use super::events::Events;
use super::evictor::Evictor;
use super::hardware::HardwareWarnings;
use super::metrics::{Levels, Metrics};
use super::mirror::Mirror;
use super::outbox::{Outbox, Rank, Reply};
use super::plugins::{Desk, Request};
use super::process::RunOptions;
use super::provisioning::Provisioning;
use super::reports::Reporter;
use super::sources::Topic;
use super::status::Status;
use crate::actions::{Options, Scheduler};
use crate::ingest::conf::Conf;
use crate::sandbox::{Library, LoadError};

/// The most inputs that are taken in before the engine acts on them.
const BATCH: usize = 4096;
/// How long the gang under way may take to be bound, once the process is told to stop.
const STOP_TIME: Duration = Duration::from_secs(20);

/// Whether this replica could schedule, or why not.
pub type Readiness = Result<(), String>;

/// What the engine is told.
pub enum Input {
    Changes(Vec<Change>),
    /// Whether every change on this topic so far has been passed on.
    Current(Topic, bool),
    /// What the conf's file holds.
    Conf(Offer),
    Plugins(Request),
    Lead,
    Reply(Reply),
    Scrape(oneshot::Sender<String>),
    Stop,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// It follows the cluster, and neither decides nor writes.
    Standby,
    Leader,
    /// It finishes the binds that it has begun, until this time at the latest.
    Stopping(Instant),
}

pub struct Engine {
    scheduler: Scheduler,
    confs: Confs,
    desk: Desk,
    mirror: Mirror,
    hardware: HardwareWarnings,
    binder: Binder,
    provisioning: Provisioning,
    evictor: Evictor,
    controllers: Option<Controllers>,
    status: Status,
    reporter: Option<Reporter>,
    events: Events,
    outbox: Outbox,
    metrics: Metrics,
    role: Role,
    /// Nothing is decided or sent while the snapshot may lack changes.
    lagging: HashSet<Topic>,
    readiness: watch::Sender<Readiness>,
    /// When a failed write was last logged as a warning.
    warned: Option<Instant>,
    /// It has taken up the nominations that pods showed when it began to decide.
    has_resumed: bool,
    is_dry_run: bool,
    may_use_default_conf: bool,
}

impl Engine {
    pub fn new(
        options: RunOptions,
        confs: Confs,
        desk: Desk,
        reporter: Option<Reporter>,
        topics: HashSet<Topic>,
        outbox: Outbox,
        readiness: watch::Sender<Readiness>,
    ) -> Result<Self, LoadError> {
        let RunOptions { settings, dry_run, .. } = options;
        let status = Status::new(&settings.default_queue, dry_run, options.controllers);
        let events = Events::new(settings.scheduler_names.first().cloned().unwrap_or_default());
        // The snapshot fills while the conf is awaited, so the scheduler starts with an empty one.
        let core = Options { settings, ..Options::default() };
        Ok(Self {
            scheduler: Scheduler::new(&Conf::default(), &Library::stock(), core)?,
            confs,
            desk,
            mirror: Mirror::new(options.node_filters),
            hardware: HardwareWarnings::default(),
            binder: Binder::default(),
            provisioning: Provisioning::default(),
            evictor: Evictor::default(),
            controllers: options.controllers.then(Controllers::new),
            status,
            reporter,
            events,
            outbox,
            metrics: Metrics::default(),
            role: Role::Standby,
            lagging: topics
                .into_iter()
                .filter(|own| !matches!(own, Topic::Controllers(_)))
                .collect(),
            readiness,
            warned: None,
            has_resumed: false,
            is_dry_run: dry_run,
            may_use_default_conf: options.default_conf,
        })
    }

    /// Runs until it is told to stop. Says whether none of its binds can still land.
    pub fn run(mut self, inputs: &Receiver<Input>) -> bool {
        loop {
            let now = Instant::now();
            let first = match self.next_wake(now) {
                Some(moment) => inputs.recv_timeout(moment.saturating_duration_since(now)).ok(),
                None => inputs.recv().ok(),
            };
            let now = Instant::now();
            for input in first.into_iter().chain(inputs.try_iter()).take(BATCH) {
                self.take(input, now);
            }
            if !self.lagging.contains(&Topic::Plugins) {
                self.desk.brief(&mut self.confs, &mut self.scheduler, self.role == Role::Leader);
            }
            self.report_readiness();
            self.act();
            let in_flight = self.outbox.in_flight(Rank::Bind);
            if let Role::Stopping(deadline) = self.role
                && (now >= deadline
                    || (in_flight == 0
                        && self.binder.due(now) != Some(now)
                        && !self.binder.has_lines()))
            {
                return in_flight == 0 && !self.binder.may_yet_land(now);
            }
            if !self.scheduler.has_work() {
                self.outbox.pace.nap();
            }
        }
    }

    fn take(&mut self, input: Input, now: Instant) {
        match input {
            Input::Changes(changes) => {
                changes.into_iter().for_each(|one| self.take_change(one, now))
            }
            Input::Current(Topic::Controllers(watched), is_current) => {
                self.set_watched_current(watched, is_current)
            }
            Input::Current(Topic::Reports(feed), is_current) => {
                self.reporter.iter_mut().for_each(|own| own.set_current(feed, is_current))
            }
            Input::Current(topic, false) => _ = self.lagging.insert(topic),
            Input::Current(topic, true) => {
                self.lagging.remove(&topic);
                if topic == Topic::Conf {
                    self.confs.looked(&mut self.scheduler, self.may_use_default_conf);
                }
            }
            Input::Conf(offer) => self.confs.offer(&mut self.scheduler, offer),
            Input::Plugins(request) => {
                self.desk.take(request, &mut self.confs, &mut self.scheduler)
            }
            Input::Lead if self.role == Role::Standby => self.role = Role::Leader,
            Input::Lead => {}
            Input::Reply(reply) => self.take_reply(reply, now),
            Input::Scrape(answer) => _ = answer.send(self.render_metrics()),
            Input::Stop if matches!(self.role, Role::Stopping(_)) => {}
            Input::Stop => {
                self.binder.withdraw_unstarted(self.scheduler.snapshot_mut());
                self.role = Role::Stopping(now + STOP_TIME);
            }
        }
    }

    fn act(&mut self) {
        let now = Instant::now();
        if self.volumes_due(now).is_some_and(|at| at <= now) {
            self.provisioning.review(&mut self.scheduler, &mut self.binder, &mut self.events, now);
        }
        if self.may_decide() {
            self.hardware
                .review(self.scheduler.snapshot(), (!self.is_dry_run).then_some(&mut self.events));
        }
        if self.may_decide() && !self.is_dry_run {
            self.confs.take_warning().into_iter().for_each(|event| self.events.record(event));
        }
        if self.may_decide() && !std::mem::replace(&mut self.has_resumed, true) {
            self.scheduler.restore_nominations();
        }
        if self.may_decide() {
            // Before the cycle, so that a shadow sees pods while they wait.
            self.desk.run_shadows(&self.scheduler);
        }
        if self.may_decide()
            && self.cycle_due(Instant::now()).is_some_and(|at| at <= Instant::now())
        {
            self.cycle();
        }
        let now = Instant::now();
        for job in self.scheduler.take_stirred() {
            self.status.stir(self.scheduler.snapshot(), job, now);
            if let Some(controllers) = &mut self.controllers {
                controllers.stir_group(self.scheduler.snapshot(), job);
            }
            if self.has_resumed && !self.is_dry_run {
                self.evictor.review_nominations(self.scheduler.snapshot(), job);
            }
        }
        if let Some(reporter) = self.reporter.as_mut().filter(|_| self.binder.unsettled() > 0) {
            reporter.give_way(now);
        }
        self.send_writes(now);
        self.run_controllers();
        if self.review_due(now).is_some_and(|at| at <= now) {
            self.status.review(&mut self.scheduler, &mut self.mirror, self.reporter.as_mut(), now);
        }
        if self.reports_due(now).is_some_and(|at| at <= now)
            && let Some(reporter) = &mut self.reporter
        {
            reporter.work(self.scheduler.snapshot(), &mut self.status, now);
        }
        self.desk.look_for_faults(&self.scheduler);
    }

    fn may_decide(&self) -> bool {
        self.role == Role::Leader && self.confs.is_loaded() && self.lagging.is_empty()
    }

    fn volumes_due(&self, now: Instant) -> Option<Instant> {
        self.provisioning.review_due(now).filter(|_| self.may_decide())
    }

    fn cycle_due(&self, now: Instant) -> Option<Instant> {
        if self.scheduler.has_work() {
            return Some(now);
        }
        let wait = self.scheduler.next_wake()?.duration_since(Timestamp::now());
        now.checked_add(wait.try_into().unwrap_or_default())
    }

    /// A job is asked why it waits only once it has had its turn, and no bind is waiting to go.
    fn review_due(&self, now: Instant) -> Option<Instant> {
        self.status.review_due(self.scheduler.snapshot(), now).filter(|_| self.is_at_leisure(now))
    }

    fn reports_due(&self, now: Instant) -> Option<Instant> {
        self.reporter.as_ref()?.work_due(now).filter(|_| self.is_at_leisure(now))
    }

    fn is_at_leisure(&self, now: Instant) -> bool {
        let is_busy = self.scheduler.has_work() || self.binder.due(now).is_some_and(|at| at <= now);
        self.may_decide() && !is_busy
    }

    fn next_wake(&self, now: Instant) -> Option<Instant> {
        let turns = [self.cycle_due(now), self.desk.shadow_due(self.scheduler.snapshot())];
        let cycle = turns.into_iter().flatten().min().filter(|_| self.may_decide());
        let deadline = if let Role::Stopping(deadline) = self.role { Some(deadline) } else { None };
        [cycle, self.volumes_due(now), self.next_write_due(now), self.review_due(now), deadline]
            .into_iter()
            .chain([self.reports_due(now)])
            .flatten()
            .chain(self.controllers_due(now))
            .min()
    }

    /// Once ready, a replica stays so: a restart would not bring back an API server that is down.
    fn report_readiness(&self) {
        if self.readiness.borrow().is_ok() {
            return;
        }
        let state = match &self.confs.refusal {
            Some(why) if !self.confs.is_loaded() => Err(format!("the conf is refused: {why}")),
            _ if self.confs.is_loaded() && self.lagging.is_empty() => Ok(()),
            _ => return,
        };
        if state.is_ok() {
            tracing::info!("ready");
        }
        self.readiness.send_if_modified(|old| std::mem::replace(old, state.clone()) != state);
    }

    fn render_metrics(&self) -> String {
        let levels = Levels {
            is_leader: self.role == Role::Leader,
            is_conf_refused: self.confs.refusal.is_some(),
            rejected_plugins: self.desk.rejected(),
            obstructed_jobs: self.controllers.as_ref().map_or(0, Controllers::obstructed),
            unsettled_binds: self.binder.unsettled(),
            unreadable_objects: self.mirror.unreadable_count(),
            dropped_events: self.events.dropped,
        };
        self.metrics.render(&self.scheduler, levels)
    }
}
