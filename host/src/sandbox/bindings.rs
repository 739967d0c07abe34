//! The bindings generated from `wit/`.

wasmtime::component::bindgen!({
    path: "../wit",
    world: "full",
    imports: { default: trappable },
});

pub use exports::scoria::plugin::{
    admit, devices, domains, evict, filter, gang, hold, lifecycle, order, score,
};
pub use scoria::plugin::{
    candidates, cluster, hardware, jobs, node_groups, nodes, peers, pods, queues, quotas, topology,
    types, volumes,
};

/// What the names of the contract's interfaces start with.
pub const PACKAGE: &str = "scoria:plugin/";
/// The contract's version. Plugins built for the same major and minor version load.
pub const VERSION: &str = "0.1.0";
