//! Volcano's PodGroups and Queues.

use serde::Deserialize;

use super::Manifest;
use super::error::{FieldError, require};
use super::fields::{List, Scalar, Section, Sections, Switch, entries};
use super::node_groups::QueueAffinity;
use super::quantity::{ResourceList, is_quota_name};
use super::selector::Selector;
use crate::ingest::objects::{GroupPhase, PodGroup, Queue, SubGroupPolicy, Text, TopologyLimit};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct GroupSpec {
    queue: Scalar,
    priority_class_name: Scalar,
    min_member: Option<i32>,
    #[serde(deserialize_with = "entries")]
    min_task_member: Vec<(Text, Option<i32>)>,
    min_resources: Option<ResourceList>,
    network_topology: Section<Topology>,
    sub_group_policy: Sections<SubGroup>,
}

/// A `networkTopology`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Topology {
    mode: Scalar,
    highest_tier_allowed: Option<i32>,
    highest_tier_name: Scalar,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct SubGroup {
    name: Scalar,
    label_selector: Section<Selector>,
    match_label_keys: List<Scalar>,
    sub_group_size: Option<i32>,
    min_sub_groups: Option<i32>,
    network_topology: Section<Topology>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct GroupStatus {
    phase: Scalar,
}

impl Topology {
    /// Errors' paths start with `networkTopology`.
    pub fn limit(&self) -> Result<Option<TopologyLimit>, FieldError> {
        let modes = [("", true), ("hard", true), ("soft", false)];
        let hard = self.mode.one_of("networkTopology.mode", &modes)?;
        let tier = self.highest_tier_allowed;
        let tier = tier.map(|_| count(tier, "networkTopology.highestTierAllowed")).transpose()?;
        Ok(TopologyLimit::new(hard, tier, &self.highest_tier_name))
    }
}

impl SubGroup {
    fn policy(&self) -> Result<SubGroupPolicy, FieldError> {
        Ok(SubGroupPolicy {
            name: self.name.0.clone(),
            selector: self.label_selector.convert("labelSelector")?,
            keys: self.match_label_keys.texts(),
            size: count(self.sub_group_size, "subGroupSize")?.max(1),
            minimum: count(self.min_sub_groups, "minSubGroups")?,
            topology: self.network_topology.limit()?,
        })
    }
}

impl Manifest<GroupSpec, GroupStatus> {
    pub(super) fn into_group(self) -> Result<PodGroup, FieldError> {
        let meta = self.metadata.0.into_meta(true)?;
        let spec = self.spec.0;
        let topology = spec.network_topology.limit().map_err(|error| error.within("spec"))?;
        let sub_groups =
            spec.sub_group_policy.convert("spec.subGroupPolicy", |own| own.policy())?;
        let minimums = spec.min_task_member.into_iter().map(|(role, minimum)| {
            count(minimum, &format!("spec.minTaskMember.{role}")).map(|minimum| (role, minimum))
        });
        let phases = [
            ("", GroupPhase::Pending),
            ("Pending", GroupPhase::Pending),
            ("Inqueue", GroupPhase::Inqueue),
            ("Running", GroupPhase::Running),
            ("Unknown", GroupPhase::Unknown),
            ("Completed", GroupPhase::Completed),
        ];
        Ok(PodGroup {
            meta,
            queue: spec.queue.0,
            priority_class: spec.priority_class_name.0,
            min_member: count(spec.min_member, "spec.minMember")?,
            min_task_member: minimums.collect::<Result<_, _>>()?,
            min_quota: spec
                .min_resources
                .iter()
                .flat_map(|resources| resources.for_quota())
                .filter(|(name, _)| is_quota_name(name))
                .collect(),
            min_resources: spec.min_resources.map(|resources| resources.rounded()),
            topology,
            sub_groups,
            phase: self.status.phase.one_of("status.phase", &phases)?,
        })
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct QueueSpec {
    weight: Option<i32>,
    priority: Option<i32>,
    reclaimable: Option<Switch>,
    parent: Scalar,
    capability: ResourceList,
    guarantee: Section<Guarantee>,
    deserved: ResourceList,
    affinity: Section<QueueAffinity>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Guarantee {
    resource: ResourceList,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct QueueStatus {
    state: Scalar,
}

impl Manifest<QueueSpec, QueueStatus> {
    pub(super) fn into_queue(self) -> Result<Queue, FieldError> {
        let spec = self.spec.0;
        let mut capability = spec.capability.rounded();
        capability.retain(|(name, limit)| *limit > 0 || !matches!(&**name, "cpu" | "memory"));
        let states =
            [("", true), ("Open", true), ("Closed", false), ("Closing", false), ("Unknown", false)];
        let meta = self.metadata.0.into_meta(false)?;
        Ok(Queue {
            node_groups: Box::new(spec.affinity.node_groups(&meta)),
            meta,
            weight: count(spec.weight, "spec.weight")?.max(1),
            priority: spec.priority.unwrap_or(0),
            open: self.status.state.one_of("status.state", &states)?,
            reclaimable: spec.reclaimable.is_none_or(|switch| switch.0),
            parent: if spec.parent.0 == "root" { Text::default() } else { spec.parent.0 },
            capability,
            guarantee: spec.guarantee.resource.rounded(),
            deserved: spec.deserved.rounded(),
        })
    }
}

fn count(value: Option<i32>, field: &str) -> Result<u32, FieldError> {
    let value = value.unwrap_or(0);
    require(value >= 0, field, "must not be negative").map(|()| value.unsigned_abs())
}
