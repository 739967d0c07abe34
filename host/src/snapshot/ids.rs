//! Small integers that stand for objects, and tables that they index.

use std::ops::{Index, IndexMut};

use foldhash::HashMap;
use slab::Slab;

use crate::ingest::objects::Text;

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident),*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub u32);

        impl $name {
            /// Its place in a dense table.
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl From<usize> for $name {
            fn from(index: usize) -> Self {
                Self(index as u32)
            }
        }

        impl From<$name> for usize {
            fn from(id: $name) -> Self {
                id.index()
            }
        }
    )*};
}

ids! {
    /// A node's row. It is reused once the node and its pods are gone.
    NodeId,
    /// A pod. It is reused once the pod is gone.
    PodId,
    /// A job. It is reused once the PodGroup and its pods are gone.
    JobId,
    /// A queue. It is reused once the Queue and its jobs are gone.
    QueueId,
    /// A set of pods that is counted node by node. It is reused once no pod's rules name it.
    GroupId,
    /// A resource.
    ResourceId
}

/// Entries by id.
#[derive(Debug)]
pub struct Table<I, T>(Slab<T>, std::marker::PhantomData<I>);

impl<I, T> Default for Table<I, T> {
    fn default() -> Self {
        Self(Slab::new(), std::marker::PhantomData)
    }
}

impl<I: From<usize> + Into<usize>, T> Table<I, T> {
    /// The entry, if the id names one.
    pub fn get(&self, id: I) -> Option<&T> {
        self.0.get(id.into())
    }

    /// Every entry, in order of id.
    pub fn iter(&self) -> impl Iterator<Item = (I, &T)> {
        self.0.iter().map(|(index, entry)| (index.into(), entry))
    }

    /// How many entries there are.
    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Makes room for so many more entries, so that the table is not copied as it grows.
    pub fn reserve(&mut self, more: usize) {
        self.0.reserve_exact(more);
    }

    pub(super) fn insert(&mut self, entry: T) -> I {
        self.0.insert(entry).into()
    }

    pub(super) fn remove(&mut self, id: I) -> T {
        self.0.remove(id.into())
    }
}

impl<I: Into<usize>, T> Index<I> for Table<I, T> {
    type Output = T;

    fn index(&self, id: I) -> &T {
        &self.0[id.into()]
    }
}

impl<I: Into<usize>, T> IndexMut<I> for Table<I, T> {
    fn index_mut(&mut self, id: I) -> &mut T {
        &mut self.0[id.into()]
    }
}

/// Ids by namespace and name.
#[derive(Debug)]
pub(super) struct Directory<I>(HashMap<Text, HashMap<Text, I>>);

impl<I> Default for Directory<I> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}

impl<I: Copy> Directory<I> {
    pub fn get(&self, namespace: &str, name: &str) -> Option<I> {
        self.0.get(namespace)?.get(name).copied()
    }

    pub fn insert(&mut self, namespace: &Text, name: &Text, id: I) {
        self.0.entry(namespace.clone()).or_default().insert(name.clone(), id);
    }

    pub fn remove(&mut self, namespace: &str, name: &str) {
        if let Some(names) = self.0.get_mut(namespace) {
            names.remove(name);
            if names.is_empty() {
                self.0.remove(namespace);
            }
        }
    }
}
