//! Which jobs are worth a try, and what would make the others so.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use jiff::{SignedDuration, Timestamp};

use super::backlog::{Backlog, Lacking};
use super::room::{RoomLines, RoomNeed, Vacancies};
use crate::ingest::conf::Action;
use crate::policy::Watch;
use crate::sandbox::Fault;
use crate::snapshot::{Amounts, GroupId, JobId, News, Snapshot, Stamp};

/// What wakes a job, besides a change of its own and an upheaval.
#[derive(Debug, Default)]
pub struct Triggers {
    /// Demand falling, or any room being released.
    pub easing: bool,
    /// So much of one resource being released, or no longer asked for. See [`Backlog`].
    pub lacking: Vec<Lacking>,
    /// So much room being released.
    pub room: Option<RoomNeed>,
    pub watch: Watch,
    /// A search ran out of effort, so the job may have a placement all the same.
    pub gave_up: bool,
}

impl Triggers {
    pub fn need_room(&mut self, request: &Amounts, pods: u32) {
        let new = || RoomNeed { request: request.clone(), pods, borrows: false };
        let need = self.room.get_or_insert_with(new);
        need.request.lower_to(request);
        need.pods = need.pods.min(pods);
    }

    pub fn wait_until(&mut self, moment: Option<Timestamp>) {
        self.watch.until = self.watch.until.into_iter().chain(moment).min();
    }
}

/// A job that a fault holds. Only its timer and its own changes wake it.
#[derive(Debug)]
struct BackOff {
    fault: Fault,
    attempts: u32,
    holding: bool,
}

/// What a sleeping job is filed under, besides its id.
#[derive(Debug, Default)]
struct Filed {
    groups: Vec<GroupId>,
    timers: Vec<Timestamp>,
    gave_up: bool,
}

/// The jobs of some actions.
#[derive(Debug, Default)]
pub struct Waitlist {
    awake: Vec<(Action, HashSet<JobId>)>,
    asleep: HashMap<JobId, Filed>,
    on_anything: HashSet<JobId>,
    on_easing: HashSet<JobId>,
    pub backlog: Backlog,
    pub room_lines: RoomLines,
    /// The jobs that wait for room, but can keep no place in a line.
    on_room: HashMap<JobId, Amounts>,
    /// These are in `on_room` too.
    on_fills: HashSet<JobId>,
    on_group: HashMap<GroupId, HashSet<JobId>>,
    timers: BTreeSet<(Timestamp, JobId)>,
    back_offs: HashMap<JobId, BackOff>,
    /// The job's revision and the nodes' shapes when it was last judged fit or unfit.
    pub fit_judged: HashMap<JobId, (Stamp, Stamp)>,
    /// The jobs woken since a driver last asked.
    pub woken: HashSet<JobId>,
}

impl Waitlist {
    pub fn new(actions: impl Iterator<Item = Action>) -> Self {
        let mut awake: Vec<_> = actions.map(|action| (action, HashSet::default())).collect();
        awake.sort_by_key(|(action, _)| *action);
        awake.dedup_by_key(|(action, _)| *action);
        Self { awake, ..Self::default() }
    }

    fn awake_for(&mut self, action: Action) -> Option<&mut HashSet<JobId>> {
        self.awake.iter_mut().find(|(own, _)| *own == action).map(|(_, jobs)| jobs)
    }

    pub fn has_awake(&self) -> bool {
        self.awake.iter().any(|(_, jobs)| !jobs.is_empty())
    }

    /// Whether allocate may yet try a job, with no further change.
    pub fn awaits_allocate(&self, job: JobId) -> bool {
        self.awake.iter().any(|(own, jobs)| *own == Action::Allocate && jobs.contains(&job))
            || self.room_lines.is_moving_for(job)
    }

    /// The jobs that this action should look at, in no particular order.
    pub fn take_awake(&mut self, action: Action) -> HashSet<JobId> {
        self.awake_for(action).map(std::mem::take).unwrap_or_default()
    }

    /// Has one action look at a job, and leaves its triggers as they are.
    pub fn wake_for(&mut self, action: Action, job: JobId) {
        self.awake_for(action).into_iter().for_each(|jobs| _ = jobs.insert(job));
    }

    pub fn wake(&mut self, job: JobId) {
        self.unfile(job);
        self.woken.insert(job);
        self.awake.iter_mut().for_each(|(_, jobs)| _ = jobs.insert(job));
    }

    /// Every job that an action takes from here must be reported, unless it is put back awake.
    pub fn note_try(&mut self, action: Action, job: JobId, snapshot: &Snapshot) {
        if let Some(next) = self.backlog.follow(action, job) {
            self.wake(next);
        }
        if action == Action::Allocate
            && let Some(next) = self.room_lines.follow(job, &snapshot.nodes)
        {
            self.wake(next);
        }
    }

    pub fn next_timer(&self) -> Option<Timestamp> {
        self.timers.first().map(|(moment, _)| *moment)
    }

    pub fn wake_due(&mut self, now: Timestamp) {
        while let Some(&(_, job)) = self.timers.first().filter(|(moment, _)| *moment <= now) {
            self.wake(job);
        }
    }

    /// Adds to whatever another action has left the job waiting for.
    pub fn sleep(&mut self, job: JobId, triggers: Triggers) {
        let Triggers { easing, room, watch, .. } = triggers;
        let Filed { groups, timers, gave_up } = self.asleep.entry(job).or_default();
        *gave_up |= triggers.gave_up;
        for group in watch.groups {
            self.on_group.entry(group).or_default().insert(job);
            groups.push(group);
        }
        self.timers.extend(watch.until.map(|moment| (moment, job)));
        timers.extend(watch.until);
        self.on_anything.extend(watch.anything.then_some(job));
        self.on_easing.extend(easing.then_some(job));
        if let Some(RoomNeed { request: room, .. }) = room {
            self.on_room.entry(job).and_modify(|own| own.lower_to(&room)).or_insert(room);
            self.on_fills.extend(watch.fills.then_some(job));
        }
    }

    /// Holds a job after a fault. It is tried again later each time, and at most `retries` times.
    pub fn back_off(
        &mut self,
        job: JobId,
        fault: Fault,
        snapshot: &Snapshot,
        retries: Option<u32>,
    ) {
        self.unfile(job);
        for at in 0..self.awake.len() {
            self.awake[at].1.remove(&job);
            self.note_try(self.awake[at].0, job, snapshot);
        }
        let attempts = self.back_offs.get(&job).map_or(0, |earlier| earlier.attempts);
        // Longer than a hook's rest, so that jobs which were not even asked about go first.
        let delay = SignedDuration::from_secs(5 << attempts.min(7));
        let retry = fault.resting_until.or(snapshot.now.checked_add(delay).ok());
        let mut triggers = Triggers::default();
        triggers.wait_until(retry.filter(|_| retries.is_none_or(|retries| attempts < retries)));
        self.sleep(job, triggers);
        self.back_offs.insert(job, BackOff { fault, attempts: attempts + 1, holding: true });
    }

    /// The fault that holds a job now.
    pub fn fault(&self, job: JobId) -> Option<&Fault> {
        self.back_offs.get(&job).filter(|back_off| back_off.holding).map(|back_off| &back_off.fault)
    }

    pub fn hear(&mut self, news: &News, snapshot: &Snapshot) {
        for &job in &news.jobs {
            self.back_offs.remove(&job);
            self.fit_judged.remove(&job);
            self.wake(job);
        }
        let mut woken: Vec<JobId> = Vec::new();
        if news.upheaval {
            woken.extend(self.asleep.keys().filter(|job| self.fault(**job).is_none()));
        } else {
            woken.extend(&self.on_anything);
            woken.extend(self.on_easing.iter().take_while(|_| news.eased));
            if news.eased {
                woken.extend(self.backlog.send_scouts(&snapshot.eased));
            }
            woken.extend(news.groups.iter().filter_map(|group| self.on_group.get(group)).flatten());
            let mut released: Vec<_> = news.released().collect();
            if !released.is_empty() {
                released.sort_unstable();
                released.dedup();
                woken.extend(self.room_lines.send_scouts(&released, &snapshot.nodes));
                let mut vacancies = Vacancies::new(&snapshot.nodes, &released);
                let helped = self.on_room.iter().filter(|(_, room)| vacancies.fit(room));
                woken.extend(helped.map(|(job, _)| job));
            }
            let mut filled = Vacancies::new(&snapshot.nodes, &news.filled);
            woken.extend(self.on_fills.iter().filter(|job| filled.fit(&self.on_room[*job])));
        }
        woken.into_iter().for_each(|job| self.wake(job));
    }

    /// Wakes each job that is sure to fail again, to check that it does. One whose search gave up is
    /// left, since any change at all might lead that search elsewhere.
    pub fn wake_for_checking(&mut self) {
        let sure =
            self.asleep.iter().filter(|(job, filed)| !filed.gave_up && self.fault(**job).is_none());
        let sure: Vec<JobId> = sure.map(|(job, _)| *job).collect();
        sure.into_iter().for_each(|job| self.wake(job));
    }

    fn unfile(&mut self, job: JobId) {
        let Some(Filed { groups, timers, .. }) = self.asleep.remove(&job) else { return };
        self.backlog.leave(job);
        self.room_lines.leave(job);
        for group in groups {
            let waiters = self.on_group.entry(group).or_default();
            waiters.remove(&job);
            if waiters.is_empty() {
                self.on_group.remove(&group);
            }
        }
        timers.into_iter().for_each(|moment| _ = self.timers.remove(&(moment, job)));
        self.on_anything.remove(&job);
        self.on_easing.remove(&job);
        self.on_room.remove(&job);
        self.on_fills.remove(&job);
        self.back_offs.entry(job).and_modify(|back_off| back_off.holding = false);
    }
}
