//! One model of a node's devices, read from each vendor's records. `docs/topology.md` lists them.

pub mod ascend;
mod ask;
mod counted;
pub mod neutral;
mod numa;
pub mod shared_gpus;
pub mod smi;

use std::sync::Arc;

pub use ask::{Ask, Memory, Restriction, Share, is_share_of_a_device};

use super::objects::{HardwareRecord, Node, Numatopology, Pod, PodSpec, Text};

/// Bit `i` is device `i` of one pool.
pub type DeviceSet = u64;

/// As many as a [`DeviceSet`] holds.
pub const MOST_DEVICES: usize = DeviceSet::BITS as usize;
/// How many pools one node may have.
pub const MOST_POOLS: usize = 4;
/// One device, in the thousandths that shares are counted in.
pub const WHOLE: u32 = 1000;

/// The set of the first `count` devices.
pub fn first_devices(count: usize) -> DeviceSet {
    DeviceSet::MAX.unbounded_shr(MOST_DEVICES.saturating_sub(count) as u32)
}

/// Whether a resource counts GPUs, or accelerators like them.
pub fn is_gpu(resource: &str) -> bool {
    let ascend = resource.strip_prefix("huawei.com/Ascend");
    ["/gpu", "/npu", "/tpu"].iter().any(|end| resource.ends_with(end))
        || ascend.is_some_and(|model| !model.contains('-'))
        || [shared_gpus::VGPU, shared_gpus::INDEXED].contains(&resource)
}

/// How many of those a pod requests. One that it shares counts too.
pub fn gpus_in(spec: &PodSpec) -> u64 {
    let counts = spec.requests.iter().filter(|(name, _)| is_gpu(name));
    counts.fold(0, |sum, (_, count)| sum.saturating_add(count.unsigned_abs()))
}

/// Whose records a pool comes from, and so how a choice is told to the node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// Only a count is known, so no choice is written.
    Counted,
    /// `scoria.sh/device-pools`.
    Neutral {
        /// The node mounts what `scoria.sh/devices` names.
        honoured: bool,
    },
    /// Ascend's device plugin.
    Ascend,
    /// HAMi's device plugin.
    Hami,
    /// Volcano's vGPU device plugin.
    Vgpu,
    /// Volcano's older device plugin, for `gpu-number` and `gpu-memory`.
    Indexed,
    /// NUMA nodes, whose slots are CPUs.
    Numa,
}

impl Dialect {
    /// Whether the node mounts the devices that the scheduler chose. If not, a choice is a prediction.
    pub fn is_honoured(self) -> bool {
        !matches!(self, Self::Counted | Self::Numa | Self::Neutral { honoured: false })
    }
}

/// So much of one device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Load {
    /// How many pods may share it; for a NUMA node, CPUs.
    pub slots: u32,
    /// 0 if it is not known.
    pub memory_mib: u32,
    /// Thousandths of the device.
    pub compute: u32,
}

/// What one device is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Device {
    /// Empty if it is not known.
    pub model: Text,
    /// All that it has.
    pub size: Load,
}

impl Device {
    /// A device that one pod takes whole.
    fn unshared(model: &str) -> Self {
        Self { model: model.into(), size: Load { slots: 1, memory_mib: 0, compute: WHOLE } }
    }
}

/// Devices that belong together.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DeviceGroup {
    /// Such as `ring`, `mesh`, `module`, `card` or `numa`.
    pub kind: Text,
    /// At least one.
    pub members: DeviceSet,
}

/// The layout that identical nodes share.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Shape {
    /// A name for the layout, or empty.
    pub profile: Text,
    /// At most [`MOST_DEVICES`].
    pub devices: Vec<Device>,
    /// They may nest or overlap.
    pub groups: Vec<DeviceGroup>,
    /// A score for each pair, row by row, higher for a faster link. Empty if they are not known.
    pub links: Vec<u16>,
}

impl Shape {
    /// Whether several pods can use one device.
    pub fn is_shareable(&self) -> bool {
        self.devices.iter().any(|device| device.size.slots > 1)
    }
}

/// One group of a kind for each distinct key, in order of key. `keys` has one entry per device.
fn groups_by(kind: &str, keys: impl IntoIterator<Item = Option<usize>>) -> Vec<DeviceGroup> {
    let mut groups = std::collections::BTreeMap::<usize, DeviceSet>::new();
    for (index, key) in keys.into_iter().enumerate() {
        key.into_iter().for_each(|key| *groups.entry(key).or_default() |= 1 << index);
    }
    groups.into_values().map(|members| DeviceGroup { kind: kind.into(), members }).collect()
}

/// What a pod has of one device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Holding {
    /// The device's index in its pool.
    pub device: u8,
    /// How much of it.
    pub load: Load,
}

/// One node's devices of one resource.
#[derive(Clone, Debug, PartialEq)]
pub struct Pool {
    /// The resource that counts them.
    pub resource: Text,
    /// Where it comes from.
    pub dialect: Dialect,
    /// Their layout.
    pub shape: Arc<Shape>,
    /// What the node calls each device.
    pub ids: Vec<Text>,
    /// Those that may be handed out.
    pub healthy: DeviceSet,
    /// Those whose network port works.
    pub connected: DeviceSet,
    /// What is wrong with the record. The pool then has no devices.
    pub problem: Option<Arc<str>>,
    /// What only some dialects have.
    pub extras: Box<Extras>,
}

/// What only some dialects know of a pool.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Extras {
    /// What a scheduler must call each device, if that is not its id.
    pub aliases: Vec<Text>,
    /// The node's own list of free devices. It lags, so it counts only for pods that name no devices.
    pub listed_free: Option<DeviceSet>,
    /// By device, the slots that are taken by no pod that the record names.
    pub taken: Vec<u32>,
    /// What the record itself says that pods have, by namespace and name.
    pub reported: Vec<(Text, Text, Holding)>,
}

/// All that describes one node's devices.
#[derive(Clone, Copy)]
pub struct Records<'a> {
    /// The node.
    pub node: &'a Node,
    /// Its device-info ConfigMap.
    pub device_info: Option<&'a HardwareRecord>,
    /// Its node-info ConfigMap.
    pub node_info: Option<&'a HardwareRecord>,
    /// Its Numatopology.
    pub numa: Option<&'a Numatopology>,
}

impl Records<'_> {
    /// The node's pools. For each resource, the first source that knows it counts.
    pub fn pools(self) -> Vec<Pool> {
        let all = (ascend::pool(self).into_iter())
            .chain(shared_gpus::pools(self.node))
            .chain(neutral::pools(self.node))
            .chain(self.numa.map(numa::pool))
            .chain(counted::pools(self.node));
        let mut pools: Vec<Pool> = Vec::new();
        for pool in all {
            if pools.iter().all(|own| own.resource != pool.resource) {
                pools.push(pool);
            }
        }
        for pool in pools.iter_mut().skip(MOST_POOLS) {
            let problem =
                format!("a node may have {MOST_POOLS} pools of devices, and this is one more");
            *pool = Pool::broken(&pool.resource.clone(), pool.dialect, problem);
        }
        pools
    }
}

impl Pool {
    /// A pool whose devices are all healthy.
    fn new(resource: &str, dialect: Dialect, shape: Shape, ids: Vec<Text>) -> Self {
        let all = first_devices(shape.devices.len());
        Self {
            resource: resource.into(),
            dialect,
            shape: Arc::new(shape),
            ids,
            healthy: all,
            connected: all,
            problem: None,
            extras: Box::default(),
        }
    }

    fn broken(resource: &str, dialect: Dialect, problem: String) -> Self {
        Self {
            problem: Some(problem.into()),
            ..Self::new(resource, dialect, Shape::default(), Vec::new())
        }
    }

    /// The index of the device that the node calls `id`.
    pub fn index_of(&self, id: &str) -> Option<usize> {
        self.ids.iter().position(|own| own == id)
    }

    /// The devices that a pod's annotations say it has. Empty if they say nothing that can be used.
    pub fn held_by(&self, pod: &Pod) -> Vec<Holding> {
        let held = match self.dialect {
            Dialect::Counted => None,
            Dialect::Ascend => ascend::held_by(self, pod),
            Dialect::Hami | Dialect::Vgpu | Dialect::Indexed => shared_gpus::held_by(self, pod),
            Dialect::Neutral { .. } | Dialect::Numa => neutral::held_by(self, pod),
        };
        held.unwrap_or_default()
    }

    fn whole(&self, device: usize) -> Holding {
        Holding { device: device as u8, load: self.shape.devices[device].size }
    }
}

/// The ids of a pool's devices must be distinct, and few enough.
fn check_ids(ids: &[Text]) -> Result<(), String> {
    if ids.len() > MOST_DEVICES {
        return Err(format!("it lists more than {MOST_DEVICES} devices"));
    }
    match ids.iter().enumerate().find(|(at, id)| id.is_empty() || ids[..*at].contains(id)) {
        Some((_, id)) => Err(format!("the device id {id:?} is empty or repeated")),
        None => Ok(()),
    }
}

fn numbered(count: usize) -> Vec<Text> {
    (0..count).map(|index| compact_str::format_compact!("{index}")).collect()
}

/// The entries of a list with commas.
fn listed(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(str::trim).filter(|entry| !entry.is_empty())
}

fn amount(quantities: &[(Text, i64)], resource: &str) -> i64 {
    quantities.iter().find(|(name, _)| name == resource).map_or(0, |(_, amount)| *amount)
}
