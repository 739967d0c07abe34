//! Sets of pods that affinity and spread rules name, counted node by node.

use std::sync::Arc;

use foldhash::HashMap;

use super::selector_index::{Clause, Counted, Selector, SelectorIndex};
use super::{GroupId, NodeId, PodId, Snapshot, Stamp, Standing, Table, Trail};
use crate::ingest::objects::{AffinityTerm, PodSpec, TermKind, Text};

/// Which pods a group holds.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Membership {
    /// Those that a selector matches.
    Selected(Selector),
    /// Those that carry a term.
    Carrying(Term),
}

/// An inter-pod term, whoever carries it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Term {
    /// Its kind.
    pub kind: TermKind,
    /// Its weight.
    pub weight: u32,
    /// The node label whose values are its domains.
    pub topology_key: Text,
    /// The pods that it selects.
    pub selected: GroupId,
}

/// A set of pods, and where they are.
#[derive(Debug)]
pub struct Group {
    /// Which pods.
    pub membership: Membership,
    /// No two groups share a value.
    pub serial: Stamp,
    /// The rows of the nodes that hold members.
    pub nodes: Vec<u32>,
    /// How many, for each of `nodes`.
    pub counts: Vec<u32>,
    /// The sum of `counts`.
    pub counted: u32,
    /// How many pods belong to it, wherever they are.
    pub members: u32,
    /// The nodes whose counts changed.
    pub trail: Trail,
    /// The groups of the terms that select this one.
    pub terms: Vec<GroupId>,
    places: HashMap<NodeId, usize>,
    users: usize,
}

impl Group {
    fn counts_on(&self, standing: Standing) -> Option<NodeId> {
        match (standing, &self.membership) {
            (Standing::Releasing(_), Membership::Selected(selector))
                if selector.counted == Counted::Live =>
            {
                None
            }
            _ => standing.node(),
        }
    }

    fn add(&mut self, node: NodeId) {
        let place = *self.places.entry(node).or_insert(self.nodes.len());
        if place == self.nodes.len() {
            self.nodes.push(node.0);
            self.counts.push(0);
        }
        self.counts[place] += 1;
        self.counted += 1;
    }

    fn take(&mut self, node: NodeId) {
        let place = self.places[&node];
        self.counts[place] -= 1;
        self.counted -= 1;
        if self.counts[place] == 0 {
            self.places.remove(&node);
            self.nodes.swap_remove(place);
            self.counts.swap_remove(place);
            if let Some(&moved) = self.nodes.get(place) {
                self.places.insert(NodeId(moved), place);
            }
        }
    }
}

/// The groups that one pod's rules name.
#[derive(Debug, Default)]
pub(super) struct Rules {
    /// For each of its affinity terms, the pods at the other end.
    pub affinity: Vec<GroupId>,
    /// For each of its spread constraints, the pods counted.
    pub spread: Vec<GroupId>,
    /// The terms that it carries.
    carried: Vec<GroupId>,
}

impl Rules {
    /// Terms come before what they select, so that they are dropped first.
    fn groups(&self) -> impl Iterator<Item = GroupId> {
        self.carried.iter().chain(&self.affinity).chain(&self.spread).copied()
    }
}

/// Every group that some pod's rules name.
#[derive(Debug, Default)]
pub struct Peers {
    /// By id.
    pub groups: Table<GroupId, Group>,
    by_membership: HashMap<Membership, GroupId>,
    index: SelectorIndex,
    /// The last rules worked out. A job's pods come together, and have the same.
    last: Option<(Arc<PodSpec>, Text, Arc<Rules>)>,
}

impl Peers {
    /// Counts a member for which room is kept, if the group is one that keeps pods apart.
    pub(super) fn count_claim(&mut self, times: i8, id: GroupId, node: NodeId, at: Stamp) {
        let group = &mut self.groups[id];
        let repels = match &group.membership {
            Membership::Selected(selector) => selector.counted == Counted::Expected,
            Membership::Carrying(term) => term.kind == TermKind::RequiredAntiAffinity,
        };
        if repels {
            if times > 0 {
                group.add(node)
            } else {
                group.take(node)
            }
            group.trail.record(at, node);
        }
    }

    /// Moves a member of a group from one standing to another.
    pub(super) fn recount(&mut self, id: GroupId, old: Standing, new: Standing, at: Stamp) {
        let group = &mut self.groups[id];
        let (left, joined) = (group.counts_on(old), group.counts_on(new));
        if left == joined {
            return;
        }
        left.into_iter().for_each(|node| group.take(node));
        joined.into_iter().for_each(|node| group.add(node));
        left.into_iter().chain(joined).for_each(|node| group.trail.record(at, node));
    }
}

impl Snapshot {
    /// The terms that select a pod, each with the group of the pods that carry it.
    pub fn terms_selecting(&self, pod: PodId) -> impl Iterator<Item = (GroupId, &Term)> {
        let groups = &self.peers.groups;
        let carriers = self.pods[pod].groups.iter().flat_map(|group| &groups[*group].terms);
        carriers.filter_map(|id| match &groups[*id].membership {
            Membership::Carrying(term) => Some((*id, term)),
            Membership::Selected(_) => None,
        })
    }

    /// Enters a new pod in the groups that match it, and makes those that its rules name.
    pub(super) fn join_groups(&mut self, id: PodId) {
        for group in self.peers.index.add_pod(id, &self.pods[id].object.meta.labels) {
            self.rematch(group, id);
        }
        let pod = &self.pods[id].object;
        if pod.spec.affinity_terms.is_empty() && pod.spec.spread.is_empty() {
            return;
        }
        let (spec, namespace) = (Arc::clone(&pod.spec), pod.meta.namespace.clone());
        let rules = match self.peers.last.take() {
            Some(last) if Arc::ptr_eq(&last.0, &spec) && last.1 == namespace => last.2,
            _ => Arc::new(self.resolve_rules(&spec, &namespace)),
        };
        rules.groups().for_each(|group| self.peers.groups[group].users += 1);
        rules.carried.iter().for_each(|group| self.set_member(*group, id, true));
        self.pods[id].rules = Some(Arc::clone(&rules));
        self.peers.last = Some((spec, namespace, rules));
    }

    /// Undoes [`Self::join_groups`], for a pod that has no node.
    pub(super) fn leave_groups(&mut self, id: PodId) {
        let pod = &mut self.pods[id];
        self.peers.index.remove_pod(id, &pod.object.meta.labels);
        pod.groups.drain(..).for_each(|group| self.peers.groups[group].members -= 1);
        for group in pod.rules.take().iter().flat_map(|rules| rules.groups()) {
            self.release_group(group);
        }
    }

    /// The group with this membership, which lasts until [`Self::release_group`].
    pub(super) fn use_group(&mut self, membership: Membership) -> GroupId {
        let group = self.group(membership);
        self.peers.groups[group].users += 1;
        group
    }

    pub(super) fn release_group(&mut self, group: GroupId) {
        self.peers.groups[group].users -= 1;
        if self.peers.groups[group].users == 0 {
            self.drop_group(group);
        }
    }

    /// Matches pods again wherever a selector reads the labels of namespaces.
    pub(super) fn rematch_by_namespace(&mut self) {
        let affected = self.peers.groups.iter().filter_map(|(id, group)| match &group.membership {
            Membership::Selected(selector) => selector.reads_namespaces().then_some(id),
            Membership::Carrying(_) => None,
        });
        for group in affected.collect::<Vec<_>>() {
            self.rematch_all(group);
        }
    }

    fn resolve_rules(&mut self, spec: &PodSpec, namespace: &Text) -> Rules {
        let mut rules = Rules::default();
        let is_required_affinity = |term: &&AffinityTerm| term.kind == TermKind::RequiredAffinity;
        let clause = |term| Clause::of_term(term, namespace);
        for term in &spec.affinity_terms {
            let clauses = match term.kind {
                TermKind::RequiredAffinity => {
                    spec.affinity_terms.iter().filter(is_required_affinity).map(clause).collect()
                }
                _ => clause(term).map(|clause| vec![clause]),
            };
            let repels = term.kind == TermKind::RequiredAntiAffinity;
            let counted = if repels { Counted::Expected } else { Counted::Present };
            let selected = self.group(Membership::Selected(Selector { clauses, counted }));
            rules.affinity.push(selected);
            if !is_required_affinity(&term) {
                let (kind, weight, topology_key) =
                    (term.kind, term.weight, term.topology_key.clone());
                let term = Term { kind, weight, topology_key, selected };
                rules.carried.push(self.group(Membership::Carrying(term)));
            }
        }
        for constraint in &spec.spread {
            let clauses = Clause::of_spread(constraint, namespace).map(|clause| vec![clause]);
            rules.spread.push(
                self.group(Membership::Selected(Selector { clauses, counted: Counted::Live })),
            );
        }
        rules
    }

    /// The group with this membership, which is made and filled if need be.
    fn group(&mut self, membership: Membership) -> GroupId {
        if let Some(&id) = self.peers.by_membership.get(&membership) {
            return id;
        }
        let id = self.peers.groups.insert(Group {
            membership: membership.clone(),
            serial: self.stamps.next(),
            nodes: Vec::new(),
            counts: Vec::new(),
            counted: 0,
            members: 0,
            trail: Trail::default(),
            terms: Vec::new(),
            places: HashMap::default(),
            users: 0,
        });
        match &membership {
            Membership::Carrying(term) => self.peers.groups[term.selected].terms.push(id),
            Membership::Selected(selector) => {
                self.peers.index.add_selector(id, selector, &self.pods);
                self.rematch_all(id);
            }
        }
        self.peers.by_membership.insert(membership, id);
        id
    }

    fn drop_group(&mut self, id: GroupId) {
        self.peers.last = None;
        let group = self.peers.groups.remove(id);
        self.peers.by_membership.remove(&group.membership);
        match &group.membership {
            Membership::Carrying(term) => {
                self.peers.groups[term.selected].terms.retain(|own| *own != id);
            }
            Membership::Selected(_) => {
                for pod in self.peers.index.candidates(id, &self.pods) {
                    self.pods[pod].groups.retain(|own| *own != id);
                }
                self.peers.index.remove_selector(id);
            }
        }
    }

    fn rematch_all(&mut self, group: GroupId) {
        for pod in self.peers.index.candidates(group, &self.pods) {
            self.rematch(group, pod);
        }
    }

    fn rematch(&mut self, group: GroupId, pod: PodId) {
        if let Membership::Selected(selector) = &self.peers.groups[group].membership {
            let member = selector.matches(&self.pods[pod].object.meta, &self.namespaces);
            self.set_member(group, pod, member);
        }
    }

    fn set_member(&mut self, group: GroupId, pod: PodId, member: bool) {
        let entry = &mut self.pods[pod];
        let (old, new) = match (entry.groups.binary_search(&group), member) {
            (Err(at), true) => {
                entry.groups.insert(at, group);
                self.peers.groups[group].members += 1;
                (Standing::Apart, entry.standing)
            }
            (Ok(at), false) => {
                entry.groups.remove(at);
                self.peers.groups[group].members -= 1;
                (entry.standing, Standing::Apart)
            }
            _ => return,
        };
        let at = self.stamps.next();
        self.peers.recount(group, old, new, at);
        if let Some(claim) = entry.claim {
            self.peers.count_claim(if member { 1 } else { -1 }, group, claim.node, at);
        }
    }
}
