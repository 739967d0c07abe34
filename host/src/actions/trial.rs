//! One try at placing what a job needs: its queue's consent, then nodes for all of it.

use super::bounds::Room;
use super::hold::{Hold, Step};
use super::members::{Lack, size};
use super::node_message::NodeShortage;
use super::statement::Statement;
use super::waitlist::Triggers;
use super::{Placement, Scheduler, edit};
use crate::sandbox::{Fault, Need, Question};
use crate::snapshot::{JobId, NodeId, PodId, Standing, Totals};

/// How far a job's queue may be drawn on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quota {
    WithinShare,
    /// What the plugins allow as a last resort.
    BeyondShare,
    Unasked,
}

pub struct Trial {
    pub job: JobId,
    pub quota: Quota,
    /// Placements should come with their scores.
    pub scores: bool,
    /// A failure should be described.
    pub explaining: bool,
    /// What could turn a failure around.
    pub triggers: Triggers,
}

impl Trial {
    pub fn new(job: JobId, quota: Quota) -> Self {
        Self { job, quota, scores: false, explaining: false, triggers: Triggers::default() }
    }
}

impl Scheduler {
    /// Places enough of `pods` to meet `need`, and leaves the statement open. If the queue has no
    /// room for the first pods but has for the smallest, it leaves `pods` sorted by size.
    pub(super) fn try_pods(
        &mut self,
        trial: &mut Trial,
        pods: &mut [PodId],
        need: &Need,
    ) -> Result<Statement, Hold> {
        let first = match self.try_in_order(trial, pods, need) {
            Err(hold @ (Hold::Refused(..) | Hold::Deferred))
                if pods.len() > need.members as usize =>
            {
                hold
            }
            outcome => return outcome,
        };
        let mut by_size: Vec<_> =
            pods.iter().map(|pod| (size(&self.snapshot, *pod), *pod)).collect();
        if by_size.is_sorted_by(|a, b| a.0 <= b.0) {
            return Err(first);
        }
        by_size.sort_by(|a, b| a.0.total_cmp(&b.0));
        let by_size: Vec<PodId> = by_size.into_iter().map(|(_, pod)| pod).collect();
        match self.try_in_order(trial, &by_size, need) {
            Ok(statement) => {
                pods.copy_from_slice(&by_size);
                Ok(statement)
            }
            Err(Hold::Refused(..) | Hold::Nodes(_)) if matches!(first, Hold::Deferred) => {
                Err(first)
            }
            Err(hold) => Err(hold),
        }
    }

    fn try_in_order(
        &mut self,
        trial: &mut Trial,
        pods: &[PodId],
        need: &Need,
    ) -> Result<Statement, Hold> {
        let picked = Lack::of(need).pick(&self.snapshot, pods);
        let picked = picked.ok_or(Hold::Members { needed: need.members, usable: pods.len() })?;
        let asked = self.snapshot.total_request(picked.into_iter());
        self.ask_queue(trial, &asked)?;
        let mut statement = Statement::default();
        let outcome = self.place_until_ready(trial, pods, need, &mut statement).and_then(|()| {
            let taken = statement.total(&self.snapshot);
            if taken != asked {
                let placements = statement.undo_to(edit(&mut self.snapshot), 0);
                self.ask_queue(trial, &taken)?;
                placements
                    .into_iter()
                    .for_each(|again| statement.place(edit(&mut self.snapshot), again));
            }
            Ok(())
        });
        if outcome.is_err() {
            statement.undo_to(edit(&mut self.snapshot), 0);
        }
        outcome.map(|()| statement)
    }

    fn ask_queue(&mut self, trial: &mut Trial, ask: &Totals) -> Result<(), Hold> {
        let queue = self.snapshot.jobs[trial.job].queue.filter(|_| trial.quota != Quota::Unasked);
        let Some(queue) = queue else { return Ok(()) };
        // The first names the amounts, so it makes the better explanation.
        let within =
            self.ask(Step::Queue, Question::Allocatable(trial.job, ask), &mut trial.triggers)?
                & self.ask(Step::Queue, Question::Overused(queue), &mut trial.triggers)?;
        if within || trial.quota == Quota::BeyondShare { Ok(()) } else { Err(Hold::Deferred) }
    }

    /// A plugin may want more once it has what it asked for.
    fn place_until_ready(
        &mut self,
        trial: &mut Trial,
        pods: &[PodId],
        need: &Need,
        statement: &mut Statement,
    ) -> Result<(), Hold> {
        self.place_need(trial, pods, need, statement)?;
        loop {
            let need = self.policy.shortfall(&self.snapshot, trial.job)?;
            if need.members == 0 {
                return Ok(());
            }
            let pending = |pod: &PodId| self.snapshot.pods[*pod].standing == Standing::Pending;
            let rest: Vec<PodId> = pods.iter().copied().filter(pending).collect();
            if Lack::of(&need).pick(&self.snapshot, &rest).is_none() {
                let needed = need.members.saturating_add(statement.len() as u32);
                return Err(Hold::Members { needed, usable: pods.len() });
            }
            self.place_need(trial, &rest, &need, statement)?;
        }
    }

    /// By score and in order if that works; else by a search that puts fitting first.
    fn place_need(
        &mut self,
        trial: &mut Trial,
        pods: &[PodId],
        need: &Need,
        statement: &mut Statement,
    ) -> Result<(), Hold> {
        let (lack, start) = (Lack::of(need), statement.len());
        let classes = if need.members > 1 { self.classes(pods, &lack)? } else { Vec::new() };
        let hopeless = !classes.is_empty() && !Room::Free.may_hold(&self.snapshot, &classes, &lack);
        let mut shortage = None;
        if !hopeless || trial.explaining {
            let Some(failed) = self.place_greedily(trial, pods, lack.clone(), statement)? else {
                return Ok(());
            };
            if trial.explaining {
                let report = self.policy.node_report(&self.snapshot, failed)?;
                let placed = (statement.len() - start) as u32;
                shortage = Some(Box::new(NodeShortage::new(
                    &self.snapshot,
                    failed,
                    report,
                    placed,
                    need.members,
                )));
            }
            statement.undo_to(edit(&mut self.snapshot), start);
            if !hopeless && self.search(trial, classes, &lack, statement)? {
                return Ok(());
            }
        }
        pods.iter().for_each(|pod| trial.triggers.need_room(&self.snapshot.pods[*pod].request));
        Err(Hold::Nodes(shortage))
    }

    /// Gives each pod in turn its best node, until nothing lacks. If something still does, it
    /// returns a pod that found no node.
    pub(super) fn place_greedily(
        &mut self,
        trial: &mut Trial,
        pods: &[PodId],
        mut lack: Lack,
        statement: &mut Statement,
    ) -> Result<Option<PodId>, Fault> {
        // Pods like one that has just failed fail too. Looking further back would cost more than it saves.
        const LOOK_BACK: usize = 4;
        let mut again: Vec<PodId>;
        let mut pods = pods;
        loop {
            let (mut passed_over, mut failed) = (Vec::new(), Vec::new());
            let mut placed_since_failure = false;
            for &pod in pods {
                let role = lack.role_of(&self.snapshot, pod);
                if lack.wants(role) == 0 {
                    continue;
                }
                let mut recent = failed.iter().rev().take(LOOK_BACK);
                if recent.any(|other| self.policy.alike(&self.snapshot, *other, pod)) {
                    passed_over.push(pod);
                } else if let Some(node) = self.policy.best_node(&self.snapshot, pod)? {
                    self.place(trial, pod, node, statement)?;
                    lack.supply(role, 1);
                    if lack.total() == 0 {
                        return Ok(None);
                    }
                    placed_since_failure = !failed.is_empty();
                } else {
                    self.policy.filter(&self.snapshot, pod, |ranking| {
                        ranking.watch(&mut trial.triggers.watch)
                    })?;
                    passed_over.push(pod);
                    failed.push(pod);
                }
            }
            // A pod with affinity may have been waiting for one that came after it.
            if !placed_since_failure {
                let wanted = |pod: &&PodId| lack.wants(lack.role_of(&self.snapshot, **pod)) > 0;
                return Ok(passed_over.iter().find(wanted).or(pods.first()).copied());
            }
            again = passed_over;
            pods = &again;
        }
    }

    /// `node` must be one that passes for `pod` now.
    pub(super) fn place(
        &mut self,
        trial: &Trial,
        pod: PodId,
        node: NodeId,
        statement: &mut Statement,
    ) -> Result<(), Fault> {
        let scores =
            trial.scores.then(|| self.policy.score_sheet(&self.snapshot, pod, node).map(Box::new));
        let placement = Placement { pod, node, scores: scores.transpose()? };
        statement.place(edit(&mut self.snapshot), placement);
        Ok(())
    }
}
