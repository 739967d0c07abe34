//! Turns manifests into the objects that the snapshot takes in. It does no I/O.

pub mod conf;
pub mod objects;
