//! The least-requested, most-requested and balanced scores.
//!
//! The formulas run over whole columns, so they keep to what Wasm SIMD does quickly: no casts to
//! integers, no `f64::min`, and only `if`s that pick one of two numbers.

use scoria_sdk::{Column, Nodes, Pod, Resource, Scores};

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
        let mut scores = Scores::same(0.0);
        if least != 0.0 {
            scores = add_mean_percent(scores, least, pod, nodes, |used, allocatable| {
                at_least(allocatable - used, 0.0)
            });
        }
        if most != 0.0 {
            scores = add_mean_percent(scores, most, pod, nodes, at_most);
        }
        if balanced != 0.0 {
            scores = self.add_balance(scores, balanced, pod, nodes);
        }
        scores
    }

    fn add_balance(&self, scores: Scores, weight: f64, pod: &Pod, nodes: &Nodes) -> Scores {
        let [cpu, memory, gpu] =
            [Resource::CPU, Resource::MEMORY, self.gpu].map(|resource| pod.request(resource));
        if cpu + memory + gpu == 0.0 {
            return scores;
        }
        let columns =
            |resource| -> [Column; 2] { [nodes.requested(resource), nodes.allocatable(resource)] };
        let ([c, cs], [m, ms]) = (columns(Resource::CPU), columns(Resource::MEMORY));
        let gain =
            |with: f64, without: f64| weight * (50.0 + ((50.0 + with - without) * 0.5).trunc());
        if gpu == 0.0 {
            let without = nodes.derived("balance of two", [c, cs, m, ms], balance_of_two);
            return scores.update_columns(
                nodes,
                [c, cs, m, ms, without],
                |sum, [c, cs, m, ms, without]| {
                    sum + gain(balance_of_two([c + cpu, cs, m + memory, ms]), without)
                },
            );
        }
        let [g, gs] = columns(self.gpu);
        let without = nodes.derived("balance of three", [c, cs, m, ms, g, gs], balance_of_three);
        scores.update_columns(
            nodes,
            [c, cs, m, ms, g, gs, without],
            |sum, [c, cs, m, ms, g, gs, without]| {
                sum + gain(balance_of_three([c + cpu, cs, m + memory, ms, g + gpu, gs]), without)
            },
        )
    }
}

/// Adds the mean, over cpu and memory, of `part(used with the pod, allocatable)` in whole per cent.
#[inline(always)]
fn add_mean_percent(
    scores: Scores,
    weight: f64,
    pod: &Pod,
    nodes: &Nodes,
    part: impl Fn(f64, f64) -> f64,
) -> Scores {
    let (cpu, memory) = pod.padded_requests();
    let columns = |resource| [nodes.padded(resource), nodes.allocatable(resource)];
    let ([c, cs], [m, ms]) = (columns(Resource::CPU), columns(Resource::MEMORY));
    let percent =
        |used, size: f64| if size > 0.0 { (part(used, size) * 100.0 / size).floor() } else { 0.0 };
    scores.update_columns(nodes, [c, cs, m, ms], |sum, [c, cs, m, ms]| {
        let each = if cs * ms > 0.0 { 0.5 } else { 1.0 };
        sum + weight * ((percent(c + cpu, cs) + percent(m + memory, ms)) * each).floor()
    })
}

/// From the use and the size of two resources.
#[inline(always)]
fn balance_of_two([a, a_size, b, b_size]: [f64; 4]) -> f64 {
    let deviation = (at_most(a / a_size, 1.0) - at_most(b / b_size, 1.0)).abs() * 0.5;
    balance(if a_size * b_size > 0.0 { deviation } else { 0.0 })
}

/// From the use and the size of three resources.
#[inline(always)]
fn balance_of_three([a, a_size, b, b_size, c, c_size]: [f64; 6]) -> f64 {
    let fraction = |used: f64, size: f64| if size > 0.0 { at_most(used / size, 1.0) } else { 0.0 };
    let (a, b, c) = (fraction(a, a_size), fraction(b, b_size), fraction(c, c_size));
    let mean = (a + b + c) / 3.0;
    let of_three = (((a - mean) * (a - mean) + (b - mean) * (b - mean) + (c - mean) * (c - mean))
        / 3.0)
        .sqrt();
    let of_two = (a - b + if a_size > 0.0 { -c } else { c }).abs() * 0.5;
    let fewer = if a_size * b_size + (a_size + b_size) * c_size > 0.0 { of_two } else { 0.0 };
    balance(if a_size * b_size * c_size > 0.0 { of_three } else { fewer })
}

#[inline(always)]
fn balance(deviation: f64) -> f64 {
    ((1.0 - deviation) * 100.0).floor()
}

#[inline(always)]
fn at_most(value: f64, limit: f64) -> f64 {
    if value < limit { value } else { limit }
}

#[inline(always)]
fn at_least(value: f64, limit: f64) -> f64 {
    if limit < value { value } else { limit }
}
