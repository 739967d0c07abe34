//! Puts into words why no domain holds a gang, and what is free of a node's devices.

use std::sync::Arc;

use super::bounds::Room;
use super::domains::Content;
use super::node_message::NodeShortage;
use crate::ingest::devices::{DeviceSet, Dialect, first_devices};
use crate::sandbox::{Area, Choices};
use crate::snapshot::{Blocked, NodeId, PoolEntry, Snapshot, bits};

/// How many domains or nodes an explanation shows.
pub const MOST_SHOWN: usize = 12;

/// Why each area that was tried does not hold a block.
#[derive(Default)]
pub struct DomainFailures(Vec<Failure>);

struct Failure {
    name: String,
    /// At most how many pods fit.
    held: u32,
    cause: String,
    /// What the nodes said, if there was room by arithmetic.
    shortage: Option<Box<NodeShortage>>,
}

impl DomainFailures {
    pub fn note(
        &mut self,
        snapshot: &Snapshot,
        content: &Content,
        choices: &Choices,
        area: &Area,
        shortage: Option<Box<NodeShortage>>,
    ) {
        let name = match area.domains[..] {
            [] => "the whole cluster".into(),
            [only] => {
                let domain = &choices.tree.domains[only as usize];
                format!("{} (tier {}, {} node(s))", domain.name, domain.tier, domain.nodes.len())
            }
            // A part of a domain that comes up by itself, or several that do.
            [first, ..] => format!(
                "{} and {} more",
                choices.tree.domains[first as usize].name,
                area.domains.len() - 1
            ),
        };
        let [held, if_empty] =
            [Room::Free, Room::Empty].map(|room| content.bound(room, snapshot, choices, area));
        let needed = content.needed();
        let cause = match &shortage {
            Some(shortage) => shortage.message.clone(),
            None if if_empty < needed => format!(
                "it has room for {held} of the {needed} pod(s), and for {if_empty} if empty"
            ),
            None => format!("it has room for {held} of the {needed} pod(s)"),
        };
        self.0.push(Failure { name, held, cause, shortage });
    }

    pub fn into_shortage(
        mut self,
        snapshot: &Snapshot,
        content: &Content,
        choices: &Choices,
    ) -> Box<NodeShortage> {
        self.0.sort_by_key(|failure| std::cmp::Reverse(failure.held));
        let (what, needed) = (&choices.what, content.needed());
        let first = content.pods.first().map_or("", |pod| &snapshot.pods[*pod].object.meta.name);
        let mut message = format!(
            "The topology limit is not met: no {what} holds {needed} pod(s) together, such as {first}."
        );
        let mut details: Vec<String> = self
            .0
            .iter()
            .take(MOST_SHOWN)
            .map(|own| format!("{}: {}", own.name, own.cause))
            .collect();
        details.extend(
            self.0
                .len()
                .checked_sub(MOST_SHOWN + 1)
                .map(|more| format!("and {} more, with less room", more + 1)),
        );
        details.extend(choices.tree.problems.iter().take(MOST_SHOWN).cloned());
        let could_fit =
            choices.areas.iter().any(|area| content.may_fit(Room::Empty, snapshot, choices, area));
        let mut advice =
            format!("Widen the limit, ask for fewer pods, or add nodes to one {what}.");
        let (mut counts, mut more_nodes_help) = (Vec::new(), true);
        if let Some(closest) = self.0.into_iter().next() {
            message += &format!(
                " The closest is {}: {}.",
                closest.name,
                closest.cause.trim_end_matches('.')
            );
            if could_fit {
                advice = format!("Free room within one {what}, or widen the limit.");
            }
            if let Some(shortage) = closest.shortage {
                details.extend(shortage.details.into_iter().take(MOST_SHOWN));
                (counts, more_nodes_help) = (shortage.counts, shortage.more_nodes_help);
                advice = if more_nodes_help { advice } else { shortage.advice };
            }
        }
        Box::new(NodeShortage {
            message,
            advice,
            counts,
            details,
            plugin: Some(Arc::clone(&choices.plugin)),
            more_nodes_help,
        })
    }
}

/// Such as `0-3, 6`.
fn ranges(devices: DeviceSet) -> String {
    let all: Vec<usize> = bits(devices).collect();
    let runs = all.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    runs.reduce(|all, run| all + "," + &run).unwrap_or_else(|| "none".into())
}

/// A line for each pool of a node: its rings or links, and what is free of them.
pub fn device_map(snapshot: &Snapshot, node: NodeId) -> Vec<String> {
    let entry = &snapshot.nodes.table[node];
    let described = entry.pools.iter().filter(|own| own.pool.dialect != Dialect::Counted);
    described
        .map(|own| format!("{} {}: {}", entry.name, own.pool.resource, pool_parts(own).join("; ")))
        .collect()
}

fn pool_parts(PoolEntry { pool, state, .. }: &PoolEntry) -> Vec<String> {
    if let Some(problem) = &pool.problem {
        return vec![format!("out of use: {problem}")];
    } else if state.blocked == Some(Blocked::UnknownHolder) {
        return vec!["a pod here does not say which devices it has".into()];
    }
    let (shape, mut parts) = (&pool.shape, Vec::new());
    let count = shape.devices.len();
    if pool.dialect == Dialect::Numa {
        let zone = |at: usize| {
            format!(
                "NUMA node {} has {} of {} CPUs free",
                pool.ids[at],
                state.left(at).slots,
                shape.devices[at].size.slots
            )
        };
        return (0..count).map(zone).collect();
    }
    let grouped = shape.groups.iter().fold(0, |all, group| all | group.members);
    let groups = shape.groups.iter().map(|group| (group.kind.as_str(), group.members));
    for (kind, members) in
        groups.chain([("devices", first_devices(count) & !grouped)]).filter(|own| own.1 != 0)
    {
        parts.push(format!(
            "{kind} {} has {} free",
            ranges(members),
            match members & state.free {
                0 => "none".into(),
                free => format!("{} ({})", free.count_ones(), ranges(free)),
            }
        ));
    }
    parts.extend(state.shared.iter().map(|(device, left)| {
        format!("{device} has {} MiB and {}% of its cores left", left.memory_mib, left.compute / 10)
    }));
    for (what, set) in
        [("unhealthy", !pool.healthy), ("without network", pool.healthy & !pool.connected)]
    {
        let set = set & first_devices(count);
        parts.extend((set != 0).then(|| format!("{what}: {}", ranges(set))));
    }
    let pairs = bits(state.free)
        .flat_map(|a| bits(state.free).filter(move |b| a < *b).map(move |b| (a, b)));
    let mut links: Vec<_> =
        pairs.filter_map(|(a, b)| Some((*shape.links.get(a * count + b)?, a, b))).collect();
    links.sort_by_key(|(score, ..)| std::cmp::Reverse(*score));
    let best = links.iter().take(MOST_SHOWN).map(|(score, a, b)| format!("{a}~{b} {score}"));
    parts.extend(
        best.reduce(|all, one| all + ", " + &one)
            .map(|all| format!("best links between free ones: {all}")),
    );
    parts
}
