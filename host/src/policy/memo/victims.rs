//! Sorts victims into kinds. Those that agree on all that plugins have read of them share a verdict.

use std::hash::Hash;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::key::Key;
use crate::policy::{Judgement, Policy, SortKey};
use crate::sandbox::{Facet, Fault, Items, PodReads, Purpose, Reads};
use crate::snapshot::{JobId, PodId, Snapshot};

/// Pods of one kind get the same answers, until [`Policy::victim_sorting`] changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct VictimKind(u64);

/// All that has ever been read in answers about victims.
#[derive(Default)]
pub struct VictimReads {
    pod: PodReads,
    /// More of their jobs than the queue, priority and minimum.
    jobs: bool,
    /// How often those have grown.
    sorting: u32,
    /// The part of `pod` that tells kinds apart.
    telling: PodReads,
    kinds: HashMap<Vec<u8>, VictimKind>,
    last_kind: u64,
    key: Key,
    /// Something beyond their jobs was read since the last survey began.
    is_wide: bool,
}

impl VictimReads {
    pub fn absorb(&mut self, reads: &Reads) {
        self.is_wide |= !reads.state.is_job_local();
        if !(self.pod.absorb(&reads.pod) | (reads.other_jobs && !self.jobs)) {
            return;
        }
        self.jobs |= reads.other_jobs;
        self.sorting += 1;
        self.kinds.clear();
        self.telling.clone_from(&self.pod);
        self.telling.facets.retain(|facet| *facet != Facet::Job);
        // Other pods' terms come and go while a pod keeps its kind.
        if self.pod.facets.contains(&Facet::TermsSelecting) {
            self.telling.facets.push(Facet::Identity);
        }
    }

    fn new_kind(&mut self) -> VictimKind {
        self.last_kind += 1;
        VictimKind(self.last_kind)
    }

    fn kind_of(&mut self, snapshot: &Snapshot, pod: PodId) -> VictimKind {
        self.key.of(snapshot, pod, &self.telling);
        if let Some(id) = snapshot.pods[pod].job {
            let (job, priority) = (&snapshot.jobs[id], snapshot.job_priority(id));
            let serial = self.jobs.then_some(job.serial);
            (job.queue, priority, job.min_member(), serial).hash(&mut self.key);
        }
        self.kinds.get(&self.key.0).copied().unwrap_or_else(|| {
            // Most are then of pods that have gone.
            if self.kinds.len() > 2 * snapshot.pods.count() {
                self.kinds.clear();
            }
            let kind = self.new_kind();
            self.kinds.insert(self.key.0.clone(), kind);
            kind
        })
    }
}

/// The plugins' view of some pods.
pub struct Survey {
    /// For each pod: its judgement, and its key if it is offered.
    pub verdicts: Vec<(Judgement, SortKey)>,
    /// The answers rest on more than the pods and their jobs.
    pub is_wide: bool,
}

impl Policy {
    /// A pod's kind as a victim.
    pub fn victim_kind(&mut self, snapshot: &Snapshot, pod: PodId) -> VictimKind {
        let reads = &mut self.panel.victim_reads;
        if self.memo.remember { reads.kind_of(snapshot, pod) } else { reads.new_kind() }
    }

    /// Changes when an answer has read more of a victim than any before, so that kinds are too wide.
    /// It settles, because there is a limit to what can be read of a pod.
    pub fn victim_sorting(&self) -> u32 {
        self.panel.victim_reads.sorting
    }

    /// As [`Self::judge`], for the first pod of each kind.
    pub fn judge_kinds(
        &mut self,
        snapshot: &Arc<Snapshot>,
        terms: (Purpose, bool),
        asker: JobId,
        pods: &[PodId],
    ) -> Result<Vec<Judgement>, Fault> {
        loop {
            let (sorting, mut seen) = (self.victim_sorting(), HashSet::default());
            let mut firsts = pods.to_vec();
            firsts.retain(|pod| seen.insert(self.victim_kind(snapshot, *pod)));
            let judgements = self.judge(snapshot, terms, asker, &firsts)?;
            if sorting == self.victim_sorting() {
                return Ok(judgements);
            }
        }
    }

    /// As [`Self::judge`], with the order in which the offered pods should go.
    pub fn survey(
        &mut self,
        snapshot: &Arc<Snapshot>,
        terms: (Purpose, bool),
        asker: JobId,
        pods: &[PodId],
    ) -> Result<Survey, Fault> {
        self.panel.victim_reads.is_wide = false;
        let judgements = self.judge(snapshot, terms, asker, pods)?;
        let mut verdicts =
            Vec::from_iter(judgements.into_iter().map(|own| (own, SortKey::default())));
        let offered = pods.iter().zip(&mut verdicts).filter(|(_, own)| own.0 == Judgement::Offered);
        let (ids, keys): (Vec<u32>, Vec<_>) = offered.map(|(pod, (_, key))| (pod.0, key)).unzip();
        if !ids.is_empty() {
            let given = self.sort_keys(snapshot, Items::Victims(asker), &ids);
            keys.into_iter().zip(given).for_each(|(key, given)| *key = given);
        }
        Ok(Survey { verdicts, is_wide: self.panel.victim_reads.is_wide })
    }
}
