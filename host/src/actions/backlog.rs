//! Jobs that a plugin refuses for lack of some amount.
//!
//! Such a refusal holds for every job that asks the same of the same queue. So these jobs wait in
//! lines, and only the first of a line is woken; the next follows only if that one is not refused
//! again. A release then costs one try per line, however long the lines are.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::agenda::Rank;
use crate::ingest::conf::Action;
use crate::ingest::objects::Text;
use crate::snapshot::{JobId, QueueId, ResourceId, Totals};

/// What a refusal said was lacking.
#[derive(Clone, Copy, Debug)]
pub struct Lacking {
    pub resource: ResourceId,
    /// How much of it the job asked for.
    pub asked: i128,
    /// How much must be eased before the refusal can lift.
    pub amount: i128,
}

/// What the jobs of one line have in common.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Kin {
    pub action: Action,
    pub queue: QueueId,
    pub namespace: Text,
    pub priority: i32,
    pub asks: Vec<(ResourceId, i128)>,
    /// For a job that must wait by itself, because its place in line could change.
    pub alone: Option<JobId>,
}

#[derive(Debug, Default)]
struct Line {
    jobs: BTreeSet<Rank<JobId>>,
    /// The values of [`crate::snapshot::Snapshot::eased`] at which its first job is woken.
    marks: Vec<(ResourceId, i128)>,
}

#[derive(Debug, Default)]
pub struct Backlog {
    lines: BTreeMap<Kin, Line>,
    by_mark: HashMap<ResourceId, BTreeSet<(i128, Kin)>>,
    places: HashMap<JobId, Vec<(Kin, Rank<JobId>)>>,
    /// The jobs that were woken for their lines, and have not had their try.
    scouts: HashMap<(Action, JobId), Kin>,
}

impl Backlog {
    pub fn join(&mut self, kin: Kin, rank: Rank<JobId>, lacking: &[Lacking], eased: &Totals) {
        if self.scouts.get(&(kin.action, rank.id)) == Some(&kin) {
            self.scouts.remove(&(kin.action, rank.id));
        }
        self.clear_marks(&kin);
        let line = self.lines.entry(kin.clone()).or_default();
        line.jobs.insert(rank.clone());
        for Lacking { resource, amount, .. } in lacking {
            let mark = eased.get(*resource) + amount.max(&1);
            line.marks.push((*resource, mark));
            self.by_mark.entry(*resource).or_default().insert((mark, kin.clone()));
        }
        self.places.entry(rank.id).or_default().push((kin, rank));
    }

    pub fn leave(&mut self, job: JobId) {
        if self.places.is_empty() {
            return;
        }
        for (kin, rank) in self.places.remove(&job).unwrap_or_default() {
            if self
                .lines
                .get_mut(&kin)
                .is_some_and(|line| line.jobs.remove(&rank) && line.jobs.is_empty())
            {
                self.clear_marks(&kin);
                self.lines.remove(&kin);
            }
        }
    }

    /// The first job of each line for which enough has been eased. The caller wakes them.
    pub fn send_scouts(&mut self, eased: &Totals) -> Vec<JobId> {
        let reached = self.by_mark.iter().flat_map(|(resource, marks)| {
            marks.iter().take_while(|(mark, _)| *mark <= eased.get(*resource))
        });
        let reached: BTreeSet<Kin> = reached.map(|(_, kin)| kin.clone()).collect();
        reached.into_iter().filter_map(|kin| self.send_scout(kin)).collect()
    }

    /// After a job's try: if it scouted for a line and is not back in it, the next job to wake.
    pub fn follow(&mut self, action: Action, job: JobId) -> Option<JobId> {
        let kin = self.scouts.remove(&(action, job))?;
        self.send_scout(kin)
    }

    fn send_scout(&mut self, kin: Kin) -> Option<JobId> {
        self.clear_marks(&kin);
        let first = self.lines.get(&kin)?.jobs.first()?.id;
        self.scouts.insert((kin.action, first), kin);
        Some(first)
    }

    fn clear_marks(&mut self, kin: &Kin) {
        for (resource, mark) in
            self.lines.get_mut(kin).into_iter().flat_map(|line| line.marks.drain(..))
        {
            self.by_mark.entry(resource).or_default().remove(&(mark, kin.clone()));
        }
    }
}
