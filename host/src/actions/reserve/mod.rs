//! Holds nodes for one waiting job at a time, as they free up, so that small jobs cannot starve a
//! large one. A plugin says for whom and for how long.

mod lending;
mod nodes;
mod records;

use std::collections::BTreeSet;

use jiff::SignedDuration;

pub use records::Reservations;

use super::agenda::Rank;
use super::setback::{Obstacle, Setback, Step};
use super::{Driver, Scheduler};
use crate::ingest::objects::GroupPhase;
use crate::sandbox::{HoldClaim, Items};
use crate::snapshot::{ClaimKind, JobId, News};

/// Planning a hold looks at every pod, and is in vain if the job then starts in its turn anyway. So
/// unless another job is about to go first, the line is looked through at most this often.
const LOOK_INTERVAL: SignedDuration = SignedDuration::from_mins(5);

/// How many jobs are tried in one look. Those that have no placement are left out of the next.
const LONGEST_LOOK: usize = 64;

impl Scheduler {
    /// Notes whether what holds a job's gang is lack of room alone.
    pub(super) fn note_setback(&mut self, job: JobId, setback: &Setback) {
        if self.policy.hold_plugin().is_none() {
            return;
        }
        let entry = &self.snapshot.jobs[job];
        let lacks_room = match setback {
            Setback::Nodes(_) => true,
            Setback::Refused(Step::Enqueue | Step::Queue, objection) => {
                objection.refusal.more_nodes_help
            }
            _ => false,
        };
        let lacks_pods =
            matches!(setback, Setback::Members { .. } | Setback::Refused(Step::Validate, _));
        if lacks_pods && self.reservations.holder == Some(job) && entry.claims == 0 {
            // It was admitted for the hold, and its controller is still making its pods.
            return;
        }
        let broken = entry.is_partly_bound();
        let lacks_gang = entry.is_below_minimum() || entry.counts.ready() == 0;
        if !lacks_room || !lacks_gang || (entry.unfit && !broken) || entry.counts.nominated > 0 {
            return self.stop_waiting_for_room(job);
        }
        let known = self.reservations.records.contains_key(&job);
        let history = &mut self.reservations.records.entry(job).or_default().history;
        if !known || broken != history.broken_at.is_some() {
            history.broken_at = broken.then_some(self.snapshot.now);
            self.reservations.due.insert(job);
        }
    }

    pub(super) fn stop_waiting_for_room(&mut self, job: JobId) {
        if self.reservations.withdraw(job).is_some() {
            self.end_hold_of(job);
            let all = &mut self.reservations;
            all.records.remove(&job);
            all.with_nodes.remove(&job);
            all.due.remove(&job);
        }
    }

    /// Forgets the waiting jobs that are gone, or that no action would try.
    pub(super) fn forget_idle_waiters(&mut self, news: &News) {
        let records = &self.reservations.records;
        let mut idle: Vec<JobId> = match news.upheaval {
            true => records.keys().copied().collect(),
            false => news.jobs.iter().copied().filter(|job| records.contains_key(job)).collect(),
        };
        idle.retain(|job| {
            self.snapshot.jobs.get(*job).is_none_or(|entry| {
                Obstacle::of_job(&self.snapshot, entry).is_some()
                    || entry.phase() == GroupPhase::Completed
                    || (entry.admitted && entry.counts.pending == 0)
            })
        });
        idle.into_iter().for_each(|job| self.stop_waiting_for_room(job));
    }

    fn end_hold_of(&mut self, job: JobId) {
        if self.reservations.holder.take_if(|holder| *holder == job).is_some() {
            (self.reservations.outdated, self.reservations.open) = (false, true);
            self.release_claims(job, ClaimKind::Reserved);
        }
    }

    /// Asks about the jobs whose standing may have changed, and gives the hold to the first in line.
    /// `next` is the job whose turn is about to come. Says whether there was anything to do.
    pub(super) fn update_hold(&mut self, next: Option<JobId>, driver: &mut dyn Driver) -> bool {
        let now = self.snapshot.now;
        let all = &mut self.reservations;
        all.due.extend(
            all.timers.iter().take_while(|(moment, _)| *moment <= now).map(|(_, job)| *job),
        );
        let must_look =
            |all: &Reservations| all.look_due().is_some_and(|due| next.is_some() || due <= now);
        if !all.have_work() && !must_look(all) {
            return false;
        }
        let mut lapsed = false;
        while let Some(job) = self.reservations.due.pop_first() {
            lapsed |= self.review_claim(job);
        }
        // Others get their chance at the room, and a hold gains nothing until a pod ends anyway.
        self.reservations.open &= !lapsed;
        if let Some(holder) =
            self.reservations.holder.filter(|_| std::mem::take(&mut self.reservations.outdated))
        {
            self.hold_for(holder, driver);
        }
        if must_look(&self.reservations) {
            let mut line = self.line_up();
            let mut job = line.next();
            while let Some(first) =
                job.filter(|first| Some(*first) != next && self.reservations.holder.is_none())
            {
                self.reservations.next_look = now.checked_add(LOOK_INTERVAL).unwrap_or(now);
                self.hold_for(first, driver);
                job = line.next();
            }
            self.reservations.open = job.is_some();
        }
        self.spread_news();
        true
    }

    /// Says whether the job's hold has lapsed.
    fn review_claim(&mut self, job: JobId) -> bool {
        let Some(history) = self.reservations.withdraw(job).map(|record| record.history) else {
            return false;
        };
        self.policy.take_awaited();
        let claim = self.policy.wants_hold(&self.snapshot, job, history);
        let timer = self.policy.take_awaited();
        let queue = self.snapshot.jobs[job].queue.filter(|_| claim != HoldClaim::No);
        let place = queue.map(|queue| (queue, self.rank(job)));
        let all = &mut self.reservations;
        all.timers.extend(timer.map(|moment| (moment, job)));
        if let Some((queue, rank)) = &place {
            all.line.entry(*queue).or_default().insert(rank.clone());
            all.urgent.extend((claim == HoldClaim::Urgent).then(|| rank.clone()));
        }
        let record = all.records.entry(job).or_default();
        let before = std::mem::replace(&mut record.claim, claim);
        (record.place, record.timer) = (place, timer);
        all.open |= claim > before;
        if claim == HoldClaim::Urgent {
            all.next_look = self.snapshot.now;
        }
        let Some(holder) = all.holder else { return false };
        let standing =
            |job: JobId| (self.reservations.records[&job].claim, self.snapshot.job_priority(job));
        let (lapses, is_overtaken) =
            (holder == job && claim < before, claim > before && standing(job) > standing(holder));
        if lapses || is_overtaken {
            self.end_hold_of(holder);
        }
        if is_overtaken {
            self.forget_hold(holder);
        }
        lapses && claim == HoldClaim::No
    }

    fn forget_hold(&mut self, job: JobId) {
        self.reservations.with_nodes.remove(&job);
        self.reservations.records.entry(job).and_modify(|record| {
            record.nodes.clear();
            record.history.gained_at = None;
        });
    }

    /// The jobs that may have a hold, first one first.
    fn line_up(&mut self) -> impl Iterator<Item = JobId> + use<> {
        let (all, now) = (&self.reservations, self.snapshot.now);
        let queues: Vec<u32> = all.line.keys().map(|queue| queue.0).collect();
        let keys = self.policy.sort_keys(&self.snapshot, Items::Queues, &queues);
        let ranks = all
            .line
            .keys()
            .zip(keys)
            .map(|(queue, key)| Rank::of_queue(&self.snapshot, *queue, key));
        let lanes =
            ranks.collect::<BTreeSet<_>>().into_iter().flat_map(|queue| &all.line[&queue.id]);
        let in_turn = lanes.filter(|rank| !all.urgent.contains(rank));
        let jobs = all.urgent.iter().chain(in_turn).map(|rank| rank.id);
        let is_in = |job: &JobId| all.records[job].left_out_until.is_none_or(|until| until <= now);
        jobs.filter(is_in).take(LONGEST_LOOK).collect::<Vec<_>>().into_iter()
    }
}
