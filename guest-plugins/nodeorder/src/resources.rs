//! The least-requested, most-requested and balanced scores.
//!
//! Kubernetes works these out in integers. Whole numbers in `f64`, rounded down, give the same
//! results, and have SIMD instructions.

use scoria_sdk::{Lanes, Nodes, Pod, Resource, Scores};

/// More than an inverse loses of a whole percentage, and less than one byte of ten terabytes makes.
const ROUNDING: f64 = 5e-14;

pub struct ResourceScores {
    gpu: Resource,
}

impl Default for ResourceScores {
    fn default() -> Self {
        Self { gpu: Resource::named("nvidia.com/gpu") }
    }
}

impl ResourceScores {
    pub fn weighted_sum(
        &self,
        [least, most, balanced]: [f64; 3],
        pod: &Pod,
        nodes: &Nodes,
    ) -> Scores {
        let mut scores =
            if balanced == 0.0 { Scores::same(0.0) } else { self.balanced(balanced, pod, nodes) };
        if least != 0.0 {
            scores = add_mean_percent(scores, least, pod, nodes, |used, size| size - used);
        }
        if most != 0.0 {
            scores = add_mean_percent(scores, most, pod, nodes, Lanes::at_most);
        }
        scores
    }

    /// 75 where the pod leaves a node's balance as it is, and up to 25 more or less where it does not.
    fn balanced(&self, weight: f64, pod: &Pod, nodes: &Nodes) -> Scores {
        let [cpu, memory, gpu] =
            [Resource::CPU, Resource::MEMORY, self.gpu].map(|resource| pod.request(resource));
        let scores = Scores::same(0.0);
        if cpu + memory + gpu == 0.0 {
            return scores;
        }
        // Each resource's use, and its size.
        let columns = |resource| [nodes.requested(resource), nodes.allocatable(resource)];
        let ([c, cs], [m, ms]) = (columns(Resource::CPU), columns(Resource::MEMORY));
        let gain = move |deviation, without: Lanes| {
            ((balance(deviation) - without + 150.0) * 0.5).floor() * weight
        };
        if gpu == 0.0 {
            let without = nodes.derived("balance of two", [c, cs, m, ms], |cells| {
                balance(deviation_of_two(cells))
            });
            return scores.update_columns(
                nodes,
                [c, cs, m, ms, without],
                move |_, [c, cs, m, ms, without]| {
                    gain(deviation_of_two([c + cpu, cs, m + memory, ms]), without)
                },
            );
        }
        let [g, gs] = columns(self.gpu);
        let all = [c, cs, m, ms, g, gs];
        let without =
            nodes.derived("balance of three", all, |cells| balance(deviation_of_three(cells)));
        // In two passes, since a processor overlaps short chains of arithmetic better than one long one.
        scores
            .update_columns(nodes, all, move |_, [c, cs, m, ms, g, gs]| {
                deviation_of_three([c + cpu, cs, m + memory, ms, g + gpu, gs])
            })
            .update_columns(nodes, [without], move |deviation, [without]| gain(deviation, without))
    }
}

/// Adds the mean, over cpu and memory, of `part(use with the pod, size)` in whole per cent of the size.
fn add_mean_percent(
    scores: Scores,
    weight: f64,
    pod: &Pod,
    nodes: &Nodes,
    part: impl Fn(Lanes, Lanes) -> Lanes,
) -> Scores {
    let (cpu, memory) = pod.padded_requests();
    let columns = |own| [nodes.padded(own), nodes.allocatable(own), nodes.inverse_allocatable(own)];
    let ([c, cs, ci], [m, ms, mi]) = (columns(Resource::CPU), columns(Resource::MEMORY));
    let percent =
        |used, size, inverse| (part(used, size) * 100.0 * inverse + ROUNDING).floor().at_least(0.0);
    scores.update_columns(nodes, [c, cs, ci, m, ms, mi], move |sum, [c, cs, ci, m, ms, mi]| {
        let over_n = (cs * ms).if_above(0.0, 0.5, 1.0);
        sum + ((percent(c + cpu, cs, ci) + percent(m + memory, ms, mi)) * over_n).floor() * weight
    })
}

/// The standard deviation of two used fractions, from each resource's use and size.
#[inline(always)]
fn deviation_of_two([a, a_size, b, b_size]: [Lanes; 4]) -> Lanes {
    (fraction(a, a_size) - fraction(b, b_size)).abs().at_least(0.0) * 0.5
}

/// The same for three. The standard deviation of n numbers is the root of the sum of their squared
/// pairwise differences, over n; that form needs no further division.
#[inline(always)]
fn deviation_of_three([a, a_size, b, b_size, c, c_size]: [Lanes; 6]) -> Lanes {
    let (a, b, c) = (fraction(a, a_size), fraction(b, b_size), fraction(c, c_size));
    let square = |difference: Lanes| (difference * difference).at_least(0.0);
    let over_n = (a_size * b_size * c_size).if_above(0.0, 1.0 / 3.0, 0.5);
    (square(a - b) + square(b - c) + square(c - a)).sqrt() * over_n
}

/// The used fraction, at most 1. It is NaN for a resource that the node lacks, and `at_least` then
/// drops every difference that it is in.
#[inline(always)]
fn fraction(used: Lanes, size: Lanes) -> Lanes {
    used.at_most(size) / size
}

#[inline(always)]
fn balance(deviation: Lanes) -> Lanes {
    ((Lanes::from(1.0) - deviation) * 100.0).floor()
}
