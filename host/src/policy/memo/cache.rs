//! Keeps what is likely to be asked for again.

use std::cell::RefCell;
use std::hash::BuildHasher;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

/// A value that knows when it was last used.
pub trait Used {
    fn last_used(&self) -> u64;
}

/// Values by key. One whose key is new stays only until the next comes, so that a stream of pods
/// that are all different reuses the same memory, and pushes nothing else out.
pub struct Cache<V> {
    kept: HashMap<Rc<[u8]>, Rc<RefCell<V>>>,
    on_trial: Option<Rc<[u8]>>,
    /// Hashes of the keys that have come before.
    seen: HashSet<u64>,
    /// The most that a value weighs.
    pub value_bytes: usize,
    key_bytes: usize,
}

impl<V> Default for Cache<V> {
    fn default() -> Self {
        let (kept, seen) = Default::default();
        Self { kept, seen, on_trial: None, value_bytes: 0, key_bytes: 0 }
    }
}

impl<V: Used> Cache<V> {
    const MOST_SEEN: usize = 1 << 14;

    pub fn get(&self, key: &[u8]) -> Option<Rc<RefCell<V>>> {
        self.kept.get(key).cloned()
    }

    /// Drops the value whose key was new, unless it is in use.
    pub fn end_trial(&mut self) {
        if let Some(old) = self.on_trial.take()
            && self.kept.get(&old).is_some_and(|value| Rc::strong_count(value) == 1)
        {
            self.kept.remove(&old);
            self.key_bytes -= old.len();
        }
    }

    pub fn insert(&mut self, key: &[u8], value: V) -> Rc<RefCell<V>> {
        self.end_trial();
        if self.seen.len() == Self::MOST_SEEN {
            self.seen.clear();
        }
        let (key, value) = (Rc::<[u8]>::from(key), Rc::new(RefCell::new(value)));
        if self.seen.insert(self.kept.hasher().hash_one(&key)) {
            self.on_trial = Some(Rc::clone(&key));
        }
        self.key_bytes += key.len();
        self.kept.insert(key, Rc::clone(&value));
        value
    }

    pub fn get_or_insert(&mut self, key: &[u8], make: impl FnOnce() -> V) -> Rc<RefCell<V>> {
        self.get(key).unwrap_or_else(|| self.insert(key, make()))
    }
}

/// What the budget needs of a cache, whatever it holds.
pub trait Budgeted {
    fn bytes(&self) -> usize;
    fn uses(&self) -> Vec<u64>;
    /// Drops what was last used at or before `tick`.
    fn drop_until(&mut self, tick: u64);
}

impl<V: Used> Budgeted for Cache<V> {
    fn bytes(&self) -> usize {
        self.kept.len() * self.value_bytes + self.key_bytes
    }

    fn uses(&self) -> Vec<u64> {
        self.kept.values().map(|value| value.borrow().last_used()).collect()
    }

    fn drop_until(&mut self, tick: u64) {
        self.kept.retain(|_, value| value.borrow().last_used() > tick);
        self.key_bytes = self.kept.keys().map(|key| key.len()).sum();
    }
}
