//! Volcano's way of giving weights to resources: a list of names, and one argument for each.

use std::collections::BTreeMap;

use serde::de::IgnoredAny;

use crate::{Resource, Setup, Weight};

/// The host lets a plugin name no more resources than this that the cluster lacks.
const MAX_LISTED: usize = 255;

/// The value of an argument that a plugin's own fields do not take.
#[derive(serde::Deserialize)]
#[serde(untagged)]
pub enum ExtraWeight {
    /// A weight.
    Valid(Weight),
    /// Anything else.
    Invalid(IgnoredAny),
}

/// The weights above 0, from those of cpu and memory, the `listed` names, and the `others`
/// arguments, which must each be a name after `prefix`, such as `binpack.resources.`.
pub fn resource_weights(
    [cpu, memory]: [Option<Weight>; 2],
    listed: &str,
    others: &BTreeMap<String, ExtraWeight>,
    prefix: &str,
    setup: &mut Setup,
) -> Result<Vec<(Resource, f64)>, String> {
    let (list, stem) = (prefix.trim_end_matches('.'), prefix.trim_end_matches("resources."));
    let listed =
        listed.split(',').map(str::trim).filter(|name| !["", "cpu", "memory"].contains(name));
    let mut weights: BTreeMap<&str, Option<Weight>> = listed.map(|name| (name, None)).collect();
    if weights.len() > MAX_LISTED {
        return Err(format!("argument `{list}`: at most {MAX_LISTED} resources may be listed"));
    }
    for (argument, value) in others {
        let name = argument.strip_prefix(prefix).ok_or(format!("unknown argument `{argument}`"))?;
        let ExtraWeight::Valid(given) = value else {
            return Err(format!(
                "argument `{argument}`: expected a whole number within ±1000000000"
            ));
        };
        match weights.get_mut(name) {
            Some(weight) => *weight = Some(*given),
            None if ["cpu", "memory"].contains(&name) => {
                setup.note(format!("`{argument}` has no effect; use `{stem}{name}`"))
            }
            None => {
                setup.note(format!("`{argument}` has no effect, as `{list}` does not list {name}"))
            }
        }
    }
    let mut positive = Vec::new();
    for (name, weight) in [("cpu", cpu), ("memory", memory)].into_iter().chain(weights) {
        let Weight(mut weight) = weight.unwrap_or(Weight(1.0));
        if weight < 0.0 {
            setup.note(format!("the weight of {name} is negative, so 1 is used"));
            weight = 1.0;
        }
        positive.extend((weight > 0.0).then(|| (Resource::named(name), weight)));
    }
    Ok(positive)
}
