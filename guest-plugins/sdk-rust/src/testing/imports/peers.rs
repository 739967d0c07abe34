//! The import `peers`.

use std::collections::BTreeMap;

use crate::bindings::imports::peers::Presence;
use crate::testing::TestPod;
use crate::testing::objects::PeerTerm;
use crate::testing::world::{World, serve};
use crate::{AffinityTerm, SpreadConstraint, TermKind};

/// A new group's id, and whether `pod` is in it.
fn group(world: &mut World, pod: u32, is_member: impl Fn(&TestPod) -> bool) -> (u32, bool) {
    world.groups.push((0..world.pods.len()).filter(|&id| is_member(&world.pods[id])).collect());
    (world.groups.len() as u32 - 1, is_member(&world.pods[pod as usize]))
}

fn affinity_term(term: &PeerTerm, (others, includes_self): (u32, bool)) -> AffinityTerm {
    AffinityTerm {
        kind: term.kind,
        weight: term.weight,
        topology_key: term.topology_key.clone(),
        others,
        includes_self,
    }
}

pub(crate) fn affinity_terms(id: u32) -> Vec<AffinityTerm> {
    serve("peers.affinity_terms", |world| {
        let pod = world.pods[id as usize].clone();
        let is_required = |term: &PeerTerm| term.kind == TermKind::RequiredAffinity;
        let describe = |term: &PeerTerm| {
            let together = pod
                .peer_terms
                .iter()
                .filter(|other| *other == term || is_required(term) && is_required(other));
            affinity_term(
                term,
                group(world, id, |other| {
                    together.clone().all(|term| pod.selects(&term.selector, other))
                }),
            )
        };
        pod.peer_terms.iter().map(describe).collect()
    })
}

pub(crate) fn terms_selecting(id: u32) -> Vec<AffinityTerm> {
    serve("peers.terms_selecting", |world| {
        let pod = world.pods[id as usize].clone();
        let aims_with = |carrier: &TestPod, term: &PeerTerm| {
            carrier.peer_terms.contains(term) && carrier.selects(&term.selector, &pod)
        };
        let mut terms: Vec<PeerTerm> = Vec::new();
        for carrier in &world.pods {
            for term in
                carrier.peer_terms.iter().filter(|term| term.kind != TermKind::RequiredAffinity)
            {
                if aims_with(carrier, term) && !terms.contains(term) {
                    terms.push(term.clone());
                }
            }
        }
        terms
            .iter()
            .map(|term| affinity_term(term, group(world, id, |other| aims_with(other, term))))
            .collect()
    })
}

pub(crate) fn spread_constraints(id: u32) -> Vec<SpreadConstraint> {
    serve("peers.spread_constraints", |world| {
        let pod = world.pods[id as usize].clone();
        let constraints = pod.spreads.iter().map(|spread| {
            let (others, includes_self) =
                group(world, id, |other| pod.selects(&spread.selector, other));
            SpreadConstraint {
                required: spread.required,
                topology_key: spread.topology_key.clone(),
                max_skew: spread.max_skew,
                min_domains: spread.min_domains,
                honor_node_affinity: spread.honor_node_affinity,
                honor_taints: spread.honor_taints,
                others,
                includes_self,
            }
        });
        constraints.collect()
    })
}

pub(crate) fn locate(group: u32, _topology_key: &str) -> Presence {
    serve("peers.locate", |world| {
        let mut by_node = BTreeMap::new();
        for node in
            world.groups[group as usize].iter().filter_map(|&pod| world.node_of(&world.pods[pod]))
        {
            *by_node.entry(node).or_insert(0) += 1;
        }
        let (nodes, counts) = by_node.into_iter().unzip();
        Presence { nodes, counts }
    })
}
