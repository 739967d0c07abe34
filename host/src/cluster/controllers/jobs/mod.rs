//! The Job controller: finds each object's Job, and gives the Jobs their turns.

mod chores;
mod estate;
mod keeper;
mod ledger;
mod run;
mod work;

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use bytes::Bytes;
use foldhash::HashMap;
use jiff::Timestamp;

pub use work::Errand;

use super::Duty;
use super::commands::Commands;
use super::sightings::{Posting, Vitals, owner};
use crate::cluster::api::Failure;
use crate::cluster::backlog::Backlog;
use crate::cluster::events::Events;
use crate::cluster::outbox::Write;
use crate::cluster::sources::Key;
use crate::ingest::objects::{Meta, Text};
use crate::snapshot::Snapshot;
use estate::Estate;

/// After this long a review gives way to the scheduler.
const SLICE: Duration = Duration::from_millis(2);

/// Jobs get their pods by priority, then by age, so that one gang after another becomes whole.
type Precedence = (Reverse<i32>, Option<Timestamp>);

/// Everything here is by the UID of the Job.
#[derive(Default)]
pub struct Jobs {
    estates: HashMap<Text, Estate>,
    /// The Jobs that exist.
    by_name: HashMap<Key, Text>,
    by_pod: HashMap<Key, Text>,
    stirred: Backlog<Text>,
    alarms: BTreeSet<(Instant, Text)>,
    /// Those that may have a write other than a new pod.
    with_steps: Backlog<Text>,
    with_pods: BTreeSet<(Precedence, Text)>,
    /// Those whose group or pods are on their way, by priority. Lesser Jobs get no pods meanwhile,
    /// or the scheduler would see theirs first, and give them the room.
    starting: BTreeSet<(Reverse<i32>, Text)>,
}

impl Jobs {
    fn estate(&mut self, (uid, key): (Text, Key)) -> &mut Estate {
        self.stirred.push(uid.clone(), ());
        self.estates.entry(uid.clone()).or_insert_with(|| Estate::new(key, uid))
    }

    fn known(&mut self, uid: Option<Text>) -> Option<&mut Estate> {
        let estate = self.estates.get_mut(&uid?)?;
        self.stirred.push(estate.uid.clone(), ());
        Some(estate)
    }

    /// Takes something away from a Job. A standby reviews nothing, so what leaves no trace goes here.
    fn take_from(&mut self, uid: Option<Text>, take: impl FnOnce(&mut Estate)) {
        let Some(estate) = self.known(uid) else { return };
        take(estate);
        if estate.is_settled() && estate.alarm.is_none() && estate.starting.is_none() {
            let uid = estate.uid.clone();
            self.estates.remove(&uid);
            self.stirred.remove(&uid);
        }
    }

    pub fn post(&mut self, key: Key, posting: Option<Posting>) {
        let uid = posting.as_ref().map(|posting| posting.stamp.uid.clone());
        let former = self.by_name.remove(&key).filter(|former| Some(former) != uid.as_ref());
        self.take_from(former, Estate::orphan);
        if let Some((uid, posting)) = uid.zip(posting) {
            self.by_name.insert(key.clone(), uid.clone());
            self.estate((uid, key)).post(posting);
        }
    }

    /// `vitals` is `None` for a pod that has gone, or that no Job controls.
    pub fn observe_pod(&mut self, key: &Key, vitals: Option<Vitals>) {
        let uid = vitals.as_ref().map(|vitals| &vitals.owner.0);
        let former = self.by_pod.remove(key).filter(|former| Some(former) != uid);
        self.take_from(former, |estate| estate.observe_pod(&key.name, None));
        if let Some(vitals) = vitals {
            self.by_pod.insert(key.clone(), vitals.owner.0.clone());
            self.estate(vitals.owner.clone()).observe_pod(&key.name, Some(vitals));
        }
    }

    /// `snapshot` still has the group as it was.
    pub fn observe_group(&mut self, snapshot: &Snapshot, key: &Key, meta: Option<&Meta>) {
        let former = snapshot.find_job(&key.namespace, &key.name);
        let former = former.and_then(|id| owner(&snapshot.jobs[id].group.as_ref()?.meta));
        let leave = |estate: &mut Estate| estate.groups.retain(|name| *name != key.name);
        self.take_from(former.map(|(uid, _)| uid), leave);
        if let Some(job) = meta.filter(|meta| !meta.deleting).and_then(owner) {
            self.estate(job).groups.push(key.name.clone());
        }
    }

    pub fn obstructed(&self) -> usize {
        self.estates.values().filter(|estate| estate.is_obstructed()).count()
    }

    pub fn stir_named(&mut self, key: &Key) {
        self.known(self.by_name.get(key).cloned());
    }

    pub fn stir_owner(&mut self, meta: &Meta) {
        self.known(owner(meta).map(|(uid, _)| uid));
    }

    pub fn review_due(&self, now: Instant) -> Option<Instant> {
        (!self.stirred.is_empty()).then_some(now).or(self.alarms.first().map(|(at, _)| *at))
    }

    pub fn review(&mut self, snapshot: &Snapshot, commands: &mut Commands, now: Instant) {
        while self.alarms.first().is_some_and(|(at, _)| *at <= now) {
            let due = self.alarms.pop_first().map(|(_, uid)| uid);
            self.known(due);
        }
        while let Some((uid, ())) = self.stirred.pop() {
            let Some(estate) = self.estates.get_mut(&uid) else { continue };
            estate.step(snapshot, commands, now);
            self.line_up(snapshot, uid, now);
            if now.elapsed() > SLICE {
                break;
            }
        }
    }

    /// Puts a Job in line for what it has to write, and sets its alarm.
    fn line_up(&mut self, snapshot: &Snapshot, uid: Text, now: Instant) {
        let Some(estate) = self.estates.get_mut(&uid) else { return };
        let alarm = estate.next_alarm(now);
        if let Some(old) = std::mem::replace(&mut estate.alarm, alarm) {
            self.alarms.remove(&(old, uid.clone()));
        }
        self.alarms.extend(alarm.map(|at| (at, uid.clone())));
        self.with_pods.extend(estate.precedence(snapshot, now).map(|place| (place, uid.clone())));
        let priority = estate.priority_if_starting(snapshot);
        if let Some(old) = std::mem::replace(&mut estate.starting, priority) {
            self.starting.remove(&(old, uid.clone()));
        }
        self.starting.extend(priority.map(|own| (own, uid.clone())));
        if estate.has_step(now) {
            self.with_steps.push(uid, ());
        } else if estate.is_settled() {
            self.estates.remove(&uid);
        }
    }

    pub fn has_next(&self) -> bool {
        !self.with_steps.is_empty() || self.first_with_pods().is_some()
    }

    fn first_with_pods(&self) -> Option<&Text> {
        let ((priority, _), uid) = self.with_pods.first()?;
        self.starting.first().is_none_or(|(highest, _)| priority <= highest).then_some(uid)
    }

    pub fn next_step(&mut self, snapshot: &Snapshot, now: Instant) -> Option<Write> {
        loop {
            let (uid, ()) = self.with_steps.pop()?;
            let Some(estate) = self.estates.get_mut(&uid) else { continue };
            let step = estate.next_step(snapshot, now);
            self.line_up(snapshot, uid.clone(), now);
            if let Some((errand, call)) = step {
                return Some(Duty::Job(uid, errand).by(call));
            }
        }
    }

    pub fn next_pod(&mut self, snapshot: &Snapshot, now: Instant) -> Option<Write> {
        loop {
            let uid = self.first_with_pods()?.clone();
            let estate = self.estates.get_mut(&uid);
            if let Some((errand, call)) = estate.and_then(|own| own.next_pod(snapshot, now)) {
                return Some(Duty::Job(uid, errand).by(call));
            }
            self.with_pods.pop_first();
            self.known(Some(uid));
        }
    }

    pub fn written(
        &mut self,
        events: &mut Events,
        uid: &str,
        errand: Errand,
        result: Result<Bytes, Failure>,
        now: Instant,
    ) {
        if let Some(estate) = self.known(Some(uid.into())) {
            estate.written(events, errand, result, now);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::cluster::controllers::{Sighting, Watched};
    use crate::ingest::manifest::parse_unshared;
    use crate::ingest::objects::{Kind, Object};

    #[test]
    fn a_standby_keeps_nothing_of_a_job_whichever_of_its_objects_goes_last() {
        let owner = json!({"apiVersion": "batch.volcano.sh/v1alpha1", "kind": "Job", "name": "a",
                           "uid": "1", "controller": true});
        let json = json!({"metadata": {"name": "a", "uid": "1", "ownerReferences": [owner]},
                          "spec": {"containers": [{"name": "c"}]}, "status": {}});
        let text = json.to_string();
        let (json, key) = (text.as_bytes(), Key::new("default", "a"));
        for last in 0..3 {
            let (mut jobs, mut snapshot) = (Jobs::default(), Snapshot::default());
            let Sighting::Job(job) = Sighting::read(Watched::Jobs, json) else { panic!("a Job") };
            let Ok(Object::Pod(pod)) = parse_unshared(Kind::Pod, json) else { panic!("a pod") };
            let group = parse_unshared(Kind::PodGroup, json).unwrap();
            jobs.post(key.clone(), Some(*job));
            jobs.observe_pod(&key, Vitals::read(&pod, json).map(|vitals| *vitals));
            jobs.observe_group(&snapshot, &key, Some(group.meta()));
            snapshot.apply(group);
            for object in last + 1..last + 4 {
                assert_eq!(jobs.estates.len(), 1);
                match object % 3 {
                    0 => jobs.post(key.clone(), None),
                    1 => jobs.observe_pod(&key, None),
                    _ => jobs.observe_group(&snapshot, &key, None),
                }
            }
            assert_eq!([jobs.estates.len(), jobs.stirred.len()], [0, 0]);
        }
    }
}
