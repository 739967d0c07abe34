//! The imports `hardware` and `topology`.

use std::collections::BTreeSet;

use foldhash::HashMap;
use wasmtime::{Result, ensure};

use super::Context;
use crate::sandbox::bindings::{hardware, topology};
use crate::sandbox::reads::{AskerReads, Facet};
use crate::snapshot::{JobId, Limit, NodeId, PodId, ResourceId, Snapshot, Standing};

/// Room for 16 labels' keys.
const LONGEST_TREE_NAME: usize = 8192;

impl From<Limit> for topology::Limit {
    fn from(Limit { tree, limit }: Limit) -> Self {
        Self { hard: limit.hard, tree, tier: limit.tier, tier_name: limit.tier_name.into() }
    }
}

impl Context {
    fn node_shapes(&mut self) -> Result<&Snapshot> {
        let (snapshot, reads) = self.view()?;
        reads.state.node_specs = true;
        Ok(snapshot)
    }

    fn with_mix(&mut self) -> Result<&Snapshot> {
        let (snapshot, reads) = self.view()?;
        reads.state.mix = true;
        Ok(snapshot)
    }
}

impl hardware::Host for Context {
    fn profiles(&mut self, resource: u32) -> Result<Vec<String>> {
        let (nodes, resource) = (&self.node_shapes()?.nodes, ResourceId(resource));
        Ok(nodes.profiles(resource).iter().map(ToString::to_string).collect())
    }

    fn accelerators(&mut self, pod: u32) -> Result<f64> {
        self.with_mix()?;
        let (snapshot, entry) = self.pod(pod, Facet::Containers)?;
        Ok(snapshot.mix.accelerators(&entry.object.spec))
    }

    fn mix_revision(&mut self) -> Result<u64> {
        Ok(self.with_mix()?.mix.revision)
    }

    fn mix(&mut self) -> Result<Vec<hardware::Demand>> {
        let shown = self.with_mix()?.mix.shown.iter().map(|own| hardware::Demand {
            resource: own.resource.0,
            pods: own.pods,
            devices: own.devices,
            portion: own.portion,
            cpu: own.means[0],
            memory: own.means[1],
        });
        Ok(shown.collect())
    }
}

fn rows(nodes: impl IntoIterator<Item = NodeId>) -> Vec<u32> {
    let mut rows: Vec<u32> = nodes.into_iter().map(|node| node.0).collect();
    rows.sort_unstable();
    rows
}

fn placed_on(standing: Standing) -> Option<NodeId> {
    standing.node().filter(|node| standing == Standing::Placed(*node))
}

impl topology::Host for Context {
    fn revision(&mut self) -> Result<u64> {
        // A HyperNode is no node, so its changes are followed as those of other objects are.
        self.reads.state.specs = true;
        let snapshot = self.node_shapes()?;
        Ok(snapshot.stamps.node_shapes + snapshot.nodes.rows() as u64)
    }

    fn tree(&mut self, name: String) -> Result<Option<topology::DomainTree>> {
        ensure!(
            name.len() <= LONGEST_TREE_NAME,
            "it asked for a tree with a name of {} bytes",
            name.len()
        );
        topology::Host::revision(self)?;
        Ok(self.node_shapes()?.tree(&name).map(|tree| topology::DomainTree {
            domains: Vec::from_iter(tree.domains.iter().map(|domain| topology::Domain {
                name: domain.name.to_string(),
                parent: domain.parent.map(|parent| parent as u32),
                tier: domain.tier,
                tier_name: domain.tier_name.to_string(),
            })),
            leaves: tree.leaves.clone(),
            top_tier: tree.top_tier,
            width: tree.width,
            single_layer: tree.single_layer,
        }))
    }

    fn job_limit(&mut self, job: u32, pod: u32) -> Result<Option<topology::Limit>> {
        self.pod(pod, Facet::Job)?;
        let (snapshot, ..) = self.job_reading(job, AskerReads::Identity)?;
        Ok(snapshot.limit_of(JobId(job), PodId(pod)).map(Into::into))
    }

    fn sub_groups(&mut self, job: u32) -> Result<Vec<topology::SubGroup>> {
        let (snapshot, entry) = self.job_in_full(job)?;
        let policies = entry.group.as_ref().map_or(&[][..], |group| &group.sub_groups);
        let groups = snapshot.sub_groups(JobId(job)).into_iter().map(|group| {
            let policy = &policies[group.policy];
            topology::SubGroup {
                policy: group.policy as u32,
                size: policy.size,
                min_sub_groups: policy.minimum,
                limit: policy.topology.as_ref().map(|limit| Limit::from(limit).into()),
                ready: group.ready,
                nodes: rows(group.nodes),
                pending: group.pending.into_iter().map(|pod| pod.0).collect(),
            }
        });
        Ok(groups.collect())
    }

    fn placed(&mut self, job: u32) -> Result<Vec<u32>> {
        let (snapshot, entry) = self.job_in_full(job)?;
        let pods = entry.pods.iter().take_while(|_| entry.counts.placed > 0);
        Ok(rows(pods.filter_map(|pod| placed_on(snapshot.pods[*pod].standing))))
    }

    fn ranks(&mut self, job: u32, resource: u32) -> Result<Vec<topology::Member>> {
        let (snapshot, _) = self.job_in_full(job)?;
        let pods =
            snapshot.in_rank_order(JobId(job), |pod| pod.request.get(ResourceId(resource)) > 0);
        let members = pods.into_iter().map(|pod| {
            let standing = snapshot.pods[pod].standing;
            let node = placed_on(standing).map(|node| node.0);
            topology::Member { pod: pod.0, node, pending: standing == Standing::Pending }
        });
        Ok(members.collect())
    }

    fn crossed(&mut self, tree: String, job: u32, resource: u32) -> Result<Vec<u32>> {
        ensure!(
            tree.len() <= LONGEST_TREE_NAME,
            "it asked for a tree with a name of {} bytes",
            tree.len()
        );
        let (snapshot, _) = self.job_in_full(job)?;
        let Some(tree) = snapshot.tree(&tree) else { return Ok(Vec::new()) };
        let mut by_job: HashMap<JobId, BTreeSet<u32>> = HashMap::default();
        for (at, domain) in (0..).zip(&tree.domains).filter(|(_, domain)| domain.tier == 1) {
            let pods = domain.nodes.iter().flat_map(|node| &snapshot.nodes.table[*node].pods);
            let pods = pods
                .map(|pod| &snapshot.pods[*pod])
                .filter(|pod| pod.request.get(ResourceId(resource)) > 0);
            for other in pods.filter_map(|pod| pod.job).filter(|other| other.0 != job) {
                by_job.entry(other).or_default().insert(at);
            }
        }
        let spanning = by_job.into_values().filter(|domains| domains.len() > 1).flatten();
        Ok(Vec::from_iter(spanning.collect::<BTreeSet<_>>()))
    }
}
