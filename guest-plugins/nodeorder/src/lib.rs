//! Kubernetes' node scores.

mod preferences;
mod resources;

use resources::ResourceScores;
use scoria_sdk::rules::SpreadCounter;
use scoria_sdk::{Plugin, Scale, Score, Term, Weight};

#[derive(serde::Deserialize)]
#[serde(default)]
struct NodeOrder {
    #[serde(rename = "leastrequested.weight")]
    least_requested: Weight,
    #[serde(rename = "mostrequested.weight")]
    most_requested: Weight,
    #[serde(rename = "balancedresource.weight")]
    balanced: Weight,
    #[serde(rename = "nodeaffinity.weight")]
    node_affinity: Weight,
    #[serde(rename = "podaffinity.weight")]
    pod_affinity: Weight,
    #[serde(rename = "tainttoleration.weight")]
    taints: Weight,
    #[serde(rename = "imagelocality.weight")]
    image_locality: Weight,
    #[serde(rename = "podtopologyspread.weight")]
    topology_spread: Weight,

    #[serde(skip)]
    resource_scores: ResourceScores,
    #[serde(skip)]
    spread_counter: SpreadCounter,
}

impl Default for NodeOrder {
    fn default() -> Self {
        Self {
            least_requested: Weight(1.0),
            most_requested: Weight(0.0),
            balanced: Weight(1.0),
            node_affinity: Weight(2.0),
            pod_affinity: Weight(2.0),
            taints: Weight(3.0),
            image_locality: Weight(1.0),
            topology_spread: Weight(2.0),
            resource_scores: ResourceScores::default(),
            spread_counter: SpreadCounter::default(),
        }
    }
}

impl Plugin for NodeOrder {}

impl Score for NodeOrder {
    fn terms(&self) -> Vec<Term<Self>> {
        vec![
            // These three change with every placement, so they share one term, and thus one call.
            Term::new("resources", 1.0, Scale::Raw, |this, pod, nodes| {
                let weights = [this.least_requested.0, this.most_requested.0, this.balanced.0];
                this.resource_scores.weighted_sum(weights, pod, nodes)
            }),
            Term::new("node affinity", self.node_affinity.0, Scale::ShareOfMax, |_, pod, nodes| {
                preferences::node_affinity(pod, nodes)
            }),
            Term::new("pod affinity", self.pod_affinity.0, Scale::MinToMax, |_, pod, nodes| {
                preferences::pod_affinity(pod, nodes)
            }),
            Term::new("taints", self.taints.0, Scale::BelowMax, |_, pod, nodes| {
                preferences::taints(pod, nodes)
            }),
            Term::new("image locality", self.image_locality.0, Scale::Raw, |_, pod, nodes| {
                preferences::image_locality(pod, nodes)
            }),
            Term::new(
                "topology spread",
                self.topology_spread.0,
                Scale::Mirrored,
                |this, pod, nodes| preferences::spread(&this.spread_counter, pod, nodes),
            ),
        ]
    }
}

scoria_sdk::export!(NodeOrder: Score);

#[cfg(test)]
mod tests;
