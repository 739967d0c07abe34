//! Prefers the node that would be fullest with the pod on it.

use std::collections::BTreeMap;

use scoria_sdk::rules::{ExtraWeight, Packing, packing_scores, resource_weights};
use scoria_sdk::{Plugin, Scale, Score, Setup, Term, Weight};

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
    others: BTreeMap<String, ExtraWeight>,
    #[serde(skip)]
    weights: Vec<Packing>,
}

impl Plugin for Binpack {
    fn configure(&mut self, setup: &mut Setup) -> Result<(), String> {
        let weights = resource_weights(
            [self.cpu, self.memory],
            &self.listed,
            &self.others,
            "binpack.resources.",
            setup,
        )?;
        self.weights.extend(weights.into_iter().map(|(resource, weight)| Packing {
            resource,
            weight,
            spread: false,
        }));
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
