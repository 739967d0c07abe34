//! Says why a job waits, by trying it and undoing the try. Waiting jobs keep no text.

mod waiting;
mod wording;

pub use waiting::Waiting;

use super::members::Lack;
use super::setback::{Obstacle, Setback, Step};
use super::trial::{Quota, Trial};
use super::waitlist::Triggers;
use super::{Scheduler, edit};
use crate::ingest::conf::Action;
use crate::ingest::objects::GroupPhase;
use crate::sandbox::{Need, Question};
use crate::snapshot::{JobId, PodId, Standing};
use waiting::{UNSCHEDULABLE, merge_equal};

impl Scheduler {
    /// Why the job waits; empty if it does not. Each pod without a node is in exactly one entry,
    /// and the first entry speaks for the job.
    pub fn waiting(&mut self, job: JobId) -> Vec<Waiting> {
        let entry = &self.snapshot.jobs[job];
        let is_short = matches!(entry.phase(), GroupPhase::Pending | GroupPhase::Inqueue);
        if entry.counts.pending + entry.counts.gated == 0 && !(is_short && entry.group.is_some()) {
            return Vec::new();
        }
        let mut apart: Vec<(Option<Obstacle>, Vec<PodId>)> = Vec::new();
        let mut rest = Vec::new();
        for &id in &entry.pods {
            let pod = &self.snapshot.pods[id];
            let obstacle = match (pod.standing, Obstacle::of_pod(pod)) {
                (Standing::Pending, None) => {
                    rest.push(id);
                    continue;
                }
                (Standing::Pending, obstacle) => obstacle,
                (Standing::Gated, _) => None,
                _ => continue,
            };
            match apart.iter_mut().find(|(own, _)| *own == obstacle) {
                Some((_, pods)) => pods.push(id),
                None => apart.push((obstacle, vec![id])),
            }
        }
        let mut apart: Vec<Waiting> = apart
            .into_iter()
            .map(|(why, pods)| self.describe_obstacle(job, why).of(pods))
            .collect();
        apart.sort_by(|a, b| a.message.cmp(&b.message));
        let mut causes =
            if rest.is_empty() && !apart.is_empty() { Vec::new() } else { self.causes(job, rest) };
        causes.append(&mut apart);
        causes
    }

    fn causes(&mut self, job: JobId, pending: Vec<PodId>) -> Vec<Waiting> {
        if let Some(obstacle) = Obstacle::of_job(&self.snapshot, &self.snapshot.jobs[job]) {
            return vec![self.describe_obstacle(job, Some(obstacle)).of(pending)];
        }
        if let Some(waiting) = self.describe_nomination(job) {
            return vec![waiting.of(pending)];
        }
        let causes = match self.waitlist.fault(job).cloned() {
            Some(fault) => Err(Setback::Fault(fault)),
            None => self.with_hold_lifted_for(job, |scheduler| scheduler.try_for_causes(job)),
        };
        let mut causes =
            causes.unwrap_or_else(|setback| vec![self.describe(job, setback).of(pending)]);
        if let Some(first) = causes.first_mut() {
            first.notes = self.prospects.describe(&self.snapshot, job);
            first.notes.extend(self.evictors.fault(job).map(|fault| {
                format!("no eviction for now: {} said: {}", fault.plugin, fault.message)
            }));
            let is_touched = first.reason == UNSCHEDULABLE || self.reservations.holder == Some(job);
            first.notes.extend(self.describe_hold(job).filter(|_| is_touched));
        }
        causes
    }

    /// An error holds all the job's pods alike.
    fn try_for_causes(&mut self, job: JobId) -> Result<Vec<Waiting>, Setback> {
        let triggers = &mut Triggers::default();
        // For a job that no node could take, that is the cause that matters.
        let (admitted, unfit) = (self.snapshot.jobs[job].admitted, self.snapshot.jobs[job].unfit);
        if !admitted && !unfit {
            self.may_enqueue(job, triggers)?;
        }
        self.ask(Step::Validate, Question::Valid(job), triggers)?;
        let pods = self.pods_in_order(job, Action::Allocate);
        let need = self.policy.shortfall(&self.snapshot, job)?;
        let one = Need { members: 1, roles: Vec::new() };
        let (need, parts) = if need.members > 0 || pods.is_empty() {
            (Need { members: need.members.max(1), ..need }, vec![pods])
        } else {
            let classes = self.classes(&pods, &Lack::of(&one))?;
            (one, classes.into_iter().map(|class| class.pods).collect())
        };
        let explain = |pods: Vec<PodId>| {
            let best_effort = pods.iter().all(|pod| self.snapshot.pods[*pod].is_best_effort());
            let mut trial = Trial::new(
                job,
                if best_effort || unfit { Quota::Unasked } else { Quota::BeyondShare },
            );
            trial.explaining = true;
            let mut waiting = self.try_and_describe(&mut trial, &pods, &need, best_effort);
            // A queue that is short of the cluster's room may hide what the nodes have to say.
            if waiting.step == Step::Queue && waiting.reason == UNSCHEDULABLE {
                trial.quota = Quota::Unasked;
                let on_nodes = self.try_and_describe(&mut trial, &pods, &need, best_effort);
                if on_nodes.step == Step::Nodes && on_nodes.reason != UNSCHEDULABLE {
                    waiting = on_nodes;
                } else if on_nodes.step == Step::Nodes {
                    waiting.message = format!("{}; {}", waiting.message, on_nodes.message);
                    (waiting.nodes, waiting.details) = (on_nodes.nodes, on_nodes.details);
                }
            }
            waiting.of(pods)
        };
        Ok(merge_equal(parts.into_iter().map(explain)))
    }

    fn try_and_describe(
        &mut self,
        trial: &mut Trial,
        pods: &[PodId],
        need: &Need,
        best_effort: bool,
    ) -> Waiting {
        match self.try_pods(trial, pods, need) {
            Err(setback) => self.describe(trial.job, setback),
            Ok(mut statement) => {
                statement.undo_to(edit(&mut self.snapshot), 0);
                self.describe_turn(if best_effort { Action::Backfill } else { Action::Allocate })
            }
        }
    }
}
