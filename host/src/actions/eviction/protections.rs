//! Which plugins keep which pods from one kind of asker, for explanations.

use crate::policy::Protection;
use crate::snapshot::{NodeId, PodId, Snapshot};

/// How many distinct protections are remembered.
const MOST: usize = 6;

#[derive(Clone, Copy)]
pub struct TallyId(usize);

struct Tally {
    protection: Protection,
    pods: u32,
    /// By node: how many it keeps there, and if any, one of them.
    by_node: Vec<(u32, PodId)>,
}

#[derive(Default)]
pub struct Protections(Vec<Tally>);

impl Protections {
    /// `None` if too many others came first.
    pub fn tally_of(&mut self, protection: Protection) -> Option<TallyId> {
        let at = self.0.iter().position(|own| own.protection == protection);
        let at = at.unwrap_or(self.0.len());
        if at == self.0.len() && at < MOST {
            self.0.push(Tally { protection, pods: 0, by_node: Vec::new() });
        }
        (at < MOST).then_some(TallyId(at))
    }

    pub fn note(&mut self, TallyId(at): TallyId, node: NodeId, pod: PodId) {
        let Tally { pods, by_node, .. } = &mut self.0[at];
        by_node.resize(by_node.len().max(node.index() + 1), (0, pod));
        let (here, first) = &mut by_node[node.index()];
        if *here == 0 {
            *first = pod;
        }
        (*here, *pods) = (*here + 1, *pods + 1);
    }

    pub fn forget(&mut self, node: NodeId) {
        for Tally { pods, by_node, .. } in &mut self.0 {
            *pods -= by_node.get_mut(node.index()).map_or(0, |(here, _)| std::mem::take(here));
        }
    }

    /// A line for each protection that keeps some pod.
    pub fn describe(&self, snapshot: &Snapshot) -> impl Iterator<Item = String> {
        self.0.iter().filter_map(|Tally { protection, pods, by_node }| {
            let mut kept = by_node.iter().enumerate().filter(|(_, (here, _))| *here > 0);
            let example = kept.find_map(|(node, (_, pod))| {
                snapshot.pods.get(*pod).filter(|pod| pod.standing.node() == Some(node.into()))
            });
            let meta = &example?.object.meta;
            let (keeper, cause) = (protection.keeper(), &protection.cause);
            let (namespace, name) = (&meta.namespace, &meta.name);
            Some(format!("{keeper} protects {pods} pod(s), such as {namespace}/{name}: {cause}"))
        })
    }
}
