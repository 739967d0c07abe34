//! Finds the nodes of a hold, and claims their room.

use jiff::SignedDuration;

use super::lending::last_deadline;
use crate::actions::members::Lack;
use crate::actions::room::Vacancies;
use crate::actions::setback::{Setback, Step};
use crate::actions::waitlist::Triggers;
use crate::actions::{Driver, Placement, Scheduler, edit};
use crate::ingest::conf::Action;
use crate::sandbox::{HoldClaim, Question};
use crate::snapshot::{Claim, ClaimKind, JobId, Totals};

/// How long a job for which no hold could be found is left out, unless it or a node changes.
const RETRY_DELAY: SignedDuration = SignedDuration::from_mins(5);

impl Scheduler {
    /// Makes `job` the holder if nodes can be found for it. One that is not admitted is admitted first.
    pub(super) fn hold_for(&mut self, job: JobId, driver: &mut dyn Driver) {
        let (now, was_holder) = (self.snapshot.now, self.reservations.holder.take().is_some());
        self.release_claims(job, ClaimKind::Reserved);
        let placements = self.find_hold(job, driver).unwrap_or_default();
        let Some(record) = self.reservations.records.get_mut(&job) else { return };
        let Some(placements) = placements else {
            record.left_out_until = now.checked_add(RETRY_DELAY).ok();
            self.reservations.open |= was_holder;
            return self.forget_hold(job);
        };
        record.nodes = placements.iter().map(|placement| placement.node).collect();
        record.history.gained_at = record.history.gained_at.filter(|_| was_holder).or(Some(now));
        self.reservations.holder = Some(job);
        self.reservations.with_nodes.insert(job);
        self.reservations.due.insert(job);
        for Placement { pod, node, picks, .. } in placements {
            edit(&mut self.snapshot)
                .set_claim(pod, Some(Claim { node, kind: ClaimKind::Reserved, picks }));
        }
        self.waitlist.wake(job);
        let (snapshot, held) = (&self.snapshot, &self.reservations.records[&job].nodes);
        let (expected, held) =
            (last_deadline(snapshot, held), Vec::from_iter(held.iter().copied()));
        self.waitlist.room_lines.lend(Vacancies::new(&snapshot.nodes, &held), |borrower| {
            !held.is_empty() && self.policy.may_borrow(snapshot, job, expected, borrower)
        });
    }

    /// No placements at all, as opposed to `None`, mean that the job's pods have yet to be made.
    fn find_hold(
        &mut self,
        job: JobId,
        driver: &mut dyn Driver,
    ) -> Result<Option<Vec<Placement>>, Setback> {
        if !self.snapshot.jobs[job].admitted {
            self.lacks_only_room_to_enqueue(job)?;
            self.admit(job, driver);
        }
        edit(&mut self.snapshot).waive_quota(job);
        let pods = self.pods_in_order(job, Action::Allocate);
        let mut need = self.policy.shortfall(&self.snapshot, job)?;
        need.members = need.members.max(1);
        if Lack::of(&need).pick(&self.snapshot, &pods).is_none() {
            return Ok((self.snapshot.jobs[job].counts.ready() == 0).then(Vec::new));
        }
        let Some(lasting) = self.policy.lasting_owners(&self.snapshot) else { return Ok(None) };
        let offers = self.reservations.ending.offers(&self.snapshot, lasting);
        let in_part = self.reservations.records[&job].claim == HoldClaim::Urgent;
        let plan = self.plan(job, (&pods, &need), &offers, None, in_part)?;
        Ok((plan.complete || (in_part && !plan.placements.is_empty())).then_some(plan.placements))
    }

    /// The first refusal may hide another, such as a queue's capability, that room would not lift.
    fn lacks_only_room_to_enqueue(&mut self, job: JobId) -> Result<(), Setback> {
        let (entry, size) = (&self.snapshot.jobs[job], &self.snapshot.nodes.capacity.allocatable);
        let fits =
            entry.minimum.iter().all(|(resource, value)| i128::from(value) <= size.get(resource));
        let mut sums =
            self.snapshot.sums(entry.queue.filter(|_| fits).ok_or(Setback::Nodes(None))?);
        (sums.cluster_requested, sums.cluster_held) = (Totals::default(), Totals::default());
        let question = Question::Enqueueable(job);
        match self.supposing(sums, |scheduler| {
            scheduler.ask(Step::Enqueue, question, &mut Triggers::default())
        }) {
            Err(Setback::Refused(_, objection)) if objection.refusal.more_nodes_help => Ok(()),
            answer => answer.map(drop),
        }
    }
}
