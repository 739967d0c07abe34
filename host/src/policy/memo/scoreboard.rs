//! Sums the terms, and finds the best node.
//!
//! Nodes are taken in blocks. Each block keeps a ceiling on its scores, and is searched only if that
//! could beat the best found so far. So a change costs about one block, and nodes that stop passing
//! cost next to nothing.

use std::cell::{Ref, RefCell};
use std::rc::Rc;

use multiversion::multiversion;
use smallvec::SmallVec;

use super::scaling::Bounds;
use super::term::{Raw, TermEntry};
use crate::sandbox::{Scale, TermSpec};
use crate::snapshot::{BLOCK, NameOrder, NodeId, NodeSet, Nodes, Stamp, at_least, bits};

/// One term, as one kind of pod uses it.
pub struct TermLink {
    pub entry: Rc<RefCell<TermEntry>>,
    spec: TermSpec,
    seen_version: u64,
    bounds: Bounds,
    /// For a scaled term with a column: each block's passing nodes when last seen, and their bounds.
    block_bounds: Vec<(u64, Bounds)>,
}

/// What one term adds.
enum Part<'a> {
    Constant(f64),
    Column(&'a [f64], TermSpec, Bounds),
}

impl Part<'_> {
    /// Adds its scores for the nodes from row `first` on.
    #[inline(always)]
    fn add_to(&self, first: usize, totals: &mut [f64]) {
        match *self {
            Self::Constant(score) => totals.iter_mut().for_each(|total| *total += score),
            Self::Column(column, spec, bounds) => {
                bounds.add_scores(spec, &column[first..first + totals.len()], totals)
            }
        }
    }
}

impl TermLink {
    pub fn new(entry: Rc<RefCell<TermEntry>>, spec: TermSpec) -> Self {
        Self { entry, spec, seen_version: 0, bounds: Bounds::NONE, block_bounds: Vec::new() }
    }

    /// Forgets what is known of the blocks whose scores have changed.
    fn catch_up(&mut self, passing: &NodeSet, blocks: &mut [Block]) {
        let (entry, scale) = (self.entry.borrow(), self.spec.scale);
        let seen = std::mem::replace(&mut self.seen_version, entry.version);
        if entry.version > seen {
            let changed = blocks
                .iter_mut()
                .zip(&entry.block_versions)
                .filter(|(_, version)| **version > seen);
            changed.for_each(|(block, _)| *block = Block::UNKNOWN);
        }
        let bounds = match &entry.raw {
            _ if scale == Scale::Raw => return,
            Raw::Absent => Bounds::NONE,
            Raw::Same(value) => Bounds::of(*value, scale),
            Raw::Column(column) => {
                self.block_bounds.resize(blocks.len(), (0, Bounds::NONE));
                for (at, values) in column.as_chunks::<BLOCK>().0.iter().enumerate() {
                    let word = passing.words[at];
                    if self.block_bounds[at].0 != word || entry.block_versions[at] > seen {
                        let each = bits(word).map(|bit| Bounds::of(values[bit], scale));
                        self.block_bounds[at] = (word, each.fold(Bounds::NONE, Bounds::join));
                    }
                }
                self.block_bounds.iter().map(|(_, bounds)| *bounds).fold(Bounds::NONE, Bounds::join)
            }
        };
        if std::mem::replace(&mut self.bounds, bounds) != bounds {
            blocks.fill(Block::UNKNOWN);
        }
    }

    fn part<'a>(&self, entry: &'a TermEntry) -> Option<Part<'a>> {
        match &entry.raw {
            Raw::Absent => None,
            Raw::Column(column) => Some(Part::Column(column, self.spec, self.bounds)),
            Raw::Same(value) => {
                let mut score = [0.0];
                self.bounds.add_scores(self.spec, &[*value], &mut score);
                (score[0] != 0.0).then_some(Part::Constant(score[0]))
            }
        }
    }

    /// Adds its scores for the nodes from row `first` on.
    pub fn add_scores(&self, first: usize, totals: &mut [f64]) {
        self.part(&self.entry.borrow()).into_iter().for_each(|part| part.add_to(first, totals));
    }
}

/// A node, by its score and its place in order of name.
#[derive(Clone, Copy, Debug)]
struct Leader {
    score: f64,
    rank: u32,
}

impl Leader {
    const NONE: Self = Self { score: f64::NEG_INFINITY, rank: u32::MAX };

    fn beats(self, other: Self) -> bool {
        self.score > other.score || (self.score == other.score && self.rank < other.rank)
    }
}

#[derive(Clone, Copy, Debug)]
struct Block {
    /// No node of `covered` scores higher.
    ceiling: f64,
    covered: u64,
    /// The best node of `searched`.
    leader: Leader,
    searched: u64,
}

impl Block {
    const UNKNOWN: Self =
        Self { ceiling: f64::NEG_INFINITY, covered: 0, leader: Leader::NONE, searched: 0 };
}

pub struct Scoreboard {
    pub terms: Vec<TermLink>,
    blocks: Vec<Block>,
    spec_stamp: Stamp,
}

impl Scoreboard {
    pub fn new(terms: Vec<TermLink>, rows: usize) -> Self {
        Self { terms, blocks: vec![Block::UNKNOWN; rows / BLOCK], spec_stamp: 0 }
    }

    /// The passing node with the highest score. Every term must be fresh for `passing`.
    pub fn best(&mut self, nodes: &Nodes, passing: &NodeSet) -> Option<NodeId> {
        let spec_stamp = nodes.spec_trail.latest();
        if std::mem::replace(&mut self.spec_stamp, spec_stamp) != spec_stamp {
            self.blocks.fill(Block::UNKNOWN);
        }
        self.terms.iter_mut().for_each(|term| term.catch_up(passing, &mut self.blocks));
        let entries: SmallVec<Ref<TermEntry>, 12> =
            self.terms.iter().map(|term| term.entry.borrow()).collect();
        let parts = self.terms.iter().zip(&entries).filter_map(|(term, entry)| term.part(entry));
        let parts: SmallVec<Part, 8> = parts.collect();

        let order = nodes.name_order();
        let best = search(&mut self.blocks, &parts, passing, order);
        order.nodes.get(best.rank as usize).copied()
    }
}

#[multiversion(targets("x86_64+avx2+bmi1+popcnt"))]
fn search(blocks: &mut [Block], parts: &[Part], passing: &NodeSet, order: &NameOrder) -> Leader {
    // The block with the highest ceiling is searched first, since it rules out the most.
    let (mut best, mut highest) = (Leader::NONE, (0, f64::NEG_INFINITY));
    for (at, (block, &word)) in blocks.iter_mut().zip(&passing.words).enumerate() {
        if word & !block.covered != 0 {
            block.covered |= word;
            block.ceiling = highest_of(&totals(parts, at, block.covered));
        }
        if block.searched == word {
            best = if block.leader.beats(best) { block.leader } else { best };
        } else if block.ceiling > highest.1 {
            highest = (at, block.ceiling);
        }
    }
    for at in [highest.0].into_iter().chain(0..blocks.len()) {
        let (block, word) = (&mut blocks[at], passing.words[at]);
        let hope = Leader { score: block.ceiling, rank: order.first_in_block[at] };
        if block.searched != word && word != 0 && hope.beats(best) {
            let totals = totals(parts, at, word);
            let score = highest_of(&totals);
            let rank =
                bits(at_least(&totals, score)).map(|bit| order.ranks[at * BLOCK + bit]).min();
            (block.searched, block.leader) =
                (word, Leader { score, rank: rank.unwrap_or(u32::MAX) });
            best = if block.leader.beats(best) { block.leader } else { best };
        }
    }
    best
}

/// One block's scores, with −∞ for the nodes outside `word`.
#[inline(always)]
fn totals(parts: &[Part], block: usize, word: u64) -> [f64; BLOCK] {
    const STARTS: [[f64; 4]; 16] = {
        let (mut starts, mut cell) = ([[f64::NEG_INFINITY; 4]; 16], 0);
        while cell < 64 {
            if (cell / 4) >> (cell % 4) & 1 == 1 {
                starts[cell / 4][cell % 4] = 0.0;
            }
            cell += 1;
        }
        starts
    };
    let mut totals = [0.0; BLOCK];
    for (at, four) in totals.as_chunks_mut::<4>().0.iter_mut().enumerate() {
        *four = STARTS[(word >> (4 * at) & 15) as usize];
    }
    for part in parts {
        part.add_to(block * BLOCK, &mut totals);
    }
    totals
}

#[inline(always)]
fn highest_of(totals: &[f64; BLOCK]) -> f64 {
    let higher = |a: f64, b: f64| if b > a { b } else { a };
    let mut lanes = [f64::NEG_INFINITY; 8];
    for eight in totals.as_chunks::<8>().0 {
        for (lane, total) in lanes.iter_mut().zip(eight) {
            *lane = higher(*lane, *total);
        }
    }
    lanes.into_iter().fold(f64::NEG_INFINITY, higher)
}
