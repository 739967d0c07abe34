//! Scores nodes by how full they would be.

use crate::{Nodes, Pod, Resource, Scores};

/// How one resource counts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Packing {
    /// The resource.
    pub resource: Resource,
    /// Above 0.
    pub weight: f64,
    /// Its free fraction counts, and not its used one.
    pub spread: bool,
}

/// 100 × the weighted mean of the fractions, with the pod on the node, of the resources that it
/// requests; or 0 on a node where one of them would overflow.
#[inline]
pub fn packing_scores(parts: &[Packing], pod: &Pod, nodes: &Nodes) -> Scores {
    let requested = || parts.iter().filter(|part| pod.request(part.resource) > 0.0);
    let total_weight: f64 = requested().map(|part| part.weight).sum();
    let mut scores = Scores::same(0.0);
    let mut passes = requested().peekable();
    while let Some(&Packing { resource, weight, spread }) = passes.next() {
        let (request, most) = (pod.request(resource), 100.0 * weight / total_weight);
        let (when_empty, slope) = if spread { (most, -most) } else { (0.0, most) };
        // An overflow stays at −∞ through the other resources' passes, and the last lifts it to 0.
        let floor = if passes.peek().is_some() { f64::NEG_INFINITY } else { 0.0 };
        let columns = [nodes.requested(resource), nodes.inverse_allocatable(resource)];
        scores = scores.update_columns(nodes, columns, move |sum, [used, inverse]| {
            let fraction = (used + request) * inverse;
            let part = fraction.if_above(1.0, f64::NEG_INFINITY, fraction * slope + when_empty);
            (sum + inverse.if_above(0.0, part, 0.0)).at_least(floor)
        });
    }
    scores
}
