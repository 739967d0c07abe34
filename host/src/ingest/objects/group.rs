//! Volcano's PodGroups and Queues.

use super::{LabelSelector, Meta, Quantities, Text};

/// A PodGroup: the pods of one job.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PodGroup {
    /// Its metadata.
    pub meta: Meta,
    /// Empty for the default queue.
    pub queue: Text,
    /// Empty if it names none.
    pub priority_class: Text,
    /// `minMember`.
    pub min_member: u32,
    /// `minTaskMember`, sorted by role.
    pub min_task_member: Vec<(Text, u32)>,
    /// `minResources`, without quota-style names such as `count/pods` and `requests.cpu`.
    pub min_resources: Option<Quantities>,
    /// The entries of `minResources` that have such names.
    pub min_quota: Quantities,
    /// `networkTopology`, unless that constrains nothing.
    pub topology: Option<TopologyLimit>,
    /// `subGroupPolicy`.
    pub sub_groups: Vec<SubGroupPolicy>,
    /// `status.phase`.
    pub phase: GroupPhase,
}

/// How far apart pods may lie in the network.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TopologyLimit {
    /// A soft one is only a preference.
    pub hard: bool,
    /// `highestTierAllowed`.
    pub tier: Option<u32>,
    /// `highestTierName`, or empty.
    pub tier_name: Text,
}

impl TopologyLimit {
    /// `None` for a hard limit with no tier, which constrains nothing.
    pub fn new(hard: bool, tier: Option<u32>, tier_name: &str) -> Option<Self> {
        let limit = Self { hard, tier, tier_name: tier_name.into() };
        (!hard || tier.is_some() || !tier_name.is_empty()).then_some(limit)
    }
}

/// How some of a group's pods form smaller gangs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SubGroupPolicy {
    /// Its name.
    pub name: Text,
    /// The pods that it is about.
    pub selector: LabelSelector,
    /// Pods that agree on these labels form one sub-group. With none, it is about no pod.
    pub keys: Vec<Text>,
    /// How many pods of a sub-group must start together. At least 1.
    pub size: u32,
    /// How many sub-groups must.
    pub minimum: u32,
    /// The limit of each sub-group.
    pub topology: Option<TopologyLimit>,
}

/// A PodGroup's `status.phase`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum GroupPhase {
    /// Not admitted. An empty phase reads as this.
    #[default]
    Pending,
    /// Admitted, with fewer pods placed than its minimum.
    Inqueue,
    /// Its minimum is placed.
    Running,
    /// Some pods run, and the rest of its minimum cannot be placed.
    Unknown,
    /// Its pods have all finished.
    Completed,
}

/// A Queue.
#[derive(Clone, Debug, PartialEq)]
pub struct Queue {
    /// Its metadata.
    pub meta: Meta,
    /// At least 1.
    pub weight: u32,
    /// Higher goes first.
    pub priority: i32,
    /// Its state is `Open`, or it has none.
    pub open: bool,
    /// Other queues may take back what it has above its share.
    pub reclaimable: bool,
    /// Empty for `root`.
    pub parent: Text,
    /// A cpu or memory limit of 0 means none, and is left out.
    pub capability: Quantities,
    /// `spec.guarantee.resource`.
    pub guarantee: Quantities,
    /// `spec.deserved`.
    pub deserved: Quantities,
    /// What it says of node groups.
    pub node_groups: Box<NodeGroups>,
}

/// A Queue's `spec.affinity`, and its limits in each node group.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NodeGroups {
    /// The required groups of `nodeGroupAffinity`, and the preferred ones.
    pub affinity: [Vec<Text>; 2],
    /// The same of `nodeGroupAntiAffinity`.
    pub anti_affinity: [Vec<Text>; 2],
    /// The annotation `volcano.sh/nodegroup-resource-limits`.
    pub limits: Vec<(Text, Quantities)>,
    /// What is wrong with that annotation. Only a plugin that reads it holds the queue for it.
    pub limits_error: Option<String>,
}

impl Queue {
    /// An open queue with the defaults of Volcano's webhook.
    pub fn named(name: &str) -> Self {
        Self {
            meta: Meta { name: name.into(), ..Meta::default() },
            weight: 1,
            priority: 0,
            open: true,
            reclaimable: true,
            parent: Text::default(),
            capability: Quantities::new(),
            guarantee: Quantities::new(),
            deserved: Quantities::new(),
            node_groups: Box::default(),
        }
    }
}
