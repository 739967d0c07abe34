//! Scenarios that run the `scoria` binary. They share one test binary, to save link time.

mod command_line;
mod simulated_time;
mod support;
mod volcano_jobs;
mod walkthroughs;
