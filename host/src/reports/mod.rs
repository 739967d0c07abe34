//! The job reports, as pure functions of state: they do no I/O and are handed the time.
//! `docs/job-reports.md` has the formats.
//!
//! A driver tells [`Reports`] of each change, which takes constant time. When it suits the driver,
//! it calls [`Reports::review`], and publishes what [`Reports::render`] gives for the subjects that
//! have changed, in the order of [`next_step`].

mod config_map;
mod exceptions;
mod marks;
mod members;
mod observing;
mod rank_table;
mod record;
mod statistic;
mod steps;
mod summary;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, VecDeque};

use foldhash::HashMap;
use jiff::Timestamp;
use slab::Slab;
use smallvec::SmallVec;

pub use config_map::{ConfigMap, LABEL, Subject};
pub use statistic::JobEvent;
pub use steps::{Step, next_step};

use crate::ingest::objects::Text;
use record::{Presence, Record};
use statistic::History;

/// For how many seconds a deleted job is still reported.
const LINGER: i64 = 60;

/// A namespace, and a name or a UID in it.
type Name = (Text, Text);

/// What is known of all jobs. A job is the controller of a PodGroup, a Volcano Job or an AscendJob.
#[derive(Default)]
pub struct Reports {
    records: Slab<Record>,
    by_uid: HashMap<Name, usize>,
    by_group: HashMap<Name, usize>,
    by_pod: HashMap<Name, usize>,
    /// The jobs that are reported, by their summary. Two may have the same name.
    by_subject: HashMap<Subject, SmallVec<usize, 1>>,
    /// The records to review.
    stirred: VecDeque<usize>,
    /// When to look at deleted jobs again. A record's place may since have been reused.
    expiries: BTreeSet<(i64, usize)>,
    /// Published entries, by UID and by key, until their jobs have been met.
    old_histories: HashMap<Text, History>,
    old_exceptions: HashMap<String, String>,
}

/// Is told what a review has found.
pub trait Listener {
    /// This report may have changed.
    fn changed(&mut self, subject: Subject);

    /// The job event log should have this line.
    fn logged(&mut self, event: &JobEvent);
}

impl Reports {
    /// Whether some job has changed since it was last reviewed.
    pub fn is_stirred(&self) -> bool {
        !self.stirred.is_empty()
    }

    /// When to review even if nothing changes.
    pub fn next_expiry(&self) -> Option<Timestamp> {
        let (second, _) = self.expiries.first()?;
        Some(Timestamp::from_second(*second).unwrap_or(Timestamp::MAX))
    }

    /// Works out the status, the history and the rank table of up to `most` jobs that have changed.
    pub fn review(&mut self, now: Timestamp, most: usize, listener: &mut impl Listener) {
        let now = now.as_second();
        while let Some(&(_, job)) = self.expiries.first().filter(|(due, _)| *due <= now) {
            self.expiries.pop_first();
            if self.records.contains(job) {
                self.stir(job);
            }
        }
        for _ in 0..most {
            let Some(job) = self.stirred.pop_front() else { break };
            self.review_job(job, now, listener);
        }
        if self.stirred.is_empty() {
            (self.old_histories, self.old_exceptions) = Default::default();
        }
    }

    fn review_job(&mut self, job: usize, now: i64, listener: &mut impl Listener) {
        let record = &mut self.records[job];
        record.is_stirred = false;
        if record.is_retired {
            return self.forget_if_empty(job);
        }
        if !self.old_exceptions.is_empty() {
            record.exception = self.old_exceptions.remove_entry(&exceptions::key(record));
            record.has_old_exception = true;
        }
        if record.review(now) {
            listener.logged(&JobEvent::of(record));
            listener.changed(Subject::Statistic);
        }
        // After a restart, what was published stands until the scheduler has been asked.
        record.has_old_exception &= record.groups.iter().any(|group| group.standing.is_none());
        if !record.has_old_exception {
            let exception = exceptions::entry(record);
            if exception != record.exception {
                record.exception = exception;
                listener.changed(Subject::Exceptions);
            }
        }
        let (subject, expiry) =
            (record.subject(), record.deleted.map(|at| at.saturating_add(LINGER)));
        self.expiries.extend(expiry.filter(|due| *due > now).map(|due| (due, job)));
        let namesakes = self.by_subject[&subject].clone();
        let is_succeeded = namesakes.iter().any(|job| self.records[*job].deleted.is_none());
        for job in namesakes {
            let record = &self.records[job];
            let has_expired = |deleted: i64| is_succeeded || deleted.saturating_add(LINGER) <= now;
            if !record.is_stirred && record.deleted.is_some_and(has_expired) {
                self.retire(job, &subject);
                listener.changed(Subject::Statistic);
            }
        }
        listener.changed(subject);
    }

    fn retire(&mut self, job: usize, subject: &Subject) {
        self.records[job].is_retired = true;
        let namesakes = self.by_subject.get_mut(subject).expect("the job was reported");
        namesakes.retain(|own| *own != job);
        if namesakes.is_empty() {
            self.by_subject.remove(subject);
        }
        self.forget_if_empty(job);
    }

    /// While a deleted job's PodGroup or pods are left, its record keeps them from reviving it.
    fn forget_if_empty(&mut self, job: usize) {
        if self.records[job].groups.is_empty() && self.records[job].members.is_empty() {
            let record = self.records.remove(job);
            self.by_uid.remove(&(record.namespace, record.owner.uid));
        }
    }

    fn stir(&mut self, job: usize) -> &mut Record {
        let record = &mut self.records[job];
        if !std::mem::replace(&mut record.is_stirred, true) {
            self.stirred.push_back(job);
        }
        record
    }

    /// Whether a report must wait for a review. The two that are about all jobs never do.
    pub fn awaits_review(&self, subject: &Subject) -> bool {
        self.by_subject.get(subject).into_iter().flatten().any(|job| self.records[*job].is_stirred)
    }

    /// A report's ConfigMaps, in order. A summary that should go has none.
    pub fn render(&self, subject: &Subject) -> Vec<ConfigMap> {
        let records = self.records.iter().map(|(_, record)| record);
        let reported = records.filter(|record| !record.is_retired && !record.entry.is_empty());
        match subject {
            Subject::Statistic => vec![statistic::render(reported)],
            Subject::Exceptions => vec![exceptions::render(reported)],
            Subject::Summary { .. } => {
                self.holder(subject).map(summary::render).unwrap_or_default()
            }
        }
    }

    /// The summary that a pod has a part in.
    pub fn summary_of_pod(&self, namespace: &str, pod: &str) -> Option<Subject> {
        self.by_pod.get(&(namespace.into(), pod.into())).map(|job| self.records[*job].subject())
    }

    /// Whether a summary is that of a job that has been deleted.
    pub fn is_of_deleted_job(&self, subject: &Subject) -> bool {
        self.holder(subject).is_some_and(|record| record.deleted.is_some())
    }

    /// Of the jobs that have a name, the one that is most surely alive, or else the newest.
    fn holder(&self, subject: &Subject) -> Option<&Record> {
        self.by_subject.get(subject)?.iter().map(|job| &self.records[*job]).max_by_key(|record| {
            let is_seen = matches!(record.presence, Presence::Seen(_));
            let life = (record.deleted.is_none(), is_seen || !record.groups.is_empty());
            (life, record.created, &record.owner.uid)
        })
    }

    /// Every report, by namespace and name. A split table that needs another job's name for a part
    /// stays `initializing`, as it would in a cluster.
    pub fn render_all(&self) -> Vec<ConfigMap> {
        let whole = [Subject::Statistic, Subject::Exceptions];
        let mut all = Vec::with_capacity(self.by_subject.len() + whole.len());
        for subject in self.by_subject.keys().chain(&whole) {
            let mut parts = self.render(subject);
            let is_taken = |index| match subject {
                Subject::Summary { namespace, name } => {
                    let (namespace, name) = (namespace.clone(), format!("{name}-{index}").into());
                    self.by_subject.contains_key(&Subject::Summary { namespace, name })
                }
                _ => false,
            };
            if let Some(taken) = (1..parts.len()).find(|index| is_taken(*index)) {
                parts = parts[..taken].iter().map(steps::withheld).collect();
            }
            all.append(&mut parts);
        }
        all.sort_unstable_by(|a, b| (&a.namespace, &a.name).cmp(&(&b.namespace, &b.name)));
        all
    }
}
