//! Parts that several kinds share.

use std::borrow::Cow;
use std::collections::BTreeMap;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

pub(super) type Map<T> = BTreeMap<String, T>;

pub(super) type Amounts = Map<Quantity>;

pub(super) struct Quantity;

impl JsonSchema for Quantity {
    fn schema_name() -> Cow<'static, str> {
        "Quantity".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let number = r"[+-]?(\d+\.?\d*|\.\d+)";
        json_schema!({
            "x-kubernetes-int-or-string": true,
            "pattern": format!("^{number}([numkMGTPE]|[KMGTPE]i|[eE]{number})?$"),
        })
    }
}

#[derive(JsonSchema)]
#[schemars(extend("format" = "date-time"))]
pub(super) struct Time(String);

/// An object of Kubernetes' own, which is stored as it is written.
#[derive(JsonSchema)]
#[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
pub(super) struct Verbatim {}

/// Matches whatever has all of these labels and meets all of these expressions.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase", extend("x-kubernetes-map-type" = "atomic"))]
pub(super) struct LabelSelector {
    match_labels: Option<Map<String>>,
    match_expressions: Option<Vec<LabelExpression>>,
}

#[derive(JsonSchema)]
struct LabelExpression {
    key: String,
    /// In, NotIn, Exists or DoesNotExist.
    operator: String,
    values: Option<Vec<String>>,
}

/// How close together on the network the pods are to be.
#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
pub(super) struct NetworkTopology {
    /// Whether the limit is a demand or a wish.
    #[schemars(extend("default" = "hard"))]
    mode: Option<TopologyMode>,
    /// The pods share one HyperNode of this tier or a lower one.
    highest_tier_allowed: Option<u64>,
    /// The same limit, by the tier's name.
    highest_tier_name: Option<String>,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "lowercase")]
enum TopologyMode {
    Hard,
    Soft,
}
