//! Finds the pods that a selector may match, and the selectors that may match a pod, without a scan.

use foldhash::{HashMap, HashSet};

use super::{GroupId, PodEntry, PodId, Table};
use crate::ingest::objects::{
    AffinityTerm, LabelSelector, Meta, Operator, Requirement, SpreadConstraint, Text, TextMap,
};

/// Indexing a key takes a scan of all pods, so a few stay indexed after their last selector goes.
const IDLE_KEYS_KEPT: usize = 32;

/// The pods that match all of some clauses.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Selector {
    /// `None` matches no pod.
    pub(super) clauses: Option<Vec<Clause>>,
    pub(super) counted: Counted,
}

/// Which of a selector's pods count on a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Counted {
    /// Those that have the node and are not terminating.
    Live,
    /// Terminating ones too.
    Present,
    /// Also those for which room is kept there. Such a pod may keep others away, but must not
    /// attract them, since it may never come.
    Expected,
}

/// A label selector with the namespaces in which it applies.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Clause {
    labels: LabelSelector,
    namespaces: Vec<Text>,
    namespace_selector: Option<LabelSelector>,
}

impl Clause {
    pub fn of_term(term: &AffinityTerm, own_namespace: &Text) -> Option<Self> {
        let names_none = term.namespaces.is_empty() && term.namespace_selector.is_none();
        Some(Self {
            labels: term.selector.clone()?,
            namespaces: if names_none {
                vec![own_namespace.clone()]
            } else {
                term.namespaces.clone()
            },
            namespace_selector: term.namespace_selector.clone(),
        })
    }

    pub fn of_spread(constraint: &SpreadConstraint, own_namespace: &Text) -> Option<Self> {
        let labels = constraint.selector.clone().filter(|selector| !selector.0.is_empty())?;
        Some(Self::within(labels, own_namespace))
    }

    pub fn within(labels: LabelSelector, namespace: &Text) -> Self {
        Self { labels, namespaces: vec![namespace.clone()], namespace_selector: None }
    }

    fn matches(&self, pod: &Meta, namespaces: &HashMap<Text, TextMap>) -> bool {
        let selects_namespace = |selector: &LabelSelector| match namespaces.get(&pod.namespace) {
            Some(labels) => selector.matches(labels),
            None => selector
                .matches(&TextMap::from_iter([("kubernetes.io/metadata.name", &pod.namespace)])),
        };
        self.labels.matches(&pod.labels)
            && (self.namespaces.contains(&pod.namespace)
                || self.namespace_selector.as_ref().is_some_and(selects_namespace))
    }
}

impl Selector {
    pub(super) fn matches(&self, pod: &Meta, namespaces: &HashMap<Text, TextMap>) -> bool {
        let all =
            |clauses: &Vec<Clause>| clauses.iter().all(|clause| clause.matches(pod, namespaces));
        self.clauses.as_ref().is_some_and(all)
    }

    pub(super) fn reads_namespaces(&self) -> bool {
        self.clauses.iter().flatten().any(|clause| clause.namespace_selector.is_some())
    }
}

/// The pods that have one value of a label, and the selectors that are filed under it.
#[derive(Debug, Default)]
struct Bucket {
    pods: HashSet<PodId>,
    selectors: Vec<GroupId>,
}

#[derive(Debug, Default)]
struct IndexedKey {
    buckets: HashMap<Text, Bucket>,
    selectors: usize,
}

impl IndexedKey {
    fn edit(&mut self, value: &str, edit: impl FnOnce(&mut Bucket)) {
        if let Some(bucket) = self.buckets.get_mut(value) {
            edit(bucket);
            if bucket.pods.is_empty() && bucket.selectors.is_empty() {
                self.buckets.remove(value);
            }
        }
    }
}

/// Each selector is filed under one of its `In` requirements: only pods that meet it can match.
#[derive(Debug, Default)]
pub(super) struct SelectorIndex {
    keys: HashMap<Text, IndexedKey>,
    anchors: HashMap<GroupId, Requirement>,
    /// Selectors with no `In` requirement, which any pod may match.
    unanchored: Vec<GroupId>,
}

impl SelectorIndex {
    /// Files a pod, and returns the selectors that may match it.
    pub fn add_pod(&mut self, pod: PodId, labels: &TextMap) -> Vec<GroupId> {
        let mut selectors = self.unanchored.clone();
        if self.keys.is_empty() {
            return selectors;
        }
        for (key, value) in labels.iter() {
            if let Some(indexed) = self.keys.get_mut(key) {
                let bucket = indexed.buckets.entry(value.into()).or_default();
                bucket.pods.insert(pod);
                selectors.extend(&bucket.selectors);
            }
        }
        selectors
    }

    pub fn remove_pod(&mut self, pod: PodId, labels: &TextMap) {
        for (key, value) in labels.iter() {
            if let Some(indexed) = self.keys.get_mut(key) {
                indexed.edit(value, |bucket| _ = bucket.pods.remove(&pod));
            }
        }
    }

    pub fn add_selector(
        &mut self,
        id: GroupId,
        selector: &Selector,
        pods: &Table<PodId, PodEntry>,
    ) {
        let Some(clauses) = &selector.clauses else { return };
        let requirements = clauses.iter().flat_map(|clause| &clause.labels.0);
        let choices = requirements.filter(|requirement| requirement.operator == Operator::In);
        let Some(anchor) = choices.min_by_key(|requirement| self.crowding(requirement)) else {
            return self.unanchored.push(id);
        };
        let indexed = self.keys.entry(anchor.key.clone()).or_insert_with(|| {
            let mut indexed = IndexedKey::default();
            for (id, pod) in pods.iter() {
                if let Some(value) = pod.object.meta.labels.get(&anchor.key) {
                    indexed.buckets.entry(value.into()).or_default().pods.insert(id);
                }
            }
            indexed
        });
        indexed.selectors += 1;
        for value in &anchor.values {
            indexed.buckets.entry(value.clone()).or_default().selectors.push(id);
        }
        self.anchors.insert(id, anchor.clone());
    }

    pub fn remove_selector(&mut self, id: GroupId) {
        let Some(anchor) = self.anchors.remove(&id) else {
            return self.unanchored.retain(|own| *own != id);
        };
        let crowded = self.keys.len() > IDLE_KEYS_KEPT;
        let Some(indexed) = self.keys.get_mut(&anchor.key) else { return };
        indexed.selectors -= 1;
        for value in &anchor.values {
            indexed.edit(value, |bucket| bucket.selectors.retain(|own| *own != id));
        }
        if crowded && indexed.selectors == 0 {
            self.keys.remove(&anchor.key);
        }
    }

    /// The pods that a filed selector may match.
    pub fn candidates(&self, id: GroupId, pods: &Table<PodId, PodEntry>) -> Vec<PodId> {
        match self.anchors.get(&id) {
            Some(anchor) => self.buckets(anchor).flat_map(|bucket| &bucket.pods).copied().collect(),
            None if self.unanchored.contains(&id) => pods.iter().map(|(pod, _)| pod).collect(),
            None => Vec::new(),
        }
    }

    fn buckets<'a>(&'a self, requirement: &'a Requirement) -> impl Iterator<Item = &'a Bucket> {
        let indexed = self.keys.get(&requirement.key);
        requirement.values.iter().filter_map(move |value| indexed?.buckets.get(value))
    }

    fn crowding(&self, requirement: &Requirement) -> usize {
        self.buckets(requirement).map(|bucket| bucket.pods.len() + bucket.selectors.len()).sum()
    }
}
