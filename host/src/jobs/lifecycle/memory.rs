//! What a driver must store beside the status, so that another can go on where it stopped.

use std::collections::BTreeMap;
use std::ops::Range;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Cause, Input, Lifecycle, SeenPod, slots};
use crate::ingest::job::{Action, Event};
use crate::ingest::objects::Text;
use crate::jobs::Slot;

/// Only so many of the earliest timers are stored one by one. The others start again from their
/// pods' times, or if their pods have gone, from [`Evictions`].
const MOST_TIMERS: usize = 256;

/// What neither a Job's status nor its pods show. It goes by names, which outlast an edit of the Job.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    /// What stopped the Job.
    #[serde(skip_serializing_if = "Option::is_none")]
    action: Option<String>,
    /// By pod, or with an empty name for the Job.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    timers: Vec<(Text, Event, Action, Timestamp)>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    evictions: Vec<Evictions>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    restarts: Vec<PartialRestart>,
    /// The replicas of the tasks that had all their pods. One that is missing later was evicted.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    whole: BTreeMap<Text, u32>,
}

/// The timers of many evicted pods of one task, in little room.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Evictions {
    task: Text,
    action: Action,
    /// The last of their times, so that none is early.
    due: Timestamp,
    /// A bit for each index.
    pods: Vec<u32>,
}

/// A restart of some pods, of which some may still exist.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct PartialRestart {
    pub task: Text,
    pub indexes: Range<u32>,
    /// Pods that were made with fewer retries than this must go.
    pub retry: u32,
}

impl Lifecycle {
    /// What to store with the status, before any write of the same step is made.
    pub fn memory(&self) -> Memory {
        // A pending pod's timer follows from its creation time.
        let mut timers =
            self.agenda.iter().filter(|(_, cause, _)| cause.event != Event::PodPending);
        let earliest =
            timers.by_ref().take(MOST_TIMERS).map(|(due, Cause { slot, event }, action)| {
                (
                    slot.map(|slot| self.expansion.pod_name(slot)).unwrap_or_default(),
                    event,
                    action,
                    due,
                )
            });
        let tasks = self.job().tasks.iter().zip(&self.roster.tasks);
        let whole = tasks.filter(|(task, tally)| tally.kept == task.replicas);
        let whole = whole.filter(|_| self.status.phase.may_run());
        Memory {
            action: self.why_stopped.clone(),
            timers: earliest.collect(),
            evictions: self.evictions(timers),
            restarts: self.restarts.clone(),
            whole: whole.map(|(task, _)| (task.name.clone(), task.replicas)).collect(),
        }
    }

    fn evictions(
        &self,
        timers: impl Iterator<Item = (Timestamp, Cause, Action)>,
    ) -> Vec<Evictions> {
        let mut all = BTreeMap::new();
        for (due, Cause { slot, event }, action) in timers {
            let is_kept = |slot: &Slot| event == Event::PodEvicted && self.is_in_spec(*slot);
            let Some(Slot { task, index }) = slot.filter(is_kept) else { continue };
            let own = all.entry((task, action as u8)).or_insert_with(|| {
                let task = &self.job().tasks[task];
                let pods = vec![0; task.replicas.div_ceil(u32::BITS) as usize];
                Evictions { task: task.name.clone(), action, due, pods }
            });
            own.due = due;
            own.pods[(index / u32::BITS) as usize] |= 1 << (index % u32::BITS);
        }
        all.into_values().collect()
    }

    /// Goes on from `memory`, before the first `reconcile`. Each pod comes with the time since
    /// which it has been in its phase.
    pub fn take_over(
        &mut self,
        memory: Memory,
        pods: impl IntoIterator<Item = (Slot, SeenPod, Timestamp)>,
        now: Timestamp,
    ) {
        (self.why_stopped, self.restarts) = (memory.action, memory.restarts);
        for (pod, event, action, due) in memory.timers {
            let slot = self.expansion.slot_of(&pod);
            if slot.is_some() || pod.is_empty() {
                self.agenda.add(Cause { slot, event }, action, due);
            }
        }
        for Evictions { task, action, due, pods } in memory.evictions {
            let Some(task) = self.job().tasks.iter().position(|own| own.name == task) else {
                continue;
            };
            for slot in slots(task, 0..self.job().tasks[task].replicas) {
                let word = pods.get((slot.index / u32::BITS) as usize).unwrap_or(&0);
                if word >> (slot.index % u32::BITS) & 1 == 1 {
                    self.agenda.add(
                        Cause { slot: Some(slot), event: Event::PodEvicted },
                        action,
                        due,
                    );
                }
            }
        }
        for (slot, pod, since) in pods {
            self.observe(Input::Pod(slot, pod), since);
        }
        for task in 0..self.released.len() {
            let own = &self.job().tasks[task];
            let Some(had) = memory.whole.get(&own.name).map(|had| own.replicas.min(*had)) else {
                continue;
            };
            for slot in slots(task, 0..had) {
                if self.roster.get(slot).is_none() {
                    self.raise(Some(slot), Event::PodEvicted, 0, now);
                }
            }
        }
    }

    /// Whether a partial restart has called for this pod's deletion.
    pub(super) fn is_superseded(&self, slot: Slot, pod: &SeenPod) -> bool {
        self.restarts.iter().any(|PartialRestart { task, indexes, retry }| {
            pod.retries < *retry
                && indexes.contains(&slot.index)
                && *task == self.job().tasks[slot.task].name
        })
    }
}
