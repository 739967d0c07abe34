//! Which nodes and pods count for a topology spread constraint.

use super::{NodeMatcher, barring_taint};
use crate::{DomainCounts, NodeCache, NodeRequirements, Nodes, Pod, SpreadConstraint, Toleration};

/// Counts pods for spread constraints. Keep one in the plugin: it remembers which nodes are eligible.
#[derive(Default)]
pub struct SpreadCounter {
    eligible: NodeCache<Eligibility, Eligible>,
}

/// One constraint, and the pods that it counts.
pub struct Spread<'a> {
    /// The constraint.
    pub constraint: &'a SpreadConstraint,
    /// Matching pods on eligible nodes.
    pub counts: DomainCounts<'a>,
    /// How many domains have an eligible node.
    pub domains: usize,
    /// Whether some node of the cluster lacks the topology key.
    pub key_is_missing: bool,
}

/// All that decides which nodes supply domains and pods to a constraint.
#[derive(PartialEq)]
struct Eligibility {
    /// The keys of all the pod's constraints of this kind; a node needs every one.
    keys: Vec<String>,
    own_key: usize,
    required_nodes: Option<NodeRequirements>,
    tolerations: Option<Vec<Toleration>>,
}

struct Eligible {
    rows: Vec<bool>,
    domains: usize,
    key_is_missing: bool,
}

impl SpreadCounter {
    /// Counts for the pod's `DoNotSchedule` constraints if `required`, else for its `ScheduleAnyway`
    /// ones. Sees other nodes, unless there are no such constraints.
    pub fn count<'a>(&self, pod: &'a Pod, nodes: &'a Nodes, required: bool) -> Vec<Spread<'a>> {
        let constraints =
            || pod.spread_constraints().iter().filter(|constraint| constraint.required == required);
        let count_one = |(own_key, constraint): (usize, &'a SpreadConstraint)| {
            let eligibility = Eligibility {
                keys: constraints().map(|constraint| constraint.topology_key.clone()).collect(),
                own_key,
                required_nodes: constraint
                    .honor_node_affinity
                    .then(|| pod.required_nodes().clone()),
                tolerations: constraint.honor_taints.then(|| pod.tolerations().to_vec()),
            };
            let eligible =
                self.eligible.get(nodes, eligibility, |eligibility| eligibility.apply(nodes));
            let counts = nodes.count_group(constraint.others, &constraint.topology_key, |node| {
                eligible.rows[node.row()]
            });
            Spread {
                constraint,
                counts,
                domains: eligible.domains,
                key_is_missing: eligible.key_is_missing,
            }
        };
        constraints().enumerate().map(count_one).collect()
    }
}

impl Eligibility {
    fn apply(&self, nodes: &Nodes) -> Eligible {
        let labels: Vec<_> = self.keys.iter().map(|key| nodes.label(key)).collect();
        let own = labels[self.own_key];
        let matcher =
            self.required_nodes.as_ref().map(|required| NodeMatcher::required(nodes, required));
        let mut rows = vec![false; nodes.rows()];
        let mut seen = vec![false; own.id_count()];
        for node in nodes.all() {
            if labels.iter().all(|label| label.has(node))
                && matcher.as_ref().is_none_or(|matcher| matcher.matches(node))
                && self
                    .tolerations
                    .as_ref()
                    .is_none_or(|tolerations| barring_taint(tolerations, node.taints()).is_none())
            {
                rows[node.row()] = true;
                seen[own.id(node)] = true;
            }
        }
        let domains = seen.into_iter().filter(|&seen| seen).count();
        Eligible { rows, domains, key_is_missing: !nodes.all().all(|node| own.has(node)) }
    }
}
