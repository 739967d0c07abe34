//! Scales and sums the terms, and finds the best node. Only blocks that changed are looked at again.

use std::cell::RefCell;
use std::rc::Rc;

use super::term::{Raw, TermEntry};
use crate::sandbox::{Scale, TermSpec};
use crate::snapshot::{BLOCK, NodeId, NodeSet, Nodes, Stamp, at_least, bits};

/// The least and the greatest raw value among some nodes.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Bounds {
    min: f64,
    max: f64,
}

impl Bounds {
    const NONE: Self = Self { min: f64::INFINITY, max: f64::NEG_INFINITY };

    fn of(value: f64, scale: Scale) -> Self {
        if scale == Scale::Mirrored && value < 0.0 {
            Self::NONE
        } else {
            Self { min: value, max: value }
        }
    }

    fn join(self, other: Self) -> Self {
        Self {
            min: if other.min < self.min { other.min } else { self.min },
            max: if other.max > self.max { other.max } else { self.max },
        }
    }

    /// Adds each value's weighted, scaled score to its total.
    #[inline]
    fn add_scores(self, spec: TermSpec, values: &[f64], totals: &mut [f64]) {
        #[inline]
        fn add(weight: f64, values: &[f64], totals: &mut [f64], scaled: impl Fn(f64) -> f64) {
            totals
                .iter_mut()
                .zip(values)
                .for_each(|(total, value)| *total += weight * scaled(*value));
        }
        let (Self { min, max }, weight) = (self, spec.weight);
        match spec.scale {
            Scale::Raw => add(weight, values, totals, |raw| raw),
            Scale::ShareOfMax if max > 0.0 => add(weight, values, totals, |raw| percent(raw, max)),
            Scale::BelowMax if max > 0.0 => {
                add(weight, values, totals, |raw| 100.0 - percent(raw, max))
            }
            Scale::BelowMax => add(weight, values, totals, |_| 100.0),
            Scale::MinToMax if max > min => {
                add(weight, values, totals, |raw| percent(raw - min, max - min))
            }
            Scale::ShareOfMax | Scale::MinToMax => {}
            Scale::Mirrored => add(weight, values, totals, |raw| {
                let score = if max > 0.0 { percent(max + min - raw, max) } else { 100.0 };
                if raw < 0.0 { 0.0 } else { score }
            }),
        }
    }
}

/// 100 × part / whole, rounded down. `f64::floor` is a library call on baseline x86-64.
#[inline]
fn percent(part: f64, whole: f64) -> f64 {
    const ROUNDER: f64 = (3_u64 << 51) as f64;
    const LOWEST: f64 = -1e15;
    let exact = 100.0 * part / whole;
    let exact = if exact > LOWEST { exact } else { LOWEST };
    let nearest = exact + ROUNDER - ROUNDER;
    if nearest > exact { nearest - 1.0 } else { nearest }
}

/// One term, as one kind of pod uses it.
pub struct TermLink {
    pub entry: Rc<RefCell<TermEntry>>,
    spec: TermSpec,
    seen_version: u64,
    bounds: Bounds,
    /// Only for a scaled term with a column.
    block_bounds: Vec<Bounds>,
}

impl TermLink {
    pub fn new(entry: Rc<RefCell<TermEntry>>, spec: TermSpec) -> Self {
        Self { entry, spec, seen_version: 0, bounds: Bounds::NONE, block_bounds: Vec::new() }
    }

    /// Says whether the bounds moved.
    fn update_bounds(&mut self, passing: &NodeSet, changed: &NodeSet) -> bool {
        let scale = self.spec.scale;
        let bounds = match &self.entry.borrow().raw {
            _ if scale == Scale::Raw => return false,
            Raw::Absent => Bounds::NONE,
            Raw::Same(value) => Bounds::of(*value, scale),
            Raw::Column(column) => {
                self.block_bounds.resize(passing.words.len(), Bounds::NONE);
                let blocks = column.as_chunks::<BLOCK>().0;
                for block in changed.iter().map(NodeId::index) {
                    let values =
                        bits(passing.words[block]).map(|bit| Bounds::of(blocks[block][bit], scale));
                    self.block_bounds[block] = values.fold(Bounds::NONE, Bounds::join);
                }
                self.block_bounds.iter().copied().fold(Bounds::NONE, Bounds::join)
            }
        };
        std::mem::replace(&mut self.bounds, bounds) != bounds
    }

    /// Adds its scores for the nodes from row `first` on.
    #[inline]
    pub fn add_scores(&self, first: usize, totals: &mut [f64]) {
        match &self.entry.borrow().raw {
            Raw::Absent => {}
            Raw::Column(column) => {
                self.bounds.add_scores(self.spec, &column[first..first + totals.len()], totals);
            }
            Raw::Same(value) => {
                let mut score = [0.0];
                self.bounds.add_scores(self.spec, &[*value], &mut score);
                if score[0] != 0.0 {
                    totals.iter_mut().for_each(|total| *total += score[0]);
                }
            }
        }
    }
}

/// The best passing node of one block.
#[derive(Clone, Copy, Debug)]
struct Leader {
    score: f64,
    /// Its place in order of name.
    rank: u32,
}

impl Leader {
    const NONE: Self = Self { score: f64::NEG_INFINITY, rank: u32::MAX };

    fn better(self, other: Self) -> Self {
        let wins =
            other.score > self.score || (other.score == self.score && other.rank < self.rank);
        if wins { other } else { self }
    }
}

#[derive(Default)]
pub struct Scoreboard {
    pub terms: Vec<TermLink>,
    /// The passing nodes as of `leaders`.
    scored: NodeSet,
    leaders: Vec<Leader>,
    /// One bit per block.
    changed: NodeSet,
    spec_stamp: Stamp,
}

impl Scoreboard {
    pub fn new(terms: Vec<TermLink>, rows: usize) -> Self {
        let blocks = rows / BLOCK;
        let (scored, changed) = (NodeSet::empty(rows), NodeSet::empty(blocks));
        Self { terms, scored, changed, leaders: vec![Leader::NONE; blocks], spec_stamp: 0 }
    }

    /// The passing node with the highest score. Every term must be fresh for `passing`.
    pub fn best(&mut self, nodes: &Nodes, passing: &NodeSet) -> Option<NodeId> {
        self.find_changed_blocks(passing);
        let spec_stamp = nodes.spec_trail.latest();
        let mut everything = std::mem::replace(&mut self.spec_stamp, spec_stamp) != spec_stamp;
        for term in &mut self.terms {
            everything |= term.update_bounds(passing, &self.changed);
        }
        let order = nodes.name_order();
        let ranks = order.ranks.as_chunks::<BLOCK>().0;
        let lead = |block: usize| lead(&self.terms, block, passing.words[block], &ranks[block]);
        if everything {
            self.leaders.iter_mut().enumerate().for_each(|(block, leader)| *leader = lead(block));
        } else {
            self.changed.iter().for_each(|block| self.leaders[block.index()] = lead(block.index()));
        }
        let best = self.leaders.iter().copied().fold(Leader::NONE, Leader::better);
        order.nodes.get(best.rank as usize).copied()
    }

    fn find_changed_blocks(&mut self, passing: &NodeSet) {
        self.changed.clear();
        for (block, (scored, passing)) in
            self.scored.words.iter_mut().zip(&passing.words).enumerate()
        {
            if std::mem::replace(scored, *passing) != *passing {
                self.changed.set(block.into(), true);
            }
        }
        for term in &mut self.terms {
            let entry = term.entry.borrow();
            let seen = std::mem::replace(&mut term.seen_version, entry.version);
            if entry.version > seen {
                let blocks = entry.block_versions.iter().enumerate();
                let changed = blocks.filter(|(_, version)| **version > seen);
                changed.for_each(|(block, _)| self.changed.set(block.into(), true));
            }
        }
    }
}

fn lead(terms: &[TermLink], block: usize, passing: u64, ranks: &[u32; BLOCK]) -> Leader {
    if passing == 0 {
        return Leader::NONE;
    }
    let mut totals = [0.0; BLOCK];
    terms.iter().for_each(|term| term.add_scores(block * BLOCK, &mut totals));
    bits(!passing).for_each(|bit| totals[bit] = f64::NEG_INFINITY);
    // Both passes are free of branches, so that they are vectorised.
    let higher = |a: f64, b: f64| if b > a { b } else { a };
    let lanes = totals.as_chunks::<8>().0.iter().fold([f64::NEG_INFINITY; 8], |lanes, next| {
        std::array::from_fn(|lane| higher(lanes[lane], next[lane]))
    });
    let score = lanes.into_iter().fold(f64::NEG_INFINITY, higher);
    let rank = bits(at_least(&totals, score)).map(|bit| ranks[bit]).min();
    Leader { score, rank: rank.unwrap_or(u32::MAX) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scaled(scale: Scale, values: &[f64]) -> Vec<f64> {
        let bounds =
            values.iter().map(|value| Bounds::of(*value, scale)).fold(Bounds::NONE, Bounds::join);
        let mut totals = vec![0.0; values.len()];
        bounds.add_scores(TermSpec { weight: 1.0, scale }, values, &mut totals);
        totals
    }

    #[test]
    fn scales_follow_the_contract() {
        assert_eq!(scaled(Scale::Raw, &[0.5, -3.0]), [0.5, -3.0]);
        assert_eq!(scaled(Scale::ShareOfMax, &[0.0, 2.0, 3.0]), [0.0, 66.0, 100.0]);
        assert_eq!(scaled(Scale::ShareOfMax, &[0.0, 0.0]), [0.0, 0.0]);
        assert_eq!(scaled(Scale::BelowMax, &[0.0, 2.0, 3.0]), [100.0, 34.0, 0.0]);
        assert_eq!(scaled(Scale::BelowMax, &[0.0]), [100.0]);
        assert_eq!(scaled(Scale::MinToMax, &[-10.0, 0.0, 20.0]), [0.0, 33.0, 100.0]);
        assert_eq!(scaled(Scale::MinToMax, &[7.0, 7.0]), [0.0, 0.0]);
        assert_eq!(scaled(Scale::Mirrored, &[2.0, 4.0, 6.0, -1.0]), [100.0, 66.0, 33.0, 0.0]);
        assert_eq!(scaled(Scale::Mirrored, &[0.0, -1.0]), [100.0, 0.0]);
    }
}
