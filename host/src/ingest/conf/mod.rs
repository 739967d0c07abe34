//! The scheduler's conf, in the format of `volcano-scheduler.conf`.

pub(crate) mod names;
mod parse;
#[cfg(test)]
mod tests;
mod value;

/// Why a conf is refused. Its field is a path such as `tiers[0].plugins[1].enableJobOrder`.
pub type ConfError = super::manifest::FieldError;

/// A conf that has been parsed. Plugins' names and arguments are checked when the plugins start.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Conf {
    /// What each cycle runs, in order.
    pub actions: Vec<Action>,
    /// The actions whose `allowWholeBundle` is false.
    pub sparing_gangs: Vec<Action>,
    /// The plugins, tier by tier.
    pub tiers: Vec<Vec<PluginEntry>>,
    /// Settings that have no effect here, or whose effect differs from Volcano's.
    pub notes: Vec<String>,
}

impl Conf {
    /// Whether a tier has this plugin.
    pub fn names(&self, plugin: &str) -> bool {
        self.tiers.iter().flatten().any(|entry| entry.name == plugin)
    }
}

/// A step of a cycle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Action {
    /// Admits jobs.
    Enqueue,
    /// Places pods that request resources.
    Allocate,
    /// Places pods that request none.
    Backfill,
    /// Evicts within a queue.
    Preempt,
    /// Evicts from other queues.
    Reclaim,
    /// As `Preempt`, and may take whole gangs of lower priority.
    GangPreempt,
    /// As `Reclaim`, and may take whole gangs.
    GangReclaim,
}

impl Action {
    /// Its name in a conf.
    pub fn name(self) -> &'static str {
        names::ACTIONS
            .iter()
            .find(|known| known.action == Some(self))
            .map_or("", |known| known.name)
    }

    /// Whether it can evict pods.
    pub fn evicts(self) -> bool {
        !matches!(self, Self::Enqueue | Self::Allocate | Self::Backfill)
    }
}

/// A plugin's entry in a tier.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PluginEntry {
    /// Its name.
    pub name: String,
    /// Its `arguments`.
    pub arguments: serde_json::Map<String, serde_json::Value>,
    /// `enableHierarchy`.
    pub hierarchy: bool,
    /// The hooks that its flags turn off.
    pub disabled: Vec<Flag>,
}

/// A flag that turns a hook off. Volcano's other flags have no effect here.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flag {
    /// `enableJobOrder`.
    JobOrder,
    /// `enableTaskOrder`.
    TaskOrder,
    /// `enableQueueOrder`.
    QueueOrder,
    /// `enableJobReady`.
    JobReady,
    /// `enableJobEnqueued`.
    JobEnqueued,
    /// `enabledOverused`.
    Overused,
    /// `enabledAllocatable`.
    Allocatable,
    /// `enablePredicate`.
    Predicate,
    /// `enableNodeOrder`.
    NodeOrder,
    /// `enableJobStarving`.
    JobStarving,
    /// `enablePreemptive`.
    Preemptive,
    /// `enablePreemptable`.
    Preemptable,
    /// `enableReclaimable`.
    Reclaimable,
    /// `enabledHyperNodeGradient`.
    Domains,
}
