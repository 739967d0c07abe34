//! Gives each rank of write its turn, and routes the replies.

use std::time::{Duration, Instant};

use super::{Engine, Role};
use crate::cluster::api::Failure;
use crate::cluster::outbox::{Purpose, Rank, Reply, Write};

/// Of the failures within this time, only the first is a warning.
const WARNING_INTERVAL: Duration = Duration::from_secs(5);

impl Engine {
    pub(super) fn send_writes(&mut self, now: Instant) {
        for rank in Rank::ALL {
            while self.write_due(rank, now).is_some_and(|at| at <= now)
                && self.outbox.opens_at(rank, now).is_some_and(|at| at <= now)
                && let Some(write) = self.next_write(rank, now)
            {
                self.outbox.send(rank, write, now);
            }
            if self.holds_up_others(rank, now) {
                break;
            }
        }
    }

    /// When [`Self::send_writes`] could send more, if no reply comes first.
    pub(super) fn next_write_due(&self, now: Instant) -> Option<Instant> {
        let last = Rank::ALL.into_iter().find(|rank| self.holds_up_others(*rank, now));
        let ranks = Rank::ALL.into_iter().filter(|rank| last.is_none_or(|last| *rank <= last));
        let due = |rank| Some(self.write_due(rank, now)?.max(self.outbox.opens_at(rank, now)?));
        ranks.filter_map(due).min()
    }

    fn holds_up_others(&self, rank: Rank, now: Instant) -> bool {
        rank.holds_up_others() && self.write_due(rank, now).is_some_and(|at| at <= now)
    }

    fn write_due(&self, rank: Rank, now: Instant) -> Option<Instant> {
        let is_finishing = matches!(self.role, Role::Stopping(_)) && self.lagging.is_empty();
        match rank {
            _ if self.is_dry_run => None,
            Rank::Bind if is_finishing => self.binder.due(now),
            _ if !self.may_decide() => None,
            Rank::Admission => self
                .status
                .admission_due(now)
                .into_iter()
                .chain(self.provisioning.selections.write_due(now))
                .min(),
            Rank::Bind => self.binder.due(now),
            Rank::Eviction => self.evictor.due(now),
            Rank::Controller => self.controllers.as_ref()?.write_due(now),
            Rank::Status => self.status.has_next().then_some(now),
            Rank::Report => self.reporter.as_ref()?.write_due(now),
            Rank::Event => (!self.events.is_empty()).then_some(now),
        }
    }

    fn next_write(&mut self, rank: Rank, now: Instant) -> Option<Write> {
        let snapshot = self.scheduler.snapshot_mut();
        match rank {
            Rank::Admission => self
                .provisioning
                .selections
                .next(&mut self.mirror, now)
                .or_else(|| self.status.next_admission(snapshot, &mut self.mirror, now)),
            Rank::Bind => self.binder.next(&mut self.scheduler, now),
            Rank::Eviction => self.evictor.next(&mut self.scheduler, now),
            Rank::Controller => self.controllers.as_mut()?.next(snapshot, now),
            Rank::Status => self.status.next(snapshot, &mut self.mirror),
            Rank::Report => self.reporter.as_mut()?.next_write(now),
            Rank::Event => self.events.next(),
        }
    }

    pub(super) fn take_reply(&mut self, reply: Reply, now: Instant) {
        self.outbox.note(&reply, now);
        self.metrics.replied(&reply);
        let Reply { rank, purpose, sent, result } = reply;
        if let Err(failure) = &result {
            self.log_failure(rank, failure, now);
        }
        let snapshot = self.scheduler.snapshot();
        match purpose {
            Purpose::Bind(ticket) => {
                if let Err(failure) = result
                    && self.binder.failed(ticket, &failure, sent, now)
                {
                    self.metrics.attempted("error");
                    self.status.bind_failed(snapshot, ticket.pod, &failure);
                }
            }
            Purpose::Lock(ticket) => {
                if let Some(failure) = self.binder.locked(ticket, &result, now) {
                    self.status.bind_failed(snapshot, ticket.pod, failure);
                }
            }
            Purpose::BindCheck(ticket) => self.binder.checked(ticket, &result, now),
            Purpose::SelectNode(claim) => {
                self.provisioning.selections.written(&mut self.mirror, claim, &result, now)
            }
            Purpose::Status(write) => self.status.written(
                (snapshot, &mut self.mirror, &mut self.events),
                write,
                result,
                now,
            ),
            Purpose::Evict(errand) => {
                self.evictor.answered((&mut self.scheduler, &mut self.events), errand, result, now)
            }
            Purpose::Controller(duty) => {
                if let Some(controllers) = &mut self.controllers {
                    controllers.written(&mut self.events, duty, result, now);
                }
            }
            Purpose::Report(errand) => {
                if let Some(reporter) = &mut self.reporter {
                    reporter.answered(errand, result.as_ref().err(), now);
                }
            }
            Purpose::Event | Purpose::BindSequel => {}
        }
    }

    fn log_failure(&mut self, rank: Rank, failure: &Failure, now: Instant) {
        if failure.is_outdated() || self.warned.is_some_and(|at| now < at + WARNING_INTERVAL) {
            tracing::debug!(rank = rank.name(), "a write failed: {failure}");
        } else {
            self.warned = Some(now);
            tracing::warn!(rank = rank.name(), "a write failed: {failure}");
        }
    }
}
