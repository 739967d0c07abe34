//! Keeps the cluster's own pods from eviction.

use scoria_sdk::{Evict, Eviction, Plugin, Pod, Purpose, Stance};

#[derive(serde::Deserialize)]
struct Conformance;

impl Plugin for Conformance {}

impl Evict for Conformance {
    fn offers(&self, _purpose: Purpose) -> bool {
        false
    }

    fn stance(&self, _eviction: &Eviction, candidate: &Pod) -> Stance {
        if candidate.namespace() == "kube-system" {
            return Stance::Protect("it is in the namespace kube-system".into());
        }
        match candidate.priority_class() {
            class @ ("system-cluster-critical" | "system-node-critical") => {
                Stance::Protect(format!("its PriorityClass is {class}"))
            }
            _ => Stance::Abstain,
        }
    }
}

scoria_sdk::export!(Conformance: Evict);

#[cfg(test)]
mod tests;
