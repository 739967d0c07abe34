//! Divides a job's ranks into blocks, each of which stays in one super pod, rack or other domain.

use std::collections::{BTreeMap, BTreeSet};

use scoria_sdk::domains::{Area, Arrangement};
use scoria_sdk::topology::{Member, SUPER_PODS, Tree};
use scoria_sdk::{Job, Pod, Refusal, Resource, cluster};

use crate::{Ascend, annotation, invalid, label};

/// The argument `resource-level-config`: by tree, then by `level1`, `level2` and so on.
#[derive(Default, serde::Deserialize)]
pub struct Levels(BTreeMap<String, BTreeMap<String, Level>>);

#[derive(serde::Deserialize)]
#[serde(rename_all = "camelCase")]
struct Level {
    label: String,
    #[serde(default)]
    reserved_node: u32,
}

/// A job's pods that have chips.
pub struct Ranks<'a> {
    pub job: &'a Job,
    pub resource: Resource,
    /// One that is to be placed.
    pub pod: &'a Pod,
    /// In order of rank.
    pub members: Vec<Member>,
    /// Those that would make up what the job needs now.
    pub picked: BTreeSet<u32>,
}

impl<'a> Ranks<'a> {
    pub fn new(job: &'a Job, resource: Resource, pod: &'a Pod, pods: &[Pod]) -> Self {
        Self {
            job,
            resource,
            pod,
            members: job.ranks(resource),
            picked: pods.iter().map(Pod::id).collect(),
        }
    }

    /// How many of its pods each domain has room for.
    pub fn room(&self, tree: &Tree) -> Vec<f64> {
        cluster::with_nodes(|nodes| tree.room(nodes, self.pod.requests()))
    }
}

pub fn pending(members: &[Member]) -> Vec<u32> {
    members.iter().filter(|member| member.pending).map(|member| member.pod).collect()
}

/// One size of block.
struct Cut {
    tier: u32,
    pods: usize,
    /// How many nodes of a domain are used last.
    reserve: u32,
    what: String,
    /// A block that fits nowhere may be split.
    soft: bool,
}

/// A list of domains for each block of a large job would pass the limit on an answer's size. So once
/// the lists have this many entries, the blocks that are left share the last one.
const MOST_LISTED: usize = 16_000;

/// The last list of one tier's domains.
struct Listing {
    within: u32,
    first: Option<usize>,
    /// The entries of all the tier's lists.
    listed: usize,
}

/// Lays out blocks within blocks.
struct Builder<'a> {
    tree: &'a Tree,
    /// As it would be if each block so far got its first choice.
    room: Vec<f64>,
    plan: Arrangement,
    /// By tier, for blocks that have no placed pod.
    listings: BTreeMap<u32, Listing>,
    /// Each tier's part of [`MOST_LISTED`].
    most_listed: usize,
}

impl Builder<'_> {
    /// Domains that hold all the blocks left, or fewer, with the least over; then larger ones; then
    /// those whose reserve it would take.
    fn in_order(&self, cut: &Cut, placed: &[u32], blocks_left: usize) -> Vec<usize> {
        let mut domains = self.tree.holding(placed);
        domains.retain(|domain| self.tree.domains[*domain].tier == cut.tier);
        domains.sort_by_cached_key(|domain| {
            let room = self.room[*domain] as usize;
            let usable = room.saturating_sub(cut.reserve as usize);
            match (usable / cut.pods, usable % cut.pods) {
                (0, over) => (2 + usize::from(room < cut.pods), usize::MAX - over, 0),
                (blocks, over) if blocks <= blocks_left => (0, over, blocks),
                (blocks, over) => (1, blocks, over),
            }
        });
        domains
    }

    /// A block's `within`, and the domain that it should get inside `outer`.
    fn confine(
        &mut self,
        cut: &Cut,
        placed: &[u32],
        outer: Option<usize>,
        blocks_left: usize,
    ) -> (u32, Option<usize>) {
        let last = self.listings.get(&cut.tier).filter(|_| placed.is_empty());
        if let Some(last) = last.filter(|last| last.listed >= self.most_listed) {
            return (last.within, None);
        }
        let domains = self.in_order(cut, placed, blocks_left);
        let is_inside = |domain: &usize| {
            let mut path = std::iter::successors(Some(*domain), |own| self.tree.parent(*own));
            outer.is_none_or(|outer| path.any(|own| own == outer))
        };
        let first = domains.iter().copied().find(is_inside);
        if let Some(last) = last.filter(|last| last.first == first) {
            return (last.within, first);
        }
        let listed = last.map_or(0, |last| last.listed) + domains.len();
        let areas = domains.into_iter().map(|domain| Area::of([domain]));
        let areas = areas.chain(cut.soft.then(Area::anywhere)).collect();
        let within = self.plan.add_choices(self.tree, &cut.what, areas);
        if placed.is_empty() {
            self.listings.insert(cut.tier, Listing { within, first, listed });
        }
        (within, first)
    }

    /// Returns the new block. `outer` is the domain that its parent should get.
    fn add(
        &mut self,
        (parent, outer): (Option<u32>, Option<usize>),
        members: &[Member],
        cuts: &[Cut],
        blocks_left: usize,
    ) -> u32 {
        let pods = pending(members);
        let placed: Vec<u32> = members.iter().filter_map(|member| member.node).collect();
        let (within, first) = self.confine(&cuts[0], &placed, outer, blocks_left);
        if let Some(first) = first {
            self.room[first] = (self.room[first] - pods.len() as f64).max(0.0);
        }
        let Some(next) = cuts.get(1) else {
            return self.plan.add_block(parent, Some(within), pods);
        };
        let block = self.plan.add_block(parent, Some(within), Vec::new());
        for part in
            members.chunks(next.pods).filter(|part| part.iter().any(|member| member.pending))
        {
            self.add((Some(block), first), part, &cuts[1..], members.len() / next.pods);
        }
        block
    }
}

/// `cuts` has the widest first. Each block of those carries its number as `attribute`.
fn in_blocks(ranks: &Ranks, tree: &Tree, cuts: &[Cut], attribute: &str) -> Arrangement {
    let mut builder = Builder {
        tree,
        room: ranks.room(tree),
        plan: Arrangement::default(),
        listings: BTreeMap::new(),
        most_listed: MOST_LISTED / cuts.len(),
    };
    let is_due =
        |members: &[Member]| members.iter().any(|member| ranks.picked.contains(&member.pod));
    let mut blocks_left =
        ranks.members.chunks(cuts[0].pods).filter(|members| is_due(members)).count();
    for (number, members) in ranks.members.chunks(cuts[0].pods).enumerate() {
        if is_due(members) {
            let block = builder.add((None, None), members, cuts, blocks_left);
            builder.plan.blocks[block as usize]
                .attributes
                .push((attribute.into(), number.to_string()));
            blocks_left -= 1;
        } else {
            builder.plan.held_back.extend(pending(members));
        }
    }
    builder.plan
}

fn missing(what: &str, advice: &str) -> Refusal {
    Refusal::new("TopologyNotFound", format!("it must lie in {what}, and no node is in one"))
        .advice(advice)
        .until_eased(true)
}

impl Ascend {
    pub fn in_super_pods(&self, ranks: &Ranks) -> Result<Arrangement, Refusal> {
        let chips = ranks.pod.request(ranks.resource) as usize;
        // How many pods the chips of an annotation come to, if that divides `whole`.
        let pods_in = |key: &str, whole: usize| {
            let Some(text) = annotation(ranks.pod, key) else { return Ok(None) };
            let pods = text
                .trim()
                .parse::<usize>()
                .ok()
                .filter(|own| *own > 0 && own.is_multiple_of(chips));
            pods.map(|own| own / chips).filter(|pods| whole.is_multiple_of(*pods)).map(Some).ok_or_else(|| {
                let total = whole * chips;
                let message = format!("its {key}, {text:?}, must be a multiple of a pod's {chips} chips that divides {total}");
                invalid(message, &format!("Correct the annotation {key}."))
            })
        };
        let pods = pods_in("sp-block", ranks.members.len())?.unwrap_or(ranks.members.len());
        if pods > self.super_pod_size as usize {
            let message = format!(
                "a block of {pods} nodes is larger than a super pod, which has {}",
                self.super_pod_size
            );
            return Err(invalid(message, "Set the annotation sp-block to fewer chips."));
        }
        let soft = label(ranks.pod, "super-pod-affinity") == Some("soft");
        let mut cuts = vec![Cut {
            tier: 2,
            pods,
            reserve: self.reserve_nodes,
            what: "super pod".into(),
            soft,
        }];
        cuts.extend(pods_in("ra-block", pods)?.map(|pods| Cut {
            tier: 1,
            pods,
            reserve: 0,
            what: "rack".into(),
            soft,
        }));
        let tree = Tree::named(SUPER_PODS)
            .ok_or_else(|| missing("a super pod", "Check the nodes' annotation superPodID."))?;
        Ok(in_blocks(ranks, &tree, &cuts, "super-pod-rank"))
    }

    /// `sizes` is such as `level1=2,level2=4`, in pods.
    pub fn in_levels(&self, ranks: &Ranks, sizes: &str) -> Result<Arrangement, Refusal> {
        const ADVICE: &str = "Give ascend the argument resource-level-config, and label the nodes.";
        let trees = &self.resource_level_config.0;
        let tree = trees.get(label(ranks.pod, "huawei.com/topotree").unwrap_or("default"));
        let levels: Vec<&Level> =
            (1..).map_while(|level| tree?.get(&format!("level{level}"))).collect();
        let mut cuts = Vec::new();
        for part in sizes.split(',') {
            let read = part.trim().strip_prefix("level").and_then(|part| part.split_once('='));
            let read = read.and_then(|(tier, pods)| {
                Some((tier.parse::<u32>().ok()?, pods.parse::<usize>().ok()?))
            });
            let Some((tier @ 1.., pods @ 1..)) = read else {
                return Err(invalid(
                    format!("its affinity-config has {part:?}"),
                    "Write it as level1=2,level2=4.",
                ));
            };
            let level = levels
                .get(tier as usize - 1)
                .ok_or_else(|| missing(&format!("a domain of level{tier}"), ADVICE))?;
            cuts.push(Cut {
                tier,
                pods,
                reserve: level.reserved_node,
                what: level.label.clone(),
                soft: false,
            });
        }
        cuts.sort_by_key(|cut| std::cmp::Reverse(cut.tier));
        let wholes = [ranks.members.len()].into_iter().chain(cuts.iter().map(|cut| cut.pods));
        if cuts.len() > levels.len()
            || wholes.zip(&cuts).any(|(whole, cut)| !whole.is_multiple_of(cut.pods))
        {
            let message = format!(
                "each size of its affinity-config, {sizes:?}, must divide the next, and its {} pods",
                ranks.members.len()
            );
            return Err(invalid(message, "Correct the annotation huawei.com/affinity-config."));
        }
        let keys: Vec<&str> = levels.iter().rev().map(|level| level.label.as_str()).collect();
        let tree = Tree::named(&format!("labels:{}", keys.join(",")))
            .ok_or_else(|| missing("a labelled domain", ADVICE))?;
        Ok(in_blocks(ranks, &tree, &cuts, "block"))
    }
}
