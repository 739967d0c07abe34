//! Which seeds a random test runs.

use std::ops::Range;

/// The range `FROM..TO` in this environment variable, or else the first `count`.
pub fn from_variable(name: &str, count: u64) -> Range<u64> {
    let Ok(text) = std::env::var(name) else { return 0..count };
    let bounds = text.split_once("..");
    let range = bounds.and_then(|(from, to)| Some(from.parse().ok()?..to.parse().ok()?));
    range.unwrap_or_else(|| panic!("{name} must be like 10..50"))
}
