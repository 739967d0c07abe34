//! `--controllers`: drives Jobs, gives plain pods their PodGroups, and keeps the state of Queues.
//!
//! They run on the engine's thread, in short turns after the binds have had theirs.

mod commands;
mod gates;
mod jobs;
mod plain;
mod queues;
mod requests;
mod sightings;

use std::time::{Duration, Instant};

use foldhash::HashSet;

pub use sightings::{Sighting, Vitals, owner};

use super::api::Failure;
use super::change::{Change, Content, Extra};
use super::events::Events;
use super::mirror::Mirror;
use super::outbox::{Call, Purpose, Write};
use super::sources::{JOBS, Key, Names, Presence, Source, Topic};
use crate::ingest::job::Command;
use crate::ingest::objects::{Kind, Object, Text};
use crate::snapshot::{JobId, Snapshot};
use commands::Commands;
use jobs::Jobs;
use plain::Plain;
use queues::Queues;

/// The pause before a write that failed is tried again, where nothing sets another.
const RETRY: Duration = Duration::from_secs(2);

const COMMANDS: Names = Names::new("bus.volcano.sh/v1alpha1", "Command", "commands");

/// A kind that only the controllers watch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Watched {
    Jobs,
    Commands,
}

impl Watched {
    pub fn sources() -> [Source; 2] {
        [(Self::Jobs, JOBS), (Self::Commands, COMMANDS)]
            .map(|(watched, names)| names.source(Topic::Controllers(watched), Presence::Expected))
    }
}

/// Which controller is told of a reply, and what it was about.
pub enum Duty {
    /// With the Job's UID.
    Job(Text, jobs::Errand),
    Plain(plain::Chore),
    Queue(Text),
    /// The carrying out or the deletion of a Command.
    Command(Box<Command>),
}

impl Duty {
    fn by(self, call: Call) -> Write {
        Write { purpose: Purpose::Controller(self), call }
    }
}

pub struct Controllers {
    jobs: Jobs,
    plain: Plain,
    queues: Queues,
    commands: Commands,
    /// These hold up the controllers, and not the scheduler.
    lagging: HashSet<Watched>,
}

impl Controllers {
    pub fn new() -> Self {
        Self {
            jobs: Jobs::default(),
            plain: Plain::default(),
            queues: Queues::new(),
            commands: Commands::default(),
            lagging: [Watched::Jobs, Watched::Commands].into_iter().collect(),
        }
    }

    /// How many Jobs are invalid, or cannot have their objects made.
    pub fn obstructed(&self) -> usize {
        self.jobs.obstructed()
    }

    pub fn set_current(&mut self, watched: Watched, is_current: bool) {
        _ = if is_current { self.lagging.remove(&watched) } else { self.lagging.insert(watched) };
    }

    /// Takes in a change of a Job or a Command.
    pub fn sight(&mut self, watched: Watched, key: Key, sighting: Option<Sighting>) {
        match (watched, sighting) {
            (_, Some(Sighting::Job(posting))) => self.jobs.post(key, Some(*posting)),
            (Watched::Jobs, _) => self.jobs.post(key, None),
            (Watched::Commands, sighting) => {
                let command = sighting.and_then(|sighting| sighting.into_command(&key));
                for target in self.commands.post(&key, command) {
                    self.jobs.stir_named(&target);
                }
            }
        }
    }

    /// Looks at a change of any other object, before the snapshot takes it in.
    pub fn observe(&mut self, snapshot: &Snapshot, Change { topic, key, content }: &Change) {
        let Topic::Objects(kind) = *topic else { return };
        let (object, extra) = match content {
            Content::Object(object, extra) => (Some(object), Some(extra)),
            Content::Gone => (None, None),
            _ => return,
        };
        match kind {
            Kind::Pod => {
                let vitals = extra.and_then(Extra::vitals);
                self.jobs.observe_pod(key, vitals.cloned());
                let former = snapshot.find_pod(&key.namespace, &key.name);
                if let Some(Object::Pod(pod)) = object {
                    self.plain.observe_pod(snapshot, pod);
                } else if let Some(id) = former {
                    self.plain.observe_pod(snapshot, &snapshot.pods[id].object);
                }
            }
            Kind::PodGroup => {
                self.jobs.observe_group(snapshot, key, object.map(Object::meta));
                self.plain.observe_group(snapshot, key);
                self.queues.stir();
            }
            Kind::Queue => self.queues.stir(),
            _ => {}
        }
    }

    /// Notes that the scheduler may have admitted a group, which its Job need not wait to read.
    pub fn stir_group(&mut self, snapshot: &Snapshot, id: JobId) {
        let job = snapshot.jobs.get(id).filter(|job| job.admitted && job.pods.is_empty());
        if let Some(group) = job.and_then(|job| job.group.as_ref()) {
            self.jobs.stir_owner(&group.meta);
        }
    }

    /// When [`Self::review`] has something to do.
    pub fn review_due(&self, now: Instant) -> Option<Instant> {
        let times = [self.jobs.review_due(now), self.plain.review_due(), self.queues.review_due()];
        times.into_iter().flatten().min().filter(|_| self.lagging.is_empty())
    }

    /// Works out what should be written, for a short while.
    pub fn review(&mut self, snapshot: &Snapshot, mirror: &mut Mirror, now: Instant) {
        self.plain.review(now);
        self.queues.review(snapshot, mirror, now);
        self.jobs.review(snapshot, &mut self.commands, now);
    }

    /// When [`Self::next`] may have a write.
    pub fn write_due(&self, now: Instant) -> Option<Instant> {
        let has_next = self.jobs.has_next() || self.plain.has_next() || self.queues.has_next();
        has_next.then_some(now).or(self.commands.due(now)).filter(|_| self.lagging.is_empty())
    }

    /// The pods of Jobs come last, since they are by far the most.
    pub fn next(&mut self, snapshot: &Snapshot, now: Instant) -> Option<Write> {
        (self.commands.next(now))
            .or_else(|| self.queues.next())
            .or_else(|| self.jobs.next_step(snapshot, now))
            .or_else(|| self.plain.next(snapshot))
            .or_else(|| self.jobs.next_pod(snapshot, now))
    }

    pub fn written(
        &mut self,
        events: &mut Events,
        duty: Duty,
        result: Result<bytes::Bytes, Failure>,
        now: Instant,
    ) {
        match duty {
            Duty::Job(uid, errand) => self.jobs.written(events, &uid, errand, result, now),
            Duty::Plain(chore) => self.plain.written(chore, result.is_ok(), now),
            Duty::Queue(name) => self.queues.written(&name, result.is_ok()),
            Duty::Command(command) => self.commands.written(events, &command, result, now),
        }
    }
}
