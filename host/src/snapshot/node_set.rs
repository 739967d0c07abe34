//! Sets of nodes, as bits.

use multiversion::multiversion;

use super::NodeId;

/// How many nodes share one word of a [`NodeSet`].
pub const BLOCK: usize = 64;

/// A set of nodes. Sets that are combined must have been made for the same number of rows.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct NodeSet {
    /// Bit `i` of word `w` is node `w * BLOCK + i`.
    pub words: Vec<u64>,
}

impl Clone for NodeSet {
    fn clone(&self) -> Self {
        Self { words: self.words.clone() }
    }

    fn clone_from(&mut self, source: &Self) {
        self.words.clone_from(&source.words);
    }
}

impl NodeSet {
    /// No node, out of so many rows.
    pub fn empty(rows: usize) -> Self {
        Self { words: vec![0; rows.div_ceil(BLOCK)] }
    }

    /// Whether it holds `node`.
    pub fn contains(&self, node: NodeId) -> bool {
        self.words[node.index() / BLOCK] >> (node.index() % BLOCK) & 1 == 1
    }

    /// Adds or removes `node`.
    pub fn set(&mut self, node: NodeId, member: bool) {
        let (word, bit) = (&mut self.words[node.index() / BLOCK], node.index() % BLOCK);
        *word = *word & !(1 << bit) | u64::from(member) << bit;
    }

    /// Removes every node.
    pub fn clear(&mut self) {
        self.words.fill(0);
    }

    /// Whether it holds no node.
    pub fn is_empty(&self) -> bool {
        self.words.iter().all(|word| *word == 0)
    }

    /// How many nodes it holds.
    pub fn len(&self) -> usize {
        self.words.iter().map(|word| word.count_ones() as usize).sum()
    }

    /// Keeps the nodes whose value is at least `least`. An empty column keeps none.
    pub fn keep_at_least(&mut self, column: &[f64], least: f64) {
        let (blocks, _) = column.as_chunks::<BLOCK>();
        self.words.iter_mut().skip(blocks.len()).for_each(|word| *word = 0);
        keep_at_least(&mut self.words, blocks, least);
    }

    /// Adds the nodes of `other`.
    pub fn add(&mut self, other: &Self) {
        self.words.iter_mut().zip(&other.words).for_each(|(own, other)| *own |= other);
    }

    /// Removes the nodes of `other`.
    pub fn subtract(&mut self, other: &Self) {
        self.words.iter_mut().zip(&other.words).for_each(|(own, other)| *own &= !other);
    }

    /// Keeps only the nodes of `other`.
    pub fn intersect(&mut self, other: &Self) {
        self.words.iter_mut().zip(&other.words).for_each(|(own, other)| *own &= other);
    }

    /// Whether the two share a node.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.words.iter().zip(&other.words).any(|(own, other)| own & other != 0)
    }

    /// Whether `other` has all its nodes.
    pub fn is_within(&self, other: &Self) -> bool {
        // No early exit, so that the loop is vectorised.
        self.words.iter().zip(&other.words).fold(0, |rest, (own, other)| rest | own & !other) == 0
    }

    /// Its nodes, in order of id.
    pub fn iter(&self) -> impl Iterator<Item = NodeId> {
        let words = self.words.iter().enumerate();
        words.flat_map(|(block, word)| bits(*word).map(move |bit| (block * BLOCK + bit).into()))
    }
}

/// A set of nodes as a list. It is made again only when the set changes, since one pod's checks and
/// terms mostly ask about the same nodes.
#[derive(Debug, Default)]
pub struct Listing {
    words: Vec<u64>,
    rows: Vec<u32>,
}

impl Listing {
    /// Lists the nodes that are in `wanted` and not in `known`, in order of id.
    pub fn make(&mut self, wanted: &NodeSet, known: &NodeSet) {
        list(&mut self.words, &mut self.rows, &wanted.words, &known.words);
    }

    /// The last list made.
    pub fn rows(&self) -> &[u32] {
        &self.rows
    }
}

#[multiversion(targets("x86_64+avx2+bmi1+popcnt"))]
fn list(words: &mut Vec<u64>, rows: &mut Vec<u32>, wanted: &[u64], known: &[u64]) {
    // So many words are tested for emptiness at once.
    const STRIDE: usize = 8;
    let mut changes = u64::from(words.len() != wanted.len().next_multiple_of(STRIDE));
    words.resize(wanted.len().next_multiple_of(STRIDE), 0);
    for (word, (wanted, known)) in words.iter_mut().zip(wanted.iter().zip(known)) {
        changes |= std::mem::replace(word, wanted & !known) ^ *word;
    }
    if changes == 0 {
        return;
    }
    rows.clear();
    for (at, stride) in words.as_chunks::<STRIDE>().0.iter().enumerate() {
        if stride.iter().fold(0, |any, word| any | word) == 0 {
            continue;
        }
        for (block, mut word) in (at * STRIDE..).zip(*stride) {
            let (first, start) = ((block * BLOCK) as u32, rows.len());
            rows.resize(start + word.count_ones() as usize, 0);
            for row in &mut rows[start..] {
                *row = first + word.trailing_zeros();
                word &= word - 1;
            }
        }
    }
}

/// The places of a word's set bits, lowest first.
pub fn bits(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        (word != 0).then(|| {
            let bit = word.trailing_zeros();
            word &= word - 1;
            bit as usize
        })
    })
}

#[multiversion(targets("x86_64+avx2+bmi1+popcnt"))]
fn keep_at_least(words: &mut [u64], blocks: &[[f64; BLOCK]], least: f64) {
    for (word, values) in words.iter_mut().zip(blocks) {
        if *word != 0 {
            *word &= at_least(values, least);
        }
    }
}

/// One bit for each value that is at least `least`.
#[inline(always)]
pub fn at_least(values: &[f64; BLOCK], least: f64) -> u64 {
    let mut word = 0;
    for (bit, value) in values.iter().enumerate() {
        word |= u64::from(*value >= least) << bit;
    }
    word
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_value_gets_its_own_bit() {
        let values = std::array::from_fn(|index| (index % 3) as f64);
        let expected: u64 = (0..BLOCK).filter(|index| index % 3 == 2).map(|index| 1 << index).sum();
        assert_eq!(at_least(&values, 2.0), expected);
    }
}
