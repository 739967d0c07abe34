//! Sees each decided bind through, until the pod's watch shows it or it is given up.

mod bind;
mod locks;

use std::collections::{BTreeSet, VecDeque};
use std::time::{Duration, Instant};

use bytes::Bytes;
use foldhash::HashMap;
use http::StatusCode;
use serde_json::Value;

use super::api::{Failure, WRITE_TIME, back_off};
use super::outbox::{Call, Purpose, Write};
use super::sources::Key;
use crate::actions::{Placement, Scheduler};
use crate::snapshot::{NodeId, PodId, Snapshot};
use crate::writers::{Clocks, handshakes};
use bind::{Bind, LOCK_REST, Step, pod_path};

const LONGEST_REST: Duration = Duration::from_secs(10);
/// The watch normally settles a conflict long before this.
const CONFLICT_REST: Duration = Duration::from_secs(1);

/// One decided bind. Pod ids are reused, and tickets are not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket {
    serial: u64,
    pub pod: PodId,
}

#[derive(Default)]
pub struct Binder {
    binds: HashMap<PodId, Bind>,
    /// Decisions of which nothing has been sent.
    unstarted: VecDeque<Vec<Ticket>>,
    /// The rest of the decision that is being sent.
    started: VecDeque<Ticket>,
    resting: BTreeSet<(Instant, Ticket)>,
    /// For each node whose device plugin goes by order: the bind under way, and those behind it.
    lines: HashMap<NodeId, VecDeque<Ticket>>,
    /// What ended binds have left to do.
    sequels: Vec<Call>,
    clocks: Clocks,
    /// How many pods that rules between pods name have been given a node by another.
    strangers: u64,
    issued: u64,
}

impl Binder {
    pub fn add(&mut self, snapshot: &Snapshot, placements: &[Placement]) {
        let issue = |(placement, handshake): (&Placement, _)| {
            self.issued += 1;
            let ticket = Ticket { serial: self.issued, pod: placement.pod };
            let bind = Bind::new(snapshot, ticket, placement, handshake, self.strangers);
            self.binds.insert(ticket.pod, bind);
            ticket
        };
        let tickets = placements.iter().zip(handshakes(snapshot, placements)).map(issue).collect();
        self.unstarted.push_back(tickets);
    }

    /// The binds that no watch has shown yet.
    pub fn unsettled(&self) -> usize {
        self.binds.len()
    }

    /// Whether some binds wait behind another of their node.
    pub fn has_lines(&self) -> bool {
        self.lines.values().any(|line| line.len() > 1)
    }

    /// Whether the server may still be at work on a bind that got no answer.
    pub fn may_yet_land(&self, now: Instant) -> bool {
        self.binds.values().any(|bind| bind.doubt > Some(now))
    }

    /// When [`Self::next`] may have a write.
    pub fn due(&self, now: Instant) -> Option<Instant> {
        let is_ready =
            !self.started.is_empty() || !self.unstarted.is_empty() || !self.sequels.is_empty();
        is_ready.then_some(now).or(self.resting.first().map(|(until, _)| *until))
    }

    /// Retries go first, so that one gang is complete before the next is begun.
    pub fn next(&mut self, scheduler: &mut Scheduler, now: Instant) -> Option<Write> {
        loop {
            if let Some(call) = self.sequels.pop() {
                return Some(Write { purpose: Purpose::BindSequel, call });
            }
            let rested = self.resting.first().is_some_and(|(until, _)| *until <= now);
            let retry = rested.then(|| self.resting.pop_first()).flatten();
            let Some(ticket) = retry.map(|(_, ticket)| ticket).or_else(|| self.started.pop_front())
            else {
                self.start_decision(scheduler)?;
                continue;
            };
            let Some(bind) = self.binds.get_mut(&ticket.pod).filter(|bind| bind.ticket == ticket)
            else {
                continue;
            };
            if bind.handshake.as_ref().is_some_and(|own| own.is_ordered) {
                let line = self.lines.entry(bind.node).or_default();
                if line.front() != Some(&ticket) {
                    line.push_back(ticket);
                    if line.len() > 1 {
                        continue;
                    }
                }
            }
            let step = bind.step(scheduler, self.strangers, now);
            let snapshot = scheduler.snapshot_mut();
            match step {
                Step::Send => return Some(bind.attempt(snapshot, &mut self.clocks)),
                Step::Lock => {
                    let call = bind.locking.as_mut()?.take();
                    return Some(Write { purpose: Purpose::Lock(ticket), call });
                }
                Step::Rest(until) => _ = self.resting.insert((until, ticket)),
                Step::Check => {
                    let call = Call::Get(pod_path(snapshot, ticket.pod));
                    return Some(Write { purpose: Purpose::BindCheck(ticket), call });
                }
                Step::GiveUp => self.give_up(snapshot, ticket),
            }
        }
    }

    /// Takes in a change of the pod with this id. Says whether it shows a bind of ours.
    pub fn observe(&mut self, snapshot: &mut Snapshot, id: PodId) -> bool {
        let Some(bind) = self.binds.get(&id) else { return false };
        let pod = snapshot.pods.get(id).filter(|pod| pod.object.meta.uid == bind.uid);
        let node = pod.and_then(|pod| pod.standing.node());
        let is_bound = pod.is_some_and(|pod| pod.object.node.is_some());
        let is_ours = is_bound && node == Some(bind.node) && bind.attempts > 0;
        if is_bound || node.is_none() {
            self.end(id, is_ours);
        } else if pod.is_some_and(|pod| pod.object.meta.deleting) {
            // The server binds no pod that is being deleted, so no doubt is left.
            self.forget(snapshot, bind.ticket);
        }
        is_ours
    }

    /// Takes in a pod that had no node. If it has one now, that was not this scheduler's decision.
    pub fn note_stranger(&mut self, snapshot: &Snapshot, id: PodId) {
        let pod = snapshot.pods.get(id).filter(|pod| pod.standing.node().is_some());
        self.strangers += u64::from(pod.is_some_and(|pod| !pod.groups.is_empty()));
    }

    /// Takes in the answer to a try at a lock, and returns a failure that the pod's owner should hear of.
    pub fn locked<'a>(
        &mut self,
        ticket: Ticket,
        result: &'a Result<Bytes, Failure>,
        now: Instant,
    ) -> Option<&'a Failure> {
        let bind = self.bind(ticket)?;
        let failure = result.as_ref().err().filter(|failure| !failure.is_outdated());
        let was_written = result
            .as_ref()
            .map_or(failure.is_none().then_some(false), |node| Some(!node.is_empty()));
        bind.locking.as_mut()?.answered(was_written);
        bind.refusals += u32::from(failure.is_some());
        let rest = match was_written {
            Some(true) => Duration::ZERO,
            Some(false) => LOCK_REST,
            None => back_off(bind.refusals, LONGEST_REST),
        };
        self.resting.insert((now + rest, ticket));
        failure
    }

    /// Has a failed attempt made again. Says whether the pod's owner should hear of the failure.
    pub fn failed(
        &mut self,
        ticket: Ticket,
        failure: &Failure,
        sent: Instant,
        now: Instant,
    ) -> bool {
        let Some(bind) = self.bind(ticket) else { return false };
        let mut rest = failure.retry_after().unwrap_or(back_off(bind.attempts, LONGEST_REST));
        let mut is_news = true;
        match (failure, failure.code()) {
            (Failure::Fenced, _) | (_, Some(StatusCode::TOO_MANY_REQUESTS)) => is_news = false,
            (_, None | Some(StatusCode::BAD_GATEWAY | StatusCode::GATEWAY_TIMEOUT)) => {
                bind.doubt = Some(sent + WRITE_TIME);
            }
            _ if failure.is_outdated() => {
                bind.doubt = bind.doubt.max(Some(now));
                (rest, is_news) = (rest.max(CONFLICT_REST), bind.attempts > 3);
            }
            (_, Some(code)) if code.is_server_error() => bind.doubt = bind.doubt.max(Some(now)),
            _ => bind.refusals += 1,
        }
        self.resting.insert((now + rest, ticket));
        is_news
    }

    /// Takes in a read of the pod. If it is bound, gone or replaced, its watch will say so.
    pub fn checked(&mut self, ticket: Ticket, pod: &Result<Bytes, Failure>, now: Instant) {
        let Some(bind) = self.bind(ticket) else { return };
        let pod = pod.as_ref().ok().and_then(|json| serde_json::from_slice::<Value>(json).ok());
        let is_unbound =
            |pod: Value| pod["metadata"]["uid"] == *bind.uid && pod["spec"]["nodeName"].is_null();
        let rest = if pod.is_some_and(is_unbound) {
            bind.doubt = None;
            Duration::ZERO
        } else {
            CONFLICT_REST
        };
        self.resting.insert((now + rest, ticket));
    }

    /// Takes back every decision of which nothing has been sent.
    pub fn withdraw_unstarted(&mut self, snapshot: &mut Snapshot) {
        for ticket in std::mem::take(&mut self.unstarted).into_iter().flatten() {
            self.forget(snapshot, ticket);
        }
    }

    /// A gang is begun only while all of it still fits.
    fn start_decision(&mut self, scheduler: &mut Scheduler) -> Option<()> {
        let fits = |ticket: &Ticket| {
            let bind = self.binds.get_mut(&ticket.pod);
            bind.is_some_and(|bind| {
                bind.ticket == *ticket && bind.passes(scheduler, self.strangers)
            })
        };
        if !self.unstarted.front()?.iter().all(fits) {
            self.withdraw_unstarted(scheduler.snapshot_mut());
        }
        self.started = self.unstarted.pop_front()?.into();
        Some(())
    }

    /// Later decisions go too, so that a gang that is partly bound has the first choice of room.
    fn give_up(&mut self, snapshot: &mut Snapshot, ticket: Ticket) {
        let pod = Key::of(&snapshot.pods[ticket.pod].object.meta);
        tracing::info!(%pod, "its node can no longer take it; it will be placed again");
        self.forget(snapshot, ticket);
        self.withdraw_unstarted(snapshot);
    }

    fn forget(&mut self, snapshot: &mut Snapshot, ticket: Ticket) {
        if self.bind(ticket).is_some() {
            self.end(ticket.pod, false);
            snapshot.forget_bind(ticket.pod);
        }
    }

    /// Lets the next bind of its node go. Once a pod is bound, its lock is the device plugin's.
    fn end(&mut self, pod: PodId, is_bound: bool) {
        let Some(Bind { ticket, node, locking, labelling, .. }) = self.binds.remove(&pod) else {
            return;
        };
        self.sequels.extend(match is_bound {
            true => labelling,
            false => locking.and_then(|locking| locking.release()),
        });
        let Some(line) = self.lines.get_mut(&node) else { return };
        let was_first = line.front() == Some(&ticket);
        line.retain(|own| *own != ticket);
        match line.front() {
            Some(&next) if was_first => self.started.push_front(next),
            Some(_) => {}
            None => _ = self.lines.remove(&node),
        }
    }

    fn bind(&mut self, ticket: Ticket) -> Option<&mut Bind> {
        self.binds.get_mut(&ticket.pod).filter(|bind| bind.ticket == ticket)
    }
}
