//! The limits on input. `docs/input.md` states them.

/// Bytes in all files together.
pub const INPUT_BYTES: u64 = 32 << 30;
/// Bytes in a snapshot.
pub const SNAPSHOT_BYTES: usize = 2 << 30;
/// Bytes in one document, or in one item of a list.
pub const PIECE_BYTES: usize = 64 << 20;
/// Levels of maps and lists in one document or item.
pub const DEPTH: usize = 128;
/// Objects of any kind, skipped ones included.
pub const OBJECTS: u64 = 5_000_000;
/// Pods, with each replica of a Job.
pub const PODS: u64 = 2_000_000;
/// Nodes.
pub const NODES: u64 = 100_000;
/// Bytes that YAML aliases may expand to, whatever the size of the input.
pub const ALIAS_BYTES: usize = 16 << 20;
/// Further bytes that they may expand to, for each byte of text that uses anchors or aliases.
pub const ALIAS_RATIO: usize = 100;

pub fn too_much_input() -> String {
    format!("the input is larger than the limit of {} GiB", INPUT_BYTES >> 30)
}

pub fn too_large() -> String {
    format!("a document or list item is larger than the limit of {} MiB", PIECE_BYTES >> 20)
}

pub fn too_deep() -> String {
    format!("nested deeper than the limit of {DEPTH} levels")
}
