//! The import `volumes`.

use wasmtime::{Result, ensure};

use super::{Context, owned};
use crate::ingest::objects::{Meta, Owner, Pod, VolumeClaim};
use crate::sandbox::bindings::volumes::{self, Attachments, Binding};
use crate::sandbox::reads::Facet;
use crate::snapshot::{NodeId, PodId, Snapshot, Volumes};

impl Context {
    /// A pod whose claims are read. An answer for one that has none rests on nothing else.
    fn claimant(&mut self, pod: u32) -> Result<(&Snapshot, &Pod)> {
        let has_claims = !self.pod(pod, Facet::Claims)?.1.object.spec.claims.is_empty();
        let (snapshot, reads) = self.view()?;
        reads.state.specs |= has_claims;
        reads.state.node_details |= has_claims;
        Ok((snapshot, &snapshot.pods[PodId(pod)].object))
    }
}

/// `owner` is the pod that must own the claim, if any must.
fn binding(volumes: &Volumes, claim: &VolumeClaim, owner: Option<&Meta>) -> Binding {
    let is_owned_by = |pod: &Meta| {
        let is_pod = |owner: &Owner| {
            owner.kind == "Pod" && (&owner.name, &owner.uid) == (&pod.name, &pod.uid)
        };
        claim.meta.owner.as_deref().is_some_and(is_pod)
    };
    if claim.lost {
        Binding::Lost(claim.volume.to_string())
    } else if claim.meta.deleting {
        Binding::Deleting
    } else if !owner.is_none_or(is_owned_by) {
        Binding::NotOwned
    } else if let Some(volume) = volumes.volume_of(claim) {
        Binding::Bound(volumes::Volume {
            terms: volume.terms.iter().map(Into::into).collect(),
            labels: volume
                .meta
                .labels
                .iter()
                .map(|(key, value)| (key.into(), value.into()))
                .collect(),
        })
    } else if let Some(class) = volumes.delaying_class(claim) {
        Binding::Delayed(volumes::Delayed {
            class: class.meta.name.to_string(),
            provisioner: owned(class.provisioner.as_deref()),
            terms: class.terms.iter().map(Into::into).collect(),
            selected_node: owned(claim.selected_node()),
        })
    } else if claim.bound {
        Binding::VolumeMissing
    } else {
        Binding::Unbound
    }
}

impl volumes::Host for Context {
    fn claims(&mut self, pod: u32) -> Result<Vec<volumes::VolumeClaim>> {
        let (Snapshot { volumes, .. }, pod) = self.claimant(pod)?;
        let claims = pod.claim_names().map(|(name, is_ephemeral)| {
            let (claim, owner) =
                (volumes.claim(&pod.meta.namespace, &name), is_ephemeral.then_some(&pod.meta));
            volumes::VolumeClaim {
                name: name.into(),
                exclusive: claim.is_some_and(|claim| claim.exclusive),
                binding: claim.map_or(Binding::Missing, |claim| binding(volumes, claim, owner)),
            }
        });
        Ok(claims.collect())
    }

    fn users(&mut self, pod: u32, claim: String) -> Result<u32> {
        self.reads.state.node_usage = true;
        let (snapshot, entry) = self.pod(pod, Facet::Namespace)?;
        Ok(snapshot.volumes.users(&entry.object.meta.namespace, &claim))
    }

    fn attachments_with(&mut self, pod: u32, among: Vec<u32>) -> Result<Option<Vec<Attachments>>> {
        let (Snapshot { volumes, nodes, .. }, pod) = self.claimant(pod)?;
        ensure!(among.len() <= nodes.rows(), "it asked about more nodes than there are");
        let own = pod
            .claim_names()
            .filter_map(|(name, _)| volumes.attachment(&pod.meta.namespace, &name));
        let mut own: Vec<_> = own.filter(|(_, driver)| !driver.limits.is_empty()).collect();
        if own.is_empty() {
            return Ok(None);
        }
        own.sort_by_key(|(volume, _)| *volume);
        own.dedup_by_key(|(volume, _)| *volume);
        let mut found = Vec::new();
        for node in among {
            let Some(entry) = nodes.table.get(NodeId(node)) else { continue };
            for of_driver in own.chunk_by(|a, b| std::ptr::eq(a.1, b.1)) {
                let driver = of_driver[0].1;
                let Some(&limit) = driver.limits.get(&entry.name) else { continue };
                let attached = driver.attached.get(&NodeId(node));
                let is_new =
                    |handle| attached.is_none_or(|attached| !attached.contains_key(handle));
                let added =
                    of_driver.iter().filter(|(volume, _)| is_new(&volume.handle)).count() as u32;
                let present = attached.map_or(0, |attached| attached.len() as u32);
                found.extend((added > 0).then_some(Attachments { node, limit, present, added }));
            }
        }
        (self.reads.state.node_usage, self.reads.state.node_specs) = (true, true);
        Ok(Some(found))
    }
}
