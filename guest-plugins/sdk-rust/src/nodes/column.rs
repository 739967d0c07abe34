//! Numeric columns, and passes over them.

use crate::{Lanes, Node, call};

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

/// Replaces each of `values`, which has one per row.
#[inline(never)]
pub(crate) fn update_every_row<const N: usize>(
    values: &mut [f64],
    columns: [Column; N],
    formula: impl Fn(Lanes, [Lanes; N]) -> Lanes,
) {
    // The host checks its deadline on every turn of a loop, and saves the vector registers around
    // that check. It costs as much as a short formula, so each turn takes a block, written out in full.
    const BLOCK: usize = 16;
    let rows = values.len();
    let columns = columns.map(|column| &column.0[..rows]);
    let (blocks, rest) = values.as_chunks_mut::<BLOCK>();
    for (index, block) in blocks.iter_mut().enumerate() {
        let inputs = columns.map(|column| column.as_chunks::<BLOCK>().0[index].as_slice());
        macro_rules! update_pairs {
            ($($row:literal)+) => {$(
                let pair = Lanes::new([block[$row], block[$row + 1]]);
                [block[$row], block[$row + 1]] = formula(pair, cells(&inputs, [$row, $row + 1])).get();
            )+};
        }
        update_pairs!(0 2 4 6 8 10 12 14);
    }
    for (value, row) in rest.iter_mut().zip(rows - rows % BLOCK..) {
        [*value, _] = formula((*value).into(), cells(&columns, [row; 2])).get();
    }
}

/// Replaces each of `values`, which has one per entry of `rows`.
#[inline(never)]
pub(crate) fn update_rows<const N: usize>(
    values: &mut [f64],
    rows: &[u32],
    columns: [Column; N],
    formula: impl Fn(Lanes, [Lanes; N]) -> Lanes,
) {
    let columns = columns.map(|column| column.0);
    for (pair, rows) in values.chunks_mut(2).zip(rows.chunks(2)) {
        // An odd one at the end fills both lanes.
        let last = pair.len() - 1;
        let cells = cells(&columns, [rows[0] as usize, rows[last] as usize]);
        [pair[0], pair[last]] = formula(Lanes::new([pair[0], pair[last]]), cells).get();
    }
}

#[inline(always)]
pub(super) fn cells<const N: usize>(
    columns: &[&[f64]; N],
    [first, second]: [usize; 2],
) -> [Lanes; N] {
    let mut cells = [Lanes::from(0.0); N];
    for (cell, column) in cells.iter_mut().zip(columns) {
        *cell = Lanes::new([column[first], column[second]]);
    }
    cells
}
