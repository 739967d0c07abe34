//! Why nodes refuse a pod, and why the winner won.

use std::sync::Arc;

use super::check::CheckEntry;
use super::ranking::Ranking;
use super::slot::{Asking, Interruption, Slot};
use super::term::TermEntry;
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
    /// How many nodes passed.
    pub candidates: usize,
}

impl Ranking {
    pub(super) fn report(
        &mut self,
        slots: &mut [Slot<CheckEntry>],
        asking: &mut Asking,
    ) -> Result<NodeReport, Interruption> {
        let mut report =
            NodeReport { refusals: Vec::new(), accepting: asking.snapshot.nodes.present.clone() };
        for (slot, check) in slots.iter_mut().zip(&self.checks) {
            let check = &mut *check.borrow_mut();
            slot.refresh(check, &mut report.accepting, asking)?;
            let mut refused = report.accepting.clone();
            refused.intersect(&check.refused);
            report.accepting.subtract(&refused);
            let plugin = asking.panel.plugins[slot.plugin].name();
            report.refusals.extend(check.count_reasons(refused.iter()).map(|(reason, count)| {
                NodeCount { plugin: Some(Arc::clone(plugin)), reason: reason.text.clone(), count }
            }));
        }
        Ok(report)
    }

    /// It must follow [`Self::score`].
    pub(super) fn sheet(
        &self,
        slots: &[Slot<TermEntry>],
        panel: &Panel,
        nodes: &Nodes,
        chosen: NodeId,
    ) -> ScoreSheet {
        let terms = &self.scoreboard.terms;
        let mut totals = vec![0.0; nodes.rows()];
        terms.iter().for_each(|term| term.add_scores(0, &mut totals));
        let score = |node: NodeId| {
            let mut shares: Vec<(Arc<str>, f64)> = Vec::new();
            for (slot, term) in slots.iter().zip(terms) {
                let (name, mut share) = (panel.plugins[slot.plugin].name(), [0.0]);
                term.add_scores(node.index(), &mut share);
                match shares.last_mut() {
                    Some((last, sum)) if last == name => *sum += share[0],
                    _ => shares.push((Arc::clone(name), share[0])),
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
            candidates: self.passing.len(),
        }
    }
}
