//! Quick proofs that a gang cannot be placed, now or ever.

use super::Scheduler;
use super::eviction::Offers;
use super::members::{Class, Lack};
use super::setback::Setback;
use crate::ingest::conf::Action;
use crate::sandbox::{Fault, Need};
use crate::snapshot::{Amounts, JobId, NodeId, NodeSet, Nodes, ResourceId, Snapshot};

/// Which room counts.
#[derive(Clone, Copy, Debug)]
pub enum Room<'a> {
    /// What is free now.
    Free,
    /// What would be free if none were kept for pending pods.
    Unclaimed,
    /// What would be free with every pod gone.
    Empty,
    /// What would be free with these pods gone.
    WithinReach(&'a Offers),
}

impl Room<'_> {
    pub fn on(self, nodes: &Nodes, node: NodeId, resource: ResourceId) -> f64 {
        match self {
            Self::Free => nodes.free(node, resource).max(0.0),
            Self::Unclaimed => {
                (nodes.free(node, resource) + nodes.claimed(node, resource)).max(0.0)
            }
            Self::WithinReach(offers) => offers.within_reach(nodes, node, resource),
            Self::Empty => nodes.table[node].allocatable.get(resource) as f64,
        }
    }

    /// How many pods with this request fit on one node.
    pub fn slots_on(self, nodes: &Nodes, node: NodeId, request: &Amounts) -> u32 {
        // Extended resources are the scarcest, and come last.
        let mut each = request
            .iter()
            .rev()
            .map(|(own, value)| (self.on(nodes, node, own) / value as f64) as u32);
        each.try_fold(u32::MAX, |least, slots| (slots > 0).then(|| least.min(slots))).unwrap_or(0)
    }

    /// How many pods with this request fit on these nodes, counting no further than `enough`.
    pub fn slots(
        self,
        nodes: &Nodes,
        among: impl Iterator<Item = NodeId>,
        request: &Amounts,
        enough: u32,
    ) -> u32 {
        let mut slots = 0_u32;
        for node in among {
            if slots >= enough {
                break;
            }
            slots = slots.saturating_add(self.slots_on(nodes, node, request));
        }
        slots.min(enough)
    }

    /// False only if the pods of `classes` cannot make up `lack`.
    pub fn may_hold(self, snapshot: &Snapshot, classes: &[Class], lack: &Lack) -> bool {
        self.misses(snapshot, classes, lack) == 0
    }

    /// At least so many of the pods that make up `lack` would find no room.
    pub fn misses(self, snapshot: &Snapshot, classes: &[Class], lack: &Lack) -> u32 {
        let mut left = lack.clone();
        for class in classes {
            let request = &snapshot.pods[class.pods[0]].request;
            let enough = left.wants(class.role).min(class.pods.len() as u32);
            let slots = match self {
                Self::WithinReach(offers) => {
                    let reaching = offers.reaching(&class.eligible, request);
                    self.slots(&snapshot.nodes, reaching.iter(), request, enough)
                }
                Self::Unclaimed | Self::Empty => {
                    self.slots(&snapshot.nodes, class.eligible.iter(), request, enough)
                }
                Self::Free => {
                    let mut fitting = snapshot.nodes.with_room(request);
                    fitting.intersect(&class.eligible);
                    self.slots(&snapshot.nodes, fitting.iter(), request, enough)
                }
            };
            left.supply(class.role, slots);
        }
        match left.total() {
            0 => (classes.len() > 1 && !self.covers_least_sum(snapshot, classes, lack)).into(),
            missing => missing,
        }
    }

    /// Whether, resource by resource, the nodes hold the least that any choice of pods would take.
    fn covers_least_sum(self, snapshot: &Snapshot, classes: &[Class], lack: &Lack) -> bool {
        let request = |class: &Class| &snapshot.pods[class.pods[0]].request;
        let mut usable = NodeSet::empty(snapshot.nodes.rows());
        classes.iter().for_each(|class| usable.add(&class.eligible));
        let requested = snapshot.total_request(classes.iter().map(|class| class.pods[0]));
        requested.iter().all(|(resource, _)| {
            let mut cheapest: Vec<&Class> = classes.iter().collect();
            cheapest.sort_by_key(|class| request(class).get(resource));
            let (mut left, mut least) = (lack.clone(), 0.0);
            for class in cheapest {
                let pods = left.wants(class.role).min(class.pods.len() as u32);
                left.supply(class.role, pods);
                least += f64::from(pods) * request(class).get(resource) as f64;
            }
            // Rounding must not prove a sum too large that fits exactly.
            let mut missing = least * (1.0 - 1e-9);
            least == 0.0
                || usable.iter().any(|node| {
                    missing -= self.on(&snapshot.nodes, node, resource);
                    missing <= 0.0
                })
        })
    }
}

impl Scheduler {
    /// Records whether the job's next pods could run even on empty nodes.
    pub(super) fn judge_fit(&mut self, job: JobId) -> Result<(), Fault> {
        let as_of = (self.snapshot.jobs[job].revision, self.snapshot.stamps.node_shapes);
        if self.waitlist.fit_judged.get(&job) == Some(&as_of) {
            return Ok(());
        }
        let pods = self.pods_in_order(job, Action::Allocate);
        let need = if pods.is_empty() {
            Need::default()
        } else {
            self.policy.shortfall(&self.snapshot, job)?
        };
        let lack = Lack::of(&Need { members: need.members.max(1), ..need });
        let unfit = lack.clone().pick(&self.snapshot, &pods).is_some() && {
            let classes = self.classes(&pods, &lack)?;
            !Room::Empty.may_hold(&self.snapshot, &classes, &lack)
                || match self.layout(job, &pods, &lack) {
                    Ok(Some(layout)) => !self.could_hold(&layout)?,
                    Err(Setback::Fault(fault)) => return Err(fault),
                    Ok(None) | Err(_) => false,
                }
        };
        self.snapshot_mut().set_unfit(job, unfit);
        self.waitlist.fit_judged.insert(job, as_of);
        Ok(())
    }
}
