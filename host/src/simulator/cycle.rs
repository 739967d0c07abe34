//! One cycle of the scheduler, and what comes of its decisions.

use super::jobs::JobKey;
use super::{Progress, Simulation};
use crate::actions::{Decision, Driver};
use crate::jobs::known_as;
use crate::snapshot::{JobId, Snapshot};
use crate::writers::handshakes;

impl Simulation {
    pub(super) fn cycle(&mut self, progress: &mut dyn FnMut(Progress)) {
        let mut listener = Listener {
            group_owners: &self.group_owners,
            scored: self.scored.as_deref(),
            reached: Progress {
                elapsed: self.now.duration_since(self.script.start),
                placed: self.placed,
            },
            progress,
            decisions: Vec::new(),
            pods_are_owed: false,
        };
        self.scheduler.snapshot_mut().rebase_quotas();
        self.scheduler.cycle(self.now, &mut listener);
        for decision in listener.decisions {
            match decision {
                Decision::Admit(group) => {
                    self.job_of_group(group).into_iter().for_each(|key| self.stir(key))
                }
                Decision::Evict(eviction) => self.evict(eviction),
                Decision::Bind(_, placements) => {
                    let handshakes = handshakes(self.scheduler.snapshot(), &placements);
                    placements
                        .into_iter()
                        .zip(handshakes)
                        .for_each(|(pod, own)| self.start_pod(pod, own))
                }
            }
        }
    }
}

/// Collects one cycle's decisions.
struct Listener<'a> {
    group_owners: &'a [Option<JobKey>],
    scored: Option<&'a str>,
    reached: Progress,
    progress: &'a mut dyn FnMut(Progress),
    decisions: Vec<Decision>,
    /// A Volcano Job was admitted. Unless it gets its pods first, lesser jobs would take its room.
    pods_are_owed: bool,
}

impl Driver for Listener<'_> {
    fn decided(&mut self, _: &Snapshot, decision: Decision) {
        match &decision {
            Decision::Admit(group)
                if matches!(self.group_owners.get(group.index()), Some(Some(_))) =>
            {
                self.pods_are_owed = true;
            }
            Decision::Admit(_) => return,
            Decision::Evict(_) => {}
            Decision::Bind(_, placements) => {
                self.reached.placed += placements.len() as u64;
                (self.progress)(self.reached);
            }
        }
        self.decisions.push(decision);
    }

    fn wants_pause(&mut self) -> bool {
        self.pods_are_owed
    }

    fn wants_scores(&mut self, snapshot: &Snapshot, id: JobId) -> bool {
        let Some(name) = self.scored else { return false };
        let job = &snapshot.jobs[id];
        job.name == name
            || known_as(job) == name
            || snapshot
                .find_pod(&job.namespace, name)
                .is_some_and(|pod| snapshot.pods[pod].job == Some(id))
    }
}
