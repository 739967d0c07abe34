//! Which jobs share a prospect, and when each prospect is surveyed.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use foldhash::HashMap;
use jiff::Timestamp;

use super::census::Census;
use super::effort::Effort;
use super::offers::Offers;
use super::prospect::{Findings, Hopeful, Prospect, SURVEY_DELAY};
use super::verdicts::Surveyor;
use super::{Party, Scope};
use crate::actions::Scheduler;
use crate::ingest::conf::Action;
use crate::sandbox::{AskerReads, Fault};
use crate::snapshot::{JobId, News, Snapshot};

/// How many prospects are kept although no job waits on them.
const MOST_IDLE: usize = 16;
/// Up to so many in all, one that was used in the last minute is kept too: its jobs may be awake.
const MOST_RECENT: usize = 256;
/// Past so many prospects, askers that differ only in their size share one. That can miss a
/// victim, but takes no wrong one, since each is judged again for the job that takes it.
const MOST_EXACT: usize = 16;

/// An action, and all that plugins have read of the asker.
pub type Cohort = Vec<i128>;

#[derive(Default)]
pub struct Prospects {
    by_cohort: BTreeMap<Cohort, Prospect>,
    /// Where each job waits.
    cohorts: HashMap<JobId, Vec<Cohort>>,
    census: Census,
    detail: AskerReads,
    /// Something has changed since hopeful jobs were last looked after.
    is_unreviewed: bool,
    effort: Effort,
}

/// What is offered to one job.
pub struct Outlook {
    pub cohort: Cohort,
    pub offers: Rc<Offers>,
    /// Asking afresh would change nothing.
    pub is_final: bool,
}

impl Prospects {
    pub fn hear(&mut self, news: &News, now: Timestamp) {
        if news.upheaval {
            // Every job that waits here is woken by it.
            *self = Self { detail: self.detail, effort: self.effort, ..Self::default() };
        }
        news.jobs.iter().for_each(|job| self.forget(*job));
        self.census.hear(news);
        self.is_unreviewed = true;
        self.by_cohort.values_mut().for_each(|prospect| prospect.hear(news, now));
    }

    /// Takes in that some of a job's pods have been placed.
    pub fn note_job(&mut self, job: JobId) {
        self.forget(job);
        self.by_cohort.values_mut().for_each(|prospect| prospect.note_job(job));
    }

    pub fn have_news(&self) -> bool {
        !self.cohorts.is_empty() && self.is_unreviewed
    }

    pub fn next_survey(&self) -> Option<Timestamp> {
        let awaited = self.by_cohort.values().filter(|prospect| !prospect.hopefuls.is_empty());
        Some(awaited.filter_map(|prospect| prospect.next_survey).min()?.max(self.effort.0))
    }

    pub(super) fn wait(&mut self, cohort: Cohort, job: JobId, hopeful: Hopeful) {
        if let Some(prospect) = self.by_cohort.get_mut(&cohort)
            && prospect.hopefuls.insert(job, hopeful).is_none()
        {
            self.cohorts.entry(job).or_default().push(cohort);
        }
    }

    pub fn forget(&mut self, job: JobId) {
        for cohort in self.cohorts.remove(&job).unwrap_or_default() {
            self.by_cohort.entry(cohort).and_modify(|prospect| _ = prospect.hopefuls.remove(&job));
        }
    }

    /// In words, why each action has evicted nobody for a job.
    pub fn describe(&self, snapshot: &Snapshot, job: JobId) -> Vec<String> {
        let cohorts = self.cohorts.get(&job).into_iter().flatten();
        let prospects = cohorts.filter_map(|cohort| self.by_cohort.get(cohort));
        prospects.flat_map(|prospect| prospect.describe(snapshot, job)).collect()
    }

    fn drop_idle(&mut self, now: Timestamp) {
        if let count @ MOST_IDLE.. = self.by_cohort.len() {
            self.by_cohort.retain(|_, own| {
                let is_recent = now.duration_since(own.used_at) < SURVEY_DELAY;
                !own.hopefuls.is_empty() || (is_recent && count < MOST_RECENT)
            });
        }
    }
}

impl Scheduler {
    fn cohort(&self, scope: Scope, asker: JobId) -> Cohort {
        let job = &self.snapshot.jobs[asker];
        let queue = job.queue.map_or(0, |queue| self.snapshot.queues.table[queue].serial);
        let priority = self.snapshot.job_priority(asker);
        let mut cohort =
            vec![scope.action as i128, queue.into(), priority.into(), job.min_member().into()];
        let detail = self.policy.asker_reads();
        if detail == AskerReads::Identity || self.options.checking {
            cohort.push(job.serial.into());
            return cohort;
        }
        let mut kind = BTreeSet::new();
        if detail == AskerReads::Size || self.presumes_demand(scope, asker) {
            for role in &job.roles {
                cohort.extend(
                    [role.minimum, role.counts.ready(), role.counts.pending].map(i128::from),
                );
            }
            let amounts = job.allocated.iter().chain(job.pending.iter()).chain(job.unmet_minimum());
            for (resource, value) in amounts {
                cohort.extend([resource.0.into(), value]);
                kind.extend((value > 0).then_some(i128::from(resource.0)));
            }
            kind.extend((job.counts.pending == 0).then_some(-1));
        }
        let known = &self.prospects.by_cohort;
        if known.len() >= MOST_EXACT && !known.contains_key(&cohort) {
            // No minimum is negative, so it is no exact cohort.
            cohort.splice(3.., [-1].into_iter().chain(kind));
        }
        cohort
    }

    /// What is offered to a job. With `afresh`, the survey is thorough if that can be afforded.
    pub(super) fn offers_for(
        &mut self,
        scope: Scope,
        asker: JobId,
        afresh: bool,
    ) -> Result<Outlook, Fault> {
        let now = self.snapshot.now;
        loop {
            let cohort = self.cohort(scope, asker);
            let known = self.prospects.by_cohort.remove(&cohort);
            let mut prospect = known.unwrap_or_else(|| Prospect::new(scope, now));
            let is_affordable = !prospect.is_dear() || self.prospects.effort.is_ample(now);
            let is_due = prospect.next_survey.is_some_and(|moment| moment <= now);
            let thorough = is_affordable && (is_due || (afresh && !prospect.is_current));
            let is_costly = thorough && prospect.is_dear();
            let findings = self.survey(&mut prospect, asker, thorough);
            let outlook = Outlook {
                cohort: cohort.clone(),
                offers: Rc::clone(&prospect.offers),
                is_final: prospect.is_current || !is_affordable,
            };
            prospect.used_at = now;
            self.prospects.drop_idle(now);
            self.prospects.by_cohort.insert(cohort, prospect);
            let Findings { improved, pods_seen } = findings?;
            self.prospects.effort.spend(if is_costly { pods_seen } else { 0 }, now);
            improved.into_iter().filter(|job| *job != asker).for_each(|job| self.renew_hope(job));
            let detail = self.policy.asker_reads();
            if self.prospects.detail == detail {
                return Ok(outlook);
            }
            // A plugin has read more of an asker than ever before, so the cohorts are too wide.
            let old = std::mem::replace(
                &mut self.prospects,
                Prospects { detail, ..Prospects::default() },
            );
            old.cohorts.into_keys().for_each(|job| self.renew_hope(job));
        }
    }

    /// The same as last surveyed, if surveys cannot be afforded just now.
    pub(super) fn offers_as_they_stand(&mut self, scope: Scope, asker: JobId) -> Option<Outlook> {
        let (cohort, now) = (self.cohort(scope, asker), self.snapshot.now);
        let Prospects { by_cohort, effort, .. } = &mut self.prospects;
        let prospect = by_cohort.get_mut(&cohort).filter(|_| !effort.is_ample(now))?;
        prospect.used_at = now;
        Some(Outlook { cohort, offers: Rc::clone(&prospect.offers), is_final: true })
    }

    fn survey(
        &mut self,
        prospect: &mut Prospect,
        asker: JobId,
        thorough: bool,
    ) -> Result<Findings, Fault> {
        let scope = prospect.scope;
        self.with_demand(asker, self.presumes_demand(scope, asker), |scheduler| {
            let Self { snapshot, policy, prospects: Prospects { census, .. }, .. } = scheduler;
            let asker = Party::of(snapshot, asker);
            prospect.survey(&mut Surveyor { snapshot, policy, census, scope, asker }, thorough)
        })
    }

    /// Wakes the hopeful jobs for which more is offered than when they were last tried.
    pub(in crate::actions) fn review_prospects(&mut self) {
        let now = self.snapshot.now;
        let is_due = |moment: Option<Timestamp>| moment.is_some_and(|moment| moment <= now);
        if !self.prospects.have_news() && !is_due(self.prospects.next_survey()) {
            return;
        }
        self.prospects.is_unreviewed = false;
        let mut woken = Vec::new();
        let mut prospects = std::mem::take(&mut self.prospects.by_cohort);
        let mut longest_due_first = Vec::from_iter(prospects.values_mut());
        longest_due_first.sort_by_key(|prospect| prospect.next_survey);
        for prospect in longest_due_first {
            let asker = prospect.hopefuls.keys().next().copied();
            let Some(asker) = asker.filter(|_| self.prospects.effort.is_left(now)) else {
                continue;
            };
            match self.survey(prospect, asker, is_due(prospect.next_survey)) {
                Ok(Findings { improved, pods_seen }) => {
                    self.prospects.effort.spend(pods_seen, now);
                    woken.extend(improved);
                }
                // Each job then asks for itself, so that only one that provokes the fault is held.
                Err(_) => woken.extend(prospect.hopefuls.keys()),
            }
        }
        self.prospects.by_cohort = prospects;
        woken.into_iter().for_each(|job| self.renew_hope(job));
    }

    fn renew_hope(&mut self, job: JobId) {
        self.prospects.forget(job);
        self.evictors.wake(job);
        self.waitlist.wake_for(Action::Enqueue, job);
    }
}
