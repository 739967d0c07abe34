//! The actions `allocate` and `backfill`. A job gets its whole gang in one turn, and after that one
//! pod a turn. `backfill` takes only pods that request nothing, and asks no queue.

use std::collections::VecDeque;

use foldhash::HashMap;

use super::agenda::Agenda;
use super::setback::{Setback, Step};
use super::statement::Statement;
use super::trial::{Quota, Trial};
use super::{Decision, Driver, Scheduler, edit};
use crate::ingest::conf::Action;
use crate::sandbox::{Need, Question};
use crate::snapshot::{ClaimKind, JobEntry, JobId, PodId, QueueId, Standing};

/// A job that the action has taken up.
struct Work {
    queue: QueueId,
    /// Its pods in the order to try them. `None` before its first turn.
    pods: Option<VecDeque<PodId>>,
    /// Its gang is complete.
    ready: bool,
}

/// The jobs that one run of the action has yet to finish with.
#[derive(Default)]
struct Round {
    work: HashMap<JobId, Work>,
    /// Gangs of which only a part has nodes. They go before all else, last one first.
    broken: Vec<JobId>,
    within_share: Agenda,
    last_resort: Agenda,
}

impl Scheduler {
    pub(super) fn allocate(&mut self, action: Action, driver: &mut dyn Driver) {
        let mut round = Round::default();
        loop {
            self.take_up_awake(action, &mut round);
            let Some((job, quota)) = self.next_turn(action, &mut round) else { break };
            // A job that is admitted for a hold may need the driver to make its pods first.
            if self.update_hold(Some(job), driver) && driver.wants_pause() {
                break;
            }
            let Some(mut work) = round.work.remove(&job) else { continue };
            let mut trial = Trial::new(job, quota);
            trial.scores = driver.wants_scores(&self.snapshot, job);
            self.policy.take_awaited();
            match self.take_turn_with_claims(action, &mut work, &mut trial) {
                Ok(statement) => {
                    self.commit(job, statement, driver);
                    self.rerank(work.queue, &mut round);
                    if work.pods.as_ref().is_some_and(|pods| !pods.is_empty()) {
                        round.within_share.push(work.queue, job);
                        round.work.insert(job, work);
                    }
                }
                Err(Setback::Deferred) => {
                    round.last_resort.push(work.queue, job);
                    round.work.insert(job, work);
                }
                Err(setback) => self.park(action, job, setback, trial.triggers),
            }
            self.waitlist.note_try(action, job, &self.snapshot);
            self.spread_news();
            if driver.wants_pause() {
                break;
            }
        }
        round.work.into_keys().for_each(|job| self.waitlist.wake_for(action, job));
    }

    fn take_up_awake(&mut self, action: Action, round: &mut Round) {
        let awake = self.waitlist.take_awake(action);
        if awake.is_empty() {
            return;
        }
        let has_pods = |job: &JobEntry| match action {
            Action::Backfill => job.pending_best_effort > 0,
            _ => job.counts.pending > job.pending_best_effort,
        };
        for job in awake {
            let wanted = |entry: &JobEntry| entry.admitted && has_pods(entry);
            let Some(queue) = self.queue_to_try(job, wanted) else {
                self.waitlist.note_try(action, job, &self.snapshot);
                continue;
            };
            if round.work.contains_key(&job) {
                continue;
            }
            round.work.insert(job, Work { queue, pods: None, ready: false });
            if self.is_broken(job) {
                round.broken.push(job);
            } else {
                round.within_share.push(queue, job);
            }
        }
        let jobs = &self.snapshot.jobs;
        round.broken.sort_by_key(|id| {
            let job = &jobs[*id];
            std::cmp::Reverse((
                -i64::from(self.snapshot.job_priority(*id)),
                job.created(),
                &job.namespace,
                &job.name,
            ))
        });
    }

    /// Whether some of a job's pods have nodes, and the plugins need more. A fault shows at its turn.
    pub(super) fn is_broken(&mut self, job: JobId) -> bool {
        self.snapshot.jobs[job].counts.placed > 0
            && self.policy.shortfall(&self.snapshot, job).is_ok_and(|need| need.members > 0)
    }

    fn next_turn(&mut self, action: Action, round: &mut Round) -> Option<(JobId, Quota)> {
        let (snapshot, policy) = (&self.snapshot, &mut self.policy);
        let (job, quota) = (round.broken.pop().map(|job| (job, Quota::BeyondShare)))
            .or_else(|| Some((round.within_share.pop(snapshot, policy)?, Quota::WithinShare)))
            .or_else(|| Some((round.last_resort.pop(snapshot, policy)?, Quota::BeyondShare)))?;
        Some((job, if action == Action::Backfill { Quota::Unasked } else { quota }))
    }

    /// A job may use the room that is kept for it, and a hold that it is allowed to borrow.
    fn take_turn_with_claims(
        &mut self,
        action: Action,
        work: &mut Work,
        trial: &mut Trial,
    ) -> Result<Statement, Setback> {
        let job = trial.job;
        let claims =
            if action == Action::Allocate { self.take_out_claims(trial) } else { Vec::new() };
        let lacked_gang = !claims.is_empty() && self.snapshot.jobs[job].is_below_minimum();
        let mut outcome = self.take_turn(action, work, trial);
        if matches!(outcome, Err(Setback::Nodes(_))) && self.may_borrow(job) {
            let holder = self.reservations.holder;
            outcome = self
                .with_claims_lifted(holder, |scheduler| scheduler.take_turn(action, work, trial));
            trial.triggers.room.iter_mut().for_each(|need| need.borrows = true);
        }
        if !claims.is_empty() {
            let still_needed = match &outcome {
                Ok(_) => !lacked_gang && claims[0].1.kind == ClaimKind::Nominated,
                Err(_) => {
                    claims[0].1.kind == ClaimKind::Reserved || self.awaits_victims(job, &claims)
                }
            };
            // Its own claims hide the room that it waits for.
            trial.triggers.easing |= still_needed;
            self.return_claims(job, claims, still_needed);
        }
        outcome
    }

    fn take_turn(
        &mut self,
        action: Action,
        work: &mut Work,
        trial: &mut Trial,
    ) -> Result<Statement, Setback> {
        let job = trial.job;
        let pods = match &mut work.pods {
            Some(pods) => pods,
            none => {
                // A job that was unfit counts as no demand, which would skew its queue's answer.
                if self.snapshot.jobs[job].unfit {
                    self.judge_fit(job)?;
                }
                self.ask(Step::Validate, Question::Valid(job), &mut trial.triggers)?;
                none.insert(self.pods_in_order(job, action).into())
            }
        };
        let need = if work.ready {
            Need::default()
        } else {
            self.policy.shortfall(&self.snapshot, job)?
        };
        let is_gang = need.members > 0;
        // Beyond its gang, a job's best-effort pods are left to backfill.
        let leave_best_effort = |pods: &mut VecDeque<PodId>, scheduler: &Self| {
            pods.retain(|pod| {
                let pod = &scheduler.snapshot.pods[*pod];
                pod.standing == Standing::Pending
                    && (action == Action::Backfill || !pod.is_best_effort())
            });
        };
        if !is_gang && !std::mem::replace(&mut work.ready, true) {
            leave_best_effort(pods, self);
        }
        let need = if is_gang { need } else { Need { members: 1, roles: Vec::new() } };
        let statement = self.try_pods(trial, pods.make_contiguous(), &need)?;
        if is_gang {
            work.ready = true;
            leave_best_effort(pods, self);
        } else {
            // Pods that were passed over go to the back, so that they are not tried at every turn.
            let mut to_find = statement.len();
            for _ in 0..pods.len() {
                let Some(pod) = pods.pop_front_if(|_| to_find > 0) else { break };
                match self.snapshot.pods[pod].standing {
                    Standing::Pending => pods.push_back(pod),
                    _ => to_find -= 1,
                }
            }
        }
        Ok(statement)
    }

    fn commit(&mut self, job: JobId, statement: Statement, driver: &mut dyn Driver) {
        let placements = statement.commit(edit(&mut self.snapshot));
        self.stop_waiting_for_room(job);
        self.prospects.note_job(job);
        self.evictors.wake(job);
        if self.snapshot.jobs[job].pending_best_effort > 0 {
            self.waitlist.wake_for(Action::Backfill, job);
        }
        driver.decided(&self.snapshot, Decision::Bind(job, placements));
    }

    fn rerank(&mut self, queue: QueueId, round: &mut Round) {
        if round.within_share.has_rivals() || round.last_resort.has_rivals() {
            for moved in
                self.policy.queues_moved_by(&self.snapshot, queue).into_iter().chain([queue])
            {
                round.within_share.rerank(moved);
                round.last_resort.rerank(moved);
            }
        }
    }
}
