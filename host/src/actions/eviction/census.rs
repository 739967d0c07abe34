//! The pods that could be put to the plugins, node by node. All prospects share it, so a pod is
//! looked at only when its node changes.

use super::Party;
use super::offers::{Leeway, leeway};
use crate::policy::{Policy, VictimKind};
use crate::snapshot::{Amounts, News, NodeId, PodId, Snapshot};

pub struct Resident {
    pub pod: PodId,
    pub party: Party,
    pub kind: VictimKind,
    pub request: Amounts,
}

pub struct Household {
    /// In order of id.
    pub residents: Vec<Resident>,
    pub leeway: Leeway,
}

#[derive(Default)]
pub struct Census {
    by_node: Vec<Option<Household>>,
    /// The [`Policy::victim_sorting`] that the kinds are of.
    sorting: u32,
}

impl Census {
    pub fn hear(&mut self, news: &News) {
        if news.budgets {
            self.by_node.clear();
        }
        for node in news.touched() {
            self.by_node.get_mut(node.index()).map(Option::take);
        }
    }

    pub fn of(&mut self, snapshot: &Snapshot, policy: &mut Policy, node: NodeId) -> &Household {
        if std::mem::replace(&mut self.sorting, policy.victim_sorting()) != self.sorting {
            self.by_node.clear();
        }
        self.by_node.resize_with(snapshot.nodes.rows(), || None);
        self.by_node[node.index()].get_or_insert_with(|| {
            let pods = snapshot.nodes.table[node].pods.iter();
            let mut residents = Vec::from_iter(pods.filter_map(|&pod| {
                let party = Party::of_victim(snapshot, pod)?;
                let request = snapshot.pods[pod].request.clone();
                Some(Resident { pod, party, kind: policy.victim_kind(snapshot, pod), request })
            }));
            residents.sort_unstable_by_key(|resident| resident.pod);
            Household { residents, leeway: leeway(snapshot, node) }
        })
    }
}
