//! One decided bind: whether it still holds, and its requests.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::time::{Duration, Instant};

use foldhash::fast::FixedState;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use super::Ticket;
use super::locks::Locking;
use crate::actions::{Placement, Scheduler};
use crate::cluster::api::{Reference, body};
use crate::cluster::outbox::{Call, Purpose, Write};
use crate::cluster::sources::{Key, Resource};
use crate::ingest::objects::{HostPort, Kind, Node, Text};
use crate::snapshot::{NodeId, Picks, PodId, Snapshot};
use crate::writers::{Clocks, Handshake};

/// How often a bind looks whether its node's lock has come free.
pub const LOCK_REST: Duration = Duration::from_millis(50);
/// After this many refusals, about half a minute, the pod is placed afresh.
const MOST_REFUSALS: u32 = 10;

pub struct Bind {
    pub ticket: Ticket,
    pub uid: Text,
    pub node: NodeId,
    /// The node's [`shape`] when the bind was decided.
    shape: Option<u64>,
    picks: Picks,
    pub handshake: Option<Box<Handshake>>,
    pub locking: Option<Box<Locking>>,
    pub labelling: Option<Call>,
    /// The binder's count of strangers when the filters last passed it.
    strangers: u64,
    pub attempts: u32,
    pub refusals: u32,
    /// An attempt may have succeeded unseen. From this moment on, a read of the pod can tell.
    pub doubt: Option<Instant>,
}

#[derive(Serialize)]
struct Binding<'a> {
    metadata: BindingMeta<'a>,
    target: Reference<'a>,
}

#[derive(Serialize)]
struct BindingMeta<'a> {
    name: &'a str,
    /// Without it, a new pod of the same name would be bound.
    uid: &'a str,
    /// The server copies these to the pod as it sets the node.
    annotations: Option<&'a BTreeMap<Text, Text>>,
}

/// What a bind needs next.
pub enum Step {
    Send,
    Lock,
    Rest(Instant),
    /// Learn whether an earlier attempt succeeded, before its room is freed.
    Check,
    GiveUp,
}

impl Bind {
    pub fn new(
        snapshot: &Snapshot,
        ticket: Ticket,
        &Placement { pod, node, picks, .. }: &Placement,
        mut handshake: Option<Box<Handshake>>,
        strangers: u64,
    ) -> Self {
        let uid = snapshot.pods[pod].object.meta.uid.clone();
        let shape = shape(snapshot, node);
        let lock = handshake.as_mut().and_then(|own| own.lock.take());
        let locking =
            lock.map(|lock| Box::new(Locking::new(lock, &snapshot.nodes.table[node].name)));
        let labels = handshake.as_mut().map(|own| std::mem::take(&mut own.labels));
        let labelling = labels
            .filter(|labels| !labels.is_empty())
            .map(|labels| label(pod_path(snapshot, pod), uid.clone(), labels));
        Self {
            ticket,
            uid,
            node,
            shape,
            picks,
            handshake,
            locking,
            labelling,
            strangers,
            attempts: 0,
            refusals: 0,
            doubt: None,
        }
    }

    pub fn step(&mut self, scheduler: &mut Scheduler, strangers: u64, now: Instant) -> Step {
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
    pub fn passes(&mut self, scheduler: &mut Scheduler, strangers: u64) -> bool {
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

    pub fn attempt(&mut self, snapshot: &Snapshot, clocks: &mut Clocks) -> Write {
        self.attempts += 1;
        let annotations = self.handshake.as_mut().map(|handshake| {
            clocks.stamp(handshake, self.node, Timestamp::now());
            &handshake.annotations
        });
        let (name, node) = (
            &snapshot.pods[self.ticket.pod].object.meta.name,
            &snapshot.nodes.table[self.node].name,
        );
        let binding = Binding {
            metadata: BindingMeta { name, uid: &self.uid, annotations },
            target: Reference { kind: "Node", name: node, ..Reference::default() },
        };
        let call = Call::Post(pod_path(snapshot, self.ticket.pod) + "/binding", body(&binding));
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

pub fn pod_path(snapshot: &Snapshot, pod: PodId) -> String {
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
