//! Plugins in each language, made and built by the binary alone in folders outside the checkout.
//!
//! A test's name ends in its language, so `cargo test --test languages ::go` runs one language's.

#[path = "../live/harness/mod.rs"]
pub mod harness;

mod commands;
mod delivery;
mod examples;
mod probes;
mod scaffolds;
mod support;
