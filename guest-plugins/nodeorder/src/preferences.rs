//! The scores that follow what a pod prefers. The host scales their raw values.

use scoria_sdk::rules::{NodeMatcher, Spread, SpreadCounter, tolerates};
use scoria_sdk::{Nodes, Pod, Scores, Taint, TaintEffect, TermKind};

/// The sum of the weights of the preferred terms that a node matches.
pub fn node_affinity(pod: &Pod, nodes: &Nodes) -> Scores {
    pod.preferred_nodes().iter().fold(Scores::same(0.0), |scores, preferred| {
        let matcher = NodeMatcher::term(nodes, &preferred.term);
        scores.update(nodes, |sum, node| {
            if matcher.matches(node) { sum + f64::from(preferred.weight) } else { sum }
        })
    })
}

/// Each peer in a node's domain adds its term's weight, or for anti-affinity subtracts it.
pub fn pod_affinity(pod: &Pod, nodes: &Nodes) -> Scores {
    pod.affinity_terms().iter().chain(pod.terms_selecting()).fold(
        Scores::same(0.0),
        |scores, term| {
            let weight = match term.kind {
                TermKind::PreferredAffinity => f64::from(term.weight),
                TermKind::PreferredAntiAffinity => -f64::from(term.weight),
                TermKind::RequiredAffinity | TermKind::RequiredAntiAffinity => return scores,
            };
            let peers = nodes.count_peers(term);
            scores.update(nodes, |sum, node| sum + weight * f64::from(peers.at(node)))
        },
    )
}

/// How many `PreferNoSchedule` taints the pod does not tolerate.
pub fn taints(pod: &Pod, nodes: &Nodes) -> Scores {
    let deters = |taint: &&Taint| {
        taint.effect == TaintEffect::PreferNoSchedule && !tolerates(pod.tolerations(), taint)
    };
    let by_set: Vec<_> =
        nodes.taint_sets().iter().map(|taints| taints.iter().filter(deters).count()).collect();
    if by_set.iter().all(|&count| count == 0) {
        return Scores::same(0.0);
    }
    Scores::same(0.0).update(nodes, |_, node| by_set[node.taint_set()] as f64)
}

/// 0 to 100 for the bytes of the pod's images that a node holds. An image counts by the fraction of
/// nodes that hold it, so that pods do not pile onto the first node to pull it.
pub fn image_locality(pod: &Pod, nodes: &Nodes) -> Scores {
    const MIB: f64 = 1024.0 * 1024.0;
    let mut bytes = Vec::new();
    for image in pod.images() {
        let holders = nodes.image_holders(&with_tag(image));
        if holders.len() > 0 {
            let fraction = holders.len() as f64 / nodes.all().len() as f64;
            bytes.resize(nodes.rows(), 0.0);
            holders.for_each(|(node, size)| bytes[node.row()] += (size * fraction).floor());
        }
    }
    if bytes.is_empty() {
        return Scores::same(0.0);
    }
    let (least, most) = (23.0 * MIB, 1000.0 * MIB * pod.images().len() as f64);
    let percent =
        |bytes: f64| (100.0 * (bytes.clamp(least, most) - least) / (most - least)).floor();
    Scores::same(0.0).update(nodes, |_, node| percent(bytes[node.row()]))
}

fn with_tag(image: &str) -> String {
    // A colon before the last slash is a registry's port.
    if image.rfind(':') > image.rfind('/') { image.into() } else { format!("{image}:latest") }
}

/// How crowded a node's domains are, over the pod's `ScheduleAnyway` constraints.
pub fn spread(counter: &SpreadCounter, pod: &Pod, nodes: &Nodes) -> Scores {
    // The mirrored scale gives 0 for a negative value, and leaves it out of its bounds.
    const UNSCORED: f64 = -1.0;
    let spreads = counter.count(pod, nodes, false);
    if spreads.is_empty() {
        return Scores::same(UNSCORED);
    }
    let keys: Vec<String> =
        spreads.iter().map(|spread| spread.constraint.topology_key.clone()).collect();
    let domains_of = |key: &str| {
        nodes.candidate_domains((key != "kubernetes.io/hostname").then_some(key), &keys)
    };
    let domains: Vec<u32> = keys.iter().map(|key| domains_of(key)).collect();
    let mut scores = Scores::same(0.0);
    for (Spread { constraint, counts, .. }, &domains) in spreads.iter().zip(&domains) {
        let (per_pod, slack) =
            ((f64::from(domains) + 2.0).ln(), f64::from(constraint.max_skew) - 1.0);
        scores =
            scores.update(nodes, |sum, node| sum + (f64::from(counts.at(node)) * per_pod + slack));
    }
    // Wasm has an instruction for `floor`, and none for `round`.
    scores = scores.update(nodes, |sum, _| (sum + 0.5).floor());
    for spread in spreads.iter().filter(|spread| spread.key_is_missing) {
        scores =
            scores.update(
                nodes,
                |value, node| if spread.counts.has_domain(node) { value } else { UNSCORED },
            );
    }
    scores.local(domains)
}
