//! The annotation that gives the addresses of a pod's chips, from which rank tables are built.

use compact_str::ToCompactString;
use serde::{Deserialize, Serialize};

use super::{A5, MOUNTED, RACK, RESOURCES, SUPER_POD, chip_number, inventory, layout};
use crate::ingest::devices::listed;
use crate::ingest::objects::{Node, Pod, Text};

/// A pod's chips, and where they are.
#[derive(Clone, Debug, Default, Deserialize, Serialize, PartialEq)]
#[serde(default)]
pub struct Configuration {
    /// The pod's name.
    pub pod_name: Text,
    /// The pod's UID.
    pub server_id: Text,
    /// The node's address.
    pub server_ip: Text,
    /// The same.
    pub host_ip: Text,
    /// -1 outside a super pod.
    pub super_pod_id: i64,
    /// 0 unless the node names its rack.
    pub rack_id: i64,
    /// The node's place in its super pod.
    pub server_index: Text,
    /// In ascending order of id.
    pub devices: Vec<ChipAddress>,
}

/// One chip.
#[derive(Clone, Debug, Default, Deserialize, Serialize, PartialEq)]
#[serde(default)]
pub struct ChipAddress {
    /// Its number on the node.
    pub device_id: Text,
    /// `-1` if it is not known.
    pub device_ip: Text,
    /// Its number in the super pod.
    #[serde(skip_serializing_if = "Text::is_empty")]
    pub super_device_id: Text,
    /// For A5, its addresses in each layer of the network.
    #[serde(rename = "levelList", skip_serializing_if = "Option::is_none")]
    pub level_list: Option<serde_json::Value>,
}

impl Configuration {
    /// The annotation that holds it, for chips of this resource.
    pub fn key(resource: &str) -> &'static str {
        match resource {
            A5 => "ascend.kubectl.kubernetes.io/ascend-npu-configuration",
            _ => "ascend.kubectl.kubernetes.io/ascend-910-configuration",
        }
    }

    /// The pod's own annotation if it has one, else what its list of chips and its node give.
    pub fn of(pod: &Pod, node: Option<&Node>) -> Option<Self> {
        let annotation = |key| pod.meta.annotations.get(key).filter(|text| !text.is_empty());
        let written = RESOURCES[..2].iter().find_map(|resource| annotation(Self::key(resource)));
        written.and_then(|text| serde_json::from_str(text).ok()).or_else(|| {
            let (node, mounted) = (node?, annotation(MOUNTED));
            let chips = listed(mounted.or_else(|| RESOURCES.into_iter().find_map(annotation))?);
            if mounted.is_some() || !layout::chip_name(node).starts_with("Ascend950") {
                return Self::of_chips(pod, node, chips);
            }
            let inventory = inventory(node).ok()??;
            let physical = chips.map(|chip| {
                let is_it = |id: &serde_json::Value| {
                    id.to_string().trim_matches('"').parse().ok() == chip_number(chip)
                };
                let found =
                    inventory.iter().find(|(_, own)| own.logical_id.as_ref().is_some_and(is_it));
                found.map_or(chip, |(name, _)| name)
            });
            Self::of_chips(pod, node, physical)
        })
    }

    /// The configuration of a pod that has the chips of these physical names.
    pub fn of_chips<'a>(
        pod: &Pod,
        node: &Node,
        chips: impl Iterator<Item = &'a str>,
    ) -> Option<Self> {
        let mut inventory = inventory(node).ok()?.unwrap_or_default();
        let mut chips: Vec<(usize, &str)> =
            chips.map(|name| Some((chip_number(name)?, name))).collect::<Option<_>>()?;
        chips.sort_unstable();
        let address = |(number, name): (usize, &str)| {
            let chip = inventory.remove(name).unwrap_or_default();
            ChipAddress {
                device_id: number.to_compact_string(),
                device_ip: if chip.ip.is_empty() { "-1".into() } else { chip.ip },
                super_device_id: chip
                    .super_device_id
                    .map(|id| id.to_compact_string())
                    .unwrap_or_default(),
                level_list: chip.level_list,
            }
        };
        let number = |key| node.meta.annotations.get(key)?.parse().ok();
        Some(Self {
            pod_name: pod.meta.name.clone(),
            server_id: pod.meta.uid.clone(),
            server_ip: node.internal_ip.clone(),
            host_ip: node.internal_ip.clone(),
            super_pod_id: number(SUPER_POD).unwrap_or(-1),
            rack_id: number(RACK).unwrap_or(0),
            server_index: node.meta.annotations.get("serverIndex").unwrap_or("").into(),
            devices: chips.into_iter().map(address).collect(),
        })
    }

    /// Whether the node lists its chips' addresses.
    pub fn is_known_for(node: &Node) -> bool {
        node.meta.annotations.get(super::INVENTORY).is_some()
    }
}
