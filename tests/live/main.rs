//! End-to-end tests on a real etcd and kube-apiserver.
//!
//! `PATH="$(tests/tools):$PATH" cargo test --release --test live`

pub mod harness;

mod chart;
mod crds;
mod explain;
mod operation;
mod status;
