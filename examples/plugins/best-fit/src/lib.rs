//! Prefers the node with the least cpu and GPU left, each as a part of the largest node's. It is the
//! baseline of the packing benchmark.

use scoria_sdk::hardware::ACCELERATORS;
use scoria_sdk::{Node, Plugin, Pod, Resource, Score};

#[derive(serde::Deserialize)]
struct BestFit {
    /// Of the largest node.
    cpus: f64,
    gpus: f64,
}

impl Plugin for BestFit {}

impl Score for BestFit {
    fn score(&self, _pod: &Pod, node: Node) -> f64 {
        // Both are counted in thousandths. The pod's own part is the same on every node.
        -(node.free(Resource::CPU) / self.cpus + node.free(ACCELERATORS) / self.gpus) / 20.0
    }
}

scoria_sdk::export!(BestFit: Score);
