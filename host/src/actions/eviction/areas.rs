//! Makes room where it counts: within one area for each block, and within one ring of a node.

use std::cmp::Reverse;

use super::choice::Cost;
use super::removal::Removal;
use crate::actions::bounds::Room;
use crate::actions::domains::{Layout, hardest_first, nodes_of, own_work};
use crate::actions::members::sort_hardest_first;
use crate::actions::statement::Statement;
use crate::actions::{Scheduler, edit};
use crate::ingest::devices::{Ask, DeviceSet, Dialect};
use crate::sandbox::{Area, Block, Choices, Fault};
use crate::snapshot::{NodeId, NodeSet, PodId, ResourceId, Snapshot, bits};

/// Once an area has been found, others are priced only until this many pods have been tried in all.
const MOST_TRIED: u32 = 4096;

impl Removal<'_> {
    fn cost_since(&self, mark: usize) -> Cost {
        let mut total = Cost::default();
        self.units[mark..].iter().flat_map(|unit| &unit.cost).for_each(|cost| total.add(cost));
        total
    }
}

fn keep_cheaper<T>(best: &mut Option<(Cost, T)>, cost: Option<Cost>, way: T) {
    if let Some(cost) = cost.filter(|cost| best.as_ref().is_none_or(|(least, _)| cost < least)) {
        *best = Some((cost, way));
    }
}

impl Scheduler {
    /// Says whether it made room for the whole block. If not, it may have made some.
    pub(super) fn make_room_for_block(
        &mut self,
        removal: &mut Removal,
        layout: &Layout,
        block: &Block,
        statement: &mut Statement,
    ) -> Result<bool, Fault> {
        let Some(choices) = &block.within else {
            return self.make_room_for_contents(removal, layout, block, statement);
        };
        let (content, reach) = (self.content(layout, block)?, Room::WithinReach(removal.offers));
        let areas = choices
            .areas
            .iter()
            .filter(|area| content.may_fit(reach, &self.snapshot, choices, area));
        let (mut widest, narrower) = widest_apart(&self.snapshot, choices, areas.collect());
        widest.sort_by_cached_key(|area| {
            Reverse(content.bound(Room::Free, &self.snapshot, choices, area))
        });
        let (start, mark) = (statement.len(), removal.units.len());
        let mut attempt = |own: &mut Self, removal: &mut Removal, area, is_final: bool| {
            let nodes = nodes_of(&own.snapshot, choices, area);
            let made = own.confined(nodes, |own| {
                own.make_room_for_contents(removal, layout, block, statement)
            })?;
            let cost = made.then(|| removal.cost_since(mark));
            if !is_final {
                statement.undo_to(edit(&mut own.snapshot), start);
                removal.undo_to(edit(&mut own.snapshot), mark);
            }
            Ok::<_, Fault>(cost)
        };
        let mut best: Option<(Cost, &Area)> = None;
        for (at, &area) in widest.iter().chain(&narrower).enumerate() {
            let is_spent = at >= widest.len() || removal.tried >= MOST_TRIED;
            if best.as_ref().is_some_and(|(cost, _)| is_spent || *cost == Cost::default()) {
                break;
            }
            removal.tried += content.needed();
            keep_cheaper(&mut best, attempt(self, removal, area, false)?, area);
        }
        best.map_or(Ok(false), |(_, area)| Ok(attempt(self, removal, area, true)?.is_some()))
    }

    fn make_room_for_contents(
        &mut self,
        removal: &mut Removal,
        layout: &Layout,
        block: &Block,
        statement: &mut Statement,
    ) -> Result<bool, Fault> {
        for inner in hardest_first(block) {
            if !self.make_room_for_block(removal, layout, inner, statement)? {
                return Ok(false);
            }
        }
        for (pods, lack) in own_work(layout, block) {
            let mut classes = self.classes(pods, &lack)?;
            sort_hardest_first(&self.snapshot, &mut classes);
            if !self.make_room(removal, &classes, lack, statement)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// As [`Self::clear`], but it also tries to free each ring, mesh or shared device, and takes
    /// the way that costs least. A count of devices alone may lie in the wrong places.
    pub(super) fn clear_devices(
        &mut self,
        removal: &mut Removal,
        node: NodeId,
        pod: PodId,
        wanted: u32,
    ) -> Result<Option<Cost>, Fault> {
        let (targets, mark) = (targets(&self.snapshot, node, pod), removal.units.len());
        if targets.is_empty() {
            return self.clear(removal, node, pod, wanted);
        }
        let mut best = None;
        for target in [None].into_iter().chain(targets.into_iter().map(Some)) {
            keep_cheaper(&mut best, self.clear_target(removal, node, pod, target)?, target);
            removal.undo_to(edit(&mut self.snapshot), mark);
        }
        best.map_or(Ok(None), |(_, target)| self.clear_target(removal, node, pod, target))
    }

    fn clear_target(
        &mut self,
        removal: &mut Removal,
        node: NodeId,
        pod: PodId,
        target: Option<(ResourceId, DeviceSet)>,
    ) -> Result<Option<Cost>, Fault> {
        let (snapshot, mark) = (&*self.snapshot, removal.units.len());
        let offers = removal.offers.on(snapshot, node).filter(|offer| {
            target.is_some_and(|(resource, devices)| {
                snapshot.pods[offer.pod].devices(resource) & devices != 0
            })
        });
        for offer in self.cheapest_first(removal, offers) {
            self.remove(removal, &offer)?;
        }
        if self.clear(removal, node, pod, 1)?.is_none() {
            return Ok(None);
        }
        removal.units[mark..].sort_by(|a, b| a.cost.cmp(&b.cost));
        for at in (mark..removal.units.len()).rev() {
            if removal.units[at].cost.is_some() {
                self.spare(removal, at, |scheduler| scheduler.passes(pod, node))?;
            }
        }
        Ok(Some(removal.cost_since(mark)))
    }
}

/// The sets of a node's devices that may be worth freeing for a pod.
fn targets(snapshot: &Snapshot, node: NodeId, pod: PodId) -> Vec<(ResourceId, DeviceSet)> {
    let mut targets = Vec::new();
    for entry in
        snapshot.nodes.table[node].pools.iter().filter(|own| own.pool.dialect != Dialect::Counted)
    {
        let (shape, spec) = (&entry.pool.shape, &snapshot.pods[pod].object.spec);
        let Some(ask) = Ask::of_pod(spec, &entry.pool.resource) else { continue };
        let groups = shape
            .groups
            .iter()
            .map(|group| group.members)
            .filter(|own| own.count_ones() >= ask.count);
        let singles = bits(entry.pool.healthy).filter(|_| shape.is_shareable() && ask.count <= 1);
        targets.extend(
            groups
                .chain(singles.map(|device| 1 << device))
                .map(|devices| (entry.resource, devices)),
        );
    }
    targets
}

/// The areas that add nodes to those after them, and the others. A wide area never costs more
/// than one within it, and plugins list the tight ones first.
fn widest_apart<'a>(
    snapshot: &Snapshot,
    choices: &Choices,
    areas: Vec<&'a Area>,
) -> (Vec<&'a Area>, Vec<&'a Area>) {
    let mut covered = NodeSet::empty(snapshot.nodes.rows());
    let (mut widest, mut narrower): (Vec<_>, Vec<_>) = areas.into_iter().rev().partition(|area| {
        let before = covered.len();
        covered.add(nodes_of(snapshot, choices, area).as_ref().unwrap_or(&snapshot.nodes.present));
        covered.len() > before
    });
    widest.reverse();
    narrower.reverse();
    (widest, narrower)
}
