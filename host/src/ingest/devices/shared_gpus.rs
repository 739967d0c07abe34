//! GPUs that pods can share: those of HAMi, and of Volcano's two device plugins.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{
    Ask, Device, Dialect, Holding, Load, MOST_DEVICES, Pool, Shape, WHOLE, amount, check_ids,
    groups_by, listed, numbered,
};
use crate::ingest::manifest::from_json;
use crate::ingest::objects::{Node, Pod, Text};

/// The resource of NVIDIA's device plugin, and of HAMi's.
pub const NVIDIA: &str = "nvidia.com/gpu";
/// The resource of Volcano vGPU.
pub const VGPU: &str = "volcano.sh/vgpu-number";
/// The resource of Volcano's older device plugin.
pub const INDEXED: &str = "volcano.sh/gpu-number";

/// HAMi's list of a node's GPUs.
pub const HAMI_REGISTER: &str = "hami.io/node-nvidia-register";
/// The GPUs that HAMi gives each container of a pod.
pub const HAMI_ALLOCATED: &str = "hami.io/vgpu-devices-allocated";
/// The same for Volcano vGPU.
pub const VGPU_ALLOCATED: &str = "volcano.sh/vgpu-ids-new";
/// The indexes of a pod's GPUs, for the older device plugin.
pub const GPU_INDEX: &str = "volcano.sh/gpu-index";
const HAMI_SCORES: &str = "hami.io/node-nvidia-score";
const VGPU_REGISTER: &str = "volcano.sh/node-vgpu-register";

/// One GPU as a device plugin registers it. HAMi leaves out zeros and `false`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Card {
    id: Text,
    count: u32,
    devmem: u32,
    devcore: u32,
    r#type: Text,
    numa: usize,
    health: bool,
    mode: Text,
}

#[derive(Deserialize)]
struct Scores {
    uuid: Text,
    #[serde(default)]
    score: BTreeMap<Text, u16>,
}

pub(super) fn pools(node: &Node) -> impl Iterator<Item = Pool> {
    let sources = [(NVIDIA, Dialect::Hami, HAMI_REGISTER), (VGPU, Dialect::Vgpu, VGPU_REGISTER)];
    let registered = sources.into_iter().filter_map(|(resource, dialect, key)| {
        let pool = registered(node, resource, dialect, node.meta.annotations.get(key)?.trim());
        Some(pool.unwrap_or_else(|why| Pool::broken(resource, dialect, format!("{key}: {why}"))))
    });
    registered.chain(indexed(node))
}

fn registered(node: &Node, resource: &str, dialect: Dialect, text: &str) -> Result<Pool, String> {
    let cards: Vec<Card> = if text.starts_with('[') {
        from_json(text.as_bytes()).map_err(|error| error.to_string())?
    } else {
        let records = text.split(':').filter(|record| !record.trim().is_empty());
        let read = |record| {
            card(dialect, record).ok_or_else(|| format!("{record:?} is not a GPU's record"))
        };
        records.map(read).collect::<Result<_, _>>()?
    };
    let ids: Vec<Text> = cards.iter().map(|card| card.id.clone()).collect();
    check_ids(&ids)?;
    if let Some(id) = ids.iter().find(|id| id.contains([',', ':', ';'])) {
        return Err(format!("the device id {id:?} holds a separator"));
    }
    let device = |card: &Card| Device {
        model: card.r#type.clone(),
        size: Load {
            slots: card.count,
            memory_mib: card.devmem,
            compute: card.devcore.saturating_mul(10),
        },
    };
    let mut shape = Shape { devices: cards.iter().map(device).collect(), ..Shape::default() };
    if dialect == Dialect::Hami {
        shape.groups = groups_by("numa", cards.iter().map(|card| Some(card.numa)));
        shape.links = links(node, &ids).map_err(|why| format!("its {HAMI_SCORES}: {why}"))?;
    }
    // A MIG slice needs a geometry, which is not chosen here.
    let is_usable = |card: &Card| card.health && card.count > 0 && card.mode != "mig";
    let healthy = cards.iter().rev().fold(0, |set, card| set << 1 | u64::from(is_usable(card)));
    Ok(Pool { healthy, ..Pool::new(resource, dialect, shape, ids) })
}

/// The text form of a record.
fn card(dialect: Dialect, record: &str) -> Option<Card> {
    let fields: Vec<&str> = record.split(',').map(str::trim).collect();
    let (id, count, memory, cores, model, numa, health, mode) = match (dialect, &fields[..]) {
        (Dialect::Hami, &[id, count, memory, cores, model, numa, health, ref rest @ ..]) => {
            (id, count, memory, cores, model, numa, health, rest.get(1))
        }
        (Dialect::Vgpu, &[id, count, memory, model, health, ref rest @ ..]) => {
            (id, count, memory, "100", model, "0", health, rest.first())
        }
        _ => return None,
    };
    Some(Card {
        id: id.into(),
        count: count.parse().ok()?,
        devmem: memory.parse().ok()?,
        devcore: cores.parse().ok()?,
        r#type: model.into(),
        numa: numa.parse().ok()?,
        health: health.parse().ok()?,
        mode: mode.copied().unwrap_or_default().into(),
    })
}

fn links(node: &Node, ids: &[Text]) -> Result<Vec<u16>, String> {
    let Some(text) = node.meta.annotations.get(HAMI_SCORES) else { return Ok(Vec::new()) };
    let rows: Vec<Scores> = from_json(text.as_bytes()).map_err(|error| error.to_string())?;
    let score = |a: &Text, b: &Text| rows.iter().find(|row| row.uuid == a)?.score.get(b).copied();
    let pairs = ids.iter().flat_map(|a| ids.iter().map(move |b| (a, b)));
    Ok(pairs.map(|(a, b)| score(a, b).max(score(b, a)).unwrap_or(0)).collect())
}

/// Equal cards, of which the allocatable count leaves out the unhealthy ones.
fn indexed(node: &Node) -> Option<Pool> {
    let healthy =
        usize::try_from(amount(&node.allocatable, INDEXED)).ok().filter(|count| *count > 0)?;
    const KEY: &str = "volcano.sh/gpu-unhealthy-ids";
    let unhealthy: Vec<&str> = listed(node.meta.annotations.get(KEY).unwrap_or("")).collect();
    let count = healthy.saturating_add(unhealthy.len());
    let ids = numbered(count.min(MOST_DEVICES));
    if count > MOST_DEVICES || !unhealthy.iter().all(|id| ids.iter().any(|own| own == id)) {
        let problem = format!("{INDEXED} and {KEY} do not describe up to {MOST_DEVICES} GPUs");
        return Some(Pool::broken(INDEXED, Dialect::Indexed, problem));
    }
    let memory = amount(&node.allocatable, "volcano.sh/gpu-memory") / healthy as i64;
    let memory_mib = u32::try_from(memory).unwrap_or(u32::MAX);
    let size = Load { slots: memory_mib.max(2), memory_mib, compute: WHOLE };
    let devices = vec![Device { model: Text::default(), size }; count];
    let healthy =
        ids.iter().rev().fold(0, |set, id| set << 1 | u64::from(!unhealthy.contains(&&**id)));
    Some(Pool {
        healthy,
        ..Pool::new(INDEXED, Dialect::Indexed, Shape { devices, ..Shape::default() }, ids)
    })
}

pub(super) fn held_by(pool: &Pool, pod: &Pod) -> Option<Vec<Holding>> {
    let annotation = |key| pod.meta.annotations.get(key);
    let ask = Ask::of_pod(&pod.spec, &pool.resource)?;
    let text = match pool.dialect {
        Dialect::Hami => annotation(HAMI_ALLOCATED)?,
        Dialect::Vgpu => annotation(VGPU_ALLOCATED)?,
        _ => {
            let devices = listed(annotation(GPU_INDEX)?).map(|id| Some((pool.index_of(id)?, 0)));
            return Some(ask.holdings(pool, devices.collect::<Option<Vec<_>>>()?.into_iter()));
        }
    };
    // Where init containers are listed too, they come first, and do not run beside the others.
    let entries: Vec<&str> = text.strip_suffix(';').unwrap_or(text).split(';').collect();
    let lists_all = pool.dialect == Dialect::Hami && entries.len() == pod.spec.containers.len();
    let mut holdings: Vec<Holding> = Vec::new();
    for (at, entry) in entries.iter().enumerate().rev() {
        let lasts = !lists_all || pod.spec.containers[at].lasts;
        for record in entry.split(':').filter(|record| !record.is_empty()) {
            let [id, _, memory, cores, ..] = record.split(',').collect::<Vec<_>>()[..] else {
                return None;
            };
            // A MIG slice follows its GPU's id in brackets.
            let device = pool.index_of(id.split('[').next()?)?;
            let compute = cores.parse::<u32>().ok()?.saturating_mul(10);
            let slots = if compute >= WHOLE { pool.shape.devices[device].size.slots } else { 1 };
            let load = Load { slots, memory_mib: memory.parse().ok()?, compute };
            match holdings.iter_mut().find(|own| usize::from(own.device) == device && !lasts) {
                Some(Holding { load: own, .. }) => {
                    own.slots = own.slots.max(slots);
                    own.memory_mib = own.memory_mib.max(load.memory_mib);
                    own.compute = own.compute.max(compute);
                }
                None => holdings.push(Holding { device: device as u8, load }),
            }
        }
    }
    Some(holdings)
}
