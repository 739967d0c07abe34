//! Packs some resources and spreads others, and keeps nodes with scarce ones for the pods that need them.

mod scarce;

use std::collections::BTreeMap;

use scarce::{Avoidance, Proportional};
use scoria_sdk::rules::{Packing, packing_scores};
use scoria_sdk::{Check, Filter, Nodes, Plugin, Pod, Scale, Score, Scores, Setup, Term, Weight};

const TYPE_ANNOTATION: &str = "volcano.sh/resource-strategy-scoring-type";
const WEIGHTS_ANNOTATION: &str = "volcano.sh/resource-strategy-weight";

#[derive(Default, serde::Deserialize)]
#[serde(default)]
struct StrategyFit {
    #[serde(rename = "resourceStrategyFitWeight")]
    weight: Option<Weight>,
    /// By name, or by a prefix that ends in `*`.
    resources: BTreeMap<String, Strategy>,
    sra: Avoidance,
    proportional: Proportional,
}

#[derive(Clone, Copy, Default, serde::Deserialize)]
#[serde(default)]
struct Strategy {
    r#type: Kind,
    weight: Option<Weight>,
}

#[derive(Clone, Copy, Default, PartialEq, serde::Deserialize)]
enum Kind {
    MostAllocated,
    #[default]
    LeastAllocated,
}

/// As in Volcano, a weight that is not above 0 stands for the default.
fn positive_or(weight: Option<Weight>, default: f64) -> f64 {
    weight.map(|weight| weight.0).filter(|&weight| weight > 0.0).unwrap_or(default)
}

impl Plugin for StrategyFit {
    fn configure(&mut self, _setup: &mut Setup) -> Result<(), String> {
        let is_bad =
            |name: &&String| name.find('*').is_some_and(|at| at == 0 || at + 1 < name.len());
        if let Some(name) = self.resources.keys().find(is_bad) {
            return Err(format!(
                "argument `resources.{name}`: `*` may only end a prefix, as in `nvidia.com/*`"
            ));
        }
        if self.resources.is_empty() {
            self.resources =
                ["cpu", "memory"].map(|name| (name.into(), Strategy::default())).into();
        }
        self.sra.resolve()?;
        self.proportional.resolve()
    }
}

impl StrategyFit {
    /// The entry of this name, else the one with the longest prefix of it.
    fn strategy(&self, name: &str) -> Option<Strategy> {
        let covers = |pattern: &str| {
            pattern.strip_suffix('*').is_some_and(|prefix| name.starts_with(prefix))
        };
        let by_prefix = || {
            let covering = self.resources.iter().filter(|(pattern, _)| covers(pattern));
            covering.max_by_key(|(pattern, _)| pattern.len()).map(|(_, strategy)| strategy)
        };
        self.resources.get(name).or_else(by_prefix).copied()
    }

    fn fit(&self, pod: &Pod, nodes: &Nodes) -> Scores {
        let own_kind = match pod.annotation(TYPE_ANNOTATION) {
            Some("MostAllocated") => Some(Kind::MostAllocated),
            Some("LeastAllocated") => Some(Kind::LeastAllocated),
            _ => None,
        };
        let own_weights: Option<BTreeMap<String, Weight>> =
            pod.annotation(WEIGHTS_ANNOTATION).and_then(|json| serde_json::from_str(json).ok());
        let parts = pod.requests().beyond_pods().filter_map(|(resource, _)| {
            let name = resource.name();
            let strategy = self.strategy(&name);
            let weight = match &own_weights {
                Some(weights) => Some(*weights.get(&name)?),
                None => strategy?.weight,
            };
            let kind = own_kind.unwrap_or(strategy.unwrap_or_default().r#type);
            Some(Packing {
                resource,
                weight: positive_or(weight, 1.0),
                spread: kind == Kind::LeastAllocated,
            })
        });
        packing_scores(&parts.collect::<Vec<_>>(), pod, nodes)
    }
}

impl Score for StrategyFit {
    fn terms(&self) -> Vec<Term<Self>> {
        vec![
            Term::new("fit", positive_or(self.weight, 10.0), Scale::Raw, Self::fit),
            Term::new("scarce resources", self.sra.weight(), Scale::Raw, |this, _, nodes| {
                this.sra.scores(nodes)
            }),
        ]
    }
}

impl Filter for StrategyFit {
    fn checks(&self) -> Vec<Check<Self>> {
        let check = Check::new("proportional", |this: &Self, pod, nodes| {
            this.proportional.verdicts(pod, nodes)
        });
        self.proportional.is_on().then_some(check).into_iter().collect()
    }
}

scoria_sdk::export!(StrategyFit: Filter, Score);

#[cfg(test)]
mod tests;
