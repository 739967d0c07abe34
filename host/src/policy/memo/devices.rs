//! Remembers the plugins' choices of devices by the state of a pool, and not by node.
//!
//! Many nodes are in one state, and a node comes back to states that it has been in. So most
//! placements cost a look-up, and no call.

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::HashMap;

use super::cache::{Cache, Used};
use super::freshness::Freshness;
use super::slot::{Asking, Interruption, Remembered};
use super::term::TermEntry;
use crate::ingest::devices::{Ask, DeviceSet, Dialect, Restriction};
use crate::sandbox::{
    Attributes, DeviceQuestion, Facet, NodeReason, PodReads, Reach, StateReads, TermAnswer, Values,
};
use crate::snapshot::{
    Blocked, CPU, NodeId, NodeSet, Picks, PodId, PoolEntry, PoolState, Snapshot, Stamp,
};

/// Shared devices have states without number, so an entry starts over at this many for each node.
const STATES_PER_ROW: usize = 2;

/// The plugins that choose devices, and what they have said.
pub struct DeviceSlot {
    /// Each plugin, and whether its scores count.
    pub seats: Vec<(usize, bool)>,
    /// All that any of them has read of a pod.
    pub reads: PodReads,
    pub cache: Cache<DeviceEntry>,
}

impl DeviceSlot {
    pub fn new(seats: Vec<(usize, bool)>) -> Self {
        let reads = PodReads { facets: vec![Facet::DeviceAsks], ..PodReads::default() };
        Self { seats, reads, cache: Cache::default() }
    }

    /// What a pod asks of pools. A bare count needs no choice unless a plugin could score it.
    pub fn questions(&self, snapshot: &Snapshot, pod: PodId) -> Vec<DeviceQuestion> {
        let mut questions = questions(snapshot, pod);
        let is_named = |resource| {
            snapshot.inventory.kinds.iter().any(|own| own.resource == resource && own.named > 0)
        };
        questions.retain(|own| !self.seats.is_empty() || is_named(own.resource));
        questions
    }
}

/// What a pod asks of each kind of pool that the cluster has, and of NUMA nodes.
pub fn questions(snapshot: &Snapshot, pod: PodId) -> Vec<DeviceQuestion> {
    let pod = &snapshot.pods[pod];
    let kinds = snapshot.inventory.kinds.iter().filter(|kind| kind.resource != CPU);
    let kinds = kinds
        .map(|kind| (kind.resource, kind.name.as_str(), kind.named > 0))
        .chain([(CPU, "cpu", false)]);
    let question = |(resource, name, is_named)| {
        let ask = Ask::of_pod(&pod.object.spec, name)?;
        let distributed =
            is_named && pod.job.is_some_and(|job| snapshot.is_distributed(job, resource));
        Some(DeviceQuestion { resource, ask, distributed })
    };
    kinds.filter_map(question).collect()
}

/// Why a pool takes no such pod, and which plugin says so.
#[derive(Clone, Debug)]
pub struct DeviceRefusal {
    pub plugin: Option<usize>,
    pub reason: NodeReason,
}

#[derive(Debug, Default)]
struct Outcome {
    refusal: Option<DeviceRefusal>,
    devices: DeviceSet,
    /// By seat.
    scores: Vec<f64>,
    attributes: Attributes,
}

/// One question, with its outcome for each state and set of barred devices.
struct Topic {
    question: DeviceQuestion,
    outcomes: HashMap<PoolState, Vec<(DeviceSet, Outcome)>>,
    /// The state of a node that has no such pool.
    absent: PoolState,
}

impl Topic {
    fn pool<'a>(&self, snapshot: &'a Snapshot, node: NodeId) -> Option<(usize, &'a PoolEntry)> {
        snapshot.nodes.table[node]
            .pools
            .iter()
            .enumerate()
            .find(|(_, own)| own.resource == self.question.resource)
    }

    fn key<'a>(
        &'a self,
        asking: &Asking<'a>,
        rule: Option<&Restriction>,
        node: NodeId,
    ) -> (&'a PoolState, DeviceSet) {
        let Some((_, entry)) = self.pool(asking.snapshot, node) else { return (&self.absent, 0) };
        let rule = rule.filter(|_| entry.pool.dialect != Dialect::Numa);
        (&entry.state, rule.map_or(0, |rule| asking.snapshot.barred(asking.pod, rule, node, entry)))
    }

    fn outcome(&self, (state, barred): (&PoolState, DeviceSet)) -> Option<&Outcome> {
        self.outcomes.get(state)?.iter().find(|(own, _)| *own == barred).map(|(_, outcome)| outcome)
    }
}

/// What devices mean for each node, for one kind of pod.
pub struct DeviceEntry {
    topics: Vec<Topic>,
    restriction: Option<Restriction>,
    /// Of the outcomes, which stand or fall together.
    pub freshness: Freshness,
    /// The nodes for which the sets and terms below are right, as of `stamp`.
    fresh: NodeSet,
    stamp: Stamp,
    pub refused: NodeSet,
    /// Those that no eviction would help.
    pub hopeless: NodeSet,
    /// By seat.
    pub terms: Vec<Rc<RefCell<TermEntry>>>,
    /// By seat, whether it has ever given a score.
    scoring: Vec<bool>,
}

impl Used for DeviceEntry {
    fn last_used(&self) -> u64 {
        self.freshness.last_used
    }
}

impl DeviceEntry {
    pub fn new(
        slot: &DeviceSlot,
        questions: Vec<DeviceQuestion>,
        snapshot: &Snapshot,
        pod: PodId,
    ) -> Self {
        let rows = snapshot.nodes.rows();
        let topic = |question| Topic {
            question,
            outcomes: HashMap::default(),
            absent: PoolState::default(),
        };
        let restriction = Restriction::of(&snapshot.pods[pod].object);
        Self {
            topics: questions.into_iter().map(topic).collect(),
            restriction: Some(restriction).filter(|own| *own != Restriction::default()),
            freshness: Freshness::new(rows),
            fresh: NodeSet::empty(rows),
            stamp: 0,
            refused: NodeSet::empty(rows),
            hopeless: NodeSet::empty(rows),
            terms: slot.seats.iter().map(|_| Rc::new(RefCell::new(TermEntry::new(rows)))).collect(),
            scoring: vec![false; slot.seats.len()],
        }
    }

    pub fn bytes(rows: usize) -> usize {
        64 * rows + 4096
    }

    /// Makes it hold for the nodes of `wanted`.
    pub fn refresh(
        &mut self,
        slot: &mut DeviceSlot,
        wanted: &NodeSet,
        asking: &mut Asking,
    ) -> Result<(), Interruption> {
        self.catch_up(asking.snapshot);
        if wanted.is_within(&self.fresh) {
            return Ok(());
        }
        let mut listing = std::mem::take(asking.rows);
        listing.make(wanted, &self.fresh);
        let rows = listing.rows();
        if !self.look_up(rows, slot, asking) {
            for topic in 0..self.topics.len() {
                self.learn(topic, rows, slot, asking)?;
            }
            self.look_up(rows, slot, asking);
        }
        *asking.rows = listing;
        self.fresh.add(wanted);
        Ok(())
    }

    fn catch_up(&mut self, snapshot: &Snapshot) {
        let (nodes, since) =
            (&snapshot.nodes, std::mem::replace(&mut self.stamp, snapshot.stamps.any));
        self.freshness.catch_up(snapshot);
        let is_crowded =
            self.topics.iter().any(|own| own.outcomes.len() > STATES_PER_ROW * nodes.rows());
        if self.freshness.is_void() || is_crowded {
            self.topics.iter_mut().for_each(|topic| topic.outcomes.clear());
            self.freshness.accept(&StateReads::default(), Reach::Everywhere, true);
            return self.fresh.clear();
        }
        for trail in [&nodes.spec_trail, &nodes.usage_trail] {
            match trail.since(since) {
                Some(touched) => touched.for_each(|node| self.fresh.set(node, false)),
                None => self.fresh.clear(),
            }
        }
    }

    /// Says whether every state was known.
    fn look_up(&mut self, rows: &[u32], slot: &DeviceSlot, asking: &Asking) -> bool {
        let scoring = self.scoring.iter().zip(&slot.seats).enumerate();
        let mut columns: smallvec::SmallVec<(usize, Vec<f64>), 4> = scoring
            .filter(|(_, (scores, (_, counts)))| **scores && *counts)
            .map(|(seat, _)| (seat, vec![0.0; rows.len()]))
            .collect();
        for (at, node) in rows.iter().copied().map(NodeId).enumerate() {
            let (mut refused, mut hopeless) = (false, false);
            for topic in &self.topics {
                let key = topic.key(asking, self.restriction.as_ref(), node);
                let Some(outcome) = topic.outcome(key) else { return false };
                refused |= outcome.refusal.is_some();
                hopeless |= outcome.refusal.as_ref().is_some_and(|own| !own.reason.resolvable);
                columns.iter_mut().for_each(|(seat, values)| values[at] += outcome.scores[*seat]);
            }
            self.refused.set(node, refused);
            self.hopeless.set(node, hopeless);
        }
        for (seat, values) in columns {
            let answer = TermAnswer { values: Values::Listed(values), reach: Reach::Local(0) };
            self.terms[seat].borrow_mut().store(answer, rows, asking.snapshot);
        }
        true
    }

    /// Asks the plugins in turn about those of the nodes' states that are new.
    fn learn(
        &mut self,
        topic: usize,
        rows: &[u32],
        slot: &mut DeviceSlot,
        asking: &mut Asking,
    ) -> Result<(), Interruption> {
        let own = &self.topics[topic];
        let keys = rows.iter().map(|row| own.key(asking, self.restriction.as_ref(), NodeId(*row)));
        let mut seen = foldhash::HashSet::default();
        let new = keys.filter(|key| own.outcome(*key).is_none() && seen.insert(*key));
        let new: Vec<(PoolState, DeviceSet)> =
            new.map(|(state, barred)| (state.clone(), barred)).collect();
        let question = &own.question;
        let mut offered: Vec<DeviceSet> =
            new.iter().map(|(state, barred)| state.with_room(&question.ask) & !barred).collect();
        let blank = || Outcome { scores: vec![0.0; slot.seats.len()], ..Outcome::default() };
        let mut outcomes: Vec<Outcome> = new.iter().map(|_| blank()).collect();
        let mut is_chosen = false;
        for (seat, &(plugin, _)) in slot.seats.iter().enumerate() {
            let open: Vec<usize> =
                (0..new.len()).filter(|at| outcomes[*at].refusal.is_none()).collect();
            if open.is_empty() {
                break;
            }
            let offers: Vec<_> = open.iter().map(|at| (&new[*at].0, offered[*at])).collect();
            let Asking { panel, snapshot, pod, .. } = asking;
            let answer =
                panel.ask(plugin, |own| own.choose_devices(snapshot, *pod, question, &offers));
            let answer = super::slot::within_keys(&mut slot.reads, &panel.plugins[plugin], answer)?;
            self.freshness.accept(&panel.plugins[plugin].reads().state, Reach::Everywhere, true);
            is_chosen |= answer.is_some();
            for (at, pick) in open.into_iter().zip(answer.into_iter().flatten()) {
                let outcome = &mut outcomes[at];
                match pick {
                    Err(reason) => {
                        outcome.refusal = Some(DeviceRefusal { plugin: Some(plugin), reason })
                    }
                    Ok(choice) => {
                        (outcome.devices, outcome.scores[seat], offered[at]) =
                            (choice.devices, choice.score, choice.open);
                        outcome.attributes.extend(choice.attributes);
                        self.scoring[seat] |= choice.score != 0.0;
                    }
                }
            }
        }
        for ((state, barred), mut outcome) in new.into_iter().zip(outcomes) {
            let ask = &self.topics[topic].question.ask;
            outcome.refusal = own_refusal(&state, ask, is_chosen, &outcome).or(outcome.refusal);
            self.topics[topic].outcomes.entry(state).or_default().push((barred, outcome));
        }
        Ok(())
    }

    /// Why a node is refused. It must be fresh.
    pub fn refusal<'a>(&'a self, asking: &Asking<'a>, node: NodeId) -> Option<&'a DeviceRefusal> {
        let outcome =
            |topic: &'a Topic| topic.outcome(topic.key(asking, self.restriction.as_ref(), node));
        let refusals = self.topics.iter().filter_map(|topic| outcome(topic)?.refusal.as_ref());
        refusals.min_by_key(|refusal| refusal.reason.resolvable)
    }

    /// The devices chosen on a node, which must be fresh.
    pub fn choice(&self, asking: &Asking, node: NodeId) -> (Picks, Attributes) {
        let (mut picks, mut attributes) = (Picks::default(), Attributes::new());
        for topic in &self.topics {
            let pool = topic
                .pool(asking.snapshot, node)
                .filter(|(_, own)| own.pool.dialect != Dialect::Counted);
            let outcome = topic.outcome(topic.key(asking, self.restriction.as_ref(), node));
            if let Some(((place, _), outcome)) =
                pool.zip(outcome).filter(|(_, outcome)| outcome.devices != 0)
            {
                picks[place] = outcome.devices;
                attributes.extend(outcome.attributes.iter().cloned());
            }
        }
        (picks, attributes)
    }
}

/// What the host refuses whatever the plugins say.
fn own_refusal(
    state: &PoolState,
    ask: &Ask,
    is_chosen: bool,
    outcome: &Outcome,
) -> Option<DeviceRefusal> {
    let is_hopeless = outcome.refusal.as_ref().is_some_and(|own| !own.reason.resolvable);
    let (text, resolvable) = match state.blocked {
        Some(Blocked::Malformed) if ask.count > 0 => {
            ("node(s) had a malformed device record", false)
        }
        _ if !is_chosen && ask.count > 0 && state.shape.0.is_shareable() => {
            ("node(s) had shared devices, and no plugin of the conf chooses among them", false)
        }
        Some(Blocked::UnknownHolder) if is_chosen && !is_hopeless => {
            ("node(s) ran a pod that does not say which devices it has", true)
        }
        _ => return None,
    };
    Some(DeviceRefusal { plugin: None, reason: NodeReason { text: text.into(), resolvable } })
}
