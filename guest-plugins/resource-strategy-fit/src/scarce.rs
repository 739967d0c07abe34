//! Two ways to keep nodes with scarce resources usable by the pods that need those.

use std::collections::{BTreeMap, BTreeSet};

use scoria_sdk::{Flag, Nodes, Pod, Reason, Resource, Scores, Verdicts, Weight};

use crate::positive_or;

/// The host lets a plugin name 256 resources that the cluster lacks, and there are two lists.
const MAX_LISTED: usize = 128;

fn names<'a>(argument: &str, listed: &'a str) -> Result<BTreeSet<&'a str>, String> {
    let names: BTreeSet<_> =
        listed.split(',').map(str::trim).filter(|name| !name.is_empty()).collect();
    if names.len() > MAX_LISTED {
        return Err(format!("argument `{argument}`: at most {MAX_LISTED} resources may be listed"));
    }
    Ok(names)
}

/// Prefers the nodes that lack the listed resources.
#[derive(Default, serde::Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Avoidance {
    enable: Flag,
    /// Names, separated by commas.
    resources: String,
    weight: Option<Weight>,
    resource_weight: BTreeMap<String, Weight>,
    #[serde(skip)]
    weights: Vec<(Resource, f64)>,
}

impl Avoidance {
    pub fn resolve(&mut self) -> Result<(), String> {
        let weigh = |name| {
            (Resource::named(name), positive_or(self.resource_weight.get(name).copied(), 1.0))
        };
        self.weights = names("sra.resources", &self.resources)?.into_iter().map(weigh).collect();
        Ok(())
    }

    pub fn weight(&self) -> f64 {
        if self.enable.0 { positive_or(self.weight, 1.0) } else { 0.0 }
    }

    /// 100 × the weighted fraction of the listed resources that a node lacks.
    pub fn scores(&self, nodes: &Nodes) -> Scores {
        let total: f64 = self.weights.iter().map(|(_, weight)| weight).sum();
        self.weights.iter().fold(Scores::same(0.0), |scores, &(resource, weight)| {
            let part = 100.0 * weight / total;
            scores.update_columns(nodes, [nodes.allocatable(resource)], |sum, [offered]| {
                sum + offered.if_above(0.0, 0.0, part)
            })
        })
    }
}

/// Leaves cpu and memory idle for each idle unit of the listed resources.
#[derive(Default, serde::Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Proportional {
    enable: Flag,
    /// Names, separated by commas.
    resources: String,
    /// `<name>.cpu` in cores, and `<name>.memory` in GB.
    resource_proportion: BTreeMap<String, f64>,
    /// Millicores and bytes per idle unit.
    #[serde(skip)]
    reserves: Vec<(Resource, [f64; 2])>,
}

impl Proportional {
    pub fn resolve(&mut self) -> Result<(), String> {
        let names = names("proportional.resources", &self.resources)?;
        for (key, &amount) in &self.resource_proportion {
            let name = key.strip_suffix(".cpu").or(key.strip_suffix(".memory"));
            if amount < 0.0 || !name.is_some_and(|name| names.contains(name)) {
                return Err(format!(
                    "argument `proportional.resourceProportion.{key}`: expected `<name>.cpu` or \
                     `<name>.memory` of a listed resource, with a number that is not negative"
                ));
            }
        }
        let reserve = |name| {
            let per_unit =
                |part| self.resource_proportion.get(&format!("{name}.{part}")).unwrap_or(&1.0);
            (Resource::named(name), [per_unit("cpu") * 1e3, per_unit("memory") * 1e9])
        };
        self.reserves = names.into_iter().map(reserve).collect();
        Ok(())
    }

    pub fn is_on(&self) -> bool {
        self.enable.0
    }

    pub fn verdicts(&self, pod: &Pod, nodes: &Nodes) -> Verdicts {
        if self.reserves.iter().any(|(resource, _)| pod.request(*resource) > 0.0) {
            return Verdicts::pass();
        }
        self.reserves.iter().fold(Verdicts::pass(), |verdicts, &(scarce, reserve)| {
            let reason =
                format!("node(s) refused: proportional of resource {} check failed", scarce.name());
            verdicts.refuse_if(nodes, Reason::resolvable(reason), |node| {
                let idle = node.free(scarce);
                idle > 0.0
                    && [Resource::CPU, Resource::MEMORY].into_iter().zip(reserve).any(
                        |(resource, per_unit)| {
                            node.free(resource) - pod.request(resource) < idle * per_unit
                        },
                    )
            })
        })
    }
}
