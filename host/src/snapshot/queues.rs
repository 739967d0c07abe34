//! The queues, with sums of their jobs.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::{Amounts, JobEntry, QueueId, Snapshot, Stamp, Table, Totals};
use crate::ingest::objects::{Queue, Text};

/// A Queue, or the name of one that jobs belong to although it is not known.
#[derive(Debug, Default)]
pub struct QueueEntry {
    /// Its name.
    pub name: Text,
    /// `None` while only its name is known.
    pub object: Option<Queue>,
    /// No two queues share a value.
    pub serial: Stamp,
    /// `spec.capability`.
    pub capability: Amounts,
    /// `spec.guarantee.resource`.
    pub guarantee: Amounts,
    /// `spec.deserved`.
    pub deserved: Amounts,
    /// The requests of its placed pods, and of those for which pods are being evicted.
    pub allocated: Totals,
    /// The requests of its pending pods, without those that could never run.
    pub pending: Totals,
    /// The unmet minimums of its admitted jobs.
    pub held: Totals,
    /// What its jobs have beyond their minimums.
    pub elastic: Totals,
    jobs: usize,
}

impl QueueEntry {
    /// Its creation time.
    pub fn created(&self) -> Timestamp {
        self.object.as_ref().and_then(|queue| queue.meta.created).unwrap_or_default()
    }
}

/// Every queue.
#[derive(Debug, Default)]
pub struct Queues {
    /// By id.
    pub table: Table<QueueId, QueueEntry>,
    /// The sum of their `held`.
    pub held: Totals,
    by_name: BTreeMap<Text, QueueId>,
}

impl Queues {
    /// The known queue of this name.
    pub fn find(&self, name: &str) -> Option<QueueId> {
        self.by_name.get(name).copied().filter(|id| self.table[*id].object.is_some())
    }

    /// The known queues, in order of name.
    pub fn known(&self) -> impl Iterator<Item = QueueId> {
        self.by_name.values().copied().filter(|id| self.table[*id].object.is_some())
    }

    /// Adds a job to its queue's sums, or with -1 takes it out.
    pub(super) fn count(&mut self, times: i8, job: &JobEntry) {
        let Some(queue) = job.queue else { return };
        let queue = &mut self.table[queue];
        queue.allocated.add(times, job.allocated.iter());
        queue.elastic.add(times, job.elastic());
        queue.allocated.add(times, job.nominated.iter());
        if !job.unfit {
            queue.pending.add(times, job.pending.iter());
            queue.pending.add(-times, job.nominated.iter());
        }
        if job.holds_minimum() {
            queue.held.add(times, job.unmet_minimum());
            self.held.add(times, job.unmet_minimum());
        }
    }

    /// Notes that a job has left a queue.
    pub(super) fn release(&mut self, id: QueueId) {
        self.table[id].jobs -= 1;
        self.drop_if_unused(id);
    }

    fn drop_if_unused(&mut self, id: QueueId) {
        if self.table[id].object.is_none() && self.table[id].jobs == 0 {
            let entry = self.table.remove(id);
            self.by_name.remove(&entry.name);
        }
    }

    fn row(&mut self, name: &str, serial: Stamp) -> QueueId {
        self.by_name.get(name).copied().unwrap_or_else(|| {
            let id =
                self.table.insert(QueueEntry { name: name.into(), serial, ..Default::default() });
            self.by_name.insert(name.into(), id);
            id
        })
    }
}

impl Snapshot {
    /// The queue that a PodGroup names. The caller must `release` it when the job leaves.
    pub(super) fn queue_row_for_job(&mut self, name: &str) -> QueueId {
        let name = if name.is_empty() { &self.settings.default_queue } else { name };
        let id = self.queues.row(name, self.stamps.next());
        self.queues.table[id].jobs += 1;
        id
    }

    pub(super) fn apply_queue(&mut self, queue: Queue) {
        let id = self.queues.row(&queue.meta.name, self.stamps.next());
        let entry = &mut self.queues.table[id];
        if entry.object.as_ref() != Some(&queue) {
            entry.capability = self.resources.resolve(&queue.capability);
            entry.guarantee = self.resources.resolve(&queue.guarantee);
            entry.deserved = self.resources.resolve(&queue.deserved);
            entry.object = Some(queue);
            self.note_queue_edit();
        }
    }

    pub(super) fn remove_queue(&mut self, name: &str) {
        if let Some(id) = self.queues.find(name) {
            self.queues.table[id].object = None;
            self.queues.drop_if_unused(id);
            self.note_queue_edit();
        }
    }

    fn note_queue_edit(&mut self) {
        let at = self.note_edit();
        (self.stamps.queue_specs, self.stamps.demand) = (at, at);
    }
}
