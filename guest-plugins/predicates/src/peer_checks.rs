//! The checks that count other pods in a node's topology domains.

use scoria_sdk::rules::{Spread, SpreadCounter};
use scoria_sdk::{AffinityTerm, Node, Nodes, Pod, Reason, TermKind, Verdicts};

pub fn spread(counter: &SpreadCounter, pod: &Pod, nodes: &Nodes) -> Verdicts {
    let spreads = counter.count(pod, nodes, true);
    let mut verdicts = Verdicts::pass();
    if spreads.is_empty() {
        return verdicts;
    }
    // Missing labels come first, because no eviction helps such a node, whatever its skew.
    for spread in spreads.iter().filter(|spread| spread.key_is_missing) {
        let reason =
            "node(s) didn't match pod topology spread constraints (missing required label)";
        verdicts = verdicts
            .refuse_if(nodes, Reason::unresolvable(reason), |node| !spread.counts.has_domain(node));
    }
    let minimums: Vec<u32> = spreads.iter().map(global_minimum).collect();
    for (Spread { constraint, counts, .. }, minimum) in spreads.iter().zip(&minimums) {
        let most = minimum
            .saturating_add(constraint.max_skew)
            .saturating_sub(constraint.includes_self.into());
        let reason = Reason::resolvable("node(s) didn't match pod topology spread constraints");
        verdicts = verdicts.refuse_if(nodes, reason, |node| counts.at(node) > most);
    }
    verdicts.local(minimums)
}

/// The count in the emptiest eligible domain, or 0 while there are fewer domains than `minDomains`.
fn global_minimum(spread: &Spread) -> u32 {
    let occupied = spread.counts.occupied();
    if occupied.len() < spread.domains || spread.domains < spread.constraint.min_domains as usize {
        return 0;
    }
    occupied.min().unwrap_or(0)
}

pub fn affinity(pod: &Pod, nodes: &Nodes) -> Verdicts {
    let mut verdicts = attraction(pod, nodes);
    let repelling = [
        (pod.affinity_terms(), "node(s) didn't match pod anti-affinity rules"),
        (pod.terms_selecting(), "node(s) didn't satisfy existing pods anti-affinity rules"),
    ];
    for (terms, reason) in repelling {
        for term in of_kind(terms, TermKind::RequiredAntiAffinity) {
            let peers = nodes.count_peers(term);
            verdicts =
                verdicts.refuse_if(nodes, Reason::resolvable(reason), |node| peers.at(node) > 0);
        }
    }
    verdicts
}

fn attraction(pod: &Pod, nodes: &Nodes) -> Verdicts {
    let terms = || of_kind(pod.affinity_terms(), TermKind::RequiredAffinity);
    let all_peers: Vec<_> = terms().map(|term| nodes.count_peers(term)).collect();
    let mut verdicts = Verdicts::pass();
    if all_peers.is_empty() {
        return verdicts;
    }
    // A group that is drawn to itself has to start somewhere.
    let is_first = terms().all(|term| term.includes_self)
        && all_peers.iter().all(|peers| peers.occupied().len() == 0);
    for peers in &all_peers {
        let reason = Reason::unresolvable("node(s) didn't match pod affinity rules");
        let refused =
            |node: Node| if is_first { !peers.has_domain(node) } else { peers.at(node) == 0 };
        verdicts = verdicts.refuse_if(nodes, reason, refused);
    }
    verdicts.local(is_first)
}

fn of_kind(terms: &[AffinityTerm], kind: TermKind) -> impl Iterator<Item = &AffinityTerm> {
    terms.iter().filter(move |term| term.kind == kind)
}
