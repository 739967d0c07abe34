//! What is left of one node's devices of one resource.

use std::sync::Arc;

use super::bits;
use crate::ingest::devices::{Ask, DeviceSet, Load, Shape, WHOLE};

/// A shape that is compared by address, since equal ones are shared.
#[derive(Clone, Debug, Default)]
pub struct SharedShape(pub Arc<Shape>);

impl PartialEq for SharedShape {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for SharedShape {}

impl std::hash::Hash for SharedShape {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).hash(state);
    }
}

/// Why no device of a pool can be chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Blocked {
    /// Its record cannot be read.
    Malformed,
    /// A pod on its node has some of the devices, and nothing says which.
    UnknownHolder,
}

/// All that a choice of devices may depend on. Many nodes are in the same state.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PoolState {
    /// The layout.
    pub shape: SharedShape,
    /// The devices that may be handed out.
    pub healthy: DeviceSet,
    /// Those whose network port works.
    pub connected: DeviceSet,
    /// Those that are healthy and wholly unused.
    pub free: DeviceSet,
    /// What is left of the healthy ones that are partly in use.
    pub shared: Vec<(u8, Load)>,
    /// If so, nothing is free.
    pub blocked: Option<Blocked>,
}

impl PoolState {
    /// What is left of one device.
    pub fn left(&self, device: usize) -> Load {
        if self.free >> device & 1 == 1 {
            return self.shape.0.devices[device].size;
        }
        let found = self.shared.iter().find(|(own, _)| usize::from(*own) == device);
        found.map_or(Load::default(), |(_, left)| *left)
    }

    /// The devices that have room for `ask`.
    pub fn with_room(&self, ask: &Ask) -> DeviceSet {
        let partly_used = self.shared.iter().map(|(device, _)| 1 << device).sum::<DeviceSet>();
        let fits = |index: &usize| {
            let (device, left) = (&self.shape.0.devices[*index], self.left(*index));
            let wanted = ask.load_on(device);
            // One that states no cores still needs some.
            let starves = left.compute == 0 && device.size.compute > 0;
            ask.count == 0 || (wanted.fits_in(left) && !starves)
        };
        bits(self.free | partly_used).filter(fits).map(|index| 1 << index).sum()
    }

    /// The part of the healthy devices that is in use, in thousandths of one.
    pub(super) fn taken(&self) -> u32 {
        let part =
            |left: u32, size: u32| (u64::from(left) * u64::from(WHOLE)).checked_div(size.into());
        let left = self.shared.iter().map(|(device, left)| {
            let size = self.shape.0.devices[usize::from(*device)].size;
            let parts = [part(left.compute, size.compute), part(left.memory_mib, size.memory_mib)];
            parts.into_iter().flatten().min().unwrap_or(0) as u32
        });
        (self.healthy & !self.free).count_ones() * WHOLE - left.sum::<u32>()
    }
}

impl Load {
    pub(super) fn fits_in(self, room: Self) -> bool {
        self.slots <= room.slots
            && self.memory_mib <= room.memory_mib
            && self.compute <= room.compute
    }

    pub(super) fn combine(self, other: Self, by: fn(u32, u32) -> u32) -> Self {
        Self {
            slots: by(self.slots, other.slots),
            memory_mib: by(self.memory_mib, other.memory_mib),
            compute: by(self.compute, other.compute),
        }
    }
}
