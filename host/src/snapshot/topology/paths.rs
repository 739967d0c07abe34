//! The trees in which each node gives its own path: by labels, by super pod, or by switch.

use std::collections::BTreeMap;

use compact_str::format_compact;
use foldhash::HashMap;

use super::{Domain, Tree};
use crate::ingest::devices::ascend::switches::SwitchList;
use crate::ingest::devices::ascend::{RACK, SUPER_POD};
use crate::ingest::objects::{HardwareRecord, Node, Text};
use crate::snapshot::Nodes;

const MOST_LEVELS: usize = 16;

/// `levels` has each tier and its name, widest first, and a path may stop short of the last. A
/// domain is named by its whole path, since racks' names can repeat across blocks.
fn by_paths(nodes: &Nodes, levels: &[(u32, &str)], path_of: impl Fn(&Node) -> Vec<Text>) -> Tree {
    let paths: Vec<_> = nodes.objects().map(|(id, node)| (id, path_of(node))).collect();
    let prefixes = paths.iter().flat_map(|(_, path)| (1..=path.len()).map(|depth| &path[..depth]));
    fn key(path: &[Text]) -> (std::cmp::Reverse<usize>, &[Text]) {
        (std::cmp::Reverse(path.len()), path)
    }
    let mut places: BTreeMap<_, usize> = prefixes.map(|path| (key(path), 0)).collect();
    places.values_mut().enumerate().for_each(|(at, place)| *place = at);
    let domains = places.keys().map(|(_, path)| {
        let (tier, tier_name) = levels[path.len() - 1];
        let parent = places.get(&key(&path[..path.len() - 1])).copied();
        Domain {
            name: path.join("/").into(),
            parent,
            tier,
            tier_name: tier_name.into(),
            nodes: Vec::new(),
        }
    });
    let mut leaves = vec![0; nodes.rows()];
    for (id, path) in &paths {
        leaves[id.index()] = places.get(&key(path)).map_or(0, |place| *place as u32 + 1);
    }
    Tree { domains: domains.collect(), leaves, top_tier: levels[0].0 + 1, ..Tree::default() }
}

pub(super) fn labels(keys: &str, nodes: &Nodes) -> Option<Tree> {
    let keys: Vec<&str> = keys.split(',').collect();
    let levels: Vec<(u32, &str)> =
        (1..=keys.len() as u32).rev().zip(keys.iter().copied()).collect();
    let path = |node: &Node| {
        keys.iter().map_while(|key| node.meta.labels.get(key)).map(Text::from).collect()
    };
    (keys.len() <= MOST_LEVELS)
        .then(|| by_paths(nodes, &levels, path))
        .filter(|tree| !tree.domains.is_empty())
}

pub(super) fn super_pods(nodes: &Nodes) -> Option<Tree> {
    let keys =
        [(SUPER_POD, "huawei.com/topotree.superpodid"), (RACK, "huawei.com/topotree.rackid")];
    let path = |node: &Node| {
        // A negative id means that there is none.
        let id = |(annotation, label)| {
            let text =
                node.meta.annotations.get(annotation).or_else(|| node.meta.labels.get(label))?;
            text.parse::<u64>().ok().map(|_| Text::from(text))
        };
        keys.into_iter().map_while(id).collect()
    };
    Some(by_paths(nodes, &[(2, "super pod"), (1, "rack")], path))
        .filter(|tree| !tree.domains.is_empty())
}

pub(super) fn switches(record: &HardwareRecord, nodes: &Nodes) -> Tree {
    let (name, mut problems) = (&record.meta.name, Vec::new());
    let list = SwitchList::read(record).unwrap_or_else(|why| {
        problems.push(format!("no switch of ConfigMap {name} is in use: {why}"));
        SwitchList { tor_count: 0, server_list: Vec::new() }
    });
    let mut places: HashMap<&str, Option<(&Text, u32)>> = HashMap::default();
    for switch in &list.server_list {
        for server in &switch.server {
            let place = places.entry(&server.server_ip).and_modify(|place| {
                let address = &server.server_ip;
                problems.push(format!(
                    "ConfigMap {name} lists {address} twice, so it counts as under no switch"
                ));
                *place = None;
            });
            place.or_insert(Some((&switch.tor_ip, server.slice_id)));
        }
    }
    let path = |node: &Node| match places.get(node.internal_ip.as_str()) {
        Some(&Some((switch, slice))) => {
            vec![switch.clone(), format_compact!("{slice:04}:{}", node.meta.name)]
        }
        _ => Vec::new(),
    };
    Tree {
        width: list.tor_count,
        single_layer: record.data.get("tor_level").map(str::trim) == Some("single_layer"),
        problems,
        ..by_paths(nodes, &[(1, "switch"), (0, "server")], path)
    }
}
