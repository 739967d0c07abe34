//! The annotations that Ascend's device plugin and rank tables read.

use foldhash::{HashMap, HashSet};

use super::{Grant, Handshake};
use crate::actions::Placement;
use crate::ingest::devices::ascend::{Configuration, MOUNTED, RANK, RESOURCES};
use crate::ingest::devices::first_devices;
use crate::snapshot::{JobId, PodEntry, PodId, SUPER_PODS, SWITCHES, Snapshot};

/// The rank of each of a job's pods that has chips. A pod keeps one that it states; the others get
/// their place in order of role and index, or else the lowest that is free.
pub(super) fn ranks(snapshot: &Snapshot, job: Option<JobId>) -> HashMap<PodId, usize> {
    let has_chips =
        |pod: &PodEntry| pod.object.spec.requests.iter().any(|own| RESOURCES.contains(&&*own.0));
    let pods = job.map(|job| snapshot.in_rank_order(job, has_chips)).unwrap_or_default();
    let stated = |pod: PodId| snapshot.pods[pod].object.meta.annotations.get(RANK)?.parse().ok();
    let mut ranks: HashMap<PodId, usize> =
        pods.iter().filter_map(|pod| Some((*pod, stated(*pod)?))).collect();
    let mut taken: HashSet<usize> = ranks.values().copied().collect();
    for (place, pod) in pods.iter().enumerate() {
        if !ranks.contains_key(pod) && taken.insert(place) {
            ranks.insert(*pod, place);
        }
    }
    let mut free = (0..).filter(|rank| !taken.contains(rank));
    for pod in pods {
        ranks.entry(pod).or_insert_with(|| free.next().unwrap_or_default());
    }
    ranks
}

pub(super) fn write(
    snapshot: &Snapshot,
    placement: &Placement,
    grant: &Grant,
    ranks: &HashMap<PodId, usize>,
    handshake: &mut Handshake,
) {
    let Grant { pod, node, pool, devices, .. } = *grant;
    let names = if pool.extras.aliases.is_empty() { &pool.ids } else { &pool.extras.aliases };
    handshake.set(&pool.resource, grant.names(names).join(","));
    handshake.set(RANK, ranks.get(&placement.pod).unwrap_or(&0).to_string());
    handshake.set("distributed-job", (ranks.len() > 1).to_string());
    handshake.times.push(("predicate-time", 1));
    handshake.is_ordered = true;

    // The device plugin skips a pod that has the first of these, so it gets both or neither.
    let meta = &pod.object.meta;
    let is_settled = devices == first_devices(pool.ids.len())
        || meta.labels.get("training.kubeflow.org/operator-name").is_some();
    if (is_settled && Configuration::is_known_for(node)) || meta.annotations.get(MOUNTED).is_some()
    {
        let mounted = grant.names(&pool.ids);
        let configuration = Configuration::of_chips(&pod.object, node, mounted.iter().copied());
        handshake.set(MOUNTED, mounted.join(","));
        handshake.set(
            Configuration::key(&pool.resource),
            serde_json::to_string(&configuration).unwrap_or_default(),
        );
    }

    let widest = |tree: &str| {
        let tree = snapshot.tree(tree)?;
        Some(tree.domains[tree.around(placement.node).last()?].name.clone())
    };
    if let Some(block) = grant.attribute("super-pod-rank") {
        handshake.set("super-pod-rank", block);
        widest(SUPER_PODS).into_iter().for_each(|id| handshake.set("super-pod-id", id));
    }
    if let Some(sharing) = grant.attribute("isSharedTor") {
        handshake.set("isSharedTor", sharing);
        handshake.set("isHealthy", grant.attribute("isHealthy").unwrap_or("0"));
        widest(SWITCHES)
            .filter(|_| sharing == "1")
            .into_iter()
            .for_each(|ip| handshake.set("sharedTorIp", ip));
    }
}
