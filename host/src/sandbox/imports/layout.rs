//! The part of the import `jobs` that goes through a job's pods.

use super::amounts;
use crate::sandbox::bindings::jobs::RoleLayout;
use crate::snapshot::{JobEntry, PodEntry, Snapshot, Standing};

pub fn of_roles(snapshot: &Snapshot, job: &JobEntry) -> Vec<RoleLayout> {
    let mut roles: Vec<(Option<&PodEntry>, Vec<u32>)> = vec![Default::default(); job.roles.len()];
    for pod in job.pods.iter().map(|pod| &snapshot.pods[*pod]) {
        if let Standing::Pending | Standing::Placed(_) = pod.standing
            && let Ok(role) = job.role_index(pod.role())
        {
            let (first, nodes) = &mut roles[role];
            if first.is_none_or(|first| pod.object.meta.name < first.object.meta.name) {
                *first = Some(pod);
            }
            nodes.extend(pod.standing.node().map(|node| node.0));
        }
    }
    let describe = |(first, mut nodes): (Option<&PodEntry>, Vec<u32>)| {
        let ranks = &snapshot.nodes.name_order().ranks;
        // A pod can outlast its node, which then has no row to show.
        nodes.retain(|node| ranks[*node as usize] != u32::MAX);
        nodes.sort_unstable_by_key(|node| ranks[*node as usize]);
        RoleLayout { request: amounts(first.into_iter().flat_map(|pod| pod.request.iter())), nodes }
    };
    roles.into_iter().map(describe).collect()
}

pub fn pending_pods(snapshot: &Snapshot, job: &JobEntry) -> Vec<u32> {
    let mut pods: Vec<_> = job.pending_pods.iter().copied().collect();
    pods.sort_by_cached_key(|id| {
        (snapshot.pods[*id].index(), &snapshot.pods[*id].object.meta.name)
    });
    pods.into_iter().map(|pod| pod.0).collect()
}
