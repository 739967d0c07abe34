//! The sizes of the pods that have asked for devices so far. No pod counts before it has arrived.

use std::collections::BTreeMap;

use super::{ResourceId, Snapshot, Stamp};
use crate::ingest::devices::{Ask, Memory, Share, WHOLE, is_share_of_a_device};
use crate::ingest::objects::{PodSpec, Text};

/// How many kinds plugins are shown.
const MOST_SHOWN: usize = 256;
/// Past this many pods or kinds, every count is halved, so that old work fades.
const MOST_COUNTED: f64 = 65_536.0;
const MOST_KINDS: usize = 8192;
/// Every score that reads the mix starts over when it changes, so it waits for this much growth.
const GROWTH: f64 = 1.0 / 16.0;

/// Pods of about the same size.
#[derive(Clone, Debug, PartialEq)]
pub struct Demand {
    /// The resource that counts their devices.
    pub resource: ResourceId,
    /// How many there have been.
    pub pods: f64,
    /// How many devices each asks for.
    pub devices: u32,
    /// Thousandths of each.
    pub portion: u32,
    /// Their mean cpu and memory requests.
    pub means: [f64; 2],
}

/// The resource, the number of devices, the share of each, and rounded cpu and memory.
type Size = (Text, u32, Option<Share>, [u64; 2]);

/// The count of each size of pod.
#[derive(Debug, Default)]
pub struct Mix {
    /// What plugins are shown, the most common first.
    pub shown: Vec<Demand>,
    /// When that last changed.
    pub revision: Stamp,
    /// The number of pods, and the sums of their cpu and memory.
    tallies: BTreeMap<Size, [f64; 3]>,
    total: f64,
    total_shown: f64,
    /// The memory of the largest device of each resource.
    largest: Vec<(Text, u32)>,
    node_shapes: Stamp,
}

impl Mix {
    pub(super) fn count(&mut self, spec: &PodSpec) {
        let names = spec.containers.iter().flat_map(|container| &container.devices);
        let mut names: smallvec::SmallVec<&str, 4> =
            names.map(|(name, _)| is_share_of_a_device(name).unwrap_or(name)).collect();
        names.sort_unstable();
        names.dedup();
        for resource in names {
            let Some(Ask { count, share, .. }) = Ask::of_pod(spec, resource) else { continue };
            let [cpu, memory] = spec.padded_requests.map(|amount| amount as f64);
            // Four steps to each doubling.
            let size =
                (resource.into(), count, share, [cpu, memory].map(|own| own.to_bits() >> 50));
            let tally = self.tallies.entry(size).or_default();
            *tally = [tally[0] + 1.0, tally[1] + cpu, tally[2] + memory];
            self.total += 1.0;
        }
    }

    /// Thousandths of each device, if those were as large as the largest. `None` if no node
    /// describes devices of this resource.
    fn portion(&self, resource: &str, share: Option<Share>) -> Option<u32> {
        let (_, size) = self.largest.iter().find(|(own, _)| own == resource)?;
        let Some(Share { memory, compute }) = share else { return Some(WHOLE) };
        let memory = match memory {
            Memory::Part(part) => part.into(),
            Memory::Mebibytes(amount) => {
                (u64::from(amount) * u64::from(WHOLE)).div_ceil((*size).max(1).into())
            }
        };
        Some(compute.max(memory.min(WHOLE.into()) as u32))
    }

    /// How many thousandths of a device a pod would take.
    pub fn accelerators(&self, spec: &PodSpec) -> f64 {
        let each = self.largest.iter().filter_map(|(resource, _)| {
            let ask = Ask::of_pod(spec, resource)?;
            Some(f64::from(ask.count) * f64::from(self.portion(resource, ask.share)?))
        });
        each.sum()
    }
}

impl Snapshot {
    /// Brings what plugins are shown up to date, if enough has changed. Call it between cycles.
    pub fn show_mix(&mut self) {
        let mix = &mut self.mix;
        let mut is_due = mix.total > mix.total_shown * (1.0 + GROWTH);
        if std::mem::replace(&mut mix.node_shapes, self.stamps.node_shapes)
            != self.stamps.node_shapes
        {
            let pools = self.nodes.table.iter().flat_map(|(_, node)| &node.pools);
            let mut largest: BTreeMap<&Text, u32> = BTreeMap::new();
            for pool in pools.map(|entry| &entry.pool).filter(|pool| pool.resource != "cpu") {
                let size = pool.shape.devices.first().map_or(0, |device| device.size.memory_mib);
                largest
                    .entry(&pool.resource)
                    .and_modify(|most| *most = size.max(*most))
                    .or_insert(size);
            }
            let largest: Vec<_> =
                largest.into_iter().map(|(name, size)| (name.clone(), size)).collect();
            is_due |= std::mem::replace(&mut mix.largest, largest) != mix.largest;
        }
        if !is_due {
            return;
        }
        let demand = |((resource, devices, share, _), [pods, cpu, memory]): (&Size, &[f64; 3])| {
            Some(Demand {
                resource: self.resources.find(resource)?,
                pods: *pods,
                devices: *devices,
                portion: mix.portion(resource, *share)?,
                means: [cpu / pods, memory / pods],
            })
        };
        let mut shown: Vec<Demand> = mix.tallies.iter().filter_map(demand).collect();
        shown.sort_by(|a, b| b.pods.total_cmp(&a.pods));
        shown.truncate(MOST_SHOWN);
        if mix.total > MOST_COUNTED || mix.tallies.len() > MOST_KINDS {
            mix.tallies.retain(|_, tally| {
                *tally = tally.map(|sum| sum / 2.0);
                tally[0] > 0.5
            });
            mix.total = mix.tallies.values().map(|tally| tally[0]).sum();
        }
        (mix.shown, mix.total_shown, mix.revision) = (shown, mix.total, self.stamps.next());
    }
}
