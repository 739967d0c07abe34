//! What plugins offer to one kind of asker, kept current node by node.

use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::HashSet;
use jiff::{SignedDuration, Timestamp};

use super::Scope;
use super::offers::Offers;
use super::verdicts::{Surveyor, Verdicts};
use crate::actions::bounds::Room;
use crate::policy::Protection;
use crate::sandbox::Fault;
use crate::snapshot::{Amounts, JobId, News, NodeId, Snapshot, Totals};

/// One pod's change can alter whether another is offered, through a share or a gang's size.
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
    pub scope: Scope,
    pub offers: Rc<Offers>,
    verdicts: Verdicts,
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
        let (offers, verdicts, hopefuls, touched, unclaimed, stale_jobs) = Default::default();
        Self {
            scope,
            offers,
            verdicts,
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

    /// Takes in the nodes that have changed. A `thorough` survey also takes in those that a change
    /// elsewhere may have reached.
    pub fn survey(&mut self, surveyor: &mut Surveyor, thorough: bool) -> Result<Findings, Fault> {
        let snapshot = surveyor.snapshot;
        let has_expired = |footing: &Footing| footing.until.is_some_and(|end| end <= snapshot.now);
        // After a fault there is no footing, so all is surveyed again.
        let kept =
            self.footing.take().filter(|own| !(thorough && (own.is_wide || has_expired(own))));
        let thorough = thorough || kept.is_none();
        if kept.is_none() {
            self.verdicts = Verdicts::default();
            self.stale_jobs.clear();
        } else if thorough {
            let jobs = self.stale_jobs.drain().filter_map(|job| snapshot.jobs.get(job));
            let pods = jobs.flat_map(|job| &job.pods);
            self.touched.extend(pods.filter_map(|pod| snapshot.pods[*pod].standing.node()));
        }
        let (touched, present) = (std::mem::take(&mut self.touched), &snapshot.nodes.present);
        let mut nodes: Vec<NodeId> = match kept {
            Some(_) => touched.into_iter().filter(|node| present.contains(*node)).collect(),
            None => present.iter().collect(),
        };
        nodes.sort_unstable();
        let pods_seen = nodes.iter().map(|node| snapshot.nodes.table[*node].pods.len()).sum();

        let awaited_before = surveyor.policy.take_awaited();
        let is_wide = self.verdicts.update(surveyor, &nodes);
        let awaited = surveyor.policy.take_awaited();
        let until = kept.and_then(|own| own.until).into_iter().chain(awaited).min();
        surveyor.policy.await_again(awaited_before);
        self.next_survey.take_if(|_| thorough);
        let is_wide = is_wide? || kept.is_some_and(|own| own.is_wide);
        self.footing = Some(Footing { is_wide, until });
        self.is_current |= thorough;
        self.survey_by(until);

        let (mut grown, offers) = (nodes, Rc::make_mut(&mut self.offers));
        grown.retain(|node| self.verdicts.apply(surveyor, *node, offers));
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
        let lines = [outcome].into_iter().chain(self.verdicts.protections.describe(snapshot));
        lines.map(|line| format!("{}: {line}", self.scope.action.name()))
    }
}
