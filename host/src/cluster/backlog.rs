//! A first-in, first-out list in which each key stands once.

use std::collections::BTreeMap;
use std::hash::Hash;

use foldhash::HashMap;

pub struct Backlog<K, V = ()> {
    order: BTreeMap<u64, K>,
    /// Each with its place in `order`.
    values: HashMap<K, (u64, V)>,
}

impl<K, V> Default for Backlog<K, V> {
    fn default() -> Self {
        Self { order: BTreeMap::new(), values: HashMap::default() }
    }
}

impl<K: Clone + Eq + Hash, V> Backlog<K, V> {
    pub fn is_empty(&self) -> bool {
        self.order.is_empty()
    }

    pub fn len(&self) -> usize {
        self.order.len()
    }

    pub fn contains(&self, key: &K) -> bool {
        self.values.contains_key(key)
    }

    /// A key that is already there keeps its place, and takes the new value.
    pub fn push(&mut self, key: K, value: V) {
        if let Some((_, old)) = self.values.get_mut(&key) {
            *old = value;
            return;
        }
        let place = self.order.last_key_value().map_or(0, |(last, _)| last + 1);
        self.order.insert(place, key.clone());
        self.values.insert(key, (place, value));
    }

    pub fn remove(&mut self, key: &K) {
        if let Some((place, _)) = self.values.remove(key) {
            self.order.remove(&place);
        }
    }

    pub fn retain(&mut self, keeps: impl Fn(&K) -> bool) {
        for (_, key) in self.order.extract_if(.., |_, key| !keeps(key)) {
            self.values.remove(&key);
        }
    }

    pub fn pop(&mut self) -> Option<(K, V)> {
        let (_, key) = self.order.pop_first()?;
        self.values.remove_entry(&key).map(|(key, (_, value))| (key, value))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_that_was_removed_leaves_nothing_behind_and_comes_back_last() {
        let mut backlog = Backlog::default();
        for round in 0..100 {
            backlog.remove(&'a');
            ['a', 'b'].into_iter().for_each(|key| backlog.push(key, round));
        }
        assert_eq!(backlog.len(), 2);
        assert_eq!([(); 3].map(|()| backlog.pop()), [Some(('b', 99)), Some(('a', 99)), None]);
    }
}
