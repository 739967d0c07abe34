//! Volcano's PodGroups and Queues.

use serde::Deserialize;

use super::Manifest;
use super::error::{FieldError, require};
use super::fields::{Scalar, Section, Sections, Switch, entries};
use super::node_groups::QueueAffinity;
use super::quantity::{ResourceList, is_quota_name};
use crate::ingest::objects::{GroupPhase, PodGroup, Queue, Text};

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

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Topology {
    mode: Scalar,
    highest_tier_allowed: Option<i64>,
    highest_tier_name: Scalar,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct SubGroup {
    network_topology: Section<Topology>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct GroupStatus {
    phase: Scalar,
}

impl Topology {
    fn is_hard_limit(&self) -> Result<bool, FieldError> {
        let modes = [("", true), ("hard", true), ("soft", false)];
        let has_tier = self.highest_tier_allowed.is_some() || !self.highest_tier_name.is_empty();
        Ok(self.mode.one_of("networkTopology.mode", &modes)? && has_tier)
    }
}

impl Manifest<GroupSpec, GroupStatus> {
    pub(super) fn into_group(self) -> Result<PodGroup, FieldError> {
        let meta = self.metadata.0.into_meta(true)?;
        let spec = self.spec.0;
        let own_limit = spec.network_topology.is_hard_limit().map_err(|e| e.within("spec"))?;
        let sub_limits = (spec.sub_group_policy)
            .convert("spec.subGroupPolicy", |group| group.network_topology.is_hard_limit())?;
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
            has_topology_limit: own_limit || sub_limits.contains(&true),
            has_sub_groups: !sub_limits.is_empty(),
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
