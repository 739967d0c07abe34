//! Remembers what filters and scores said, so that a placement costs a question about one node.
//!
//! Each check and term has a [`Slot`], which keeps one entry for each kind of pod that it can tell
//! apart. A [`Ranking`] joins the entries for one kind of pod.

mod cache;
mod check;
mod devices;
mod freshness;
mod key;
mod ranking;
mod report;
mod scaling;
mod scoreboard;
mod slot;
mod term;
mod victims;

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

pub use devices::questions as device_questions;
pub use ranking::{Ranking, Watch};
pub use report::{NodeCount, NodeReport, NodeScore, ScoreSheet};
pub use scaling::Bounds;
pub use victims::{VictimKind, VictimReads};

use super::Policy;
use super::panel::Seat;
use crate::ingest::devices::Dialect;
use crate::ingest::objects::PodSpec;
use crate::sandbox::{Attributes, Facet, Fault, Plugin, PodReads, Scale, TermSpec};
use crate::snapshot::{Listing, NodeId, NodeSet, Picks, PodId, PoolEntry, Snapshot, Stamp};
use cache::{Budgeted, Cache};
use check::CheckEntry;
use devices::{DeviceEntry, DeviceSlot};
use key::Key;
use scoreboard::TermLink;
use slot::{Asking, Interruption, Slot};
use term::TermEntry;

/// Past this, the half that was used least recently goes.
const BUDGET_BYTES: usize = 64 << 20;

pub struct Memo {
    checks: Vec<Slot<CheckEntry>>,
    terms: Vec<Slot<TermEntry>>,
    term_specs: Vec<TermSpec>,
    devices: DeviceSlot,
    /// Of the kinds of pool, as its entries know them.
    pool_kinds: Stamp,
    confinement: Option<NodeSet>,
    rankings: Cache<Ranking>,
    /// All that the host and any slot has read of a pod.
    reads: PodReads,
    /// The last ranking used, with its pod's spec and the rest of its key.
    last: Option<(Arc<PodSpec>, Key, Rc<RefCell<Ranking>>)>,
    remember: bool,
    rows: usize,
    tick: u64,
    keys: [Key; 2],
    asked_rows: Listing,
}

impl Memo {
    pub fn new(
        plugins: &[Plugin],
        filters: &[Seat],
        scorers: &[Seat],
        choosers: Vec<(usize, bool)>,
        remember: bool,
    ) -> Self {
        let checks =
            |seat: &Seat| (0..plugins[seat.plugin].checks()).zip(std::iter::repeat(seat.plugin));
        let terms = |seat: &Seat| {
            plugins[seat.plugin]
                .terms()
                .iter()
                .copied()
                .enumerate()
                .zip(std::iter::repeat(seat.plugin))
        };
        let terms = scorers.iter().flat_map(terms).filter(|((_, spec), _)| spec.weight != 0.0);
        let (terms, term_specs) =
            terms.map(|((index, spec), plugin)| (Slot::new(plugin, index), spec)).unzip();
        Self {
            checks: filters
                .iter()
                .flat_map(checks)
                .map(|(index, plugin)| Slot::new(plugin, index))
                .collect(),
            terms,
            term_specs,
            devices: DeviceSlot::new(choosers),
            pool_kinds: 0,
            confinement: None,
            rankings: Cache::default(),
            reads: PodReads {
                facets: vec![Facet::Requests, Facet::DeviceAsks],
                ..PodReads::default()
            },
            last: None,
            remember,
            rows: 0,
            tick: 0,
            keys: Default::default(),
            asked_rows: Listing::default(),
        }
    }

    /// Takes over what `old` remembers of every plugin but one.
    pub fn inherit(&mut self, old: Self, changed: usize) {
        self.start_over(old.rows);
        (self.reads, self.tick, self.pool_kinds) = (old.reads, old.tick, old.pool_kinds);
        Slot::inherit(&mut self.checks, old.checks, changed);
        Slot::inherit(&mut self.terms, old.terms, changed);
    }

    fn caches(&mut self) -> impl Iterator<Item = &mut dyn Budgeted> {
        let checks = self.checks.iter_mut().map(|slot| &mut slot.cache as &mut dyn Budgeted);
        let terms = self.terms.iter_mut().map(|slot| &mut slot.cache as &mut dyn Budgeted);
        checks
            .chain(terms)
            .chain([&mut self.devices.cache as &mut dyn Budgeted, &mut self.rankings])
    }

    /// Forgets every answer, and takes in what the slots have come to read.
    fn start_over(&mut self, rows: usize) {
        (self.last, self.rows) = (None, rows);
        self.caches().for_each(|cache| cache.drop_until(u64::MAX));
        self.rankings.value_bytes = Ranking::bytes(rows);
        self.devices.cache.value_bytes = DeviceEntry::bytes(rows);
        self.reads.absorb(&self.devices.reads);
        for slot in &mut self.checks {
            slot.cache.value_bytes = CheckEntry::bytes(rows);
            self.reads.absorb(&slot.reads);
        }
        for slot in &mut self.terms {
            slot.cache.value_bytes = TermEntry::bytes(rows);
            self.reads.absorb(&slot.reads);
        }
    }

    fn keep_to_budget(&mut self) {
        if self.caches().map(|cache| cache.bytes()).sum::<usize>() > BUDGET_BYTES {
            let mut uses: Vec<u64> = self.caches().flat_map(|cache| cache.uses()).collect();
            let middle = uses.len() / 2;
            let median = *uses.select_nth_unstable(middle).1;
            self.caches().for_each(|cache| cache.drop_until(median));
        }
    }

    fn ranking(&mut self, snapshot: &Snapshot, pod: PodId) -> Rc<RefCell<Ranking>> {
        let pool_kinds = std::mem::replace(&mut self.pool_kinds, snapshot.inventory.revision);
        if !self.remember || self.rows != snapshot.nodes.rows() || pool_kinds != self.pool_kinds {
            self.start_over(snapshot.nodes.rows());
        }
        let spec = &snapshot.pods[pod].object.spec;
        self.keys[0].outside_spec(snapshot, pod, &self.reads);
        if let Some((last_spec, last_key, ranking)) = &self.last
            && Arc::ptr_eq(last_spec, spec)
            && *last_key == self.keys[0]
        {
            return Rc::clone(ranking);
        }
        self.last = None;
        let outside_spec = self.keys[0].clone();
        let known = self.rankings.get(self.keys[0].of(snapshot, pod, &self.reads));
        let ranking = known.unwrap_or_else(|| self.new_ranking(snapshot, pod));
        self.tick += 1;
        ranking.borrow_mut().touch(self.tick);
        self.last = Some((Arc::clone(spec), outside_spec, Rc::clone(&ranking)));
        ranking
    }

    /// Its key is in `keys[0]`.
    fn new_ranking(&mut self, snapshot: &Snapshot, pod: PodId) -> Rc<RefCell<Ranking>> {
        self.keep_to_budget();
        // First, so that the entries of a ranking on trial are free to go too.
        self.rankings.end_trial();
        let (rows, [own_key, key]) = (self.rows, &mut self.keys);
        let checks = self.checks.iter_mut().map(|slot| {
            slot.cache.get_or_insert(key.of(snapshot, pod, &slot.reads), || CheckEntry::new(rows))
        });
        let checks = checks.collect();
        let terms = self.terms.iter_mut().zip(&self.term_specs).map(|(slot, spec)| {
            let entry = slot
                .cache
                .get_or_insert(key.of(snapshot, pod, &slot.reads), || TermEntry::new(rows));
            TermLink::new(entry, *spec)
        });
        let mut terms: Vec<TermLink> = terms.collect();
        let questions = self.devices.questions(snapshot, pod);
        let devices = (!questions.is_empty()).then(|| {
            let key = key.of(snapshot, pod, &self.devices.reads);
            self.devices.cache.get(key).unwrap_or_else(|| {
                let new = DeviceEntry::new(&self.devices, questions, snapshot, pod);
                self.devices.cache.insert(key, new)
            })
        });
        for entry in devices.iter().map(|entry| entry.borrow()) {
            let spec = TermSpec { weight: 1.0, scale: Scale::Raw };
            terms.extend(entry.terms.iter().map(|term| TermLink::new(Rc::clone(term), spec)));
        }
        self.rankings.insert(&own_key.0, Ranking::new(checks, terms, devices, rows))
    }
}

/// The slots, lent to whatever works on a ranking.
struct Slots<'a> {
    checks: &'a mut [Slot<CheckEntry>],
    devices: &'a mut DeviceSlot,
    terms: &'a mut [Slot<TermEntry>],
}

impl Policy {
    fn with_ranking<T>(
        &mut self,
        snapshot: &Arc<Snapshot>,
        pod: PodId,
        mut work: impl FnMut(&mut Ranking, &mut Slots, &mut Asking) -> Result<T, Interruption>,
    ) -> Result<T, Fault> {
        let memo = &mut self.memo;
        // This ends, because there is a limit to what can be read of a pod.
        loop {
            let ranking = memo.ranking(snapshot, pod);
            let slots = &mut Slots {
                checks: &mut memo.checks,
                devices: &mut memo.devices,
                terms: &mut memo.terms,
            };
            let mut asking = Asking {
                panel: &mut self.panel,
                snapshot,
                pod,
                confinement: memo.confinement.as_ref(),
                rows: &mut memo.asked_rows,
            };
            let outcome = work(&mut ranking.borrow_mut(), slots, &mut asking);
            match outcome {
                Ok(outcome) => return Ok(outcome),
                Err(Interruption::Fault(fault)) => return Err(fault),
                Err(Interruption::KeysOutgrown) => memo.start_over(memo.rows),
            }
        }
    }

    /// The node with the highest score among those that pass.
    pub fn best_node(
        &mut self,
        snapshot: &Arc<Snapshot>,
        pod: PodId,
    ) -> Result<Option<NodeId>, Fault> {
        self.with_ranking(snapshot, pod, |ranking, slots, asking| {
            ranking.filter(slots, asking)?;
            ranking.score(slots.terms, asking)
        })
    }

    /// Runs the filters, and lets `read` see the outcome.
    pub fn filter<T>(
        &mut self,
        snapshot: &Arc<Snapshot>,
        pod: PodId,
        mut read: impl FnMut(&Ranking) -> T,
    ) -> Result<T, Fault> {
        self.with_ranking(snapshot, pod, |ranking, slots, asking| {
            ranking.filter(slots, asking).map(|()| read(ranking))
        })
    }

    /// The devices that the pod gets on a node that passes, and what the plugins say of them.
    pub fn devices_on(
        &mut self,
        snapshot: &Arc<Snapshot>,
        pod: PodId,
        node: NodeId,
    ) -> Result<(Picks, Attributes), Fault> {
        let is_counted = |own: &PoolEntry| own.pool.dialect == Dialect::Counted;
        if snapshot.inventory.kinds.iter().all(|kind| kind.named == 0)
            || snapshot.nodes.table[node].pools.iter().all(is_counted)
        {
            return Ok(Default::default());
        }
        self.with_ranking(snapshot, pod, |ranking, slots, asking| {
            let Some(mut entry) = ranking.devices.as_ref().map(|entry| entry.borrow_mut()) else {
                return Ok(Default::default());
            };
            let mut only = NodeSet::empty(snapshot.nodes.rows());
            only.set(node, true);
            entry.refresh(slots.devices, &only, asking)?;
            Ok(entry.choice(asking, node))
        })
    }

    /// Keeps every pod to these nodes from now on, and returns those that they were kept to.
    pub fn confine(&mut self, nodes: Option<NodeSet>) -> Option<NodeSet> {
        std::mem::replace(&mut self.memo.confinement, nodes)
    }

    /// The nodes that pods are kept to.
    pub fn confinement(&self) -> Option<&NodeSet> {
        self.memo.confinement.as_ref()
    }

    /// The nodes that the pod could use if they were empty.
    pub fn eligible_nodes(
        &mut self,
        snapshot: &Arc<Snapshot>,
        pod: PodId,
    ) -> Result<NodeSet, Fault> {
        self.with_ranking(snapshot, pod, |ranking, slots, asking| ranking.eligible(slots, asking))
    }

    /// What the filters say of every node, with or without room.
    pub fn node_report(
        &mut self,
        snapshot: &Arc<Snapshot>,
        pod: PodId,
    ) -> Result<NodeReport, Fault> {
        self.with_ranking(snapshot, pod, |ranking, slots, asking| ranking.report(slots, asking))
    }

    /// The scores of a passing node and of its best rival.
    pub fn score_sheet(
        &mut self,
        snapshot: &Arc<Snapshot>,
        pod: PodId,
        node: NodeId,
    ) -> Result<ScoreSheet, Fault> {
        self.with_ranking(snapshot, pod, |ranking, slots, asking| {
            ranking.filter(slots, asking)?;
            ranking.score(slots.terms, asking)?;
            Ok(ranking.sheet(slots, asking.panel, &snapshot.nodes, node))
        })
    }

    /// Whether two pods have one spec, and agree on all else that filters and scores have read.
    pub fn alike(&mut self, snapshot: &Snapshot, a: PodId, b: PodId) -> bool {
        let Memo { keys: [key_a, key_b], reads, .. } = &mut self.memo;
        snapshot.pods[a].object.spec == snapshot.pods[b].object.spec
            && key_a.outside_spec(snapshot, a, reads) == key_b.outside_spec(snapshot, b, reads)
    }
}
