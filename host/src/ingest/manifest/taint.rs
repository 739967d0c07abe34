//! Taints and tolerations.

use serde::Deserialize;

use super::error::{FieldError, require};
use super::fields::Scalar;
use crate::ingest::objects::{Taint, TaintEffect, Toleration};

const EFFECTS: &[(&str, TaintEffect)] = &[
    ("NoSchedule", TaintEffect::NoSchedule),
    ("PreferNoSchedule", TaintEffect::PreferNoSchedule),
    ("NoExecute", TaintEffect::NoExecute),
];

/// An entry of `taints` or of `tolerations`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct TaintFields {
    key: Scalar,
    operator: Scalar,
    value: Scalar,
    effect: Scalar,
}

#[derive(Clone, Copy, PartialEq)]
enum Comparison {
    Equal,
    Exists,
    Numeric,
}

impl TaintFields {
    pub fn taint(&self) -> Result<Taint, FieldError> {
        let (key, effect) = (self.key.required("key")?, self.effect.one_of("effect", EFFECTS)?);
        Ok(Taint { key, value: self.value.0.clone(), effect })
    }

    /// `None` for one that tolerates nothing.
    pub fn toleration(&self) -> Result<Option<Toleration>, FieldError> {
        use Comparison::{Equal, Exists, Numeric};
        let operators =
            [("", Equal), ("Equal", Equal), ("Exists", Exists), ("Lt", Numeric), ("Gt", Numeric)];
        let comparison = self.operator.one_of("operator", &operators)?;
        let exists = comparison == Exists;
        require(exists || !self.key.is_empty(), "operator", "must be Exists if key is empty")?;
        require(!exists || self.value.is_empty(), "value", "must be empty if operator is Exists")?;
        let effect = (!self.effect.is_empty()).then(|| self.effect.one_of("effect", EFFECTS));
        let toleration = Toleration {
            key: self.key.0.clone(),
            value: (!exists).then(|| self.value.0.clone()),
            effect: effect.transpose()?,
        };
        Ok((comparison != Numeric).then_some(toleration))
    }
}
