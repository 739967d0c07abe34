//! Jobs that wait for room on nodes.
//!
//! A release could help many of them, but the first few take it all. So each queue's jobs wait in a
//! line, in order. Only the first that the released nodes could satisfy is woken, and the next is
//! looked for once that one has had its try, in the room that is left.

use std::collections::BTreeMap;
use std::ops::Bound;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::agenda::Rank;
use super::bounds::Room;
use crate::snapshot::{Amounts, JobId, NodeId, Nodes, QueueId, ResourceId};

/// The least room that could turn a job's failure around.
#[derive(Clone, Debug)]
pub struct RoomNeed {
    /// What each of its pods requests at least.
    pub request: Amounts,
    /// For how many more of those there must be room. At least 1.
    pub pods: u32,
    /// It may use the room that is held for another job.
    pub borrows: bool,
}

/// Some nodes as they are now, to set needs against.
pub struct Vacancies<'a> {
    nodes: &'a Nodes,
    among: &'a [NodeId],
    /// Those that have any of a resource. In a busy cluster few have the scarcest.
    having: SmallVec<(ResourceId, Vec<NodeId>), 4>,
}

impl<'a> Vacancies<'a> {
    pub fn new(nodes: &'a Nodes, among: &'a [NodeId]) -> Self {
        Self { nodes, among, having: SmallVec::new() }
    }

    /// Whether one pod could have room, be that held or not.
    pub fn fit(&mut self, request: &Amounts) -> bool {
        self.slots(Room::Unclaimed, request, 1) > 0
    }

    fn supply(&mut self, need: &RoomNeed) -> u32 {
        let room = if need.borrows { Room::Unclaimed } else { Room::Free };
        self.slots(room, &need.request, need.pods)
    }

    fn slots(&mut self, room: Room, request: &Amounts, enough: u32) -> u32 {
        let places = request.iter().map(|(resource, _)| {
            let at = self.having.iter().position(|(own, _)| *own == resource);
            let at = at.unwrap_or_else(|| {
                let has = |node: &NodeId| Room::Unclaimed.on(self.nodes, *node, resource) > 0.0;
                self.having.push((resource, self.among.iter().copied().filter(has).collect()));
                self.having.len() - 1
            });
            (self.having[at].1.len(), at)
        });
        places.min().map_or(0, |(_, at)| {
            room.slots(self.nodes, self.having[at].1.iter().copied(), request, enough)
        })
    }

    /// Counts this room towards a need, whose next wake then takes less.
    fn credit(&mut self, need: &mut RoomNeed) {
        need.pods = (need.pods - self.supply(need)).max(1);
    }
}

#[derive(Debug, Default)]
struct Line {
    jobs: BTreeMap<Rank<JobId>, RoomNeed>,
    /// The nodes whose room has not been credited to the jobs yet, in order of id.
    released: Vec<NodeId>,
    /// The jobs up to this one have been looked at since the last release.
    passed: Option<Rank<JobId>>,
    /// So have all the others.
    is_swept: bool,
}

impl Line {
    fn hear(&mut self, released: &[NodeId], nodes: &Nodes) {
        // By now, what was released before has mostly been taken, and so counts for nothing.
        if std::mem::take(&mut self.is_swept) {
            self.released.retain(|node| released.binary_search(node).is_err());
            let mut left = Vacancies::new(nodes, &self.released);
            self.jobs.values_mut().for_each(|need| left.credit(need));
            drop(left);
            self.released.clear();
        }
        self.released.extend(released);
        self.released.sort_unstable();
        self.released.dedup();
        self.passed = None;
    }

    fn next_scout(&mut self, nodes: &Nodes) -> Option<JobId> {
        let mut vacancies = Vacancies::new(nodes, &self.released);
        let from = self.passed.as_ref().map_or(Bound::Unbounded, Bound::Excluded);
        let mut rest = self.jobs.range((from, Bound::Unbounded)).take_while(|_| !self.is_swept);
        let found = rest.find(|(_, need)| vacancies.supply(need) == need.pods);
        self.passed = found.map(|(rank, _)| rank.clone());
        self.is_swept = self.passed.is_none();
        self.passed.as_ref().map(|rank| rank.id)
    }
}

#[derive(Debug, Default)]
pub struct RoomLines {
    lines: HashMap<QueueId, Line>,
    places: HashMap<JobId, (QueueId, Rank<JobId>)>,
    /// The jobs that were woken for their lines, and have not had their try.
    scouts: HashMap<JobId, QueueId>,
}

impl RoomLines {
    pub fn join(&mut self, queue: QueueId, rank: Rank<JobId>, need: RoomNeed) {
        self.leave(rank.id);
        let line = self.lines.entry(queue).or_insert(Line { is_swept: true, ..Line::default() });
        line.jobs.insert(rank.clone(), need);
        self.places.insert(rank.id, (queue, rank));
    }

    pub fn leave(&mut self, job: JobId) {
        if let Some((queue, rank)) = self.places.remove(&job)
            && let Some(line) = self.lines.get_mut(&queue)
            && line.jobs.remove(&rank).is_some()
            && line.jobs.is_empty()
        {
            self.lines.remove(&queue);
        }
    }

    /// Whether room has been released that may yet come to this job, or go to one ahead of it.
    pub fn is_moving_for(&self, job: JobId) -> bool {
        !self.scouts.is_empty() && self.places.contains_key(&job)
    }

    /// Takes in a release on these nodes, which are in order of id, and returns the jobs to wake.
    pub fn send_scouts(&mut self, released: &[NodeId], nodes: &Nodes) -> Vec<JobId> {
        let scouts = self.lines.iter_mut().filter_map(|(queue, line)| {
            line.hear(released, nodes);
            let scout = line.next_scout(nodes)?;
            self.scouts.insert(scout, *queue);
            Some(scout)
        });
        scouts.collect()
    }

    /// After a job's try: if it scouted for a line, the next job to wake.
    pub fn follow(&mut self, job: JobId, nodes: &Nodes) -> Option<JobId> {
        let queue = self.scouts.remove(&job)?;
        let next = self.lines.get_mut(&queue)?.next_scout(nodes)?;
        self.scouts.insert(next, queue);
        Some(next)
    }

    /// Takes in a new hold, and which jobs may use its room.
    pub fn lend(&mut self, mut held: Vacancies, mut may_borrow: impl FnMut(JobId) -> bool) {
        for (rank, need) in self.lines.values_mut().flat_map(|line| &mut line.jobs) {
            need.borrows = may_borrow(rank.id);
            if need.borrows {
                held.credit(need);
            }
        }
    }
}
