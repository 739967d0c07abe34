//! The annotations that describe any vendor's devices, and a pod's part of them.

use serde::{Deserialize, Serialize};

use super::{Device, DeviceGroup, Dialect, Holding, Load, Pool, Shape, check_ids, groups_by};
use crate::ingest::manifest::from_json;
use crate::ingest::objects::{Node, Pod, Text};

/// On a node: a list of [`PoolRecord`]s.
pub const POOLS: &str = "scoria.sh/device-pools";
/// On a pod: a list of [`Assignment`]s.
pub const DEVICES: &str = "scoria.sh/devices";

/// One pool of a node.
#[derive(Debug, Default, Deserialize, Serialize, PartialEq)]
#[serde(deny_unknown_fields)]
pub struct PoolRecord {
    /// The resource that counts the devices.
    pub resource: Text,
    /// The devices' model.
    #[serde(default, skip_serializing_if = "Text::is_empty")]
    pub model: Text,
    /// A name for the layout, which plugins are shown.
    #[serde(default, skip_serializing_if = "Text::is_empty")]
    pub profile: Text,
    /// The node mounts the devices that a pod's annotation names.
    #[serde(default)]
    pub honoured: bool,
    /// The devices.
    pub devices: Vec<DeviceRecord>,
    /// Devices that belong together.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<GroupRecord>,
    /// A row of scores for each device.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub links: Vec<Vec<u16>>,
}

/// One device.
#[derive(Debug, Default, Deserialize, Serialize, PartialEq)]
#[serde(deny_unknown_fields)]
pub struct DeviceRecord {
    /// What the node calls it.
    pub id: Text,
    /// Its NUMA node.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub numa: Option<usize>,
    /// True if it is left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub healthy: Option<bool>,
}

/// A ring, a mesh or the like.
#[derive(Debug, Deserialize, Serialize, PartialEq)]
#[serde(deny_unknown_fields)]
pub struct GroupRecord {
    /// Any word.
    pub kind: Text,
    /// The ids of its devices.
    pub members: Vec<Text>,
}

/// A pod's devices of one pool.
#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Assignment {
    /// The pool's resource.
    pub resource: Text,
    /// The devices' ids.
    pub devices: Vec<Text>,
    /// For NUMA nodes, how many CPUs of each.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cpus: Vec<u32>,
    /// The node makes its own choice, and this is what the scheduler expects it to be.
    pub prediction: bool,
    /// What the plugins said of the choice.
    #[serde(skip_serializing_if = "std::collections::BTreeMap::is_empty")]
    pub attributes: std::collections::BTreeMap<String, String>,
}

pub(super) fn pools(node: &Node) -> Vec<Pool> {
    let Some(text) = node.meta.annotations.get(POOLS) else { return Vec::new() };
    let broken = |resource: &str, why: &str| {
        Pool::broken(resource, Dialect::Neutral { honoured: false }, format!("{POOLS}: {why}"))
    };
    match from_json::<Vec<PoolRecord>>(text.as_bytes()) {
        Ok(records) => {
            let pool = |record: &PoolRecord| {
                record.pool().unwrap_or_else(|why| broken(&record.resource, &why))
            };
            records.iter().map(pool).collect()
        }
        // It is not known which devices it was meant for.
        Err(error) => {
            let extended = node.allocatable.iter().filter(|(name, _)| name.contains('/'));
            extended.map(|(name, _)| broken(name, &error.to_string())).collect()
        }
    }
}

impl PoolRecord {
    /// The pool, or what is wrong with the record.
    pub fn pool(&self) -> Result<Pool, String> {
        let ids: Vec<Text> = self.devices.iter().map(|device| device.id.clone()).collect();
        check_ids(&ids)?;
        if !self.resource.contains('/') {
            return Err(format!("{:?} is not a resource such as example.com/npu", self.resource));
        }
        let links = &self.links;
        let is_square = links.len() == ids.len() && links.iter().all(|row| row.len() == ids.len());
        let mirrors = |a: usize| (0..a).all(|b| links[a][b] == links[b][a]);
        if !(links.is_empty() || is_square && (0..ids.len()).all(mirrors)) {
            return Err(
                "links must be symmetric, with one row and one column for each device".into()
            );
        }
        let mut groups = Vec::new();
        for GroupRecord { kind, members } in
            self.groups.iter().filter(|own| !own.members.is_empty())
        {
            let members = members.iter().try_fold(0, |set, id| {
                let index = ids.iter().position(|own| own == id);
                index
                    .map(|index| set | 1 << index)
                    .ok_or(format!("a group names no device: {id:?}"))
            })?;
            groups.push(DeviceGroup { kind: kind.clone(), members });
        }
        groups.extend(groups_by("numa", self.devices.iter().map(|device| device.numa)));
        let shape = Shape {
            profile: self.profile.clone(),
            devices: vec![Device::unshared(&self.model); ids.len()],
            groups,
            links: links.concat(),
        };
        let health = self.devices.iter().rev().map(|device| device.healthy != Some(false));
        let healthy = health.fold(0, |set, healthy| set << 1 | u64::from(healthy));
        let dialect = Dialect::Neutral { honoured: self.honoured };
        Ok(Pool { healthy, ..Pool::new(&self.resource, dialect, shape, ids) })
    }
}

pub(super) fn held_by(pool: &Pool, pod: &Pod) -> Option<Vec<Holding>> {
    let all: Vec<Assignment> = serde_json::from_str(pod.meta.annotations.get(DEVICES)?).ok()?;
    let own = all.into_iter().find(|own| own.resource == pool.resource)?;
    let holding = |(at, id): (usize, &Text)| {
        let whole = pool.whole(pool.index_of(id)?);
        let part = |&slots| Holding { load: Load { slots, ..Load::default() }, ..whole };
        Some(own.cpus.get(at).filter(|_| pool.dialect == Dialect::Numa).map_or(whole, part))
    };
    own.devices.iter().enumerate().map(holding).collect()
}
