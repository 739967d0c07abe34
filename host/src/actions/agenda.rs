//! The order in which an action takes up jobs: by queue, then within the queue.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};
use std::sync::Arc;

use foldhash::HashMap;
use jiff::Timestamp;

use crate::ingest::objects::Text;
use crate::policy::{Policy, SortKey};
use crate::sandbox::Items;
use crate::snapshot::{JobId, QueueId, Snapshot};

/// The plugins' key, then what breaks ties.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank<I> {
    key: SortKey,
    created: Timestamp,
    name: (Text, Text),
    pub id: I,
}

impl Rank<JobId> {
    pub fn of_job(snapshot: &Snapshot, id: JobId, key: SortKey) -> Self {
        let job = &snapshot.jobs[id];
        Self { key, created: job.created(), name: (job.namespace.clone(), job.name.clone()), id }
    }
}

impl Rank<QueueId> {
    pub fn of_queue(snapshot: &Snapshot, id: QueueId, key: SortKey) -> Self {
        let queue = &snapshot.queues.table[id];
        Self { key, created: queue.created(), name: (Text::default(), queue.name.clone()), id }
    }
}

/// One queue's jobs.
#[derive(Default)]
struct Lane {
    /// Its entry in [`Agenda::ranked`].
    rank: Option<Rank<QueueId>>,
    ranked: BinaryHeap<Reverse<Rank<JobId>>>,
    unranked: Vec<u32>,
}

/// Keys are asked for late and in batches, and not at all where there is nothing to choose between.
#[derive(Default)]
pub struct Agenda {
    lanes: HashMap<QueueId, Lane>,
    ranked: BTreeSet<Rank<QueueId>>,
    unranked: Vec<u32>,
}

impl Agenda {
    pub fn push(&mut self, queue: QueueId, job: JobId) {
        let lane = self.lanes.entry(queue).or_insert_with(|| {
            self.unranked.push(queue.0);
            Lane::default()
        });
        lane.unranked.push(job.0);
    }

    /// Whether the order of queues matters.
    pub fn has_rivals(&self) -> bool {
        !self.ranked.is_empty()
    }

    /// Has a queue's key asked for again.
    pub fn rerank(&mut self, queue: QueueId) {
        if let Some(rank) = self.lanes.get_mut(&queue).and_then(|lane| lane.rank.take()) {
            self.ranked.remove(&rank);
            self.unranked.push(queue.0);
        }
    }

    /// The first job of the first queue.
    pub fn pop(&mut self, snapshot: &Arc<Snapshot>, policy: &mut Policy) -> Option<JobId> {
        let queue = self.first_queue(snapshot, policy)?;
        let lane = self.lanes.get_mut(&queue)?;
        let job = lane.pop(snapshot, policy);
        if lane.ranked.is_empty() {
            self.rerank(queue);
            self.unranked.retain(|own| *own != queue.0);
            self.lanes.remove(&queue);
        }
        job
    }

    fn first_queue(&mut self, snapshot: &Arc<Snapshot>, policy: &mut Policy) -> Option<QueueId> {
        if self.lanes.len() <= 1 {
            return self
                .unranked
                .first()
                .map(|id| QueueId(*id))
                .or(self.ranked.first().map(|rank| rank.id));
        }
        if !self.unranked.is_empty() {
            self.unranked.sort_unstable();
            let keys = policy.sort_keys(snapshot, Items::Queues, &self.unranked);
            for (id, key) in self.unranked.drain(..).map(QueueId).zip(keys) {
                let rank = Rank::of_queue(snapshot, id, key);
                self.lanes.get_mut(&id)?.rank = Some(rank.clone());
                self.ranked.insert(rank);
            }
        }
        self.ranked.first().map(|rank| rank.id)
    }
}

impl Lane {
    fn pop(&mut self, snapshot: &Arc<Snapshot>, policy: &mut Policy) -> Option<JobId> {
        if self.ranked.is_empty() && self.unranked.len() == 1 {
            return self.unranked.pop().map(JobId);
        }
        if !self.unranked.is_empty() {
            self.unranked.sort_unstable();
            let keys = policy.sort_keys(snapshot, Items::Jobs, &self.unranked);
            let jobs = self.unranked.drain(..).map(JobId).zip(keys);
            self.ranked.extend(jobs.map(|(id, key)| Reverse(Rank::of_job(snapshot, id, key))));
        }
        self.ranked.pop().map(|Reverse(rank)| rank.id)
    }
}
