//! What plugins offer to each kind of asker, kept current node by node, with the jobs that wait for
//! more to be offered.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;
use jiff::{SignedDuration, Timestamp};

use super::Scope;
use super::effort::Effort;
use super::offers::{Level, Offer, Offers};
use crate::actions::{Scheduler, edit};
use crate::ingest::conf::Action;
use crate::policy::{Judgement, Policy, Protection};
use crate::sandbox::{AskerReads, Fault, Items, Purpose};
use crate::snapshot::{Amounts, JobId, News, NodeId, PODS, PodId, Snapshot, Stamp, Sums};

/// A change on one node can alter what is offered on another, through a share or a gang's size.
/// Looking at all nodes again is dear, so after a change it is done this much later.
const SURVEY_DELAY: SignedDuration = SignedDuration::from_mins(1);
/// How many prospects are kept although no job waits on them.
const MOST_IDLE: usize = 16;
/// Up to so many in all, one that was used in the last minute is kept too: its jobs may be awake.
const MOST_RECENT: usize = 256;
/// Past so many prospects, askers that differ only in their amounts share one. That can miss a
/// victim, but takes no wrong one, since each is judged again for the job that takes it.
const MOST_EXACT: usize = 16;
/// How many distinct protections a prospect remembers for explanations.
const MOST_PROTECTIONS: usize = 6;

/// An action, and all that plugins have read of the asker.
pub type Cohort = Vec<i128>;

/// A job for which too little was offered.
pub struct Hopeful {
    /// The least that any of its pods asks of a node. `None` if it is not admitted yet.
    pub request: Option<Amounts>,
    /// Enough was offered pod by pod, but the pods could not all go, or it did not help.
    pub was_close: bool,
    /// What stopped its last plan.
    pub stopped_by: Option<Protection>,
}

pub struct Prospect {
    scope: Scope,
    pub offers: Rc<Offers>,
    /// Each with the number of pods that it keeps, and the first of their names.
    pub protections: Vec<(Protection, u32, String)>,
    pub hopefuls: BTreeMap<JobId, Hopeful>,
    /// The last change that `offers` takes in.
    stamp: Stamp,
    /// The count of committed changes at the last survey of all nodes. `None` if one must be made.
    surveyed: Option<u64>,
    next_survey: Option<Timestamp>,
    used_at: Timestamp,
}

#[derive(Default)]
pub struct Prospects {
    by_cohort: BTreeMap<Cohort, Prospect>,
    /// Where each job waits.
    cohorts: HashMap<JobId, Vec<Cohort>>,
    detail: AskerReads,
    /// Rises with every committed change.
    changes: u64,
    /// The same, when hopeful jobs were last looked after.
    reviewed: u64,
    pub(super) effort: Effort,
}

impl Prospects {
    pub fn hear(&mut self, news: &News, now: Timestamp) {
        if news.upheaval {
            // Every job that waits here is woken by it.
            *self = Self { detail: self.detail, effort: self.effort, ..Self::default() };
        }
        news.jobs.iter().for_each(|job| self.forget(*job));
        self.changes += 1;
        for prospect in self.by_cohort.values_mut() {
            prospect.surveyed = prospect.surveyed.filter(|_| !news.budgets);
            let later = now.checked_add(SURVEY_DELAY).ok();
            prospect.next_survey = prospect.next_survey.into_iter().chain(later).min();
        }
    }

    pub fn have_news(&self) -> bool {
        !self.cohorts.is_empty() && self.changes > self.reviewed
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
    pub fn describe(&self, job: JobId) -> Vec<String> {
        let mut lines = Vec::new();
        for prospect in self
            .cohorts
            .get(&job)
            .into_iter()
            .flatten()
            .filter_map(|cohort| self.by_cohort.get(cohort))
        {
            let (action, stopped_by) =
                (prospect.scope.action.name(), &prospect.hopefuls[&job].stopped_by);
            let keeper = |protection: &Protection| {
                protection.plugin.as_deref().unwrap_or("Scoria").to_owned()
            };
            lines.push(match stopped_by {
                Some(protection) => {
                    format!(
                        "{action}: too few pods may go together; {} keeps the next one: {}",
                        keeper(protection),
                        protection.cause
                    )
                }
                None if prospect.offers.total.iter().next().is_none() => {
                    format!("{action}: no pod may be evicted for it")
                }
                None => format!("{action}: the pods that may go would not make room for it"),
            });
            lines.extend(prospect.protections.iter().map(|(protection, pods, example)| {
                format!(
                    "{action}: {} protects {pods} pod(s), such as {example}: {}",
                    keeper(protection),
                    protection.cause
                )
            }));
        }
        lines
    }
}

impl Prospect {
    /// Judges the pods on these nodes, and returns those on which more can now be won.
    fn survey(
        &mut self,
        snapshot: &Arc<Snapshot>,
        policy: &mut Policy,
        asker: JobId,
        nodes: &[NodeId],
        noting_protections: bool,
    ) -> Result<Vec<NodeId>, Fault> {
        let entries = nodes.iter().filter_map(|node| snapshot.nodes.table.get(*node));
        let pods = entries.filter(|entry| entry.object.is_some()).flat_map(|entry| &entry.pods);
        let mut pods: Vec<PodId> = pods.copied().collect();
        pods.sort_unstable();
        pods.retain(|pod| self.scope.covers(snapshot, asker, *pod));
        let mut offered = Vec::new();
        for (pod, judgement) in
            pods.iter().zip(policy.judge(snapshot, self.scope.terms(), asker, &pods)?)
        {
            match judgement {
                Judgement::Offered => offered.push(pod.0),
                Judgement::Protected(protection) if noting_protections => {
                    self.note(snapshot, *pod, protection)
                }
                _ => {}
            }
        }
        let keys = if offered.is_empty() {
            Vec::new()
        } else {
            policy.sort_keys(snapshot, Items::Victims(asker), &offered)
        };
        let mut by_node: HashMap<Option<NodeId>, Vec<Offer>> = HashMap::default();
        let mut last = Rc::new(Level::default());
        for (pod, key) in offered.into_iter().map(PodId).zip(keys) {
            let entry = &snapshot.pods[pod];
            let level = (entry.job.map_or(0, |job| snapshot.job_priority(job)), key);
            if level != *last {
                last = Rc::new(level);
            }
            by_node
                .entry(entry.standing.node())
                .or_default()
                .push(Offer { pod, level: Rc::clone(&last) });
        }
        let offers = Rc::make_mut(&mut self.offers);
        let mut grown = nodes.to_vec();
        grown.retain(|node| {
            offers.set(snapshot, *node, by_node.remove(&Some(*node)).unwrap_or_default())
        });
        Ok(grown)
    }

    fn note(&mut self, snapshot: &Snapshot, pod: PodId, protection: Protection) {
        let meta = &snapshot.pods[pod].object.meta;
        let room = self.protections.len() < MOST_PROTECTIONS;
        match self.protections.iter_mut().find(|(own, ..)| *own == protection) {
            Some((_, pods, _)) => *pods += 1,
            None if room => {
                self.protections.push((protection, 1, format!("{}/{}", meta.namespace, meta.name)))
            }
            None => {}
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
        } else if detail == AskerReads::Size || self.presumes_demand(scope, asker) {
            for role in &job.roles {
                cohort.extend(
                    [role.minimum, role.counts.ready(), role.counts.pending].map(i128::from),
                );
            }
            let amounts = job.allocated.iter().chain(job.pending.iter()).chain(job.unmet_minimum());
            let mut resources = BTreeSet::new();
            for (resource, value) in amounts {
                cohort.extend([resource.0.into(), value]);
                resources.extend((value > 0).then_some(i128::from(resource.0)));
            }
            let known = &self.prospects.by_cohort;
            if known.len() >= MOST_EXACT && !known.contains_key(&cohort) {
                // No minimum is negative, so it is no exact cohort.
                cohort.splice(
                    3..,
                    [-1, (job.counts.pending > 0).into()].into_iter().chain(resources),
                );
            }
        }
        cohort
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

    /// What is offered to a job. With `afresh`, every node is surveyed again if anything has changed;
    /// otherwise only those that have. The flag says that nothing in it can be out of date.
    pub(super) fn offers_for(
        &mut self,
        scope: Scope,
        asker: JobId,
        afresh: bool,
    ) -> Result<(Cohort, Rc<Offers>, bool), Fault> {
        let now = self.snapshot.now;
        let afresh = afresh && self.prospects.effort.is_left(now);
        loop {
            let cohort = self.cohort(scope, asker);
            let known = self.prospects.by_cohort.remove(&cohort);
            let mut prospect = known.unwrap_or_else(|| {
                let (offers, protections, hopefuls) = Default::default();
                Prospect {
                    scope,
                    offers,
                    protections,
                    hopefuls,
                    stamp: 0,
                    surveyed: None,
                    next_survey: None,
                    used_at: now,
                }
            });
            let changes = self.prospects.changes;
            prospect.used_at = now;
            prospect.surveyed =
                prospect.surveyed.filter(|surveyed| !afresh || *surveyed == changes);
            let woken = self.refresh(&mut prospect, asker);
            let found =
                (cohort.clone(), Rc::clone(&prospect.offers), prospect.surveyed == Some(changes));
            let prospects = &mut self.prospects.by_cohort;
            if let count @ MOST_IDLE.. = prospects.len() {
                prospects.retain(|_, own| {
                    let is_recent = now.duration_since(own.used_at) < SURVEY_DELAY;
                    !own.hopefuls.is_empty() || (is_recent && count < MOST_RECENT)
                });
            }
            prospects.insert(cohort, prospect);
            woken?.into_iter().filter(|job| *job != asker).for_each(|job| self.renew_hope(job));
            if self.prospects.detail == self.policy.asker_reads() {
                return Ok(found);
            }
            // A plugin has read more of an asker than ever before, so the cohorts are too wide.
            let detail = self.policy.asker_reads();
            let old = std::mem::replace(
                &mut self.prospects,
                Prospects { detail, ..Prospects::default() },
            );
            old.cohorts.into_keys().for_each(|job| self.renew_hope(job));
        }
    }

    /// Brings a prospect up to date, and returns the hopeful jobs for which it has improved.
    fn refresh(&mut self, prospect: &mut Prospect, asker: JobId) -> Result<Vec<JobId>, Fault> {
        let (nodes, now) = (&self.snapshot.nodes, self.snapshot.now);
        let is_due = prospect.next_survey.is_some_and(|moment| moment <= now)
            && self.prospects.effort.is_left(now);
        let touched = nodes
            .usage_trail
            .since(prospect.stamp)
            .filter(|_| prospect.surveyed.is_some() && !is_due);
        let whole = touched.is_none();
        let mut touched: Vec<NodeId> =
            touched.map_or_else(|| (0..nodes.rows()).map(NodeId::from).collect(), Vec::from_iter);
        if touched.is_empty() && !whole {
            return Ok(Vec::new());
        }
        touched.sort_unstable();
        touched.dedup();
        if whole {
            self.prospects.effort.spend(nodes.capacity.requested.get(PODS) as i32, now);
            prospect.protections.clear();
            (prospect.surveyed, prospect.next_survey) = (None, None);
        }
        let awaited_before = self.policy.take_awaited();
        let grown =
            self.with_demand(asker, self.presumes_demand(prospect.scope, asker), |scheduler| {
                prospect.survey(&scheduler.snapshot, &mut scheduler.policy, asker, &touched, whole)
            });
        prospect.next_survey =
            prospect.next_survey.into_iter().chain(self.policy.take_awaited()).min();
        self.policy.await_again(awaited_before);
        let grown = grown?;
        prospect.stamp = self.snapshot.stamps.any;
        prospect.surveyed = if whole { Some(self.prospects.changes) } else { prospect.surveyed };
        let improved = |hopeful: &Hopeful| {
            let reaches = |node: &NodeId| {
                hopeful.request.as_ref().is_some_and(|request| {
                    prospect.offers.can_reach(&self.snapshot, *node, request)
                })
            };
            (whole && hopeful.was_close) || grown.iter().any(reaches)
        };
        let hopefuls = prospect.hopefuls.iter().take_while(|_| whole || !grown.is_empty());
        Ok(hopefuls.filter(|(_, hopeful)| improved(hopeful)).map(|(job, _)| *job).collect())
    }

    /// Wakes the hopeful jobs for which more is offered than when they were last tried.
    pub(in crate::actions) fn review_prospects(&mut self) {
        let is_due = self.prospects.next_survey().is_some_and(|moment| moment <= self.snapshot.now);
        if !self.prospects.have_news() && !is_due {
            return;
        }
        self.prospects.reviewed = self.prospects.changes;
        let mut woken = Vec::new();
        let mut prospects = std::mem::take(&mut self.prospects.by_cohort);
        let mut longest_due_first = Vec::from_iter(prospects.values_mut());
        longest_due_first.sort_by_key(|prospect| prospect.next_survey);
        for prospect in longest_due_first {
            let Some(&asker) = prospect.hopefuls.keys().next() else { continue };
            // After a fault each job asks for itself, so that only one that provokes it is held.
            let improved = self.refresh(prospect, asker);
            woken.extend(improved.unwrap_or_else(|_| prospect.hopefuls.keys().copied().collect()));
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
