//! The oracle's own cluster: what runs where, and where Kubernetes' rules would let a pod go.
//! It keeps no index, and works every answer out from the list of running pods.

use std::collections::{BTreeMap, BTreeSet};

use super::case::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State {
    /// Yet to come, failed or deleted.
    Absent,
    Pending,
    Running {
        node: usize,
        since: u32,
    },
    Succeeded,
}

#[derive(Clone)]
pub struct World<'a> {
    pub case: &'a Case,
    pub now: u32,
    pub nodes: Vec<Option<&'a Shape>>,
    pub pods: Vec<State>,
}

pub fn plus(a: Amounts, b: Amounts) -> Amounts {
    std::array::from_fn(|resource| a[resource] + b[resource])
}

impl<'a> World<'a> {
    pub fn new(case: &'a Case) -> Self {
        Self {
            case,
            now: 0,
            nodes: vec![None; case.nodes.len()],
            pods: vec![State::Absent; case.pods.len()],
        }
    }

    /// Does all that happens at `now` but for the binds: pods end, objects go, and objects come.
    pub fn advance(&mut self, now: u32) {
        self.now = now;
        let is_removed =
            |node: usize| self.nodes[node].is_some_and(|shape| shape.until == Some(now));
        for (state, pod) in self.pods.iter_mut().zip(&self.case.pods) {
            *state = match (*state, &pod.origin) {
                _ if pod.until == Some(now) => State::Absent,
                (State::Running { since, .. }, _) if pod.run_for == Some(now - since) => {
                    if pod.fails { State::Absent } else { State::Succeeded }
                }
                (State::Running { node, .. }, _) if is_removed(node) => State::Absent,
                (_, &Origin::Resident { node }) if pod.at == now => {
                    State::Running { node, since: now }
                }
                _ if pod.at == now => State::Pending,
                (state, _) => state,
            };
        }
        for (present, versions) in self.nodes.iter_mut().zip(&self.case.nodes) {
            let latest = versions.iter().rfind(|shape| shape.at <= now);
            *present = latest.filter(|shape| shape.until.is_none_or(|until| now < until));
        }
    }

    pub fn bind(&mut self, pod: usize, node: usize) {
        self.pods[pod] = State::Running { node, since: self.now };
    }

    pub fn running(&self) -> impl Iterator<Item = (&'a Pod, usize)> {
        self.case.pods.iter().zip(&self.pods).filter_map(|(pod, state)| match state {
            State::Running { node, .. } => Some((pod, *node)),
            _ => None,
        })
    }

    fn domain(&self, node: usize, key: Key) -> Option<usize> {
        let shape = self.nodes[node]?;
        [shape.zone, Some(shape.rack), Some(node)][key as usize]
    }

    /// The nodes on which a pod of this template may be bound now.
    pub fn nodes_for(&self, pod: &Template) -> Vec<usize> {
        let mut nodes = self.with_room(pod);
        self.keep_apart(pod, &mut nodes);
        self.keep_together(pod, &mut nodes);
        self.keep_spread(pod, &mut nodes);
        nodes
    }

    fn with_room(&self, pod: &Template) -> Vec<usize> {
        let mut used = vec![pod.request; self.nodes.len()];
        self.running()
            .for_each(|(other, node)| used[node] = plus(used[node], other.template.request));
        let suits = |node: &usize| {
            self.nodes[*node].is_some_and(|shape| {
                (0..3).all(|at| pod.request[at] == 0 || used[*node][at] <= shape.allocatable[at])
                    && !shape.cordoned
                    && (shape.ssd || !pod.needs_ssd)
                    && (pod.tolerant || !shape.tainted)
            })
        };
        (0..self.nodes.len()).filter(suits).collect()
    }

    fn keep_apart(&self, pod: &Template, nodes: &mut Vec<usize>) {
        for (Pod { template: other, .. }, taken) in self.running() {
            let own = pod.anti_affinity.iter().filter(|rule| rule.app == other.app);
            let theirs = other.anti_affinity.iter().filter(|rule| rule.app == pod.app);
            let port = (pod.host_port && other.host_port).then_some(Key::Host);
            for key in own.chain(theirs).map(|rule| rule.key).chain(port) {
                if let Some(domain) = self.domain(taken, key) {
                    nodes.retain(|node| self.domain(*node, key) != Some(domain));
                }
            }
        }
    }

    fn keep_together(&self, pod: &Template, nodes: &mut Vec<usize>) {
        let matches = |other: &Template| pod.affinity.iter().all(|rule| rule.app == other.app);
        let occupied = |rule: &Rule| -> BTreeSet<usize> {
            let peers = self.running().filter(|(other, _)| matches(&other.template));
            peers.filter_map(|(_, node)| self.domain(node, rule.key)).collect()
        };
        let occupied: Vec<_> = pod.affinity.iter().map(occupied).collect();
        let is_first = matches(pod) && occupied.iter().all(BTreeSet::is_empty);
        for (rule, occupied) in pod.affinity.iter().zip(occupied) {
            let allowed = |domain| is_first || occupied.contains(&domain);
            nodes.retain(|node| self.domain(*node, rule.key).is_some_and(allowed));
        }
    }

    fn keep_spread(&self, pod: &Template, nodes: &mut Vec<usize>) {
        let counts_for_spread = |node: usize| {
            self.nodes[node].is_some_and(|shape| shape.ssd || !pod.needs_ssd)
                && pod.spread.iter().all(|(rule, _)| self.domain(node, rule.key).is_some())
        };
        for (rule, skew) in &pod.spread {
            let domain = |node| self.domain(node, rule.key).filter(|_| counts_for_spread(node));
            let mut counts: BTreeMap<usize, u32> =
                (0..self.nodes.len()).filter_map(domain).map(|domain| (domain, 0)).collect();
            let peers = self.running().filter(|(other, _)| other.template.app == rule.app);
            peers
                .filter_map(|(_, node)| domain(node))
                .for_each(|own| *counts.entry(own).or_default() += 1);
            let most = counts.values().min().unwrap_or(&0) + skew - u32::from(pod.app == rule.app);
            nodes.retain(|node| domain(*node).is_some_and(|own| counts[&own] <= most));
        }
    }
}
