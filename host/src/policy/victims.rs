//! Who may be evicted: a pod that some plugin offers, and that no plugin of any tier protects.

use std::sync::Arc;

use super::Policy;
use super::panel::Seat;
use crate::sandbox::{AskerReads, Fault, Purpose, Stance};
use crate::snapshot::{JobId, PodId, Snapshot};

/// Why a pod must stay.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Protection {
    /// `None` where the host itself keeps it.
    pub plugin: Option<Arc<str>>,
    /// The cause.
    pub cause: String,
}

impl Protection {
    /// Who keeps the pod.
    pub fn keeper(&self) -> &str {
        self.plugin.as_deref().unwrap_or("Scoria")
    }
}

/// The plugins' combined view of one pod.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Judgement {
    /// No plugin offers it.
    Unoffered,
    /// It may go.
    Offered,
    /// It must stay.
    Protected(Protection),
}

/// The plugins that judge for one purpose.
pub struct Bench {
    /// Those that have not said yet whether they can offer.
    unsorted: Vec<Seat>,
    offering: Vec<Seat>,
    protecting: Vec<Seat>,
}

impl Bench {
    pub fn new(seats: Vec<Seat>) -> Self {
        Self { unsorted: seats, offering: Vec::new(), protecting: Vec::new() }
    }
}

impl Policy {
    /// Whether every plugin of the first tier that has a view says that the job may evict others.
    pub fn starving(&mut self, snapshot: &Arc<Snapshot>, job: JobId) -> Result<bool, Fault> {
        let mut tier = None;
        for seat in &self.starving {
            if tier.is_some_and(|tier| tier < seat.tier) {
                break;
            }
            match self.panel.ask(seat.plugin, |plugin| plugin.starving(snapshot, job))? {
                Some(false) => return Ok(false),
                Some(true) => tier = Some(seat.tier),
                None => {}
            }
        }
        Ok(tier.is_some())
    }

    /// Judges each pod as the next to go. The flag says that gangs may go whole.
    pub fn judge(
        &mut self,
        snapshot: &Arc<Snapshot>,
        terms: (Purpose, bool),
        asker: JobId,
        pods: &[PodId],
    ) -> Result<Vec<Judgement>, Fault> {
        let bench = if terms.0 == Purpose::Preempt { &mut self.preempt } else { &mut self.reclaim };
        while let Some(&seat) = bench.unsorted.first() {
            let offers = self.panel.ask(seat.plugin, |plugin| plugin.offers(snapshot, terms.0))?;
            if offers { &mut bench.offering } else { &mut bench.protecting }.push(seat);
            bench.unsorted.remove(0);
        }
        let mut judgements = vec![Judgement::Unoffered; pods.len()];
        let offering = bench.offering.iter().map(|seat| (seat, true));
        for (seat, can_offer) in offering.chain(bench.protecting.iter().map(|seat| (seat, false))) {
            let is_open = |judgement: &Judgement| match judgement {
                Judgement::Unoffered => can_offer,
                Judgement::Offered => true,
                Judgement::Protected(_) => false,
            };
            let open = pods.iter().zip(&judgements).filter(|(_, judgement)| is_open(judgement));
            let open: Vec<u32> = open.map(|(pod, _)| pod.0).collect();
            if open.is_empty() {
                continue;
            }
            let stances = self
                .panel
                .ask(seat.plugin, |plugin| plugin.judge(snapshot, terms, asker, &open))?;
            self.panel.note_victim_reads(seat.plugin);
            for (judgement, stance) in judgements.iter_mut().filter(|own| is_open(own)).zip(stances)
            {
                match stance {
                    Stance::Abstain => {}
                    Stance::Offer => *judgement = Judgement::Offered,
                    Stance::Protect(cause) => {
                        let plugin = Some(Arc::clone(self.panel.plugins[seat.plugin].name()));
                        *judgement = Judgement::Protected(Protection { plugin, cause });
                    }
                }
            }
        }
        Ok(judgements)
    }

    /// The most that any plugin has read of a job that asks for evictions. Jobs that agree on that
    /// much are offered the same victims.
    pub fn asker_reads(&self) -> AskerReads {
        self.panel.asker_reads
    }
}
