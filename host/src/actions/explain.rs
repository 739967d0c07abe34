//! Says why a job waits, by trying it and undoing the try. Waiting jobs keep no text.

use std::sync::Arc;

use foldhash::HashMap;

use super::hold::{Hold, Obstacle, Step};
use super::members::Lack;
use super::trial::{Quota, Trial};
use super::waitlist::Triggers;
use super::{Scheduler, edit};
use crate::ingest::conf::Action;
use crate::ingest::objects::GroupPhase;
use crate::policy::{NodeCount, Objection};
use crate::sandbox::{Need, Question};
use crate::snapshot::{JobId, PodId, Standing};

/// The reason on which autoscalers act.
const UNSCHEDULABLE: &str = "Unschedulable";

/// Why a job, or some of its pods, cannot go on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Waiting {
    /// The pods that this holds. Empty for a job that has none yet.
    pub pods: Vec<PodId>,
    /// Where it is held.
    pub step: Step,
    /// The plugin that holds it. For lack of nodes, see `nodes`.
    pub plugin: Option<Arc<str>>,
    /// For the condition `PodScheduled`. It is `Unschedulable` only where more nodes would help.
    pub reason: String,
    /// The cause, with its amounts.
    pub message: String,
    /// What would let it start, or empty.
    pub advice: String,
    /// How many nodes refuse it for each reason, the most common first.
    pub nodes: Vec<NodeCount>,
    /// What evictions and holds do for it or against it, a sentence each.
    pub notes: Vec<String>,
    /// Why each domain fails, and what is free of nodes' devices. It changes too often for a status.
    pub details: Vec<String>,
}

impl Waiting {
    pub(crate) fn new(
        step: Step,
        reason: &str,
        message: String,
        advice: impl Into<String>,
    ) -> Self {
        let (reason, advice) = (reason.into(), advice.into());
        Self {
            pods: Vec::new(),
            step,
            plugin: None,
            reason,
            message,
            advice,
            nodes: Vec::new(),
            notes: Vec::new(),
            details: Vec::new(),
        }
    }

    /// The cause and the notes, for a status condition.
    pub fn full_message(&self) -> String {
        let notes = self.notes.iter().map(|note| format!(" Note: {note}."));
        notes.fold(self.message.clone(), |message, note| message + &note)
    }

    fn of(mut self, pods: impl IntoIterator<Item = PodId>) -> Self {
        self.pods.extend(pods);
        self.pods.sort_unstable();
        self
    }
}

/// Pods that differ may still wait for the same cause.
fn merge_equal(causes: impl Iterator<Item = Waiting>) -> Vec<Waiting> {
    let mut merged: Vec<Waiting> = Vec::new();
    let mut places = HashMap::default();
    for cause in causes {
        let text = (cause.message.clone(), cause.advice.clone());
        let place = *places.entry(text).or_insert(merged.len());
        match merged.get_mut(place) {
            Some(same) => same.pods.extend(cause.pods),
            None => merged.push(cause),
        }
    }
    merged.iter_mut().for_each(|cause| cause.pods.sort_unstable());
    merged
}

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
            Some(fault) => Err(Hold::Fault(fault)),
            None => self.with_hold_lifted_for(job, |scheduler| scheduler.try_for_causes(job)),
        };
        let mut causes = causes.unwrap_or_else(|hold| vec![self.describe(job, hold).of(pending)]);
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

    fn describe_nomination(&self, job: JobId) -> Option<Waiting> {
        const MOST_NAMES: usize = 8;
        let nomination = self.nominations.get(&job)?;
        let leaving: Vec<_> = nomination.remaining(&self.snapshot).collect();
        let names =
            leaving.iter().take(MOST_NAMES).map(|(namespace, name)| format!("{namespace}/{name}"));
        let mut names = names.collect::<Vec<_>>().join(", ");
        if leaving.len() > MOST_NAMES {
            names += &format!(" and {} more", leaving.len() - MOST_NAMES);
        }
        let message = match nomination.action.filter(|_| !leaving.is_empty()) {
            Some(action) => format!("{} evicts {names} for it, and their room is kept until they are gone", action.name()),
            None => "room is kept for it on its nominated nodes, until the pods that are leaving them are gone".into(),
        };
        Some(Waiting::new(
            Step::Victims,
            "WaitingForVictims",
            message,
            "Wait for those pods' grace periods to end.",
        ))
    }

    fn describe_hold(&self, job: JobId) -> Option<String> {
        let (plugin, holder) = (self.policy.hold_plugin()?, self.reservations.holder?);
        let nodes: std::collections::BTreeSet<_> = self
            .snapshot
            .claims_of(holder)
            .iter()
            .map(|(_, claim)| &self.snapshot.nodes.table[claim.node].name)
            .collect();
        let holder_entry = &self.snapshot.jobs[holder];
        let whom = if holder == job {
            "it".into()
        } else {
            format!("{}/{}", holder_entry.namespace, holder_entry.name)
        };
        Some(format!(
            "{plugin} holds room for {whom} on {} node(s) as they free up, such as {}",
            nodes.len(),
            nodes.first()?
        ))
    }

    /// An error holds all the job's pods alike.
    fn try_for_causes(&mut self, job: JobId) -> Result<Vec<Waiting>, Hold> {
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
                if on_nodes.step == Step::Nodes {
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
            Err(hold) => self.describe(trial.job, hold),
            Ok(mut statement) => {
                statement.undo_to(edit(&mut self.snapshot), 0);
                self.describe_turn(if best_effort { Action::Backfill } else { Action::Allocate })
            }
        }
    }

    fn describe(&mut self, job: JobId, hold: Hold) -> Waiting {
        match hold {
            Hold::Refused(step, objection) => {
                let Objection { plugin, refusal } = *objection;
                let reason = match refusal.reason.as_str() {
                    _ if refusal.more_nodes_help => UNSCHEDULABLE,
                    "" | UNSCHEDULABLE => "Rejected",
                    reason => reason,
                };
                Waiting {
                    plugin: Some(plugin),
                    ..Waiting::new(step, reason, refusal.message, refusal.advice)
                }
            }
            Hold::Members { needed, usable } => self.describe_members(job, needed, usable),
            Hold::Nodes(Some(shortage)) => Waiting {
                nodes: shortage.counts,
                details: shortage.details,
                plugin: shortage.plugin,
                ..Waiting::new(Step::Nodes, UNSCHEDULABLE, shortage.message, shortage.advice)
            },
            Hold::UnkeptLimit => Waiting::new(
                Step::Topology,
                "UnsupportedConstraint",
                "it has a hard networkTopology limit, and no plugin of the conf keeps to it".into(),
                "Add network-topology-aware to the conf, or make the limit soft.",
            ),
            Hold::Fault(fault) => {
                let (plugin, hook, cause) = (&fault.plugin, fault.family.name(), &fault.message);
                let message = format!("plugin {plugin} failed in its {hook} hook: {cause}");
                let advice = "Fix the plugin, or take it out of the conf.";
                Waiting {
                    plugin: Some(fault.plugin),
                    ..Waiting::new(Step::Fault, "SchedulerError", message, advice)
                }
            }
            Hold::Deferred | Hold::Nodes(None) => self.describe_turn(Action::Allocate),
        }
    }

    fn describe_members(&mut self, job: JobId, needed: u32, usable: usize) -> Waiting {
        let counts = self.snapshot.jobs[job].counts;
        let mut message = match usable {
            enough if enough >= needed as usize => {
                "one of the gang's tasks has too few pods that are free to be placed".to_owned()
            }
            _ => format!(
                "the gang needs {needed} more pod(s) to start, and has {usable} free to be placed"
            ),
        };
        let mut advice = "Create the missing pods, or lower the minimum.";
        let others = [
            (counts.gated as usize, "scheduling gates", "Remove the gates, or lower the minimum."),
            (
                (counts.pending as usize).saturating_sub(usable),
                "a constraint that Scoria cannot evaluate",
                "Remove those constraints, or lower the minimum.",
            ),
        ];
        for (count, what, remedy) in others.into_iter().filter(|(count, ..)| *count > 0) {
            message += &format!("; {count} {} {what}", if count == 1 { "has" } else { "have" });
            advice = remedy;
        }
        Waiting {
            plugin: self.policy.neediest(&self.snapshot, job),
            ..Waiting::new(Step::Validate, "NotEnoughTasks", message, advice)
        }
    }

    fn describe_turn(&self, action: Action) -> Waiting {
        if self.actions.contains(&action) {
            return Waiting::new(Step::Turn, "Waiting", "it waits for its turn".into(), "");
        }
        let name = action.name();
        let message =
            format!("only the action {name} places such pods, and the conf does not have it");
        Waiting::new(Step::Turn, "NoAction", message, format!("Add {name} to the conf's actions."))
    }

    /// With no obstacle, the pods are gated.
    fn describe_obstacle(&self, job: JobId, obstacle: Option<Obstacle>) -> Waiting {
        let job = &self.snapshot.jobs[job];
        let (reason, message, advice) = match obstacle {
            None => ("SchedulingGated", "the pod has scheduling gates".into(), "Remove its gates."),
            Some(Obstacle::NoGroup) => (
                "PodGroupNotFound",
                format!("its PodGroup {:?} does not exist", job.name),
                "Create the PodGroup.",
            ),
            Some(Obstacle::NoQueue) => {
                let name = job.queue.map_or("", |queue| &self.snapshot.queues.table[queue].name);
                (
                    "QueueNotFound",
                    format!("its queue {name:?} does not exist"),
                    "Create the queue, or name another.",
                )
            }
            Some(Obstacle::Unsupported(what)) => (
                "UnsupportedConstraint",
                format!("it has {what}, which this version of Scoria cannot evaluate"),
                "Remove that constraint, or give the job to another scheduler.",
            ),
        };
        Waiting::new(Step::Intake, reason, message, advice)
    }
}
