//! PersistentVolumeClaims, PersistentVolumes, StorageClasses and CSINodes.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::affinity::NodeSelector;
use super::error::FieldError;
use super::fields::{List, Scalar, Section, Sections};
use super::{Manifest, ObjectMeta};
use crate::ingest::objects::{
    CsiNode, CsiVolume, NodeTerm, Operator, Requirement, StorageClass, Volume, VolumeClaim,
};

const BIND_COMPLETED: &str = "pv.kubernetes.io/bind-completed";
/// Older than `spec.storageClassName`, and still read first.
const CLASS_ANNOTATION: &str = "volume.beta.kubernetes.io/storage-class";
const DEFAULT_CLASS: [&str; 2] = [
    "storageclass.kubernetes.io/is-default-class",
    "storageclass.beta.kubernetes.io/is-default-class",
];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ClaimSpec {
    storage_class_name: Option<Scalar>,
    volume_name: Scalar,
    access_modes: List<Scalar>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct ClaimStatus {
    phase: Scalar,
}

impl Manifest<ClaimSpec, ClaimStatus> {
    pub(super) fn into_claim(self) -> Result<VolumeClaim, FieldError> {
        let (meta, spec) = (self.metadata.0.into_meta(true)?, self.spec.0);
        let annotated = meta.annotations.get(CLASS_ANNOTATION).map(Into::into);
        Ok(VolumeClaim {
            class: annotated.or(spec.storage_class_name.map(|name| name.0)),
            bound: !spec.volume_name.is_empty() && meta.annotations.get(BIND_COMPLETED).is_some(),
            volume: spec.volume_name.0,
            lost: self.status.phase.0 == "Lost",
            exclusive: spec.access_modes.iter().any(|mode| mode.0 == "ReadWriteOncePod"),
            meta,
        })
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct VolumeSpec {
    node_affinity: Section<VolumeAffinity>,
    csi: Option<Section<CsiSource>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct VolumeAffinity {
    required: Section<NodeSelector>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct CsiSource {
    driver: Scalar,
    volume_handle: Scalar,
}

impl Manifest<VolumeSpec, IgnoredAny> {
    pub(super) fn into_volume(self) -> Result<Volume, FieldError> {
        let spec = self.spec.0;
        let mut terms = (spec.node_affinity.required.node_selector_terms)
            .convert("spec.nodeAffinity.required.nodeSelectorTerms", |term| term.convert())?;
        // Kubernetes does not test a volume's `matchFields`, so a term of those alone matches any node.
        if terms.iter().any(|term| term.labels.is_empty() && !term.fields.is_empty()) {
            terms.clear();
        }
        terms.iter_mut().for_each(|term| term.fields.clear());
        let csi = spec
            .csi
            .map(|Section(csi)| CsiVolume { driver: csi.driver.0, handle: csi.volume_handle.0 });
        Ok(Volume { meta: self.metadata.0.into_meta(false)?, terms, csi })
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct StorageClassManifest {
    metadata: Section<ObjectMeta>,
    provisioner: Scalar,
    volume_binding_mode: Scalar,
    allowed_topologies: Sections<Topology>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Topology {
    match_label_expressions: Sections<TopologyLabel>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct TopologyLabel {
    key: Scalar,
    values: List<Scalar>,
}

impl StorageClassManifest {
    pub fn into_class(self) -> Result<StorageClass, FieldError> {
        let meta = self.metadata.0.into_meta(false)?;
        let modes = [("", false), ("Immediate", false), ("WaitForFirstConsumer", true)];
        let terms = self.allowed_topologies.convert("allowedTopologies", |topology| {
            let labels =
                topology.match_label_expressions.convert("matchLabelExpressions", |label| {
                    Ok(Requirement {
                        key: label.key.required("key")?,
                        operator: Operator::In,
                        values: label.values.texts(),
                    })
                })?;
            Ok(NodeTerm { labels, fields: Vec::new() })
        })?;
        Ok(StorageClass {
            provisioner: Some(self.provisioner.required("provisioner")?)
                .filter(|name| name != "kubernetes.io/no-provisioner"),
            delays: self.volume_binding_mode.one_of("volumeBindingMode", &modes)?,
            is_default: DEFAULT_CLASS.iter().any(|key| meta.annotations.get(key) == Some("true")),
            terms,
            meta,
        })
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct CsiNodeSpec {
    drivers: Sections<Driver>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Driver {
    name: Scalar,
    allocatable: Section<Allocatable>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Allocatable {
    count: Option<u32>,
}

impl Manifest<CsiNodeSpec, IgnoredAny> {
    pub(super) fn into_csi_node(self) -> Result<CsiNode, FieldError> {
        let drivers = self.spec.drivers.iter();
        let limits = drivers
            .filter_map(|driver| Some((driver.name.0.clone(), driver.allocatable.count?)))
            .collect();
        Ok(CsiNode { meta: self.metadata.0.into_meta(false)?, limits })
    }
}
