//! Whether a job may go on.

use crate::bindings::admit::wit;
use crate::bindings::imports::types::Amount;
use crate::call::{if_answered, unanswered};
use crate::export::{Exported, Exports};
use crate::{Job, Plugin, Queue, Refusal, Resource, Resources};

pub use wit::Vote;

/// Whether a job may go on. The host stops asking about a method that is left at its default.
pub trait Admit: Plugin {
    /// May this job be placed at all? Any `Reject` holds it.
    fn valid(&self, _job: &Job) -> Vote {
        unanswered(Vote::Abstain)
    }

    /// May this job be enqueued? In each tier, any `Reject` holds it; else any `Permit` admits it,
    /// and later tiers are not asked. A job without `minResources` is admitted unasked.
    fn enqueueable(&self, _job: &Job) -> Vote {
        unanswered(Vote::Abstain)
    }

    /// Has this queue had enough? Any `Reject` holds its jobs.
    fn overused(&self, _queue: &Queue) -> Vote {
        unanswered(Vote::Abstain)
    }

    /// May the job's queue take `ask` more, for pods that would be bound together? Any `Reject` holds them.
    fn allocatable(&self, _job: &Job, _ask: &Resources) -> Vote {
        unanswered(Vote::Abstain)
    }

    /// May the job's queue take `ask` from other queues? Any `Reject` forbids it.
    fn may_reclaim(&self, _job: &Job, _ask: &Resources) -> Vote {
        unanswered(Vote::Abstain)
    }
}

impl Refusal {
    /// A refusal with one CamelCase word for scripts, and the cause for people. It gives no advice,
    /// says that more nodes would not help, and has the host ask again after every change.
    pub fn new(reason: &str, message: impl Into<String>) -> Self {
        Self {
            reason: reason.into(),
            message: message.into(),
            advice: String::new(),
            more_nodes_help: false,
            until_eased: false,
            lacks: None,
        }
    }

    /// Says, as a sentence, what would let the job go on.
    pub fn advice(self, advice: impl Into<String>) -> Self {
        Self { advice: advice.into(), ..self }
    }

    /// Says whether a larger cluster would lift the refusal. Autoscalers act on it.
    pub fn more_nodes_help(self, more_nodes_help: bool) -> Self {
        Self { more_nodes_help, ..self }
    }

    /// Says whether the refusal outlasts any new job or placement. The host then asks again only when
    /// room is released, demand falls, or a node, a queue or the job itself changes.
    pub fn until_eased(self, until_eased: bool) -> Self {
        Self { until_eased, ..self }
    }

    /// Says, for a refusal that lasts [`until_eased`](Self::until_eased), that releases and falls in
    /// demand must add up to this much of a resource before it can lift.
    pub fn lacking(self, resource: Resource, value: f64) -> Self {
        Self { lacks: Some(Amount { resource: resource.0, value: value.max(0.0) }), ..self }
    }
}

fn vote<P: Exported>(ask: impl FnOnce(&P) -> Vote) -> Option<Vote> {
    if_answered(Exports::<P>::with(|instance| ask(instance.begin_call())))
}

impl<P: Exported + Admit> wit::Guest for Exports<P> {
    fn valid(job: u32) -> Option<Vote> {
        vote(|plugin: &P| plugin.valid(&Job::new(job)))
    }

    fn enqueueable(job: u32) -> Option<Vote> {
        vote(|plugin: &P| plugin.enqueueable(&Job::new(job)))
    }

    fn overused(queue: u32) -> Option<Vote> {
        vote(|plugin: &P| plugin.overused(&Queue::new(queue)))
    }

    fn allocatable(job: u32, ask: Vec<Amount>) -> Option<Vote> {
        vote(|plugin: &P| plugin.allocatable(&Job::new(job), &Resources(ask)))
    }

    fn may_reclaim(job: u32, ask: Vec<Amount>) -> Option<Vote> {
        vote(|plugin: &P| plugin.may_reclaim(&Job::new(job), &Resources(ask)))
    }
}
