//! Runs the scheduler on manifests, in simulated time. `docs/simulate.md` has the rules.
//!
//! The clock jumps from one event to the next. At each instant pods end, the input's changes are
//! made, and then Jobs and the scheduler take turns until neither has more to do.

mod commands;
mod cycle;
mod doubts;
mod follower;
mod gauge;
pub mod history;
mod jobs;
mod outcome;
mod pods;
pub mod report;
mod reports;
mod script;
mod sharing;
mod timers;
mod usage;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, VecDeque};

use foldhash::HashMap;
use jiff::{SignedDuration, Timestamp};

use crate::actions::Scheduler;
use crate::ingest::job::{Command, Job};
use crate::ingest::manifest::FieldError;
use crate::ingest::objects::{Kind, Meta, Object, PriorityClass, Queue, Text};
use crate::jobs::{Slot, after};
use crate::snapshot::Snapshot;
use crate::writers::Clocks;
use gauge::Gauge;
use jobs::{JobKey, JobRecord};
use pods::{PodKey, PodRecord};
use report::EvictionReport;
use reports::Note;
use script::{Change, Script, Subject};
use timers::Due;
use usage::Usage;

const SYSTEM_CLASSES: [(&str, i32); 2] =
    [("system-cluster-critical", 2_000_000_000), ("system-node-critical", 2_000_001_000)];

/// How far a run has come.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// Simulated time since time 0.
    pub elapsed: SignedDuration,
    /// Pods placed so far.
    pub placed: u64,
}

/// A cluster whose kubelets and controllers are simulated.
pub struct Simulation {
    scheduler: Scheduler,
    script: Script,
    now: Timestamp,
    timers: BinaryHeap<Reverse<(Timestamp, Due)>>,
    pods: Vec<PodRecord>,
    /// By `PodId`.
    pod_keys: Vec<PodKey>,
    jobs: Vec<JobRecord>,
    /// The Jobs that exist, by namespace and name.
    job_keys: HashMap<(Text, Text), JobKey>,
    /// The Jobs' pods that exist.
    members: BTreeMap<(JobKey, Slot), PodKey>,
    /// By `JobId`.
    group_owners: Vec<Option<JobKey>>,
    /// The Jobs to reconcile.
    stirred: VecDeque<JobKey>,
    /// The Jobs that have lacked a part of their gang in this instant.
    partly_bound: BTreeSet<JobKey>,
    /// The Jobs that wait for a pod's name to come free.
    name_clashes: HashMap<PodKey, BTreeSet<JobKey>>,
    commands: Vec<Command>,
    /// Those whose time has come.
    due_commands: VecDeque<usize>,
    scored: Option<Text>,
    assumed_run_for: Option<SignedDuration>,
    placed: u64,
    evictions: Vec<(PodKey, EvictionReport)>,
    gauge: Gauge,
    usage: Usage,
    clocks: Clocks,
    /// More has happened in this instant than a fruitless cycle or the expiry of a finished Job. Means
    /// end with the last such instant, so that a long `ttlSecondsAfterFinished` does not dilute them.
    is_eventful: bool,
    /// What is amiss in the input.
    doubts: Vec<String>,
    /// `None` unless job reports are wanted.
    notes: Option<Vec<(Timestamp, Note)>>,
}

impl Simulation {
    /// A simulation just before time 0. It fails only on `scoria.sh` annotations that
    /// [`crate::files`] would have refused.
    pub fn new(
        mut scheduler: Scheduler,
        objects: Vec<Object>,
        jobs: Vec<Box<Job>>,
    ) -> Result<Self, FieldError> {
        let (job_count, doubts) = (jobs.len(), doubts::about(&objects, &jobs));
        let script = Script::new(objects, jobs)?;
        let snapshot = scheduler.snapshot_mut();
        let pods = script.specs().map(|(_, count)| count as usize).sum();
        snapshot.pods.reserve(pods);
        snapshot.jobs.reserve(script.groups());
        let mut queue = Queue::named("default");
        queue.meta.created = Some(script.start);
        snapshot.apply(Object::Queue(queue));
        for (name, value) in SYSTEM_CLASSES {
            let meta = Meta { name: name.into(), ..Meta::default() };
            snapshot.apply(Object::PriorityClass(PriorityClass {
                meta,
                value,
                ..PriorityClass::default()
            }));
        }
        Ok(Self {
            scheduler,
            now: script.start,
            script,
            timers: BinaryHeap::new(),
            pods: Vec::with_capacity(pods),
            pod_keys: Vec::new(),
            jobs: Vec::with_capacity(job_count),
            job_keys: HashMap::default(),
            members: BTreeMap::new(),
            group_owners: Vec::new(),
            stirred: VecDeque::new(),
            partly_bound: BTreeSet::new(),
            name_clashes: HashMap::default(),
            commands: Vec::new(),
            due_commands: VecDeque::new(),
            scored: None,
            assumed_run_for: None,
            placed: 0,
            evictions: Vec::new(),
            gauge: Gauge::default(),
            usage: Usage::default(),
            clocks: Clocks::default(),
            is_eventful: true,
            doubts,
            notes: None,
        })
    }

    /// The scheduler, with its plugins' costs and faults so far.
    pub fn scheduler(&self) -> &Scheduler {
        &self.scheduler
    }

    /// Keeps the scores behind the placements of every Job, PodGroup or pod of this name.
    pub fn keep_scores_of(&mut self, name: &str) {
        self.scored = Some(name.into());
    }

    /// Sets how long the scheduler's own pods run if they do not say.
    pub fn assume_run_for(&mut self, run_for: Option<SignedDuration>) {
        self.assumed_run_for = run_for;
    }

    /// Runs until nothing more can change, or through the instant `until`. `progress` is called
    /// often, and should be cheap.
    pub fn run(&mut self, until: Option<SignedDuration>, progress: &mut dyn FnMut(Progress)) {
        self.run_watched(until, progress, &mut |_, _, _| {});
    }

    /// `watch` is shown the cluster at the end of each eventful instant, with the time since time 0.
    fn run_watched(
        &mut self,
        until: Option<SignedDuration>,
        progress: &mut dyn FnMut(Progress),
        watch: &mut dyn FnMut(&Snapshot, &Gauge, SignedDuration),
    ) {
        let end = until.map_or(Timestamp::MAX, |until| after(self.script.start, until));
        loop {
            self.settle(progress);
            if std::mem::take(&mut self.is_eventful) || self.now == end {
                let (snapshot, time) =
                    (self.scheduler.snapshot(), self.now.duration_since(self.script.start));
                self.gauge.update(snapshot);
                self.usage.record(self.gauge.readings(snapshot), time);
                watch(snapshot, &self.gauge, time);
            }
            let next = [self.script.next_time(), self.next_timer(), self.scheduler.next_wake()];
            match next.into_iter().flatten().min().map(|next| next.min(end)) {
                Some(next) if next > self.now => self.now = next,
                _ => return,
            }
        }
    }

    /// Does all that happens at this instant.
    fn settle(&mut self, progress: &mut dyn FnMut(Progress)) {
        self.scheduler.snapshot_mut().now = self.now;
        self.fire_timers();
        while let Some(change) = self.script.pop_due(self.now) {
            self.is_eventful = true;
            self.make(change);
        }
        if self.now == self.script.start {
            self.scheduler.restore_nominations();
        }
        loop {
            self.fire_timers();
            if !self.stirred.is_empty() {
                self.reconcile_jobs();
            } else if self.scheduler.has_work()
                || self.scheduler.next_wake().is_some_and(|wake| wake <= self.now)
            {
                self.cycle(progress);
            } else if let Some(command) = self.due_commands.pop_front() {
                self.obey(command);
            } else if !self.raise_unknown() {
                return;
            }
        }
    }

    fn make(&mut self, change: Change) {
        match change {
            Change::Object(Object::Pod(pod), ending) => self.submit_pod(pod, ending),
            Change::Object(Object::PodGroup(group), _) => self.submit_group(group),
            Change::Object(object, _) => self.scheduler.snapshot_mut().apply(object),
            Change::Job(job, endings) => self.submit_job(job, endings),
            Change::Remove { subject: Subject::Job, namespace, name } => {
                if let Some(&key) = self.job_keys.get(&(namespace, name)) {
                    self.delete_job(key);
                }
            }
            Change::Remove {
                subject: Subject::Cluster(kind) | Subject::Workload(kind),
                namespace,
                name,
            } => {
                self.remove(kind, &namespace, &name);
            }
        }
    }

    /// Every removal goes through here, so that no Job keeps the id of a PodGroup that has gone.
    fn remove(&mut self, kind: Kind, namespace: &str, name: &str) {
        match kind {
            Kind::Pod => return self.delete_pod_named(namespace, name),
            Kind::Node => self.delete_pods_on(name),
            Kind::PodGroup => {
                self.note(|| Note::GroupRemoved(Box::new((namespace.into(), name.into()))));
                let group = self.scheduler.snapshot().find_job(namespace, name);
                if let Some(key) = group.and_then(|id| self.job_of_group(id)) {
                    self.link_group(key, None);
                    self.stir(key);
                }
            }
            _ => {}
        }
        self.scheduler.snapshot_mut().remove(kind, namespace, name);
    }
}

/// The entry at `index` of a dense table, which grows to hold it.
fn grown<T: Clone + Default>(table: &mut Vec<T>, index: usize) -> &mut T {
    if table.len() <= index {
        table.resize(index + 1, T::default());
    }
    &mut table[index]
}
