//! Lets work gather under load. To wake a thread for one reply costs more than to handle it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

/// With fewer writes in flight, nothing is delayed.
const BUSY: u32 = 8;
/// A nap is this fraction of the time that a write takes anyway.
const FRACTION: u32 = 8;
const LONGEST_NAP: Duration = Duration::from_millis(10);

/// How long the engine and the I/O thread sleep before they look for more work, in microseconds.
#[derive(Clone, Debug, Default)]
pub struct Pace(Arc<AtomicU64>);

impl Pace {
    /// Sets it from how long the last write took.
    pub fn adjust(&self, in_flight: u32, latency: Duration) {
        let nap =
            if in_flight < BUSY { Duration::ZERO } else { LONGEST_NAP.min(latency / FRACTION) };
        self.0.store(nap.as_micros() as u64, Ordering::Relaxed);
    }

    pub fn nap(&self) {
        std::thread::sleep(Duration::from_micros(self.0.load(Ordering::Relaxed)));
    }
}
