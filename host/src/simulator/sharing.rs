//! Measures GPUs that pods share, in thousandths of one.

use crate::ingest::devices::{DeviceSet, Dialect, Holding, Load, Pool, WHOLE};
use crate::snapshot::{NodeEntry, PoolEntry, PoolState, Snapshot, bits};

/// The pools whose resource counts slots, and not GPUs.
pub fn pools(node: &NodeEntry) -> impl Iterator<Item = &PoolEntry> {
    let dialects = [Dialect::Hami, Dialect::Vgpu, Dialect::Indexed];
    node.pools.iter().filter(move |entry| dialects.contains(&entry.pool.dialect))
}

/// What a node's pods leave of a pool. Unlike the pool's own state, it takes the room that is kept
/// for a waiting job as free.
pub fn remains(snapshot: &Snapshot, node: &NodeEntry, entry: &PoolEntry) -> PoolState {
    let mut left: Vec<Load> = entry.pool.shape.devices.iter().map(|device| device.size).collect();
    let holdings = node.pods.iter().flat_map(|&pod| snapshot.pods[pod].holdings(entry.resource));
    for Holding { device, load } in holdings {
        let left = &mut left[usize::from(device)];
        left.slots = left.slots.saturating_sub(load.slots);
        left.memory_mib = left.memory_mib.saturating_sub(load.memory_mib);
        left.compute = left.compute.saturating_sub(load.compute);
    }
    let open = bits(entry.pool.healthy)
        .filter(|&device| left[device].slots > 0 && entry.state.blocked.is_none());
    let shared = open.map(|device| (device as u8, left[device])).collect();
    PoolState { shape: entry.state.shape.clone(), shared, ..PoolState::default() }
}

/// How much is left of some devices: of each, its memory or its cores, whichever is scarcer.
pub fn free(remains: &PoolState, devices: DeviceSet) -> u32 {
    let left = remains.shared.iter().filter(|(device, _)| devices >> device & 1 == 1);
    let part = |&(device, left): &(u8, Load)| {
        parts(left, remains.shape.0.devices[usize::from(device)].size).min().unwrap_or(WHOLE)
    };
    left.map(part).sum()
}

/// How much of its device a share takes.
pub fn taken(pool: &Pool, Holding { device, load }: Holding) -> u32 {
    parts(load, pool.shape.devices[usize::from(device)].size).max().unwrap_or(WHOLE)
}

/// A load's part of the memory and of the cores, where their sizes are known.
fn parts(load: Load, size: Load) -> impl Iterator<Item = u32> {
    let part = |(some, all): (u32, u32)| {
        Some((u64::from(some.min(all)) * u64::from(WHOLE)).checked_div(all.into())? as u32)
    };
    [(load.memory_mib, size.memory_mib), (load.compute, size.compute)].into_iter().filter_map(part)
}
