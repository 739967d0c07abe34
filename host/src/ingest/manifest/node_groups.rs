//! What a Queue says of node groups.

use serde::Deserialize;

use super::fields::{List, Scalar, Section, entries};
use super::from_json;
use super::quantity::ResourceList;
use crate::ingest::objects::{Meta, NodeGroups, Text};

const LIMITS: &str = "volcano.sh/nodegroup-resource-limits";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct QueueAffinity {
    node_group_affinity: Section<Groups>,
    node_group_anti_affinity: Section<Groups>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Groups {
    #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
    required: List<Scalar>,
    #[serde(rename = "preferredDuringSchedulingIgnoredDuringExecution")]
    preferred: List<Scalar>,
}

#[derive(Default, Deserialize)]
#[serde(transparent)]
struct Limits(#[serde(deserialize_with = "entries")] Vec<(Text, ResourceList)>);

impl QueueAffinity {
    pub fn node_groups(&self, queue: &Meta) -> NodeGroups {
        let lists = |groups: &Groups| [groups.required.texts(), groups.preferred.texts()];
        let json = queue.annotations.get(LIMITS).filter(|json| !json.trim().is_empty());
        let limits = json.map_or(Ok(Limits::default()), |json| from_json(json.as_bytes()));
        let limits_error = limits.as_ref().err().map(ToString::to_string);
        let limits = limits.unwrap_or_default().0.into_iter();
        NodeGroups {
            affinity: lists(&self.node_group_affinity),
            anti_affinity: lists(&self.node_group_anti_affinity),
            limits: limits.map(|(group, limits)| (group, limits.rounded())).collect(),
            limits_error,
        }
    }
}
