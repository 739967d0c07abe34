//! Finds a place for a gang that did not fit pod by pod: hardest pods first, then by backtracking.

use std::hash::BuildHasher;

use foldhash::HashSet;
use foldhash::quality::FixedState;

use super::members::{Class, Lack, sort_hardest_first};
use super::statement::Statement;
use super::ties::{Symmetry, Ties};
use super::trial::Trial;
use super::{Scheduler, edit};
use crate::sandbox::Fault;
use crate::snapshot::{NodeId, NodeSet, PODS, PodEntry, PodId, Snapshot};

/// Bin packing has no quick exact method, so one try at a job may look at this many nodes beyond
/// what one pass over the gang takes. That is some tens of milliseconds.
pub const SPARE_EFFORT: i64 = 4_000_000;
/// What asking the filters about a pod costs besides its nodes, in the same units.
const STEP_EFFORT: i64 = 400;

/// How many classes are looked at for a dead end before each step.
const LOOK_AHEAD: usize = 4;

/// A class, and the node for its next pod.
type Step = (usize, NodeId);

/// A partial placement of the gang.
#[derive(Clone)]
struct Fork {
    lack: Lack,
    /// The statement's length here.
    depth: usize,
    /// The same for the same steps in any order.
    fingerprint: u64,
    /// By class, the nodes that are known to lead nowhere from here.
    spent: Vec<(usize, NodeSet)>,
    /// The step being tried.
    step: Option<Step>,
}

/// What stays the same for the length of a search, and how many of each class are placed.
struct Gang<'a> {
    classes: &'a [Class],
    ties: &'a [Ties],
    placed: Vec<usize>,
}

impl Gang<'_> {
    fn next_pod(&self, class: usize) -> PodId {
        self.classes[class].pods[self.placed[class]]
    }

    /// How many more of each class would help.
    fn wanted(&self, lack: &Lack) -> Vec<u32> {
        let left = self.classes.iter().zip(&self.placed);
        left.map(|(class, placed)| lack.wants(class.role).min((class.pods.len() - placed) as u32))
            .collect()
    }

    /// Whether so many more of each class would make up `lack`.
    fn could_finish(&self, lack: &Lack, more: &[u32]) -> bool {
        let mut left = lack.clone();
        self.classes.iter().zip(more).for_each(|(class, pods)| left.supply(class.role, *pods));
        left.total() == 0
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
        sort_hardest_first(snapshot, &mut classes);
        let ties = Ties::of(snapshot, &classes);
        if classes.len() <= 1 && !ties.iter().any(Ties::choice_matters) {
            return Ok(false);
        }
        let start = statement.len();
        let hardest_first: Vec<PodId> =
            classes.iter().flat_map(|class| class.pods.iter().copied()).collect();
        if self.place_greedily(trial, &hardest_first, lack.clone(), statement)?.is_none() {
            return Ok(true);
        }
        statement.undo_to(edit(&mut self.snapshot), start);
        let gang = Gang { classes: &classes, ties: &ties, placed: vec![0; classes.len()] };
        let found = self.backtrack(trial, gang, lack, statement)?;
        if !found {
            trial.triggers.gave_up |= trial.effort <= 0;
            statement.undo_to(edit(&mut self.snapshot), start);
        }
        Ok(found)
    }

    fn passing(&mut self, trial: &mut Trial, pod: PodId) -> Result<NodeSet, Fault> {
        let passing = self.policy.filter(&self.snapshot, pod, |ranking| {
            ranking.watch(&mut trial.triggers.watch);
            ranking.passing().clone()
        })?;
        trial.effort -= STEP_EFFORT + passing.len() as i64;
        Ok(passing)
    }

    /// Depth first, over every order of the classes and every node, less the steps that can only
    /// repeat a failure.
    fn backtrack(
        &mut self,
        trial: &mut Trial,
        mut gang: Gang,
        lack: &Lack,
        statement: &mut Statement,
    ) -> Result<bool, Fault> {
        let classes = gang.classes.len();
        let steps = i64::from(lack.total()) * classes.min(LOOK_AHEAD) as i64 + classes as i64;
        trial.effort =
            trial.effort.max(0) + steps * (self.snapshot.nodes.rows() as i64 + STEP_EFFORT);
        let passed = gang.classes.iter().map(|class| self.passing(trial, class.pods[0]));
        let passed = passed.collect::<Result<_, _>>()?;
        let symmetry = Symmetry::new(&self.snapshot, gang.classes, passed);
        let mut seen = HashSet::default();
        let depth = statement.len();
        let mut forks =
            vec![Fork { lack: lack.clone(), depth, fingerprint: 0, spent: Vec::new(), step: None }];
        while let Some(fork) = forks.last_mut().filter(|_| trial.effort > 0) {
            statement.undo_to(edit(&mut self.snapshot), fork.depth);
            if let Some((class, node)) = fork.step.take() {
                gang.placed[class] -= 1;
                let passing = self.passing(trial, gang.next_pod(class))?;
                let twins = symmetry.twins(&self.snapshot, &passing, node, statement);
                match fork.spent.iter_mut().find(|(own, _)| *own == class) {
                    Some((_, spent)) => spent.add(&twins),
                    None => fork.spent.push((class, twins)),
                }
            }
            let Some(step @ (class, node)) = self.next_step(trial, &gang, fork)? else {
                forks.pop();
                continue;
            };
            let (mut next, pod) = (fork.clone(), gang.next_pod(class));
            fork.step = Some(step);
            gang.placed[class] += 1;
            next.fingerprint = next.fingerprint.wrapping_add(FixedState::default().hash_one(step));
            if seen.insert(next.fingerprint) {
                self.place(trial, pod, node, statement)?;
                next.lack.supply(gang.classes[class].role, 1);
                if next.lack.total() == 0 {
                    return Ok(true);
                }
                next.depth = statement.len();
                next.spent.retain(|(class, _)| !gang.ties[*class].order_matters);
                forks.push(next);
            }
        }
        Ok(false)
    }

    /// The first class that has a node left to try, and the tightest such node. `None` also if the
    /// gang can no longer be completed.
    fn next_step(
        &mut self,
        trial: &mut Trial,
        gang: &Gang,
        fork: &Fork,
    ) -> Result<Option<Step>, Fault> {
        let (mut most, mut step, mut looked_at) = (gang.wanted(&fork.lack), None, 0);
        for (class, ties) in gang.ties.iter().enumerate() {
            if most[class] == 0 {
                continue;
            } else if step.is_some() && looked_at >= LOOK_AHEAD {
                break;
            }
            looked_at += 1;
            let passing = self.passing(trial, gang.next_pod(class))?;
            let (snapshot, mut untried) = (&self.snapshot, passing.clone());
            fork.spent
                .iter()
                .filter(|(own, _)| *own == class)
                .for_each(|(_, spent)| untried.subtract(spent));
            let pod = &snapshot.pods[gang.next_pod(class)];
            if ties.helpers.iter().all(|helper| most[*helper] == 0) {
                let usable = if ties.order_matters { &passing } else { &untried };
                most[class] = ties.slots(snapshot, pod, usable, most[class]);
                if !gang.could_finish(&fork.lack, &most) {
                    return Ok(None);
                }
            }
            step = step.or_else(|| {
                ties.keep_roomiest_domain(snapshot, pod, &mut untried);
                Some((class, tightest(snapshot, &untried, pod)?))
            });
        }
        Ok(step)
    }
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
