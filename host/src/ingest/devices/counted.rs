//! GPUs of which a node gives only the number.

use super::{Device, Dialect, MOST_DEVICES, Pool, Shape, amount};
use crate::ingest::objects::Node;

/// Each resource, and the label that names its model.
const RESOURCES: [(&str, &str); 2] =
    [("nvidia.com/gpu", "nvidia.com/gpu.product"), ("amd.com/gpu", "amd.com/gpu.product-name")];

/// A larger count stands for time slices, and stays a plain resource.
pub(super) fn pools(node: &Node) -> impl Iterator<Item = Pool> {
    RESOURCES.into_iter().filter_map(|(resource, label)| {
        let count = usize::try_from(amount(&node.allocatable, resource)).ok();
        let count = count.filter(|count| (1..=MOST_DEVICES).contains(count))?;
        let devices = vec![Device::unshared(node.meta.labels.get(label).unwrap_or("")); count];
        Some(Pool::new(
            resource,
            Dialect::Counted,
            Shape { devices, ..Shape::default() },
            Vec::new(),
        ))
    })
}
