//! What the SDK learns about the hook call in progress.

use std::cell::Cell;

thread_local! {
    static SERIAL: Cell<u64> = const { Cell::new(0) };
    static SAW_OTHER_NODES: Cell<bool> = const { Cell::new(false) };
    static UNANSWERED: Cell<bool> = const { Cell::new(false) };
}

pub(crate) fn begin() {
    SERIAL.set(SERIAL.get() + 1);
    SAW_OTHER_NODES.set(false);
    UNANSWERED.set(false);
}

/// Tells this call from every other.
pub(crate) fn serial() -> u64 {
    SERIAL.get()
}

/// The answer for a node may now depend on any other node.
pub(crate) fn note_other_nodes() {
    SAW_OTHER_NODES.set(true);
}

pub(crate) fn saw_other_nodes() -> bool {
    SAW_OTHER_NODES.get()
}

/// Has the host stop asking this instance the question in hand, as a method left at its default
/// does. It is for a plugin that has a view only under some settings.
pub fn unanswered<T>(neutral: T) -> T {
    UNANSWERED.set(true);
    neutral
}

/// `None` if the answer came from a default method, so that the host stops asking.
pub(crate) fn if_answered<T>(answer: T) -> Option<T> {
    (!UNANSWERED.get()).then_some(answer)
}
