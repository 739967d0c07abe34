//! One try at placing what a job needs: its queue's consent, then nodes for all of it.

use super::bounds::Room;
use super::domain_message::device_map;
use super::members::{Lack, selections, size};
use super::node_message::NodeShortage;
use super::search::SPARE_EFFORT;
use super::setback::{Obstacle, Setback, Step};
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
    /// Nodes to try before any is scored, because room was made or kept there.
    pub planned: Vec<(PodId, NodeId)>,
    /// What could turn a failure around.
    pub triggers: Triggers,
    /// What its searches may still spend.
    pub effort: i64,
}

impl Trial {
    pub fn new(job: JobId, quota: Quota) -> Self {
        let (planned, triggers) = Default::default();
        Self {
            job,
            quota,
            scores: false,
            explaining: false,
            planned,
            triggers,
            effort: SPARE_EFFORT,
        }
    }
}

impl Scheduler {
    /// Places enough of `pods` to meet `need`, and leaves the statement open. If the queue has no
    /// room for the first pods, it tries other choices among them.
    pub(super) fn try_pods(
        &mut self,
        trial: &mut Trial,
        pods: &[PodId],
        need: &Need,
    ) -> Result<Statement, Setback> {
        // Before it settles for the smallest pods.
        const MOST_SELECTIONS: usize = 64;
        let mut setback = match self.try_in_order(trial, pods, need) {
            Err(setback @ (Setback::Refused(..) | Setback::Deferred))
                if pods.len() > need.members as usize =>
            {
                setback
            }
            outcome => return outcome,
        };
        let lack = Lack::of(need);
        let mut classes = self.classes(pods, &lack)?;
        if classes.len() == 1 {
            return Err(setback);
        }
        let mut choices: Vec<_> = selections(&classes, &lack).take(MOST_SELECTIONS).collect();
        if choices.len() == MOST_SELECTIONS {
            classes.sort_by_cached_key(|class| size(&self.snapshot, class.pods[0]).to_bits());
            choices.extend(selections(&classes, &lack).next());
        }
        for chosen in choices {
            // The setback that stays is that of the choice which got furthest.
            setback = match (setback, self.try_in_order(trial, &chosen, need)) {
                (_, outcome @ (Ok(_) | Err(Setback::Fault(_)))) => return outcome,
                (_, Err(later @ Setback::Deferred))
                | (Setback::Refused(..), Err(later @ Setback::Nodes(_))) => later,
                (earlier, Err(_)) => earlier,
            };
        }
        Err(setback)
    }

    fn try_in_order(
        &mut self,
        trial: &mut Trial,
        pods: &[PodId],
        need: &Need,
    ) -> Result<Statement, Setback> {
        let picked = Lack::of(need).pick(&self.snapshot, pods);
        let picked = picked.ok_or(Setback::Members { needed: need.members, usable: pods.len() })?;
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

    pub(super) fn ask_queue(&mut self, trial: &mut Trial, ask: &Totals) -> Result<(), Setback> {
        let queue = self.snapshot.jobs[trial.job].queue.filter(|_| trial.quota != Quota::Unasked);
        let Some(queue) = queue else { return Ok(()) };
        // The first names the amounts, so it makes the better explanation.
        let within =
            self.ask(Step::Queue, Question::Allocatable(trial.job, ask), &mut trial.triggers)?
                & self.ask(Step::Queue, Question::Overused(queue), &mut trial.triggers)?;
        if within || trial.quota == Quota::BeyondShare { Ok(()) } else { Err(Setback::Deferred) }
    }

    /// A plugin may want more once it has what it asked for.
    fn place_until_ready(
        &mut self,
        trial: &mut Trial,
        pods: &[PodId],
        need: &Need,
        statement: &mut Statement,
    ) -> Result<(), Setback> {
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
                return Err(Setback::Members { needed, usable: pods.len() });
            }
            self.place_need(trial, &rest, &need, statement)?;
        }
    }

    fn place_need(
        &mut self,
        trial: &mut Trial,
        pods: &[PodId],
        need: &Need,
        statement: &mut Statement,
    ) -> Result<(), Setback> {
        let lack = Lack::of(need);
        let layout = self.layout(trial.job, pods, &lack).inspect_err(|setback| {
            if let Setback::Refused(_, objection) = setback {
                trial.triggers.easing = true;
                trial.triggers.watch.anything |= !objection.refusal.until_eased;
            }
        })?;
        match layout {
            Some(layout) => self.place_block(trial, &layout, &layout.whole, statement),
            None => self.place_pods(trial, pods, lack, statement),
        }
    }

    /// By score and in order if that works; else by a search that puts fitting first.
    pub(super) fn place_pods(
        &mut self,
        trial: &mut Trial,
        pods: &[PodId],
        lack: Lack,
        statement: &mut Statement,
    ) -> Result<(), Setback> {
        let start = statement.len();
        if self.place_as_planned(trial, pods, lack.clone(), statement)? {
            return Ok(());
        }
        let classes = if lack.total() > 1 { self.classes(pods, &lack)? } else { Vec::new() };
        let missing =
            if classes.is_empty() { 0 } else { Room::Free.misses(&self.snapshot, &classes, &lack) };
        let (hopeless, mut shortage) = (missing > 0, None);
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
                    lack.total(),
                )));
            }
            statement.undo_to(edit(&mut self.snapshot), start);
            if !hopeless && self.search(trial, classes, &lack, statement)? {
                return Ok(());
            }
        }
        if let Some(least) = self.snapshot.least_request(pods.iter().copied()) {
            // For a part of a gang, little room may be enough to lead the other parts elsewhere.
            let is_whole = start == 0 && self.policy.confinement().is_none();
            trial.triggers.need_room(&least, if is_whole { missing.max(1) } else { 1 });
        }
        Err(Setback::Nodes(shortage))
    }

    /// Places the pods whose planned nodes still pass, and others for the rest. Says whether that
    /// made up `lack`; if not, `statement` is as it was.
    fn place_as_planned(
        &mut self,
        trial: &mut Trial,
        pods: &[PodId],
        mut lack: Lack,
        statement: &mut Statement,
    ) -> Result<bool, Fault> {
        let start = statement.len();
        for (pod, node) in trial.planned.clone() {
            let role = lack.role_of(&self.snapshot, pod);
            let is_wanted =
                lack.wants(role) > 0 && self.snapshot.pods[pod].standing == Standing::Pending;
            if is_wanted && self.passes(pod, node)? {
                self.place(trial, pod, node, statement)?;
                lack.supply(role, 1);
            }
        }
        let done = statement.len() > start
            && (lack.total() == 0 || {
                let pending = |pod: &PodId| self.snapshot.pods[*pod].standing == Standing::Pending;
                let rest: Vec<PodId> = pods.iter().copied().filter(pending).collect();
                !rest.is_empty() && self.place_greedily(trial, &rest, lack, statement)?.is_none()
            });
        if !done {
            statement.undo_to(edit(&mut self.snapshot), start);
        }
        Ok(done)
    }

    pub(super) fn passes(&mut self, pod: PodId, node: NodeId) -> Result<bool, Fault> {
        self.policy.filter(&self.snapshot, pod, |ranking| ranking.passing().contains(node))
    }

    /// Whether decided placements that have not been bound would still pass, one after the other.
    pub fn still_fits(&mut self, placements: &[(PodId, NodeId)]) -> bool {
        let is_decided = |(pod, node): &(PodId, NodeId)| {
            let pod = self.snapshot.pods.get(*pod).filter(|pod| {
                pod.job.is_some_and(|job| {
                    Obstacle::of_job(&self.snapshot, &self.snapshot.jobs[job]).is_none()
                })
            });
            pod.is_some_and(|pod| pod.standing == Standing::Placed(*node))
        };
        if !placements.iter().all(is_decided) {
            return false;
        }
        placements.iter().for_each(|(pod, _)| _ = edit(&mut self.snapshot).lift(*pod));
        placements.iter().fold(true, |fits, &(pod, node)| {
            let fits = fits && self.passes(pod, node) == Ok(true);
            edit(&mut self.snapshot).put_back(pod, Standing::Placed(node));
            fits
        })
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
        let mut scores = scores.transpose()?;
        scores.iter_mut().for_each(|sheet| sheet.devices = device_map(&self.snapshot, node));
        let (picks, attributes) = self.policy.devices_on(&self.snapshot, pod, node)?;
        let placement = Placement { pod, node, picks, attributes, scores };
        statement.place(edit(&mut self.snapshot), placement);
        Ok(())
    }
}
