//! The hook `domains`, with the host's own types going in and a checked plan coming out.

use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashSet;
use wasmtime::{Result, ensure, format_err};

use super::answers::{Attributes, Refusal, attributes, tidy};
use super::bindings::domains;
use super::hooks::exported;
use super::plugin::{Family, Fault, Plugin};
use crate::snapshot::{JobId, NodeId, PodId, Snapshot, Tree};

const DEEPEST: usize = 16;

/// The nodes of some domains, taken together.
#[derive(Debug)]
pub struct Area {
    /// With none, it is the whole cluster.
    pub domains: Vec<u32>,
    /// For the writers.
    pub attributes: Attributes,
}

/// Where some pods may lie.
#[derive(Debug)]
pub struct Choices {
    /// Who says so.
    pub plugin: Arc<str>,
    /// What the areas' domains are of.
    pub tree: Arc<Tree>,
    /// What they are called, such as "rack".
    pub what: String,
    /// Best first.
    pub areas: Vec<Area>,
}

impl Choices {
    /// The nodes of an area, perhaps with repeats. None for the whole cluster.
    pub fn nodes<'a>(&'a self, area: &'a Area) -> impl Iterator<Item = NodeId> + 'a {
        area.domains.iter().flat_map(|domain| &self.tree.domains[*domain as usize].nodes).copied()
    }
}

/// Pods that are placed together or not at all.
#[derive(Debug, Default)]
pub struct Block {
    /// Its own, beside those of the blocks within it.
    pub pods: Vec<PodId>,
    /// The blocks that lie within its area.
    pub inner: Vec<Block>,
    /// `None` if it is not confined.
    pub within: Option<Rc<Choices>>,
    /// For the writers.
    pub attributes: Attributes,
    /// What the gang lacks beyond all blocks is placed here.
    pub takes_the_rest: bool,
}

impl Block {
    /// Itself, and every block within it.
    pub fn all(&self) -> Vec<&Self> {
        let mut all = vec![self];
        all.extend(self.inner.iter().flat_map(Self::all));
        all
    }
}

/// One plugin's plan for a gang.
#[derive(Debug)]
pub struct Arrangement {
    /// The gang as a whole.
    pub whole: Block,
    /// The pods that must not be placed now.
    pub held_back: Vec<PodId>,
    /// It keeps to the job's topology limits.
    pub keeps_limits: bool,
}

fn checked(
    plan: domains::Arrangement,
    plugin: &Arc<str>,
    snapshot: &Snapshot,
    job: JobId,
) -> Result<Arrangement> {
    let choices = plan.choices.into_iter().map(|domains::Choices { tree, what, areas }| {
        let tree = snapshot
            .tree(&tree)
            .ok_or_else(|| format_err!("there is no tree {:?}", tidy(tree, 64)))?;
        let area = |domains::Area { domains, attributes: given }| {
            ensure!(
                domains.iter().all(|own| (*own as usize) < tree.domains.len()),
                "an area names no domain"
            );
            Ok(Area { domains, attributes: attributes(given)? })
        };
        let areas = areas.into_iter().map(area).collect::<Result<_>>()?;
        Ok(Rc::new(Choices { plugin: Arc::clone(plugin), tree, what: tidy(what, 256), areas }))
    });
    let choices: Vec<Rc<Choices>> = choices.collect::<Result<_>>()?;
    let within = |index: Option<u32>| {
        let found = |index| {
            choices
                .get(index as usize)
                .cloned()
                .ok_or_else(|| format_err!("there are no choices {index}"))
        };
        index.map(found).transpose()
    };
    let mut blocks = vec![(
        0,
        0,
        Block { within: within(plan.within)?, takes_the_rest: true, ..Block::default() },
    )];
    let mut seen = HashSet::default();
    for block in plan.blocks {
        let parent = block.parent.map_or(0, |parent| parent as usize + 1);
        let depth =
            blocks.get(parent).map(|(_, depth, _)| depth + 1).filter(|depth| *depth <= DEEPEST);
        let depth = depth
            .ok_or_else(|| format_err!("a block's parent comes after it, or lies too deep"))?;
        let pods: Vec<PodId> = block.pods.into_iter().map(PodId).collect();
        let is_free =
            |pod: &PodId| snapshot.jobs[job].pending_pods.contains(pod) && seen.insert(*pod);
        ensure!(
            pods.iter().all(is_free),
            "a block has a pod twice, or one that is not the job's to place"
        );
        let (within, attributes) = (within(block.within)?, attributes(block.attributes)?);
        blocks.push((parent, depth, Block { pods, within, attributes, ..Block::default() }));
    }
    let mut whole = Block::default();
    while let Some((parent, _, mut block)) = blocks.pop() {
        block.inner.reverse();
        match blocks.get_mut(parent) {
            Some((.., parent)) => parent.inner.push(block),
            None => whole = block,
        }
    }
    let held_back = plan.held_back.into_iter().map(PodId).collect();
    Ok(Arrangement { whole, held_back, keeps_limits: plan.keeps_limits })
}

impl Plugin {
    /// Where it would have these pods of a job lie. `None` for anywhere.
    pub fn arrange(
        &mut self,
        snapshot: &Arc<Snapshot>,
        job: JobId,
        pods: &[u32],
    ) -> Result<Option<Result<Arrangement, Refusal>>, Fault> {
        let name = Arc::clone(self.name());
        let items = snapshot.jobs[job].pods.len() + snapshot.nodes.rows();
        self.call(Family::Domains, snapshot, items, |exports, store| {
            Ok(match exported(exports.domains.as_ref())?.call_arrange(store, job.0, pods)? {
                domains::Plan::Anywhere => None,
                domains::Plan::Refuse(refusal) => Some(Err(refusal.into())),
                domains::Plan::Arranged(plan) => Some(Ok(checked(plan, &name, snapshot, job)?)),
            })
        })
    }
}
