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
}

impl Waiting {
    pub(crate) fn new(
        step: Step,
        reason: &str,
        message: String,
        advice: impl Into<String>,
    ) -> Self {
        let (reason, advice) = (reason.into(), advice.into());
        Self { pods: Vec::new(), step, plugin: None, reason, message, advice, nodes: Vec::new() }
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
        let fault = self.waitlist.fault(job).cloned();
        let causes =
            fault.map_or_else(|| self.try_for_causes(job), |fault| Err(Hold::Fault(fault)));
        causes.unwrap_or_else(|hold| vec![self.describe(job, hold).of(pending)])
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
            let waiting = match self.try_pods(&mut trial, &pods, &need) {
                Err(hold) => self.describe(job, hold),
                Ok(mut statement) => {
                    statement.undo_to(edit(&mut self.snapshot), 0);
                    self.describe_turn(if best_effort {
                        Action::Backfill
                    } else {
                        Action::Allocate
                    })
                }
            };
            waiting.of(pods)
        };
        Ok(merge_equal(parts.into_iter().map(explain)))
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
                ..Waiting::new(Step::Nodes, UNSCHEDULABLE, shortage.message, shortage.advice)
            },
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
        let name = if action == Action::Backfill { "backfill" } else { "allocate" };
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
