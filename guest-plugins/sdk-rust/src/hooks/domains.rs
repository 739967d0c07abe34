//! Which part of the network a gang lies in.

use crate::bindings::domains::wit;
use crate::export::{Exported, Exports};
use crate::topology::Tree;
use crate::{Job, Plugin, Pod};

pub use wit::{Area, Arrangement, Block, Choices, Plan};

/// Which part of the network a gang, or each block of its ranks, should lie in. The plans of all
/// plugins hold together.
pub trait Domains: Plugin {
    /// `pods` are the first that would make up what the job needs now.
    fn arrange(&self, job: &Job, pods: &[Pod]) -> Plan;
}

impl Area {
    /// The nodes of these domains of a tree, taken together.
    pub fn of(domains: impl IntoIterator<Item = usize>) -> Self {
        Self {
            domains: domains.into_iter().map(|domain| domain as u32).collect(),
            attributes: Vec::new(),
        }
    }

    /// The whole cluster.
    pub fn anywhere() -> Self {
        Self::of([])
    }
}

impl Default for Arrangement {
    fn default() -> Self {
        let (choices, blocks, held_back) = Default::default();
        Self { choices, within: None, blocks, held_back, keeps_limits: false }
    }
}

impl Arrangement {
    /// Adds a list of areas, best first, and returns what `within` takes. `what` completes
    /// "No ... holds the pods".
    pub fn add_choices(&mut self, tree: &Tree, what: impl Into<String>, areas: Vec<Area>) -> u32 {
        self.choices.push(Choices { tree: tree.name.clone(), what: what.into(), areas });
        self.choices.len() as u32 - 1
    }

    /// Adds a block of pods, given by [`Pod::id`], and returns what another's `parent` takes.
    pub fn add_block(&mut self, parent: Option<u32>, within: Option<u32>, pods: Vec<u32>) -> u32 {
        self.blocks.push(Block { parent, pods, within, attributes: Vec::new() });
        self.blocks.len() as u32 - 1
    }
}

impl<P: Exported + Domains> wit::Guest for Exports<P> {
    fn arrange(job: u32, pods: Vec<u32>) -> Plan {
        let pods: Vec<_> = pods.into_iter().map(Pod::new).collect();
        Self::with(|instance| instance.begin_call().arrange(&Job::new(job), &pods))
    }
}
