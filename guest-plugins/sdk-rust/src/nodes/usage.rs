//! The mirror of what the nodes' pods request. It is patched cell by cell.

use std::cell::{OnceCell, RefCell};

use super::column::{self, Column, update_every_row};
use crate::bindings::imports::nodes::UsageCell;
use crate::host::nodes as host;
use crate::lazy_map::LazyMap;
use crate::{Lanes, Resource};

#[derive(Default)]
pub(super) struct Usage {
    requested: LazyMap<Resource, Vec<f64>>,
    padded: LazyMap<Resource, Vec<f64>>,
    derived: LazyMap<&'static str, Derived>,
}

impl Usage {
    /// The kept mirror with the host's changes applied, or an empty one if the host has lost track.
    pub(super) fn refresh(kept: Option<Box<Self>>) -> Box<Self> {
        let (Some(cells), Some(mut usage)) = (host::usage_changes(), kept) else {
            return Box::default();
        };
        if !cells.is_empty() {
            patch(&mut usage.requested, &cells, |cell| cell.requested);
            patch(&mut usage.padded, &cells, |cell| cell.padded);
            usage.derived.for_each_mut(|_, derived| derived.fall_behind(&cells));
        }
        usage
    }

    #[inline]
    pub(super) fn requested(&self, resource: Resource) -> &[f64] {
        self.requested.get(&resource, || host::requested(resource.0))
    }

    #[inline]
    pub(super) fn padded(&self, resource: Resource) -> &[f64] {
        self.padded.get(&resource, || host::padded(resource.0))
    }

    #[inline]
    pub(super) fn derived<const N: usize>(
        &self,
        name: &'static str,
        inputs: [Column; N],
        formula: impl Fn([Lanes; N]) -> Lanes,
    ) -> &[f64] {
        self.derived.get(&name, Derived::default).catch_up(inputs, formula)
    }
}

fn patch(
    columns: &mut LazyMap<Resource, Vec<f64>>,
    cells: &[UsageCell],
    value: impl Fn(&UsageCell) -> f64,
) {
    columns.for_each_mut(|resource, column| {
        for cell in cells.iter().filter(|cell| cell.resource == resource.0) {
            column[cell.node as usize] = value(cell);
        }
    });
}

/// A column worked out from others. Its values are in `current` or in `behind`, never in both.
#[derive(Default)]
struct Derived {
    current: OnceCell<Vec<f64>>,
    behind: RefCell<Behind>,
}

#[derive(Default)]
struct Behind {
    /// Empty if every row must be worked out.
    values: Vec<f64>,
    changed_rows: Vec<u32>,
}

impl Derived {
    fn fall_behind(&mut self, cells: &[UsageCell]) {
        let behind = self.behind.get_mut();
        if let Some(values) = self.current.take() {
            behind.values = values;
        }
        for cell in cells {
            if behind.changed_rows.last() != Some(&cell.node) {
                behind.changed_rows.push(cell.node);
            }
        }
        if behind.changed_rows.len() > behind.values.len() {
            behind.values.clear();
            behind.changed_rows.clear();
        }
    }

    #[inline]
    fn catch_up<const N: usize>(
        &self,
        inputs: [Column; N],
        formula: impl Fn([Lanes; N]) -> Lanes,
    ) -> &[f64] {
        const { assert!(N > 0, "a derived column needs an input") };
        if let Some(values) = self.current.get() {
            return values;
        }
        let mut behind = self.behind.borrow_mut();
        let mut values = std::mem::take(&mut behind.values);
        if values.is_empty() {
            values.resize(inputs[0].0.len(), 0.0);
            update_every_row(&mut values, inputs, |_, cells| formula(cells));
        }
        for row in behind.changed_rows.drain(..) {
            let row = row as usize;
            [values[row], _] = formula(column::cells(&inputs.map(|input| input.0), [row; 2])).get();
        }
        self.current.get_or_init(|| values)
    }
}
