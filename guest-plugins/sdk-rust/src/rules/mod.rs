//! Rules and formulas of Kubernetes and Volcano, which several plugins share.

mod node_matcher;
mod packing;
mod spread;
mod sub_groups;
mod weights;

pub use node_matcher::NodeMatcher;
pub use packing::{Packing, packing_scores};
pub use spread::{Spread, SpreadCounter};
pub use sub_groups::arrange_sub_groups;
pub use weights::{ExtraWeight, resource_weights};

use crate::{Taint, TaintEffect, Toleration};

/// Whether any of the tolerations covers the taint.
pub fn tolerates(tolerations: &[Toleration], taint: &Taint) -> bool {
    tolerations.iter().any(|toleration| {
        toleration.effect.is_none_or(|effect| effect == taint.effect)
            && (toleration.key.is_empty() || toleration.key == taint.key)
            && toleration.value.as_ref().is_none_or(|value| *value == taint.value)
    })
}

/// The first of the taints that keeps out a pod with these tolerations.
pub fn barring_taint<'a>(tolerations: &[Toleration], taints: &'a [Taint]) -> Option<&'a Taint> {
    taints.iter().find(|taint| {
        taint.effect != TaintEffect::PreferNoSchedule && !tolerates(tolerations, taint)
    })
}
