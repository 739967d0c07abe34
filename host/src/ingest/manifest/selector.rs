//! Selectors of pods, namespaces and nodes.

use serde::Deserialize;

use super::error::{FieldError, require};
use super::fields::{List, Scalar, Sections};
use crate::ingest::objects::{LabelSelector, NodeTerm, Operator, Requirement, TextMap};

const NODE_OPERATORS: &[(&str, Operator)] = &[
    ("In", Operator::In),
    ("NotIn", Operator::NotIn),
    ("Exists", Operator::Exists),
    ("DoesNotExist", Operator::DoesNotExist),
    ("Gt", Operator::Gt),
    ("Lt", Operator::Lt),
];
const LABEL_OPERATORS: &[(&str, Operator)] = NODE_OPERATORS.split_at(4).0;
const FIELD_OPERATORS: &[(&str, Operator)] = NODE_OPERATORS.split_at(2).0;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Expression {
    key: Scalar,
    operator: Scalar,
    values: List<Scalar>,
}

impl Expression {
    fn requirement(&self, operators: &[(&str, Operator)]) -> Result<Requirement, FieldError> {
        let operator = self.operator.one_of("operator", operators)?;
        let count = self.values.len();
        let (holds, message) = match operator {
            Operator::In | Operator::NotIn => (count > 0, "In and NotIn need at least one value"),
            Operator::Gt | Operator::Lt => (count == 1, "Gt and Lt need exactly one value"),
            Operator::Exists | Operator::DoesNotExist => {
                (count == 0, "Exists and DoesNotExist take no values")
            }
        };
        require(holds, "values", message)?;
        Ok(Requirement { key: self.key.required("key")?, operator, values: self.values.texts() })
    }

    fn field_requirement(&self) -> Result<Requirement, FieldError> {
        require(self.key.0 == "metadata.name", "key", "must be metadata.name")?;
        require(self.values.len() == 1, "values", "must have exactly one value")?;
        self.requirement(FIELD_OPERATORS)
    }
}

/// A `labelSelector` or `namespaceSelector`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Selector {
    match_labels: TextMap,
    match_expressions: Sections<Expression>,
}

impl Selector {
    pub fn convert(&self, field: &str) -> Result<LabelSelector, FieldError> {
        let expressions = (self.match_expressions)
            .convert("matchExpressions", |expression| expression.requirement(LABEL_OPERATORS))
            .map_err(|error| error.within(field))?;
        let labels = self.match_labels.iter().map(|(key, value)| single(key, Operator::In, value));
        Ok(LabelSelector(labels.chain(expressions).collect()))
    }
}

/// A requirement with one value.
pub(super) fn single(key: &str, operator: Operator, value: &str) -> Requirement {
    Requirement { key: key.into(), operator, values: vec![value.into()] }
}

/// A term of node affinity.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct NodeSelectorTerm {
    match_expressions: Sections<Expression>,
    match_fields: Sections<Expression>,
}

impl NodeSelectorTerm {
    pub fn convert(&self) -> Result<NodeTerm, FieldError> {
        Ok(NodeTerm {
            labels: (self.match_expressions)
                .convert("matchExpressions", |expression| expression.requirement(NODE_OPERATORS))?,
            fields: self.match_fields.convert("matchFields", |field| field.field_requirement())?,
        })
    }
}
