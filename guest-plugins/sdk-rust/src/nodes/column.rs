//! Numeric columns, and passes over them.

use crate::{Node, call};

/// One number per node.
#[derive(Clone, Copy)]
pub struct Column<'a>(pub(crate) &'a [f64]);

impl<'a> Column<'a> {
    /// One node's number.
    #[inline]
    pub fn at(self, node: Node) -> f64 {
        self.0[node.row()]
    }

    /// All the numbers, by [`Node::row`]. A row that holds no node reads as 0. Sees other nodes.
    pub fn as_slice(self) -> &'a [f64] {
        call::note_other_nodes();
        self.0
    }
}

/// Replaces each of `values`, which has one per row. A branch-free `formula` compiles to SIMD.
#[inline(always)]
pub(crate) fn update_every_row<const N: usize>(
    values: &mut [f64],
    columns: [Column; N],
    formula: impl Fn(f64, [f64; N]) -> f64,
) {
    // With every length known to be equal, the loop has no bounds checks.
    let mut slices: [&[f64]; N] = [&[]; N];
    for (slice, column) in slices.iter_mut().zip(columns) {
        *slice = &column.0[..values.len()];
    }
    #[expect(
        clippy::needless_range_loop,
        reason = "an index shared by all slices lets the loop be vectorised"
    )]
    for row in 0..values.len() {
        values[row] = formula(values[row], cells(&slices, row));
    }
}

/// Replaces each of `values`, which has one per entry of `rows`.
#[inline(always)]
pub(crate) fn update_rows<const N: usize>(
    values: &mut [f64],
    rows: &[u32],
    columns: [Column; N],
    formula: impl Fn(f64, [f64; N]) -> f64,
) {
    let slices = columns.map(|column| column.0);
    for (value, &row) in values.iter_mut().zip(rows) {
        *value = formula(*value, cells(&slices, row as usize));
    }
}

#[inline(always)]
fn cells<const N: usize>(slices: &[&[f64]; N], row: usize) -> [f64; N] {
    let mut cells = [0.0; N];
    for (cell, slice) in cells.iter_mut().zip(slices) {
        *cell = slice[row];
    }
    cells
}
