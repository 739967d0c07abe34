//! The undo log that makes a gang all or nothing.

use super::Placement;
use crate::snapshot::{Snapshot, Totals};

/// Placements on trial. Every index and plugin sees them, but no waiting job is woken.
#[derive(Debug, Default)]
#[must_use = "a statement must be committed or undone"]
pub struct Statement(Vec<Placement>);

impl Statement {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn placements(&self) -> &[Placement] {
        &self.0
    }

    /// The sum of its pods' requests.
    pub fn total(&self, snapshot: &Snapshot) -> Totals {
        snapshot.total_request(self.0.iter().map(|placement| placement.pod))
    }

    pub fn place(&mut self, snapshot: &mut Snapshot, placement: Placement) {
        snapshot.place(placement.pod, placement.node, placement.picks);
        self.0.push(placement);
    }

    /// Adds attributes to all but the first `start` placements.
    pub fn describe(&mut self, start: usize, attributes: &[(String, String)]) {
        self.0[start..].iter_mut().for_each(|own| own.attributes.extend_from_slice(attributes));
    }

    /// Undoes all but the first `kept` placements, and returns them in the order made.
    pub fn undo_to(&mut self, snapshot: &mut Snapshot, kept: usize) -> Vec<Placement> {
        let undone = self.0.split_off(kept);
        undone.iter().rev().for_each(|placement| snapshot.unplace(placement.pod));
        undone
    }

    pub fn commit(self, snapshot: &mut Snapshot) -> Vec<Placement> {
        self.0.iter().for_each(|placement| snapshot.commit_placement(placement.pod));
        self.0
    }
}
