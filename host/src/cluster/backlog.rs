//! A first-in, first-out list in which each key stands once.

use std::collections::VecDeque;
use std::hash::Hash;

use foldhash::HashMap;

pub struct Backlog<K, V = ()> {
    /// It may still have keys that were removed.
    order: VecDeque<K>,
    values: HashMap<K, V>,
}

impl<K, V> Default for Backlog<K, V> {
    fn default() -> Self {
        Self { order: VecDeque::new(), values: HashMap::default() }
    }
}

impl<K: Clone + Eq + Hash, V> Backlog<K, V> {
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    pub fn contains(&self, key: &K) -> bool {
        self.values.contains_key(key)
    }

    /// A key that is already there keeps its place, and takes the new value.
    pub fn push(&mut self, key: K, value: V) {
        if self.values.insert(key.clone(), value).is_none() {
            self.order.push_back(key);
        }
    }

    pub fn remove(&mut self, key: &K) {
        if self.values.remove(key).is_some() && self.values.is_empty() {
            self.order.clear();
        }
    }

    pub fn pop(&mut self) -> Option<(K, V)> {
        std::iter::from_fn(|| self.order.pop_front()).find_map(|key| self.values.remove_entry(&key))
    }
}
