//! Keeps work that depends on the nodes' specs.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use crate::{Nodes, call};

const CAPACITY: usize = 32;

/// Keeps the 32 most recently used values until a node is added, removed or edited.
pub struct NodeCache<K, V> {
    revision: Cell<u64>,
    /// The most recently used comes first.
    entries: RefCell<Vec<(K, Rc<V>)>>,
}

impl<K, V> Default for NodeCache<K, V> {
    fn default() -> Self {
        Self { revision: Cell::new(0), entries: RefCell::default() }
    }
}

impl<K: PartialEq, V> NodeCache<K, V> {
    /// The value for `key`. `build` may read only the key and the nodes' specs: neither their usage,
    /// nor anything of the pod that is not in the key. Sees other nodes.
    pub fn get(&self, nodes: &Nodes, key: K, build: impl FnOnce(&K) -> V) -> Rc<V> {
        call::note_other_nodes();
        let mut entries = self.entries.borrow_mut();
        let revision = nodes.specs().revision;
        if self.revision.replace(revision) != revision {
            entries.clear();
        }
        let place = entries.iter().position(|(kept, _)| *kept == key).unwrap_or_else(|| {
            let value = Rc::new(build(&key));
            entries.truncate(CAPACITY - 1);
            entries.push((key, value));
            entries.len() - 1
        });
        entries[..=place].rotate_right(1);
        entries[0].1.clone()
    }
}
