//! Where one kind of pod may go, and where it goes best.

use std::cell::RefCell;
use std::rc::Rc;

use super::Slots;
use super::cache::Used;
use super::check::CheckEntry;
use super::devices::DeviceEntry;
use super::scoreboard::{Scoreboard, TermLink};
use super::slot::{Asking, Interruption, Slot};
use super::term::TermEntry;
use crate::snapshot::{GroupId, NodeId, NodeSet, PodId, Snapshot, Stamp};

/// What could change which nodes pass, besides room being released and specs being edited.
#[derive(Debug, Default)]
pub struct Watch {
    /// A pod joining a node.
    pub fills: bool,
    /// Any change at all.
    pub anything: bool,
    /// The counts of these groups.
    pub groups: Vec<GroupId>,
    /// This moment coming.
    pub until: Option<jiff::Timestamp>,
}

/// The nodes for one kind of pod, as of the last time that it was asked for.
pub struct Ranking {
    pub(super) checks: Vec<Rc<RefCell<CheckEntry>>>,
    /// `None` if the pod asks nothing of any pool.
    pub(super) devices: Option<Rc<RefCell<DeviceEntry>>>,
    /// Its terms are those of the scorers, and then those of `devices`.
    pub(super) scoreboard: Scoreboard,
    /// The nodes with room.
    pub(super) fitting: NodeSet,
    pub(super) passing: NodeSet,
    /// When `fitting` was right. `None` at first.
    stamp: Option<Stamp>,
    last_used: u64,
}

impl Used for Ranking {
    fn last_used(&self) -> u64 {
        self.last_used
    }
}

impl Ranking {
    pub(super) fn new(
        checks: Vec<Rc<RefCell<CheckEntry>>>,
        terms: Vec<TermLink>,
        devices: Option<Rc<RefCell<DeviceEntry>>>,
        rows: usize,
    ) -> Self {
        let (fitting, passing) = Default::default();
        let scoreboard = Scoreboard::new(terms, rows);
        Self { checks, devices, scoreboard, fitting, passing, stamp: None, last_used: 0 }
    }

    pub(super) fn bytes(rows: usize) -> usize {
        2 * rows + 4096
    }

    /// Marks it and its entries as used, so that the budget drops no entry before its rankings.
    pub(super) fn touch(&mut self, tick: u64) {
        self.last_used = tick;
        self.checks.iter().for_each(|check| check.borrow_mut().freshness.last_used = tick);
        self.devices.iter().for_each(|entry| entry.borrow_mut().freshness.last_used = tick);
        let terms = self.scoreboard.terms.iter();
        terms.for_each(|term| term.entry.borrow_mut().freshness.last_used = tick);
    }

    /// The nodes that have room for the pod, and pass every check.
    pub fn passing(&self) -> &NodeSet {
        &self.passing
    }

    /// Adds what could make more nodes pass.
    pub fn watch(&self, watch: &mut Watch) {
        for entry in self.devices.iter().map(|entry| entry.borrow()) {
            let reads = &entry.freshness.reads;
            if entry.refused.overlaps(&self.fitting) {
                watch.anything |=
                    reads.node_usage || reads.anything || reads.clock || reads.node_details;
                watch.until = watch.until.into_iter().chain(reads.until).min();
            }
        }
        for check in &self.checks {
            let check = check.borrow();
            let reads = &check.freshness.reads;
            for located in &reads.groups {
                if !watch.groups.contains(&located.group) {
                    watch.groups.push(located.group);
                }
            }
            if check.passes_all || !check.refused.overlaps(&self.fitting) {
                continue;
            }
            let far_reaching = reads.node_usage && !check.freshness.is_per_node();
            watch.fills |= reads.node_usage;
            watch.anything |= far_reaching
                || reads.anything
                || reads.clock
                || reads.mix
                || reads.specs
                || reads.node_details;
            watch.until = watch.until.into_iter().chain(reads.until).min();
        }
    }

    pub(super) fn filter(
        &mut self,
        slots: &mut Slots,
        asking: &mut Asking,
    ) -> Result<(), Interruption> {
        self.refit(asking.snapshot, asking.pod);
        self.passing.clone_from(&self.fitting);
        asking.confinement.iter().for_each(|area| self.passing.intersect(area));
        for (slot, check) in slots.checks.iter_mut().zip(&self.checks) {
            let check = &mut *check.borrow_mut();
            slot.refresh(check, &mut self.passing, asking)?;
            if !check.passes_all {
                self.passing.subtract(&check.refused);
            }
        }
        if let Some(mut entry) = self.devices.as_ref().map(|entry| entry.borrow_mut()) {
            entry.refresh(slots.devices, &self.passing, asking)?;
            self.passing.subtract(&entry.refused);
        }
        Ok(())
    }

    fn refit(&mut self, snapshot: &Snapshot, pod: PodId) {
        let (nodes, request) = (&snapshot.nodes, &snapshot.pods[pod].request);
        let since = self.stamp.replace(snapshot.stamps.any);
        // Past a few changes, one pass over the columns is the quicker way.
        let recent = |since: &Stamp| {
            nodes.spec_trail.latest() <= *since
                && snapshot.stamps.any - since < nodes.rows() as u64 / 8
        };
        match since.filter(recent).and_then(|since| nodes.usage_trail.since(since)) {
            None => self.fitting = nodes.with_room(request),
            Some(touched) => touched.for_each(|node| {
                self.fitting
                    .set(node, nodes.present.contains(node) && nodes.has_room(node, request));
            }),
        }
    }

    /// The best of the passing nodes. It must follow [`Self::filter`].
    pub(super) fn score(
        &mut self,
        slots: &mut [Slot<TermEntry>],
        asking: &mut Asking,
    ) -> Result<Option<NodeId>, Interruption> {
        if self.passing.is_empty() {
            return Ok(None);
        }
        for (slot, term) in slots.iter_mut().zip(&self.scoreboard.terms) {
            let entry = &mut *term.entry.borrow_mut();
            entry.check_domain_counts(asking.snapshot, &self.passing);
            match slot.refresh(entry, &mut self.passing, asking) {
                Err(Interruption::Fault(fault)) => entry.abstain(&fault, asking.snapshot.now),
                outcome => outcome?,
            }
        }
        Ok(self.scoreboard.best(&asking.snapshot.nodes, &self.passing))
    }

    /// The nodes that no check refuses for good, whether or not they have room.
    pub(super) fn eligible(
        &mut self,
        slots: &mut Slots,
        asking: &mut Asking,
    ) -> Result<NodeSet, Interruption> {
        let mut eligible = asking.nodes();
        for (slot, check) in slots.checks.iter_mut().zip(&self.checks) {
            let check = &mut *check.borrow_mut();
            check.freshness.catch_up(asking.snapshot);
            if check.freshness.reads.is_fixed() {
                slot.refresh(check, &mut eligible, asking)?;
            }
            if check.freshness.reads.is_fixed() && !check.passes_all {
                eligible.subtract(&check.refused);
            }
        }
        if let Some(mut entry) = self.devices.as_ref().map(|entry| entry.borrow_mut()) {
            entry.refresh(slots.devices, &eligible, asking)?;
            eligible.subtract(&entry.hopeless);
        }
        Ok(eligible)
    }
}
