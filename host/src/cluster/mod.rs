//! Runs the scheduler against a Kubernetes API server.
//!
//! One thread does all I/O: it turns watch events into objects, and sends requests. Another, the
//! engine, owns the scheduler and all other state. It makes each write from that state at the
//! moment when the write can be sent, so nothing goes stale in a queue.

mod access;
mod api;
mod backlog;
mod binder;
mod change;
mod conf;
mod controllers;
mod election;
mod engine;
mod events;
mod evictor;
mod hardware;
mod metrics;
mod mirror;
mod outbox;
mod pace;
mod plugins;
mod process;
mod provisioning;
mod reading;
mod reports;
mod saving;
mod server;
mod sources;
mod status;
mod watch;

pub(crate) use access::given;
pub use access::{Access, AccessError};
pub use election::Election;
pub use mirror::NodeFilter;
pub use outbox::Limits;
pub use plugins::{Answer, Folder, Parcel, Remote, Row};
pub use process::{RunOptions, run};
pub use reading::{Reading, read};
pub use reports::ReportOptions;
pub use saving::{Stocktaking, take_stock};
pub use server::Address;
