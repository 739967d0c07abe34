//! A small map that grows behind a shared reference, so that lent values stay valid.

use std::borrow::Borrow;
use std::cell::OnceCell;

pub(crate) struct LazyMap<K, V>(OnceCell<Box<Entry<K, V>>>);

struct Entry<K, V> {
    key: K,
    value: V,
    rest: LazyMap<K, V>,
}

impl<K, V> Default for LazyMap<K, V> {
    fn default() -> Self {
        Self(OnceCell::new())
    }
}

impl<K, V> LazyMap<K, V> {
    /// The value of `key`, which `load` supplies the first time. `load` must not use this map.
    #[inline]
    pub(crate) fn get<Q>(&self, key: &Q, load: impl FnOnce() -> V) -> &V
    where
        K: Borrow<Q>,
        Q: PartialEq + ToOwned<Owned = K> + ?Sized,
    {
        let mut map = self;
        while let Some(entry) = map.0.get() {
            if entry.key.borrow() == key {
                return &entry.value;
            }
            map = &entry.rest;
        }
        &map.0
            .get_or_init(|| {
                Box::new(Entry { key: key.to_owned(), value: load(), rest: Self::default() })
            })
            .value
    }

    pub(crate) fn for_each_mut(&mut self, mut visit: impl FnMut(&K, &mut V)) {
        let mut map = self;
        while let Some(entry) = map.0.get_mut() {
            visit(&entry.key, &mut entry.value);
            map = &mut entry.rest;
        }
    }
}
