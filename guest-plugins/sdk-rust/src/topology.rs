//! The network between nodes, as trees of domains, and what a job asks of it.

use std::cell::RefCell;
use std::rc::Rc;

use crate::bindings::imports::topology::DomainTree;
use crate::host::topology as host;
use crate::{Job, Node, Nodes, Pod, Resource, Resources, call};

pub use crate::bindings::imports::topology::{Domain, Limit, Member, SubGroup};

/// The tree of HyperNodes.
pub const HYPER_NODES: &str = "hypernodes";
/// Ascend's racks, at tier 1, and super pods, at tier 2.
pub const SUPER_PODS: &str = "super-pods";
/// Servers, at tier 0, and their switches, at tier 1.
pub const SWITCHES: &str = "switches";

const MOST_KEPT: usize = 16;

/// Domains that nest.
pub struct Tree {
    /// Its name.
    pub name: String,
    /// Each comes before its parent.
    pub domains: Vec<Domain>,
    /// The tier of the cluster as a whole.
    pub top_tier: u32,
    /// For switches, how many servers one has room for.
    pub width: u32,
    /// For switches, that nothing joins them.
    pub single_layer: bool,
    leaves: Vec<u32>,
}

impl Tree {
    /// One of the names above, or `labels:` and node labels' keys, widest first, with commas.
    /// `None` if the cluster describes no such tree. Sees other nodes.
    pub fn named(name: &str) -> Option<Rc<Self>> {
        type Kept = (u64, Vec<(String, Option<Rc<Tree>>)>);
        thread_local!(static KEPT: RefCell<Kept> = RefCell::default());
        call::note_other_nodes();
        let revision = host::revision();
        KEPT.with_borrow_mut(|(kept_at, trees)| {
            if std::mem::replace(kept_at, revision) != revision || trees.len() > MOST_KEPT {
                trees.clear();
            }
            if let Some((_, tree)) = trees.iter().find(|(own, _)| own == name) {
                return tree.clone();
            }
            let tree = host::tree(name).map(
                |DomainTree { domains, leaves, top_tier, width, single_layer }| {
                    Rc::new(Self {
                        name: name.into(),
                        domains,
                        top_tier,
                        width,
                        single_layer,
                        leaves,
                    })
                },
            );
            trees.push((name.into(), tree.clone()));
            tree
        })
    }

    /// The domains that hold the node of this row, the tightest first.
    pub fn around(&self, row: usize) -> impl Iterator<Item = usize> {
        let leaf = self.leaves.get(row).and_then(|leaf| (*leaf as usize).checked_sub(1));
        std::iter::successors(leaf, |domain| self.parent(*domain))
    }

    /// The domain that another lies in.
    pub fn parent(&self, domain: usize) -> Option<usize> {
        self.domains[domain].parent.map(|parent| parent as usize)
    }

    /// The domains that hold all the nodes of these rows, the tightest first. With no rows, all.
    pub fn holding(&self, rows: &[u32]) -> Vec<usize> {
        let Some(first) = rows.first() else { return (0..self.domains.len()).collect() };
        let holds_all = |domain: &usize| {
            rows.iter().all(|row| self.around(*row as usize).any(|own| own == *domain))
        };
        self.around(*first as usize).filter(holds_all).collect()
    }

    /// The domains of one tier.
    pub fn at_tier(&self, tier: u32) -> impl Iterator<Item = usize> {
        (0..self.domains.len()).filter(move |domain| self.domains[*domain].tier == tier)
    }

    /// For each domain, the sum of a value over its nodes.
    pub fn sums(&self, nodes: &Nodes, value: impl Fn(Node) -> f64) -> Vec<f64> {
        let mut sums = vec![0.0; self.domains.len()];
        for (row, leaf) in (0..).zip(&self.leaves).filter(|(_, leaf)| **leaf != 0) {
            sums[*leaf as usize - 1] += value(nodes.node(row));
        }
        for domain in 0..sums.len() {
            self.parent(domain).into_iter().for_each(|parent| sums[parent] += sums[domain]);
        }
        sums
    }

    /// For each domain, how many pods of these requests its free room holds. Filters may allow fewer.
    pub fn room(&self, nodes: &Nodes, requests: &Resources) -> Vec<f64> {
        let columns = requests.iter().map(|(resource, amount)| {
            (nodes.allocatable(resource), nodes.requested(resource), amount)
        });
        let columns: Vec<_> = columns.collect();
        self.sums(nodes, |node| {
            let slots =
                columns.iter().map(|(size, used, amount)| (size.at(node) - used.at(node)) / amount);
            let slots =
                slots.fold(f64::INFINITY, |least, own| if own < least { own } else { least });
            if slots < 1.0 || node.is_cordoned() { 0.0 } else { slots.floor() }
        })
    }

    /// The domains of tier 1 in which another job has some, but not all, of its pods of a resource.
    pub fn crossed(&self, job: &Job, resource: Resource) -> Vec<u32> {
        host::crossed(&self.name, job.id, resource.0)
    }
}

impl Job {
    /// Its `networkTopology`, else what its annotations or those of `pod` ask for.
    pub fn topology_limit(&self, pod: &Pod) -> Option<Limit> {
        host::job_limit(self.id, pod.id())
    }

    /// The gangs that its `subGroupPolicy` makes.
    pub fn sub_groups(&self) -> Vec<SubGroup> {
        host::sub_groups(self.id)
    }

    /// The rows of the nodes of its placed pods, with repeats.
    pub fn placed_rows(&self) -> Vec<u32> {
        host::placed(self.id)
    }

    /// Its pods that request a resource, in order of rank.
    pub fn ranks(&self, resource: Resource) -> Vec<Member> {
        host::ranks(self.id, resource.0)
    }
}

impl Member {
    /// The pod itself.
    pub fn pod(&self) -> Pod {
        Pod::new(self.pod)
    }
}

impl SubGroup {
    /// The first of its pods that wait for a node.
    pub fn first_pending(&self) -> Option<Pod> {
        self.pending.first().copied().map(Pod::new)
    }
}
