//! Counts a group of pods in each topology domain.

use crate::{AffinityTerm, Labels, Node, Nodes, call, host};

/// How many pods of a group each topology domain holds. Trial placements count.
pub struct DomainCounts<'a> {
    domains: Labels<'a>,
    /// By label id. The first, for nodes without the label, stays 0.
    counts: Vec<u32>,
    occupied: Vec<usize>,
}

impl Nodes {
    /// Counts the pods at the other end of a term, by its topology key.
    pub fn count_peers(&self, term: &AffinityTerm) -> DomainCounts<'_> {
        self.count_group(term.others, &term.topology_key, |_| true)
    }

    /// Counts only the pods on nodes that are `eligible`.
    pub(crate) fn count_group(
        &self,
        group: u32,
        key: &str,
        eligible: impl Fn(Node) -> bool,
    ) -> DomainCounts<'_> {
        self.counted_peers.set(true);
        let domains = self.label(key);
        let presence = host::peers::locate(group, key);
        let mut counts = vec![0; domains.id_count()];
        let mut occupied = Vec::with_capacity(presence.nodes.len().min(counts.len()));
        for (&row, &count) in presence.nodes.iter().zip(&presence.counts) {
            let node = self.node(row);
            let domain = domains.id(node);
            if domain != 0 && eligible(node) {
                if counts[domain] == 0 {
                    occupied.push(domain);
                }
                counts[domain] += count;
            }
        }
        DomainCounts { domains, counts, occupied }
    }
}

impl DomainCounts<'_> {
    /// Whether the node has the topology key.
    #[inline]
    pub fn has_domain(&self, node: Node) -> bool {
        self.domains.has(node)
    }

    /// The count in the node's domain; 0 if it lacks the topology key.
    #[inline]
    pub fn at(&self, node: Node) -> u32 {
        self.counts[self.domains.id(node)]
    }

    /// The counts that are not 0, in no particular order. Sees other nodes.
    pub fn occupied(&self) -> impl ExactSizeIterator<Item = u32> {
        call::note_other_nodes();
        self.occupied.iter().map(|&domain| self.counts[domain])
    }
}
