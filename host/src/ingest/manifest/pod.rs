//! Pods and pod templates.

use std::sync::Arc;

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::affinity::{Affinity, OwnLabels, Spread};
use super::error::{FieldError, require};
use super::fields::{List, Scalar, Section, Sections, Switch};
use super::meta::ObjectMeta;
use super::quantity::ResourceList;
use super::requests::{self, ContainerStatus, Resources};
use super::taint::TaintFields;
use super::{Manifest, never_preempts};
use crate::ingest::objects::{Claim, HostPort, Pod, PodPhase, PodSpec, Protocol, TextMap};

const DEFAULT_GRACE_SECONDS: i64 = 30;

/// A `PodTemplateSpec`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, expecting = "a map")]
pub struct PodTemplate {
    metadata: Section<ObjectMeta>,
    spec: Section<Spec>,
}

impl PodTemplate {
    /// The labels that it gives its pods.
    pub fn labels(&self) -> &TextMap {
        &self.metadata.labels
    }

    /// The annotations that it gives its pods.
    pub fn annotations(&self) -> &TextMap {
        &self.metadata.annotations
    }

    /// The spec of a pod made from it with these labels. `scheduler` is empty if it names none.
    /// Errors' paths start with `spec`.
    pub fn spec(&self, pod_labels: &TextMap) -> Result<PodSpec, FieldError> {
        let own = OwnLabels { labels: pod_labels, stored: false };
        self.spec.convert(own, &Status::default()).map_err(|error| error.within("spec"))
    }

    /// The labels that [`Self::spec`] reads, perhaps with repeats.
    pub fn label_keys(&self) -> impl Iterator<Item = &str> {
        let spread = self.spec.topology_spread_constraints.iter();
        let spread = spread.flat_map(|constraint| constraint.match_label_keys.iter());
        self.spec.affinity.label_keys().chain(spread).map(|key| &**key)
    }

    /// `spec.hostname` and `spec.subdomain`, each after its field's name.
    pub fn host_names(&self) -> [(&str, &str); 2] {
        [("hostname", &self.spec.hostname), ("subdomain", &self.spec.subdomain)]
    }

    /// `spec.hostNetwork`.
    pub fn has_host_network(&self) -> bool {
        self.spec.host_network.0
    }

    /// `spec.nodeName`.
    pub fn node_name(&self) -> Option<&str> {
        self.spec.node_name()
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Spec {
    pub containers: Sections<Container>,
    pub init_containers: Sections<Container>,
    pub resources: Section<Resources>,
    pub overhead: ResourceList,
    scheduler_name: Scalar,
    node_name: Scalar,
    priority: Option<i32>,
    priority_class_name: Scalar,
    preemption_policy: Scalar,
    node_selector: TextMap,
    affinity: Section<Affinity>,
    topology_spread_constraints: Sections<Spread>,
    tolerations: Sections<TaintFields>,
    host_network: Switch,
    hostname: Scalar,
    subdomain: Scalar,
    scheduling_gates: Sections<Gate>,
    volumes: Sections<Volume>,
    resource_claims: List<IgnoredAny>,
    termination_grace_period_seconds: Option<i64>,
    active_deadline_seconds: Option<i64>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Container {
    pub name: Scalar,
    pub resources: Section<Resources>,
    image: Scalar,
    restart_policy: Scalar,
    ports: Sections<Port>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Port {
    container_port: Option<i32>,
    host_port: Option<i32>,
    #[serde(rename = "hostIP")]
    host_ip: Scalar,
    protocol: Scalar,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Gate {
    name: Scalar,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Volume {
    name: Scalar,
    persistent_volume_claim: Option<Section<ClaimSource>>,
    ephemeral: Option<IgnoredAny>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ClaimSource {
    claim_name: Scalar,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Status {
    pub container_statuses: Sections<ContainerStatus>,
    pub init_container_statuses: Sections<ContainerStatus>,
    phase: Scalar,
    start_time: Option<Timestamp>,
    nominated_node_name: Scalar,
    conditions: Sections<Condition>,
}

/// A condition of a pod or a node.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Condition {
    pub r#type: Scalar,
    pub status: Scalar,
    reason: Scalar,
}

impl Status {
    pub fn resize_is_infeasible(&self) -> bool {
        let mut conditions = self.conditions.iter();
        conditions.any(|c| c.r#type.0 == "PodResizePending" && c.reason.0 == "Infeasible")
    }
}

impl Manifest<Spec, Status> {
    pub(super) fn into_pod(self) -> Result<Pod, FieldError> {
        let meta = self.metadata.0.into_meta(true)?;
        let own = OwnLabels { labels: &meta.labels, stored: !meta.uid.is_empty() };
        let mut spec =
            self.spec.convert(own, &self.status).map_err(|error| error.within("spec"))?;
        if spec.scheduler.is_empty() {
            spec.scheduler = "default-scheduler".into();
        }
        let phases = [
            ("", PodPhase::Pending),
            ("Pending", PodPhase::Pending),
            ("Running", PodPhase::Running),
            ("Succeeded", PodPhase::Succeeded),
            ("Failed", PodPhase::Failed),
            ("Unknown", PodPhase::Unknown),
        ];
        Ok(Pod {
            meta,
            spec: Arc::new(spec),
            node: self.spec.node_name().map(Into::into),
            phase: self.status.phase.one_of("status.phase", &phases)?,
            started: self.status.start_time,
            details: None,
            nominated: Some(self.status.0.nominated_node_name.0).filter(|name| !name.is_empty()),
        })
    }
}

impl Spec {
    fn node_name(&self) -> Option<&str> {
        Some(&*self.node_name).filter(|name| !name.is_empty())
    }

    fn convert(&self, own: OwnLabels, status: &Status) -> Result<PodSpec, FieldError> {
        require(!self.containers.is_empty(), "containers", "must have at least one container")?;
        self.containers.convert("containers", |container| container.resources.check())?;
        self.init_containers.convert("initContainers", |container| container.resources.check())?;
        let deadline_seconds = self.active_deadline_seconds;
        let positive = deadline_seconds.is_none_or(|seconds| seconds > 0);
        require(positive, "activeDeadlineSeconds", "must be at least 1")?;

        let (requests, padded_requests) = requests::of_pod(self, status);
        let tolerations = self.tolerations.convert("tolerations", |entry| entry.toleration())?;
        let claims = self.volumes.convert("volumes", |volume| volume.claim())?;
        let containers = self.containers.iter().chain(self.init_containers.iter());
        Ok(PodSpec {
            scheduler: self.scheduler_name.0.clone(),
            requests,
            padded_requests,
            containers: requests::by_container(self),
            priority: self.priority,
            priority_class: self.priority_class_name.0.clone(),
            never_preempts: never_preempts(&self.preemption_policy)?,
            node_selector: self.node_selector.clone(),
            required_nodes: self.affinity.required_nodes()?,
            preferred_nodes: self.affinity.preferred_nodes()?,
            tolerations: tolerations.into_iter().flatten().collect(),
            host_ports: self.host_ports()?,
            images: containers.map(|container| container.image.0.clone()).collect(),
            affinity_terms: self.affinity.pod_terms(own)?,
            spread: (self.topology_spread_constraints)
                .convert("topologySpreadConstraints", |spread| spread.convert(own.labels))?,
            gates: (self.scheduling_gates)
                .convert("schedulingGates", |gate| gate.name.required("name"))?,
            claims: claims.into_iter().flatten().collect(),
            has_resource_claims: !self.resource_claims.is_empty(),
            grace_seconds: match self.termination_grace_period_seconds {
                None => DEFAULT_GRACE_SECONDS,
                // The API server's reading of a negative period.
                Some(..0) => 1,
                Some(seconds) => seconds,
            },
            deadline_seconds,
        })
    }

    fn host_ports(&self) -> Result<Vec<HostPort>, FieldError> {
        let ports = |container: &Container| {
            container.ports.convert("ports", |port| port.on_host(self.host_network.0))
        };
        let main = self.containers.convert("containers", |container| ports(container))?;
        let sidecars = self.init_containers.convert("initContainers", |container| {
            if container.is_sidecar() { ports(container) } else { Ok(Vec::new()) }
        })?;
        Ok(main.into_iter().chain(sidecars).flatten().flatten().collect())
    }
}

impl Container {
    /// Meaningful for an init container.
    pub fn is_sidecar(&self) -> bool {
        self.restart_policy.0 == "Always"
    }
}

impl Port {
    fn on_host(&self, host_network: bool) -> Result<Option<HostPort>, FieldError> {
        let (field, port) = match self.host_port {
            None | Some(0) if host_network => ("containerPort", self.container_port),
            port => ("hostPort", port),
        };
        let port = u16::try_from(port.unwrap_or(0))
            .map_err(|_| FieldError::new(field, "must be from 1 to 65535"))?;
        let protocols = [
            ("", Protocol::Tcp),
            ("TCP", Protocol::Tcp),
            ("UDP", Protocol::Udp),
            ("SCTP", Protocol::Sctp),
        ];
        let protocol = self.protocol.one_of("protocol", &protocols)?;
        let address = if self.host_ip.is_empty() { "0.0.0.0" } else { &self.host_ip };
        Ok((port > 0).then(|| HostPort { address: address.into(), port, protocol }))
    }
}

impl Volume {
    fn claim(&self) -> Result<Option<Claim>, FieldError> {
        Ok(if let Some(source) = &self.persistent_volume_claim {
            Some(Claim::Named(source.claim_name.required("persistentVolumeClaim.claimName")?))
        } else if self.ephemeral.is_some() {
            Some(Claim::Ephemeral(self.name.required("name")?))
        } else {
            None
        })
    }
}
