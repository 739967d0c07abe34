//! Volcano's PodGroups and Queues.

use super::{Meta, Quantities, Text};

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
    /// It has a hard `networkTopology` limit, for itself or for a subgroup.
    pub has_topology_limit: bool,
    /// It has a `subGroupPolicy`.
    pub has_sub_groups: bool,
    /// `status.phase`.
    pub phase: GroupPhase,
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
