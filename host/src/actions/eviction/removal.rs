//! Takes pods off their nodes on trial, as far as the plugins, gangs and budgets allow.

use super::Scope;
use super::choice::{Appraiser, Cost};
use super::offers::{Offer, Offers};
use crate::actions::{Scheduler, edit};
use crate::policy::{Judgement, Protection};
use crate::sandbox::Fault;
use crate::snapshot::{JobId, NodeId, PodId, Snapshot, Standing};

/// Pods that go or stay together: one that is leaving anyway, one that its gang can spare, or a gang.
pub struct Unit {
    /// Each with the standing that it had.
    pub pods: Vec<(PodId, Standing)>,
    /// `None` for a pod that is leaving anyway.
    pub cost: Option<Cost>,
}

impl Unit {
    pub fn lift(&self, snapshot: &mut Snapshot) {
        self.pods.iter().for_each(|(pod, _)| _ = snapshot.lift(*pod));
    }

    pub fn put_back(&self, snapshot: &mut Snapshot) {
        self.pods.iter().rev().for_each(|(pod, standing)| snapshot.put_back(*pod, *standing));
    }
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
}

impl<'a> Removal<'a> {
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
        self.units.extend(
            leaving
                .into_iter()
                .map(|pod| Unit { pods: vec![(pod, snapshot.lift(pod))], cost: None }),
        );
    }

    fn stop(&mut self, cause: String) -> bool {
        self.stopped_by = Some(Protection { plugin: None, cause });
        false
    }
}

impl Scheduler {
    /// Lifts an offered pod, with its gang if that cannot do without it. Says whether it is gone.
    pub(super) fn remove(&mut self, removal: &mut Removal, offer: &Offer) -> Result<bool, Fault> {
        let (snapshot, entry) = (&self.snapshot, &self.snapshot.pods[offer.pod]);
        if entry.standing == Standing::Lifted {
            return Ok(true);
        }
        let cost = Some(removal.appraiser(snapshot, 1).cost_of(offer));
        let mut pods = vec![offer.pod];
        if let (Some(scope), Some(job)) = (removal.scope, entry.job.map(|job| &snapshot.jobs[job]))
        {
            if job.counts.placed > 1 && job.spare(entry.role()) == 0 {
                let is_placed =
                    |pod: &PodId| matches!(snapshot.pods[*pod].standing, Standing::Placed(_));
                pods = job.pods.iter().copied().filter(is_placed).collect();
                pods.sort_unstable();
            }
            let out_of_reach = !pods.iter().all(|pod| scope.covers(snapshot, removal.asker, *pod));
            if out_of_reach || (scope.spares_gangs && pods.len() > 1) {
                return Ok(removal
                    .stop(format!("its job, {}, can neither spare it nor go whole", job.name)));
            }
            for judgement in self.policy.judge(snapshot, scope.terms(), removal.asker, &pods)? {
                match judgement {
                    Judgement::Offered => continue,
                    Judgement::Unoffered => removal.stop("no plugin offers it".into()),
                    Judgement::Protected(protection) => {
                        removal.stopped_by.replace(protection).is_some()
                    }
                };
                return Ok(false);
            }
        }
        let (snapshot, mut unit) = (edit(&mut self.snapshot), Unit { pods: Vec::new(), cost });
        for pod in pods {
            if let Some(cause) = removal.scope.and_then(|_| budget_objection(snapshot, pod)) {
                unit.put_back(snapshot);
                return Ok(removal.stop(cause));
            }
            unit.pods.push((pod, snapshot.lift(pod)));
        }
        removal.units.push(unit);
        Ok(true)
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
