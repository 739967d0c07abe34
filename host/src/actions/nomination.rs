//! Keeps the room that evictions free for the job that asked, until its victims are gone.

use super::eviction::Plan;
use super::trial::{Quota, Trial};
use super::{Decision, Driver, Eviction, Placement, Scheduler, edit};
use crate::ingest::conf::Action;
use crate::ingest::objects::Text;
use crate::sandbox::{Family, Fault};
use crate::snapshot::{Claim, ClaimKind, JobId, NodeId, Picks, PodId, Snapshot, Standing};

/// The pods that a job waits for, by namespace and name, since their ids will be reused.
#[derive(Debug, Default)]
pub struct Nomination {
    pub action: Option<Action>,
    pub awaited: Vec<(Text, Text)>,
}

impl Nomination {
    /// Those that are still on their nodes.
    pub fn remaining(&self, snapshot: &Snapshot) -> impl Iterator<Item = &(Text, Text)> {
        self.awaited.iter().filter(|(namespace, name)| {
            snapshot.find_pod(namespace, name).is_some_and(|pod| is_leaving(snapshot, pod))
        })
    }
}

fn is_leaving(snapshot: &Snapshot, pod: PodId) -> bool {
    matches!(snapshot.pods[pod].standing, Standing::Releasing(_))
}

impl Scheduler {
    pub(super) fn nominate(
        &mut self,
        asker: JobId,
        action: Action,
        plan: Plan,
        driver: &mut dyn Driver,
    ) {
        self.stop_waiting_for_room(asker);
        self.prospects.forget(asker);
        let snapshot = edit(&mut self.snapshot);
        let nomination = self.nominations.entry(asker).or_default();
        let names = plan.awaited.iter().map(|pod| &snapshot.pods[*pod].object.meta);
        nomination.awaited.extend(names.map(|meta| (meta.namespace.clone(), meta.name.clone())));
        nomination.action = Some(action);
        plan.victims.iter().flatten().for_each(|victim| snapshot.set_evicted(*victim, true));
        for Placement { pod, node, picks, .. } in plan.placements {
            snapshot.set_claim(pod, Some(Claim { node, kind: ClaimKind::Nominated, picks }));
        }
        // So that it waits for its victims, and no longer for what held it before.
        self.waitlist.wake(asker);
        driver.decided(
            &self.snapshot,
            Decision::Evict(Eviction { asker, action, victims: plan.victims }),
        );
    }

    /// Takes a job's claims away for its turn, in which their nodes are tried first.
    pub(super) fn take_out_claims(&mut self, trial: &mut Trial) -> Vec<(PodId, Claim)> {
        let (job, claims) = (&self.snapshot.jobs[trial.job], self.snapshot.claims_of(trial.job));
        // Its queue agreed when the victims were chosen, and has been charged since.
        if job.counts.nominated > 0
            && (job.is_below_minimum() || job.counts.nominated == job.counts.pending)
        {
            trial.quota = Quota::Unasked;
        }
        trial.planned = claims.iter().map(|(pod, claim)| (*pod, claim.node)).collect();
        claims.iter().for_each(|(pod, _)| edit(&mut self.snapshot).set_claim(*pod, None));
        claims
    }

    /// After the turn: restores the claims of pods that are still pending, if `still_needed`, and
    /// gives up the others.
    pub(super) fn return_claims(
        &mut self,
        job: JobId,
        claims: Vec<(PodId, Claim)>,
        still_needed: bool,
    ) {
        let snapshot = edit(&mut self.snapshot);
        for (pod, claim) in claims {
            match snapshot.pods[pod].standing {
                Standing::Pending if still_needed => snapshot.set_claim(pod, Some(claim)),
                Standing::Placed(node) if node == claim.node => {}
                _ => snapshot.announce_release(pod, claim.node),
            }
        }
        if snapshot.jobs[job].counts.nominated == 0 && self.nominations.remove(&job).is_some() {
            self.evictors.wake(job);
        }
    }

    /// Whether a job whose try has failed should keep these claims: only while pods are leaving for it.
    pub(super) fn awaits_victims(&self, job: JobId, claims: &[(PodId, Claim)]) -> bool {
        let snapshot = &*self.snapshot;
        let is_clearing = |node: NodeId| {
            snapshot.nodes.present.contains(node)
                && snapshot.nodes.table[node].pods.iter().any(|pod| is_leaving(snapshot, *pod))
        };
        claims.iter().all(|(_, claim)| snapshot.nodes.present.contains(claim.node))
            && (claims.iter().any(|(_, claim)| is_clearing(claim.node))
                || self
                    .nominations
                    .get(&job)
                    .is_some_and(|own| own.remaining(snapshot).next().is_some()))
    }

    /// Whether room is being freed for a job.
    pub fn is_nominated(&self, job: JobId) -> bool {
        self.nominations.contains_key(&job)
    }

    /// Gives up the room that was freed for a job.
    pub(super) fn drop_nomination(&mut self, job: JobId) {
        if self.nominations.remove(&job).is_some() {
            self.release_claims(job, ClaimKind::Nominated);
            self.waitlist.wake(job);
        }
    }

    pub(super) fn release_claims(&mut self, job: JobId, kind: ClaimKind) {
        let claims =
            self.snapshot.jobs.get(job).map(|_| self.snapshot.claims_of(job)).unwrap_or_default();
        for (pod, _) in claims.into_iter().filter(|(_, claim)| claim.kind == kind) {
            edit(&mut self.snapshot).release_claim(pod);
        }
    }

    /// Keeps room for the pending pods whose `nominatedNodeName` says that it was freed for them.
    /// Call it before the first cycle of a process, or of a new leader.
    pub fn restore_nominations(&mut self) {
        let snapshot = edit(&mut self.snapshot);
        let nominated =
            snapshot.pods.iter().filter(|(_, pod)| pod.standing == Standing::Pending).filter_map(
                |(id, pod)| {
                    let node = snapshot.nodes.find(pod.object.nominated.as_ref()?)?;
                    let job = pod.job.filter(|job| snapshot.jobs[*job].queue.is_some())?;
                    snapshot.nodes.present.contains(node).then_some((id, job, node))
                },
            );
        for (pod, job, node) in nominated.collect::<Vec<_>>() {
            snapshot.admit(job);
            snapshot.set_claim(
                pod,
                Some(Claim { node, kind: ClaimKind::Nominated, picks: Picks::default() }),
            );
            self.nominations.entry(job).or_default();
            self.waitlist.wake(job);
        }
    }

    /// After the API server has refused an eviction: gives up the job's plan, and has it wait a
    /// little before it makes another. The caller first clears the victims that will stay, with
    /// [`Snapshot::set_evicted`].
    pub fn abandon_eviction(&mut self, asker: JobId, cause: &str) {
        self.drop_nomination(asker);
        if self.snapshot.jobs.get(asker).is_some() {
            self.waitlist.wake(asker);
            let fault = Fault {
                plugin: "the API server".into(),
                family: Family::Evict,
                message: cause.into(),
                resting_until: None,
            };
            self.evictors.back_off(asker, fault, &self.snapshot, None);
        }
    }
}
