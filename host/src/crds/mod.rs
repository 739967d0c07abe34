//! The CustomResourceDefinitions that a cluster without Volcano needs.
//!
//! The types under this module describe each kind's schema, and their doc comments are what
//! `kubectl explain` shows. Objects are read by [`crate::ingest`], which keeps less.
#![expect(dead_code, reason = "the types are never built: they exist for their schemas")]

mod common;
mod group;
mod job;
mod queue;
mod topology;

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};

/// Every definition, as a manifest.
pub fn definitions() -> Vec<Value> {
    vec![
        definition::<job::Job>(&job::JOB),
        definition::<job::Command>(&job::COMMAND),
        definition::<group::PodGroup>(&group::POD_GROUP),
        definition::<queue::Queue>(&queue::QUEUE),
        definition::<topology::HyperNode>(&topology::HYPER_NODE),
        definition::<topology::Numatopology>(&topology::NUMATOPOLOGY),
    ]
}

/// How the API server serves a kind.
struct Serving {
    group: &'static str,
    version: &'static str,
    plural: &'static str,
    short_names: &'static [&'static str],
    namespaced: bool,
    status_subresource: bool,
    /// What `kubectl get` prints between name and age: heading, type and path.
    columns: &'static [(&'static str, &'static str, &'static str)],
}

fn definition<T: JsonSchema>(serving: &Serving) -> Value {
    let kind = T::schema_name();
    let columns: Vec<Value> = (serving.columns.iter())
        .chain(&[("Age", "date", ".metadata.creationTimestamp")])
        .map(|(name, kind, path)| json!({"name": name, "type": kind, "jsonPath": path}))
        .collect();
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{}.{}", serving.plural, serving.group)},
        "spec": {
            "group": serving.group,
            "scope": if serving.namespaced { "Namespaced" } else { "Cluster" },
            "names": {
                "kind": kind,
                "listKind": format!("{kind}List"),
                "singular": kind.to_lowercase(),
                "plural": serving.plural,
                "shortNames": serving.short_names,
            },
            "versions": [{
                "name": serving.version,
                "served": true,
                "storage": true,
                "subresources": if serving.status_subresource { json!({"status": {}}) } else { json!({}) },
                "additionalPrinterColumns": columns,
                "schema": {"openAPIV3Schema": schema::<T>()},
            }],
        },
    })
}

fn schema<T: JsonSchema>() -> Schema {
    let settings = SchemaSettings::draft07().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    settings
        .with_transform(RecursiveTransform(to_kubernetes_dialect))
        .into_generator()
        .into_root_schema_for::<T>()
}

/// Kubernetes allows one type per field and has no unsigned formats. Optional fields are not
/// nullable, so that the server drops a `null` and fills in the default.
fn to_kubernetes_dialect(schema: &mut Schema) {
    schema.remove("title");
    if let Some(Value::Array(types)) = schema.get("type") {
        schema.insert("type".into(), types[0].clone());
    }
    if let Some(Value::Array(choices)) = schema.get_mut("enum") {
        choices.retain(|choice| !choice.is_null());
    }
    if let Some(Value::String(format)) = schema.get_mut("format") {
        *format = format.replace("uint", "int");
    }
}
