//! Snapshots and comparisons.

mod compare;
mod snapshots;
