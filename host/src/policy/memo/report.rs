//! Why nodes refuse a pod, and why the winner won.

use std::sync::Arc;

use super::Slots;
use super::ranking::Ranking;
use super::slot::{Asking, Interruption};
use super::term::Raw;
use crate::ingest::objects::Text;
use crate::policy::panel::Panel;
use crate::snapshot::{NodeId, NodeSet, Nodes};

/// How many nodes refuse a pod for one reason.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodeCount {
    /// `None` for lack of room, which the host itself checks.
    pub plugin: Option<Arc<str>>,
    /// It follows the count.
    pub reason: String,
    /// At least 1.
    pub count: u32,
}

/// Why no node takes a pod.
#[derive(Clone, Debug)]
pub struct NodeReport {
    /// Each node counts under the first check that refuses it.
    pub refusals: Vec<NodeCount>,
    /// The nodes that no check refuses.
    pub accepting: NodeSet,
    /// The nodes that were refused for their devices.
    pub lacking_devices: Vec<NodeId>,
    /// How many nodes the pod is kept to.
    pub among: usize,
    /// A check has refused the pod without a look at any node, for this reason.
    pub outright: Option<NodeCount>,
}

/// One node's score for one pod.
#[derive(Clone, Debug, PartialEq)]
pub struct NodeScore {
    /// The node's name.
    pub node: Text,
    /// The sum of the shares.
    pub total: f64,
    /// What each scoring plugin gave, in the conf's order.
    pub shares: Vec<(Arc<str>, f64)>,
}

/// The scores behind one placement.
#[derive(Clone, Debug, PartialEq)]
pub struct ScoreSheet {
    /// The node taken. It scores lower than the runner-up only if the gang would not fit otherwise.
    pub chosen: NodeScore,
    /// The best of the other nodes that passed.
    pub runner_up: Option<NodeScore>,
    /// The chosen node's devices, as they were before the pod got its own.
    pub devices: Vec<String>,
    /// How many nodes passed.
    pub candidates: usize,
}

impl Ranking {
    pub(super) fn report(
        &mut self,
        slots: &mut Slots,
        asking: &mut Asking,
    ) -> Result<NodeReport, Interruption> {
        let accepting = asking.nodes();
        let mut report = NodeReport {
            refusals: Vec::new(),
            among: accepting.len(),
            accepting,
            lacking_devices: Vec::new(),
            outright: None,
        };
        for (slot, check) in slots.checks.iter_mut().zip(&self.checks) {
            let check = &mut *check.borrow_mut();
            slot.refresh(check, &mut report.accepting, asking)?;
            let mut refused = report.accepting.clone();
            refused.intersect(&check.refused);
            report.accepting.subtract(&refused);
            let plugin = asking.panel.plugins[slot.plugin].name();
            report.refusals.extend(check.count_reasons(refused.iter()).map(|(reason, count)| {
                NodeCount { plugin: Some(Arc::clone(plugin)), reason: reason.text.clone(), count }
            }));
            if !refused.is_empty() && check.is_outright() {
                report.outright = report.refusals.last().cloned();
            }
        }
        let Some(mut entry) = self.devices.as_ref().map(|entry| entry.borrow_mut()) else {
            return Ok(report);
        };
        entry.refresh(slots.devices, &report.accepting, asking)?;
        let (nodes, request) = (&asking.snapshot.nodes, &asking.snapshot.pods[asking.pod].request);
        for &node in nodes.name_order().nodes.iter().filter(|node| entry.refused.contains(**node)) {
            // Where even the count is short, that is the plainer cause.
            let is_cause = entry.hopeless.contains(node) || nodes.has_room(node, request);
            let is_cause = is_cause && report.accepting.contains(node);
            let Some(refusal) = is_cause.then(|| entry.refusal(asking, node)).flatten() else {
                continue;
            };
            report.accepting.set(node, false);
            report.lacking_devices.push(node);
            match report.refusals.iter_mut().find(|own| own.reason == refusal.reason.text) {
                Some(known) => known.count += 1,
                None => report.refusals.push(NodeCount {
                    plugin: refusal
                        .plugin
                        .map(|plugin| Arc::clone(asking.panel.plugins[plugin].name())),
                    reason: refusal.reason.text.clone(),
                    count: 1,
                }),
            }
        }
        Ok(report)
    }

    /// It must follow [`Self::score`].
    pub(super) fn sheet(
        &self,
        slots: &Slots,
        panel: &Panel,
        nodes: &Nodes,
        chosen: NodeId,
    ) -> ScoreSheet {
        let terms = &self.scoreboard.terms;
        let mut totals = vec![0.0; nodes.rows()];
        terms.iter().for_each(|term| term.add_scores(0, &mut totals));
        let score = |node: NodeId| {
            let mut shares: Vec<(Arc<str>, f64)> = Vec::new();
            let choosers = slots.devices.seats.iter().map(|(plugin, _)| *plugin);
            let plugins = slots.terms.iter().map(|slot| slot.plugin).chain(choosers);
            for (at, (plugin, term)) in plugins.zip(terms).enumerate() {
                if at >= slots.terms.len() && term.entry.borrow().raw == Raw::Absent {
                    continue;
                }
                let (name, mut share) = (panel.plugins[plugin].name(), [0.0]);
                term.add_scores(node.index(), &mut share);
                match shares.iter_mut().find(|(own, _)| own == name) {
                    Some((_, sum)) => *sum += share[0],
                    None => shares.push((Arc::clone(name), share[0])),
                }
            }
            NodeScore { node: nodes.table[node].name.clone(), total: totals[node.index()], shares }
        };
        let others = nodes.name_order().nodes.iter().copied();
        let others = others.filter(|node| *node != chosen && self.passing.contains(*node));
        let runner_up = others.min_by(|a, b| totals[b.index()].total_cmp(&totals[a.index()]));
        ScoreSheet {
            chosen: score(chosen),
            runner_up: runner_up.map(score),
            devices: Vec::new(),
            candidates: self.passing.len(),
        }
    }
}
