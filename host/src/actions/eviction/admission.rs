//! A Volcano Job has no pods until it is admitted, so it could never evict. Enqueue therefore
//! counts the room that it could win as free.

use super::Scope;
use super::prospect::Hopeful;
use super::prospects::Outlook;
use crate::actions::setback::{Setback, Step};
use crate::actions::waitlist::Triggers;
use crate::actions::{Scheduler, edit};
use crate::sandbox::{Purpose, Question};
use crate::snapshot::{JobId, PODS, PodId, Sums, Totals};

impl Scheduler {
    /// Whether a job that enqueue has refused would pass with all that is offered to it gone.
    pub(in crate::actions) fn could_win_room(
        &mut self,
        job: JobId,
        triggers: &mut Triggers,
    ) -> Result<bool, Setback> {
        let entry = &self.snapshot.jobs[job];
        let evicting: Vec<_> =
            self.actions.iter().copied().filter(|action| action.evicts()).collect();
        let Some(queue) = entry.queue.filter(|_| !evicting.is_empty() && !entry.unfit) else {
            return Ok(false);
        };
        let pods: Vec<PodId> = entry.pending_pods.iter().copied().collect();
        let mut ask = Totals::default();
        ask.add(1, entry.unmet_minimum());
        if !self.may_preempt(job, &pods) {
            return Ok(false);
        }
        // Only its first try pays for a thorough survey.
        let afresh = !self.waitlist.fit_judged.contains_key(&job);
        for action in evicting {
            let scope = Scope::of(action, &self.sparing_gangs);
            if scope.purpose == Purpose::Reclaim {
                let question = Question::MayReclaim(job, &ask);
                let presuming = self.presumes_demand(scope, job);
                if !passed(self.with_demand(job, presuming, |scheduler| {
                    scheduler.ask(Step::Enqueue, question, triggers)
                }))? {
                    continue;
                }
            }
            let Outlook { cohort, offers, .. } = match self.offers_as_they_stand(scope, job) {
                Some(outlook) if !afresh => outlook,
                _ => self.offers_for(scope, job, afresh)?,
            };
            if offers.total.iter().next().is_some() {
                let mut sums = self.snapshot.sums(queue);
                sums.cluster_requested.add(-1, offers.total.iter());
                if scope.purpose == Purpose::Preempt {
                    // Pods beyond their jobs' minimums count as free already, and are the first offered.
                    let elastic = offers
                        .total
                        .iter()
                        .map(|(resource, value)| (resource, value.min(sums.elastic.get(resource))));
                    let elastic: Vec<_> = elastic.collect();
                    sums.elastic.add(-1, elastic.into_iter());
                    sums.allocated.add(-1, offers.total.iter());
                    sums.pending.add(1, offers.total.iter());
                }
                if passed(self.supposing(sums, |scheduler| {
                    scheduler.ask(Step::Enqueue, Question::Enqueueable(job), triggers)
                }))? {
                    return Ok(true);
                }
            }
            // Room that is released wakes it by its refusal. A thorough survey wakes it from here.
            self.prospects.wait(cohort, job, Hopeful::Unadmitted(offers.total.clone()));
        }
        Ok(false)
    }

    /// A job with no pods yet is no demand, so its queue would have no share to reclaim.
    pub(super) fn presumes_demand(&self, scope: Scope, asker: JobId) -> bool {
        scope.purpose == Purpose::Reclaim && self.snapshot.jobs[asker].counts.pending == 0
    }

    /// Runs `ask` with the job's minimum counted as its queue's demand, if `presuming`.
    pub(super) fn with_demand<T>(
        &mut self,
        job: JobId,
        presuming: bool,
        ask: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let entry = &self.snapshot.jobs[job];
        let Some(queue) = entry.queue.filter(|_| presuming) else { return ask(self) };
        let mut sums = self.snapshot.sums(queue);
        sums.pending.add(1, entry.unmet_minimum().chain([(PODS, 1)]));
        self.supposing(sums, ask)
    }

    /// Runs `ask` with these sums in place of the real ones.
    pub(in crate::actions) fn supposing<T>(
        &mut self,
        mut sums: Sums,
        ask: impl FnOnce(&mut Self) -> T,
    ) -> T {
        edit(&mut self.snapshot).swap_sums(&mut sums);
        let answer = ask(self);
        edit(&mut self.snapshot).swap_sums(&mut sums);
        answer
    }
}

/// Only a fault ends the search.
fn passed(answer: Result<bool, Setback>) -> Result<bool, Setback> {
    match answer {
        Err(fault @ Setback::Fault(_)) => Err(fault),
        answer => Ok(answer.is_ok()),
    }
}
