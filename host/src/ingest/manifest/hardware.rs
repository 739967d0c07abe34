//! HyperNodes, label trees, NUMA layouts and Ascend's ConfigMaps.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::Manifest;
use super::error::{FieldError, require};
use super::fields::{Scalar, Section, Sections, entries};
use super::meta::ObjectMeta;
use super::selector::Selector;
use crate::ingest::objects::{
    HardwareRecord, HyperNode, LabelTree, MemberSelector, Numatopology, Text, TextMap, TreeOwner,
};

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct RecordManifest {
    metadata: Section<ObjectMeta>,
    data: TextMap,
}

impl RecordManifest {
    pub fn into_record(self) -> Result<HardwareRecord, FieldError> {
        Ok(HardwareRecord { meta: self.metadata.0.into_meta(true)?, data: self.data })
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct HyperNodeSpec {
    tier: Option<u32>,
    tier_name: Scalar,
    members: Sections<Member>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Member {
    r#type: Scalar,
    selector: Section<MemberFields>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct MemberFields {
    exact_match: Option<Section<Match>>,
    regex_match: Option<Section<Match>>,
    label_match: Option<Section<Selector>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Match {
    name: Scalar,
    pattern: Scalar,
}

impl MemberFields {
    fn convert(&self) -> Result<MemberSelector, FieldError> {
        match (&self.exact_match, &self.regex_match, &self.label_match) {
            (Some(exact), None, None) => {
                Ok(MemberSelector::Exact(exact.name.required("selector.exactMatch.name")?))
            }
            (None, Some(regex), None) => {
                const FIELD: &str = "selector.regexMatch.pattern";
                let pattern = regex.pattern.required(FIELD)?;
                regex_lite::Regex::new(&pattern)
                    .map_err(|error| FieldError::new(FIELD, error.to_string()))?;
                Ok(MemberSelector::Pattern(pattern))
            }
            (None, None, Some(labels)) => {
                Ok(MemberSelector::Labels(labels.convert("selector.labelMatch")?))
            }
            _ => Err(FieldError::new(
                "selector",
                "must have exactly one of exactMatch, regexMatch and labelMatch",
            )),
        }
    }
}

impl Manifest<HyperNodeSpec, IgnoredAny> {
    pub(super) fn into_hyper_node(self) -> Result<HyperNode, FieldError> {
        let spec = self.spec.0;
        let mut hyper_node = HyperNode {
            meta: self.metadata.0.into_meta(false)?,
            tier: spec.tier.ok_or_else(|| FieldError::new("spec.tier", "is required"))?,
            tier_name: spec.tier_name.0,
            ..HyperNode::default()
        };
        spec.members.convert("spec.members", |member| {
            let is_node = member.r#type.one_of("type", &[("Node", true), ("HyperNode", false)])?;
            let list = if is_node { &mut hyper_node.nodes } else { &mut hyper_node.children };
            member.selector.convert().map(|selector| list.push(selector))
        })?;
        Ok(hyper_node)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct LabelTreeSpec {
    levels: Sections<Level>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Level {
    node_label: Scalar,
}

impl Manifest<LabelTreeSpec, IgnoredAny> {
    pub(super) fn into_label_tree(self, owner: TreeOwner) -> Result<LabelTree, FieldError> {
        let levels = &self.spec.levels;
        require((1..=16).contains(&levels.len()), "spec.levels", "must have 1 to 16 entries")?;
        let levels =
            levels.convert("spec.levels", |level| level.node_label.required("nodeLabel"))?;
        Ok(LabelTree { meta: self.metadata.0.into_meta(false)?, owner, levels })
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct NumaSpec {
    policies: TextMap,
    #[serde(deserialize_with = "entries")]
    cpu_detail: Vec<(Text, Section<CpuPlace>)>,
    numares: Section<NumaResources>,
    pod_allocations: Sections<PodAllocation>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct CpuPlace {
    numa: u32,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NumaResources {
    cpu: Section<NumaResource>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NumaResource {
    allocatable: Scalar,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PodAllocation {
    namespace: Scalar,
    name: Scalar,
    container_allocations: Sections<ContainerAllocation>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ContainerAllocation {
    allocations: TextMap,
}

impl Manifest<NumaSpec, IgnoredAny> {
    pub(super) fn into_numa(self) -> Result<Numatopology, FieldError> {
        let spec = self.spec.0;
        let policy = |key| spec.policies.get(key).unwrap_or("none").into();
        let pinned = spec.pod_allocations.iter().flat_map(|pod| {
            let cpus =
                pod.container_allocations.iter().filter_map(|own| own.allocations.get("cpu"));
            cpus.map(|cpus| [pod.namespace.0.clone(), pod.name.0.clone(), cpus.into()])
        });
        Ok(Numatopology {
            meta: self.metadata.0.into_meta(false)?,
            cpu_policy: policy("CPUManagerPolicy"),
            topology_policy: policy("TopologyManagerPolicy"),
            cpus: spec.cpu_detail.iter().map(|(id, place)| (id.clone(), place.numa)).collect(),
            free: spec.numares.cpu.allocatable.0.clone(),
            pinned: pinned.collect(),
        })
    }
}
