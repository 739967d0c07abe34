//! Runs one cycle, and hands its decisions to those who write them.

use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::Engine;
use crate::actions::{Decision, Driver, Eviction};
use crate::cluster::binder::Binder;
use crate::cluster::evictor::Evictor;
use crate::cluster::metrics::Metrics;
use crate::cluster::provisioning::Provisioning;
use crate::cluster::sources::Key;
use crate::cluster::status::Status;
use crate::snapshot::Snapshot;

/// After about this long a cycle gives way, so that its binds go out and changes come in.
const SLICE: Duration = Duration::from_millis(10);

struct Dispatcher<'a> {
    /// `None` in a dry run.
    binder: Option<&'a mut Binder>,
    evictor: &'a mut Evictor,
    provisioning: &'a mut Provisioning,
    status: &'a mut Status,
    metrics: &'a Metrics,
    began: Instant,
    last_asked: Instant,
    longest_step: Duration,
}

impl Engine {
    pub(super) fn cycle(&mut self) {
        let began = Instant::now();
        let mut dispatcher = Dispatcher {
            binder: (!self.is_dry_run).then_some(&mut self.binder),
            evictor: &mut self.evictor,
            provisioning: &mut self.provisioning,
            status: &mut self.status,
            metrics: &self.metrics,
            began,
            last_asked: began,
            longest_step: Duration::ZERO,
        };
        self.scheduler.cycle(Timestamp::now(), &mut dispatcher);
        self.metrics.cycled(began.elapsed());
    }
}

impl Driver for Dispatcher<'_> {
    fn decided(&mut self, snapshot: &Snapshot, decision: Decision) {
        let (Decision::Admit(job)
        | Decision::Bind(job, _)
        | Decision::Evict(Eviction { asker: job, .. })) = &decision;
        self.status.stir(snapshot, *job, self.began);
        match (&decision, &mut self.binder) {
            (Decision::Admit(_), Some(_)) => {}
            (Decision::Bind(job, placements), Some(binder)) => {
                placements.iter().for_each(|placement| self.status.placed(placement.pod));
                if !self.provisioning.hold(snapshot, *job, placements, self.began) {
                    binder.add(snapshot, placements);
                }
            }
            (Decision::Evict(eviction), Some(_)) => {
                self.metrics.planned_eviction(eviction.victims.iter().map(Vec::len).sum());
                self.evictor.add(snapshot, eviction);
            }
            (Decision::Evict(Eviction { action, victims, .. }), None) => {
                let job = Key::new(&snapshot.jobs[*job].namespace, &snapshot.jobs[*job].name);
                for victim in victims.iter().flatten() {
                    let pod = Key::of(&snapshot.pods[*victim].object.meta);
                    tracing::info!(%pod, %job, action = action.name(), "would evict");
                }
            }
            (Decision::Admit(job), None) => {
                let job = Key::new(&snapshot.jobs[*job].namespace, &snapshot.jobs[*job].name);
                tracing::info!(%job, "would admit");
            }
            (Decision::Bind(_, placements), None) => {
                for placement in placements {
                    let pod = Key::of(&snapshot.pods[placement.pod].object.meta);
                    let node = &snapshot.nodes.table[placement.node].name;
                    tracing::info!(%pod, %node, "would bind");
                }
            }
        }
    }

    /// Each cycle begins by putting the jobs in order. With very many, a fixed slice would all go on that.
    fn wants_pause(&mut self) -> bool {
        let now = Instant::now();
        self.longest_step = self.longest_step.max(now - self.last_asked);
        self.last_asked = now;
        now - self.began > SLICE + 4 * self.longest_step
    }
}
