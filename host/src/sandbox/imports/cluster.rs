//! The import `cluster`.

use std::sync::atomic::Ordering;

use jiff::{SignedDuration, Timestamp};
use wasmtime::{Result, ensure, format_err};

use super::{Context, amounts, check_name, seconds, visible};
use crate::sandbox::bindings::cluster::{self, ClusterAmount};
use crate::sandbox::bindings::types;
use crate::sandbox::limits;
use crate::snapshot::ResourceId;

impl cluster::Host for Context {
    fn resource_by_name(&mut self, name: String) -> Result<u32> {
        let resources = &visible(self.snapshot.as_ref(), true)?.resources;
        if resources.find(&name).is_none() {
            check_name(&name)?;
            let named = self.new_resources.fetch_add(1, Ordering::Relaxed);
            ensure!(named < limits::NEW_RESOURCES, "it names too many resources");
        }
        Ok(resources.intern(&name).0)
    }

    fn resource_name(&mut self, resource: u32) -> Result<String> {
        let name = visible(self.snapshot.as_ref(), true)?.resources.name(ResourceId(resource));
        Ok(name.ok_or_else(|| format_err!("there is no resource {resource}"))?.into())
    }

    fn amounts(&mut self, which: ClusterAmount) -> Result<Vec<types::Amount>> {
        let (snapshot, reads) = self.view()?;
        reads.state.node_specs = true;
        reads.state.note_totals(which != ClusterAmount::Allocatable);
        let totals = match which {
            ClusterAmount::Allocatable => &snapshot.nodes.capacity.allocatable,
            ClusterAmount::Usable => &snapshot.nodes.capacity.usable,
            ClusterAmount::Requested => &snapshot.nodes.capacity.requested,
            ClusterAmount::Held => &snapshot.queues.held,
        };
        Ok(amounts(totals.iter()))
    }

    fn now(&mut self) -> Result<f64> {
        let (snapshot, reads) = self.view()?;
        reads.state.clock = true;
        Ok(seconds(snapshot.now))
    }

    fn has_reached(&mut self, moment: f64) -> Result<bool> {
        ensure!(!moment.is_nan(), "it asked about a time that is NaN");
        let (snapshot, reads) = self.view()?;
        let since_epoch = SignedDuration::try_from_secs_f64(moment).ok();
        let Some(moment) = since_epoch.and_then(|time| Timestamp::from_duration(time).ok()) else {
            return Ok(moment < 0.0);
        };
        if snapshot.now < moment {
            reads.state.note_moment(moment);
        }
        Ok(snapshot.now >= moment)
    }
}
