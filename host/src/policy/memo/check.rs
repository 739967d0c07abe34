//! One check's remembered verdicts.

use std::sync::Arc;

use super::cache::Used;
use super::freshness::Freshness;
use super::slot::Remembered;
use crate::sandbox::{CheckAnswer, Fault, NodeReason, Plugin, Reach, Verdicts};
use crate::snapshot::{BLOCK, NodeId, NodeSet, PodId, Snapshot};

#[derive(Debug)]
pub struct CheckEntry {
    pub freshness: Freshness,
    /// Right only for fresh nodes.
    pub refused: NodeSet,
    /// No node has ever been refused.
    pub passes_all: bool,
    /// For a refused node, an index into `reasons`. Empty until one is refused.
    causes: Vec<u8>,
    reasons: Vec<NodeReason>,
}

impl CheckEntry {
    pub fn new(rows: usize) -> Self {
        let (freshness, refused) = (Freshness::new(rows), NodeSet::empty(rows));
        Self { freshness, refused, passes_all: true, causes: Vec::new(), reasons: Vec::new() }
    }

    pub fn bytes(rows: usize) -> usize {
        rows + rows / 4 + 512
    }

    /// Whether its one verdict for every node was given without a look at any.
    pub fn is_outright(&self) -> bool {
        let reads = &self.freshness.reads;
        self.freshness.is_whole() && !(reads.node_specs || reads.node_usage)
    }

    /// How many of these refused nodes each reason has.
    pub fn count_reasons(
        &self,
        nodes: impl Iterator<Item = NodeId>,
    ) -> impl Iterator<Item = (&NodeReason, u32)> {
        let mut counts = vec![0; self.reasons.len()];
        nodes.for_each(|node| counts[usize::from(self.causes[node.index()])] += 1);
        self.reasons.iter().zip(counts).filter(|(_, count)| *count > 0)
    }

    /// Once the table is full, its last place stands for every further reason.
    fn intern(&mut self, reason: NodeReason) -> u8 {
        let known = self.reasons.iter().position(|own| *own == reason);
        let place = known.unwrap_or(self.reasons.len()).min(u8::MAX.into());
        if place == self.reasons.len() {
            let other = NodeReason {
                text: "node(s) were refused for other reasons".into(),
                resolvable: true,
            };
            self.reasons.push(if place == usize::from(u8::MAX) { other } else { reason });
        }
        place as u8
    }
}

impl Used for CheckEntry {
    fn last_used(&self) -> u64 {
        self.freshness.last_used
    }
}

impl Remembered for CheckEntry {
    type Answer = CheckAnswer;

    fn freshness(&mut self) -> &mut Freshness {
        &mut self.freshness
    }

    fn ask(
        plugin: &mut Plugin,
        index: u32,
        snapshot: &Arc<Snapshot>,
        pod: PodId,
        rows: &[u32],
        _: &mut NodeSet,
    ) -> Result<CheckAnswer, Fault> {
        plugin.run_check(snapshot, index, pod, rows)
    }

    fn extent(answer: &CheckAnswer) -> (Reach, bool) {
        (answer.reach, matches!(answer.verdicts, Verdicts::Same(_)))
    }

    fn store(&mut self, answer: CheckAnswer, rows: &[u32], snapshot: &Snapshot) {
        self.passes_all &= answer.reasons.is_empty();
        if self.passes_all {
            return;
        }
        self.causes.resize(snapshot.nodes.rows(), 0);
        // By verdict, so that the loop below needs no branch.
        let mut causes = [0; 1 << u8::BITS];
        for (cause, reason) in causes[1..].iter_mut().zip(answer.reasons) {
            *cause = self.intern(reason);
        }
        let verdicts = match answer.verdicts {
            Verdicts::Listed(verdicts) => verdicts,
            Verdicts::Same(verdict) => {
                self.refused.words.fill(if verdict == 0 { 0 } else { u64::MAX });
                return self.causes.fill(causes[usize::from(verdict)]);
            }
        };
        let (mut rows, mut verdicts) = (rows, verdicts.as_slice());
        while let Some(&first) = rows.first() {
            let block = first as usize / BLOCK;
            let count = rows[..rows.len().min(BLOCK)]
                .partition_point(|row| (*row as usize) < (block + 1) * BLOCK);
            let (own, _) = self.causes[block * BLOCK..]
                .split_first_chunk_mut::<BLOCK>()
                .expect("rows come in blocks");
            let (mut asked, mut refused) = (0_u64, 0_u64);
            for (&row, &verdict) in rows[..count].iter().zip(&verdicts[..count]) {
                let bit = 1 << (row as usize % BLOCK);
                asked |= bit;
                refused |= if verdict == 0 { 0 } else { bit };
                own[row as usize % BLOCK] = causes[usize::from(verdict)];
            }
            let word = &mut self.refused.words[block];
            *word = *word & !asked | refused;
            (rows, verdicts) = (&rows[count..], &verdicts[count..]);
        }
    }
}
