//! The Commands that wait. Each is deleted once its effect has been written.

use std::time::Instant;

use bytes::Bytes;

use super::requests::delete;
use super::{COMMANDS, Duty, RETRY, gates};
use crate::cluster::api::Failure;
use crate::cluster::events::{Event, Events};
use crate::cluster::outbox::{Call, Write};
use crate::cluster::sources::Key;
use crate::ingest::job::{Action, Command, Order};
use crate::ingest::objects::{Kind, Text};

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

    /// Its reply says why the Command was refused, or is empty.
    pub fn next(&mut self, now: Instant) -> Option<Write> {
        let (at, _) = self.turns(now).find(|(_, time)| *time <= now)?;
        let entry = &mut self.0[at];
        entry.stage = Stage::Sent;
        let (command, is_for_queue) = (entry.command.clone(), entry.job().is_none());
        let duty = Duty::Command(Box::new(command.clone()));
        let steps = move |api| async move {
            let refusal = if is_for_queue { gates::obey(&api, &command).await? } else { None };
            delete(&api, &COMMANDS.path(&Key::of(&command.meta)), &command.meta.uid).await?;
            Ok(refusal.unwrap_or_default().into())
        };
        let requests = if is_for_queue { 5 } else { 1 };
        Some(duty.by(Call::Steps(requests, Box::new(move |api| Box::pin(steps(api))))))
    }

    pub fn written(
        &mut self,
        events: &mut Events,
        command: &Command,
        result: Result<Bytes, Failure>,
        now: Instant,
    ) {
        match result {
            Ok(refusal) if refusal.is_empty() => {}
            Ok(refusal) => events.record(Event {
                kind: Kind::Queue,
                key: Key::new("", &command.target),
                uid: command.target_uid.clone(),
                is_warning: true,
                reason: "CommandRefused",
                message: String::from_utf8_lossy(&refusal).into(),
            }),
            Err(_) => {
                let own = self.0.iter_mut().filter(|own| own.command.meta.uid == command.meta.uid);
                own.for_each(|entry| entry.stage = Stage::Due(Some(now + RETRY)));
            }
        }
    }
}
