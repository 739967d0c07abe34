//! The queues that must exist, and each queue's `status.allocated`.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use bytes::Bytes;
use foldhash::HashMap;
use http::StatusCode;
use serde::Deserialize;
use serde_json::json;

use super::{StatusWrite, update};
use crate::cluster::api::{Failure, body};
use crate::cluster::backlog::Backlog;
use crate::cluster::change::status_of;
use crate::cluster::mirror::Mirror;
use crate::cluster::outbox::{Call, Purpose, Write};
use crate::cluster::sources::{Key, Resource};
use crate::ingest::objects::{Kind, Text};
use crate::snapshot::{CPU, MEMORY, QueueId, ResourceId, Snapshot, Stamp, Totals};

const ROOT: &str = "root";
/// The least time between two looks at the queues.
const INTERVAL: Duration = Duration::from_secs(1);

/// Quantities by resource name.
type Allocated = BTreeMap<Text, String>;

#[derive(Default, Deserialize)]
struct QueueStatus {
    allocated: Allocated,
}

pub struct Queues {
    /// Queues that have not been seen yet, with when to try to create each.
    to_create: Vec<(Instant, Key)>,
    /// The snapshot's at the last review.
    reviewed: Option<Stamp>,
    next_review: Instant,
    wanted: Backlog<Key, Allocated>,
}

impl Queues {
    pub fn new(default_queue: &str) -> Self {
        let now = Instant::now();
        Self {
            to_create: [default_queue, ROOT].map(|name| (now, Key::new("", name))).into(),
            reviewed: None,
            next_review: now,
            wanted: Backlog::default(),
        }
    }

    pub fn stir(&mut self) {
        self.reviewed = None;
    }

    pub fn retry_at(&mut self, moment: Instant) {
        (self.reviewed, self.next_review) = (None, moment);
    }

    pub fn review_due(&self, snapshot: &Snapshot, now: Instant) -> Option<Instant> {
        (self.reviewed != Some(snapshot.stamps.any)).then_some(self.next_review.max(now))
    }

    pub fn review(&mut self, snapshot: &Snapshot, mirror: &mut Mirror, now: Instant) {
        if self.review_due(snapshot, now) != Some(now) {
            return;
        }
        (self.reviewed, self.next_review) = (Some(snapshot.stamps.any), now + INTERVAL);
        for (queue, total) in roll_up(snapshot) {
            let key = Key::new("", &snapshot.queues.table[queue].name);
            let Some(document) = mirror.document(Kind::Queue, &key) else { continue };
            let always = [CPU, MEMORY].map(|resource| (resource, 0));
            let amounts = always.into_iter().chain(total.iter());
            let allocated: Allocated = amounts
                .filter_map(|(id, value)| Some((snapshot.resources.name(id)?, quantity(id, value))))
                .collect();
            if status_of::<QueueStatus>(&document.json).allocated == allocated {
                self.wanted.remove(&key);
            } else {
                self.wanted.push(key, allocated);
            }
        }
    }

    pub fn has_next(&self) -> bool {
        !self.wanted.is_empty()
    }

    pub fn next(&mut self, mirror: &mut Mirror) -> Option<Write> {
        std::iter::from_fn(|| self.wanted.pop()).find_map(|(key, allocated)| {
            let path = Resource::of(Kind::Queue).path(&key) + "/status";
            update(mirror.document(Kind::Queue, &key)?, path, StatusWrite::Queue(key), |status| {
                status.insert("allocated".into(), json!(allocated));
            })
        })
    }

    pub fn creation_due(&self) -> Option<Instant> {
        self.to_create.iter().map(|(at, _)| *at).min()
    }

    pub fn next_creation(&mut self, snapshot: &Snapshot, now: Instant) -> Option<Write> {
        self.to_create.retain(|(_, key)| snapshot.queues.find(&key.name).is_none());
        let due = self.to_create.iter().position(|(at, _)| *at <= now)?;
        let (_, key) = self.to_create.remove(due);
        let resource = Resource::of(Kind::Queue);
        let queue = json!({
            "apiVersion": resource.api_version,
            "kind": resource.name,
            "metadata": {"name": key.name},
            "spec": {"weight": 1, "reclaimable": key.name != ROOT},
        });
        let call = Call::Post(resource.collection(""), body(&queue));
        Some(Write { purpose: Purpose::Status(StatusWrite::NewQueue(key)), call })
    }

    pub fn created(&mut self, key: Key, result: Result<Bytes, Failure>, retry_at: Instant) {
        match result {
            Ok(_) => tracing::info!(queue = %key, "created"),
            Err(failure) if failure.is(StatusCode::CONFLICT) => {}
            Err(_) => self.to_create.push((retry_at, key)),
        }
    }
}

/// What each queue and those below it have.
fn roll_up(snapshot: &Snapshot) -> HashMap<QueueId, Totals> {
    let queues = &snapshot.queues;
    let mut totals = HashMap::<QueueId, Totals>::default();
    for start in queues.known() {
        let (mut line, mut next) = (Vec::new(), Some(start));
        // The line ends at root, which is its own parent, or wherever else parents form a ring.
        while let Some(queue) = next.filter(|queue| !line.contains(queue)) {
            line.push(queue);
            totals.entry(queue).or_default().add(1, queues.table[start].allocated.iter());
            let parent = queues.table[queue].object.as_ref().map_or("", |queue| &queue.parent);
            next = queues.find(if parent.is_empty() { ROOT } else { parent });
        }
    }
    totals
}

/// An exact amount, as Kubernetes would write it.
fn quantity(resource: ResourceId, value: i128) -> String {
    let units: &[(i128, &str)] = match resource {
        CPU => &[(1000, ""), (1, "m")],
        MEMORY if value != 0 => {
            &[(1 << 40, "Ti"), (1 << 30, "Gi"), (1 << 20, "Mi"), (1 << 10, "Ki")]
        }
        _ => &[],
    };
    let (unit, suffix) = units.iter().find(|(unit, _)| value % unit == 0).unwrap_or(&(1, ""));
    format!("{}{suffix}", value / unit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantities_are_exact() {
        let amounts =
            [(CPU, 0), (CPU, 2000), (CPU, 2500), (MEMORY, 0), (MEMORY, 3 << 29), (MEMORY, 1025)];
        let written = amounts.map(|(resource, value)| quantity(resource, value));
        assert_eq!(written, ["0", "2", "2500m", "0", "1536Mi", "1025"]);
    }
}
