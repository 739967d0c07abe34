//! Each Queue's `status.state`, and its counts of PodGroups by phase.

use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};
use serde_json::Value;

use super::Duty;
use crate::cluster::backlog::Backlog;
use crate::cluster::change::status_of;
use crate::cluster::mirror::Mirror;
use crate::cluster::outbox::{Call, Write};
use crate::cluster::sources::{Key, Resource};
use crate::ingest::objects::{GroupPhase, Kind, Text};
use crate::snapshot::{QueueId, Snapshot};

/// The least time between two looks at the queues.
const INTERVAL: Duration = Duration::from_secs(1);

const COUNTED: [(&str, GroupPhase); 5] = [
    ("pending", GroupPhase::Pending),
    ("inqueue", GroupPhase::Inqueue),
    ("running", GroupPhase::Running),
    ("unknown", GroupPhase::Unknown),
    ("completed", GroupPhase::Completed),
];

type Counts = [u64; COUNTED.len()];

pub struct Queues {
    is_stirred: bool,
    next_review: Instant,
    wanted: Backlog<Text, Counts>,
    in_flight: HashSet<Text>,
}

impl Queues {
    pub fn new() -> Self {
        Self {
            is_stirred: true,
            next_review: Instant::now(),
            wanted: Backlog::default(),
            in_flight: HashSet::default(),
        }
    }

    pub fn stir(&mut self) {
        self.is_stirred = true;
    }

    /// A write is left to end first, or it could undo a later one.
    pub fn review_due(&self) -> Option<Instant> {
        (self.is_stirred && self.in_flight.is_empty()).then_some(self.next_review)
    }

    pub fn review(&mut self, snapshot: &Snapshot, mirror: &mut Mirror, now: Instant) {
        if self.review_due().is_none_or(|due| due > now) {
            return;
        }
        (self.is_stirred, self.next_review) = (false, now + INTERVAL);
        let counts = count(snapshot);
        for id in snapshot.queues.known() {
            let key = Key::new("", &snapshot.queues.table[id].name);
            let Some(document) = mirror.document(Kind::Queue, &key) else { continue };
            let counts = counts.get(&id).copied().unwrap_or_default();
            if update(&mut status_of(&document.json), counts) {
                self.wanted.push(key.name, counts);
            } else {
                self.wanted.remove(&key.name);
            }
        }
    }

    pub fn has_next(&self) -> bool {
        !self.wanted.is_empty()
    }

    pub fn next(&mut self) -> Option<Write> {
        let (name, counts) = self.wanted.pop()?;
        self.in_flight.insert(name.clone());
        let path = Resource::of(Kind::Queue).path(&Key::new("", &name));
        // The state is worked out from a fresh read, so that no old one is written.
        let edit = move |queue: &mut Value| update(&mut queue["status"], counts);
        Some(Duty::Queue(name).by(Call::EditStatus(path, Box::new(edit))))
    }

    pub fn written(&mut self, name: &str, succeeded: bool) {
        self.in_flight.remove(name);
        self.is_stirred |= !succeeded;
    }
}

/// Says whether anything has changed.
fn update(status: &mut Value, counts: Counts) -> bool {
    let before = status.clone();
    let state = match status["state"].as_str() {
        None | Some("Open") => "Open",
        Some("Closed") => "Closed",
        Some("Unknown") => "Unknown",
        _ if counts == Counts::default() => "Closed",
        _ => "Closing",
    };
    status["state"] = state.into();
    for ((field, _), count) in COUNTED.into_iter().zip(counts) {
        if status[field].as_u64().unwrap_or(0) != count {
            status[field] = count.into();
        }
    }
    *status != before
}

fn count(snapshot: &Snapshot) -> HashMap<QueueId, Counts> {
    let mut counts = HashMap::<QueueId, Counts>::default();
    for (queue, group) in
        snapshot.jobs.iter().filter_map(|(_, job)| job.queue.zip(job.group.as_ref()))
    {
        let own = counts.entry(queue).or_default().iter_mut().zip(COUNTED);
        own.for_each(|(count, (_, phase))| *count += u64::from(phase == group.phase));
    }
    counts
}
