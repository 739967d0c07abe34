//! The import `volumes`.

use std::collections::BTreeSet;

use crate::testing::TestPod;
use crate::testing::world::serve;
use crate::volumes::{Attachments, VolumeClaim};

fn names(pod: &TestPod) -> impl Iterator<Item = &str> {
    pod.claims.iter().map(|claim| claim.name.as_str())
}

pub(crate) fn claims(pod: u32) -> Vec<VolumeClaim> {
    serve("volumes.claims", |world| world.pods[pod as usize].claims.clone())
}

pub(crate) fn users(_pod: u32, claim: &str) -> u32 {
    serve("volumes.users", |world| {
        let placed = world.pods.iter().filter(|pod| pod.node.is_some());
        placed.filter(|pod| names(pod).any(|name| name == claim)).count() as u32
    })
}

pub(crate) fn attachments_with(pod: u32, among: &[u32]) -> Option<Vec<Attachments>> {
    serve("volumes.attachments_with", |world| {
        let own: BTreeSet<_> = names(&world.pods[pod as usize]).collect();
        let on_node = |&node: &u32| {
            let present: BTreeSet<_> =
                world.pods_on(&world.nodes[node as usize]).flat_map(names).collect();
            let (limit, added) =
                (world.nodes[node as usize].attach_limit?, own.difference(&present).count() as u32);
            (added > 0).then_some(Attachments { node, limit, present: present.len() as u32, added })
        };
        let is_limited =
            !own.is_empty() && world.nodes.iter().any(|node| node.attach_limit.is_some());
        is_limited.then(|| among.iter().filter_map(on_node).collect())
    })
}
