//! The parts of a pod that a plugin has read, as bytes. Pods with equal bytes share its answer.

use std::hash::{Hash, Hasher};

use super::devices::questions;
use crate::ingest::devices::Restriction;
use crate::ingest::objects::Claim;
use crate::sandbox::{Facet, PodReads};
use crate::snapshot::{PodId, Snapshot};

/// Keeps what `Hash` feeds it. That encoding is prefix-free, so equal bytes mean equal values.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Key(pub Vec<u8>);

impl Hasher for Key {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        self.0.len() as u64
    }
}

impl Key {
    /// Starts again with all that was read of this pod.
    pub fn of(&mut self, snapshot: &Snapshot, pod: PodId, reads: &PodReads) -> &[u8] {
        self.outside_spec(snapshot, pod, reads);
        let spec = &snapshot.pods[pod].object.spec;
        for facet in &reads.facets {
            match facet {
                Facet::Requests => spec.requests.hash(self),
                Facet::PaddedRequests => spec.padded_requests.hash(self),
                Facet::RequiredNodes => (&spec.node_selector, &spec.required_nodes).hash(self),
                Facet::PreferredNodes => spec.preferred_nodes.hash(self),
                Facet::Tolerations => spec.tolerations.hash(self),
                Facet::HostPorts => spec.host_ports.hash(self),
                Facet::Images => spec.images.hash(self),
                Facet::Claims => spec.claims.hash(self),
                Facet::Containers => spec.containers.hash(self),
                Facet::DeviceAsks => {
                    self.list(questions(snapshot, pod).iter().map(|own| (own.resource, &own.ask)))
                }
                Facet::AffinityTerms => spec.affinity_terms.hash(self),
                Facet::SpreadConstraints => spec.spread.hash(self),
                Facet::PriorityClass => spec.priority_class.hash(self),
                _ => {}
            }
        }
        &self.0
    }

    /// Starts again with what can differ between pods that share one spec.
    pub fn outside_spec(&mut self, snapshot: &Snapshot, id: PodId, reads: &PodReads) -> &[u8] {
        self.0.clear();
        let pod = &snapshot.pods[id];
        let (meta, job) = (&pod.object.meta, pod.job.map(|job| &snapshot.jobs[job]));
        let group = |group| (snapshot.peers.groups[group].serial, pod.groups.contains(&group));
        for facet in &reads.facets {
            match facet {
                Facet::AffinityTerms => self.list(pod.affinity_terms().map(|(_, id)| group(id))),
                Facet::SpreadConstraints => {
                    self.list(pod.spread_constraints().map(|(_, id)| group(id)))
                }
                Facet::TermsSelecting => {
                    self.list(snapshot.terms_selecting(id).map(|(id, _)| group(id)))
                }
                Facet::Claims => self.list(pod.object.spec.claims.iter().map(|claim| {
                    (&meta.namespace, matches!(claim, Claim::Ephemeral(_)).then_some(pod.serial))
                })),
                Facet::DeviceAsks if pod.object.spec.containers.is_empty() => {}
                Facet::DeviceAsks => {
                    let mut named =
                        snapshot.inventory.kinds.iter().filter(|kind| kind.named > 0).peekable();
                    let restriction = named.peek().map(|_| Restriction::of(&pod.object));
                    let apart = restriction.as_ref().is_some_and(|own| own.apart);
                    (restriction, job.filter(|_| apart).map(|job| job.serial)).hash(self);
                    for kind in named.filter(|kind| pod.request.get(kind.resource) > 0) {
                        pod.job
                            .is_some_and(|job| snapshot.is_distributed(job, kind.resource))
                            .hash(self);
                    }
                }
                Facet::Namespace => meta.namespace.hash(self),
                Facet::Created => meta.created.hash(self),
                Facet::Priority => snapshot.pod_priority(id).hash(self),
                Facet::Role => pod.role().hash(self),
                Facet::Index => pod.index().hash(self),
                Facet::Job => job.map(|job| job.serial).hash(self),
                Facet::Queue => {
                    let queue = job.and_then(|job| job.queue);
                    queue.map(|queue| snapshot.queues.table[queue].serial).hash(self);
                }
                Facet::Budgets => {
                    self.list(snapshot.budgets_of(id).map(|budget| (&meta.namespace, budget)))
                }
                Facet::Identity => pod.serial.hash(self),
                Facet::Requests
                | Facet::PaddedRequests
                | Facet::RequiredNodes
                | Facet::PreferredNodes
                | Facet::Tolerations
                | Facet::HostPorts
                | Facet::Images
                | Facet::Containers
                | Facet::PriorityClass => {}
            }
        }
        reads.labels.iter().for_each(|key| meta.labels.get(key).hash(self));
        reads.annotations.iter().for_each(|key| meta.annotations.get(key).hash(self));
        &self.0
    }

    fn list(&mut self, items: impl Iterator<Item = impl Hash>) {
        items.for_each(|item| (true, item).hash(self));
        false.hash(self);
    }
}
