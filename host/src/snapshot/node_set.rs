//! Sets of nodes, as bits.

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

    /// Its nodes, in order of id.
    pub fn iter(&self) -> impl Iterator<Item = NodeId> {
        let words = self.words.iter().enumerate();
        words.flat_map(|(block, word)| bits(*word).map(move |bit| (block * BLOCK + bit).into()))
    }

    /// Replaces `rows` with the nodes that are here and not in `other`, in order of id.
    pub fn list_without(&self, other: &Self, rows: &mut Vec<u32>) {
        rows.clear();
        for (block, (own, other)) in self.words.iter().zip(&other.words).enumerate() {
            let first = (block * BLOCK) as u32;
            match own & !other {
                0 => {}
                u64::MAX => rows.extend(first..first + BLOCK as u32),
                // Counting first lets `extend` reserve once and skip its checks.
                mut word => rows.extend((0..word.count_ones()).map(|_| {
                    let bit = word.trailing_zeros();
                    word &= word - 1;
                    first + bit
                })),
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
