//! How much of each resource was in use, over time.

use serde::Serialize;

use crate::ingest::objects::Text;
use crate::snapshot::{Capacity, ResourceId, Snapshot};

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
    latest: Option<f64>,
    peak: f64,
}

/// A meter for each resource id.
#[derive(Default)]
pub(super) struct Usage(Vec<Meter>);

impl Usage {
    /// Notes that the cluster stayed like this for so long.
    pub fn record(&mut self, capacity: &Capacity, seconds: f64) {
        for (resource, offered) in capacity.allocatable.iter() {
            let (offered, requested) = (offered as f64, capacity.requested.get(resource) as f64);
            let meter = super::grown(&mut self.0, resource.index());
            meter.offered += offered * seconds;
            meter.requested += requested * seconds;
            meter.latest = Some(requested / offered);
            meter.peak = meter.peak.max(requested / offered);
        }
    }

    /// Every resource that a node has offered, in order of name.
    pub fn report(&self, snapshot: &Snapshot) -> Vec<ResourceReport> {
        let (capacity, names) = (&snapshot.nodes.capacity, &snapshot.resources);
        let rows = self.0.iter().enumerate().filter_map(|(index, meter)| {
            let resource = ResourceId::from(index);
            Some(ResourceReport {
                name: names.name(resource)?,
                allocatable: names.format(resource, capacity.allocatable.get(resource)),
                requested: names.format(resource, capacity.requested.get(resource)),
                mean_share: if meter.offered > 0.0 {
                    meter.requested / meter.offered
                } else {
                    meter.latest?
                },
                peak_share: meter.peak,
            })
        });
        let mut rows: Vec<_> = rows.collect();
        rows.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        rows
    }
}
