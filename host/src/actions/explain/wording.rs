//! Puts into words what holds a job.

use super::waiting::{UNSCHEDULABLE, Waiting};
use crate::actions::Scheduler;
use crate::actions::setback::{Obstacle, Setback, Step};
use crate::ingest::conf::Action;
use crate::policy::Objection;
use crate::snapshot::JobId;

/// For a refusal that names no reason, and that more nodes would not lift.
const REJECTED: &str = "Rejected";

impl Scheduler {
    pub(super) fn describe_nomination(&self, job: JobId) -> Option<Waiting> {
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

    pub(super) fn describe_hold(&self, job: JobId) -> Option<String> {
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

    pub(super) fn describe(&mut self, job: JobId, setback: Setback) -> Waiting {
        match setback {
            Setback::Refused(step, objection) => {
                let Objection { plugin, refusal } = *objection;
                let reason = match refusal.reason.as_str() {
                    _ if refusal.more_nodes_help => UNSCHEDULABLE,
                    "" | UNSCHEDULABLE => REJECTED,
                    reason => reason,
                };
                Waiting {
                    plugin: Some(plugin),
                    ..Waiting::new(step, reason, refusal.message, refusal.advice)
                }
            }
            Setback::Members { needed, usable } => self.describe_members(job, needed, usable),
            Setback::Nodes(Some(shortage)) => {
                let reason = if shortage.more_nodes_help { UNSCHEDULABLE } else { REJECTED };
                Waiting {
                    nodes: shortage.counts,
                    details: shortage.details,
                    plugin: shortage.plugin,
                    ..Waiting::new(Step::Nodes, reason, shortage.message, shortage.advice)
                }
            }
            Setback::UnkeptLimit => Waiting::new(
                Step::Topology,
                "UnsupportedConstraint",
                "it has a hard networkTopology limit, and no plugin of the conf keeps to it".into(),
                "Add network-topology-aware to the conf, or make the limit soft.",
            ),
            Setback::Fault(fault) => {
                let (plugin, hook, cause) = (&fault.plugin, fault.family.name(), &fault.message);
                let message = format!("plugin {plugin} failed in its {hook} hook: {cause}");
                let advice = "Fix the plugin, or take it out of the conf.";
                Waiting {
                    plugin: Some(fault.plugin),
                    ..Waiting::new(Step::Fault, "SchedulerError", message, advice)
                }
            }
            Setback::Deferred | Setback::Nodes(None) => self.describe_turn(Action::Allocate),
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

    pub(super) fn describe_turn(&self, action: Action) -> Waiting {
        if self.actions.contains(&action) {
            return Waiting::new(Step::Turn, "Waiting", "it waits for its turn".into(), "");
        }
        let name = action.name();
        let message =
            format!("only the action {name} places such pods, and the conf does not have it");
        Waiting::new(Step::Turn, "NoAction", message, format!("Add {name} to the conf's actions."))
    }

    /// With no obstacle, the pods are gated.
    pub(super) fn describe_obstacle(&self, job: JobId, obstacle: Option<Obstacle>) -> Waiting {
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
