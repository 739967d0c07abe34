//! The tree of HyperNodes. What makes it no tree is left out, and the rest stays in use.

use std::collections::BTreeMap;

use regex_lite::Regex;

use super::{Domain, Tree};
use crate::ingest::objects::{HyperNode, MemberSelector, Meta, Text};
use crate::snapshot::Nodes;

/// For each of `members`, which are in order of name, the HyperNodes that select it.
fn parents(
    all: &[&HyperNode],
    selectors: fn(&HyperNode) -> &[MemberSelector],
    members: &[&Meta],
) -> Vec<Vec<usize>> {
    let mut parents: Vec<Vec<usize>> = vec![Vec::new(); members.len()];
    for (parent, hyper_node) in all.iter().enumerate() {
        let mut adopt = |member: usize| {
            if parents[member].last() != Some(&parent) {
                parents[member].push(parent);
            }
        };
        for selector in selectors(hyper_node) {
            let each = 0..members.len();
            match selector {
                MemberSelector::Exact(name) => members
                    .binary_search_by(|own| own.name.cmp(name))
                    .into_iter()
                    .for_each(&mut adopt),
                MemberSelector::Labels(selector) => {
                    each.filter(|at| selector.matches(&members[*at].labels)).for_each(&mut adopt)
                }
                MemberSelector::Pattern(pattern) => {
                    let Ok(pattern) = Regex::new(pattern) else { continue };
                    each.filter(|at| pattern.is_match(&members[*at].name)).for_each(&mut adopt)
                }
            }
        }
    }
    parents
}

pub(super) fn tree(objects: &BTreeMap<Text, HyperNode>, nodes: &Nodes) -> Tree {
    let all: Vec<&HyperNode> = objects.values().collect();
    let top_tier = all.iter().map(|own| own.tier).max().unwrap_or(0).saturating_add(1);
    let mut tree = Tree { leaves: vec![0; nodes.rows()], top_tier, ..Tree::default() };
    let mut only_parent = |kind: &str, member: &Meta, parents: &[usize]| {
        if let [first, second, ..] = *parents {
            let (name, first, second) =
                (&member.name, &all[first].meta.name, &all[second].meta.name);
            tree.problems.push(format!(
                "{kind} {name} is a member of both the HyperNodes {first} and {second}, so it counts as in neither"
            ));
        }
        parents.first().copied().filter(|_| parents.len() == 1)
    };
    let metas: Vec<&Meta> = all.iter().map(|own| &own.meta).collect();
    let above = parents(&all, |own| &own.children, &metas).into_iter().zip(&metas);
    let above: Vec<_> =
        above.map(|(parents, meta)| only_parent("HyperNode", meta, &parents)).collect();
    let ids = &nodes.name_order().nodes;
    let metas: Vec<&Meta> =
        ids.iter().filter_map(|id| Some(&nodes.table[*id].object.as_ref()?.meta)).collect();
    let homes = parents(&all, |own| &own.nodes, &metas).into_iter().zip(&metas);
    let homes: Vec<_> = homes.map(|(parents, meta)| only_parent("node", meta, &parents)).collect();

    // Children first. Those of a cycle always have a child left, so they are never reached.
    let mut children = vec![0; all.len()];
    above.iter().flatten().for_each(|parent| children[*parent] += 1);
    let childless = (0..all.len()).filter(|at| children[*at] == 0);
    let mut ready: std::collections::BTreeSet<_> = childless.map(|at| (all[at].tier, at)).collect();
    let (mut order, mut places) = (Vec::new(), vec![None; all.len()]);
    while let Some((_, at)) = ready.pop_first() {
        places[at] = Some(order.len());
        order.push(at);
        if let Some(parent) = above[at] {
            children[parent] -= 1;
            ready.extend((children[parent] == 0).then_some((all[parent].tier, parent)));
        }
    }
    for (hyper_node, _) in all.iter().zip(&places).filter(|(_, place)| place.is_none()) {
        let name = &hyper_node.meta.name;
        tree.problems
            .push(format!("HyperNode {name} is in a cycle of members, so it is out of use"));
    }
    tree.domains.extend(order.into_iter().map(|at| Domain {
        name: all[at].meta.name.clone(),
        parent: above[at].and_then(|parent| places[parent]),
        tier: all[at].tier,
        tier_name: all[at].tier_name.clone(),
        nodes: Vec::new(),
    }));
    for (id, home) in ids.iter().zip(homes) {
        tree.leaves[id.index()] =
            home.and_then(|home| places[home]).map_or(0, |place| place as u32 + 1);
    }
    tree
}
