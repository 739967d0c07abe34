//! Places a gang block by block, each in the first of its areas that holds it.

use foldhash::HashSet;

use super::bounds::Room;
use super::domain_message::DomainFailures;
use super::members::{Class, Lack};
use super::setback::{Obstacle, Setback, Step};
use super::statement::Statement;
use super::trial::Trial;
use super::{Scheduler, edit};
use crate::sandbox::{Area, Arrangement, Attributes, Block, Choices, Fault, Need};
use crate::snapshot::{JobId, NodeId, NodeSet, PodId, Snapshot};

/// Where a gang must lie, and what it takes beyond its blocks.
pub struct Layout {
    pub whole: Block,
    /// The pods that are in no block, and are not held back.
    pub loose: Vec<PodId>,
    /// What is to be made up from those.
    pub rest: Lack,
}

/// All that one block must hold.
pub struct Content {
    pub pods: Vec<PodId>,
    /// Those pods, and then the loose ones if it takes them.
    parts: Vec<(Vec<Class>, Lack)>,
}

impl Content {
    /// How many pods must be placed.
    pub fn needed(&self) -> u32 {
        self.parts.iter().map(|(_, lack)| lack.total()).sum()
    }

    /// At most how many of them an area holds, by arithmetic alone.
    pub fn bound(&self, room: Room, snapshot: &Snapshot, choices: &Choices, area: &Area) -> u32 {
        let held = |(classes, lack): &(Vec<Class>, Lack)| {
            let mut left = lack.clone();
            for class in classes {
                let request = &snapshot.pods[class.pods[0]].request;
                let enough = left.wants(class.role).min(class.pods.len() as u32);
                let slots = if area.domains.is_empty() {
                    room.slots(&snapshot.nodes, class.eligible.iter(), request, enough)
                } else {
                    let nodes = choices.nodes(area).filter(|node| class.eligible.contains(*node));
                    room.slots(&snapshot.nodes, nodes, request, enough)
                };
                left.supply(class.role, slots);
            }
            lack.total() - left.total()
        };
        self.parts.iter().map(held).sum()
    }

    pub fn may_fit(&self, room: Room, snapshot: &Snapshot, choices: &Choices, area: &Area) -> bool {
        self.bound(room, snapshot, choices, area) == self.needed()
    }
}

pub fn all_of(pods: &[PodId]) -> Lack {
    Lack::of(&Need { members: pods.len() as u32, roles: Vec::new() })
}

/// The nodes of an area; `None` for the whole cluster.
pub fn nodes_of(snapshot: &Snapshot, choices: &Choices, area: &Area) -> Option<NodeSet> {
    let mut nodes = NodeSet::empty(snapshot.nodes.rows());
    choices.nodes(area).for_each(|node| nodes.set(node, true));
    (!area.domains.is_empty()).then_some(nodes)
}

impl Scheduler {
    /// Asks the plugins where the pods that make up `lack` must lie. `None` for anywhere.
    pub(super) fn layout(
        &mut self,
        job: JobId,
        pods: &[PodId],
        lack: &Lack,
    ) -> Result<Option<Layout>, Setback> {
        let mut plan = None;
        if self.policy.arranges() {
            let picked = lack.clone().pick(&self.snapshot, pods).unwrap_or_default();
            let answer = self.policy.arrange(&self.snapshot, job, &picked)?;
            plan = answer.map_err(|objection| Setback::Refused(Step::Topology, objection))?;
        }
        let is_kept = plan.as_ref().is_some_and(|plan| plan.keeps_limits);
        if !is_kept && self.snapshot.has_hard_limit(job) {
            return Err(Setback::UnkeptLimit);
        }
        let Some(Arrangement { whole, held_back, .. }) = plan else { return Ok(None) };
        let (mut rest, mut apart) = (lack.clone(), HashSet::from_iter(held_back));
        let mut in_blocks = 0;
        for &pod in whole.all().into_iter().flat_map(|block| &block.pods) {
            rest.supply(rest.role_of(&self.snapshot, pod), 1);
            apart.insert(pod);
            in_blocks += 1;
            if Obstacle::of_pod(&self.snapshot.pods[pod]).is_some() {
                return Err(Setback::Members {
                    needed: lack.total().max(in_blocks),
                    usable: pods.len(),
                });
            }
        }
        let loose: Vec<PodId> = pods.iter().copied().filter(|pod| !apart.contains(pod)).collect();
        if rest.clone().pick(&self.snapshot, &loose).is_none() {
            if in_blocks == 0 {
                return Err(Setback::Members { needed: lack.total(), usable: loose.len() });
            }
            // The plugins are asked again once the blocks are placed.
            rest = all_of(&[]);
        }
        Ok(Some(Layout { whole, loose, rest }))
    }

    pub(super) fn content(&mut self, layout: &Layout, block: &Block) -> Result<Content, Fault> {
        let blocks = block.all();
        let pods: Vec<PodId> = blocks.iter().flat_map(|block| &block.pods).copied().collect();
        let mut parts = vec![(self.classes(&pods, &all_of(&pods))?, all_of(&pods))];
        let mut content = Content { pods, parts: Vec::new() };
        if layout.rest.total() > 0 && blocks.iter().any(|block| block.takes_the_rest) {
            parts.push((self.classes(&layout.loose, &layout.rest)?, layout.rest.clone()));
            content.pods.extend(&layout.loose);
        }
        content.parts = parts;
        Ok(content)
    }

    /// Runs `work` with the pods kept to these nodes, as well as to any that they are kept to now.
    pub(super) fn confined<T>(
        &mut self,
        nodes: Option<NodeSet>,
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let Some(mut nodes) = nodes else { return work(self) };
        self.policy.confinement().iter().for_each(|outer| nodes.intersect(outer));
        let outer = self.policy.confine(Some(nodes));
        let outcome = work(self);
        self.policy.confine(outer);
        outcome
    }

    /// On an error, `statement` may hold some of the block's pods.
    pub(super) fn place_block(
        &mut self,
        trial: &mut Trial,
        layout: &Layout,
        block: &Block,
        statement: &mut Statement,
    ) -> Result<(), Setback> {
        let start = statement.len();
        let Some(choices) = &block.within else {
            self.place_contents(trial, layout, block, statement)?;
            statement.describe(start, &block.attributes);
            return Ok(());
        };
        let content = self.content(layout, block)?;
        let mut failures = DomainFailures::default();
        for area in in_turn(choices, &trial.planned, &content.pods) {
            let fits = content.may_fit(Room::Free, &self.snapshot, choices, area);
            let mut shortage = None;
            if fits {
                let nodes = nodes_of(&self.snapshot, choices, area);
                match self
                    .confined(nodes, |own| own.place_contents(trial, layout, block, statement))
                {
                    Ok(()) => {
                        let attributes: Attributes =
                            [&block.attributes[..], &area.attributes].concat();
                        statement.describe(start, &attributes);
                        return Ok(());
                    }
                    Err(Setback::Nodes(own)) => shortage = own,
                    Err(setback) => return Err(setback),
                }
                statement.undo_to(edit(&mut self.snapshot), start);
            }
            if trial.explaining {
                failures.note(&self.snapshot, &content, choices, area, shortage);
            }
        }
        self.snapshot
            .least_request(content.pods.iter().copied())
            .iter()
            .for_each(|least| trial.triggers.need_room(least, 1));
        Err(Setback::Nodes(
            trial.explaining.then(|| failures.into_shortage(&self.snapshot, &content, choices)),
        ))
    }

    fn place_contents(
        &mut self,
        trial: &mut Trial,
        layout: &Layout,
        block: &Block,
        statement: &mut Statement,
    ) -> Result<(), Setback> {
        for inner in hardest_first(block) {
            self.place_block(trial, layout, inner, statement)?;
        }
        for (pods, lack) in own_work(layout, block) {
            let planned = std::mem::take(&mut trial.planned);
            let own: HashSet<PodId> =
                pods.iter().copied().filter(|_| !planned.is_empty()).collect();
            trial.planned = planned.iter().copied().filter(|(pod, _)| own.contains(pod)).collect();
            let outcome = self.place_pods(trial, pods, lack, statement);
            trial.planned = planned;
            outcome?;
        }
        Ok(())
    }

    /// False only if some block fits in none of its areas, even with their nodes empty.
    pub(super) fn could_hold(&mut self, layout: &Layout) -> Result<bool, Fault> {
        for block in layout.whole.all() {
            let Some(choices) = &block.within else { continue };
            let content = self.content(layout, block)?;
            if !choices
                .areas
                .iter()
                .any(|area| content.may_fit(Room::Empty, &self.snapshot, choices, area))
            {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// The blocks within one, the largest first.
pub fn hardest_first(block: &Block) -> Vec<&Block> {
    let mut inner: Vec<&Block> = block.inner.iter().collect();
    inner.sort_by_cached_key(|own| {
        std::cmp::Reverse(own.all().iter().map(|own| own.pods.len()).sum::<usize>())
    });
    inner
}

/// The pods that a block places itself, each list with what must be made up from it.
pub fn own_work<'a>(
    layout: &'a Layout,
    block: &'a Block,
) -> impl Iterator<Item = (&'a [PodId], Lack)> {
    let rest = block.takes_the_rest.then(|| (&layout.loose[..], layout.rest.clone()));
    [(&block.pods[..], all_of(&block.pods))]
        .into_iter()
        .chain(rest)
        .filter(|(_, lack)| lack.total() > 0)
}

/// The areas in the plugin's order, but first those that have all the nodes where room was made.
fn in_turn<'a>(choices: &'a Choices, planned: &[(PodId, NodeId)], pods: &[PodId]) -> Vec<&'a Area> {
    let mut areas: Vec<&Area> = choices.areas.iter().collect();
    if !planned.is_empty() {
        let own: HashSet<PodId> = pods.iter().copied().collect();
        let nodes: Vec<NodeId> =
            planned.iter().filter(|(pod, _)| own.contains(pod)).map(|(_, node)| *node).collect();
        areas.sort_by_cached_key(|area| {
            let is_inside = |node: &NodeId| {
                choices.tree.around(*node).any(|own| area.domains.contains(&(own as u32)))
            };
            !(area.domains.is_empty() || nodes.iter().all(is_inside))
        });
    }
    areas
}
