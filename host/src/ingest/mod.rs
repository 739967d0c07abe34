//! Turns manifests into the objects that the snapshot takes in. It does no I/O.

pub(crate) mod boolean;
pub mod conf;
pub mod devices;
pub mod duration;
pub mod job;
pub mod job_object;
pub mod manifest;
pub mod objects;
pub mod timing;
