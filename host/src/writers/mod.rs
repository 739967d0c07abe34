//! What a pod's bind must carry, so that its node mounts the devices that were chosen. Both drivers
//! use this, and it does no I/O.

mod ascend;
mod gpus;
mod lock;

use std::collections::BTreeMap;

use foldhash::HashMap;
use jiff::Timestamp;
pub use lock::Lock;

use crate::actions::Placement;
use crate::ingest::devices::neutral::{Assignment, DEVICES};
use crate::ingest::devices::{DeviceSet, Dialect, Pool};
use crate::ingest::objects::{Node, Text};
use crate::snapshot::{NodeId, PodEntry, PodId, PoolEntry, Snapshot, bits};

/// What goes with one bind.
#[derive(Debug, Default)]
pub struct Handshake {
    /// For the pod.
    pub annotations: BTreeMap<Text, Text>,
    /// For the pod.
    pub labels: BTreeMap<Text, Text>,
    /// What must be taken on the node first.
    pub lock: Option<Lock>,
    /// The device plugin tells pods apart by their order, so the node's binds must keep theirs.
    pub is_ordered: bool,
    /// The annotations that give the time of the bind, each with its unit in nanoseconds.
    times: Vec<(&'static str, i128)>,
}

impl Handshake {
    fn set(&mut self, key: &str, value: impl Into<Text>) {
        self.annotations.insert(key.into(), value.into());
    }
}

/// One pod's devices of one pool.
struct Grant<'a> {
    pod: &'a PodEntry,
    node: &'a Node,
    pool: &'a Pool,
    devices: DeviceSet,
    attributes: &'a [(String, String)],
}

impl Grant<'_> {
    fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    fn names<'a>(&self, all: &'a [Text]) -> Vec<&'a str> {
        bits(self.devices).map(|device| all[device].as_str()).collect()
    }
}

/// One entry for each of a decision's placements; `None` where there is nothing to write.
pub fn handshakes(snapshot: &Snapshot, placements: &[Placement]) -> Vec<Option<Box<Handshake>>> {
    let mut ranks = None;
    let handshake = |placement: &Placement| {
        let entry = &snapshot.nodes.table[placement.node];
        let (pod, node) = (&snapshot.pods[placement.pod], entry.object.as_ref()?);
        let picked = entry.pools.iter().zip(placement.picks).filter(|(_, devices)| *devices != 0);
        let (mut handshake, mut neutral) = (None::<Box<Handshake>>, Vec::new());
        for (PoolEntry { resource, pool, .. }, devices) in picked {
            let grant = Grant { pod, node, pool, devices, attributes: &placement.attributes };
            let handshake = handshake.get_or_insert_default();
            match pool.dialect {
                Dialect::Ascend => {
                    let ranks: &HashMap<PodId, usize> =
                        ranks.get_or_insert_with(|| ascend::ranks(snapshot, pod.job));
                    ascend::write(snapshot, placement, &grant, ranks, handshake);
                }
                Dialect::Hami | Dialect::Vgpu | Dialect::Indexed => gpus::write(&grant, handshake),
                Dialect::Counted | Dialect::Neutral { .. } | Dialect::Numa => {
                    neutral.push(Assignment {
                        resource: pool.resource.clone(),
                        devices: grant.names(&pool.ids).into_iter().map(Text::from).collect(),
                        cpus: Vec::from_iter(
                            pod.holdings(*resource)
                                .filter(|_| pool.dialect == Dialect::Numa)
                                .map(|own| own.load.slots),
                        ),
                        prediction: !pool.dialect.is_honoured(),
                        attributes: placement.attributes.iter().cloned().collect(),
                    })
                }
            }
        }
        if !neutral.is_empty() {
            handshake.as_mut()?.set(DEVICES, serde_json::to_string(&neutral).ok()?);
        }
        handshake
    };
    placements.iter().map(handshake).collect()
}

/// The last time that was written for each node, in each unit.
#[derive(Debug, Default)]
pub struct Clocks(HashMap<(NodeId, &'static str), i128>);

impl Clocks {
    /// Adds the time of the bind. A device plugin takes the oldest pod, so no two get the same.
    pub fn stamp(&mut self, handshake: &mut Handshake, node: NodeId, now: Timestamp) {
        for (key, unit) in std::mem::take(&mut handshake.times) {
            let last = self.0.entry((node, key)).or_default();
            *last = (now.as_nanosecond() / unit).max(*last + 1);
            handshake.set(key, last.to_string());
        }
    }
}
