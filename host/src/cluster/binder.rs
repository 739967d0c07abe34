//! Sees each decided bind through, until the pod's watch shows it or it is given up.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::hash::BuildHasher;
use std::time::{Duration, Instant};

use bytes::Bytes;
use foldhash::HashMap;
use foldhash::fast::FixedState;
use http::StatusCode;
use jiff::Timestamp;
use serde_json::Value;

use super::api::{Failure, WRITE_TIME, back_off};
use super::locks::Locking;
use super::outbox::{Call, Purpose, Write};
use super::sources::{Key, Resource};
use crate::actions::{Placement, Scheduler};
use crate::ingest::objects::{HostPort, Kind, Node, Text};
use crate::snapshot::{NodeId, Picks, PodId, Snapshot};
use crate::writers::{Clocks, Handshake, handshakes};

const LONGEST_REST: Duration = Duration::from_secs(10);
/// The watch normally settles a conflict long before this.
const CONFLICT_REST: Duration = Duration::from_secs(1);
/// How often a bind looks whether its node's lock has come free.
const LOCK_REST: Duration = Duration::from_millis(50);
/// After this many refusals, about half a minute, the pod is placed afresh.
const MOST_REFUSALS: u32 = 10;

/// One decided bind. Pod ids are reused, and tickets are not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket {
    serial: u64,
    pub pod: PodId,
}

struct Bind {
    ticket: Ticket,
    uid: Text,
    node: NodeId,
    /// The node's [`shape`] when the bind was decided.
    shape: Option<u64>,
    picks: Picks,
    handshake: Option<Box<Handshake>>,
    locking: Option<Box<Locking>>,
    labelling: Option<Call>,
    /// [`Binder::strangers`] when the filters last passed it.
    strangers: u64,
    attempts: u32,
    refusals: u32,
    /// An attempt may have succeeded unseen. From this moment on, a read of the pod can tell.
    doubt: Option<Instant>,
}

/// What a bind needs next.
enum Step {
    Send,
    Lock,
    Rest(Instant),
    /// Learn whether an earlier attempt succeeded, before its room is freed.
    Check,
    GiveUp,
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
        let issue = |(&Placement { pod, node, picks, .. }, mut handshake): (
            &Placement,
            Option<Box<Handshake>>,
        )| {
            self.issued += 1;
            let ticket = Ticket { serial: self.issued, pod };
            let uid = snapshot.pods[pod].object.meta.uid.clone();
            let shape = shape(snapshot, node);
            let lock = handshake.as_mut().and_then(|own| own.lock.take());
            let locking =
                lock.map(|lock| Box::new(Locking::new(lock, &snapshot.nodes.table[node].name)));
            let labels = handshake.as_mut().map(|own| std::mem::take(&mut own.labels));
            let labelling = labels
                .filter(|labels| !labels.is_empty())
                .map(|labels| label(pod_path(snapshot, pod), uid.clone(), labels));
            let bind = Bind {
                ticket,
                uid,
                node,
                shape,
                picks,
                handshake,
                locking,
                labelling,
                strangers: self.strangers,
                attempts: 0,
                refusals: 0,
                doubt: None,
            };
            self.binds.insert(pod, bind);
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

impl Bind {
    fn step(&mut self, scheduler: &mut Scheduler, strangers: u64, now: Instant) -> Step {
        if self.refusals < MOST_REFUSALS && self.passes(scheduler, strangers) {
            let node = scheduler.snapshot().nodes.table[self.node].object.as_ref();
            return match self.locking.as_ref().filter(|locking| !locking.is_held) {
                None => Step::Send,
                Some(locking) if node.is_some_and(|node| locking.seems_open(node)) => Step::Lock,
                Some(_) => Step::Rest(now + LOCK_REST),
            };
        }
        match self.doubt {
            Some(until) if until > now => Step::Rest(until),
            Some(_) => Step::Check,
            None => Step::GiveUp,
        }
    }

    /// Another's pod can break a rule between pods from any node of its domain, so after one has
    /// come, the filters are asked again.
    fn passes(&mut self, scheduler: &mut Scheduler, strangers: u64) -> bool {
        let passes = self.fits(scheduler.snapshot())
            && (self.strangers == strangers
                || scheduler.still_fits(&[(self.ticket.pod, self.node)]));
        self.strangers = if passes { strangers } else { self.strangers };
        passes
    }

    /// The pod is already counted on its node, with whatever other schedulers have put there.
    fn fits(&self, snapshot: &Snapshot) -> bool {
        let (pod, node) = (&snapshot.pods[self.ticket.pod], &snapshot.nodes.table[self.node]);
        let spec = &pod.object.spec;
        // Room that is kept for pending pods comes after this one's.
        let kept = |port| {
            node.claimants
                .iter()
                .map(|other| clashes(port, &snapshot.pods[*other].object.spec.host_ports))
                .sum::<usize>()
        };
        let is_taken =
            |port| clashes(port, &node.ports) > clashes(port, &spec.host_ports) + kept(port);
        shape(snapshot, self.node) == self.shape
            && pod
                .request
                .iter()
                .all(|(resource, _)| node.free(resource) + node.claimed.get(resource) >= 0)
            && !spec.host_ports.iter().any(is_taken)
            && snapshot.has_its_devices(self.ticket.pod, self.node, self.picks)
    }

    fn attempt(&mut self, snapshot: &Snapshot, clocks: &mut Clocks) -> Write {
        self.attempts += 1;
        let name = &snapshot.pods[self.ticket.pod].object.meta.name;
        let mut binding = serde_json::json!({
            "apiVersion": "v1",
            "kind": "Binding",
            // Without the UID, a new pod of the same name would be bound.
            "metadata": {"name": name, "uid": self.uid},
            "target": {"kind": "Node", "name": snapshot.nodes.table[self.node].name},
        });
        // The server copies these to the pod as it sets the node.
        if let Some(handshake) = &mut self.handshake {
            clocks.stamp(handshake, self.node, Timestamp::now());
            binding["metadata"]["annotations"] = serde_json::json!(handshake.annotations);
        }
        let path = pod_path(snapshot, self.ticket.pod) + "/binding";
        let call = Call::Post(path, binding.to_string().into());
        Write { purpose: Purpose::Bind(self.ticket), call }
    }
}

/// A bind carries no labels. They go through the status, which is all that Scoria may update.
fn label(path: String, uid: Text, labels: BTreeMap<Text, Text>) -> Call {
    let edit = move |pod: &mut Value| {
        for (key, value) in &labels {
            pod["metadata"]["labels"][key.as_str()] = value.as_str().into();
        }
        pod["metadata"]["uid"] == *uid
    };
    Call::EditStatus(path, Box::new(edit))
}

fn pod_path(snapshot: &Snapshot, pod: PodId) -> String {
    Resource::of(Kind::Pod).path(&Key::of(&snapshot.pods[pod].object.meta))
}

/// A digest of what filters read of a node, besides its room; `None` if the node is gone.
fn shape(snapshot: &Snapshot, node: NodeId) -> Option<u64> {
    let entry = &snapshot.nodes.table[node];
    let Node { meta, taints, cordoned, unready, .. } = entry.object.as_ref()?;
    let ports: Vec<_> = entry.pools.iter().map(|own| own.pool.connected).collect();
    Some(FixedState::default().hash_one((
        &meta.uid,
        &meta.labels,
        taints,
        cordoned,
        unready,
        ports,
    )))
}

fn clashes(port: &HostPort, among: &[HostPort]) -> usize {
    let clashes = |other: &&HostPort| {
        let is_wildcard = port.address == "0.0.0.0" || other.address == "0.0.0.0";
        (port.port, port.protocol) == (other.port, other.protocol)
            && (is_wildcard || port.address == other.address)
    };
    among.iter().filter(clashes).count()
}
