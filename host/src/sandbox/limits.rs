//! What a plugin may use. `docs/sandbox.md` explains each limit.

use std::time::Duration;

/// CPU time for one call, before its batch is counted.
pub const CALL_TIME: Duration = Duration::from_millis(250);
/// More CPU time for each node, pod or job in the batch.
pub const ITEM_TIME: Duration = Duration::from_micros(50);
/// CPU time to start an instance and configure it.
pub const START_TIME: Duration = Duration::from_secs(2);
/// CPU time that one hook may lose to faults before it is rested.
pub const LOST_TIME: Duration = Duration::from_secs(2);
/// Bytes of linear memory, over all of an instance's memories.
pub const MEMORY: usize = 256 << 20;
/// Elements, over all of an instance's tables.
pub const TABLE_ELEMENTS: usize = 100_000;
/// Core instances, memories and tables in one component, each.
pub const PARTS: usize = 64;
/// Open WASI handles. Each file takes one of the process's descriptors, of which it may have 1,024.
pub const HANDLES: usize = 256;
/// Bytes in one answer or one import's arguments, before the batch is counted.
pub const ANSWER_BYTES: usize = 1 << 20;
/// More bytes for each item in the batch: the longest sort key.
pub const ITEM_BYTES: usize = 1 + 8 * KEY_NUMBERS;
/// Numbers in one sort key.
pub const KEY_NUMBERS: usize = 32;
/// Checks, and terms, in one plugin.
pub const CHECKS: usize = 32;
/// Bytes in the key of a label or annotation, or the name of a resource: the most that Kubernetes allows.
pub const NAME_BYTES: usize = 253 + 1 + 63;
/// Resources that a plugin may name although the cluster does not know them, over all its instances.
pub const NEW_RESOURCES: usize = 256;
/// Bytes of standard output and error that are logged for one call.
pub const CALL_OUTPUT: usize = 4 << 10;
/// The same for one plugin in a minute.
pub const MINUTE_OUTPUT: usize = 64 << 10;
/// Bytes in a component.
pub const COMPONENT_BYTES: u64 = 64 << 20;
/// CPU time to compile a component.
pub const COMPILE_TIME: Duration = Duration::from_secs(60);
/// Bytes of memory to compile a component.
pub const COMPILE_MEMORY: u64 = 4 << 30;
