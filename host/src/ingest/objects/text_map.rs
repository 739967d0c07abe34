//! Labels and annotations, packed so that a million pods' worth stays small.

use std::fmt;

/// An immutable map of strings in two allocations, sorted by key.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct TextMap {
    text: Box<str>,
    /// Where each key and each value ends in `text`.
    ends: Box<[[u32; 2]]>,
}

impl TextMap {
    /// The value under `key`.
    pub fn get(&self, key: &str) -> Option<&str> {
        // As bytes, since checking each slice's boundaries would cost more than the comparisons.
        let mut start = 0;
        let &[key_end, value_end] = self.ends.iter().find(|&&[key_end, value_end]| {
            let own = std::mem::replace(&mut start, value_end) as usize..key_end as usize;
            own.len() == key.len() && self.text.as_bytes()[own] == *key.as_bytes()
        })?;
        Some(&self.text[key_end as usize..value_end as usize])
    }

    /// Keys and values, in order of key.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        let mut start = 0;
        self.ends.iter().map(move |&[key_end, value_end]| {
            let (key_end, value_end) = (key_end as usize, value_end as usize);
            let entry = (&self.text[start..key_end], &self.text[key_end..value_end]);
            start = value_end;
            entry
        })
    }

    /// Whether it has no entry.
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// A copy with these entries added, or put in place of those with the same keys.
    pub fn with<'a>(&'a self, entries: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        self.iter().chain(entries).collect()
    }
}

/// Of entries with the same key, the last one counts.
impl<K: AsRef<str>, V: AsRef<str>> FromIterator<(K, V)> for TextMap {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let mut entries: smallvec::SmallVec<(K, V), 16> = entries.into_iter().collect();
        entries.reverse();
        entries.sort_by(|a, b| a.0.as_ref().cmp(b.0.as_ref()));
        entries.dedup_by(|a, b| a.0.as_ref() == b.0.as_ref());
        let size = entries.iter().map(|(key, value)| key.as_ref().len() + value.as_ref().len());
        let mut text = String::with_capacity(size.sum());
        let mut append = |part: &str| {
            text.push_str(part);
            text.len() as u32
        };
        let ends =
            entries.iter().map(|(key, value)| [append(key.as_ref()), append(value.as_ref())]);
        let ends = ends.collect();
        Self { text: text.into(), ends }
    }
}

impl serde::Serialize for TextMap {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl fmt::Debug for TextMap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}
