//! The imports `nodes` and `candidates`.

use foldhash::HashMap;
use wasmtime::{Result, ensure, format_err};

use super::{Context, check_name, number, visible};
use crate::ingest::objects::{Protocol, Taint, TaintEffect};
use crate::sandbox::bindings::{candidates, nodes};
use crate::sandbox::reads::DomainCount;
use crate::snapshot::{ACCELERATORS, NodeEntry, NodeId, Nodes, ResourceId, Stamp, TextColumn};

/// Which columns an instance may hold, and how current those of usage are.
#[derive(Debug, Default)]
pub struct Mirror {
    resources: Vec<ResourceId>,
    stamp: Stamp,
    /// It may have kept some, and then reads them by calling only `revision`.
    annotations: bool,
}

impl Mirror {
    const MOST_RESOURCES: usize = 1024;
}

fn column<T: Clone + Default>(nodes: &Nodes, value: impl Fn(&NodeEntry) -> T) -> Vec<T> {
    let mut column = vec![T::default(); nodes.rows()];
    for node in nodes.present.iter() {
        column[node.index()] = value(&nodes.table[node]);
    }
    column
}

fn allocatable(node: &NodeEntry, resource: ResourceId) -> i64 {
    if resource == ACCELERATORS {
        node.accelerators[0].into()
    } else {
        node.allocatable.get(resource)
    }
}

fn requested(node: &NodeEntry, resource: ResourceId) -> i128 {
    if resource == ACCELERATORS {
        node.accelerators[1].into()
    } else {
        node.requested.get(resource)
    }
}

fn padded(node: &NodeEntry, resource: ResourceId) -> i128 {
    node.padded.get(resource.index()).copied().unwrap_or_else(|| requested(node, resource))
}

fn values(column: &TextColumn) -> Vec<String> {
    column.values.iter().map(ToString::to_string).collect()
}

impl From<TaintEffect> for nodes::TaintEffect {
    fn from(effect: TaintEffect) -> Self {
        match effect {
            TaintEffect::NoSchedule => Self::NoSchedule,
            TaintEffect::PreferNoSchedule => Self::PreferNoSchedule,
            TaintEffect::NoExecute => Self::NoExecute,
        }
    }
}

impl From<Protocol> for nodes::Protocol {
    fn from(protocol: Protocol) -> Self {
        match protocol {
            Protocol::Tcp => Self::Tcp,
            Protocol::Udp => Self::Udp,
            Protocol::Sctp => Self::Sctp,
        }
    }
}

impl Context {
    fn node_specs(&mut self) -> Result<&Nodes> {
        let (snapshot, reads) = self.view()?;
        reads.state.node_specs = true;
        Ok(&snapshot.nodes)
    }

    fn node_details(&mut self) -> Result<&Nodes> {
        self.reads.state.node_details = true;
        self.node_specs()
    }

    fn node_usage(&mut self) -> Result<&Nodes> {
        self.reads.state.node_usage = true;
        self.node_specs()
    }

    fn mirrored(&mut self, resource: u32) -> Result<(&Nodes, ResourceId)> {
        let (resource, held) = (ResourceId(resource), &mut self.mirror.resources);
        if !held.contains(&resource) {
            ensure!(held.len() < Mirror::MOST_RESOURCES, "it reads the use of too many resources");
            held.push(resource);
        }
        Ok((self.node_usage()?, resource))
    }
}

impl nodes::Host for Context {
    fn revision(&mut self) -> Result<nodes::Layout> {
        self.reads.state.node_details |= self.mirror.annotations;
        let nodes = self.node_specs()?;
        Ok(nodes::Layout { revision: nodes.spec_trail.latest(), rows: nodes.rows() as u32 })
    }

    fn present(&mut self) -> Result<Vec<u32>> {
        Ok(self.node_specs()?.name_order().nodes.iter().map(|node| node.0).collect())
    }

    fn names(&mut self) -> Result<Vec<String>> {
        Ok(column(self.node_specs()?, |node| node.name.to_string()))
    }

    fn allocatable(&mut self, resource: u32) -> Result<Vec<f64>> {
        Ok(column(self.node_specs()?, |node| allocatable(node, ResourceId(resource)) as f64))
    }

    fn cordoned(&mut self) -> Result<Vec<u32>> {
        let cordoned = self.node_specs()?.objects().filter(|(_, node)| node.cordoned);
        Ok(cordoned.map(|(id, _)| id.0).collect())
    }

    fn label(&mut self, key: String) -> Result<Vec<u32>> {
        Ok(self.node_specs()?.label(check_name(&key)?).rows.clone())
    }

    fn label_values(&mut self, key: String) -> Result<Vec<String>> {
        Ok(values(&self.node_specs()?.label(check_name(&key)?)))
    }

    fn annotation(&mut self, key: String) -> Result<Vec<u32>> {
        self.mirror.annotations = true;
        Ok(self.node_details()?.annotation(check_name(&key)?).rows.clone())
    }

    fn annotation_values(&mut self, key: String) -> Result<Vec<String>> {
        Ok(values(&self.node_details()?.annotation(check_name(&key)?)))
    }

    fn taints(&mut self) -> Result<nodes::TaintColumn> {
        let nodes = self.node_specs()?;
        let mut column = nodes::TaintColumn { sets: vec![Vec::new()], rows: vec![0; nodes.rows()] };
        let mut known: HashMap<&[Taint], u32> = HashMap::default();
        for (id, node) in nodes.objects().filter(|(_, node)| !node.taints.is_empty()) {
            column.rows[id.index()] = *known.entry(&node.taints).or_insert_with(|| {
                let taints = node.taints.iter().map(|taint| nodes::Taint {
                    key: taint.key.to_string(),
                    value: taint.value.to_string(),
                    effect: taint.effect.into(),
                });
                column.sets.push(taints.collect());
                column.sets.len() as u32 - 1
            });
        }
        Ok(column)
    }

    fn image(&mut self, name: String) -> Result<nodes::ImageHolders> {
        let holders = self.node_details()?.image_holders(&name).iter();
        let (nodes, sizes) = holders.map(|(node, size)| (node.0, *size as f64)).unzip();
        Ok(nodes::ImageHolders { nodes, sizes })
    }

    fn requested(&mut self, resource: u32) -> Result<Vec<f64>> {
        let (nodes, resource) = self.mirrored(resource)?;
        Ok(column(nodes, |node| number(requested(node, resource))))
    }

    fn padded(&mut self, resource: u32) -> Result<Vec<f64>> {
        let (nodes, resource) = self.mirrored(resource)?;
        Ok(column(nodes, |node| number(padded(node, resource))))
    }

    fn usage_changes(&mut self) -> Result<Option<Vec<nodes::UsageCell>>> {
        self.node_usage()?;
        let snapshot = visible(self.snapshot.as_ref(), self.configured)?;
        let (nodes, mirror) = (&snapshot.nodes, &mut self.mirror);
        let since = std::mem::replace(&mut mirror.stamp, snapshot.stamps.any);
        let touched = nodes.usage_trail.since(since).filter(|_| nodes.spec_trail.latest() <= since);
        let Some(touched) = touched else {
            mirror.resources.clear();
            return Ok(None);
        };
        let mut touched: smallvec::SmallVec<NodeId, 8> = touched.collect();
        touched.sort_unstable();
        touched.dedup();
        let mut cells = Vec::with_capacity(touched.len() * mirror.resources.len());
        for node in touched.into_iter().filter(|node| nodes.present.contains(*node)) {
            let entry = &nodes.table[node];
            cells.extend(mirror.resources.iter().map(|&resource| nodes::UsageCell {
                node: node.0,
                resource: resource.0,
                requested: number(requested(entry, resource)),
                padded: number(padded(entry, resource)),
            }));
        }
        Ok(Some(cells))
    }

    fn port_users(
        &mut self,
        among: Vec<u32>,
        port: u16,
        protocol: nodes::Protocol,
    ) -> Result<Vec<nodes::PortInUse>> {
        let nodes = self.node_usage()?;
        ensure!(among.len() <= nodes.rows(), "it asked about more nodes than there are");
        let mut users = Vec::new();
        for node in among {
            let taken = nodes.table.get(NodeId(node)).map_or(&[][..], |entry| &entry.ports);
            let taken =
                taken.iter().filter(|own| own.port == port && protocol == own.protocol.into());
            users.extend(
                taken.map(|own| nodes::PortInUse { node, address: own.address.to_string() }),
            );
        }
        Ok(users)
    }
}

impl candidates::Host for Context {
    fn domain_count(&mut self, key: Option<String>, having: Vec<String>) -> Result<u32> {
        ensure!(having.len() <= 64, "it asked for nodes that have more than 64 labels");
        key.iter().chain(&having).try_for_each(|key| check_name(key).map(drop))?;
        self.node_specs()?;
        let nodes = &visible(self.snapshot.as_ref(), self.configured)?.nodes;
        let passing = self.passing.as_ref();
        let passing = passing.ok_or_else(|| format_err!("only a score may count candidates"))?;
        let count = nodes.count_domains(passing, key.as_deref(), &having);
        self.reads.state.note_domain_count(&DomainCount { key, having, count });
        Ok(count)
    }
}
