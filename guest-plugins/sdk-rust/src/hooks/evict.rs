//! Who may be evicted.

use std::cell::OnceCell;

use crate::bindings::evict::wit;
use crate::export::{Exported, Exports};
use crate::{Job, Plugin, Pod};

pub use wit::{Purpose, Stance};

/// Who may be evicted. A pod may go only if some plugin offers it and no plugin protects it.
pub trait Evict: Plugin {
    /// Judges `candidate` as the next to go. Jobs' and queues' figures are already without the
    /// victims chosen so far.
    fn stance(&self, eviction: &Eviction, candidate: &Pod) -> Stance;
}

/// A search for victims, as far as it has got.
pub struct Eviction {
    /// Why room is wanted.
    pub purpose: Purpose,
    /// The job that wants it.
    pub asker: Job,
    /// The victims so far.
    pub chosen: Vec<Pod>,
    chosen_jobs: OnceCell<Vec<u32>>,
}

impl Eviction {
    pub(crate) fn new(purpose: Purpose, asker: u32, chosen: Vec<u32>) -> Self {
        let chosen = chosen.into_iter().map(Pod::new).collect();
        Self { purpose, asker: Job::new(asker), chosen, chosen_jobs: OnceCell::new() }
    }

    /// Whether one of the victims so far belongs to this job.
    pub fn has_chosen_from(&self, job: &Job) -> bool {
        let jobs = self.chosen_jobs.get_or_init(|| {
            let mut jobs: Vec<_> = self.chosen.iter().map(|pod| pod.job().id).collect();
            jobs.sort_unstable();
            jobs
        });
        jobs.binary_search(&job.id).is_ok()
    }
}

impl<P: Exported + Evict> wit::Guest for Exports<P> {
    fn judge(purpose: Purpose, asker: u32, chosen: Vec<u32>, candidates: Vec<u32>) -> Vec<Stance> {
        Self::with(|instance| {
            let plugin = instance.begin_call();
            let eviction = Eviction::new(purpose, asker, chosen);
            candidates.into_iter().map(|pod| plugin.stance(&eviction, &Pod::new(pod))).collect()
        })
    }
}
