//! Nodes.

use serde::Deserialize;

use super::Manifest;
use super::error::FieldError;
use super::fields::{List, Scalar, Sections, Switch};
use super::pod::Condition;
use super::quantity::ResourceList;
use super::taint::TaintFields;
use crate::ingest::objects::{Image, Node};

/// Annotations that add millicores and bytes to what a node offers.
const OVERSUBSCRIPTION: [(&str, &str); 2] =
    [("cpu", "volcano.sh/oversubscription-cpu"), ("memory", "volcano.sh/oversubscription-memory")];

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Spec {
    unschedulable: Switch,
    taints: Sections<TaintFields>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Status {
    allocatable: ResourceList,
    capacity: ResourceList,
    conditions: Sections<Condition>,
    images: Sections<PulledImage>,
    addresses: Sections<Address>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Address {
    r#type: Scalar,
    address: Scalar,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PulledImage {
    names: List<Scalar>,
    size_bytes: Option<i64>,
}

impl Manifest<Spec, Status> {
    pub(super) fn into_node(self) -> Result<Node, FieldError> {
        let meta = self.metadata.0.into_meta(false)?;
        let Status { allocatable, capacity, conditions, images, addresses } = self.status.0;
        let mut allocatable = if allocatable.is_empty() { capacity } else { allocatable }.rounded();
        for (name, amount) in &mut allocatable {
            let key = OVERSUBSCRIPTION.iter().find(|(resource, _)| name == resource);
            // Any text is a valid annotation, so text that is no number must not lose the node.
            let extra = key.and_then(|(_, key)| meta.annotations.get(key)?.parse::<f64>().ok());
            *amount = amount.saturating_add(extra.map_or(0, |extra| extra.max(0.0) as i64));
        }
        let images = images.0.into_iter().flat_map(|image| {
            let size = image.size_bytes.unwrap_or(0).max(0);
            image.0.names.0.into_iter().map(move |name| Image { name: name.0, size })
        });
        let mut images: Vec<_> = images.collect();
        images.shrink_to_fit();
        // YAML 1.1 users write `status: True` or `true` without quotes.
        let is_true = |status: &str| status.eq_ignore_ascii_case("true");
        let internal = addresses.iter().find(|address| address.r#type.0 == "InternalIP");
        Ok(Node {
            meta,
            allocatable,
            cordoned: self.spec.unschedulable.0,
            unready: conditions.iter().any(|c| c.r#type.0 == "Ready" && !is_true(&c.status)),
            internal_ip: internal.map(|own| own.address.0.clone()).unwrap_or_default(),
            taints: self.spec.taints.convert("spec.taints", |entry| entry.taint())?,
            images,
        })
    }
}
