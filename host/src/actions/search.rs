//! Finds a place for a gang that did not fit pod by pod: hardest pods first, then by backtracking.

use std::sync::Arc;

use super::bounds::Room;
use super::members::{Class, Lack, size};
use super::statement::Statement;
use super::trial::Trial;
use super::{Scheduler, edit};
use crate::ingest::objects::TermKind;
use crate::sandbox::Fault;
use crate::snapshot::{NodeId, NodeSet, PODS, PodEntry, PodId, ResourceId, Snapshot, TextColumn};

/// Bin packing has no quick exact method, so the search may look at this many nodes beyond what one
/// pass over the gang takes. That is some tens of milliseconds.
const SPARE_EFFORT: i64 = 4_000_000;
/// What a step costs besides its nodes, in the same units.
const STEP_EFFORT: i64 = 400;

/// The choice of a node for one pod.
struct Choice {
    class: usize,
    /// The pod's place in its class.
    member: usize,
    /// What lacked before this pod.
    lack: Lack,
    /// Nodes on which this pod, or an earlier one like it, has led nowhere.
    spent: NodeSet,
    /// The node being tried.
    node: Option<NodeId>,
    /// The statement's length before this pod.
    depth: usize,
}

fn has_affinity(pod: &PodEntry) -> bool {
    pod.affinity_terms().any(|(term, _)| term.kind == TermKind::RequiredAffinity)
}

/// With a spread constraint, a node that is refused now may pass once more pods are placed.
fn is_spread(pod: &PodEntry) -> bool {
    pod.spread_constraints().any(|(constraint, _)| constraint.required)
}

/// What makes two nodes the same to one gang.
struct Symmetry {
    resources: Vec<ResourceId>,
    domains: Vec<Arc<TextColumn>>,
    /// For each class, the nodes that passed before the search began.
    passed: Vec<NodeSet>,
}

impl Symmetry {
    /// The nodes of `among` that could take the place of `node`, and `node` itself.
    fn twins(
        &self,
        snapshot: &Snapshot,
        among: &NodeSet,
        node: NodeId,
        statement: &Statement,
    ) -> NodeSet {
        let mut used = NodeSet::empty(snapshot.nodes.rows());
        statement.placements().iter().for_each(|placement| used.set(placement.node, true));
        let same = |other: &NodeId| {
            let free = |node, resource: &ResourceId| snapshot.nodes.free(node, *resource);
            !used.contains(node)
                && !used.contains(*other)
                && self
                    .resources
                    .iter()
                    .all(|resource| free(node, resource) == free(*other, resource))
                && self
                    .domains
                    .iter()
                    .all(|column| column.rows[node.index()] == column.rows[other.index()])
                && self.passed.iter().all(|passed| passed.contains(node) == passed.contains(*other))
        };
        let mut twins = NodeSet::empty(snapshot.nodes.rows());
        among.iter().filter(same).chain([node]).for_each(|twin| twins.set(twin, true));
        twins
    }
}

impl Scheduler {
    /// Says whether it made up `lack`. If not, `statement` is as it was.
    pub(super) fn search(
        &mut self,
        trial: &mut Trial,
        mut classes: Vec<Class>,
        lack: &Lack,
        statement: &mut Statement,
    ) -> Result<bool, Fault> {
        let snapshot = &self.snapshot;
        let first = |class: &Class| &snapshot.pods[class.pods[0]];
        // For identical pods that need nothing of one another, no order is better than another.
        if classes.len() <= 1 && !classes.iter().any(|class| has_affinity(first(class))) {
            return Ok(false);
        }
        classes.sort_by_cached_key(|class| {
            let pod = first(class);
            let largest_first = std::cmp::Reverse(size(snapshot, class.pods[0]).to_bits());
            (has_affinity(pod), pod.is_best_effort(), class.eligible.len(), largest_first)
        });
        let start = statement.len();
        let hardest_first: Vec<PodId> =
            classes.iter().flat_map(|class| class.pods.iter().copied()).collect();
        if self.place_greedily(trial, &hardest_first, lack.clone(), statement)?.is_none() {
            return Ok(true);
        }
        statement.undo_to(edit(&mut self.snapshot), start);
        let found = self.backtrack(trial, &classes, lack, statement)?;
        if !found {
            statement.undo_to(edit(&mut self.snapshot), start);
        }
        Ok(found)
    }

    fn symmetry(&mut self, trial: &mut Trial, classes: &[Class]) -> Result<Symmetry, Fault> {
        let snapshot = &self.snapshot;
        let firsts = classes.iter().map(|class| class.pods[0]);
        let mut keys: Vec<&str> = Vec::new();
        let mut passed = Vec::new();
        for pod in firsts.clone() {
            let spec = &snapshot.pods[pod].object.spec;
            keys.extend(spec.affinity_terms.iter().map(|term| term.topology_key.as_str()));
            keys.extend(spec.spread.iter().map(|constraint| constraint.topology_key.as_str()));
            passed.push(self.policy.filter(snapshot, pod, |ranking| {
                ranking.watch(&mut trial.triggers.watch);
                ranking.passing().clone()
            })?);
        }
        keys.sort_unstable();
        keys.dedup();
        passed.extend(classes.iter().map(|class| class.eligible.clone()));
        Ok(Symmetry {
            resources: snapshot
                .total_request(firsts)
                .iter()
                .map(|(resource, _)| resource)
                .collect(),
            domains: keys.into_iter().map(|key| snapshot.nodes.label(key)).collect(),
            passed,
        })
    }

    /// Depth first: each pod takes the tightest node that it has not tried. When none is left, the
    /// rest of its class is left out, if later classes can do without it.
    fn backtrack(
        &mut self,
        trial: &mut Trial,
        classes: &[Class],
        lack: &Lack,
        statement: &mut Statement,
    ) -> Result<bool, Fault> {
        let symmetry = self.symmetry(trial, classes)?;
        let rows = self.snapshot.nodes.rows();
        let mut effort = SPARE_EFFORT + i64::from(lack.total()) * (rows as i64 + STEP_EFFORT);
        let opening = |class, lack, depth| Choice {
            class,
            member: 0,
            lack,
            spent: NodeSet::empty(rows),
            node: None,
            depth,
        };
        let mut choices = vec![opening(0, lack.clone(), statement.len())];
        while let Some(mut choice) = choices.pop().filter(|_| effort > 0) {
            statement.undo_to(edit(&mut self.snapshot), choice.depth);
            let class = &classes[choice.class];
            let pod = class.pods[choice.member];
            let mut open =
                self.policy.filter(&self.snapshot, pod, |ranking| ranking.passing().clone())?;
            if let Some(tried) = choice.node.take() {
                choice.spent.add(&symmetry.twins(&self.snapshot, &open, tried, statement));
            }
            open.subtract(&choice.spent);
            effort -= STEP_EFFORT + open.len() as i64;

            let (snapshot, entry) = (&self.snapshot, &self.snapshot.pods[pod]);
            let later = &classes[choice.class + 1..];
            let wanted =
                choice.lack.wants(class.role).min((class.pods.len() - choice.member) as u32);
            let slots = match is_spread(entry) {
                true => wanted,
                false => Room::Free.slots(&snapshot.nodes, &open, &entry.request, wanted),
            };
            if !could_finish(&choice.lack, class.role, slots, later) {
                continue;
            }
            let Some(node) = tightest(snapshot, &open, entry).filter(|_| wanted > 0) else {
                if could_finish(&choice.lack, class.role, 0, later) {
                    choices.push(opening(choice.class + 1, choice.lack, choice.depth));
                }
                continue;
            };
            let spent = if is_spread(entry) { NodeSet::empty(rows) } else { choice.spent.clone() };
            self.place(trial, pod, node, statement)?;
            let mut lack = choice.lack.clone();
            lack.supply(class.role, 1);
            if lack.total() == 0 {
                return Ok(true);
            }
            let next = match choice.member + 1 {
                member if member < class.pods.len() => {
                    Some(Choice { member, spent, ..opening(choice.class, lack, statement.len()) })
                }
                _ => (!later.is_empty()).then(|| opening(choice.class + 1, lack, statement.len())),
            };
            choices.push(Choice { node: Some(node), ..choice });
            choices.extend(next);
        }
        Ok(false)
    }
}

/// Whether so many more pods of one role, and all pods of the later classes, would make up `lack`.
fn could_finish(lack: &Lack, role: usize, pods: u32, later: &[Class]) -> bool {
    let mut left = lack.clone();
    left.supply(role, pods);
    later.iter().for_each(|class| left.supply(class.role, class.pods.len() as u32));
    left.total() == 0
}

/// The node that the pod would fill the most.
fn tightest(snapshot: &Snapshot, among: &NodeSet, pod: &PodEntry) -> Option<NodeId> {
    let (nodes, ranks) = (&snapshot.nodes, &snapshot.nodes.name_order().ranks);
    let slack = |node: NodeId| -> f64 {
        let requests = pod.request.iter().filter(|(resource, _)| *resource != PODS);
        requests.map(|(resource, value)| nodes.free(node, resource) / value as f64).sum()
    };
    among.iter().min_by_key(|node| (slack(*node).to_bits(), ranks[node.index()]))
}
