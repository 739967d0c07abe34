//! What a pod asks of one pool, whichever vendor's resources it is written in.

use super::shared_gpus::{INDEXED, NVIDIA, VGPU};
use super::{Device, Holding, Load, Pool, WHOLE, amount, listed};
use crate::ingest::objects::{Container, Pod, PodSpec, Text};

/// The resources that size a share of each device.
struct ShareNames {
    count: &'static str,
    mebibytes: &'static str,
    memory_percent: &'static str,
    compute_percent: &'static str,
}

const SHARES: [ShareNames; 3] = [
    ShareNames {
        count: NVIDIA,
        mebibytes: "nvidia.com/gpumem",
        memory_percent: "nvidia.com/gpumem-percentage",
        compute_percent: "nvidia.com/gpucores",
    },
    ShareNames {
        count: VGPU,
        mebibytes: "volcano.sh/vgpu-memory",
        memory_percent: "volcano.sh/vgpu-memory-percentage",
        compute_percent: "volcano.sh/vgpu-cores",
    },
    ShareNames {
        count: INDEXED,
        mebibytes: "volcano.sh/gpu-memory",
        memory_percent: "",
        compute_percent: "",
    },
];

impl ShareNames {
    fn sizes(&self) -> [&'static str; 3] {
        [self.mebibytes, self.memory_percent, self.compute_percent]
    }
}

/// For a resource that sizes a share, such as `nvidia.com/gpumem`: the one that counts the devices.
pub fn is_share_of_a_device(resource: &str) -> Option<&'static str> {
    SHARES.iter().find(|names| names.sizes().contains(&resource)).map(|names| names.count)
}

/// How much of a device's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Memory {
    /// So many MiB.
    Mebibytes(u32),
    /// So many thousandths of it.
    Part(u32),
}

/// A part of one device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Share {
    /// Its memory.
    pub memory: Memory,
    /// Thousandths of its cores. With 0 it uses what others leave.
    pub compute: u32,
}

/// What a pod, or one container, asks of a pool.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Ask {
    /// How many devices. It is 0 for NUMA nodes, of which any number will do.
    pub count: u32,
    /// What it takes of each; `None` for all.
    pub share: Option<Share>,
    /// For NUMA nodes, the CPUs of each container that has its own.
    pub cpus: Vec<u32>,
}

fn narrow(value: i64) -> u32 {
    value.try_into().unwrap_or(u32::MAX)
}

impl Ask {
    /// `None` if the container wants no such device.
    pub fn of_container(container: &Container, resource: &str) -> Option<Self> {
        let asked = |name| narrow(amount(&container.devices, name));
        let names = SHARES.iter().find(|names| names.count == resource);
        let share = match names.map_or([0; 3], |names| names.sizes().map(asked)) {
            [0, 0, 0] => None,
            [mebibytes, percent, cores] => Some(Share {
                memory: match (mebibytes, percent) {
                    (0, 0) => Memory::Part(WHOLE),
                    (0, percent) => Memory::Part(percent.saturating_mul(10)),
                    _ => Memory::Mebibytes(mebibytes),
                },
                compute: cores.min(100) * 10,
            }),
        };
        let count = asked(resource).max(share.is_some().into());
        (count > 0).then(|| Self { count, share, cpus: Vec::new() })
    }

    /// Containers get distinct devices, which init containers use before them. Each device is
    /// chosen to hold the largest share that any of them asks for.
    pub fn of_pod(spec: &PodSpec, resource: &str) -> Option<Self> {
        if resource == "cpu" {
            let lasting = spec.containers.iter().filter(|own| own.lasts && own.pinned_cpus > 0);
            let cpus: Vec<u32> = lasting.map(|own| own.pinned_cpus).collect();
            return (!cpus.is_empty()).then(|| Self { cpus, ..Self::default() });
        }
        let (mut lasting, mut passing, mut share) = (0_u32, 0, None);
        for container in &spec.containers {
            let Some(ask) = Self::of_container(container, resource) else { continue };
            if container.lasts {
                lasting = lasting.saturating_add(ask.count);
            } else {
                passing = passing.max(ask.count);
            }
            share = Some(share.map_or(ask.share, |other| covering(other, ask.share)));
        }
        Some(Self { count: lasting.max(passing), share: share?, cpus: Vec::new() })
    }

    /// What it takes of this device.
    pub fn load_on(&self, device: &Device) -> Load {
        let Some(Share { memory, compute }) = self.share.filter(|_| device.size.slots > 1) else {
            return device.size;
        };
        let memory_mib = match memory {
            Memory::Mebibytes(amount) => amount,
            Memory::Part(part) => {
                narrow(i64::from(device.size.memory_mib) * i64::from(part) / i64::from(WHOLE))
            }
        };
        // One that takes all the cores shares with nobody.
        Load { slots: if compute == WHOLE { device.size.slots } else { 1 }, memory_mib, compute }
    }

    /// What it takes of these devices, each given with its free slots.
    pub fn holdings(
        &self,
        pool: &Pool,
        devices: impl Iterator<Item = (usize, u32)>,
    ) -> Vec<Holding> {
        let mut cpus: u32 = self.cpus.iter().sum();
        let hold = |(device, free): (usize, u32)| {
            let slots = cpus.min(free);
            cpus -= slots;
            let load = match self.count {
                0 => Load { slots, ..Load::default() },
                _ => self.load_on(&pool.shape.devices[device]),
            };
            Holding { device: device as u8, load }
        };
        devices.map(hold).collect()
    }
}

/// The least share that holds both. Memory in different units is not comparable, so that takes all.
fn covering(a: Option<Share>, b: Option<Share>) -> Option<Share> {
    let (a, b) = a.zip(b)?;
    let comparable = std::mem::discriminant(&a.memory) == std::mem::discriminant(&b.memory);
    let memory = if comparable { a.memory.max(b.memory) } else { Memory::Part(WHOLE) };
    Some(Share { memory, compute: a.compute.max(b.compute) })
}

impl Pool {
    /// How much the pool has of the resources that size its shares. Nodes do not list them all.
    pub fn share_totals(&self) -> impl Iterator<Item = (&'static str, i64)> {
        let sum = |part: fn(&Load) -> u32| {
            self.shape.devices.iter().map(|device| i64::from(part(&device.size))).sum()
        };
        let totals = [sum(|size| size.memory_mib), sum(|_| 100), sum(|size| size.compute / 10)];
        let names =
            SHARES.iter().filter(|own| own.count == self.resource && self.shape.is_shareable());
        names
            .flat_map(move |names| names.sizes().into_iter().zip(totals))
            .filter(|own| !own.0.is_empty())
    }
}

/// The devices that a pod's annotations rule out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Restriction {
    /// With any of these ids, no other device will do.
    pub only: Vec<Text>,
    /// The ids of devices that will not do.
    pub never: Vec<Text>,
    /// It shares no device with a pod of its own job.
    pub apart: bool,
}

impl Restriction {
    /// What the annotations of HAMi and of Volcano vGPU say.
    pub fn of(pod: &Pod) -> Self {
        let mut restriction = Self::default();
        for (key, value) in pod.meta.annotations.iter() {
            let ids = listed(value).map(Text::from);
            match key {
                "nvidia.com/use-gpuuuid" | "volcano.sh/vgpu-use-gpuuuid" => {
                    restriction.only.extend(ids)
                }
                "nvidia.com/nouse-gpuuuid" | "volcano.sh/vgpu-nouse-gpuuuid" => {
                    restriction.never.extend(ids)
                }
                "volcano.sh/vgpu-podgroup-policy" => restriction.apart = value == "spread",
                _ => {}
            }
        }
        restriction
    }

    /// Whether the device of this id will do.
    pub fn allows(&self, id: &Text) -> bool {
        !self.never.contains(id) && (self.only.is_empty() || self.only.contains(id))
    }
}
