//! What a plugin can read of the snapshot. Every import notes what it has shown.

mod cluster;
mod hardware;
mod jobs;
mod layout;
mod node_groups;
mod nodes;
mod peers;
mod pods;
mod queues;
mod quotas;
mod volumes;

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use jiff::Timestamp;
use wasmtime::component::ResourceTable;
use wasmtime::{Result, bail, ensure};
use wasmtime_wasi::WasiCtx;

use super::bindings::types;
use super::deadline::Deadline;
use super::instance::Allowance;
use super::limits;
use super::reads::Reads;
use crate::snapshot::{JobId, NodeSet, PodId, ResourceId, Snapshot, number};

/// The host's side of one instance.
pub struct Context {
    /// Set for the length of a call.
    pub snapshot: Option<Arc<Snapshot>>,
    /// The pod that `filter` or `score` was last asked about.
    pub subject: Option<PodId>,
    /// The job that evictions were last asked about for.
    pub asker: Option<JobId>,
    /// Set for the length of a call of `score`.
    pub passing: Option<NodeSet>,
    pub configured: bool,
    pub calls: u32,
    pub reads: Reads,
    pub deadline: Deadline,
    pub allowance: Allowance,
    pub wasi: WasiCtx,
    pub handles: ResourceTable,
    /// Nanoseconds.
    pub monotonic: u64,
    mirror: nodes::Mirror,
    tallies: node_groups::Tallies,
    new_resources: Arc<AtomicUsize>,
}

impl Context {
    pub fn new(wasi: WasiCtx, handles: ResourceTable, new_resources: Arc<AtomicUsize>) -> Self {
        Self {
            snapshot: None,
            subject: None,
            asker: None,
            passing: None,
            configured: false,
            calls: 0,
            reads: Reads::default(),
            deadline: Deadline::default(),
            allowance: Allowance::default(),
            wasi,
            handles,
            // Go's runtime dies if this clock reads 0.
            monotonic: 1_000_000_000,
            mirror: nodes::Mirror::default(),
            tallies: node_groups::Tallies::default(),
            new_resources,
        }
    }

    /// Begins a call about victims, of which none is a pod to be placed.
    pub fn judge_for(&mut self, asker: JobId) {
        (self.asker, self.subject) = (Some(asker), None);
    }

    /// The snapshot, and the record of what has been read of it.
    fn view(&mut self) -> Result<(&Snapshot, &mut Reads)> {
        Ok((visible(self.snapshot.as_ref(), self.configured)?, &mut self.reads))
    }
}

fn visible(snapshot: Option<&Arc<Snapshot>>, configured: bool) -> Result<&Snapshot> {
    match snapshot {
        Some(snapshot) if configured => Ok(snapshot),
        _ => bail!("it read the cluster while it was being configured"),
    }
}

/// For a name that the host keeps, outside the plugin's own allowance of memory.
fn check_name(name: &str) -> Result<&str> {
    ensure!(name.len() <= limits::NAME_BYTES, "it asked about a name of {} bytes", name.len());
    Ok(name)
}

impl types::Host for Context {}

pub fn amounts<V: Into<i128>>(
    amounts: impl Iterator<Item = (ResourceId, V)>,
) -> Vec<types::Amount> {
    let amount = |(resource, value): (ResourceId, V)| types::Amount {
        resource: resource.0,
        value: number(value.into()),
    };
    amounts.map(amount).collect()
}

pub fn seconds(time: Timestamp) -> f64 {
    time.as_duration().as_secs_f64()
}

fn owned(text: Option<&str>) -> Option<String> {
    text.map(str::to_owned)
}
