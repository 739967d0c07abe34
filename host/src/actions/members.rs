//! Which of a job's pods make up what it needs.

use super::Scheduler;
use super::setback::Obstacle;
use super::ties::has_affinity;
use crate::ingest::conf::Action;
use crate::sandbox::{Fault, Items, Need};
use crate::snapshot::{JobId, NodeSet, PODS, PodId, Snapshot};

/// What is still missing of a [`Need`].
#[derive(Clone, Debug)]
pub struct Lack {
    /// By role. Empty if no role has a need of its own.
    pub roles: Vec<u32>,
    /// Of any role, beyond those.
    pub any: u32,
    total: u32,
}

impl Lack {
    pub fn of(need: &Need) -> Self {
        let by_role = need.roles.iter().fold(0, |sum: u32, role| sum.saturating_add(*role));
        Self { roles: need.roles.clone(), any: need.members - by_role, total: need.members }
    }

    pub fn total(&self) -> u32 {
        self.total
    }

    /// A pod's place in `roles`, or beyond their end if there are none.
    pub fn role_of(&self, snapshot: &Snapshot, pod: PodId) -> usize {
        let pod = &snapshot.pods[pod];
        let job = pod.job.filter(|_| !self.roles.is_empty());
        job.and_then(|job| snapshot.jobs[job].role_index(pod.role()).ok()).unwrap_or(usize::MAX)
    }

    /// How many more pods of this role would help.
    pub fn wants(&self, role: usize) -> u32 {
        self.any + self.roles.get(role).copied().unwrap_or(0)
    }

    /// Counts up to `pods` more of this role.
    pub fn supply(&mut self, role: usize, pods: u32) {
        let helpful = pods.min(self.wants(role));
        let own = self.roles.get_mut(role).map_or(0, |lack| {
            let own = helpful.min(*lack);
            *lack -= own;
            own
        });
        self.any -= helpful - own;
        self.total -= helpful;
    }

    /// The first pods that would make it up; `None` if there are too few.
    pub fn pick(mut self, snapshot: &Snapshot, pods: &[PodId]) -> Option<Vec<PodId>> {
        let mut picked = Vec::new();
        for &pod in pods {
            if self.total == 0 {
                break;
            }
            let role = self.role_of(snapshot, pod);
            if self.wants(role) > 0 {
                self.supply(role, 1);
                picked.push(pod);
            }
        }
        (self.total == 0).then_some(picked)
    }
}

/// Pods that can stand in for one another.
#[derive(Debug)]
pub struct Class {
    pub pods: Vec<PodId>,
    /// As [`Lack::role_of`] gives it.
    pub role: usize,
    /// The nodes that they could use if those were empty.
    pub eligible: NodeSet,
}

/// Every choice of pods that makes up `lack` exactly. Those with more of earlier classes come first.
pub fn selections(classes: &[Class], lack: &Lack) -> impl Iterator<Item = Vec<PodId>> {
    // How many pods the first classes give. Each of the others gives all that it can.
    let mut next = Some(Vec::new());
    std::iter::from_fn(move || {
        loop {
            let mut counts: Vec<u32> = next.take()?;
            let (fixed, mut left, mut pods) = (counts.len(), lack.clone(), Vec::new());
            for (at, class) in classes.iter().enumerate() {
                counts.extend(
                    (at >= fixed).then(|| left.wants(class.role).min(class.pods.len() as u32)),
                );
                left.supply(class.role, counts[at]);
                pods.extend(&class.pods[..counts[at] as usize]);
            }
            if left.total() > 0 {
                counts.truncate(fixed.saturating_sub(1));
            }
            next = counts.iter().rposition(|count| *count > 0).map(|last| {
                counts[last] -= 1;
                counts[..=last].to_vec()
            });
            if left.total() == 0 {
                return Some(pods);
            }
        }
    })
}

impl Scheduler {
    /// The job's pending pods that `action` may place, in the plugins' order. For allocate,
    /// best-effort pods come last.
    pub(super) fn pods_in_order(&mut self, job: JobId, action: Action) -> Vec<PodId> {
        let snapshot = &self.snapshot;
        let placeable = |pod: &PodId| {
            let pod = &snapshot.pods[*pod];
            Obstacle::of_pod(pod).is_none() && (action != Action::Backfill || pod.is_best_effort())
        };
        let pending = snapshot.jobs[job].pending_pods.iter().copied();
        let mut ids: Vec<u32> = pending.filter(placeable).map(|pod| pod.0).collect();
        if ids.len() < 2 {
            return ids.into_iter().map(PodId).collect();
        }
        ids.sort_unstable();
        let keys = self.policy.sort_keys(snapshot, Items::Tasks, &ids);
        let ranked = ids.into_iter().map(PodId).zip(&keys).map(|(id, key)| {
            let pod = &snapshot.pods[id];
            let index = pod.index().unwrap_or(0);
            (pod.is_best_effort(), key, index, pod.created(), pod.object.meta.name.as_str(), id)
        });
        let mut ranked: Vec<_> = ranked.collect();
        ranked.sort_unstable();
        ranked.into_iter().map(|(.., id)| id).collect()
    }

    /// Groups pods into classes, in order of their first pods.
    pub(super) fn classes(&mut self, pods: &[PodId], lack: &Lack) -> Result<Vec<Class>, Fault> {
        // Alike pods come in runs, or take turns with a few others. To miss a match costs only time.
        const LOOK_BACK: usize = 16;
        let mut classes: Vec<Class> = Vec::new();
        for &pod in pods {
            let role = lack.role_of(&self.snapshot, pod);
            let mut recent = classes.iter_mut().rev().take(LOOK_BACK);
            match recent.find(|class| {
                class.role == role && self.policy.alike(&self.snapshot, class.pods[0], pod)
            }) {
                Some(class) => class.pods.push(pod),
                None => {
                    let eligible = self.policy.eligible_nodes(&self.snapshot, pod)?;
                    classes.push(Class { pods: vec![pod], role, eligible });
                }
            }
        }
        Ok(classes)
    }
}

/// A pod's largest share of the cluster in any resource. It is 0 for a best-effort pod.
pub fn size(snapshot: &Snapshot, pod: PodId) -> f64 {
    let total = &snapshot.nodes.capacity.allocatable;
    let requests = snapshot.pods[pod].request.iter().filter(|(resource, _)| *resource != PODS);
    requests.map(|(resource, value)| value as f64 / total.get(resource) as f64).fold(0.0, f64::max)
}

/// Those with the fewest nodes and the largest requests come first, but those that need others
/// beside them come after the others.
pub fn sort_hardest_first(snapshot: &Snapshot, classes: &mut [Class]) {
    classes.sort_by_cached_key(|class| {
        let pod = &snapshot.pods[class.pods[0]];
        let largest_first = std::cmp::Reverse(size(snapshot, class.pods[0]).to_bits());
        (has_affinity(pod), pod.is_best_effort(), class.eligible.len(), largest_first)
    });
}
