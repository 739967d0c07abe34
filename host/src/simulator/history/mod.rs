//! What a run went through, for comparisons and for the HTML report.

mod floor;
mod series;
mod stranding;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use floor::Floor;
use jiff::SignedDuration;
use serde::Serialize;
pub use series::Series;
use stranding::Stranding;

use super::gauge::Gauge;
use super::{Progress, Simulation, grown};
use crate::ingest::devices::is_gpu;
use crate::ingest::objects::Text;
use crate::sandbox::{Family, Plugin};
use crate::snapshot::{CPU, PODS, ResourceId, Snapshot, Stamp};

/// A floor is drawn anew only when use has risen by this share, which bounds the cost.
const BUSIER: f64 = 0.02;

/// A run over time.
#[derive(Default)]
pub struct History {
    /// When the last thing happened. The run may have gone on until finished Jobs expired.
    pub end: SignedDuration,
    /// The share of each resource that is requested.
    pub resources: BTreeMap<Text, Series>,
    /// By name, the queues that have held anything.
    pub queues: BTreeMap<Text, QueueHistory>,
    /// How many GPUs the nodes offer.
    pub gpus: Series,
    /// How many of them are stranded.
    pub stranded: Series,
    /// The cluster when the most GPUs were in use, or without GPUs the most cpu; and at the end.
    pub floors: Vec<Floor>,
    /// In the conf's order.
    pub plugins: Vec<PluginCost>,
}

/// A queue over time.
#[derive(Clone, Default)]
pub struct QueueHistory {
    /// Its last weight.
    pub weight: u32,
    /// Its greatest share of any one resource.
    pub share: Series,
}

/// What a plugin has cost.
#[derive(Serialize)]
pub struct PluginCost {
    /// Its name in the conf.
    pub name: Arc<str>,
    /// Calls of its hooks.
    pub calls: u64,
    /// Wall time in them, estimated from a sample.
    pub seconds: f64,
    /// Calls that ended in a fault.
    pub faults: u64,
}

impl PluginCost {
    fn of(plugin: &Plugin) -> Self {
        let costs = Family::ALL.map(|family| plugin.cost(family));
        Self {
            name: Arc::clone(plugin.name()),
            calls: costs.iter().map(|cost| cost.calls).sum(),
            seconds: costs.iter().map(|cost| cost.time.as_secs_f64()).sum(),
            faults: costs.iter().map(|cost| cost.faults).sum(),
        }
    }
}

impl Simulation {
    /// Runs from the start as [`Self::run`] does, and keeps the history.
    pub fn record(
        &mut self,
        until: Option<SignedDuration>,
        progress: &mut dyn FnMut(Progress),
    ) -> History {
        let mut recorder = Recorder {
            stranding: Stranding::new(self.script.specs()),
            history: History::default(),
            names: Vec::new(),
            queues: Vec::new(),
            busiest: None,
        };
        self.run_watched(until, progress, &mut |snapshot, gauge, time| {
            recorder.history.end = time;
            recorder.note(snapshot, gauge, time.as_secs_f64());
        });
        let Recorder { mut history, busiest, .. } = recorder;
        let end = history.end.as_secs_f64();
        history.floors.extend(busiest.map(|(_, floor)| floor).filter(|floor| floor.at < end));
        history.floors.push(Floor::of(self.scheduler.snapshot(), end));
        history.plugins = self.scheduler.policy().plugins().iter().map(PluginCost::of).collect();
        history
    }
}

struct Recorder {
    history: History,
    stranding: Stranding,
    /// By id, the resources that a node has offered.
    names: Vec<Option<Text>>,
    /// By id, each queue's serial, weight and share as last noted. Few change in any instant.
    queues: Vec<(Stamp, u32, f64)>,
    /// With the share that was in use.
    busiest: Option<(f64, Floor)>,
}

impl Recorder {
    fn note(&mut self, snapshot: &Snapshot, gauge: &Gauge, time: f64) {
        let (readings, history) = (Vec::from_iter(gauge.readings(snapshot)), &mut self.history);
        for reading in &readings {
            let name = grown(&mut self.names, reading.resource.index());
            *name = name.take().or_else(|| snapshot.resources.name(reading.resource));
        }
        let reading = |resource| readings.iter().find(|own| own.resource == resource);
        let used = |resource| reading(resource).map_or(0.0, |own| own.used / own.offered);
        let (mut gpus, mut used_gpus) = (0.0, 0.0);
        for (index, name) in self.names.iter().enumerate() {
            let (Some(name), resource) = (name, ResourceId::from(index)) else { continue };
            history.resources.entry(name.clone()).or_default().set(time, used(resource));
            if let Some(reading) = reading(resource).filter(|_| is_gpu(name)) {
                gpus += reading.offered;
                used_gpus += reading.used;
            }
        }
        history.gpus.set(time, gpus);
        history.stranded.set(time, self.stranding.count(snapshot));

        for (id, queue) in snapshot.queues.table.iter() {
            let shares = (readings.iter().filter(|own| own.resource != PODS))
                .map(|own| gauge.held(snapshot, id, own.resource) / own.offered);
            let held = shares.fold(0.0, f64::max);
            let weight = queue.object.as_ref().map_or(1, |queue| queue.weight);
            let state = (queue.serial, weight, held);
            if std::mem::replace(grown(&mut self.queues, id.index()), state) != state
                && (held > 0.0 || history.queues.contains_key(&queue.name))
            {
                let own = history.queues.entry(queue.name.clone()).or_default();
                own.weight = weight;
                own.share.set(time, held);
            }
        }

        let busy = if gpus > 0.0 { used_gpus / gpus } else { used(CPU) };
        if self.busiest.as_ref().is_none_or(|(most, _)| busy >= most + BUSIER) {
            self.busiest = Some((busy, Floor::of(snapshot, time)));
        }
    }
}
