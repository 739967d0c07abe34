//! The node annotation by which a device plugin finds the one pod that is being bound.

use jiff::{SignedDuration, Timestamp};

use crate::ingest::objects::Meta;

/// After this long, anyone may take it.
const LIFE: SignedDuration = SignedDuration::from_mins(5);

/// A lock on a node. The device plugin removes it once the pod has its devices.
#[derive(Clone, Debug)]
pub struct Lock {
    /// The annotation.
    pub key: &'static str,
    /// What follows the time in its value.
    holder: String,
}

impl Lock {
    pub(super) fn hami(pod: &Meta) -> Self {
        Self { key: "hami.io/mutex.lock", holder: format!(",{},{}", pod.namespace, pod.name) }
    }

    pub(super) fn vgpu() -> Self {
        Self { key: "hamivgpu", holder: String::new() }
    }

    /// The annotation's value when it is taken at `now`.
    pub fn value(&self, now: Timestamp) -> String {
        format!("{now:.0}{}", self.holder)
    }

    /// Whether this value of the annotation names the pod.
    fn is_own(&self, value: &str) -> bool {
        !self.holder.is_empty() && value.ends_with(&self.holder)
    }

    /// Whether it may be taken while the annotation has this value. One with no time never expires
    /// by itself, so it counts as expired.
    pub fn is_open(&self, value: Option<&str>, now: Timestamp) -> bool {
        let taken =
            value.filter(|value| !self.is_own(value)).and_then(|value| value.split(',').next());
        let taken = taken.and_then(|time| time.parse::<Timestamp>().ok());
        taken.is_none_or(|time| now.duration_since(time) > LIFE)
    }
}
