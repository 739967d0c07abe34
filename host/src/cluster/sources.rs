//! What is watched, and where the API server keeps it.

use std::ops::Deref;

use super::controllers::Watched;
use super::plugins::LABEL;
use super::reports::Feed;
use crate::ingest::objects::{Kind, Meta, RECORD_NAMESPACE, Text};

/// The ConfigMap that holds the conf, unless a file does.
pub const CONF_MAP: &str = "volcano-scheduler-configmap";

pub const CONFIG_MAPS: Names = Names::new("v1", "ConfigMap", "configmaps");
pub const JOBS: Names = Names::new("batch.volcano.sh/v1alpha1", "Job", "jobs");

const STORAGE: &str = "storage.k8s.io/v1";
const VOLCANO: &str = "scheduling.volcano.sh/v1beta1";

/// A kind's names in the API.
#[derive(Clone, Copy)]
pub struct Names {
    pub api_version: &'static str,
    pub name: &'static str,
    pub plural: &'static str,
}

/// A kind that the snapshot takes in.
pub struct Resource {
    pub kind: Kind,
    names: Names,
    presence: Presence,
    /// The namespace and the selector of the objects that matter, or empty for all.
    only: [&'static str; 2],
}

/// What it means if the server does not have a kind. Unless that is an error, there are taken to be
/// no such objects until it does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    Required,
    /// It is worth a warning.
    Expected,
    Optional,
    /// Volcano's RBAC does not grant it, so it is asked for only where discovery lists it, and a
    /// refusal counts as its absence. With the path of its group.
    Foreign(&'static str),
}

const fn resource(kind: Kind, names: [&'static str; 3], optional: bool) -> Resource {
    let ([api_version, name, plural], only) = (names, [""; 2]);
    let presence = if optional { Presence::Expected } else { Presence::Required };
    Resource { kind, names: Names::new(api_version, name, plural), presence, only }
}

const fn hardware(kind: Kind, names: [&'static str; 3], presence: Presence) -> Resource {
    Resource { presence, ..resource(kind, names, true) }
}

const fn records(kind: Kind, selector: &'static str) -> Resource {
    Resource {
        kind,
        names: CONFIG_MAPS,
        presence: Presence::Required,
        only: [RECORD_NAMESPACE, selector],
    }
}

/// Every kind that the snapshot takes in.
pub static RESOURCES: &[Resource] = &[
    resource(Kind::Namespace, ["v1", "Namespace", "namespaces"], false),
    resource(
        Kind::PriorityClass,
        ["scheduling.k8s.io/v1", "PriorityClass", "priorityclasses"],
        false,
    ),
    resource(Kind::Queue, [VOLCANO, "Queue", "queues"], true),
    resource(
        Kind::PodDisruptionBudget,
        ["policy/v1", "PodDisruptionBudget", "poddisruptionbudgets"],
        false,
    ),
    resource(
        Kind::PersistentVolumeClaim,
        ["v1", "PersistentVolumeClaim", "persistentvolumeclaims"],
        false,
    ),
    resource(Kind::PersistentVolume, ["v1", "PersistentVolume", "persistentvolumes"], false),
    resource(Kind::StorageClass, [STORAGE, "StorageClass", "storageclasses"], false),
    resource(Kind::CsiNode, [STORAGE, "CSINode", "csinodes"], false),
    resource(Kind::ResourceQuota, ["v1", "ResourceQuota", "resourcequotas"], false),
    records(Kind::NodeRecord, "labelSelector=mx-consumer-cim%3Dtrue&"),
    records(Kind::SwitchList, "fieldSelector=metadata.name%3Dbasic-tor-node-cm&"),
    hardware(
        Kind::HyperNode,
        ["topology.volcano.sh/v1alpha1", "HyperNode", "hypernodes"],
        Presence::Optional,
    ),
    hardware(
        Kind::Numatopology,
        ["nodeinfo.volcano.sh/v1alpha1", "Numatopology", "numatopologies"],
        Presence::Optional,
    ),
    hardware(
        Kind::KaiTopology,
        ["kai.scheduler/v1alpha1", "Topology", "topologies"],
        Presence::Foreign("/apis/kai.scheduler/v1alpha1"),
    ),
    hardware(
        Kind::KueueTopology,
        ["kueue.x-k8s.io/v1beta1", "Topology", "topologies"],
        Presence::Foreign("/apis/kueue.x-k8s.io/v1beta1"),
    ),
    resource(Kind::Node, ["v1", "Node", "nodes"], false),
    resource(Kind::PodGroup, [VOLCANO, "PodGroup", "podgroups"], true),
    resource(Kind::Pod, ["v1", "Pod", "pods"], false),
];

impl Resource {
    pub fn of(kind: Kind) -> &'static Self {
        RESOURCES.iter().find(|resource| resource.kind == kind).expect("every kind is listed")
    }

    pub fn source(&self) -> Source {
        let [namespace, selector] = self.only;
        let query = self.collection(namespace) + "?" + selector;
        Source { query, ..self.names.source(Topic::Objects(self.kind), self.presence) }
    }
}

impl Deref for Resource {
    type Target = Names;

    fn deref(&self) -> &Names {
        &self.names
    }
}

impl From<Kind> for Names {
    fn from(kind: Kind) -> Self {
        Resource::of(kind).names
    }
}

impl Names {
    pub const fn new(api_version: &'static str, name: &'static str, plural: &'static str) -> Self {
        Self { api_version, name, plural }
    }

    /// The path of its objects in a namespace; with none, of them all.
    pub fn collection(&self, namespace: &str) -> String {
        let Self { api_version, plural, .. } = self;
        let root = if api_version.contains('/') { "apis" } else { "api" };
        match namespace {
            "" => format!("/{root}/{api_version}/{plural}"),
            _ => format!("/{root}/{api_version}/namespaces/{namespace}/{plural}"),
        }
    }

    pub fn path(&self, key: &Key) -> String {
        self.collection(&key.namespace) + "/" + &key.name
    }

    pub fn source(&self, topic: Topic, presence: Presence) -> Source {
        Source { topic, name: self.plural, query: self.collection("") + "?", presence }
    }
}

/// An object's name within its kind.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Key {
    /// Empty for a cluster-scoped kind.
    pub namespace: Text,
    pub name: Text,
}

impl Key {
    pub fn new(namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.into(), name: name.into() }
    }

    pub fn of(meta: &Meta) -> Self {
        Self::new(&meta.namespace, &meta.name)
    }
}

impl std::fmt::Display for Key {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        write!(f, "{}{slash}{}", self.namespace, self.name)
    }
}

/// What a watch is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Topic {
    Objects(Kind),
    Conf,
    Plugins,
    Controllers(Watched),
    Reports(Feed),
}

/// One collection to list and watch.
#[derive(Clone, Debug)]
pub struct Source {
    pub topic: Topic,
    /// For the log.
    pub name: &'static str,
    /// Its path and selector, ready for more parameters.
    pub query: String,
    pub presence: Presence,
}

impl Source {
    /// The ConfigMaps that a selector picks in a namespace; with none, in all.
    pub fn config_maps(topic: Topic, name: &'static str, namespace: &str, selector: &str) -> Self {
        let query = format!("{}?{selector}&", CONFIG_MAPS.collection(namespace));
        Self { topic, name, query, presence: Presence::Required }
    }

    pub fn plugins(namespace: &str) -> Self {
        Self::config_maps(Topic::Plugins, "plugins", namespace, &format!("labelSelector={LABEL}"))
    }

    pub fn conf(namespace: &str) -> Self {
        let selector = format!("fieldSelector=metadata.name%3D{CONF_MAP}");
        Self::config_maps(Topic::Conf, "configmaps", namespace, &selector)
    }
}
