//! Sort keys, joined plugin by plugin.

use std::cmp::Ordering;
use std::sync::Arc;

use smallvec::SmallVec;

use super::Policy;
use super::panel::Panel;
use crate::sandbox::Items;
use crate::snapshot::{QueueId, Snapshot};

/// Every plugin's key for one item. The lower goes first.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SortKey(SmallVec<f64, 6>);

impl SortKey {
    /// Ends each plugin's part, so that a part that is the start of another sorts first.
    const END: f64 = f64::NEG_INFINITY;

    fn append(&mut self, part: &[f64]) {
        self.0.extend(part.iter().map(|number| number.max(f64::MIN)));
        self.0.push(Self::END);
    }
}

impl Eq for SortKey {}

impl Ord for SortKey {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.partial_cmp(&other.0).expect("the sandbox refuses NaN")
    }
}

impl PartialOrd for SortKey {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Policy {
    /// A key for each of `ids`.
    pub fn sort_keys(
        &mut self,
        snapshot: &Arc<Snapshot>,
        items: Items,
        ids: &[u32],
    ) -> Vec<SortKey> {
        let seats = match items {
            Items::Queues => &mut self.queue_order,
            Items::Jobs => &mut self.job_order,
            Items::Tasks => &mut self.task_order,
            Items::Victims(_) => &mut self.victim_order,
        };
        let mut keys = vec![SortKey::default(); ids.len()];
        seats.retain(|seat| {
            append_keys(&mut self.panel, seat.plugin, snapshot, items, ids, &mut keys)
        });
        keys
    }

    /// Whether a waiting job's key can change although the job does not.
    pub fn order_drifts(&self) -> bool {
        self.panel.order_drifts
    }

    /// The other queues whose keys can change when this one's use does.
    pub fn queues_moved_by(&mut self, snapshot: &Arc<Snapshot>, queue: QueueId) -> Vec<QueueId> {
        let mut moved = Vec::new();
        self.queue_movers.retain(|seat| {
            match self.panel.ask(seat.plugin, |plugin| plugin.queues_moved_by(snapshot, queue)) {
                Ok(None) => return false,
                Ok(Some(more)) => moved.extend(more),
                Err(_) => {}
            }
            true
        });
        moved
    }
}

/// Appends one plugin's keys, and says whether it has a view on this order at all.
fn append_keys(
    panel: &mut Panel,
    plugin: usize,
    snapshot: &Arc<Snapshot>,
    items: Items,
    ids: &[u32],
    keys: &mut [SortKey],
) -> bool {
    let answer = panel.ask(plugin, |plugin| plugin.keys(snapshot, items, ids));
    let reads = &panel.plugins[plugin].reads().state;
    match items {
        Items::Jobs => panel.order_drifts |= !reads.is_job_local() || reads.until.is_some(),
        Items::Victims(_) => panel.note_victim_reads(plugin),
        Items::Queues | Items::Tasks => {}
    }
    match answer {
        Ok(None) => return false,
        Ok(Some(parts)) => {
            keys.iter_mut().zip(parts.iter()).for_each(|(key, part)| key.append(part))
        }
        // Halving finds the items that provoke the fault, so that the others keep their keys.
        Err(fault) if ids.len() > 1 && fault.resting_until.is_none() => {
            let half = ids.len().div_ceil(2);
            for (ids, keys) in ids.chunks(half).zip(keys.chunks_mut(half)) {
                append_keys(panel, plugin, snapshot, items, ids, keys);
            }
        }
        // Last, so that provoking a fault gains nothing.
        Err(_) => keys.iter_mut().for_each(|key| key.append(&[f64::INFINITY])),
    }
    true
}
