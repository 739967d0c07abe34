//! What a job asks of the network: its limit, its sub-groups and the order of its ranks.

use std::collections::BTreeMap;

use super::{HYPER_NODES, LABELS};
use crate::ingest::objects::{LabelTree, TextMap, TopologyLimit};
use crate::snapshot::{JobId, NodeId, PodEntry, PodId, Snapshot, Standing};

/// The annotations that name a node label, and whether the limit is hard. A hard one wins.
const BY_LABEL: [(&str, bool); 4] = [
    ("kai.scheduler/topology-required-placement", true),
    ("kueue.x-k8s.io/podset-required-topology", true),
    ("kai.scheduler/topology-preferred-placement", false),
    ("kueue.x-k8s.io/podset-preferred-topology", false),
];

/// How far apart pods may lie, and in which tree.
#[derive(Debug)]
pub struct Limit {
    /// The tree's name.
    pub tree: String,
    /// The tier.
    pub limit: TopologyLimit,
}

impl From<&TopologyLimit> for Limit {
    fn from(limit: &TopologyLimit) -> Self {
        Self { tree: HYPER_NODES.into(), limit: limit.clone() }
    }
}

/// Pods that a `subGroupPolicy` makes a gang of their own.
#[derive(Debug, Default)]
pub struct SubGroup {
    /// The policy's place in the PodGroup.
    pub policy: usize,
    /// How many of its pods are placed, or Succeeded.
    pub ready: u32,
    /// The nodes of those that are placed.
    pub nodes: Vec<NodeId>,
    /// In order of rank.
    pub pending: Vec<PodId>,
}

pub(super) fn tree_name(tree: &LabelTree) -> String {
    LABELS.to_owned() + &tree.levels.join(",")
}

impl Snapshot {
    /// The job's `networkTopology`, else what its annotations or those of `pod` ask for.
    pub fn limit_of(&self, job: JobId, pod: PodId) -> Option<Limit> {
        let group = self.jobs[job].group.as_ref()?;
        (group.topology.as_ref().map(Limit::from))
            .or_else(|| self.annotated_limit(&group.meta.annotations))
            .or_else(|| self.annotated_limit(&self.pods[pod].object.meta.annotations))
    }

    /// Whether a job's spec gives it, or any sub-group that it has pods of, a hard limit.
    pub fn has_hard_limit(&self, job: JobId) -> bool {
        let Some(group) = &self.jobs[job].group else { return false };
        let of_parts =
            self.sub_groups(job).into_iter().flat_map(|own| &group.sub_groups[own.policy].topology);
        group.topology.iter().chain(of_parts).any(|limit| limit.hard)
    }

    fn annotated_limit(&self, annotations: &TextMap) -> Option<Limit> {
        if !annotations.iter().any(|(key, _)| key.contains("topology")) {
            return None;
        }
        let mode = annotations.get("volcano.sh/network-topology-mode");
        let tier = annotations.get("volcano.sh/network-topology-highest-tier").map(str::trim);
        if mode.or(tier).is_some() {
            let number = tier.and_then(|tier| tier.parse().ok());
            let name = tier.filter(|_| number.is_none()).unwrap_or("");
            return TopologyLimit::new(mode != Some("soft"), number, name)
                .as_ref()
                .map(Limit::from);
        }
        let (label, hard) =
            BY_LABEL.into_iter().find_map(|(key, hard)| Some((annotations.get(key)?, hard)))?;
        let wanted = annotations.get("kai.scheduler/topology");
        let tree = self.topology.label_trees.values().find(|tree| {
            wanted.is_none_or(|name| tree.meta.name == name)
                && tree.levels.iter().any(|own| own == label)
        });
        let tree = tree.map_or_else(|| LABELS.to_owned() + label, tree_name);
        Some(Limit { tree, limit: TopologyLimit::new(hard, None, label)? })
    }

    /// Those of a job's pods that are `wanted`, by role, index and name.
    pub fn in_rank_order(&self, job: JobId, wanted: impl Fn(&PodEntry) -> bool) -> Vec<PodId> {
        let mut pods: Vec<PodId> =
            self.jobs[job].pods.iter().copied().filter(|pod| wanted(&self.pods[*pod])).collect();
        pods.sort_by_cached_key(|pod| {
            let pod = &self.pods[*pod];
            // A StatefulSet's pods have names of two parts, which `index` passes over.
            let name = &pod.object.meta.name;
            (pod.role(), name.rsplit('-').next().and_then(|end| end.parse::<u32>().ok()), name)
        });
        pods
    }

    /// The job's sub-groups, in order of policy and then of their labels' values.
    pub fn sub_groups(&self, job: JobId) -> Vec<SubGroup> {
        let policies = self.jobs[job].group.as_ref().map_or(&[][..], |group| &group.sub_groups);
        if policies.is_empty() {
            return Vec::new();
        }
        let mut groups: BTreeMap<_, SubGroup> = BTreeMap::new();
        for id in self.in_rank_order(job, |_| true) {
            let PodEntry { object, standing, .. } = &self.pods[id];
            let labels = &object.meta.labels;
            let joined = policies.iter().enumerate().find_map(|(at, policy)| {
                let value = |key: &str| labels.get(key).filter(|value| !value.is_empty());
                let values = policy
                    .keys
                    .iter()
                    .map(|key| value(key).map(|own| (own.parse::<u64>().ok(), own)));
                let values: Vec<_> = values.collect::<Option<_>>()?;
                (!values.is_empty() && policy.selector.matches(labels)).then_some((at, values))
            });
            let Some((policy, values)) = joined else { continue };
            let group = groups
                .entry((policy, values))
                .or_insert_with(|| SubGroup { policy, ..SubGroup::default() });
            match *standing {
                Standing::Pending => group.pending.push(id),
                Standing::Succeeded => group.ready += 1,
                Standing::Placed(node) => {
                    group.ready += 1;
                    group.nodes.push(node);
                }
                _ => {}
            }
        }
        groups.into_values().collect()
    }
}
