//! Lets work gather under load. To wake a thread for one reply costs more than to handle it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

/// The server needs so many writes at a time to stay busy. Only those beyond may be kept waiting.
const BUSY: u32 = 24;
/// How many naps a write meets on its way, at most.
const NAPS: u32 = 2;
const LONGEST_NAP: Duration = Duration::from_millis(25);

/// How long the engine and the I/O thread sleep before they look for more work, in microseconds.
#[derive(Clone, Debug, Default)]
pub struct Pace(Arc<AtomicU64>);

impl Pace {
    pub fn steady(nap: Duration) -> Self {
        Self(Arc::new(AtomicU64::new(nap.as_micros() as u64)))
    }

    /// Sets it from how much longer the last write took than one that meets no other.
    pub fn adjust(&self, in_flight: u32, queued: Duration) {
        let spare = queued * in_flight.saturating_sub(BUSY) / in_flight.max(1);
        let nap = LONGEST_NAP.min(spare / NAPS);
        self.0.store(nap.as_micros() as u64, Ordering::Relaxed);
    }

    pub fn nap(&self) {
        std::thread::sleep(Duration::from_micros(self.0.load(Ordering::Relaxed)));
    }
}
