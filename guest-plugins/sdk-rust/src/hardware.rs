//! What the cluster's devices are, and what pods have asked of them.

use std::cell::RefCell;
use std::rc::Rc;

use crate::host::hardware as host;
use crate::{Pod, Resource};

pub use crate::bindings::imports::hardware::Demand;

/// The resource that stands for a node's healthy GPUs and NPUs, in thousandths of a device.
pub const ACCELERATORS: &str = "scoria.sh/accelerators";

/// The distinct profiles of a resource's pools. An empty one stands for nodes that describe no layout.
pub fn profiles(resource: Resource) -> Vec<String> {
    host::profiles(resource.0)
}

impl Pod {
    /// How much of [`ACCELERATORS`] it would take.
    pub fn accelerators(&self) -> f64 {
        host::accelerators(self.id())
    }
}

/// Keeps what is worked out from the sizes of the pods that have asked for devices so far.
pub struct MixCache<V>(RefCell<Option<(u64, Rc<V>)>>);

impl<V> Default for MixCache<V> {
    fn default() -> Self {
        Self(RefCell::new(None))
    }
}

impl<V> MixCache<V> {
    /// The value, which `build` makes again when the mix has changed.
    pub fn get(&self, build: impl FnOnce(&[Demand]) -> V) -> Rc<V> {
        let (revision, mut kept) = (host::mix_revision(), self.0.borrow_mut());
        kept.take_if(|(own, _)| *own != revision);
        Rc::clone(&kept.get_or_insert_with(|| (revision, Rc::new(build(&host::mix())))).1)
    }
}

impl Demand {
    /// The resource that counts their devices.
    pub fn resource(&self) -> Resource {
        Resource(self.resource)
    }
}
