//! The actions that policies have called for, each with the time when it is due.

use std::collections::{BTreeMap, btree_map::Entry};

use jiff::Timestamp;

use crate::ingest::job::{Action, Event};
use crate::jobs::Slot;

/// An event, and the pod that raised it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Cause {
    pub slot: Option<Slot>,
    pub event: Event,
}

#[derive(Default)]
pub(super) struct Agenda {
    by_time: BTreeMap<(Timestamp, Cause), Action>,
    due: BTreeMap<Cause, Timestamp>,
}

impl Agenda {
    /// A cause that is already waiting keeps its time.
    pub fn add(&mut self, cause: Cause, action: Action, due: Timestamp) {
        if let Entry::Vacant(entry) = self.due.entry(cause) {
            entry.insert(due);
            self.by_time.insert((due, cause), action);
        }
    }

    pub fn cancel(&mut self, slot: Slot, events: &[Event]) {
        for &event in events {
            let cause = Cause { slot: Some(slot), event };
            if let Some(due) = self.due.remove(&cause) {
                self.by_time.remove(&(due, cause));
            }
        }
    }

    /// The earliest comes first.
    pub fn iter(&self) -> impl Iterator<Item = (Timestamp, Cause, Action)> {
        self.by_time.iter().map(|(&(due, cause), &action)| (due, cause, action))
    }

    pub fn next(&self) -> Option<Timestamp> {
        self.by_time.first_key_value().map(|((due, _), _)| *due)
    }

    pub fn pop_due(&mut self, now: Timestamp) -> Option<(Action, Cause)> {
        let first = self.by_time.first_entry().filter(|entry| entry.key().0 <= now)?;
        let ((_, cause), action) = first.remove_entry();
        self.due.remove(&cause);
        Some((action, cause))
    }
}
