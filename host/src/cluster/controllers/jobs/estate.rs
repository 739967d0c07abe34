//! A Job and its objects, which may be seen before it and may outlast it.

use std::cmp::Reverse;
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::StatusCode;
use jiff::Timestamp;
use serde_json::Value;

use super::Precedence;
use super::chores::{Chore, template_field, within};
use super::keeper::Keeper;
use super::ledger::{Ledger, STOPPED};
use super::run::{Pods, Run};
use super::work::{Errand, Obstacle, WATCH_LAG, Work};
use crate::cluster::api::{Failure, body};
use crate::cluster::change::status_of;
use crate::cluster::controllers::JOBS;
use crate::cluster::controllers::commands::Commands;
use crate::cluster::controllers::requests::only;
use crate::cluster::controllers::sightings::{Posting, Vitals};
use crate::cluster::events::{Event, Events};
use crate::cluster::outbox::Call;
use crate::cluster::sources::{Key, Resource};
use crate::ingest::job::Phase;
use crate::ingest::objects::{Kind, Text};
use crate::jobs::Input;
use crate::jobs::obstacles::{POD_NAME_TAKEN, name_taken};
use crate::snapshot::Snapshot;

/// A longer wait is made in parts, so that it follows the wall clock.
const LONGEST_WAIT: Duration = Duration::from_mins(10);

pub struct Estate {
    key: Key,
    pub uid: Text,
    /// `None` while the Job is not known to exist.
    keeper: Option<Box<Keeper>>,
    /// The API server has said that it does not.
    is_gone: bool,
    pods: Pods,
    /// The names of its PodGroups.
    pub groups: Vec<Text>,
    /// Those that were deleted, or are to be, after the Job had gone.
    swept: Vec<Text>,
    work: Work,
    pub alarm: Option<Instant>,
    pub starting: Option<Reverse<i32>>,
}

impl Estate {
    pub fn new(key: Key, uid: Text) -> Self {
        let (pods, groups, swept, work, alarm, starting) = Default::default();
        Self { key, uid, keeper: None, is_gone: false, pods, groups, swept, work, alarm, starting }
    }

    pub fn post(&mut self, Posting { json, stamp, job }: Posting) {
        let edit = Some((job, json.clone()));
        match &mut self.keeper {
            Some(keeper) => {
                if keeper.ledger.is_none() || keeper.stamp.generation != stamp.generation {
                    keeper.edit = edit;
                }
                (keeper.json, keeper.stamp) = (json, stamp);
            }
            None => {
                let (sent, ledger, run, refusal, past, command) = Default::default();
                let keeper =
                    Keeper { json, stamp, sent, edit, ledger, run, refusal, past, command };
                (self.keeper, self.work) = (Some(Box::new(keeper)), Work::default());
            }
        }
    }

    pub fn orphan(&mut self) {
        (self.keeper, self.work) = (None, Work::default());
    }

    /// Whether nothing is left of it.
    pub fn is_settled(&self) -> bool {
        self.keeper.is_none() && self.pods.is_empty() && self.groups.is_empty()
    }

    pub fn is_obstructed(&self) -> bool {
        self.keeper
            .as_ref()
            .is_some_and(|own| own.refusal.is_some() || self.work.obstacle.is_some())
    }

    fn run(&self) -> Option<&Run> {
        self.keeper.as_ref()?.run.as_ref()
    }

    fn ledger(&self) -> Option<&Ledger> {
        self.keeper.as_ref()?.ledger.as_ref()
    }

    pub fn observe_pod(&mut self, name: &Text, pod: Option<Vitals>) {
        let old = self.pods.remove(name);
        let uid = pod.as_ref().map(|pod| &pod.stamp.uid);
        let has_gone = old.is_some_and(|old| Some(&old.stamp.uid) != uid);
        if let Some(run) = self.keeper.as_mut().and_then(|keeper| keeper.run.as_mut()) {
            has_gone.then(|| run.observe_pod(name, None, &mut self.work));
            pod.iter().for_each(|pod| run.observe_pod(name, Some(pod), &mut self.work));
        } else if let Some(uid) = uid.filter(|_| self.is_gone) {
            self.work.doomed.push(name.clone(), uid.clone());
        }
        self.pods.extend(pod.map(|pod| (name.clone(), pod)));
    }

    pub fn step(&mut self, snapshot: &Snapshot, commands: &mut Commands, now: Instant) {
        self.work.review(now);
        let Some(keeper) = self.keeper.as_deref_mut() else { return self.sweep() };
        let ledger = keeper.ledger.get_or_insert_with(|| {
            let ledger = Ledger::new(status_of(&keeper.json));
            keeper.command = ledger.notes().command;
            ledger
        });
        if ledger.is_busy() {
            return;
        }
        // The garbage collector is at work, or its objects are to be left as they are.
        if keeper.stamp.deletion_timestamp.is_some() {
            (keeper.run, self.work, *ledger) = Default::default();
            return;
        }
        keeper.take_up_edit(&self.pods, &mut self.work);
        let Keeper { ledger: Some(ledger), run, refusal, command, .. } = keeper else { return };
        let Some(run) = run else {
            return refusal.iter().for_each(|refusal| ledger.want_refusal(refusal, now));
        };
        if let Some((uid, action)) = commands.next_for(&self.key, &self.uid, command)
            && run.lifecycle.status().phase != Phase::Restarting
        {
            run.lifecycle.observe(Input::Command(action), Timestamp::now());
            *command = uid;
        }
        run.step(snapshot, &self.pods, &mut self.work, now);
        let obstacle = self.work.obstacle.clone().or_else(|| run.queue_obstacle(snapshot));
        ledger.want_run(run, command.clone(), obstacle, now);
    }

    /// The garbage collector would do the same, but slowly, and the pods hold costly room.
    fn sweep(&mut self) {
        if self.is_settled() {
            return;
        }
        if !self.is_gone && !self.work.has_chores() {
            self.work.add(Chore::ConfirmGone);
        }
        for name in self.groups.iter().filter(|_| self.is_gone) {
            if !self.swept.contains(name) {
                self.swept.push(name.clone());
                self.work.add(Chore::DeleteGroup(name.clone()));
            }
        }
    }

    /// When it has more to do even if nothing happens.
    pub fn next_alarm(&self, now: Instant) -> Option<Instant> {
        let run = self.run().filter(|_| !self.ledger().is_some_and(Ledger::is_busy));
        let timer = run.and_then(|run| run.lifecycle.next_timer()).map(|time| {
            let wait = Duration::try_from(time.duration_since(Timestamp::now()));
            now + wait.unwrap_or_default().min(LONGEST_WAIT)
        });
        let group = run.and_then(|run| Some(run.expected?.1));
        let writes = [self.ledger().and_then(Ledger::due), self.work.paused_until];
        let writes = writes.into_iter().flatten().filter(|at| *at > now);
        writes.chain([timer, group, self.work.audit_at].into_iter().flatten()).min()
    }

    fn may_work(&self) -> bool {
        !self.ledger().is_some_and(|ledger| ledger.is_binding)
    }

    pub fn has_step(&self, now: Instant) -> bool {
        self.ledger().and_then(Ledger::due).is_some_and(|at| at <= now)
            || (self.may_work() && self.work.has_step(now))
    }

    /// `None` unless its group or its pods are on their way, and nothing has held them up.
    pub fn priority_if_starting(&self, snapshot: &Snapshot) -> Option<Reverse<i32>> {
        let (run, work) = (self.run()?, &self.work);
        let is_waiting = work.has_chores() || run.expected.is_some() || !work.promised.is_empty();
        let has_failed = work.has_failed() || self.ledger().is_some_and(Ledger::has_failed);
        let is_starting = is_waiting && !has_failed && run.lifecycle.status().phase.is_active();
        is_starting.then(|| Reverse(snapshot.priority_of(&run.job().priority_class)))
    }

    /// `None` unless it has a pod to create.
    pub fn precedence(&self, snapshot: &Snapshot, now: Instant) -> Option<Precedence> {
        let job = self.run().filter(|_| self.may_work() && self.work.has_pod(now))?.job();
        Some((Reverse(snapshot.priority_of(&job.priority_class)), job.meta.created))
    }

    pub fn next_step(&mut self, snapshot: &Snapshot, now: Instant) -> Option<(Errand, Call)> {
        if let Some(keeper) = &mut self.keeper
            && let Some(status) = keeper.ledger.as_mut().and_then(|ledger| ledger.take(now))
        {
            let mut job: Value = serde_json::from_slice(&keeper.json).unwrap_or_default();
            (job["status"], keeper.sent) = (status.clone(), keeper.stamp.resource_version.clone());
            let call = Call::Put(JOBS.path(&self.key) + "/status", body(&job));
            return Some((Errand::Status(status), call));
        }
        if !self.may_work() || !self.work.has_step(now) {
            return None;
        }
        if let Some((name, uid)) = self.work.doomed.pop() {
            let pod =
                self.pods.get(&name).filter(|pod| pod.stamp.uid == uid && !pod.seen.deleting)?;
            // Whoever deleted the Job may have just cut its pods loose.
            let version = self.is_gone.then_some(&*pod.stamp.resource_version);
            let path = Resource::of(Kind::Pod).path(&Key::new(&self.key.namespace, &name));
            let call = Call::Delete(path, only(&uid, version));
            return Some((Errand::Delete(name, uid), call));
        }
        let chore = self.work.chores.pop_front()?;
        let call = chore.call(self.key.clone(), self.uid.clone(), self.run(), snapshot)?;
        self.work.current = Some(chore.clone());
        Some((Errand::Chore(chore), call))
    }

    pub fn next_pod(&mut self, snapshot: &Snapshot, now: Instant) -> Option<(Errand, Call)> {
        self.precedence(snapshot, now)?;
        let (slot, ()) = self.work.owed.pop()?;
        let name = self.run()?.lifecycle.expansion().pod_name(slot);
        if snapshot.find_pod(&self.key.namespace, &name).is_some() {
            let message = name_taken(&name);
            self.work.owed.push(slot, ());
            self.work.pause(Some(Obstacle { reason: POD_NAME_TAKEN.name, message }), now);
            return None;
        }
        let path = Resource::of(Kind::Pod).collection(&self.key.namespace);
        let pod = self.run()?.pod(slot, Timestamp::now());
        Some((Errand::Create(slot), Call::Post(path, body(&pod))))
    }

    pub fn written(
        &mut self,
        events: &mut Events,
        errand: Errand,
        result: Result<Bytes, Failure>,
        now: Instant,
    ) {
        match (errand, result) {
            (Errand::Status(status), result) => {
                let news = self.keeper.as_mut().and_then(|own| own.written(status, result, now));
                if let Some((reason, message)) = news {
                    let (key, uid, is_warning) =
                        (self.key.clone(), self.uid.clone(), reason != STOPPED);
                    events.record(Event { kind: JOBS, key, uid, is_warning, reason, message });
                }
            }
            (Errand::Chore(chore), result) => self.chore_ended(chore, result, now),
            (Errand::Create(slot), Err(failure)) if !failure.is(StatusCode::CONFLICT) => {
                if self.work.promised.contains(&slot) {
                    self.work.owed.push(slot, ());
                    self.work.fail(within(failure, &template_field(slot.task)), now);
                }
            }
            (Errand::Create(_), _) => self.work.audit_at = Some(now + WATCH_LAG),
            (Errand::Delete(name, uid), Err(failure)) if !failure.is_outdated() => {
                self.work.doomed.push(name, uid);
                self.work.fail(failure, now);
            }
            (Errand::Delete(..), _) => {}
        }
    }

    fn chore_ended(&mut self, chore: Chore, result: Result<Bytes, Failure>, now: Instant) {
        // The work that it was part of may have been dropped.
        if self.work.current.take_if(|current| *current == chore).is_none() {
            return;
        }
        if let Err(failure) = result {
            match chore {
                Chore::Furnish => self.work.add(chore),
                _ => self.work.chores.push_front(chore),
            }
            return self.work.fail(failure, now);
        }
        if chore == Chore::Furnish {
            self.work.forgive();
        } else if chore == Chore::ConfirmGone {
            self.is_gone = true;
            for (name, pod) in &self.pods {
                self.work.doomed.push(name.clone(), pod.stamp.uid.clone());
            }
        } else if let Some(run) = self.keeper.as_mut().and_then(|keeper| keeper.run.as_mut()) {
            run.finish(&chore, now);
        }
    }
}
