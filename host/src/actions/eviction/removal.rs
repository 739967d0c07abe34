//! Takes pods off their nodes on trial, as far as the plugins, gangs and budgets allow.

use foldhash::HashMap;

use super::choice::{Appraiser, Cost};
use super::offers::{Offer, Offers};
use super::{Party, Scope};
use crate::actions::{Scheduler, edit};
use crate::policy::{Judgement, Protection};
use crate::sandbox::Fault;
use crate::snapshot::{JobId, NodeId, PodId, Snapshot, Stamp, Standing};

/// Pods that go or stay together: one that is leaving anyway, one that its gang can spare, or a gang.
pub struct Unit {
    /// Each with the standing that it had.
    pub pods: Vec<(PodId, Standing)>,
    /// `None` for a pod that is leaving anyway.
    pub cost: Option<Cost>,
    /// When it was first lifted. No two units share a value.
    serial: Stamp,
}

impl Unit {
    pub fn lift(&self, snapshot: &mut Snapshot) {
        self.pods.iter().for_each(|(pod, _)| _ = snapshot.lift(*pod));
    }

    pub fn put_back(&self, snapshot: &mut Snapshot) {
        self.pods.iter().rev().for_each(|(pod, standing)| snapshot.put_back(*pod, *standing));
    }
}

/// How far a plan had come.
#[derive(Clone, Copy)]
struct Progress {
    units: usize,
    last_unit: Option<Stamp>,
    placed: u32,
}

/// The pods that are off their nodes for one plan.
pub struct Removal<'a> {
    pub asker: JobId,
    /// `None` for a hold, which only waits for the pods.
    pub scope: Option<Scope>,
    pub offers: &'a Offers,
    pub units: Vec<Unit>,
    /// What last kept a pod that was wanted.
    pub stopped_by: Option<Protection>,
    /// How many pods have been tried only to price an area.
    pub tried: u32,
    /// The gangs that could not go whole. They are not asked about again on each of their nodes.
    refused: HashMap<JobId, Progress>,
}

impl<'a> Removal<'a> {
    pub fn new(asker: JobId, scope: Option<Scope>, offers: &'a Offers) -> Self {
        let (units, refused) = Default::default();
        Self { asker, scope, offers, units, stopped_by: None, tried: 0, refused }
    }

    fn progress(&self, snapshot: &Snapshot) -> Progress {
        let (last_unit, asker) = (self.units.last(), &snapshot.jobs[self.asker]);
        let last_unit = last_unit.map(|unit| unit.serial);
        Progress { units: self.units.len(), last_unit, placed: asker.counts.placed }
    }

    /// Whether a pod's gang could not go whole, and nothing has been undone since.
    pub fn is_refused(&self, snapshot: &Snapshot, pod: PodId) -> bool {
        let then = snapshot.gang_needing(pod).and_then(|job| self.refused.get(&job));
        then.is_some_and(|then| {
            let earlier = self.units.get(..then.units);
            earlier.is_some_and(|own| own.last().map(|unit| unit.serial) == then.last_unit)
                && then.placed <= snapshot.jobs[self.asker].counts.placed
        })
    }

    pub fn appraiser(&self, snapshot: &'a Snapshot, wanted: u32) -> Appraiser<'a> {
        Appraiser { snapshot, offers: self.offers, evicting: self.scope.is_some(), wanted }
    }

    /// Puts back all but the first `kept` units.
    pub fn undo_to(&mut self, snapshot: &mut Snapshot, kept: usize) {
        self.units.drain(kept..).rev().for_each(|unit| unit.put_back(snapshot));
    }

    pub fn lift_leaving(&mut self, snapshot: &mut Snapshot, node: NodeId) {
        let mut leaving: Vec<PodId> = snapshot.nodes.table[node].pods.iter().copied().collect();
        leaving.retain(|pod| snapshot.pods[*pod].standing == Standing::Releasing(node));
        leaving.sort_unstable();
        for pod in leaving {
            let pods = vec![(pod, snapshot.lift(pod))];
            self.units.push(Unit { pods, cost: None, serial: snapshot.stamps.any });
        }
    }
}

fn by_host(cause: String) -> Protection {
    Protection { plugin: None, cause }
}

fn first_protection(judgements: Vec<Judgement>) -> Option<Protection> {
    judgements.into_iter().find_map(|judgement| match judgement {
        Judgement::Offered => None,
        Judgement::Unoffered => Some(by_host("no plugin offers it".into())),
        Judgement::Protected(protection) => Some(protection),
    })
}

impl Scheduler {
    /// Lifts an offered pod, with its gang if that cannot do without it. Says whether it is gone.
    pub(super) fn remove(&mut self, removal: &mut Removal, offer: &Offer) -> Result<bool, Fault> {
        if self.snapshot.pods[offer.pod].standing == Standing::Lifted {
            return Ok(true);
        }
        if removal.is_refused(&self.snapshot, offer.pod) {
            return Ok(false);
        }
        let cost = Some(removal.appraiser(&self.snapshot, 1).cost_of(offer));
        let gang = removal.scope.and_then(|_| self.snapshot.gang_needing(offer.pod));
        let pods = match removal.scope {
            Some(scope) => self.pods_to_go(scope, removal.asker, offer.pod, gang)?,
            None => Ok(vec![offer.pod]),
        };
        let snapshot = edit(&mut self.snapshot);
        let unit = pods.and_then(|pods| {
            let mut unit = Unit { pods: Vec::new(), cost, serial: 0 };
            for pod in pods {
                if let Some(cause) = removal.scope.and_then(|_| budget_objection(snapshot, pod)) {
                    unit.put_back(snapshot);
                    return Err(by_host(cause));
                }
                unit.pods.push((pod, snapshot.lift(pod)));
            }
            Ok(Unit { serial: snapshot.stamps.any, ..unit })
        });
        let is_gone = unit.is_ok();
        match unit {
            Ok(unit) => removal.units.push(unit),
            Err(protection) => {
                let progress = removal.progress(snapshot);
                removal.refused.extend(gang.map(|job| (job, progress)));
                removal.stopped_by = Some(protection);
            }
        }
        Ok(is_gone)
    }

    /// A pod, or all of its `gang`; or what keeps one of them.
    fn pods_to_go(
        &mut self,
        scope: Scope,
        asker: JobId,
        pod: PodId,
        gang: Option<JobId>,
    ) -> Result<Result<Vec<PodId>, Protection>, Fault> {
        let (snapshot, party) = (&self.snapshot, Party::of(&self.snapshot, asker));
        let is_in_reach = |pod: &PodId| {
            Party::of_victim(snapshot, *pod).is_some_and(|victim| scope.reaches(party, victim))
        };
        let out_of_reach = || {
            let job = snapshot.pods[pod].job.map_or("", |job| &snapshot.jobs[job].name);
            Ok(Err(by_host(format!("its job, {job}, can neither spare it nor go whole"))))
        };
        if !is_in_reach(&pod) || (scope.spares_gangs && gang.is_some()) {
            return out_of_reach();
        }
        // Most refusals show here, before a large gang has been gone through.
        let own = first_protection(self.policy.judge(snapshot, scope.terms(), asker, &[pod])?);
        let (None, Some(gang)) = (&own, gang) else { return Ok(own.map_or(Ok(vec![pod]), Err)) };
        let mut pods = Vec::from_iter(snapshot.jobs[gang].pods.iter().copied());
        pods.retain(|pod| matches!(snapshot.pods[*pod].standing, Standing::Placed(_)));
        pods.sort_unstable();
        if !pods.iter().all(is_in_reach) {
            return out_of_reach();
        }
        let judgements = self.policy.judge_kinds(snapshot, scope.terms(), asker, &pods)?;
        Ok(first_protection(judgements).map_or(Ok(pods), Err))
    }
}

fn budget_objection(snapshot: &Snapshot, pod: PodId) -> Option<String> {
    let mut budgets = snapshot.budgets_of(pod);
    match (budgets.next()?, budgets.next()) {
        ((one, _), Some((other, _))) => Some(format!(
            "the PodDisruptionBudgets {one} and {other} both select it, so the API server would refuse"
        )),
        ((name, 0), None) => {
            Some(format!("the PodDisruptionBudget {name} allows no more disruptions"))
        }
        _ => None,
    }
}
