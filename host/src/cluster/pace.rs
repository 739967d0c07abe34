//! Lets work gather under load. To wake a thread for one reply costs more than to handle it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

/// With fewer writes in flight, nothing is delayed.
const BUSY: u32 = 8;
/// A nap is this fraction of the time that a write stands in line anyway. A write meets a nap and a
/// half on its way, so the server's line never runs dry, and naps die away when it gets shorter.
const FRACTION: u32 = 3;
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
        let nap =
            if in_flight < BUSY { Duration::ZERO } else { LONGEST_NAP.min(queued / FRACTION) };
        self.0.store(nap.as_micros() as u64, Ordering::Relaxed);
    }

    pub fn nap(&self) {
        std::thread::sleep(Duration::from_micros(self.0.load(Ordering::Relaxed)));
    }
}
