//! The actions `preempt`, `reclaim`, `gangpreempt` and `gangreclaim`.

use super::Scope;
use super::prospect::Hopeful;
use crate::actions::agenda::Agenda;
use crate::actions::members::Lack;
use crate::actions::setback::{Setback, Step};
use crate::actions::waitlist::Triggers;
use crate::actions::{Driver, Scheduler};
use crate::ingest::conf::Action;
use crate::sandbox::{Need, Purpose, Question};
use crate::snapshot::{ClaimKind, JobId, PodId};

impl Scheduler {
    pub(in crate::actions) fn evict(&mut self, action: Action, driver: &mut dyn Driver) {
        let (scope, mut agenda, mut left) =
            (Scope::of(action, &self.sparing_gangs), Agenda::default(), Vec::new());
        self.review_prospects();
        for job in self.evictors.take_awake(action) {
            let waits = self
                .snapshot
                .jobs
                .get(job)
                .is_some_and(|job| job.admitted && job.counts.pending > 0);
            match self.queue_to_try(job, |_| waits).filter(|_| self.evictors.fault(job).is_none()) {
                Some(queue) => agenda.push(queue, job),
                None => {
                    // So that an upheaval wakes it.
                    if waits {
                        self.evictors.sleep(job, Triggers::default());
                    }
                    self.evictors.note_try(action, job, &self.snapshot);
                }
            }
        }
        while let Some(job) = agenda.pop(&self.snapshot, &mut self.policy) {
            // Evicting is the last resort, so allocate must have had its try.
            if !left.is_empty() || self.waitlist.awaits_allocate(job) || driver.wants_pause() {
                left.push(job);
                continue;
            }
            let mut triggers = Triggers::default();
            self.policy.take_awaited();
            match self.evict_for(job, scope, &mut triggers, driver) {
                Ok(true) => {
                    self.spread_news();
                    if let Some(queue) = self.snapshot.jobs[job].queue {
                        agenda.rerank(queue);
                        agenda.push(queue, job);
                    }
                }
                Err(Setback::Fault(fault)) => {
                    self.evictors.back_off(job, fault, &self.snapshot, self.options.fault_retries)
                }
                _ => {
                    triggers.wait_until(self.policy.take_awaited());
                    self.sleep(action, job, triggers);
                }
            }
            self.evictors.note_try(action, job, &self.snapshot);
        }
        left.into_iter().for_each(|job| self.evictors.wake_for(action, job));
    }

    /// Says whether it made room for some of the job's pods.
    fn evict_for(
        &mut self,
        job: JobId,
        scope: Scope,
        triggers: &mut Triggers,
        driver: &mut dyn Driver,
    ) -> Result<bool, Setback> {
        if self.snapshot.jobs[job].unfit || !self.policy.starving(&self.snapshot, job)? {
            return Ok(false);
        }
        self.ask(Step::Validate, Question::Valid(job), triggers)?;
        let need = self.policy.shortfall(&self.snapshot, job)?;
        if need.members > 0 && self.snapshot.jobs[job].counts.nominated > 0 {
            let nominated: Vec<PodId> =
                self.snapshot.claims_of(job).into_iter().map(|(pod, _)| pod).collect();
            if Lack::of(&need).pick(&self.snapshot, &nominated).is_some() {
                return Ok(false);
            }
            // What was planned for a part of the gang is planned again, at no cost, for the whole.
            self.drop_nomination(job);
        }
        let need = Need { members: need.members.max(1), ..need };
        let mut pods = self.pods_in_order(job, Action::Allocate);
        pods.retain(|pod| {
            self.snapshot.pods[*pod].claim.is_none_or(|claim| claim.kind == ClaimKind::Reserved)
        });
        let picked = Lack::of(&need)
            .pick(&self.snapshot, &pods)
            .filter(|picked| self.may_preempt(job, picked));
        let Some(picked) = picked else { return Ok(false) };
        let ask = self.snapshot.total_request(picked.into_iter());
        if scope.purpose == Purpose::Reclaim {
            self.ask(Step::Queue, Question::MayReclaim(job, &ask), triggers)?;
        }
        let mut afresh = false;
        loop {
            let outlook = self.offers_for(scope, job, afresh)?;
            let plan = self.with_hold_lifted_for(job, |scheduler| {
                scheduler.plan(job, (&pods, &need), &outlook.offers, Some(scope), false)
            })?;
            if plan.complete {
                // With nobody to wait for, what holds the job is something that evicting cannot lift.
                let evicts = !plan.awaited.is_empty();
                if evicts {
                    self.nominate(job, scope.action, plan, driver);
                }
                return Ok(evicts);
            }
            if outlook.is_final || std::mem::replace(&mut afresh, true) {
                let hopeful = Hopeful::Unplaced {
                    request: self.snapshot.least_request(pods.iter().copied()).unwrap_or_default(),
                    missing: plan.missing,
                    stopped_by: plan.stopped_by,
                };
                self.prospects.wait(outlook.cohort, job, hopeful);
                return Ok(false);
            }
        }
    }

    /// Whether `preemptionPolicy` lets these pods of a job evict others.
    pub(super) fn may_preempt(&self, job: JobId, pods: &[PodId]) -> bool {
        let snapshot = &self.snapshot;
        let mut specs = pods.iter().map(|pod| &snapshot.pods[*pod].object.spec);
        !snapshot.jobs[job].group.iter().any(|group| snapshot.never_preempts(&group.priority_class))
            && !specs.any(|spec| {
                spec.never_preempts
                    || (!spec.priority_class.is_empty()
                        && snapshot.never_preempts(&spec.priority_class))
            })
    }
}
