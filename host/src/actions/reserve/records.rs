//! The jobs that wait for a hold, and the one that has it.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

use crate::actions::agenda::Rank;
use crate::actions::eviction::Ending;
use crate::sandbox::{HoldClaim, Waiter};
use crate::snapshot::{JobId, News, NodeId, QueueId};

/// A job whose gang lacks only room.
#[derive(Debug, Default)]
pub(super) struct Record {
    pub(super) history: Waiter,
    pub(super) claim: HoldClaim,
    /// Where it stands in line, if it has a claim.
    pub(super) place: Option<(QueueId, Rank<JobId>)>,
    pub(super) timer: Option<Timestamp>,
    /// The nodes of its hold, or of the one that lapsed.
    pub(super) nodes: HashSet<NodeId>,
    pub(super) left_out_until: Option<Timestamp>,
}

#[derive(Debug, Default)]
pub struct Reservations {
    pub(super) records: HashMap<JobId, Record>,
    /// The jobs to ask the plugin about.
    pub(super) due: BTreeSet<JobId>,
    pub(super) timers: BTreeSet<(Timestamp, JobId)>,
    pub(super) line: BTreeMap<QueueId, BTreeSet<Rank<JobId>>>,
    pub(super) urgent: BTreeSet<Rank<JobId>>,
    /// The jobs whose records name nodes.
    pub(super) with_nodes: HashSet<JobId>,
    pub holder: Option<JobId>,
    /// The holder's nodes must be found again.
    pub(super) outdated: bool,
    /// The line is worth looking through.
    pub(super) open: bool,
    pub(super) next_look: Timestamp,
    pub(super) ending: Ending,
}

impl Reservations {
    pub fn have_work(&self) -> bool {
        !self.due.is_empty() || self.outdated
    }

    pub fn next_timer(&self) -> Option<Timestamp> {
        self.timers.first().map(|(moment, _)| *moment).into_iter().chain(self.look_due()).min()
    }

    pub fn hear(&mut self, news: &News, now: Timestamp) {
        self.ending.hear(news);
        self.open |= !news.vacated.is_empty() || news.upheaval;
        self.outdated |=
            self.holder.is_some_and(|holder| news.upheaval || news.jobs.contains(&holder));
        for job in &news.jobs {
            self.records.entry(*job).and_modify(|record| record.left_out_until = None);
        }
        if news.upheaval {
            self.records.values_mut().for_each(|record| record.left_out_until = None);
        }
        for job in self.with_nodes.iter().take_while(|_| !news.vacated.is_empty()) {
            let record = self.records.get_mut(job);
            if let Some(record) =
                record.filter(|record| news.vacated.iter().any(|node| record.nodes.contains(node)))
            {
                record.history.gained_at = Some(now);
                self.due.insert(*job);
            }
        }
    }

    /// When the line should be looked through, if nothing forces that sooner.
    pub(super) fn look_due(&self) -> Option<Timestamp> {
        (self.open && self.holder.is_none() && !self.line.is_empty()).then_some(self.next_look)
    }

    /// Takes a job out of the line and of the timers.
    pub(super) fn withdraw(&mut self, job: JobId) -> Option<&mut Record> {
        let record = self.records.get_mut(&job)?;
        record.timer.take().into_iter().for_each(|moment| _ = self.timers.remove(&(moment, job)));
        if let Some((queue, rank)) = record.place.take() {
            self.urgent.remove(&rank);
            if self.line.get_mut(&queue).is_some_and(|lane| lane.remove(&rank) && lane.is_empty()) {
                self.line.remove(&queue);
            }
        }
        Some(record)
    }
}
