//! Holds nodes for one waiting job at a time, as they free up, so that small jobs cannot starve a
//! large one. A plugin says for whom and for how long.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use jiff::{SignedDuration, Timestamp};

use super::agenda::Rank;
use super::eviction::Ending;
use super::hold::{Hold, Obstacle, Step};
use super::members::Lack;
use super::room::Vacancies;
use super::waitlist::Triggers;
use super::{Driver, Placement, Scheduler, edit};
use crate::ingest::conf::Action;
use crate::ingest::objects::GroupPhase;
use crate::sandbox::{HoldClaim, Items, Question, Waiter};
use crate::snapshot::{Claim, ClaimKind, JobId, News, NodeId, PodEntry, QueueId, Snapshot, Totals};

/// How long a job for which no hold could be found is left out, unless it or a node changes.
const RETRY_DELAY: SignedDuration = SignedDuration::from_mins(5);

/// Planning a hold looks at every pod, and is in vain if the job then starts in its turn anyway. So
/// unless another job is about to go first, the line is looked through at most this often.
const LOOK_INTERVAL: SignedDuration = SignedDuration::from_mins(5);

/// How many jobs are tried in one look. Those that have no placement are left out of the next.
const LONGEST_LOOK: usize = 64;

/// A job whose gang lacks only room.
#[derive(Debug, Default)]
struct Record {
    history: Waiter,
    claim: HoldClaim,
    /// Where it stands in line, if it has a claim.
    place: Option<(QueueId, Rank<JobId>)>,
    timer: Option<Timestamp>,
    /// The nodes of its hold, or of the one that lapsed.
    nodes: HashSet<NodeId>,
    left_out_until: Option<Timestamp>,
}

#[derive(Debug, Default)]
pub struct Reservations {
    records: HashMap<JobId, Record>,
    /// The jobs to ask the plugin about.
    due: BTreeSet<JobId>,
    timers: BTreeSet<(Timestamp, JobId)>,
    line: BTreeMap<QueueId, BTreeSet<Rank<JobId>>>,
    urgent: BTreeSet<Rank<JobId>>,
    /// The jobs whose records name nodes.
    with_nodes: HashSet<JobId>,
    pub holder: Option<JobId>,
    /// The holder's nodes must be found again.
    outdated: bool,
    /// The line is worth looking through.
    open: bool,
    next_look: Timestamp,
    ending: Ending,
}

impl Reservations {
    pub fn have_work(&self) -> bool {
        !self.due.is_empty() || self.outdated
    }

    pub fn next_timer(&self) -> Option<Timestamp> {
        self.timers.first().map(|(moment, _)| *moment).into_iter().chain(self.look_due()).min()
    }

    pub fn hear(&mut self, news: &News, now: Timestamp) {
        self.ending.hear(news);
        self.open |= !news.vacated.is_empty() || news.upheaval;
        self.outdated |=
            self.holder.is_some_and(|holder| news.upheaval || news.jobs.contains(&holder));
        for job in &news.jobs {
            self.records.entry(*job).and_modify(|record| record.left_out_until = None);
        }
        if news.upheaval {
            self.records.values_mut().for_each(|record| record.left_out_until = None);
        }
        for job in self.with_nodes.iter().take_while(|_| !news.vacated.is_empty()) {
            let record = self.records.get_mut(job);
            if let Some(record) =
                record.filter(|record| news.vacated.iter().any(|node| record.nodes.contains(node)))
            {
                record.history.gained_at = Some(now);
                self.due.insert(*job);
            }
        }
    }

    /// When the line should be looked through, if nothing forces that sooner.
    fn look_due(&self) -> Option<Timestamp> {
        (self.open && self.holder.is_none() && !self.line.is_empty()).then_some(self.next_look)
    }

    /// Takes a job out of the line and of the timers.
    fn withdraw(&mut self, job: JobId) -> Option<&mut Record> {
        let record = self.records.get_mut(&job)?;
        record.timer.take().into_iter().for_each(|moment| _ = self.timers.remove(&(moment, job)));
        if let Some((queue, rank)) = record.place.take() {
            self.urgent.remove(&rank);
            if self.line.get_mut(&queue).is_some_and(|lane| lane.remove(&rank) && lane.is_empty()) {
                self.line.remove(&queue);
            }
        }
        Some(record)
    }
}

impl Scheduler {
    /// Notes whether what holds a job's gang is lack of room alone.
    pub(super) fn note_hold(&mut self, job: JobId, hold: &Hold) {
        if self.policy.hold_plugin().is_none() {
            return;
        }
        let entry = &self.snapshot.jobs[job];
        let lacks_room = match hold {
            Hold::Nodes(_) => true,
            Hold::Refused(Step::Enqueue | Step::Queue, objection) => {
                objection.refusal.more_nodes_help
            }
            _ => false,
        };
        let lacks_pods = matches!(hold, Hold::Members { .. } | Hold::Refused(Step::Validate, _));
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

    /// Makes `job` the holder if nodes can be found for it. One that is not admitted is admitted first.
    fn hold_for(&mut self, job: JobId, driver: &mut dyn Driver) {
        let (now, was_holder) = (self.snapshot.now, self.reservations.holder.take().is_some());
        self.release_claims(job, ClaimKind::Reserved);
        let placements = self.find_hold(job, driver).unwrap_or_default();
        let Some(record) = self.reservations.records.get_mut(&job) else { return };
        let Some(placements) = placements else {
            record.left_out_until = now.checked_add(RETRY_DELAY).ok();
            self.reservations.open |= was_holder;
            return self.forget_hold(job);
        };
        record.nodes = placements.iter().map(|placement| placement.node).collect();
        record.history.gained_at = record.history.gained_at.filter(|_| was_holder).or(Some(now));
        self.reservations.holder = Some(job);
        self.reservations.with_nodes.insert(job);
        self.reservations.due.insert(job);
        for Placement { pod, node, picks, .. } in placements {
            edit(&mut self.snapshot)
                .set_claim(pod, Some(Claim { node, kind: ClaimKind::Reserved, picks }));
        }
        self.waitlist.wake(job);
        let (snapshot, held) = (&self.snapshot, &self.reservations.records[&job].nodes);
        let (expected, held) =
            (last_deadline(snapshot, held), Vec::from_iter(held.iter().copied()));
        self.waitlist.room_lines.lend(Vacancies::new(&snapshot.nodes, &held), |borrower| {
            !held.is_empty() && self.policy.may_borrow(snapshot, job, expected, borrower)
        });
    }

    /// No placements at all, as opposed to `None`, mean that the job's pods have yet to be made.
    fn find_hold(
        &mut self,
        job: JobId,
        driver: &mut dyn Driver,
    ) -> Result<Option<Vec<Placement>>, Hold> {
        if !self.snapshot.jobs[job].admitted {
            self.lacks_only_room_to_enqueue(job)?;
            self.admit(job, driver);
        }
        edit(&mut self.snapshot).waive_quota(job);
        let pods = self.pods_in_order(job, Action::Allocate);
        let mut need = self.policy.shortfall(&self.snapshot, job)?;
        need.members = need.members.max(1);
        if Lack::of(&need).pick(&self.snapshot, &pods).is_none() {
            return Ok(Some(Vec::new()).filter(|_| self.snapshot.jobs[job].counts.ready() == 0));
        }
        let Some(lasting) = self.policy.lasting_owners(&self.snapshot) else { return Ok(None) };
        let offers = self.reservations.ending.offers(&self.snapshot, lasting);
        let in_part = self.reservations.records[&job].claim == HoldClaim::Urgent;
        let plan = self.plan(job, (&pods, &need), &offers, None, in_part)?;
        Ok((plan.complete || (in_part && !plan.placements.is_empty())).then_some(plan.placements))
    }

    /// The first refusal may hide another, such as a queue's capability, that room would not lift.
    fn lacks_only_room_to_enqueue(&mut self, job: JobId) -> Result<(), Hold> {
        let (entry, size) = (&self.snapshot.jobs[job], &self.snapshot.nodes.capacity.allocatable);
        let fits =
            entry.minimum.iter().all(|(resource, value)| i128::from(value) <= size.get(resource));
        let mut sums = self.snapshot.sums(entry.queue.filter(|_| fits).ok_or(Hold::Nodes(None))?);
        (sums.cluster_requested, sums.cluster_held) = (Totals::default(), Totals::default());
        let question = Question::Enqueueable(job);
        match self.supposing(sums, |scheduler| {
            scheduler.ask(Step::Enqueue, question, &mut Triggers::default())
        }) {
            Err(Hold::Refused(_, objection)) if objection.refusal.more_nodes_help => Ok(()),
            answer => answer.map(drop),
        }
    }

    /// Whether another job's hold is one that this job may use.
    pub(super) fn may_borrow(&mut self, borrower: JobId) -> bool {
        let Some(holder) = self.reservations.holder.filter(|holder| *holder != borrower) else {
            return false;
        };
        let expected = last_deadline(&self.snapshot, &self.reservations.records[&holder].nodes);
        self.snapshot.jobs[holder].claims > 0
            && self.policy.may_borrow(&self.snapshot, holder, expected, borrower)
    }

    /// Whether room that is freed on a node would go to the holder.
    pub(super) fn is_held(&self, node: NodeId) -> bool {
        self.reservations.holder.is_some_and(|holder| {
            self.snapshot.jobs[holder].claims > 0
                && self.reservations.records[&holder].nodes.contains(&node)
        })
    }

    /// Runs `work` without the hold, if that is the job's own or one that it may use.
    pub(super) fn with_hold_lifted_for<T>(
        &mut self,
        job: JobId,
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let holder =
            self.reservations.holder.filter(|holder| *holder == job || self.may_borrow(job));
        self.with_claims_lifted(holder, work)
    }

    pub(super) fn with_claims_lifted<T>(
        &mut self,
        job: Option<JobId>,
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let claims = job.map(|job| self.snapshot.claims_of(job)).unwrap_or_default();
        claims.iter().for_each(|(pod, _)| edit(&mut self.snapshot).set_claim(*pod, None));
        let outcome = work(self);
        claims
            .into_iter()
            .for_each(|(pod, claim)| edit(&mut self.snapshot).set_claim(pod, Some(claim)));
        outcome
    }
}

/// When the last of the pods on these nodes that has a deadline must end.
fn last_deadline(snapshot: &Snapshot, nodes: &HashSet<NodeId>) -> Option<Timestamp> {
    let pods =
        nodes.iter().filter_map(|node| snapshot.nodes.table.get(*node)).flat_map(|node| &node.pods);
    let deadline = |pod: &PodEntry| {
        pod.since?.checked_add(SignedDuration::from_secs(pod.object.spec.deadline_seconds?)).ok()
    };
    pods.filter_map(|pod| deadline(&snapshot.pods[*pod])).max()
}
