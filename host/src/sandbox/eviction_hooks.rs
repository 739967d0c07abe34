//! The hooks about pods that must leave, and about room that is held.

use std::sync::Arc;

use jiff::Timestamp;
use wasmtime::ensure;

use super::answers::tidy;
use super::bindings::{evict, hold};
use super::hooks::exported;
use super::imports::seconds;
use super::plugin::{Family, Fault, Plugin};
use crate::snapshot::{JobId, Snapshot};

/// Why room is wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// For a job of the same queue.
    Preempt,
    /// For a job of another queue.
    Reclaim,
}

impl From<Purpose> for evict::Purpose {
    fn from(purpose: Purpose) -> Self {
        match purpose {
            Purpose::Preempt => Self::Preempt,
            Purpose::Reclaim => Self::Reclaim,
        }
    }
}

/// One plugin's view of one pod's eviction.
#[derive(Debug)]
pub enum Stance {
    /// It has none.
    Abstain,
    /// The pod may go.
    Offer,
    /// The pod must stay, for this cause.
    Protect(String),
}

/// The history of a job that lacks only room.
#[derive(Clone, Copy, Debug, Default)]
pub struct Waiter {
    /// When it was found to have lost a member of its gang.
    pub broken_at: Option<Timestamp>,
    /// When its hold began, or a pod last left a node of that hold.
    pub gained_at: Option<Timestamp>,
}

/// Whether room should be held for a job. A greater claim goes first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum HoldClaim {
    /// Not now.
    #[default]
    No,
    /// When its turn comes.
    InTurn,
    /// Before all others, and even in part.
    Urgent,
}

impl Plugin {
    /// Whether the job may evict others. `None` if the plugin never has a view on that.
    pub fn starving(
        &mut self,
        snapshot: &Arc<Snapshot>,
        job: JobId,
    ) -> Result<Option<bool>, Fault> {
        self.call(Family::Gang, snapshot, 1, |exports, store| {
            exported(exports.gang.as_ref())?.call_starving(store, job.0)
        })
    }

    /// Whether it can ever offer a victim for this purpose.
    pub fn offers(&mut self, snapshot: &Arc<Snapshot>, purpose: Purpose) -> Result<bool, Fault> {
        self.call(Family::Evict, snapshot, 1, |exports, store| {
            exported(exports.evict.as_ref())?.call_offers(store, purpose.into())
        })
    }

    /// Its stance on each of these pods being the next to go.
    pub fn judge(
        &mut self,
        snapshot: &Arc<Snapshot>,
        (purpose, whole_gangs): (Purpose, bool),
        asker: JobId,
        pods: &[u32],
    ) -> Result<Vec<Stance>, Fault> {
        self.call(Family::Evict, snapshot, pods.len(), |exports, store| {
            store.data_mut().judge_for(asker);
            let evict = exported(exports.evict.as_ref())?;
            let stances = evict.call_judge(store, purpose.into(), whole_gangs, asker.0, pods)?;
            ensure!(
                stances.len() == pods.len(),
                "it gave {} stances for {} pods",
                stances.len(),
                pods.len()
            );
            let stances = stances.into_iter().map(|stance| match stance {
                evict::Stance::Abstain => Stance::Abstain,
                evict::Stance::Offer => Stance::Offer,
                evict::Stance::Protect(cause) => Stance::Protect(tidy(cause, 256)),
            });
            Ok(stances.collect())
        })
    }

    /// Whether room should be held for a job.
    pub fn wants_hold(
        &mut self,
        snapshot: &Arc<Snapshot>,
        job: JobId,
        waiter: Waiter,
    ) -> Result<HoldClaim, Fault> {
        let (broken_at, gained_at) = (waiter.broken_at.map(seconds), waiter.gained_at.map(seconds));
        self.call(Family::Hold, snapshot, 1, |exports, store| {
            let waiter = hold::Waiter { job: job.0, broken_at, gained_at };
            Ok(match exported(exports.hold.as_ref())?.call_wants_hold(store, waiter)? {
                hold::Claim::No => HoldClaim::No,
                hold::Claim::InTurn => HoldClaim::InTurn,
                hold::Claim::Urgent => HoldClaim::Urgent,
            })
        })
    }

    /// The kinds of controller whose pods never end.
    pub fn lasting_owners(&mut self, snapshot: &Arc<Snapshot>) -> Result<Vec<String>, Fault> {
        self.call(Family::Hold, snapshot, 1, |exports, store| {
            let kinds = exported(exports.hold.as_ref())?.call_lasting_owners(store)?;
            ensure!(kinds.len() <= 64, "it names more than 64 kinds of owner");
            Ok(kinds)
        })
    }

    /// Whether `borrower` may use the room held for `holder`.
    pub fn may_borrow(
        &mut self,
        snapshot: &Arc<Snapshot>,
        holder: JobId,
        expected: Option<Timestamp>,
        borrower: JobId,
    ) -> Result<bool, Fault> {
        self.call(Family::Hold, snapshot, 1, |exports, store| {
            let hold = exported(exports.hold.as_ref())?;
            hold.call_may_borrow(store, holder.0, expected.map(seconds), borrower.0)
        })
    }
}
