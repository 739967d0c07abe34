//! One check or term of one plugin, and how its remembered answers are brought up to date.

use std::sync::Arc;

use super::cache::{Cache, Used};
use super::freshness::Freshness;
use crate::policy::panel::Panel;
use crate::sandbox::{Fault, Plugin, PodReads, Reach};
use crate::snapshot::{Listing, NodeSet, PodId, Snapshot};

/// Why an answer could not be brought up to date.
#[derive(Debug)]
pub enum Interruption {
    Fault(Fault),
    /// The plugin read more of the pod than ever before, so the keys no longer tell pods apart.
    KeysOutgrown,
}

/// What asking a plugin takes.
pub struct Asking<'a> {
    pub panel: &'a mut Panel,
    pub snapshot: &'a Arc<Snapshot>,
    pub pod: PodId,
    /// The nodes that the pod is kept to.
    pub confinement: Option<&'a NodeSet>,
    /// Scratch space for the nodes asked about.
    pub rows: &'a mut Listing,
}

impl Asking<'_> {
    /// Those of the cluster's nodes that the pod is kept to.
    pub fn nodes(&self) -> NodeSet {
        let mut nodes = self.snapshot.nodes.present.clone();
        self.confinement.iter().for_each(|area| nodes.intersect(area));
        nodes
    }
}

/// The remembered answers of one check or term for one kind of pod.
pub trait Remembered {
    type Answer;

    fn freshness(&mut self) -> &mut Freshness;

    fn ask(
        plugin: &mut Plugin,
        index: u32,
        snapshot: &Arc<Snapshot>,
        pod: PodId,
        rows: &[u32],
        wanted: &mut NodeSet,
    ) -> Result<Self::Answer, Fault>;

    /// Its reach, and whether it is the same for every node.
    fn extent(answer: &Self::Answer) -> (Reach, bool);

    fn store(&mut self, answer: Self::Answer, rows: &[u32], snapshot: &Snapshot);
}

pub struct Slot<E> {
    pub plugin: usize,
    index: u32,
    /// All that it has ever read of a pod.
    pub reads: PodReads,
    /// Its last answer was the same for every node, so the next may well need no list of nodes.
    was_uniform: bool,
    pub cache: Cache<E>,
}

impl<E: Remembered + Used> Slot<E> {
    pub fn new(plugin: usize, index: usize) -> Self {
        let (reads, cache) = Default::default();
        Self { plugin, index: index as u32, reads, was_uniform: true, cache }
    }

    /// Both lists have the same slots in the same order, but for those of the plugin `changed`.
    pub fn inherit(slots: &mut [Self], old: Vec<Self>, changed: usize) {
        let old = old.into_iter().filter(|slot| slot.plugin != changed);
        let new = slots.iter_mut().filter(|slot| slot.plugin != changed);
        new.zip(old).for_each(|(slot, old)| *slot = old);
    }

    /// Makes `entry` hold for the nodes of `wanted`, which is lent and comes back unchanged.
    #[inline]
    pub fn refresh(
        &mut self,
        entry: &mut E,
        wanted: &mut NodeSet,
        asking: &mut Asking,
    ) -> Result<(), Interruption> {
        let freshness = entry.freshness();
        freshness.catch_up(asking.snapshot);
        if freshness.is_void() && self.was_uniform {
            self.ask(entry, wanted, asking, false)?;
        }
        if entry.freshness().needs_asking(wanted, asking.rows) {
            let earlier_answers_stand = self.ask(entry, wanted, asking, true)?;
            if !earlier_answers_stand && entry.freshness().needs_asking(wanted, asking.rows) {
                self.ask(entry, wanted, asking, true)?;
            }
            entry.freshness().fresh.add(wanted);
        }
        Ok(())
    }

    fn ask(
        &mut self,
        entry: &mut E,
        wanted: &mut NodeSet,
        asking: &mut Asking,
        with_rows: bool,
    ) -> Result<bool, Interruption> {
        let Asking { panel, snapshot, pod, rows, .. } = asking;
        let rows = if with_rows { rows.rows() } else { &[] };
        let answer = panel
            .ask(self.plugin, |plugin| E::ask(plugin, self.index, snapshot, *pod, rows, wanted));
        let answer = within_keys(&mut self.reads, &panel.plugins[self.plugin], answer)?;
        let reads = panel.plugins[self.plugin].reads();
        let (reach, uniform) = E::extent(&answer);
        self.was_uniform = uniform;
        let stands = entry.freshness().accept(&reads.state, reach, uniform);
        entry.store(answer, rows, snapshot);
        Ok(stands)
    }
}

/// A plugin's answer, unless it read more of the pod than `known`, which then grows.
#[inline]
pub fn within_keys<T>(
    known: &mut PodReads,
    plugin: &Plugin,
    answer: Result<T, Fault>,
) -> Result<T, Interruption> {
    let was_called = answer.as_ref().err().is_none_or(|fault| fault.resting_until.is_none());
    if was_called && known.absorb(&plugin.reads().pod) {
        return Err(Interruption::KeysOutgrown);
    }
    answer.map_err(Interruption::Fault)
}
