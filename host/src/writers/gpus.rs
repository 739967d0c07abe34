//! The annotations that HAMi's and Volcano's device plugins read.

use super::{Grant, Handshake, Lock};
use crate::ingest::devices::shared_gpus::{GPU_INDEX, HAMI_ALLOCATED, VGPU_ALLOCATED};
use crate::ingest::devices::{Ask, Dialect};
use crate::ingest::objects::Container;
use crate::snapshot::bits;

const SECOND: i128 = 1_000_000_000;

pub(super) fn write(grant: &Grant, handshake: &mut Handshake) {
    let node = grant.node.meta.name.clone();
    handshake.is_ordered = true;
    match grant.pool.dialect {
        Dialect::Hami => {
            let list: String = by_container(grant).map(|(_, entry)| entry + ";").collect();
            handshake.set("hami.io/vgpu-devices-to-allocate", list.as_str());
            handshake.set(HAMI_ALLOCATED, list);
            handshake.set("hami.io/vgpu-node", node.clone());
            handshake.set("hami.io/bind-phase", "allocating");
            // A label's value is shorter than a node's name may be.
            handshake.labels.extend((node.len() <= 63).then(|| ("hami.io/vgpu-node".into(), node)));
            handshake.times.extend([("hami.io/vgpu-time", SECOND), ("hami.io/bind-time", SECOND)]);
            handshake.lock = Some(Lock::hami(&grant.pod.object.meta));
        }
        Dialect::Vgpu => {
            let entries = by_container(grant)
                .filter(|(container, entry)| !container.is_init && !entry.is_empty());
            let list = Vec::from_iter(entries.map(|(_, entry)| entry)).join(";");
            handshake.set("volcano.sh/devices-to-allocate", list.as_str());
            handshake.set(VGPU_ALLOCATED, list);
            handshake.set("volcano.sh/vgpu-node", node);
            handshake.set("volcano.sh/bind-phase", "allocating");
            handshake
                .times
                .extend([("volcano.sh/vgpu-time", SECOND), ("volcano.sh/bind-time", SECOND)]);
            handshake.lock = grant.attribute("lock").map(|_| Lock::vgpu());
        }
        _ => {
            handshake.set(GPU_INDEX, grant.names(&grant.pool.ids).join(","));
            handshake.times.push(("volcano.sh/predicate-time", 1));
        }
    }
}

/// Each container's GPUs. One that ends before the others start borrows the first of theirs.
fn by_container<'a>(grant: &'a Grant) -> impl Iterator<Item = (&'a Container, String)> {
    let (pool, mut given) = (grant.pool, 0);
    grant.pod.object.spec.containers.iter().map(move |container| {
        let ask = Ask::of_container(container, &pool.resource).unwrap_or_default();
        let devices = bits(grant.devices)
            .skip(if container.lasts { given } else { 0 })
            .take(ask.count as usize);
        given += if container.lasts { ask.count as usize } else { 0 };
        let record = |device: usize| {
            let load = ask.load_on(&pool.shape.devices[device]);
            format!(
                "{},NVIDIA,{},{}:",
                pool.ids[device],
                load.memory_mib,
                load.compute.min(1000) / 10
            )
        };
        (container, devices.map(record).collect())
    })
}
