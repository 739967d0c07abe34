//! End-to-end tests on a real etcd and kube-apiserver.
//!
//! `PATH="$(tests/tools):$PATH" cargo test --release --test live`

pub mod harness;

mod agreement;
mod chart;
mod crds;
mod dashboard;
mod delivery;
mod devices;
mod eviction;
mod explain;
mod faults;
mod field_cases;
#[path = "../hardware.rs"]
mod hardware;
#[path = "../job_examples.rs"]
mod job_examples;
mod job_reports;
mod jobs;
mod operation;
mod preservation;
#[path = "../seeds.rs"]
mod seeds;
mod snapshot;
mod status;
mod volumes;
