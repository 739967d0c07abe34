//! What the rules between a gang's pods mean for a search. The filters alone give verdicts; this
//! only tells the search which steps it may skip.

use std::sync::Arc;

use foldhash::HashSet;

use super::bounds::Room;
use super::members::Class;
use super::statement::Statement;
use crate::ingest::objects::TermKind;
use crate::snapshot::{GroupId, NodeId, NodeSet, PodEntry, ResourceId, Snapshot, TextColumn};

/// How one class is tied to the gang's classes, itself included.
#[derive(Default)]
pub struct Ties {
    /// The classes whose pods, once placed, can make more nodes pass for this one.
    pub helpers: Vec<usize>,
    /// Placing one of its pods sooner can rule out a step that is allowed while it comes later.
    pub order_matters: bool,
    /// Its pods must share a domain of this label.
    gathers_by: Option<Arc<TextColumn>>,
    /// No two of its pods may share a domain of any of these.
    parts_by: Vec<Arc<TextColumn>>,
    /// How many of its rules spread its own pods.
    spreads: usize,
}

fn required_terms(pod: &PodEntry, kind: TermKind) -> impl Iterator<Item = (&str, GroupId)> {
    let terms = pod.affinity_terms().filter(move |(term, _)| term.kind == kind);
    terms.map(|(term, group)| (term.topology_key.as_str(), group))
}

fn required_spreads(pod: &PodEntry) -> impl Iterator<Item = (&str, GroupId)> {
    let constraints = pod.spread_constraints().filter(|(constraint, _)| constraint.required);
    constraints.map(|(constraint, group)| (constraint.topology_key.as_str(), group))
}

pub fn has_affinity(pod: &PodEntry) -> bool {
    required_terms(pod, TermKind::RequiredAffinity).next().is_some()
}

impl Ties {
    /// One for each class.
    pub fn of(snapshot: &Snapshot, classes: &[Class]) -> Vec<Self> {
        let pod = |class: usize| &snapshot.pods[classes[class].pods[0]];
        let members =
            |group| (0..classes.len()).filter(move |class| pod(*class).groups.contains(&group));
        let mut ties: Vec<Self> = classes.iter().map(|_| Self::default()).collect();
        for class in 0..classes.len() {
            let is_own = |group| pod(class).groups.contains(&group);
            for (_, group) in required_spreads(pod(class)) {
                ties[class].spreads += usize::from(is_own(group));
                ties[class].helpers.extend(members(group));
                members(group).for_each(|member| ties[member].order_matters = true);
            }
            for (key, group) in required_terms(pod(class), TermKind::RequiredAffinity) {
                let others: Vec<usize> = members(group).filter(|other| *other != class).collect();
                if is_own(group) {
                    ties[class].gathers_by = Some(snapshot.nodes.label(key));
                    // Only the first pod of the group may go where there is no other.
                    members(group)
                        .for_each(|member| ties[member].order_matters |= !others.is_empty());
                }
                ties[class].helpers.extend(others);
            }
            let repelling = required_terms(pod(class), TermKind::RequiredAntiAffinity);
            let own_keys = repelling.filter(|(_, group)| is_own(*group)).map(|(key, _)| key);
            ties[class].parts_by = own_keys.map(|key| snapshot.nodes.label(key)).collect();
        }
        ties
    }

    /// For a class on its own: whether the nodes that its first pods take can change how many fit.
    pub fn choice_matters(&self) -> bool {
        let shared =
            self.parts_by.iter().filter(|column| column.values.len() < column.having.len());
        self.gathers_by.is_some() || shared.count() + self.spreads > 1
    }

    /// At most how many pods like `pod` fit on these nodes, counting no further than `enough`.
    pub fn slots(&self, snapshot: &Snapshot, pod: &PodEntry, among: &NodeSet, enough: u32) -> u32 {
        let mut slots = Room::Free.slots(&snapshot.nodes, among.iter(), &pod.request, enough);
        if !pod.object.spec.host_ports.is_empty() {
            slots = slots.min(among.len() as u32);
        }
        for column in &self.parts_by {
            let mut domains = HashSet::default();
            let has_enough = among.iter().map(|node| column.rows[node.index()]).any(|domain| {
                domains.insert(domain);
                domain == 0 || domains.len() >= slots as usize
            });
            slots = if has_enough { slots } else { domains.len() as u32 };
        }
        slots
    }

    /// For pods that must gather, narrows `among` to the domain with the most room for them.
    pub fn keep_roomiest_domain(&self, snapshot: &Snapshot, pod: &PodEntry, among: &mut NodeSet) {
        let Some(column) = &self.gathers_by else { return };
        let mut room = vec![0_u64; column.values.len() + 1];
        for node in among.iter() {
            let slots = Room::Free.slots_on(&snapshot.nodes, node, &pod.request);
            room[column.rows[node.index()] as usize] += u64::from(slots);
        }
        let roomiest = (0..room.len()).min_by_key(|domain| std::cmp::Reverse(room[*domain]));
        for node in among.clone().iter() {
            among.set(node, Some(column.rows[node.index()] as usize) == roomiest);
        }
    }
}

/// What makes two nodes the same to one gang.
pub struct Symmetry {
    resources: Vec<ResourceId>,
    /// For each topology key, each node's domain. All domains of a single node count as one.
    domains: Vec<Vec<u32>>,
    /// Nodes that hold a peer of the gang, or a port that it may want.
    special: NodeSet,
    /// Sets that hold both of two such nodes, or neither.
    verdicts: Vec<NodeSet>,
}

impl Symmetry {
    /// `passed` has, for each class, the nodes that pass before the search begins.
    pub fn new(snapshot: &Snapshot, classes: &[Class], mut passed: Vec<NodeSet>) -> Self {
        let (nodes, firsts) = (&snapshot.nodes, classes.iter().map(|class| class.pods[0]));
        let mut rules: Vec<(&str, GroupId)> = Vec::new();
        for id in firsts.clone() {
            let pod = &snapshot.pods[id];
            rules.extend(required_terms(pod, TermKind::RequiredAffinity));
            rules.extend(required_terms(pod, TermKind::RequiredAntiAffinity));
            rules.extend(required_spreads(pod));
            let repelling = snapshot
                .terms_selecting(id)
                .filter(|(_, term)| term.kind == TermKind::RequiredAntiAffinity);
            rules.extend(repelling.map(|(group, term)| (term.topology_key.as_str(), group)));
        }
        rules.sort_unstable();
        rules.dedup();

        let mut special = NodeSet::empty(nodes.rows());
        let peers = rules.iter().flat_map(|(_, group)| &snapshot.peers.groups[*group].nodes);
        peers.for_each(|node| special.set(NodeId(*node), true));
        if firsts.clone().any(|pod| !snapshot.pods[pod].object.spec.host_ports.is_empty()) {
            let with_ports =
                nodes.present.iter().filter(|node| !nodes.table[*node].ports.is_empty());
            with_ports.for_each(|node| special.set(node, true));
        }
        rules.dedup_by_key(|(key, _)| *key);
        passed.extend(classes.iter().map(|class| class.eligible.clone()));
        Self {
            resources: snapshot
                .total_request(firsts)
                .iter()
                .map(|(resource, _)| resource)
                .collect(),
            domains: rules
                .into_iter()
                .map(|(key, _)| merge_single_nodes(&nodes.label(key)))
                .collect(),
            special,
            verdicts: passed,
        }
    }

    /// The nodes of `among` that could take the place of `node`, and `node` itself.
    pub fn twins(
        &self,
        snapshot: &Snapshot,
        among: &NodeSet,
        node: NodeId,
        statement: &Statement,
    ) -> NodeSet {
        let mut special = self.special.clone();
        statement.placements().iter().for_each(|placement| special.set(placement.node, true));
        let free = |node, resource: &ResourceId| snapshot.nodes.free(node, *resource);
        let states = |node: NodeId| snapshot.nodes.table[node].pools.iter().map(|own| &own.state);
        let same = |other: &NodeId| {
            !special.contains(node)
                && !special.contains(*other)
                && self
                    .resources
                    .iter()
                    .all(|resource| free(node, resource) == free(*other, resource))
                && states(node).eq(states(*other))
                && self
                    .domains
                    .iter()
                    .all(|domains| domains[node.index()] == domains[other.index()])
                && self.verdicts.iter().all(|set| set.contains(node) == set.contains(*other))
        };
        let mut twins = NodeSet::empty(snapshot.nodes.rows());
        among.iter().filter(same).chain([node]).for_each(|twin| twins.set(twin, true));
        twins
    }
}

fn merge_single_nodes(column: &TextColumn) -> Vec<u32> {
    let mut sizes = vec![0; column.values.len() + 1];
    column.having.iter().for_each(|node| sizes[column.rows[node.index()] as usize] += 1);
    column
        .rows
        .iter()
        .map(|&domain| if sizes[domain as usize] == 1 { u32::MAX } else { domain })
        .collect()
}
