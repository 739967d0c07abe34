//! Resource arithmetic.

use std::sync::{Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;
use smallvec::SmallVec;

use super::ResourceId;
use crate::ingest::objects::{Quantities, Text};

/// Millicores.
pub const CPU: ResourceId = ResourceId(0);
/// Bytes.
pub const MEMORY: ResourceId = ResourceId(1);
/// Pod slots.
pub const PODS: ResourceId = ResourceId(2);
/// Thousandths of a GPU or an NPU. No pod requests it: plugins read it of nodes.
pub const ACCELERATORS: ResourceId = ResourceId(3);

/// The names of resources. Plugins keep these ids, so none is ever reused.
#[derive(Debug)]
pub struct Resources(Mutex<Names>);

#[derive(Debug, Default)]
struct Names {
    by_id: Vec<Text>,
    by_name: HashMap<Text, ResourceId>,
}

impl Names {
    fn intern(&mut self, name: &str) -> ResourceId {
        if let Some(&id) = self.by_name.get(name) {
            return id;
        }
        let id = ResourceId(self.by_id.len() as u32);
        self.by_id.push(name.into());
        self.by_name.insert(name.into(), id);
        id
    }
}

impl Default for Resources {
    fn default() -> Self {
        let mut names = Names::default();
        for name in ["cpu", "memory", "pods", "scoria.sh/accelerators"] {
            names.intern(name);
        }
        Self(Mutex::new(names))
    }
}

impl Resources {
    fn names(&self) -> MutexGuard<'_, Names> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The id of a resource that is already known.
    pub fn find(&self, name: &str) -> Option<ResourceId> {
        self.names().by_name.get(name).copied()
    }

    /// The id of a resource, which becomes known if it was not.
    pub fn intern(&self, name: &str) -> ResourceId {
        self.names().intern(name)
    }

    /// The name of a resource; `None` for an id that was never given out.
    pub fn name(&self, resource: ResourceId) -> Option<Text> {
        self.names().by_id.get(resource.index()).cloned()
    }

    /// An amount as a manifest would give it, such as `500m`, `8` or `1.5Gi`.
    pub fn format(&self, resource: ResourceId, value: i128) -> String {
        let name = self.name(resource).unwrap_or_default();
        let scaled = |unit: i128| (value as f64 * 100.0 / unit as f64).round() / 100.0;
        if resource == CPU {
            return match value {
                1..1000 => format!("{value}m"),
                _ => (value as f64 / 1000.0).to_string(),
            };
        }
        let in_bytes =
            resource == MEMORY || name == "ephemeral-storage" || name.starts_with("hugepages-");
        let units = [(50, "Pi"), (40, "Ti"), (30, "Gi"), (20, "Mi"), (10, "Ki")];
        match units.into_iter().find(|(shift, _)| in_bytes && value >= 1 << shift) {
            Some((shift, suffix)) => format!("{}{suffix}", scaled(1 << shift)),
            None => value.to_string(),
        }
    }

    pub(super) fn resolve(&mut self, quantities: &Quantities) -> Amounts {
        let names = self.0.get_mut().unwrap_or_else(PoisonError::into_inner);
        Amounts(quantities.iter().map(|(name, value)| (names.intern(name), *value)).collect())
    }
}

/// What one object asks for or offers, in order of resource name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Amounts(pub(super) SmallVec<(ResourceId, i64), 4>);

impl Amounts {
    /// The amount of one resource; 0 if it is not listed.
    pub fn get(&self, resource: ResourceId) -> i64 {
        self.0.iter().find(|(own, _)| *own == resource).map_or(0, |(_, value)| *value)
    }

    /// Each listed resource with its amount.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (ResourceId, i64)> + Clone {
        self.0.iter().copied()
    }

    /// Lowers each amount to `other`'s, where that is less.
    pub fn lower_to(&mut self, other: &Amounts) {
        self.0.retain_mut(|(resource, value)| {
            *value = other.get(*resource).min(*value);
            *value > 0
        });
    }
}

/// An exact sum of amounts, in order of resource id. A million of the largest cannot overflow it.
#[derive(Clone, Debug, Default)]
pub struct Totals(Vec<(ResourceId, i128)>);

impl Totals {
    /// The total of one resource.
    pub fn get(&self, resource: ResourceId) -> i128 {
        self.0.iter().find(|(own, _)| *own == resource).map_or(0, |(_, value)| *value)
    }

    /// The totals that are not zero.
    pub fn iter(&self) -> impl Iterator<Item = (ResourceId, i128)> + Clone {
        self.0.iter().copied().filter(|(_, value)| *value != 0)
    }

    /// The sum of the two.
    pub fn plus(&self, other: &Self) -> Self {
        let mut sum = self.clone();
        sum.add(1, other.iter());
        sum
    }

    /// Adds `times` the given amounts; -1 takes them away.
    pub fn add<V: Into<i128>>(
        &mut self,
        times: i8,
        amounts: impl Iterator<Item = (ResourceId, V)>,
    ) {
        for (resource, value) in amounts {
            let value = i128::from(times) * value.into();
            match self.0.iter().position(|(own, _)| *own >= resource) {
                Some(at) if self.0[at].0 == resource => self.0[at].1 += value,
                at => self.0.insert(at.unwrap_or(self.0.len()), (resource, value)),
            }
        }
    }
}

impl PartialEq for Totals {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

/// A total as plugins see it. Going by way of `i64` where possible avoids a slow library call.
pub fn number(value: i128) -> f64 {
    #[cold]
    #[inline(never)]
    fn slowly(value: i128) -> f64 {
        value as f64
    }
    i64::try_from(value).map_or_else(|_| slowly(value), |value| value as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_print_as_manifests_give_them() {
        let resources = Resources::default();
        let gpu = resources.intern("nvidia.com/gpu");
        assert_eq!(resources.format(CPU, 250), "250m");
        assert_eq!(resources.format(CPU, 8500), "8.5");
        assert_eq!(resources.format(CPU, 0), "0");
        assert_eq!(resources.format(MEMORY, 3 << 29), "1.5Gi");
        assert_eq!(resources.format(gpu, 4096), "4096");
    }

    #[test]
    fn the_largest_amounts_add_and_subtract_exactly() {
        let mut totals = Totals::default();
        totals.add(1, [(MEMORY, 1_i64)].into_iter());
        for times in [1, 1, 1, -1, -1, -1] {
            totals.add(times, [(MEMORY, i64::MAX), (CPU, i64::MAX)].into_iter());
        }
        assert_eq!(totals.iter().collect::<Vec<_>>(), [(MEMORY, 1)]);
    }
}
