//! The cluster as the scheduler sees it: one copy, kept current change by change.
//!
//! Objects may arrive in any order. A pod can name a node or a PodGroup that is not known yet, and
//! a PodGroup a Queue; the entry for the name waits for its object.

mod amounts;
mod budgets;
mod changes;
mod claims;
mod columns;
mod ids;
mod jobs;
mod mix;
mod node_set;
mod nodes;
mod peers;
mod pods;
mod pool_state;
mod pools;
mod queues;
mod quotas;
mod selector_index;
mod topology;
mod volumes;

use foldhash::HashMap;
use jiff::Timestamp;

pub use amounts::{ACCELERATORS, Amounts, CPU, MEMORY, PODS, Resources, Totals, number};
pub use changes::{News, Stamp, Stamps, Trail};
pub use claims::{Claim, ClaimKind, Sums};
pub use columns::{NameOrder, TextColumn};
use ids::Directory;
pub use ids::{GroupId, JobId, NodeId, PodId, QueueId, ResourceId, Table};
pub use jobs::{Counts, JobEntry, Role};
pub use mix::{Demand, Mix};
pub use node_set::{BLOCK, Listing, NodeSet, at_least, bits};
pub use nodes::{Capacity, NodeEntry, Nodes};
pub use peers::{Group, Membership, Peers, Term};
pub use pods::{GROUP_ANNOTATION, PodEntry, Standing};
pub use pool_state::{Blocked, PoolState, SharedShape};
pub use pools::{Held, Inventory, Picks, PoolEntry, PoolKind};
pub use queues::{QueueEntry, Queues};
pub use quotas::QuotaLimit;
pub use selector_index::Selector;
pub use topology::{Domain, HYPER_NODES, LABELS, Limit, SUPER_PODS, SWITCHES, SubGroup, Tree};
pub use volumes::{Driver, Volumes};

use crate::ingest::objects::{Kind, Meta, Object, PriorityClass, Text, TextMap};

/// Which pods are this scheduler's, and where they go by default.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The values of `schedulerName` that it serves.
    pub scheduler_names: Vec<Text>,
    /// The queue of a PodGroup that names none.
    pub default_queue: Text,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            scheduler_names: vec!["volcano".into(), "scoria".into()],
            default_queue: "default".into(),
        }
    }
}

/// Everything that scheduling reads. Change it only through its methods.
#[derive(Debug, Default)]
pub struct Snapshot {
    /// The cycle's time.
    pub now: Timestamp,
    /// The names of resources.
    pub resources: Resources,
    /// The nodes.
    pub nodes: Nodes,
    /// The pods.
    pub pods: Table<PodId, PodEntry>,
    /// The jobs.
    pub jobs: Table<JobId, JobEntry>,
    /// The queues.
    pub queues: Queues,
    /// The sets of pods that affinity and spread rules name.
    pub peers: Peers,
    /// Claims and volumes.
    pub volumes: Volumes,
    /// What describes devices, besides the nodes.
    pub inventory: Inventory,
    /// The sizes of the pods that have asked for devices.
    pub mix: Mix,
    /// When each kind of fact last changed.
    pub stamps: Stamps,
    /// All the room released and all the demand dropped so far. It only rises.
    pub eased: Totals,
    /// What waiting work has not been told yet.
    pub news: News,
    settings: Settings,
    topology: topology::Topology,
    budgets: budgets::Budgets,
    quotas: quotas::Quotas,
    pod_names: Directory<PodId>,
    job_names: Directory<JobId>,
    namespaces: HashMap<Text, TextMap>,
    priority_classes: HashMap<Text, PriorityClass>,
    default_priority: i32,
}

impl Snapshot {
    /// An empty cluster.
    pub fn new(settings: Settings) -> Self {
        Self { settings, ..Self::default() }
    }

    /// Adds an object, or puts it in place of the one of that kind and name.
    pub fn apply(&mut self, object: Object) {
        let key = |meta: &Meta| (meta.namespace.clone(), meta.name.clone());
        let kind = object.kind();
        match object {
            Object::HardwareRecord(list) if kind == Kind::SwitchList => {
                self.set_switch_list(Some(list))
            }
            Object::HardwareRecord(record) => {
                self.set_node_record(&record.meta.name.clone(), Some(record))
            }
            Object::HyperNode(domain) => {
                self.set_hyper_node(&domain.meta.name.clone(), Some(domain))
            }
            Object::LabelTree(tree) => {
                self.set_label_tree(kind, &tree.meta.name.clone(), Some(tree))
            }
            Object::Numatopology(numa) => self.set_numa(&numa.meta.name.clone(), Some(numa)),
            Object::Node(node) => self.apply_node(node),
            Object::Pod(pod) => _ = self.apply_pod(pod),
            Object::PodGroup(group) => _ = self.apply_group(group),
            Object::Queue(queue) => self.apply_queue(queue),
            Object::PodDisruptionBudget(budget) => self.apply_budget(budget),
            Object::PersistentVolumeClaim(claim) => {
                self.set_volume_claim(key(&claim.meta), Some(claim))
            }
            Object::PersistentVolume(volume) => {
                self.set_volume(&volume.meta.name.clone(), Some(volume))
            }
            Object::StorageClass(class) => {
                self.set_storage_class(&class.meta.name.clone(), Some(class))
            }
            Object::CsiNode(node) => self.set_attach_limits(&node.meta.name, &node.limits),
            Object::ResourceQuota(quota) => self.set_quota(key(&quota.meta), Some(quota)),
            Object::Namespace(namespace) => {
                let meta = namespace.meta;
                if self.namespaces.get(&meta.name) != Some(&meta.labels) {
                    self.namespaces.insert(meta.name, meta.labels);
                    self.note_namespace_edit();
                }
            }
            Object::PriorityClass(class) => {
                if self.priority_classes.get(&class.meta.name) != Some(&class) {
                    self.priority_classes.insert(class.meta.name.clone(), class);
                    self.note_class_edit();
                }
            }
        }
    }

    /// Removes an object, if it is there.
    pub fn remove(&mut self, kind: Kind, namespace: &str, name: &str) {
        match kind {
            Kind::SwitchList => self.set_switch_list(None),
            Kind::NodeRecord => self.set_node_record(name, None),
            Kind::HyperNode => self.set_hyper_node(name, None),
            Kind::KaiTopology | Kind::KueueTopology => self.set_label_tree(kind, name, None),
            Kind::Numatopology => self.set_numa(name, None),
            Kind::Node => self.remove_node(name),
            Kind::Pod => {
                self.find_pod(namespace, name).into_iter().for_each(|id| self.remove_pod(id))
            }
            Kind::PodGroup => self.remove_group(namespace, name),
            Kind::Queue => self.remove_queue(name),
            Kind::PodDisruptionBudget => self.remove_budget(namespace, name),
            Kind::PersistentVolumeClaim => {
                self.set_volume_claim((namespace.into(), name.into()), None)
            }
            Kind::PersistentVolume => self.set_volume(name, None),
            Kind::StorageClass => self.set_storage_class(name, None),
            Kind::CsiNode => self.set_attach_limits(name, &[]),
            Kind::ResourceQuota => self.set_quota((namespace.into(), name.into()), None),
            Kind::Namespace => {
                self.namespaces.remove(name);
                self.note_namespace_edit();
            }
            Kind::PriorityClass => {
                self.priority_classes.remove(name);
                self.note_class_edit();
            }
        }
    }

    /// The value of a PriorityClass; that of the default class if there is none of this name.
    pub fn priority_of(&self, class: &str) -> i32 {
        self.priority_classes.get(class).map_or(self.default_priority, |class| class.value)
    }

    /// Whether a PriorityClass, or else the default one, has the `preemptionPolicy` `Never`.
    pub fn never_preempts(&self, class: &str) -> bool {
        let default = || {
            self.priority_classes
                .values()
                .find(|class| class.global_default && class.value == self.default_priority)
        };
        self.priority_classes.get(class).or_else(default).is_some_and(|class| class.never_preempts)
    }

    fn note_namespace_edit(&mut self) {
        self.rematch_by_namespace();
        self.note_edit();
    }

    fn note_class_edit(&mut self) {
        let defaults = self.priority_classes.values().filter(|class| class.global_default);
        self.default_priority = defaults.map(|class| class.value).min().unwrap_or(0);
        self.note_edit();
    }

    fn note_edit(&mut self) -> Stamp {
        self.news.note_upheaval();
        self.stamps.edits = self.stamps.next();
        self.stamps.edits
    }
}
