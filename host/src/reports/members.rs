//! A job's pods, with counts that each change keeps right.

use foldhash::HashMap;

use super::rank_table::Seat;
use crate::ingest::objects::{Node, Pod, PodPhase, Text};

/// What reports need of a pod.
pub struct Member {
    pub uid: Text,
    /// `Unknown` counts as `Pending`.
    pub phase: PodPhase,
    pub node: Option<Text>,
    /// GPUs and NPUs.
    cards: i64,
    wants_chips: bool,
    /// Its chips, once they are known.
    pub seat: Option<Box<Seat>>,
}

impl Member {
    pub fn of(pod: &Pod, node: Option<&Node>) -> Self {
        let chips = pod.spec.ascend_chips();
        let gpus = pod.spec.requests.iter().filter(|(name, _)| name.ends_with("/gpu"));
        let cards = gpus.fold(chips, |sum, (_, count)| sum.saturating_add(*count));
        Self {
            uid: pod.meta.uid.clone(),
            phase: if pod.phase == PodPhase::Unknown { PodPhase::Pending } else { pod.phase },
            node: pod.node.clone(),
            // No sum over a job's pods can overflow then.
            cards: cards.min(i32::MAX.into()),
            wants_chips: chips > 0,
            seat: (chips > 0).then(|| Seat::of(pod, node)).flatten().map(Box::new),
        }
    }

    /// Whether it runs, or has ended well.
    pub fn is_up(&self) -> bool {
        matches!(self.phase, PodPhase::Running | PodPhase::Succeeded)
    }

    /// Its part in the rank table, where it has not failed.
    fn place(&self) -> Option<&Seat> {
        self.seat.as_deref().filter(|_| self.phase != PodPhase::Failed)
    }
}

#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub pending: i64,
    pub running: i64,
    pub succeeded: i64,
    pub failed: i64,
    /// Pods that have a node, and have not failed.
    pub placed: i64,
    /// Pods that have not failed, and whose chips are not known yet.
    pub unseated: i64,
    /// Of the pods that have nodes.
    pub cards: i64,
}

impl Tally {
    pub fn up(&self) -> i64 {
        self.running + self.succeeded
    }

    pub fn live(&self) -> i64 {
        self.pending + self.running
    }

    fn add(&mut self, times: i64, member: &Member) {
        match member.phase {
            PodPhase::Pending | PodPhase::Unknown => self.pending += times,
            PodPhase::Running => self.running += times,
            PodPhase::Succeeded => self.succeeded += times,
            PodPhase::Failed => return self.failed += times,
        }
        if member.node.is_some() {
            self.cards += times * member.cards;
            self.placed += times;
        }
        if member.wants_chips && member.seat.is_none() {
            self.unseated += times;
        }
    }
}

/// The pods of a job, without those that are being deleted.
#[derive(Default)]
pub struct Members {
    pods: HashMap<Text, Member>,
    pub tally: Tally,
    /// Some pod's chips have changed since the rank table was built.
    pub have_moved: bool,
}

impl Members {
    pub fn get(&self, name: &str) -> Option<&Member> {
        self.pods.get(name)
    }

    pub fn is_empty(&self) -> bool {
        self.pods.is_empty()
    }

    /// Puts a pod in place of the one of that name, which it returns.
    pub fn replace(&mut self, name: &Text, new: Option<Member>) -> Option<Member> {
        let old = self.pods.remove(name);
        self.have_moved |=
            old.as_ref().and_then(Member::place) != new.as_ref().and_then(Member::place);
        old.iter().for_each(|old| self.tally.add(-1, old));
        if let Some(new) = new {
            self.tally.add(1, &new);
            self.pods.insert(name.clone(), new);
        } else if self.pods.is_empty() {
            self.pods.shrink_to_fit();
        }
        old
    }

    /// The chips of the pods that have not failed.
    pub fn seats(&self) -> Vec<&Seat> {
        self.pods.values().filter_map(Member::place).collect()
    }

    /// The first pod by name that is in this phase.
    pub fn first_in(&self, phase: PodPhase) -> Option<(&Text, &Member)> {
        self.pods.iter().filter(|(_, pod)| pod.phase == phase).min_by_key(|(name, _)| *name)
    }
}
