//! How much of each resource was in use, over time.

use jiff::SignedDuration;
use serde::Serialize;

use super::gauge::Reading;
use crate::ingest::objects::Text;
use crate::snapshot::{ResourceId, Resources};

/// One resource's use. Amounts are written as in a manifest, and shares run from 0 to 1.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ResourceReport {
    /// Its name.
    pub name: Text,
    /// What the nodes offer at the end.
    pub allocatable: String,
    /// What the pods on them request at the end.
    pub requested: String,
    /// The share that was requested, over the whole run.
    pub mean_share: f64,
    /// The greatest share that was requested at once.
    pub peak_share: f64,
}

#[derive(Clone, Copy, Default)]
struct Meter {
    /// Amounts times seconds.
    offered: f64,
    requested: f64,
    /// `None` if no node has offered it.
    last_share: Option<f64>,
    peak: f64,
    /// What is offered and requested now.
    amounts: [f64; 2],
}

#[derive(Default)]
pub(super) struct Usage {
    /// By resource id.
    meters: Vec<Meter>,
    read_at: SignedDuration,
}

impl Usage {
    /// Notes how the cluster is from this time on.
    pub fn record(&mut self, readings: impl Iterator<Item = Reading>, time: SignedDuration) {
        let seconds = (time - std::mem::replace(&mut self.read_at, time)).as_secs_f64();
        for meter in &mut self.meters {
            let [offered, used] = std::mem::take(&mut meter.amounts);
            meter.offered += offered * seconds;
            meter.requested += used * seconds;
        }
        for Reading { resource, offered, used } in readings {
            let meter = super::grown(&mut self.meters, resource.index());
            meter.last_share = Some(used / offered);
            meter.peak = meter.peak.max(used / offered);
            meter.amounts = [offered, used];
        }
    }

    /// Every resource that a node has offered, in order of name.
    pub fn report(&self, names: &Resources) -> Vec<ResourceReport> {
        let rows = self.meters.iter().enumerate().filter_map(|(index, meter)| {
            let (resource, last_share) = (ResourceId::from(index), meter.last_share?);
            // Only shared GPUs come in parts.
            let [allocatable, requested] = meter.amounts.map(|amount| match amount.fract() {
                0.0 => names.format(resource, amount as i128),
                _ => amount.to_string(),
            });
            let has_lasted = meter.offered > 0.0;
            Some(ResourceReport {
                name: names.name(resource)?,
                allocatable,
                requested,
                mean_share: if has_lasted { meter.requested / meter.offered } else { last_share },
                peak_share: meter.peak,
            })
        });
        let mut rows: Vec<_> = rows.collect();
        rows.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        rows
    }
}
