//! Ascend's chips, from node metadata and from its agents' ConfigMaps.

mod configuration;
mod layout;
pub mod switches;

use std::collections::BTreeMap;

use compact_str::format_compact;
use serde::Deserialize;

pub use configuration::{ChipAddress, Configuration};

use super::{
    DeviceSet, Dialect, Holding, MOST_DEVICES, Pool, Records, amount, first_devices, listed,
};
use crate::ingest::manifest::from_json;
use crate::ingest::objects::{HardwareRecord, Node, Pod, Text};

/// The resource of the A5 generation.
pub const A5: &str = "huawei.com/npu";
/// The resources that count whole chips. Each is also the pod annotation that names them.
pub const RESOURCES: [&str; 4] =
    ["huawei.com/Ascend910", A5, "huawei.com/Ascend310", "huawei.com/Ascend310P"];
/// The pod annotation that names the chips which are really mounted.
pub const MOUNTED: &str = "huawei.com/AscendReal";
/// The pod annotation that gives its rank in its job.
pub const RANK: &str = "hccl/rankIndex";
/// The node annotation that names its super pod.
pub const SUPER_POD: &str = "superPodID";
/// The node annotation that names its rack within that.
pub const RACK: &str = "rackID";
const INVENTORY: &str = "baseDeviceInfos";

/// Faults of these levels take a chip out of use, whatever the lists say.
const SEPARATING: [&str; 3] = ["PreSeparateNPU", "SeparateNPU", "ManuallySeparateNPU"];

/// One entry of a node's inventory.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Chip {
    #[serde(rename = "IP")]
    ip: Text,
    #[serde(rename = "SuperDeviceID")]
    super_device_id: Option<u32>,
    #[serde(rename = "DeviceID")]
    logical_id: Option<serde_json::Value>,
    #[serde(rename = "levelList")]
    level_list: Option<serde_json::Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct DeviceInfoCfg {
    device_info: DeviceInfo,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct DeviceInfo {
    device_list: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fault {
    fault_type: Text,
    npu_name: Text,
    fault_level: Text,
}

/// NodeD wraps its status in another object, and the device plugin does not.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Health {
    node_status: Text,
    node_info: Option<Box<Health>>,
}

/// The number that ends a chip's name, such as `Ascend910-4`.
fn chip_number(name: &str) -> Option<usize> {
    name.rsplit_once('-')?.1.parse().ok().filter(|number| *number < MOST_DEVICES)
}

fn chip_set<'a>(mut names: impl Iterator<Item = &'a str>) -> Result<DeviceSet, String> {
    names.try_fold(0, |set, name| {
        chip_number(name)
            .map(|number| set | 1 << number)
            .ok_or(format!("{name:?} is not a chip's name"))
    })
}

fn json<'a, T: Deserialize<'a>>(key: &str, text: &'a str) -> Result<T, String> {
    from_json(text.as_bytes()).map_err(|error| format!("{key}: {error}"))
}

fn inventory(node: &Node) -> Result<Option<BTreeMap<Text, Chip>>, String> {
    node.meta.annotations.get(INVENTORY).map(|text| json(INVENTORY, text)).transpose()
}

/// A node with neither record has no device plugin that takes a choice, so its chips stay a count.
pub(super) fn pool(records: Records) -> Option<Pool> {
    let node = records.node;
    if records.device_info.is_none() && node.meta.annotations.get(INVENTORY).is_none() {
        return None;
    }
    let offered = node.allocatable.iter().filter(|(name, _)| RESOURCES.contains(&name.as_str()));
    let (resource, _) = offered.max_by_key(|(_, count)| *count)?;
    Some(read(records, resource).unwrap_or_else(|why| Pool::broken(resource, Dialect::Ascend, why)))
}

fn read(
    Records { node, device_info, node_info, .. }: Records,
    resource: &str,
) -> Result<Pool, String> {
    let allocatable = amount(&node.allocatable, resource);
    let (chips, lists) =
        (inventory(node)?, device_info.map(|map| Lists::read(map, resource)).transpose()?);
    let present = match (&chips, &lists) {
        (Some(chips), _) => chip_set(chips.keys().map(Text::as_str))?,
        (None, lists) => {
            let (named, broken) =
                lists.as_ref().map_or((0, 0), |own| (own.free | own.out, own.unhealthy));
            let certain = (MOST_DEVICES - named.leading_zeros() as usize).max(allocatable as usize);
            // The node's count may not have dropped yet, so broken chips add no ring or mesh.
            let most = layout::shape(node, resource, certain.min(MOST_DEVICES)).devices.len();
            let with_broken = allocatable.saturating_add(broken.count_ones().into()) as usize;
            first_devices(with_broken.min(most).max(certain))
        }
    };
    if lists.is_none() && allocatable < present.count_ones().into() {
        return Err(
            "some of its chips are not allocatable, and no device-info ConfigMap says which".into(),
        );
    }
    let shape = layout::shape(node, resource, MOST_DEVICES - present.leading_zeros() as usize);
    let prefix = resource.trim_start_matches("huawei.com/");
    let ids: Vec<Text> =
        (0..shape.devices.len()).map(|number| format_compact!("{prefix}-{number}")).collect();
    let mut pool = Pool::new(resource, Dialect::Ascend, shape, ids);
    if layout::chip_name(node).starts_with("Ascend950") {
        let alias = |id: &Text| {
            let logical = chips.as_ref()?.get(id)?.logical_id.as_ref()?;
            Some(format_compact!("{prefix}-{}", logical.to_string().trim_matches('"')))
        };
        pool.extras.aliases =
            pool.ids.iter().map(|id| alias(id).unwrap_or_else(|| id.clone())).collect();
    }
    let is_down = is_down(node_info, "NodeInfo")? || is_down(device_info, "SwitchInfoCfg")?;
    pool.healthy = if is_down { 0 } else { present };
    if let Some(lists) = lists {
        pool.healthy &= !lists.out;
        pool.connected &= !lists.disconnected;
        pool.extras.listed_free = Some(lists.free);
    }
    Ok(pool)
}

/// What a device-info ConfigMap says of the chips.
struct Lists {
    free: DeviceSet,
    unhealthy: DeviceSet,
    /// Those, and the ones that recover or are set apart.
    out: DeviceSet,
    disconnected: DeviceSet,
}

impl Lists {
    fn read(map: &HardwareRecord, resource: &str) -> Result<Self, String> {
        Self::of_data(map, resource).map_err(|why| format!("ConfigMap {}: {why}", map.meta.name))
    }

    fn of_data(map: &HardwareRecord, resource: &str) -> Result<Self, String> {
        const KEY: &str = "DeviceInfoCfg";
        let text = map.data.get(KEY).ok_or(format!("it has no key {KEY}"))?;
        let lists = json::<DeviceInfoCfg>(KEY, text)?.device_info.device_list;
        let text =
            |suffix: &str| lists.get(&format!("{resource}{suffix}")).map_or("", String::as_str);
        let faults: Option<Vec<Fault>> = match text("-Fault").trim() {
            "" => None,
            faults => json("its list of faults", faults)?,
        };
        let separated = faults.iter().flatten().filter(|fault| {
            fault.fault_type != "CardNetworkUnhealthy"
                && SEPARATING.contains(&fault.fault_level.as_str())
        });
        let out = (listed(text("-Recovering")))
            .chain(listed(map.data.get("ManuallySeparateNPU").unwrap_or("")))
            .chain(separated.map(|fault| fault.npu_name.as_str()));
        let unhealthy = chip_set(listed(text("-Unhealthy")))?;
        Ok(Self {
            free: chip_set(listed(text("")))?,
            unhealthy,
            out: unhealthy | chip_set(out)?,
            disconnected: chip_set(listed(text("-NetworkUnhealthy")))?,
        })
    }
}

fn is_down(map: Option<&HardwareRecord>, key: &str) -> Result<bool, String> {
    let text = map.and_then(|map| map.data.get(key)).filter(|text| !text.trim().is_empty());
    let Some(health) = text.map(|text| json::<Health>(key, text)).transpose()? else {
        return Ok(false);
    };
    let status = health.node_info.map_or(health.node_status, |inner| inner.node_status);
    Ok(["unhealthy", "preseparate"].contains(&status.to_ascii_lowercase().as_str()))
}

pub(super) fn held_by(pool: &Pool, pod: &Pod) -> Option<Vec<Holding>> {
    let annotations = &pod.meta.annotations;
    let (names, list) = match annotations.get(MOUNTED).filter(|list| !list.is_empty()) {
        Some(list) => (&pool.ids, list),
        None if pool.extras.aliases.is_empty() => (&pool.ids, annotations.get(&pool.resource)?),
        None => (&pool.extras.aliases, annotations.get(&pool.resource)?),
    };
    listed(list).map(|name| Some(pool.whole(names.iter().position(|own| own == name)?))).collect()
}
