//! Puts back every victim that a plan can do without.

use foldhash::HashMap;

use super::removal::{Removal, Unit};
use crate::actions::setback::Setback;
use crate::actions::trial::{Quota, Trial};
use crate::actions::{Placement, Scheduler, edit};
use crate::sandbox::{Fault, Need};
use crate::snapshot::{Amounts, JobId, NodeId, PodId, Snapshot, Standing, Totals};

/// Up to this many pods, the gang is placed anew for each victim, however unlikely that is to work.
const SMALL_GANG: usize = 16;
/// For a larger gang, how many pods may be placed anew in all, in the hope of moving some elsewhere.
const MOST_MOVES: usize = 8192;

/// What a plan's placements would take on each node, and where there would still be room.
struct Load {
    by_node: HashMap<NodeId, Totals>,
    /// Some node would still have room for the least that any of the pods asks for.
    has_slack: bool,
}

impl Load {
    fn of(snapshot: &Snapshot, placements: &[Placement]) -> Self {
        let mut by_node: HashMap<NodeId, Totals> = HashMap::default();
        for Placement { pod, node, .. } in placements {
            by_node.entry(*node).or_default().add(1, snapshot.pods[*pod].request.iter());
        }
        let least = snapshot
            .least_request(placements.iter().map(|placement| placement.pod))
            .unwrap_or_default();
        let mut load = Self { by_node, has_slack: false };
        load.has_slack =
            snapshot.nodes.with_room(&least).iter().any(|node| load.leaves(snapshot, node, &least));
        load
    }

    /// Whether `node` has room for its part of the load, and for `more`.
    fn leaves(&self, snapshot: &Snapshot, node: NodeId, more: &Amounts) -> bool {
        let Some(load) = self.by_node.get(&node) else { return true };
        let entry = &snapshot.nodes.table[node];
        load.iter()
            .all(|(resource, value)| value + i128::from(more.get(resource)) <= entry.free(resource))
    }

    fn still_fits(&self, snapshot: &Snapshot, beside: &[(PodId, Standing)]) -> bool {
        beside
            .iter()
            .filter_map(|(_, standing)| standing.node())
            .all(|node| self.leaves(snapshot, node, &Amounts::default()))
    }
}

impl Scheduler {
    /// Checks the placements as allocate would, and spares whom it can, most valuable first. The
    /// asker's pods are not placed. Says whether the plan holds.
    pub(super) fn settle_plan(
        &mut self,
        removal: &mut Removal,
        gang: (&[PodId], &Need),
        placements: &mut Vec<Placement>,
    ) -> Result<bool, Fault> {
        let asker = removal.asker;
        if !self.place_anew(asker, gang, placements)? {
            return Ok(false);
        }
        if removal.scope.is_none() {
            return Ok(true);
        }
        removal.units.sort_by(|a, b| a.cost.cmp(&b.cost));
        let (mut load, mut moves) = (Load::of(&self.snapshot, placements), 0);
        // Sparing one victim can move a pod, and so spare another.
        loop {
            let before = removal.units.len();
            for at in (0..before).rev() {
                let (pods, is_victim) =
                    (removal.units[at].pods.clone(), removal.units[at].cost.is_some());
                let spared = is_victim
                    && self.spare(removal, at, |scheduler| {
                        if !load.still_fits(&scheduler.snapshot, &pods)
                            && placements.len() > SMALL_GANG
                        {
                            if !load.has_slack || moves >= MOST_MOVES {
                                return Ok(false);
                            }
                            moves += placements.len();
                        }
                        scheduler.place_anew(asker, gang, placements)
                    })?;
                if spared {
                    load = Load::of(&self.snapshot, placements);
                }
            }
            if removal.units.len() == before {
                return Ok(true);
            }
        }
    }

    /// Puts a unit back, and leaves it there if no gang is left short and `holds` still does.
    pub(super) fn spare(
        &mut self,
        removal: &mut Removal,
        at: usize,
        holds: impl FnOnce(&mut Self) -> Result<bool, Fault>,
    ) -> Result<bool, Fault> {
        let unit = &removal.units[at];
        unit.put_back(edit(&mut self.snapshot));
        let outcome = if removal.scope.is_some() && self.breaks_gang(removal, unit) {
            Ok(false)
        } else {
            holds(self)
        };
        if outcome == Ok(true) {
            removal.units.remove(at);
        } else {
            unit.lift(edit(&mut self.snapshot));
        }
        outcome
    }

    /// Whether a unit that is back would run below its gang's minimum because of other victims.
    fn breaks_gang(&self, removal: &Removal, unit: &Unit) -> bool {
        let job_of =
            |unit: &Unit| self.snapshot.pods[unit.pods[0].0].job.filter(|_| unit.cost.is_some());
        job_of(unit).is_some_and(|job| {
            self.snapshot.jobs[job].is_below_minimum()
                && removal
                    .units
                    .iter()
                    .any(|other| !std::ptr::eq(other, unit) && job_of(other) == Some(job))
        })
    }

    /// Tries the gang as the snapshot stands, on its planned nodes first, and undoes the try.
    fn place_anew(
        &mut self,
        asker: JobId,
        (pods, need): (&[PodId], &Need),
        placements: &mut Vec<Placement>,
    ) -> Result<bool, Fault> {
        let mut trial = Trial::new(asker, Quota::BeyondShare);
        trial.planned =
            placements.iter().map(|placement| (placement.pod, placement.node)).collect();
        match self.try_pods(&mut trial, pods, need) {
            Ok(mut statement) => {
                *placements = statement.undo_to(edit(&mut self.snapshot), 0);
                Ok(true)
            }
            Err(Setback::Fault(fault)) => Err(fault),
            Err(_) => Ok(false),
        }
    }
}
