//! Prefers the node that would be fullest with the pod on it.

use std::collections::BTreeMap;

use scoria_sdk::{Nodes, Plugin, Pod, Resource, Scale, Score, Scores, Setup, Term, Weight};
use serde::de::IgnoredAny;

/// The host lets a plugin name no more resources than this that the cluster lacks.
const MAX_LISTED: usize = 255;

#[derive(Default, serde::Deserialize)]
#[serde(default)]
struct Binpack {
    #[serde(rename = "binpack.weight")]
    weight: Option<Weight>,
    #[serde(rename = "binpack.cpu")]
    cpu: Option<Weight>,
    #[serde(rename = "binpack.memory")]
    memory: Option<Weight>,
    /// Names, separated by commas.
    #[serde(rename = "binpack.resources")]
    listed: String,
    /// `binpack.resources.<name>`. Every other argument lands here too, and `configure` refuses it.
    #[serde(flatten)]
    others: BTreeMap<String, Other>,
    #[serde(skip)]
    weights: Vec<(Resource, f64)>,
}

#[derive(serde::Deserialize)]
#[serde(untagged)]
enum Other {
    Weight(Weight),
    Invalid(IgnoredAny),
}

impl Plugin for Binpack {
    fn configure(&mut self, setup: &mut Setup) -> Result<(), String> {
        let listed = self
            .listed
            .split(',')
            .map(str::trim)
            .filter(|name| !["", "cpu", "memory"].contains(name));
        let mut weights: BTreeMap<&str, Option<Weight>> = listed.map(|name| (name, None)).collect();
        if weights.len() > MAX_LISTED {
            return Err(format!(
                "argument `binpack.resources`: at most {MAX_LISTED} resources may be listed"
            ));
        }
        for (argument, value) in &self.others {
            let name = argument
                .strip_prefix("binpack.resources.")
                .ok_or(format!("unknown argument `{argument}`"))?;
            let Other::Weight(given) = value else {
                return Err(format!(
                    "argument `{argument}`: expected a whole number within ±1000000000"
                ));
            };
            match weights.get_mut(name) {
                Some(weight) => *weight = Some(*given),
                None if ["cpu", "memory"].contains(&name) => {
                    setup.note(format!("`{argument}` has no effect; use `binpack.{name}`"));
                }
                None => setup.note(format!(
                    "`{argument}` has no effect, as `binpack.resources` does not list {name}"
                )),
            }
        }
        for (name, weight) in
            [("cpu", self.cpu), ("memory", self.memory)].into_iter().chain(weights)
        {
            let Weight(mut weight) = weight.unwrap_or(Weight(1.0));
            if weight < 0.0 {
                setup.note(format!("the weight of {name} is negative, so 1 is used"));
                weight = 1.0;
            }
            if weight > 0.0 {
                self.weights.push((Resource::named(name), weight));
            }
        }
        Ok(())
    }
}

impl Score for Binpack {
    fn terms(&self) -> Vec<Term<Self>> {
        let Weight(weight) = self.weight.unwrap_or(Weight(1.0));
        vec![Term::new("fullness", weight, Scale::Raw, Self::fullness)]
    }
}

impl Binpack {
    /// 100 × the weighted mean of the used fractions of the resources that the pod requests, or 0
    /// on a node where one of them would overflow.
    fn fullness(&self, pod: &Pod, nodes: &Nodes) -> Scores {
        let requested = || self.weights.iter().filter(|(resource, _)| pod.request(*resource) > 0.0);
        let total_weight: f64 = requested().map(|(_, weight)| weight).sum();
        let mut scores = Scores::same(0.0);
        let mut passes = requested().peekable();
        while let Some(&(resource, weight)) = passes.next() {
            let (request, when_full) = (pod.request(resource), 100.0 * weight / total_weight);
            // An overflow stays at −∞ through the other resources' passes, and the last lifts it to 0.
            let floor = if passes.peek().is_some() { f64::NEG_INFINITY } else { 0.0 };
            let columns = [nodes.requested(resource), nodes.allocatable(resource)];
            scores = scores.update_columns(nodes, columns, move |sum, [used, allocatable]| {
                let used = used + request;
                let part =
                    used.if_above(allocatable, f64::NEG_INFINITY, used / allocatable * when_full);
                (sum + allocatable.if_above(0.0, part, 0.0)).at_least(floor)
            });
        }
        scores
    }
}

scoria_sdk::export!(Binpack: Score);

#[cfg(test)]
mod tests;
