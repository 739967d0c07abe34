//! The areas that a limit allows, in the order in which to try them.

use scoria_sdk::domains::{Area, Arrangement};
use scoria_sdk::topology::{HYPER_NODES, Limit, Tree};
use scoria_sdk::{Pod, Refusal, cluster};

use crate::NetworkTopology;

/// Pods that should lie together.
pub struct Wish<'a> {
    pub limit: &'a Limit,
    /// One of them.
    pub pod: &'a Pod,
    /// How many must be placed now, and how many wait in all.
    pub needed: usize,
    pub in_all: usize,
    /// The rows of the nodes of those that are placed.
    pub placed: &'a [u32],
}

fn unknown(name: &str) -> Refusal {
    let message = format!(
        "its hard topology limit names the tier {name:?}, which no HyperNode or node label has"
    );
    Refusal::new("TopologyNotFound", message)
        .advice("Correct the name, or describe that tier.")
        .until_eased(true)
}

/// The fewest domains within `outer`, or within the cluster, that have room for so many pods.
fn fewest(tree: &Tree, room: &[f64], outer: Option<usize>, mut pods: f64) -> Option<Vec<usize>> {
    let mut inner: Vec<usize> =
        (0..room.len()).filter(|domain| tree.parent(*domain) == outer).collect();
    inner.sort_by(|a, b| room[*b].total_cmp(&room[*a]));
    let mut taken = Vec::new();
    for (at, &roomiest) in inner.iter().enumerate() {
        let holders = inner[at..].iter().copied().take_while(|domain| room[*domain] >= pods);
        if let Some(last) = holders.min_by(|a, b| room[*a].total_cmp(&room[*b])) {
            taken.extend(fewest(tree, room, Some(last), pods).unwrap_or(vec![last]));
            return Some(taken);
        }
        taken.push(roomiest);
        pods -= room[roomiest];
    }
    None
}

impl NetworkTopology {
    /// Adds the areas to `plan`: tier by tier, and within a tier the fullest that holds the pods.
    pub fn confine(&self, plan: &mut Arrangement, wish: Wish) -> Result<Option<u32>, Refusal> {
        let Wish { limit, pod, needed, in_all, placed } = wish;
        let Some(tree) = Tree::named(&limit.tree) else {
            return if limit.hard { Err(unknown(&limit.tier_name)) } else { Ok(None) };
        };
        let by_name = || {
            tree.domains
                .iter()
                .filter(|own| own.tier_name == limit.tier_name)
                .map(|own| own.tier)
                .min()
        };
        let highest = match limit.hard {
            true => limit.tier.or_else(by_name).ok_or_else(|| unknown(&limit.tier_name))?,
            false => u32::MAX,
        };
        let (needed, in_all) = (needed as f64, in_all as f64);
        let (room, fullness) = cluster::with_nodes(|nodes| {
            (tree.room(nodes, pod.requests()), self.fullness(&tree, nodes, pod.requests(), needed))
        });
        let mut domains = tree.holding(placed);
        domains.retain(|domain| tree.domains[*domain].tier <= highest);
        // A job that will grow is best where it can.
        let class = |domain: usize| {
            (tree.domains[domain].tier, room[domain] < needed, room[domain] < in_all)
        };
        domains.sort_by(|&a, &b| {
            class(a)
                .cmp(&class(b))
                .then(fullness[b].total_cmp(&fullness[a]))
                .then(room[a].total_cmp(&room[b]))
        });
        let mut areas: Vec<Area> = domains.iter().map(|domain| Area::of([*domain])).collect();
        areas.extend((highest >= tree.top_tier).then(Area::anywhere));
        // Within the first that has room, the pods are first tried in as few of its parts as can be.
        let first =
            domains.iter().position(|domain| room[*domain] >= needed).unwrap_or(domains.len());
        if placed.is_empty() && first < areas.len() {
            let parts = fewest(&tree, &room, domains.get(first).copied(), needed);
            parts.into_iter().for_each(|parts| areas.insert(first, Area::of(parts)));
        }
        let what = match limit.tier {
            _ if limit.tree != HYPER_NODES => format!("domain of the label {}", limit.tier_name),
            _ if highest >= tree.top_tier => "HyperNode, nor the whole cluster,".into(),
            Some(tier) => format!("HyperNode of tier {tier} or lower"),
            None => format!("HyperNode of tier {} or lower", limit.tier_name),
        };
        Ok(Some(plan.add_choices(&tree, what, areas)))
    }
}
