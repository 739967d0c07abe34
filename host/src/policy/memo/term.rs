//! One term's remembered raw values.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::cache::Used;
use super::freshness::Freshness;
use super::slot::Remembered;
use crate::sandbox::{Fault, Plugin, Reach, StateReads, TermAnswer, Values};
use crate::snapshot::{BLOCK, NodeSet, PodId, Snapshot};

/// After a fault, how long the term has no say for the pods that provoked it.
const ABSTENTION: SignedDuration = SignedDuration::from_mins(1);

#[derive(Debug, PartialEq)]
pub enum Raw {
    /// The term has no say.
    Absent,
    Same(f64),
    /// By row. Right only for fresh nodes.
    Column(Vec<f64>),
}

#[derive(Debug)]
pub struct TermEntry {
    pub freshness: Freshness,
    pub raw: Raw,
    /// Rises whenever a value may have changed.
    pub version: u64,
    /// The version at which each block of nodes last changed.
    pub block_versions: Vec<u64>,
}

impl TermEntry {
    pub fn new(rows: usize) -> Self {
        let block_versions = vec![0; rows / BLOCK];
        Self { freshness: Freshness::new(rows), raw: Raw::Absent, version: 0, block_versions }
    }

    pub fn bytes(rows: usize) -> usize {
        8 * rows + rows / 4 + 512
    }

    /// Voids the values if they rest on counts of passing nodes that no longer hold.
    pub fn check_domain_counts(&mut self, snapshot: &Snapshot, passing: &NodeSet) {
        let outdated = self.freshness.reads.domain_counts.iter().any(|given| {
            given.count
                != snapshot.nodes.count_domains(passing, given.key.as_deref(), &given.having)
        });
        if outdated {
            self.freshness.void();
        }
    }

    pub fn abstain(&mut self, fault: &Fault, now: Timestamp) {
        let until = fault.resting_until.or(now.checked_add(ABSTENTION).ok());
        self.freshness.void();
        self.freshness.accept(
            &StateReads { until, ..StateReads::default() },
            Reach::Everywhere,
            true,
        );
        self.replace(Raw::Absent);
    }

    fn replace(&mut self, raw: Raw) {
        if matches!(raw, Raw::Column(_)) || raw != self.raw {
            self.raw = raw;
            self.version += 1;
            self.block_versions.fill(self.version);
        }
    }
}

impl Used for TermEntry {
    fn last_used(&self) -> u64 {
        self.freshness.last_used
    }
}

impl Remembered for TermEntry {
    type Answer = TermAnswer;

    fn freshness(&mut self) -> &mut Freshness {
        &mut self.freshness
    }

    fn ask(
        plugin: &mut Plugin,
        index: u32,
        snapshot: &Arc<Snapshot>,
        pod: PodId,
        rows: &[u32],
        passing: &mut NodeSet,
    ) -> Result<TermAnswer, Fault> {
        plugin.run_term(snapshot, index, pod, rows, passing)
    }

    fn extent(answer: &TermAnswer) -> (Reach, bool) {
        (answer.reach, matches!(answer.values, Values::Same(_)))
    }

    fn store(&mut self, answer: TermAnswer, rows: &[u32], snapshot: &Snapshot) {
        let values = match answer.values {
            Values::Listed(values) => values,
            Values::Same(value) => return self.replace(Raw::Same(value)),
            Values::Every(values) => {
                self.freshness.fresh.words.fill(u64::MAX);
                return self.replace(Raw::Column(values));
            }
        };
        if !rows.is_empty() && !matches!(self.raw, Raw::Column(_)) {
            self.replace(Raw::Column(vec![0.0; snapshot.nodes.rows()]));
        }
        let Raw::Column(column) = &mut self.raw else { return };
        self.version += 1;
        for (&row, value) in rows.iter().zip(values) {
            column[row as usize] = value;
            self.block_versions[row as usize / BLOCK] = self.version;
        }
    }
}
