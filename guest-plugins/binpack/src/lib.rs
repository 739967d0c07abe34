//! Prefers the node that would be fullest with the pod on it.

use std::collections::BTreeMap;

use scoria_sdk::rules::{Packing, packing_scores};
use scoria_sdk::{Plugin, Resource, Scale, Score, Setup, Term, Weight};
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
    weights: Vec<Packing>,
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
                self.weights.push(Packing {
                    resource: Resource::named(name),
                    weight,
                    spread: false,
                });
            }
        }
        Ok(())
    }
}

impl Score for Binpack {
    fn terms(&self) -> Vec<Term<Self>> {
        let Weight(weight) = self.weight.unwrap_or(Weight(1.0));
        vec![Term::new("fullness", weight, Scale::Raw, |this, pod, nodes| {
            packing_scores(&this.weights, pod, nodes)
        })]
    }
}

scoria_sdk::export!(Binpack: Score);

#[cfg(test)]
mod tests;
