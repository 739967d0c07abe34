//! Room kept for a job that waits.

use crate::bindings::hold::wit;
use crate::export::{Exported, Exports};
use crate::{Job, Plugin};

pub use wit::Claim;

/// Room kept for a job that waits. One job at a time has a hold: the host finds a placement for it,
/// and keeps those nodes as they free up. The first plugin of the conf that implements this decides.
pub trait Hold: Plugin {
    /// Should room be held for this job, which lacks nothing else? The host asks again when the
    /// history changes, and at any moment that [`has_reached`](crate::cluster::has_reached) has denied.
    fn wants_hold(&self, job: &Job, history: History) -> Claim;

    /// The kinds of controller, such as `DaemonSet`, whose pods a hold never expects to end.
    fn lasting_owners(&self) -> Vec<String> {
        Vec::new()
    }

    /// May `borrower` use the room that is held for `holder`? `expected` is the last deadline among
    /// the pods that the holder waits for, if any has one.
    fn may_borrow(&self, _holder: &Job, _expected: Option<f64>, _borrower: &Job) -> bool {
        false
    }
}

/// What the host remembers of a waiting job, in seconds since the Unix epoch.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct History {
    /// When it last lost a member of a gang that ran, if it still lacks one.
    pub broken_at: Option<f64>,
    /// When its hold began, or when a pod last left a node of that hold.
    pub gained_at: Option<f64>,
}

impl<P: Exported + Hold> wit::Guest for Exports<P> {
    fn wants_hold(wit::Waiter { job, broken_at, gained_at }: wit::Waiter) -> Claim {
        let history = History { broken_at, gained_at };
        Self::with(|instance| instance.begin_call().wants_hold(&Job::new(job), history))
    }

    fn lasting_owners() -> Vec<String> {
        Self::with(|instance| instance.begin_call().lasting_owners())
    }

    fn may_borrow(holder: u32, expected: Option<f64>, borrower: u32) -> bool {
        let (holder, borrower) = (Job::new(holder), Job::new(borrower));
        Self::with(|instance| instance.begin_call().may_borrow(&holder, expected, &borrower))
    }
}
