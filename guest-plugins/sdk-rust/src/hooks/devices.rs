//! Which devices of a node a pod gets.

use super::filter::Reasons;
use crate::bindings::devices::wit;
use crate::export::{Exported, Exports};
use crate::{Node, Nodes, Plugin, Pod, Reason, Resource};

pub use wit::{Choice, DeviceGroup, DeviceSet, Pool, Remainder, Shape};

/// Which devices of a node a pod gets. The host checks the count, health and capacity of each choice.
pub trait Devices: Plugin {
    /// Whether the plugin chooses this pod's devices of this resource. If not, the next one is asked.
    fn handles(&self, pod: &Pod, resource: Resource) -> bool;

    /// Chooses among one node's devices.
    fn choose(&self, pod: &Pod, offer: &Offer) -> Result<Choice, Reason>;
}

/// One node's devices of one resource.
pub struct Offer<'a> {
    /// The resource.
    pub resource: Resource,
    /// The node.
    pub node: Node<'a>,
    /// How its devices are laid out.
    pub shape: &'a Shape,
    /// The state that they are in.
    pub pool: &'a Pool,
}

impl<P: Exported + Devices> wit::Guest for Exports<P> {
    fn choose(
        pod: u32,
        resource: u32,
        shapes: Vec<Shape>,
        pools: Vec<Pool>,
    ) -> Option<wit::Answer> {
        Self::with(|instance| {
            let (plugin, pod, resource) =
                (instance.begin_call(), Pod::new(pod), Resource(resource));
            if !plugin.handles(&pod, resource) {
                return None;
            }
            let nodes = Nodes::new(pools.iter().map(|pool| pool.node).collect());
            let mut reasons = Reasons::default();
            let pick = |(pool, node): (&Pool, Node)| {
                let offer = Offer { resource, node, shape: &shapes[pool.shape as usize], pool };
                match plugin.choose(&pod, &offer) {
                    Ok(choice) => wit::Pick::Chosen(choice),
                    Err(reason) => wit::Pick::Refused(reasons.index(reason)),
                }
            };
            let picks = pools.iter().zip(nodes.asked()).map(pick).collect();
            let reasons = reasons.lower(|text, resolvable| wit::Reason { text, resolvable });
            Some(wit::Answer { picks, reasons, reach: nodes.reach(None) })
        })
    }
}
