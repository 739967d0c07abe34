//! Takes in changes, and finds the job that each belongs to.

use jiff::Timestamp;

use super::config_map::digest;
use super::exceptions::Standing;
use super::marks::MARK_BYTES;
use super::record::{Presence, Record};
use super::{ConfigMap, Name, Reports, Subject, statistic, summary};
use crate::actions::Waiting;
use crate::ingest::job_object::JobObject;
use crate::ingest::objects::{Meta, Node, Owner, Pod, Text};
use crate::snapshot::JobEntry;

fn name(namespace: &str, name: &str) -> Name {
    (namespace.into(), name.into())
}

/// A manifest written by hand may give an owner no UID, and an owner reference one of any length.
fn uid_of(namespace: &str, Owner { kind, name, uid, .. }: &Owner) -> Text {
    match uid.len() {
        1..=MARK_BYTES => uid.clone(),
        _ => digest([namespace, "/", kind, "/", name, "/", uid]),
    }
}

impl Reports {
    /// Takes up what a report shows, so that history survives a restart. Call it before anything
    /// else, and for the summaries last.
    pub fn restore(&mut self, subject: &Subject, parts: &[&ConfigMap], now: Timestamp) {
        let Some(head) = parts.first() else { return };
        match subject {
            Subject::Statistic => {
                let entries = statistic::read(head).into_iter();
                self.old_histories = entries.map(|entry| (entry.id.clone(), entry)).collect();
            }
            Subject::Exceptions => {
                self.old_exceptions = head.data.iter().map(|(k, v)| (k.into(), v.into())).collect();
            }
            Subject::Summary { namespace, .. } => {
                let (owner, time) = summary::job_of(head);
                let job = self.record_of(namespace, &owner, time.unwrap_or(now));
                summary::restore(self.stir(job), head, parts);
            }
        }
    }

    fn record_of(&mut self, namespace: &str, owner: &Owner, created: Timestamp) -> usize {
        let key = (namespace.into(), uid_of(namespace, owner));
        if let Some(&job) = self.by_uid.get(&key) {
            let record = &mut self.records[job];
            record.created = record.created.min(created.as_second());
            // A summary does not say what kind its job is.
            let known = &mut record.owner;
            if known.kind.is_empty() {
                (known.api_version, known.kind) = (owner.api_version.clone(), owner.kind.clone());
            }
            return job;
        }
        let owner = Owner { uid: key.1.clone(), ..owner.clone() };
        let mut record = Record::new(namespace.into(), owner, created);
        self.old_histories.remove(&key.1).into_iter().for_each(|history| record.recall(history));
        let subject = record.subject();
        let job = self.records.insert(record);
        self.by_subject.entry(subject).or_default().push(job);
        self.by_uid.insert(key, job);
        job
    }

    /// A Volcano Job or an AscendJob looks like this.
    pub fn observe_job(&mut self, object: &JobObject, now: Timestamp) {
        let JobObject { kind, meta, progress } = object;
        if meta.deleting {
            return self.forget_job(meta);
        }
        let job = self.record_of(&meta.namespace, &kind.owner(meta), meta.created.unwrap_or(now));
        let record = self.stir(job);
        record.presence = Presence::Seen(progress.clone());
        record.marks.take(meta, true);
        record.restate();
    }

    /// It has been deleted.
    pub fn forget_job(&mut self, meta: &Meta) {
        if let Some(&job) = self.by_uid.get(&name(&meta.namespace, &meta.uid)) {
            self.stir(job).presence = Presence::Deleted;
        }
    }

    /// A PodGroup has this metadata and this `minMember`. Says whether it is new to its job, in
    /// which case its pods must be observed again.
    pub fn observe_group(&mut self, meta: &Meta, minimum: u32, now: Timestamp) -> bool {
        let created = meta.created.unwrap_or(now);
        let job = meta.owner.as_ref().map(|owner| self.record_of(&meta.namespace, owner, created));
        let key = name(&meta.namespace, &meta.name);
        let has_moved = self.by_group.get(&key) != job.as_ref();
        if has_moved {
            self.forget_group(&meta.namespace, &meta.name);
        }
        if let Some(job) = job {
            self.by_group.insert(key, job);
            let record = self.stir(job);
            record.marks.take(meta, true);
            record.set_group(&meta.name, Some(minimum));
        }
        has_moved
    }

    /// It has been deleted.
    pub fn forget_group(&mut self, namespace: &str, group: &str) {
        if let Some(job) = self.by_group.remove(&name(namespace, group)) {
            self.stir(job).set_group(group, None);
        }
    }

    /// The scheduler has been asked about a PodGroup. `cause` is the first that it gave.
    pub fn observe_standing(&mut self, entry: &JobEntry, cause: Option<&Waiting>) {
        let Some(&job) = self.by_group.get(&name(&entry.namespace, &entry.name)) else { return };
        let standing = Some(Standing::of(entry, cause));
        if let Ok(at) = self.records[job].find_group(&entry.name)
            && self.records[job].groups[at].standing != standing
        {
            self.stir(job).groups[at].standing = standing;
        }
    }

    /// A pod looks like this. `node` is the one that it is bound to.
    pub fn observe_pod(&mut self, pod: &Pod, node: Option<&Node>, now: Timestamp) {
        let key = name(&pod.meta.namespace, &pod.meta.name);
        let former = self.by_pod.get(&key).copied();
        let job = self.job_of(pod, former).filter(|_| !pod.meta.deleting);
        if job != former {
            self.forget_pod(&key.0, &key.1, now);
            self.by_pod.extend(job.map(|job| (key, job)));
        }
        if let Some(job) = job {
            self.stir(job).set_pod(pod, node, now);
        }
    }

    /// Its own controller if that is a job, else its PodGroup's, else the one that it had.
    fn job_of(&self, pod: &Pod, former: Option<usize>) -> Option<usize> {
        let (namespace, owner) = (&pod.meta.namespace, pod.meta.owner.as_deref());
        let own =
            owner.and_then(|own| self.by_uid.get(&(namespace.clone(), uid_of(namespace, own))));
        let of_group = || self.by_group.get(&name(namespace, pod.group_name()?)).copied();
        // What an earlier job of the same name has left behind may name the same PodGroup.
        let is_heir = |job: &usize| {
            let heir = &self.records[*job].owner;
            owner.is_some_and(|own| {
                (&own.kind, &own.name) == (&heir.kind, &heir.name) && !own.uid.is_empty()
            })
        };
        let is_same_pod = |job: &usize| {
            self.records[*job]
                .members
                .get(&pod.meta.name)
                .is_some_and(|old| old.uid == pod.meta.uid)
        };
        own.copied()
            .or_else(|| of_group().filter(|job| !is_heir(job)))
            .or(former.filter(is_same_pod))
    }

    /// It has been deleted.
    pub fn forget_pod(&mut self, namespace: &str, pod: &str, now: Timestamp) {
        let key = name(namespace, pod);
        if let Some(job) = self.by_pod.remove(&key) {
            self.stir(job).remove_pod(&key.1, now);
        }
    }
}
