//! The running plugins, and the record of their faults.

use jiff::Timestamp;

use super::memo::VictimReads;
use crate::sandbox::{AskerReads, Fault, Plugin};

/// A plugin's place on one question.
#[derive(Clone, Copy, Debug)]
pub struct Seat {
    pub plugin: usize,
    pub tier: usize,
}

/// A fault, and how often it has occurred.
#[derive(Clone, Debug)]
pub struct FaultRecord {
    /// The plugin, the hook family and the cause.
    pub fault: Fault,
    /// At least 1.
    pub count: u64,
}

pub struct Panel {
    pub plugins: Vec<Plugin>,
    pub faults: Vec<FaultRecord>,
    /// The earliest moment that any answer since the last `take` was waiting for.
    pub awaited: Option<Timestamp>,
    /// Some job's sort key has depended on the time, or on other jobs.
    pub order_drifts: bool,
    /// What the answers about victims have read.
    pub victim_reads: VictimReads,
    /// The most that any answer has read of a job that asks for evictions.
    pub asker_reads: AskerReads,
}

impl Panel {
    /// A plugin can put anything in a message, so the record needs a bound.
    const MOST_FAULTS_PER_PLUGIN: usize = 32;

    pub fn new(plugins: Vec<Plugin>) -> Self {
        Self {
            plugins,
            faults: Vec::new(),
            awaited: None,
            order_drifts: false,
            victim_reads: VictimReads::default(),
            asker_reads: AskerReads::Spec,
        }
    }

    /// Puts a question to one plugin.
    #[inline]
    pub fn ask<T>(
        &mut self,
        plugin: usize,
        question: impl FnOnce(&mut Plugin) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let plugin = &mut self.plugins[plugin];
        let answer = question(plugin);
        self.asker_reads = self.asker_reads.max(plugin.reads().asker);
        match (&answer, plugin.reads().state.until) {
            (Err(fault), _) => self.record(fault),
            (Ok(_), Some(moment)) => {
                self.awaited = Some(self.awaited.unwrap_or(moment).min(moment))
            }
            (Ok(_), None) => {}
        }
        answer
    }

    /// Takes in what a plugin's last answer, which was about victims, has read.
    pub fn note_victim_reads(&mut self, plugin: usize) {
        self.victim_reads.absorb(self.plugins[plugin].reads());
    }

    #[cold]
    fn record(&mut self, fault: &Fault) {
        if fault.resting_until.is_some() {
            return;
        }
        if let Some(record) = self.faults.iter_mut().find(|record| record.fault == *fault) {
            record.count += 1;
            return;
        }
        let known = self.faults.iter().filter(|record| record.fault.plugin == fault.plugin);
        if known.count() < Self::MOST_FAULTS_PER_PLUGIN {
            let (plugin, hook) = (&*fault.plugin, fault.family.name());
            tracing::warn!(plugin, hook, "fault: {}", fault.message);
            self.faults.push(FaultRecord { fault: fault.clone(), count: 1 });
        }
    }
}
