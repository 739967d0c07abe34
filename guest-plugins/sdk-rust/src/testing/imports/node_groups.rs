//! The import `node-groups`.

use std::collections::BTreeMap;

use crate::bindings::imports::node_groups::GroupAmounts;
use crate::testing::objects::resources;
use crate::testing::world::{serve, sum};
use crate::{GroupAffinity, Resources};

fn listed((group, amounts): (&String, Resources)) -> GroupAmounts {
    GroupAmounts { group: group.clone(), amounts: amounts.0 }
}

pub(crate) fn affinity(queue: u32) -> Option<GroupAffinity> {
    serve("node_groups.affinity", |world| world.queues[queue as usize].group_affinity.clone())
}

pub(crate) fn limits(queue: u32) -> Result<Vec<GroupAmounts>, String> {
    serve("node_groups.limits", |world| {
        let limits = world.queues[queue as usize].group_limits.iter();
        Ok(limits.map(|(group, amounts)| listed((group, resources(amounts)))).collect())
    })
}

pub(crate) fn usage(queue: u32, key: &str) -> Vec<GroupAmounts> {
    serve("node_groups.usage", |world| {
        let name = &world.queues[queue as usize].meta.name;
        let jobs = world.jobs.iter().filter(|job| job.queue_name() == name);
        let mut by_group: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for pod in jobs.flat_map(|job| world.pods_of(job)) {
            let node = world.node_of(pod).map(|node| &world.nodes[node as usize]);
            if let Some(group) = node.and_then(|node| node.meta.labels.get(key)) {
                by_group.entry(group).or_default().push(pod.requests());
            }
        }
        by_group.into_iter().map(|(group, requests)| listed((group, sum(requests)))).collect()
    })
}
