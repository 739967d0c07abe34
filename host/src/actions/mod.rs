//! The scheduler: the actions, over one snapshot. It does no I/O, and is handed
//! the time, so the simulator and a cluster drive the same code.

mod agenda;
mod allocate;
mod backlog;
mod bounds;
mod decision;
mod domain_message;
mod domains;
mod enqueue;
mod eviction;
mod explain;
mod members;
mod node_message;
mod nomination;
mod parking;
mod reserve;
mod room;
mod search;
mod setback;
mod statement;
mod ties;
mod trial;
mod waitlist;

use std::sync::Arc;

use foldhash::HashMap;
use jiff::Timestamp;

pub use decision::{Decision, Driver, Eviction, Placement};
pub use explain::Waiting;
pub use setback::Step;

use crate::ingest::conf::{Action, Conf};
use crate::policy::Policy;
use crate::sandbox::{Library, LoadError, Plugin};
use crate::snapshot::{JobId, Settings, Snapshot};
use eviction::Prospects;
use nomination::Nomination;
use reserve::Reservations;
use waitlist::Waitlist;

/// How a scheduler runs.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Which pods are its own.
    pub settings: Settings,
    /// Remember no answer, and retry every waiting job after every change. This is much slower,
    /// and gives the same decisions, holds aside, unless a plugin misleads the memo.
    pub checking: bool,
    /// How often a job that a fault holds is tried again by the clock. `None` is for ever.
    pub fault_retries: Option<u32>,
}

/// Decides which jobs are admitted, and where their pods go.
pub struct Scheduler {
    /// Plugins share it for the length of a call. At all other times this is its only holder.
    snapshot: Arc<Snapshot>,
    policy: Policy,
    /// For the actions that do not evict.
    waitlist: Waitlist,
    /// For those that do. Planning is dear, so far less wakes a job here.
    evictors: Waitlist,
    prospects: Prospects,
    nominations: HashMap<JobId, Nomination>,
    reservations: Reservations,
    actions: Vec<Action>,
    sparing_gangs: Vec<Action>,
    options: Options,
}

fn edit(snapshot: &mut Arc<Snapshot>) -> &mut Snapshot {
    Arc::get_mut(snapshot).expect("no plugin is running")
}

impl Scheduler {
    /// A scheduler for an empty cluster, with the conf's plugins started.
    pub fn new(conf: &Conf, library: &Library, options: Options) -> Result<Self, LoadError> {
        let snapshot = Arc::new(Snapshot::new(options.settings.clone()));
        let policy = Policy::start(conf, library, &snapshot, !options.checking)?;
        let (waitlist, evictors, prospects, nominations, reservations, actions, sparing_gangs) =
            Default::default();
        let mut scheduler = Self {
            snapshot,
            policy,
            waitlist,
            evictors,
            prospects,
            nominations,
            reservations,
            actions,
            sparing_gangs,
            options,
        };
        scheduler.take_actions(conf);
        Ok(scheduler)
    }

    /// Changes to another conf or other plugins, whole or not at all. Every job is tried again.
    pub fn reconfigure(&mut self, conf: &Conf, library: &Library) -> Result<(), LoadError> {
        self.policy = Policy::start(conf, library, &self.snapshot, !self.options.checking)?;
        self.start_over(conf);
        Ok(())
    }

    /// Changes one plugin of `conf`, which is the conf in force. Every job is tried again.
    pub fn swap(&mut self, conf: &Conf, plugin: Plugin) {
        self.policy.swap(conf, plugin, !self.options.checking);
        self.start_over(conf);
    }

    fn start_over(&mut self, conf: &Conf) {
        self.reservations.holder.into_iter().for_each(|holder| self.stop_waiting_for_room(holder));
        (self.prospects, self.reservations) = Default::default();
        self.take_actions(conf);
        for (job, _) in
            self.snapshot.jobs.iter().filter(|(_, job)| !job.admitted || job.counts.pending > 0)
        {
            self.waitlist.wake(job);
            self.evictors.wake(job);
        }
    }

    fn take_actions(&mut self, conf: &Conf) {
        self.actions.clone_from(&conf.actions);
        self.sparing_gangs.clone_from(&conf.sparing_gangs);
        self.waitlist = Waitlist::new(self.steps().filter(|action| !action.evicts()));
        self.evictors = Waitlist::new(self.steps().filter(|action| action.evicts()));
    }

    /// The cluster as the scheduler sees it.
    pub fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }

    /// The same, to start or call a plugin with. No clone may outlive that call.
    pub fn shared_snapshot(&self) -> &Arc<Snapshot> {
        &self.snapshot
    }

    /// The same, to tell it what has changed.
    pub fn snapshot_mut(&mut self) -> &mut Snapshot {
        edit(&mut self.snapshot)
    }

    /// The plugins, with their notes, costs and faults.
    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// Whether a cycle could decide anything without a further change, and before
    /// [`Self::next_wake`].
    pub fn has_work(&self) -> bool {
        self.snapshot.news.any
            || self.waitlist.has_awake()
            || self.evictors.has_awake()
            || self.prospects.have_news()
            || self.reservations.have_work()
    }

    /// When a cycle should run even if nothing changes.
    pub fn next_wake(&self) -> Option<Timestamp> {
        let timers = [
            self.waitlist.next_timer(),
            self.evictors.next_timer(),
            self.prospects.next_survey(),
            self.reservations.next_timer(),
        ];
        timers.into_iter().flatten().min()
    }

    /// The jobs for which [`Self::waiting`] may have another answer since the last call. Some may be
    /// gone. A driver that runs no cycles must call this, or the record of changes grows.
    pub fn take_stirred(&mut self) -> impl Iterator<Item = JobId> + use<> {
        self.spread_news();
        std::mem::take(&mut self.waitlist.woken).into_iter()
    }

    /// Runs the conf's actions on the jobs that something has changed for.
    pub fn cycle(&mut self, now: Timestamp, driver: &mut dyn Driver) {
        self.snapshot_mut().now = now;
        self.snapshot_mut().show_mix();
        self.waitlist.wake_due(now);
        self.evictors.wake_due(now);
        self.spread_news();
        self.update_hold(None, driver);
        for action in self.steps().collect::<Vec<_>>() {
            self.spread_news();
            match action {
                Action::Enqueue => self.enqueue(driver),
                Action::Allocate | Action::Backfill => self.allocate(action, driver),
                _ => self.evict(action, driver),
            }
            if driver.wants_pause() {
                break;
            }
        }
        self.spread_news();
    }

    /// Without `enqueue` in the conf, jobs are admitted unasked before anything else.
    fn steps(&self) -> impl Iterator<Item = Action> {
        let implied = (!self.actions.contains(&Action::Enqueue)).then_some(Action::Enqueue);
        implied.into_iter().chain(self.actions.iter().copied())
    }

    /// Wakes the jobs for which the committed changes may matter.
    fn spread_news(&mut self) {
        while self.snapshot.news.any {
            let news = std::mem::take(&mut self.snapshot_mut().news);
            self.evictors.hear(&news, &self.snapshot);
            self.prospects.hear(&news, self.snapshot.now);
            self.reservations.hear(&news, self.snapshot.now);
            self.forget_idle_waiters(&news);
            for job in &news.jobs {
                if self.snapshot.jobs.get(*job).is_none_or(|job| job.counts.nominated == 0) {
                    self.nominations.remove(job);
                }
            }
            self.waitlist.hear(&news, &self.snapshot);
            if self.options.checking {
                self.waitlist.wake_for_checking();
            }
        }
    }
}
