//! What objects of every kind have in common.

use jiff::Timestamp;

use super::TextMap;

/// A string that needs no allocation while it is short.
pub type Text = compact_str::CompactString;

/// Amounts by resource name, sorted by name: millicores for `cpu`, whole units for the rest.
/// None is negative, and one too large to hold is `i64::MAX`.
pub type Quantities = Vec<(Text, i64)>;

/// An object's metadata.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Meta {
    /// Its name.
    pub name: Text,
    /// Empty for a cluster-scoped kind.
    pub namespace: Text,
    /// Empty in a manifest that no server has seen.
    pub uid: Text,
    /// `None` in a manifest that no server has seen.
    pub created: Option<Timestamp>,
    /// It has a `deletionTimestamp`.
    pub deleting: bool,
    /// Its labels.
    pub labels: TextMap,
    /// Without `last-applied-configuration`, which repeats env, commands and arguments.
    pub annotations: TextMap,
    /// The owner that is its controller.
    pub owner: Option<Box<Owner>>,
}

/// An object's controller.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Owner {
    /// Such as `batch.volcano.sh/v1alpha1`.
    pub api_version: Text,
    /// Such as `Job`.
    pub kind: Text,
    /// Its name, in the same namespace.
    pub name: Text,
    /// Its UID.
    pub uid: Text,
}

impl Meta {
    /// Whether `volcano.sh/preemptable`, as an annotation or else a label, is absent or true.
    pub fn is_preemptable(&self) -> bool {
        const KEY: &str = "volcano.sh/preemptable";
        let stated = self.annotations.get(KEY).or_else(|| self.labels.get(KEY));
        stated.is_none_or(|word| ["1", "t", "T", "true", "True", "TRUE"].contains(&word))
    }
}
