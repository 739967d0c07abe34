//! Which devices of a node a pod gets.

use super::filter::Reasons;
use crate::bindings::devices::wit;
use crate::export::{Exported, Exports};
use crate::{Plugin, Pod, Reason, Resource};

pub use wit::{Ask, Choice, Device, DeviceGroup, DeviceSet, Load, Pool, Remainder, Shape};

/// Which devices of a node a pod gets. The host checks the count, health and capacity of each choice.
///
/// Plugins are asked in the conf's order. Each chooses among the devices that the one before has
/// left open, the last choice stands, and the scores add up.
pub trait Devices: Plugin {
    /// Whether the plugin has a view on this pod's devices of this resource.
    fn handles(&self, pod: &Pod, resource: Resource, ask: &Ask) -> bool;

    /// Chooses for every node whose devices are in this state.
    fn choose(&self, pod: &Pod, offer: &Offer) -> Result<Choice, Reason>;
}

/// One state of a node's devices of one resource.
pub struct Offer<'a> {
    /// The resource.
    pub resource: Resource,
    /// What the pod asks of it.
    pub ask: &'a Ask,
    /// How the devices are laid out. It has none where the node describes none.
    pub shape: &'a Shape,
    /// The state that they are in.
    pub pool: &'a Pool,
}

impl Offer<'_> {
    /// What is left of one device.
    pub fn left(&self, device: usize) -> Load {
        if self.pool.free >> device & 1 == 1 {
            return self.shape.devices[device].size;
        }
        let shared = self.pool.shared.iter().find(|own| usize::from(own.device) == device);
        shared.map_or(Load { slots: 0, memory_mib: 0, compute: 0 }, |own| own.left)
    }

    /// The first of `among` that make up the pod's count; none where the node describes none.
    pub fn first_of(&self, among: DeviceSet) -> Result<DeviceSet, Reason> {
        let found = lowest(among, self.ask.count).or(self.shape.devices.is_empty().then_some(0));
        found.ok_or_else(|| Reason::resolvable("node(s) had too few healthy devices with room"))
    }
}

impl Choice {
    /// Exactly these devices, with this score.
    pub fn new(devices: DeviceSet, score: f64) -> Self {
        Self { devices, alternatives: 0, score, attributes: Vec::new() }
    }
}

/// The indexes of a set's devices, lowest first.
pub fn members(set: DeviceSet) -> impl DoubleEndedIterator<Item = usize> + Clone {
    (0..(DeviceSet::BITS - set.leading_zeros()) as usize)
        .filter(move |device| set >> device & 1 == 1)
}

/// The set of these devices.
pub fn set_of(devices: impl IntoIterator<Item = usize>) -> DeviceSet {
    devices.into_iter().fold(0, |set, device| set | 1 << device)
}

/// The `count` lowest devices of a set; `None` if it has fewer.
pub fn lowest(among: DeviceSet, count: u32) -> Option<DeviceSet> {
    (among.count_ones() >= count).then(|| set_of(members(among).take(count as usize)))
}

impl<P: Exported + Devices> wit::Guest for Exports<P> {
    fn choose(
        pod: u32,
        resource: u32,
        ask: Ask,
        shapes: Vec<Shape>,
        pools: Vec<Pool>,
    ) -> Option<wit::Answer> {
        Self::with(|instance| {
            let (plugin, pod, resource) =
                (instance.begin_call(), Pod::new(pod), Resource(resource));
            if !plugin.handles(&pod, resource, &ask) {
                return None;
            }
            let mut reasons = Reasons::default();
            let pick = |pool: &Pool| {
                let offer =
                    Offer { resource, ask: &ask, shape: &shapes[pool.shape as usize], pool };
                match plugin.choose(&pod, &offer) {
                    Ok(choice) => wit::Pick::Chosen(choice),
                    Err(reason) => wit::Pick::Refused(reasons.index(reason)),
                }
            };
            let picks = pools.iter().map(pick).collect();
            let reasons = reasons.lower(|text, resolvable| wit::Reason { text, resolvable });
            Some(wit::Answer { picks, reasons })
        })
    }
}
