//! Keeps each queue's pods to its node groups, and within its limits there.

use std::collections::BTreeSet;

use scoria_sdk::{
    Check, Filter, Flag, GroupAffinity, Nodes, Plugin, Pod, Queue, Reason, Scale, Score, Scores,
    Setup, Term, Verdict, Verdicts,
};

const GROUP_LABEL: &str = "volcano.sh/nodegroup-name";

#[derive(Default, serde::Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct NodeGroups {
    strict: Option<Flag>,
    enable_preferred_order: Flag,
    #[serde(skip)]
    inherits: bool,
}

impl Plugin for NodeGroups {
    fn configure(&mut self, setup: &mut Setup) -> Result<(), String> {
        self.inherits = setup.hierarchy();
        Ok(())
    }
}

fn place(groups: &[String], group: &str) -> Option<usize> {
    groups.iter().position(|own| own == group)
}

impl NodeGroups {
    /// The queue's own affinity, else that of its nearest ancestor that has one.
    fn affinity(&self, queue: &Queue) -> Option<GroupAffinity> {
        let mut seen = BTreeSet::new();
        let parent = |queue: &Queue| self.inherits.then(|| queue.parent()).flatten();
        std::iter::successors(Some(Queue::at(queue.row())), parent)
            .take_while(|queue| seen.insert(queue.row()))
            .find_map(|queue| queue.group_affinity())
    }

    fn verdict(&self, affinity: Option<&GroupAffinity>, group: Option<&str>) -> Verdict {
        let (affinity, group) = match (affinity, group) {
            (None, None) if self.strict == Some(Flag(false)) => return Ok(()),
            (_, None) => return Err("node(s) refused: node group label not found".into()),
            (None, _) => return Err("node(s) refused: node group affinity not specified".into()),
            (Some(affinity), Some(group)) => (affinity, group),
        };
        let within = |groups| place(groups, group).is_some();
        let is_wanted = within(&affinity.required) || within(&affinity.preferred);
        if within(&affinity.preferred_anti) || (is_wanted && !within(&affinity.required_anti)) {
            Ok(())
        } else {
            Err("node(s) refused: node does not satisfy the node group affinity".into())
        }
    }

    fn check_affinity(&self, pod: &Pod, nodes: &Nodes) -> Verdicts {
        let affinity = self.affinity(pod.queue());
        let by_group = nodes.label(GROUP_LABEL).map(|group| self.verdict(affinity.as_ref(), group));
        Verdicts::each(nodes, |node| by_group.at(node).clone())
    }

    fn check_limits(&self, pod: &Pod, nodes: &Nodes) -> Verdicts {
        let limits = match pod.queue().group_limits() {
            Ok(limits) if limits.is_empty() => return Verdicts::pass(),
            Ok(limits) => limits,
            Err(cause) => {
                return Verdicts::refuse_all(format!(
                    "node(s) refused: node group resource limit annotation invalid: {cause}"
                ));
            }
        };
        let usage = pod.queue().usage_by_label(GROUP_LABEL);
        let is_full = |group: &str| {
            let used = |resource| usage.get(group).map_or(0.0, |usage| usage.get(resource));
            let limit = |resource| limits.get(group)?.listed(resource);
            pod.requests().iter().any(|(resource, asked)| {
                limit(resource).is_some_and(|limit| used(resource) + asked > limit)
            })
        };
        if !limits.keys().any(|group| is_full(group)) {
            return Verdicts::pass();
        }
        let full = nodes.label(GROUP_LABEL).map(|group| group.is_some_and(is_full));
        let reason = Reason::resolvable("node(s) refused: node group resource limit exceeded");
        Verdicts::pass().refuse_if(nodes, reason, |node| *full.at(node))
    }

    fn value(&self, affinity: &GroupAffinity, group: &str) -> f64 {
        if place(&affinity.preferred_anti, group).is_some() {
            return -1.0;
        }
        let listed = affinity.preferred.len() as f64;
        let preference = place(&affinity.preferred, group).map_or(0.0, |place| {
            if self.enable_preferred_order.0 {
                50.0 * (listed - place as f64) / listed
            } else {
                50.0
            }
        });
        preference + place(&affinity.required, group).map_or(0.0, |_| 100.0)
    }

    fn scores(&self, pod: &Pod, nodes: &Nodes) -> Scores {
        let Some(affinity) = self.affinity(pod.queue()) else { return Scores::same(0.0) };
        let by_group = nodes
            .label(GROUP_LABEL)
            .map(|group| group.map_or(0.0, |group| self.value(&affinity, group)));
        Scores::same(0.0).update(nodes, |_, node| *by_group.at(node))
    }
}

impl Filter for NodeGroups {
    fn checks(&self) -> Vec<Check<Self>> {
        vec![Check::new("affinity", Self::check_affinity), Check::new("limits", Self::check_limits)]
    }
}

impl Score for NodeGroups {
    fn terms(&self) -> Vec<Term<Self>> {
        vec![Term::new("affinity", 1.0, Scale::Raw, Self::scores)]
    }
}

scoria_sdk::export!(NodeGroups: Filter, Score);

#[cfg(test)]
mod tests;
