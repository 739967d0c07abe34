//! The hook `devices`, with the host's own types going in and checked answers coming out.

use std::sync::Arc;

use wasmtime::{Result, ensure, format_err};

use super::answers::{Attributes, LARGEST_VALUE, NodeReason, attributes, tidy};
use super::bindings::devices;
use super::hooks::exported;
use super::plugin::{Family, Fault, Plugin};
use crate::ingest::devices::{Ask, DeviceSet, Load};
use crate::snapshot::{PodId, PoolState, ResourceId, SharedShape, Snapshot, bits};

/// What a pod asks of the pools of one resource.
#[derive(Clone, Debug)]
pub struct DeviceQuestion {
    /// The resource.
    pub resource: ResourceId,
    /// How much of it.
    pub ask: Ask,
    /// Another pod of its job asks for that resource too.
    pub distributed: bool,
}

/// Devices for a pod. They are among those offered, and as many as it asks for.
#[derive(Debug)]
pub struct DeviceChoice {
    /// The devices.
    pub devices: DeviceSet,
    /// Those, and the ones that would do as well.
    pub open: DeviceSet,
    /// What it adds to the node's score.
    pub score: f64,
    /// For the writers.
    pub attributes: Attributes,
}

impl From<Load> for devices::Load {
    fn from(Load { slots, memory_mib, compute }: Load) -> Self {
        Self { slots, memory_mib, compute }
    }
}

fn lower(SharedShape(shape): &SharedShape, ask: &Ask) -> devices::Shape {
    devices::Shape {
        profile: shape.profile.to_string(),
        devices: Vec::from_iter(shape.devices.iter().map(|device| devices::Device {
            model: device.model.to_string(),
            size: device.size.into(),
            wanted: ask.load_on(device).into(),
        })),
        groups: Vec::from_iter(shape.groups.iter().map(|group| devices::DeviceGroup {
            kind: group.kind.to_string(),
            members: group.members,
        })),
        links: shape.links.clone(),
    }
}

fn checked(
    choice: devices::Choice,
    ask: &Ask,
    state: &PoolState,
    offered: DeviceSet,
) -> Result<DeviceChoice> {
    let devices::Choice { devices, alternatives, score, attributes: given } = choice;
    ensure!(devices & !offered == 0, "it chose a device that was not offered");
    ensure!(score.abs() <= LARGEST_VALUE, "a score is NaN, infinite or beyond ±{LARGEST_VALUE:e}");
    let (chosen, wanted) = (devices.count_ones(), ask.count);
    if wanted > 0 {
        ensure!(
            chosen == wanted || state.shape.0.devices.is_empty(),
            "it chose {chosen} devices for {wanted}"
        );
    } else {
        let room: u32 = bits(devices).map(|device| state.left(device).slots).sum();
        ensure!(
            chosen == 0 || room >= ask.cpus.iter().sum(),
            "it chose NUMA nodes with too few free CPUs"
        );
    }
    Ok(DeviceChoice {
        devices,
        open: devices | alternatives & offered,
        score,
        attributes: attributes(given)?,
    })
}

impl Plugin {
    /// Its pick for each state, given with the devices offered. `None` if it has no view.
    pub fn choose_devices(
        &mut self,
        snapshot: &Arc<Snapshot>,
        pod: PodId,
        question: &DeviceQuestion,
        offers: &[(&PoolState, DeviceSet)],
    ) -> Result<Option<Vec<Result<DeviceChoice, NodeReason>>>, Fault> {
        let DeviceQuestion { resource, ask, distributed } = question;
        let mut places: foldhash::HashMap<&SharedShape, u32> = Default::default();
        let mut shapes = Vec::new();
        let pools = Vec::from_iter(offers.iter().map(|&(state, offered)| {
            devices::Pool {
                shape: *places.entry(&state.shape).or_insert_with(|| {
                    shapes.push(lower(&state.shape, ask));
                    shapes.len() as u32 - 1
                }),
                healthy: state.healthy,
                connected: state.connected,
                free: state.free,
                shared: Vec::from_iter(
                    state
                        .shared
                        .iter()
                        .map(|&(device, left)| devices::Remainder { device, left: left.into() }),
                ),
                offered,
            }
        }));
        let (count, shares, cpus) = (ask.count, ask.share.is_some(), ask.cpus.clone());
        let lowered = devices::Ask { count, shares, cpus, distributed: *distributed };
        // A search among one pool's devices is worth that of many nodes.
        const ITEMS_PER_POOL: usize = 64;
        self.call(Family::Devices, snapshot, offers.len() * ITEMS_PER_POOL, |exports, store| {
            store.data_mut().subject = Some(pod);
            let hook = exported(exports.devices.as_ref())?;
            let Some(devices::Answer { picks, reasons }) =
                hook.call_choose(store, pod.0, resource.0, &lowered, &shapes, &pools)?
            else {
                return Ok(None);
            };
            ensure!(
                picks.len() == offers.len(),
                "it gave {} picks for {} pools",
                picks.len(),
                offers.len()
            );
            let check = |(pick, &(state, offered)): (_, &(&PoolState, DeviceSet))| match pick {
                devices::Pick::Chosen(choice) => checked(choice, ask, state, offered).map(Ok),
                devices::Pick::Refused(index) => {
                    let reason = reasons.get(usize::from(index));
                    let reason =
                        reason.ok_or_else(|| format_err!("refusal {index} names no reason"))?;
                    Ok(Err(NodeReason {
                        text: tidy(reason.text.clone(), 256),
                        resolvable: reason.resolvable,
                    }))
                }
            };
            picks.into_iter().zip(offers).map(check).collect::<Result<_>>().map(Some)
        })
    }
}
