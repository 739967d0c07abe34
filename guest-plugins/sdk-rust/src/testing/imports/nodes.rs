//! The import `nodes`.

use std::collections::{BTreeMap, BTreeSet};

use crate::bindings::imports::nodes::{ImageHolders, Layout, PortInUse, TaintColumn, UsageCell};
use crate::testing::TestNode;
use crate::testing::world::{World, ids_by_name, serve};
use crate::{Protocol, Resource};

fn column<T>(import: &'static str, cell: impl Fn(&World, &TestNode) -> T) -> Vec<T> {
    serve(import, |world| world.nodes.iter().map(|node| cell(world, node)).collect())
}

pub(crate) fn revision() -> Layout {
    serve("nodes.revision", |world| Layout {
        revision: world.node_revision,
        rows: world.nodes.len() as u32,
    })
}

pub(crate) fn present() -> Vec<u32> {
    serve("nodes.present", |world| ids_by_name(&world.nodes))
}

pub(crate) fn names() -> Vec<String> {
    column("nodes.names", |_, node| node.meta.name.clone())
}

pub(crate) fn allocatable(resource: u32) -> Vec<f64> {
    column("nodes.allocatable", |_, node| node.size().get(Resource(resource)))
}

pub(crate) fn cordoned() -> Vec<u32> {
    let cordoned = column("nodes.cordoned", |_, node| node.cordoned);
    (0..).zip(cordoned).filter_map(|(id, cordoned)| cordoned.then_some(id)).collect()
}

/// Each node's value id, and the distinct values.
fn texts(
    import: &'static str,
    key: &str,
    map: fn(&TestNode) -> &BTreeMap<String, String>,
) -> (Vec<u32>, Vec<String>) {
    let cells = column(import, |_, node| map(node).get(key).cloned());
    let values: Vec<String> =
        cells.iter().flatten().cloned().collect::<BTreeSet<_>>().into_iter().collect();
    let id = |cell: &String| values.partition_point(|value| value <= cell) as u32;
    (cells.iter().map(|cell| cell.as_ref().map_or(0, id)).collect(), values)
}

pub(crate) fn label(key: &str) -> Vec<u32> {
    texts("nodes.label", key, |node| &node.meta.labels).0
}

pub(crate) fn label_values(key: &str) -> Vec<String> {
    texts("nodes.label_values", key, |node| &node.meta.labels).1
}

pub(crate) fn annotation(key: &str) -> Vec<u32> {
    texts("nodes.annotation", key, |node| &node.meta.annotations).0
}

pub(crate) fn annotation_values(key: &str) -> Vec<String> {
    texts("nodes.annotation_values", key, |node| &node.meta.annotations).1
}

pub(crate) fn taints() -> TaintColumn {
    let mut taints = TaintColumn { sets: vec![Vec::new()], rows: Vec::new() };
    for set in column("nodes.taints", |_, node| node.taints.clone()) {
        let index = taints.sets.iter().position(|known| *known == set).unwrap_or(taints.sets.len());
        taints.rows.push(index as u32);
        if index == taints.sets.len() {
            taints.sets.push(set);
        }
    }
    taints
}

pub(crate) fn image(name: &str) -> ImageHolders {
    let sizes = column("nodes.image", |_, node| node.images.get(name).copied());
    let (nodes, sizes) = (0..).zip(sizes).filter_map(|(id, size)| Some((id, size?))).unzip();
    ImageHolders { nodes, sizes }
}

fn usage(world: &World, node: &TestNode, resource: u32) -> (f64, f64) {
    let requested = world.requested(node).get(Resource(resource));
    let padded = world.pods_on(node).map(|pod| pod.padded_requests());
    match Resource(resource) {
        Resource::CPU => (requested, padded.map(|(cpu, _)| cpu).sum()),
        Resource::MEMORY => (requested, padded.map(|(_, memory)| memory).sum()),
        _ => (requested, requested),
    }
}

pub(crate) fn requested(resource: u32) -> Vec<f64> {
    column("nodes.requested", |world, node| usage(world, node, resource).0)
}

pub(crate) fn padded(resource: u32) -> Vec<f64> {
    column("nodes.padded", |world, node| usage(world, node, resource).1)
}

pub(crate) fn usage_changes() -> Option<Vec<UsageCell>> {
    serve("nodes.usage_changes", |world| {
        let mut cells = Vec::new();
        for node in world.changed_nodes.replace(BTreeSet::new())? {
            for resource in 0..super::cluster::resource_count() {
                let (requested, padded) = usage(world, &world.nodes[node as usize], resource);
                cells.push(UsageCell { node, resource, requested, padded });
            }
        }
        Some(cells)
    })
}

pub(crate) fn port_users(among: &[u32], port: u16, protocol: Protocol) -> Vec<PortInUse> {
    serve("nodes.port_users", |world| {
        let users_of = |&node: &u32| {
            let taken = world.pods_on(&world.nodes[node as usize]).flat_map(|pod| &pod.host_ports);
            let same = taken.filter(|taken| taken.port == port && taken.protocol == protocol);
            same.map(move |taken| PortInUse { node, address: taken.address.clone() })
        };
        among.iter().flat_map(users_of).collect()
    })
}
