//! Asks the conf's plugins, combines their answers by tier, and remembers what they said of nodes.

mod holds;
mod layout;
mod memo;
mod order;
mod panel;
mod victims;
mod votes;

use std::sync::Arc;

pub use memo::{
    Bounds, NodeCount, NodeReport, NodeScore, Ranking, ScoreSheet, VictimKind, Watch,
    device_questions,
};
pub use order::SortKey;
pub use panel::FaultRecord;
pub use victims::{Judgement, Protection};
pub use votes::{Objection, Verdict};

use crate::ingest::conf::{Conf, Flag};
use crate::sandbox::{Family, Library, LoadError, Plugin};
use crate::snapshot::Snapshot;
use memo::Memo;
use panel::{Panel, Seat};

/// The conf's plugins, as one source of judgement.
pub struct Policy {
    panel: Panel,
    memo: Memo,
    queue_order: Vec<Seat>,
    queue_movers: Vec<Seat>,
    job_order: Vec<Seat>,
    task_order: Vec<Seat>,
    valid: Vec<Seat>,
    enqueueable: Vec<Seat>,
    overused: Vec<Seat>,
    allocatable: Vec<Seat>,
    gang: Vec<Seat>,
    victim_order: Vec<Seat>,
    may_reclaim: Vec<Seat>,
    starving: Vec<Seat>,
    preempt: victims::Bench,
    reclaim: victims::Bench,
    hold: Option<Seat>,
    domains: Vec<Seat>,
}

impl Policy {
    /// Starts the conf's plugins. With `remember` off, every question goes to them afresh.
    pub fn start(
        conf: &Conf,
        library: &Library,
        snapshot: &Arc<Snapshot>,
        remember: bool,
    ) -> Result<Self, LoadError> {
        let entries = conf.tiers.iter().flatten();
        let plugins = entries.map(|entry| Plugin::start(library, entry, snapshot));
        Ok(Self::seat(conf, plugins.collect::<Result<_, _>>()?, remember))
    }

    /// Puts a plugin in the place of its namesake. `conf` is the one in force. The others keep their
    /// instances, and all that is remembered of their answers.
    pub fn swap(&mut self, conf: &Conf, plugin: Plugin, remember: bool) {
        let Some(place) = self.plugins().iter().position(|own| own.name() == plugin.name()) else {
            return;
        };
        self.panel.faults.retain(|record| record.fault.plugin != *plugin.name());
        let mut plugins = std::mem::take(&mut self.panel.plugins);
        plugins[place] = plugin;
        let old = std::mem::replace(self, Self::seat(conf, plugins, remember));
        self.panel.faults = old.panel.faults;
        self.memo.inherit(old.memo, place);
    }

    fn seat(conf: &Conf, plugins: Vec<Plugin>, remember: bool) -> Self {
        let tiers = conf.tiers.iter().enumerate();
        let entries: Vec<_> =
            tiers.flat_map(|(tier, all)| all.iter().map(move |one| (tier, one))).collect();
        let seats = |family: Family, flag: Option<Flag>| -> Vec<Seat> {
            let enabled = entries.iter().enumerate().filter(|(plugin, (_, entry))| {
                plugins[*plugin].has(family)
                    && flag.is_none_or(|flag| !entry.disabled.contains(&flag))
            });
            enabled.map(|(plugin, (tier, _))| Seat { plugin, tier: *tier }).collect()
        };
        let filters = seats(Family::Filter, Some(Flag::Predicate));
        let scorers = seats(Family::Score, Some(Flag::NodeOrder));
        let scored = seats(Family::Devices, Some(Flag::NodeOrder));
        let choosers = seats(Family::Devices, Some(Flag::Predicate)).into_iter();
        let choosers =
            choosers.map(|seat| (seat.plugin, scored.iter().any(|own| own.plugin == seat.plugin)));
        Self {
            memo: Memo::new(&plugins, &filters, &scorers, choosers.collect(), remember),
            domains: seats(Family::Domains, Some(Flag::Domains)),
            queue_order: seats(Family::Order, Some(Flag::QueueOrder)),
            queue_movers: seats(Family::Order, Some(Flag::QueueOrder)),
            job_order: seats(Family::Order, Some(Flag::JobOrder)),
            task_order: seats(Family::Order, Some(Flag::TaskOrder)),
            valid: seats(Family::Admit, None),
            enqueueable: seats(Family::Admit, Some(Flag::JobEnqueued)),
            overused: seats(Family::Admit, Some(Flag::Overused)),
            allocatable: seats(Family::Admit, Some(Flag::Allocatable)),
            gang: seats(Family::Gang, Some(Flag::JobReady)),
            victim_order: seats(Family::Order, None),
            may_reclaim: seats(Family::Admit, Some(Flag::Preemptive)),
            starving: seats(Family::Gang, Some(Flag::JobStarving)),
            preempt: victims::Bench::new(seats(Family::Evict, Some(Flag::Preemptable))),
            reclaim: victims::Bench::new(seats(Family::Evict, Some(Flag::Reclaimable))),
            hold: seats(Family::Hold, None).first().copied(),
            panel: Panel::new(plugins),
        }
    }

    /// The plugins, in the conf's order.
    pub fn plugins(&self) -> &[Plugin] {
        &self.panel.plugins
    }

    /// The plugin of this name.
    pub fn plugin(&self, name: &str) -> Option<&Plugin> {
        self.plugins().iter().find(|plugin| **plugin.name() == *name)
    }

    /// The distinct faults so far, oldest first.
    pub fn faults(&self) -> &[FaultRecord] {
        &self.panel.faults
    }
}
