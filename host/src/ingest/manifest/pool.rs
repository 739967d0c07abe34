//! Sharing of equal pod specs.

use std::sync::Arc;

use foldhash::HashSet;

use crate::ingest::objects::PodSpec;

/// Below this size a sweep would free too little to matter.
const SMALLEST_SWEEP: usize = 1024;

/// Hands out one allocation for each distinct spec, since the pods of a job have the same one.
#[derive(Debug, Default)]
pub struct SpecPool {
    specs: HashSet<Arc<PodSpec>>,
    /// How many specs were in use at the last sweep.
    survivors: usize,
}

impl SpecPool {
    /// The pool's equal of `spec`. Specs that only the pool holds are dropped whenever it has
    /// doubled, so a call takes constant time on average.
    pub fn share(&mut self, spec: impl Into<Arc<PodSpec>>) -> Arc<PodSpec> {
        let spec = spec.into();
        if let Some(known) = self.specs.get(&spec) {
            return Arc::clone(known);
        }
        if self.specs.len() >= SMALLEST_SWEEP.max(2 * self.survivors) {
            self.specs.retain(|spec| Arc::strong_count(spec) > 1);
            self.survivors = self.specs.len();
        }
        self.specs.insert(Arc::clone(&spec));
        spec
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_specs_in_use_and_drops_the_rest() {
        let spec = |grace_seconds| PodSpec { grace_seconds, ..PodSpec::default() };
        let mut pool = SpecPool::default();
        let held = pool.share(spec(0));
        let released = Arc::downgrade(&pool.share(spec(1)));
        for seconds in 2..5000 {
            pool.share(spec(seconds));
        }
        assert!(Arc::ptr_eq(&held, &pool.share(spec(0))));
        assert!(released.upgrade().is_none());
        assert!(pool.specs.len() <= SMALLEST_SWEEP + 1);
    }
}
