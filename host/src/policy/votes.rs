//! Admission and gang answers, combined by tier. Every fault here fails closed.

use std::sync::Arc;

use jiff::Timestamp;

use super::Policy;
use crate::sandbox::{Fault, Need, Question, Refusal, Vote};
use crate::snapshot::{JobId, Snapshot};

/// A refusal, and who gave it.
#[derive(Clone, Debug)]
pub struct Objection {
    /// The plugin's name in the conf.
    pub plugin: Arc<str>,
    /// What it said.
    pub refusal: Refusal,
}

/// The plugins' combined answer to a question of admission.
#[derive(Debug)]
pub enum Verdict {
    /// Go on.
    Yes,
    /// Only when nothing else can be placed.
    LastResort,
    /// Wait.
    No(Box<Objection>),
}

impl Policy {
    /// The first rejection decides. For enqueueing, so does the first tier that permits.
    pub fn vote(&mut self, snapshot: &Arc<Snapshot>, question: Question) -> Result<Verdict, Fault> {
        let seats = match question {
            Question::Valid(_) => &mut self.valid,
            Question::Enqueueable(_) => &mut self.enqueueable,
            Question::Overused(_) => &mut self.overused,
            Question::Allocatable(..) => &mut self.allocatable,
            Question::MayReclaim(..) => &mut self.may_reclaim,
        };
        let (mut verdict, mut last_tier, mut next) = (Verdict::Yes, usize::MAX, 0);
        while let Some(&seat) = seats.get(next).filter(|seat| seat.tier <= last_tier) {
            let vote = self.panel.ask(seat.plugin, |plugin| plugin.vote(snapshot, question))?;
            let objection = |refusal| Objection {
                plugin: Arc::clone(self.panel.plugins[seat.plugin].name()),
                refusal,
            };
            match vote {
                None => {
                    seats.remove(next);
                    continue;
                }
                Some(Vote::Reject(refusal)) => {
                    return Ok(Verdict::No(Box::new(objection(refusal))));
                }
                Some(Vote::LastResort) => verdict = Verdict::LastResort,
                Some(Vote::Permit) if matches!(question, Question::Enqueueable(_)) => {
                    last_tier = seat.tier
                }
                Some(Vote::Permit | Vote::Abstain) => {}
            }
            next += 1;
        }
        Ok(verdict)
    }

    /// The name of the plugin that needs the most pods of a job.
    pub fn neediest(&mut self, snapshot: &Arc<Snapshot>, job: JobId) -> Option<Arc<str>> {
        let needs = self.gang.iter().rev().filter_map(|seat| {
            let need =
                self.panel.ask(seat.plugin, |plugin| plugin.shortfall(snapshot, job)).ok()?;
            Some((need.roles.into_iter().fold(need.members, u32::max), seat.plugin))
        });
        let (_, plugin) = needs.max_by_key(|(members, _)| *members)?;
        Some(Arc::clone(self.panel.plugins[plugin].name()))
    }

    /// The most that any plugin needs before the job's pods may be bound.
    pub fn shortfall(&mut self, snapshot: &Arc<Snapshot>, job: JobId) -> Result<Need, Fault> {
        let mut most = Need::default();
        for seat in &self.gang {
            let need = self.panel.ask(seat.plugin, |plugin| plugin.shortfall(snapshot, job))?;
            most.members = most.members.max(need.members);
            most.roles.resize(most.roles.len().max(need.roles.len()), 0);
            most.roles.iter_mut().zip(need.roles).for_each(|(most, own)| *most = own.max(*most));
        }
        let by_role = most.roles.iter().fold(0, |sum: u32, role| sum.saturating_add(*role));
        most.members = most.members.max(by_role);
        if by_role == 0 {
            most.roles.clear();
        }
        Ok(most)
    }

    /// The earliest moment that any answer since the last call of this was waiting for.
    pub fn take_awaited(&mut self) -> Option<Timestamp> {
        self.panel.awaited.take()
    }

    /// Puts back what [`Self::take_awaited`] took.
    pub fn await_again(&mut self, moment: Option<Timestamp>) {
        self.panel.awaited = self.panel.awaited.into_iter().chain(moment).min();
    }
}
