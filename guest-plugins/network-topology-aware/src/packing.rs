//! How full domains would be.

use scoria_sdk::topology::{HYPER_NODES, Tree};
use scoria_sdk::{Nodes, Pod, Resources, Scores};

use crate::NetworkTopology;

impl NetworkTopology {
    /// For each domain, the weighted mean of its use with so many more pods; 0 if they overflow it.
    pub fn fullness(
        &self,
        tree: &Tree,
        nodes: &Nodes,
        requests: &Resources,
        pods: f64,
    ) -> Vec<f64> {
        let (mut sums, mut total) = (vec![0.0; tree.domains.len()], 0.0);
        for &(resource, weight) in self.weights.iter().filter(|own| requests.get(own.0) > 0.0) {
            let [sizes, used] = [nodes.allocatable(resource), nodes.requested(resource)]
                .map(|column| tree.sums(nodes, |node| column.at(node)));
            for ((sum, size), used) in sums.iter_mut().zip(sizes).zip(used) {
                let part = (used + pods * requests.get(resource)) / size;
                *sum += if part <= 1.0 { weight * part } else { f64::NAN };
            }
            total += weight;
        }
        sums.into_iter().map(|sum| (sum / total).max(0.0)).collect()
    }

    /// Draws pods that have no limit to the fullest domains, and before those to nodes in none.
    pub fn pack_others(&self, pod: &Pod, nodes: &Nodes) -> Scores {
        let tree = Tree::named(HYPER_NODES).filter(|tree| !tree.domains.is_empty());
        let Some(tree) = tree.filter(|_| pod.job().topology_limit(pod).is_none()) else {
            return Scores::same(0.0);
        };
        let fullness = self.fullness(&tree, nodes, pod.requests(), 1.0);
        let lowest = tree.domains.iter().map(|domain| domain.tier).min().unwrap_or(0);
        // Tiers so far up count for next to nothing.
        let weight = |tier: u32| {
            if tier - lowest < 32 {
                self.fading.unwrap_or(0.8).powi((tier - lowest) as i32)
            } else {
                0.0
            }
        };
        let total: f64 = (lowest..=tree.top_tier.min(lowest.saturating_add(32))).map(weight).sum();
        // What each domain and those around it lack of being full.
        let mut lacks = vec![0.0; tree.domains.len()];
        for (at, domain) in tree.domains.iter().enumerate().rev() {
            lacks[at] = weight(domain.tier) * (1.0 - fullness[at])
                + tree.parent(at).map_or(0.0, |parent| lacks[parent]);
        }
        Scores::same(0.0).update(nodes, |_, node| {
            100.0 * (1.0 - tree.around(node.row()).next().map_or(0.0, |leaf| lacks[leaf]) / total)
        })
    }
}
