//! Scoria: a batch scheduler for Kubernetes whose policies are WebAssembly components.
//!
//! Data flows one way through the modules; `docs/architecture.md` has the picture.

pub mod actions;
pub mod cli;
pub mod cluster;
pub mod crds;
pub mod delivery;
pub mod files;
pub mod ingest;
pub mod jobs;
pub mod policy;
pub mod reports;
pub mod sandbox;
pub mod simulator;
pub mod snapshot;
pub mod study;
pub mod toolchain;
pub mod workloads;
pub mod writers;
