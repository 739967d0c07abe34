//! Resources and amounts of them.

use crate::bindings::imports::types::Amount;
use crate::host;
use crate::lazy_map::LazyMap;

/// A kind of resource. Wherever one is asked for, its name will do too.
///
/// Amounts are in millicores for `cpu`, bytes for `memory`, and the resource's own units for the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Resource(pub(crate) u32);

impl Resource {
    /// `cpu`, in millicores.
    pub const CPU: Self = Self(0);
    /// `memory`, in bytes.
    pub const MEMORY: Self = Self(1);
    /// `pods`. Every pod requests one.
    pub const PODS: Self = Self(2);

    /// The resource of this name, such as `nvidia.com/gpu`. It may be kept between calls.
    pub fn named(name: &str) -> Self {
        thread_local!(static IDS: LazyMap<String, u32> = LazyMap::default());
        Self(IDS.with(|ids| *ids.get(name, || host::cluster::resource_by_name(name))))
    }

    /// Its name.
    pub fn name(self) -> String {
        host::cluster::resource_name(self.0)
    }

    /// An amount as people write it: `2.5` for 2,500 millicores, `16Gi` for that many bytes.
    pub fn quantity(self, amount: f64) -> String {
        const BYTE_UNITS: [(&str, u64); 4] =
            [("Ti", 1 << 40), ("Gi", 1 << 30), ("Mi", 1 << 20), ("Ki", 1 << 10)];
        let name = self.name();
        let (suffix, unit) = if self == Self::CPU {
            ("", 1000)
        } else if self == Self::MEMORY
            || name == "ephemeral-storage"
            || name.starts_with("hugepages-")
        {
            BYTE_UNITS.into_iter().find(|(_, unit)| amount >= *unit as f64).unwrap_or(("", 1))
        } else {
            ("", 1)
        };
        format!("{}{suffix}", (amount * 1000.0 / unit as f64).round() / 1000.0)
    }

    /// The [`quantity`](Self::quantity) and the name, as in `2.5 cpu` or `16Gi memory`.
    pub fn describe(self, amount: f64) -> String {
        format!("{} {}", self.quantity(amount), self.name())
    }
}

impl From<&str> for Resource {
    fn from(name: &str) -> Self {
        Self::named(name)
    }
}

/// Amounts of several resources.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Resources(pub(crate) Vec<Amount>);

impl Resources {
    /// The amount of one resource; 0 if it is not listed.
    pub fn get(&self, resource: impl Into<Resource>) -> f64 {
        self.listed(resource).unwrap_or(0.0)
    }

    /// The amount of one resource, if it is listed.
    pub fn listed(&self, resource: impl Into<Resource>) -> Option<f64> {
        let resource = resource.into();
        self.iter().find(|(listed, _)| *listed == resource).map(|(_, amount)| amount)
    }

    /// As [`listed`](Self::listed), for a queue's spec, where 0 cpu or memory stands for no entry.
    pub fn stated(&self, resource: Resource) -> Option<f64> {
        let zero_counts = resource != Resource::CPU && resource != Resource::MEMORY;
        self.listed(resource).filter(|&amount| amount > 0.0 || zero_counts)
    }

    /// Each listed resource and its amount.
    pub fn iter(&self) -> impl Iterator<Item = (Resource, f64)> {
        self.0.iter().map(|amount| (Resource(amount.resource), amount.value))
    }

    /// As [`iter`](Self::iter), without `pods`, which quotas do not limit.
    pub fn beyond_pods(&self) -> impl Iterator<Item = (Resource, f64)> {
        self.iter().filter(|(resource, _)| *resource != Resource::PODS)
    }

    /// Raises each amount to the one in `floor`.
    pub fn at_least(&self, floor: &Self) -> Self {
        let lifts =
            floor.iter().map(|(resource, least)| (resource, (least - self.get(resource)).max(0.0)));
        self.iter().chain(lifts).collect()
    }

    /// Whether nothing is listed.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// Sums the amounts of each resource.
impl<R: Into<Resource>> FromIterator<(R, f64)> for Resources {
    fn from_iter<I: IntoIterator<Item = (R, f64)>>(amounts: I) -> Self {
        let mut sums: Vec<Amount> = Vec::new();
        for (resource, value) in amounts {
            let Resource(resource) = resource.into();
            match sums.iter_mut().find(|sum| sum.resource == resource) {
                Some(sum) => sum.value += value,
                None => sums.push(Amount { resource, value }),
            }
        }
        Self(sums)
    }
}

/// `amount <= limit`, allowing for the rounding in a limit that was scaled or divided.
pub fn within(amount: f64, limit: f64) -> bool {
    amount <= limit + limit.abs() * 1e-12
}
