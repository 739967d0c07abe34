//! How many pods must be bound together.

use crate::bindings::gang::wit;
use crate::call::{if_answered, unanswered};
use crate::export::{Exported, Exports};
use crate::{Job, Plugin};

pub use wit::Need;

/// How many pods must be bound together.
pub trait Gang: Plugin {
    /// How many more pods the job needs before any is bound. By default, none.
    fn shortfall(&self, _job: &Job) -> Need {
        Need { members: 0, roles: Vec::new() }
    }

    /// May this job evict others? Every plugin of the first tier that implements this must agree.
    fn starving(&self, _job: &Job) -> bool {
        unanswered(false)
    }
}

impl<P: Exported + Gang> wit::Guest for Exports<P> {
    fn shortfall(job: u32) -> Need {
        Self::with(|instance| instance.begin_call().shortfall(&Job::new(job)))
    }

    fn starving(job: u32) -> Option<bool> {
        if_answered(Self::with(|instance| instance.begin_call().starving(&Job::new(job))))
    }
}
