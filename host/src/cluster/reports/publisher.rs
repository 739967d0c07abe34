//! Makes the cluster's ConfigMaps like the reports, with one write at a time for each report.
//!
//! Only a ConfigMap that the watch has shown with the reports' label is updated or deleted, and only
//! at the version shown. Any other holder of a name just makes a create fail.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use http::StatusCode;
use serde_json::json;

use super::agenda::Agenda;
use super::feeds::{Stored, Version};
use crate::cluster::api::{Failure, WRITE_TIME, back_off, body};
use crate::cluster::outbox::{Call, Purpose, Write};
use crate::cluster::sources::{CONFIG_MAPS, Key};
use crate::reports::{ConfigMap, Reports, Step, Subject, next_step};

/// The least time between two writes of a report that is about all jobs.
const INTERVAL: Duration = Duration::from_secs(3);
/// How long the watch is given to show a write.
const ECHO_TIME: Duration = Duration::from_secs(30);
const LONGEST_PAUSE: Duration = Duration::from_mins(5);
/// After so many in a row, the cause is hardly a write of our own that the watch has not shown.
const LASTING_FAILURES: u32 = 4;
/// The most reports that are compared in one go, since the engine has other things to do.
const SLICE: usize = 32;

/// A write of a report.
pub struct Errand {
    subject: Subject,
    kind: Kind,
}

enum Kind {
    NewNamespace,
    NewMap(Key),
    Change,
}

/// Why a report is not looked at now.
#[derive(Clone, Copy)]
enum Pause {
    Sent { is_shown: bool },
    Until { end: Instant, ends_on_change: bool },
}

#[derive(Default)]
pub struct Publisher {
    /// Each report's parts, in order of index.
    shown: HashMap<Subject, Vec<(usize, Stored)>>,
    subjects: HashMap<Key, Subject>,
    pub agenda: Agenda,
    pauses: HashMap<Subject, Pause>,
    timers: BTreeSet<(Instant, Subject)>,
    failures: HashMap<Subject, u32>,
    /// The reports whose namespaces are missing.
    homeless: BTreeSet<Subject>,
}

impl Publisher {
    /// The reports that have some ConfigMap.
    pub fn subjects(&self) -> impl Iterator<Item = &Subject> {
        self.shown.keys()
    }

    pub fn parts(&self, subject: &Subject) -> &[(usize, Stored)] {
        self.shown.get(subject).map_or(&[], |parts| parts)
    }

    /// Takes in a change of a ConfigMap. Returns the reports that it was or is a part of.
    pub fn observe(&mut self, key: Key, stored: Option<Stored>) -> Vec<Subject> {
        let mut touched = Vec::from_iter(self.subjects.remove(&key));
        if let Some(parts) = touched.first().and_then(|subject| self.shown.get_mut(subject)) {
            parts.retain(|(_, part)| part.map.name != key.name);
            if parts.is_empty() {
                self.shown.remove(&touched[0]);
            }
        }
        if let Some(stored) = stored
            && let Some((subject, index)) = stored.map.place()
        {
            let parts = self.shown.entry(subject.clone()).or_default();
            parts.reserve_exact(1);
            parts.insert(parts.partition_point(|(own, _)| *own < index), (index, stored));
            self.subjects.insert(key, subject.clone());
            touched.push(subject);
        }
        touched
    }

    /// Notes that one of a report's ConfigMaps has changed.
    pub fn echo(&mut self, subject: Subject) {
        match self.pauses.get_mut(&subject) {
            Some(Pause::Sent { is_shown }) => *is_shown = true,
            Some(Pause::Until { ends_on_change: false, .. }) => {}
            _ => self.resume(subject),
        }
    }

    /// Has a report compared with its ConfigMaps. Every pause ends with that anyway.
    pub fn stir(&mut self, subject: Subject) {
        if !self.pauses.contains_key(&subject) {
            self.agenda.add(subject);
        }
    }

    fn resume(&mut self, subject: Subject) {
        if let Some(Pause::Until { end, .. }) = self.pauses.remove(&subject) {
            self.timers.remove(&(end, subject.clone()));
        }
        self.stir(subject);
    }

    fn pause(&mut self, subject: Subject, end: Instant, ends_on_change: bool) {
        self.timers.insert((end, subject.clone()));
        self.pauses.insert(subject, Pause::Until { end, ends_on_change });
    }

    /// When [`Self::next`] may have a write.
    pub fn due(&self, now: Instant) -> Option<Instant> {
        self.agenda.due(now).into_iter().chain(self.timers.first().map(|(end, _)| *end)).min()
    }

    pub fn next(&mut self, reports: &Reports, now: Instant) -> Option<Write> {
        while let Some((_, subject)) = self.timers.first().filter(|(end, _)| *end <= now) {
            if self.failures.get(subject).is_some_and(|count| *count >= LASTING_FAILURES) {
                self.agenda.defer(subject.clone());
            }
            self.resume(subject.clone());
        }
        for _ in 0..SLICE {
            let subject = self.agenda.pop(now)?;
            // The review will stir it again.
            if reports.awaits_review(&subject) {
                self.agenda.note_skip(subject, now);
                continue;
            }
            if let Some((kind, call)) = self.call_for(reports, &subject) {
                self.pauses.insert(subject.clone(), Pause::Sent { is_shown: false });
                self.agenda.note_write(now);
                return Some(Write { purpose: Purpose::Report(Errand { subject, kind }), call });
            }
            self.failures.remove(&subject);
        }
        None
    }

    fn call_for(&mut self, reports: &Reports, subject: &Subject) -> Option<(Kind, Call)> {
        let namespace = subject.namespace();
        if self.homeless.remove(subject) {
            let body = body(&json!({"metadata": {"name": namespace}}));
            return Some((Kind::NewNamespace, Call::Post("/api/v1/namespaces".into(), body)));
        }
        let parts = self.parts(subject);
        let shown: Vec<_> = parts.iter().map(|(index, part)| (*index, &part.map)).collect();
        let version = |index| parts.iter().find(|(own, _)| *own == index).map(|(_, p)| &p.version);
        let collection = CONFIG_MAPS.collection(namespace);
        let path = |index| format!("{collection}/{}", subject.part_name(index));
        Some(match next_step(&shown, reports.render(subject))? {
            Step::Put(index, map) => match version(index) {
                Some(version) => (Kind::Change, Call::Put(path(index), update(&map, version))),
                // Its namespace may be going, and nobody waits for its news.
                None if reports.is_of_deleted_job(subject) => return None,
                None => {
                    let body = body(&map);
                    (Kind::NewMap(Key::new(namespace, &map.name)), Call::Post(collection, body))
                }
            },
            Step::Delete(index) => {
                let held = version(index).filter(|version| version.deletion_timestamp.is_none())?;
                let preconditions =
                    json!({"uid": held.uid, "resourceVersion": held.resource_version});
                let body = body(&json!({"preconditions": preconditions}));
                (Kind::Change, Call::Delete(path(index), body))
            }
        })
    }

    pub fn answered(&mut self, errand: Errand, failure: Option<&Failure>, now: Instant) {
        let Errand { subject, kind } = errand;
        let is_shown = matches!(self.pauses.remove(&subject), Some(Pause::Sent { is_shown: true }));
        let is = |code| failure.is_some_and(|failure| failure.is(code));
        let Some(failure) = failure else {
            self.failures.remove(&subject);
            return match kind {
                Kind::NewNamespace => self.stir(subject),
                _ if !subject.is_summary() => self.pause(subject, now + INTERVAL, false),
                _ if is_shown => self.stir(subject),
                _ => self.pause(subject, now + ECHO_TIME, true),
            };
        };
        let failures = self.failures.entry(subject.clone()).or_default();
        *failures += 1;
        let pause = back_off(*failures + 1, LONGEST_PAUSE);
        match kind {
            Kind::NewMap(_) if is(StatusCode::NOT_FOUND) && !subject.is_summary() => {
                self.homeless.insert(subject.clone());
            }
            Kind::NewMap(name) if is(StatusCode::CONFLICT) && *failures == LASTING_FAILURES => {
                tracing::warn!(%name, "a job report is not published: another ConfigMap has its name");
            }
            _ => {}
        }
        match failure {
            // It may yet land, and no other part must be written on the strength of its failing.
            Failure::Silence(_) => self.pause(subject, now + pause.max(WRITE_TIME), false),
            _ => self.pause(subject, now + pause, true),
        }
    }
}

/// The body of an update.
fn update(map: &ConfigMap, version: &Version) -> Vec<u8> {
    let mut metadata = json!(version);
    metadata["name"] = json!(map.name);
    (metadata["labels"], metadata["annotations"]) = (json!(map.labels), json!(map.annotations));
    body(&json!({"metadata": metadata, "data": map.data}))
}
