//! PodDisruptionBudgets.

use serde::Deserialize;

use super::Manifest;
use super::error::{FieldError, require};
use super::fields::Scalar;
use super::selector::Selector;
use crate::ingest::objects::{BudgetLimit, DisruptionBudget, Portion};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct BudgetSpec {
    selector: Option<Selector>,
    min_available: Scalar,
    max_unavailable: Scalar,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct BudgetStatus {
    disruptions_allowed: Option<i32>,
    desired_healthy: Option<u32>,
    current_healthy: Option<u32>,
}

fn portion(text: &str, field: &str) -> Result<Portion, FieldError> {
    let portion = match text.strip_suffix('%') {
        Some(percent) => {
            percent.parse().ok().filter(|percent| *percent <= 100).map(Portion::Percent)
        }
        None => text.parse().ok().map(Portion::Count),
    };
    portion.ok_or_else(|| {
        FieldError::new(field, format!("must be a count or a percentage, not {text:?}"))
    })
}

impl Manifest<BudgetSpec, BudgetStatus> {
    pub(super) fn into_budget(self) -> Result<DisruptionBudget, FieldError> {
        let (spec, status) = (self.spec.0, self.status.0);
        let (least, most) = (&spec.min_available, &spec.max_unavailable);
        require(
            least.is_empty() || most.is_empty(),
            "spec",
            "has both minAvailable and maxUnavailable",
        )?;
        let limit = match status.disruptions_allowed {
            Some(allowed) => BudgetLimit::Status {
                allowed: allowed.try_into().unwrap_or(0),
                desired_healthy: status.desired_healthy.unwrap_or(0),
                current_healthy: status.current_healthy.unwrap_or(0),
            },
            None if !most.is_empty() => {
                BudgetLimit::MaxUnavailable(portion(most, "spec.maxUnavailable")?)
            }
            None if !least.is_empty() => {
                BudgetLimit::MinAvailable(portion(least, "spec.minAvailable")?)
            }
            // With neither, the controller expects no pods, and so allows no disruption.
            None => BudgetLimit::MaxUnavailable(Portion::Count(0)),
        };
        let selector =
            spec.selector.map(|selector| selector.convert("spec.selector")).transpose()?;
        Ok(DisruptionBudget { meta: self.metadata.0.into_meta(true)?, selector, limit })
    }
}
