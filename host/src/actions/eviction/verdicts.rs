//! What plugins last said of each kind of victim, to one kind of asker.

use std::rc::Rc;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::census::{Census, Resident};
use super::offers::{Level, Offer, Offers};
use super::protections::{Protections, TallyId};
use super::{Party, Scope};
use crate::policy::{Judgement, Policy, VictimKind};
use crate::sandbox::Fault;
use crate::snapshot::{NodeId, Snapshot, Stamp, Totals};

/// A few nodes show most of what plugins read, so that all pods are seldom sorted twice.
const SAMPLE: usize = 16;

enum Verdict {
    /// With the protection, if there is one and it is among those remembered.
    Stays(Option<TallyId>),
    Offered(Rc<Level>),
}

/// What a survey works with.
pub struct Surveyor<'a> {
    pub snapshot: &'a Arc<Snapshot>,
    pub policy: &'a mut Policy,
    pub census: &'a mut Census,
    pub scope: Scope,
    pub asker: Party,
}

impl Surveyor<'_> {
    fn residents(&mut self, node: NodeId) -> impl Iterator<Item = &Resident> {
        let (scope, asker) = (self.scope, self.asker);
        let residents = self.census.of(self.snapshot, self.policy, node).residents.iter();
        residents.filter(move |resident| scope.reaches(asker, resident.party))
    }
}

#[derive(Default)]
pub struct Verdicts {
    by_kind: HashMap<VictimKind, (Stamp, Verdict)>,
    pub protections: Protections,
}

impl Verdicts {
    /// Has those pods on `nodes` judged that are new, or whose jobs have changed. Says whether an
    /// answer rests on more than a pod and its job.
    pub fn update(&mut self, surveyor: &mut Surveyor, nodes: &[NodeId]) -> Result<bool, Fault> {
        // Most are then of pods that have gone.
        if self.by_kind.len() > 2 * surveyor.snapshot.pods.count() {
            self.by_kind.clear();
        }
        let mut is_wide = false;
        if nodes.len() > SAMPLE * SAMPLE {
            let sample = Vec::from_iter(nodes.iter().copied().step_by(nodes.len() / SAMPLE));
            is_wide = self.update(surveyor, &sample)?;
        }
        loop {
            let sorting = surveyor.policy.victim_sorting();
            is_wide |= self.judge(surveyor, nodes)?;
            if sorting == surveyor.policy.victim_sorting() {
                return Ok(is_wide);
            }
        }
    }

    fn judge(&mut self, surveyor: &mut Surveyor, nodes: &[NodeId]) -> Result<bool, Fault> {
        let snapshot = surveyor.snapshot;
        let (mut seen, mut pods, mut kinds) = (HashSet::default(), Vec::new(), Vec::new());
        for &node in nodes {
            for Resident { pod, party, kind, .. } in surveyor.residents(node) {
                let given = self.by_kind.get(kind).map(|(stamp, _)| *stamp);
                if given < Some(snapshot.jobs[party.job].revision) && seen.insert(*kind) {
                    pods.push(*pod);
                    kinds.push((*kind, party.priority));
                }
            }
        }
        let Surveyor { policy, scope, asker, .. } = surveyor;
        let survey = policy.survey(snapshot, scope.terms(), asker.job, &pods)?;
        for ((kind, priority), (judgement, key)) in kinds.into_iter().zip(survey.verdicts) {
            let verdict = match judgement {
                Judgement::Offered => Verdict::Offered(Rc::new((priority, key))),
                Judgement::Protected(by) => Verdict::Stays(self.protections.tally_of(by)),
                Judgement::Unoffered => Verdict::Stays(None),
            };
            self.by_kind.insert(kind, (snapshot.stamps.any, verdict));
        }
        Ok(survey.is_wide)
    }

    /// Replaces the offers on a node that is up to date here, and says whether more can be won on it.
    pub fn apply(&mut self, surveyor: &mut Surveyor, node: NodeId, offers: &mut Offers) -> bool {
        self.protections.forget(node);
        let (mut own, mut offered) = (Vec::new(), Totals::default());
        for Resident { pod, kind, request, .. } in surveyor.residents(node) {
            match &self.by_kind[kind].1 {
                Verdict::Offered(level) => {
                    own.push(Offer { pod: *pod, level: Rc::clone(level) });
                    offered.add(1, request.iter());
                }
                Verdict::Stays(Some(tally)) => self.protections.note(*tally, node, *pod),
                Verdict::Stays(None) => {}
            }
        }
        let Surveyor { snapshot, policy, census, .. } = surveyor;
        offers.set(&snapshot.nodes, node, &census.of(snapshot, policy, node).leeway, own, offered)
    }
}
