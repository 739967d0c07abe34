//! Queues, as one hook call sees them.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use crate::bindings::imports::node_groups::GroupAmounts;
use crate::bindings::imports::queues::{QueueRevision, QueueSpec};
use crate::host::{node_groups, queues};
use crate::lazy_map::LazyMap;
use crate::{GroupAffinity, QueueAmount, Resource, Resources, call};

/// A queue. Amounts are of its own jobs, and include trial placements. Never keep one between calls.
pub struct Queue {
    pub(crate) id: u32,
    facts: Facts,
}

#[derive(Default)]
struct Facts {
    spec: OnceCell<QueueSpec>,
    name: OnceCell<String>,
    labels: LazyMap<String, Option<String>>,
    annotations: LazyMap<String, Option<String>>,
    amounts: LazyMap<QueueAmount, Resources>,
}

impl PartialEq for Queue {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Queue {
    pub(crate) fn new(id: u32) -> Self {
        Self { id, facts: Facts::default() }
    }

    /// Every queue, in order of name.
    pub fn all() -> Vec<Self> {
        queues::all().into_iter().map(Self::new).collect()
    }

    /// One resource of one amount, for every queue at once, by [`row`](Self::row).
    pub fn column(which: QueueAmount, resource: impl Into<Resource>) -> Vec<f64> {
        queues::column(which, resource.into().0)
    }

    /// Its place in a [`column`](Self::column). A [`QueueCache`] may keep it.
    pub fn row(&self) -> usize {
        self.id as usize
    }

    /// The queue in a [`row`](Self::row).
    pub fn at(row: usize) -> Self {
        Self::new(row as u32)
    }

    fn spec(&self) -> &QueueSpec {
        self.facts.spec.get_or_init(|| queues::spec(self.id))
    }

    /// Its name.
    pub fn name(&self) -> &str {
        self.facts.name.get_or_init(|| queues::name(self.id))
    }

    /// One of its labels.
    pub fn label(&self, key: &str) -> Option<&str> {
        self.facts.labels.get(key, || queues::label(self.id, key)).as_deref()
    }

    /// One of its annotations.
    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.facts.annotations.get(key, || queues::annotation(self.id, key)).as_deref()
    }

    /// Its `spec.priority`.
    pub fn priority(&self) -> i32 {
        self.spec().priority
    }

    /// Its `spec.weight`, at least 1.
    pub fn weight(&self) -> u32 {
        self.spec().weight
    }

    /// Its creation time, in seconds since the Unix epoch.
    pub fn created(&self) -> f64 {
        self.spec().created
    }

    /// Whether its state is `Open`.
    pub fn is_open(&self) -> bool {
        self.spec().open
    }

    /// Whether other queues may take back what it has above its share.
    pub fn is_reclaimable(&self) -> bool {
        self.spec().reclaimable
    }

    /// `None` for `root`, and where the parent does not exist.
    pub fn parent(&self) -> Option<Self> {
        self.spec().parent.map(Self::new)
    }

    /// Its `spec.parent`, whether or not that queue exists. Empty if it is `root` or not given.
    pub fn parent_name(&self) -> String {
        queues::parent_name(self.id)
    }

    /// One of its amounts.
    pub fn amounts(&self, which: QueueAmount) -> &Resources {
        self.facts.amounts.get(&which, || Resources(queues::amounts(self.id, which)))
    }

    /// The requests of its placed and pipelined pods, without terminating ones.
    pub fn allocated(&self) -> &Resources {
        self.amounts(QueueAmount::Allocated)
    }

    /// Its `spec.affinity`; `None` if that names no node group.
    pub fn group_affinity(&self) -> Option<GroupAffinity> {
        node_groups::affinity(self.id)
    }

    /// Its annotation `volcano.sh/nodegroup-resource-limits`, or what is wrong with that.
    pub fn group_limits(&self) -> Result<BTreeMap<String, Resources>, String> {
        node_groups::limits(self.id).map(by_group)
    }

    /// The requests of its pods that take up room, by their nodes' value of a label. Sees other nodes.
    pub fn usage_by_label(&self, key: &str) -> BTreeMap<String, Resources> {
        call::note_other_nodes();
        by_group(node_groups::usage(self.id, key))
    }
}

fn by_group(groups: Vec<GroupAmounts>) -> BTreeMap<String, Resources> {
    groups.into_iter().map(|group| (group.group, Resources(group.amounts))).collect()
}

/// Keeps a value that was worked out from the queues, for as long as it holds.
pub struct QueueCache<T> {
    kept: RefCell<Option<(u64, Rc<T>)>>,
}

impl<T> Default for QueueCache<T> {
    fn default() -> Self {
        Self { kept: RefCell::new(None) }
    }
}

impl<T> QueueCache<T> {
    /// A value that depends only on the queues' specs.
    pub fn of_specs(&self, build: impl FnOnce() -> T) -> Rc<T> {
        self.at(revision().specs, build)
    }

    /// A value that depends only on the queues' specs and `Demand`, and on the cluster's
    /// `allocatable` and `usable`.
    pub fn of_demand(&self, build: impl FnOnce() -> T) -> Rc<T> {
        call::note_other_nodes();
        self.at(revision().demand, build)
    }

    /// A value that the items of one hook call share. It may depend on anything.
    pub fn of_call(&self, build: impl FnOnce() -> T) -> Rc<T> {
        self.at(call::serial(), build)
    }

    fn at(&self, revision: u64, build: impl FnOnce() -> T) -> Rc<T> {
        let mut kept = self.kept.borrow_mut();
        kept.take_if(|(built_at, _)| *built_at != revision);
        kept.get_or_insert_with(|| (revision, Rc::new(build()))).1.clone()
    }
}

/// Asks the host once per hook call.
fn revision() -> QueueRevision {
    thread_local!(static LAST: Cell<Option<(u64, QueueRevision)>> = const { Cell::new(None) });
    let current = LAST.get().filter(|(serial, _)| *serial == call::serial());
    let current = current.unwrap_or_else(|| (call::serial(), queues::revision()));
    LAST.set(Some(current));
    current.1
}
