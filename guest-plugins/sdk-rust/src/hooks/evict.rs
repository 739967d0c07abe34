//! Who may be evicted.

use crate::bindings::evict::wit;
use crate::export::{Exported, Exports};
use crate::{Job, Plugin, Pod};

pub use wit::{Purpose, Stance};

/// Who may be evicted. A pod may go only if some plugin offers it and no plugin protects it.
pub trait Evict: Plugin {
    /// Judges `candidate` as the next to go. Jobs' and queues' figures are already without the
    /// victims chosen so far.
    fn stance(&self, eviction: &Eviction, candidate: &Pod) -> Stance;

    /// Whether [`stance`](Self::stance) can ever be an offer. If not, the plugin is asked only about
    /// pods that another has offered.
    fn offers(&self, _purpose: Purpose) -> bool {
        true
    }
}

/// A search for victims.
pub struct Eviction {
    /// Why room is wanted.
    pub purpose: Purpose,
    /// The action may take a job's pods all together.
    pub whole_gangs: bool,
    /// The job that wants the room.
    pub asker: Job,
}

impl<P: Exported + Evict> wit::Guest for Exports<P> {
    fn offers(purpose: Purpose) -> bool {
        Self::with(|instance| instance.begin_call().offers(purpose))
    }

    fn judge(purpose: Purpose, whole_gangs: bool, asker: u32, candidates: Vec<u32>) -> Vec<Stance> {
        Self::with(|instance| {
            let plugin = instance.begin_call();
            let eviction = Eviction { purpose, whole_gangs, asker: Job::new(asker) };
            let mut pod = Pod::new(0);
            candidates.into_iter().map(|id| plugin.stance(&eviction, pod.advance(id))).collect()
        })
    }
}
