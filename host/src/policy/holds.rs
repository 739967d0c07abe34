//! The plugin that says for whom room is held. After a fault it abstains: nothing is held.

use std::sync::Arc;

use jiff::Timestamp;

use super::Policy;
use crate::sandbox::{Fault, HoldClaim, Plugin, Waiter};
use crate::snapshot::{JobId, Snapshot};

impl Policy {
    /// Its name.
    pub fn hold_plugin(&self) -> Option<&Arc<str>> {
        self.hold.map(|seat| self.panel.plugins[seat.plugin].name())
    }

    fn ask_hold_plugin<T>(
        &mut self,
        question: impl FnOnce(&mut Plugin) -> Result<T, Fault>,
    ) -> Option<T> {
        self.panel.ask(self.hold?.plugin, question).ok()
    }

    /// Whether room should be held for a job.
    pub fn wants_hold(
        &mut self,
        snapshot: &Arc<Snapshot>,
        job: JobId,
        waiter: Waiter,
    ) -> HoldClaim {
        self.ask_hold_plugin(|plugin| plugin.wants_hold(snapshot, job, waiter)).unwrap_or_default()
    }

    /// The kinds of controller whose pods never end.
    pub fn lasting_owners(&mut self, snapshot: &Arc<Snapshot>) -> Option<Vec<String>> {
        self.ask_hold_plugin(|plugin| plugin.lasting_owners(snapshot))
    }

    /// Whether `borrower` may use the room held for `holder`.
    pub fn may_borrow(
        &mut self,
        snapshot: &Arc<Snapshot>,
        holder: JobId,
        expected: Option<Timestamp>,
        borrower: JobId,
    ) -> bool {
        self.ask_hold_plugin(|plugin| plugin.may_borrow(snapshot, holder, expected, borrower))
            .unwrap_or(true)
    }
}
