//! Limits a call by the CPU time of its thread, so that a throttled host blames no plugin.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, Thread};
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
use wasmtime::Engine;

const TICK: Duration = Duration::from_millis(10);

/// Set by every call and by every tick that a call sees; cleared by the ticker.
static IN_USE: AtomicBool = AtomicBool::new(false);

/// The thread that makes running guests look at their deadlines. It sleeps while none runs.
#[derive(Debug)]
pub struct Ticker(Thread);

impl Ticker {
    pub fn start(engine: Engine) -> Self {
        let ticking = thread::spawn(move || {
            loop {
                thread::sleep(TICK);
                // A guest that is still running sees this last tick, and wakes the thread again.
                let in_use = IN_USE.swap(false, Ordering::SeqCst);
                engine.increment_epoch();
                if !in_use {
                    thread::park();
                }
            }
        });
        Self(ticking.thread().clone())
    }

    pub fn keep_ticking(&self) {
        if !IN_USE.load(Ordering::SeqCst) {
            IN_USE.store(true, Ordering::SeqCst);
            self.0.unpark();
        }
    }
}

/// One call's allowance. Its count starts at the first tick, so a short call reads no clock.
#[derive(Debug, Default)]
pub struct Deadline {
    allowed: Duration,
    first_tick: Option<Duration>,
    spent: Duration,
}

impl Deadline {
    pub fn new(allowed: Duration) -> Self {
        Self { allowed, ..Self::default() }
    }

    pub fn on_tick(&mut self) -> wasmtime::Result<()> {
        let now = Duration::try_from(clock_gettime(ClockId::ThreadCPUTime))?;
        self.spent = now - *self.first_tick.get_or_insert(now);
        let allowed = self.allowed.as_millis();
        wasmtime::ensure!(self.spent < self.allowed, "deadline exceeded: {allowed} ms of CPU time");
        Ok(())
    }

    /// The CPU time that the call is known to have used.
    pub fn spent(&self) -> Duration {
        self.spent
    }
}
