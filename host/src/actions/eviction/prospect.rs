//! What plugins offer to one kind of asker, kept current node by node.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use jiff::{SignedDuration, Timestamp};

use super::Scope;
use super::offers::{Level, Offer, Offers};
use super::protections::Protections;
use crate::actions::bounds::Room;
use crate::policy::{Judgement, Policy, Protection, SortKey, Survey};
use crate::sandbox::Fault;
use crate::snapshot::{Amounts, JobId, News, NodeId, PodId, Snapshot, Totals};

/// A change on one node can alter what is offered on another, through a share or a gang's size.
/// Following that is dear, so after a change it is done this much later.
pub const SURVEY_DELAY: SignedDuration = SignedDuration::from_mins(1);

/// A job for which too little was offered.
pub enum Hopeful {
    /// It is not admitted, although so much was offered in all.
    Unadmitted(Totals),
    /// No plan was found for it.
    Unplaced {
        /// The least that any of its pods asks of a node.
        request: Amounts,
        /// For how many more of them room must come within reach. With 0, enough was offered pod by
        /// pod, but the pods could not all go, or it did not help.
        missing: u32,
        stopped_by: Option<Protection>,
    },
}

/// What the answers since the last survey of all nodes have rested on.
#[derive(Clone, Copy)]
struct Footing {
    /// Something beyond the victims' own jobs, such as a queue's share.
    is_wide: bool,
    /// A moment not having come.
    until: Option<Timestamp>,
}

pub struct Prospect {
    scope: Scope,
    pub offers: Rc<Offers>,
    protections: Protections,
    /// The jobs that wait for more to be offered.
    pub hopefuls: BTreeMap<JobId, Hopeful>,
    /// `None` if all nodes must be surveyed.
    footing: Option<Footing>,
    /// The nodes that have changed since they were surveyed, and those of them that lost claims.
    touched: HashSet<NodeId>,
    unclaimed: HashSet<NodeId>,
    /// The jobs that have changed since the last thorough survey.
    stale_jobs: HashSet<JobId>,
    /// Nothing at all has changed since then.
    pub is_current: bool,
    pub next_survey: Option<Timestamp>,
    pub used_at: Timestamp,
}

/// What a survey has come to.
#[derive(Default)]
pub struct Findings {
    /// The hopeful jobs that are worth another try.
    pub improved: Vec<JobId>,
    pub pods_seen: usize,
}

impl Prospect {
    pub fn new(scope: Scope, now: Timestamp) -> Self {
        let (offers, protections, hopefuls, touched, unclaimed, stale_jobs) = Default::default();
        Self {
            scope,
            offers,
            protections,
            hopefuls,
            footing: None,
            touched,
            unclaimed,
            stale_jobs,
            is_current: false,
            next_survey: None,
            used_at: now,
        }
    }

    pub fn scope(&self) -> Scope {
        self.scope
    }

    pub fn hear(&mut self, news: &News, now: Timestamp) {
        self.footing.take_if(|_| news.budgets);
        self.touched.extend(news.touched().chain(news.unclaimed.iter().copied()));
        self.unclaimed.extend(&news.unclaimed);
        news.jobs.iter().for_each(|job| self.note_job(*job));
        self.is_current = false;
        self.survey_by(now.checked_add(SURVEY_DELAY).ok());
    }

    pub fn note_job(&mut self, job: JobId) {
        self.stale_jobs.extend((!self.is_dear()).then_some(job));
    }

    fn survey_by(&mut self, moment: Option<Timestamp>) {
        self.next_survey = self.next_survey.into_iter().chain(moment).min();
    }

    /// Whether a thorough survey takes in all nodes.
    pub fn is_dear(&self) -> bool {
        self.footing.is_none_or(|footing| footing.is_wide)
    }

    /// Judges the pods on the nodes that have changed. A `thorough` survey also takes in the nodes
    /// that a change elsewhere may have reached.
    pub fn survey(
        &mut self,
        snapshot: &Arc<Snapshot>,
        policy: &mut Policy,
        asker: JobId,
        thorough: bool,
    ) -> Result<Findings, Fault> {
        let has_expired = |footing: &Footing| footing.until.is_some_and(|end| end <= snapshot.now);
        // After a fault there is no footing, so all is surveyed again.
        let kept =
            self.footing.take().filter(|own| !(thorough && (own.is_wide || has_expired(own))));
        let thorough = thorough || kept.is_none();
        if kept.is_none() {
            self.protections = Protections::default();
            self.touched.extend(snapshot.nodes.present.iter());
            self.stale_jobs.clear();
        } else if thorough {
            let jobs = self.stale_jobs.drain().filter_map(|job| snapshot.jobs.get(job));
            let pods = jobs.flat_map(|job| &job.pods);
            self.touched.extend(pods.filter_map(|pod| snapshot.pods[*pod].standing.node()));
        }
        let mut nodes = Vec::from_iter(std::mem::take(&mut self.touched));
        nodes.retain(|node| snapshot.nodes.present.contains(*node));

        let on_node = |node: &NodeId| snapshot.nodes.table[*node].pods.iter().copied();
        let mut pods = Vec::from_iter(nodes.iter().flat_map(on_node));
        let pods_seen = pods.len();
        // In order of id, which is their order in memory.
        pods.sort_unstable();
        pods.retain(|pod| self.scope.covers(snapshot, asker, *pod));

        let awaited_before = policy.take_awaited();
        let survey = policy.survey(snapshot, self.scope.terms(), asker, &pods);
        let until = kept.and_then(|own| own.until).into_iter().chain(policy.take_awaited()).min();
        policy.await_again(awaited_before);
        self.next_survey.take_if(|_| thorough);
        let survey = survey?;
        let is_wide = survey.is_wide || kept.is_some_and(|own| own.is_wide);
        self.footing = Some(Footing { is_wide, until });
        self.is_current |= thorough;
        self.survey_by(until);

        let mut grown = self.take_in(snapshot, nodes, &pods, &survey);
        grown.extend(self.unclaimed.drain());
        let hopefuls = self.hopefuls.iter_mut().take_while(|_| thorough || !grown.is_empty());
        let improved = hopefuls.filter_map(|(job, hopeful)| {
            let is_improved = match hopeful {
                Hopeful::Unadmitted(seen) => {
                    let mut total = self.offers.total.iter();
                    thorough && total.any(|(resource, value)| value > seen.get(resource))
                }
                Hopeful::Unplaced { missing: 0, .. } if thorough => true,
                Hopeful::Unplaced { request, missing, .. } => {
                    let (reach, wanted) = (Room::WithinReach(&self.offers), (*missing).max(1));
                    let slots =
                        reach.slots(&snapshot.nodes, grown.iter().copied(), request, wanted);
                    *missing = missing.saturating_sub(slots);
                    slots == wanted
                }
            };
            is_improved.then_some(*job)
        });
        Ok(Findings { improved: improved.collect(), pods_seen })
    }

    /// Replaces what is known of `nodes`, and returns those on which more can now be won.
    fn take_in(
        &mut self,
        snapshot: &Snapshot,
        mut nodes: Vec<NodeId>,
        pods: &[PodId],
        Survey { verdicts, kinds, .. }: &Survey,
    ) -> Vec<NodeId> {
        let level = |(pod, _, key): &(PodId, _, SortKey)| {
            let job = snapshot.pods[*pod].job;
            Rc::new((job.map_or(0, |job| snapshot.job_priority(job)), key.clone()))
        };
        let levels: Vec<Rc<Level>> = verdicts.iter().map(level).collect();
        nodes.iter().for_each(|node| self.protections.forget(*node));
        let mut by_node: HashMap<NodeId, Vec<Offer>> = HashMap::default();
        for (&pod, &kind) in pods.iter().zip(kinds) {
            match (&verdicts[kind].1, snapshot.pods[pod].standing.node()) {
                (Judgement::Offered, Some(node)) => {
                    let level = Rc::clone(&levels[kind]);
                    by_node.entry(node).or_default().push(Offer { pod, level });
                }
                (Judgement::Protected(by), Some(node)) => self.protections.note(node, pod, by),
                _ => {}
            }
        }
        let offers = Rc::make_mut(&mut self.offers);
        nodes.retain(|node| offers.set(snapshot, *node, by_node.remove(node).unwrap_or_default()));
        nodes
    }

    /// In words, why nobody has been evicted for a hopeful job.
    pub fn describe(&self, snapshot: &Snapshot, job: JobId) -> impl Iterator<Item = String> {
        let outcome = match &self.hopefuls[&job] {
            Hopeful::Unplaced { stopped_by: Some(by), .. } => format!(
                "too few pods may go together; {} keeps the next one: {}",
                by.keeper(),
                by.cause
            ),
            _ if self.offers.total.iter().next().is_none() => "no pod may be evicted for it".into(),
            _ => "the pods that may go would not make room for it".into(),
        };
        let lines = [outcome].into_iter().chain(self.protections.describe(snapshot));
        lines.map(|line| format!("{}: {line}", self.scope.action.name()))
    }
}
