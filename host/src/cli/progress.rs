//! The line that shows a long run's progress on a terminal.

use std::time::{Duration, Instant};

use indicatif::{HumanCount, ProgressBar, ProgressFinish};

use super::page::span;
use crate::simulator::Progress;

/// A run that ends sooner shows nothing.
const FIRST_AFTER: Duration = Duration::from_millis(300);
const INTERVAL: Duration = Duration::from_millis(100);

/// It clears itself when dropped.
pub struct ProgressLine {
    spinner: ProgressBar,
    /// `None` if standard error is no terminal.
    next: Option<Instant>,
}

impl ProgressLine {
    pub fn new() -> Self {
        let spinner = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
        Self { next: (!spinner.is_hidden()).then(|| Instant::now() + FIRST_AFTER), spinner }
    }

    pub fn show(&mut self, Progress { elapsed, placed }: Progress) {
        if self.next.is_some_and(|next| next <= Instant::now()) {
            self.next = Some(Instant::now() + INTERVAL);
            self.spinner.set_message(format!(
                "{} simulated, {} pods placed",
                span(elapsed),
                HumanCount(placed)
            ));
            self.spinner.tick();
        }
    }
}
