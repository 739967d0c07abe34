//! Judges many pods at once. Those that agree on all that plugins have read of victims share a verdict.

use std::hash::Hash;
use std::sync::Arc;

use foldhash::HashMap;

use super::key::Key;
use crate::policy::{Judgement, Policy, SortKey};
use crate::sandbox::{Facet, Fault, Items, PodReads, Purpose, Reads};
use crate::snapshot::{JobId, PodId, Snapshot};

/// All that has ever been read in answers about victims.
#[derive(Default)]
pub struct VictimReads {
    pod: PodReads,
    /// More of their jobs than the queue, priority and minimum.
    jobs: bool,
    /// Since the last survey began: any of the above has grown; something beyond their jobs was read.
    has_grown: bool,
    is_wide: bool,
}

impl VictimReads {
    pub fn absorb(&mut self, reads: &Reads) {
        self.has_grown |= self.pod.absorb(&reads.pod) | (reads.other_jobs && !self.jobs);
        self.jobs |= reads.other_jobs;
        self.is_wide |= !reads.state.is_job_local();
    }

    /// The first pod of each kind, and for each of `pods` its kind.
    fn sort_into_kinds(&self, snapshot: &Snapshot, pods: &[PodId]) -> (Vec<PodId>, Vec<usize>) {
        let mut reads = self.pod.clone();
        reads.facets.retain(|facet| *facet != Facet::Job);
        let (mut key, mut firsts) = (Key::default(), Vec::new());
        let mut known: HashMap<Vec<u8>, usize> = HashMap::default();
        let kinds = pods.iter().map(|&pod| {
            key.of(snapshot, pod, &reads);
            if let Some(id) = snapshot.pods[pod].job {
                let (job, priority) = (&snapshot.jobs[id], snapshot.job_priority(id));
                (job.queue, priority, job.min_member(), self.jobs.then_some(id)).hash(&mut key);
            }
            known.get(&key.0).copied().unwrap_or_else(|| {
                known.insert(key.0.clone(), firsts.len());
                firsts.push(pod);
                firsts.len() - 1
            })
        });
        let kinds = kinds.collect();
        (firsts, kinds)
    }
}

/// The plugins' view of many pods.
pub struct Survey {
    /// For each kind of pod: one such pod, its judgement, and its key if it is offered.
    pub verdicts: Vec<(PodId, Judgement, SortKey)>,
    /// For each pod asked about, a place in `verdicts`.
    pub kinds: Vec<usize>,
    /// The answers rest on more than the pods and their jobs.
    pub is_wide: bool,
}

impl Policy {
    /// As [`Self::judge`], with the order in which the offered pods should go.
    pub fn survey(
        &mut self,
        snapshot: &Arc<Snapshot>,
        terms: (Purpose, bool),
        asker: JobId,
        pods: &[PodId],
    ) -> Result<Survey, Fault> {
        // A first few show most of what is read, so that all are seldom sorted twice.
        const SAMPLE: usize = 64;
        if pods.len() > SAMPLE * SAMPLE {
            let sample = Vec::from_iter(pods.iter().copied().step_by(pods.len() / SAMPLE));
            self.survey(snapshot, terms, asker, &sample)?;
        }
        // This ends, because there is a limit to what can be read of a pod.
        loop {
            let reads = &mut self.panel.victim_reads;
            (reads.has_grown, reads.is_wide) = (false, false);
            let (firsts, kinds) = match self.memo.remember {
                true => reads.sort_into_kinds(snapshot, pods),
                false => (pods.to_vec(), (0..pods.len()).collect()),
            };
            let judgements = self.judge(snapshot, terms, asker, &firsts)?;
            let judged = firsts.into_iter().zip(judgements);
            let mut verdicts: Vec<_> =
                judged.map(|(pod, own)| (pod, own, SortKey::default())).collect();
            let offered = verdicts.iter_mut().filter(|(_, own, _)| *own == Judgement::Offered);
            let (ids, keys): (Vec<u32>, Vec<_>) = offered.map(|(pod, _, key)| (pod.0, key)).unzip();
            if !ids.is_empty() {
                let given = self.sort_keys(snapshot, Items::Victims(asker), &ids);
                keys.into_iter().zip(given).for_each(|(key, given)| *key = given);
            }
            let VictimReads { has_grown, is_wide, .. } = self.panel.victim_reads;
            if !has_grown {
                return Ok(Survey { verdicts, kinds, is_wide });
            }
        }
    }
}
