//! Which part of the network a gang lies in.

use crate::bindings::domains::wit;
use crate::export::{Exported, Exports};
use crate::{Job, Plugin, Pod, Refusal, Resources};

/// Which part of the network a gang, or each block of its ranks, should lie in.
pub trait Domains: Plugin {
    /// `pods` are those to be bound together, in order of rank. The first plugin that does not say
    /// [`Plan::Anywhere`] decides.
    fn arrange(&self, job: &Job, pods: &[Pod], domains: &[Domain]) -> Plan;
}

/// A rack, a switch, a super pod or the like.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Domain {
    /// An index into the same list.
    pub parent: Option<usize>,
    /// Trees need not nest in one another.
    pub tree: String,
    /// 1 is the tightest.
    pub tier: u32,
    /// The name of its tier, or empty.
    pub tier_name: String,
    /// What its nodes offer.
    pub allocatable: Resources,
    /// The requests of their pods.
    pub requested: Resources,
    /// How many of the job's pods it holds already.
    pub members: u32,
}

/// Pods that must share one domain.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Block {
    /// Indexes into the pods that were given.
    pub ranks: Vec<usize>,
    /// Indexes into the domains, best first. The host takes the first that holds the block.
    pub choices: Vec<usize>,
    /// Named values for the host's writers.
    pub attributes: Vec<(String, String)>,
}

/// Where a gang may go.
#[derive(Clone, Debug, PartialEq)]
pub enum Plan {
    /// The plugin has no view on this job.
    Anywhere,
    /// Blocks may nest: a pod lies in the domain of every block that lists it.
    Blocks(Vec<Block>),
    /// The job waits.
    Refuse(Refusal),
}

impl From<wit::Domain> for Domain {
    fn from(domain: wit::Domain) -> Self {
        Self {
            parent: domain.parent.map(|parent| parent as usize),
            tree: domain.tree,
            tier: domain.tier,
            tier_name: domain.tier_name,
            allocatable: Resources(domain.allocatable),
            requested: Resources(domain.requested),
            members: domain.members,
        }
    }
}

impl<P: Exported + Domains> wit::Guest for Exports<P> {
    fn arrange(job: u32, ids: Vec<u32>, domains: Vec<wit::Domain>) -> wit::Plan {
        let pods: Vec<_> = ids.iter().copied().map(Pod::new).collect();
        let domains: Vec<_> = domains.into_iter().map(Domain::from).collect();
        let lower = |Block { ranks, choices, attributes }| wit::Block {
            pods: ranks.into_iter().map(|rank| ids[rank]).collect(),
            choices: choices.into_iter().map(|choice| choice as u32).collect(),
            attributes,
        };
        match Self::with(|instance| instance.begin_call().arrange(&Job::new(job), &pods, &domains))
        {
            Plan::Anywhere => wit::Plan::Anywhere,
            Plan::Blocks(blocks) => wit::Plan::Blocks(blocks.into_iter().map(lower).collect()),
            Plan::Refuse(refusal) => wit::Plan::Refuse(refusal),
        }
    }
}
