//! The Commands that wait. Each is deleted once its effect has been written.

use std::time::Instant;

use super::requests::{delete, errand};
use super::{COMMANDS, Duty, RETRY, queues};
use crate::cluster::events::{Event, Events};
use crate::cluster::outbox::Write;
use crate::cluster::sources::Key;
use crate::ingest::job::{Action, Command, Order};
use crate::ingest::objects::{Kind, Text};
use crate::jobs::queues::{reach, target};
use crate::snapshot::Snapshot;

struct Entry {
    command: Command,
    stage: Stage,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// Its Job has not recorded it yet.
    Waiting,
    /// Its requests go at this time, or else now.
    Due(Option<Instant>),
    /// They have been sent. It stays until the watch shows that it has gone.
    Sent,
}

/// Oldest first. There are seldom any.
#[derive(Default)]
pub struct Commands(Vec<Entry>);

impl Entry {
    fn job(&self) -> Option<(Key, Action)> {
        let Order::Job(action) = self.command.order else { return None };
        Some((Key::new(&self.command.meta.namespace, &self.command.target), action))
    }
}

impl Commands {
    /// Takes in a Command or its deletion, and returns the Jobs that this concerns.
    pub fn post(&mut self, key: &Key, command: Option<Command>) -> Vec<Key> {
        let old = self.0.iter().position(|entry| Key::of(&entry.command.meta) == *key);
        let uid = command.as_ref().map(|command| &command.meta.uid);
        if old.is_some_and(|at| Some(&self.0[at].command.meta.uid) == uid) {
            return Vec::new();
        }
        let old = old.map(|at| self.0.remove(at));
        let new = command.map(|command| {
            let is_for_job = matches!(command.order, Order::Job(_));
            Entry { command, stage: if is_for_job { Stage::Waiting } else { Stage::Due(None) } }
        });
        let jobs = old.iter().chain(&new).filter_map(|entry| Some(entry.job()?.0)).collect();
        self.0.extend(new);
        self.0.sort_by_key(|entry| entry.command.meta.created);
        jobs
    }

    /// The UID and the action of the next Command for a Job. `obeyed` is the last that the Job has
    /// recorded: that one is deleted, and until it has gone there is no next.
    pub fn next_for(&mut self, job: &Key, uid: &str, obeyed: &str) -> Option<(Text, Action)> {
        if let Some(last) = self.0.iter_mut().find(|entry| entry.command.meta.uid == obeyed) {
            if last.stage == Stage::Waiting {
                last.stage = Stage::Due(None);
            }
            return None;
        }
        self.0.iter().find_map(|entry| {
            let (target, action) = entry.job()?;
            let is_meant = target == *job && ["", uid].contains(&&*entry.command.target_uid);
            is_meant.then(|| (entry.command.meta.uid.clone(), action))
        })
    }

    /// Those for Queues go one at a time, so that they keep their order.
    fn turns(&self, now: Instant) -> impl Iterator<Item = (usize, Instant)> {
        let first_for_queue = self.0.iter().position(|entry| entry.job().is_none());
        self.0.iter().enumerate().filter_map(move |(at, entry)| match entry.stage {
            Stage::Due(time) if entry.job().is_some() || Some(at) == first_for_queue => {
                Some((at, time.unwrap_or(now)))
            }
            _ => None,
        })
    }

    pub fn due(&self, now: Instant) -> Option<Instant> {
        self.turns(now).map(|(_, time)| time).min()
    }

    pub fn next(
        &mut self,
        snapshot: &Snapshot,
        events: &mut Events,
        now: Instant,
    ) -> Option<Write> {
        let (at, _) = self.turns(now).find(|(_, time)| *time <= now)?;
        let is_first_try =
            std::mem::replace(&mut self.0[at].stage, Stage::Sent) == Stage::Due(None);
        let (entry, command) = (&self.0[at], &self.0[at].command);
        let mut edits = Vec::new();
        match target(snapshot, command).map(|id| (id, reach(snapshot, id, command.order))) {
            Some((_, Ok(ids))) => {
                edits.extend(ids.into_iter().map(|id| queues::obey(snapshot, id, command.order)));
            }
            Some((id, Err(message))) => events.record(Event {
                kind: Kind::Queue,
                key: Key::new("", &command.target),
                uid: snapshot.queues.table[id].object.as_ref()?.meta.uid.clone(),
                is_warning: true,
                reason: "CommandRefused",
                message,
            }),
            // The watch may not have shown the Queue yet.
            None if entry.job().is_none() && is_first_try => {
                self.0[at].stage = Stage::Due(Some(now + RETRY));
                return None;
            }
            None => {}
        }
        let (path, uid) = (COMMANDS.path(&Key::of(&command.meta)), command.meta.uid.clone());
        let duty = Duty::Command(uid.clone());
        Some(duty.by(errand(2 * edits.len() + 1, async move |api| {
            for edit in edits {
                edit.make(&api).await?;
            }
            delete(&api, &path, &uid).await
        })))
    }

    pub fn written(&mut self, uid: &str, succeeded: bool, now: Instant) {
        let entry = self.0.iter_mut().find(|entry| entry.command.meta.uid == uid);
        if let Some(entry) = entry.filter(|_| !succeeded) {
            entry.stage = Stage::Due(Some(now + RETRY));
        }
    }
}
