//! The pods that a hold may wait for, kept current node by node.

use std::rc::Rc;

use foldhash::HashSet;

use super::offers::{Offer, Offers, leeway};
use crate::snapshot::{News, NodeId, PodId, Snapshot, Standing};

#[derive(Debug, Default)]
pub struct Ending {
    offers: Rc<Offers>,
    /// The kinds of controller whose pods were left out. `None` if every node must be looked at.
    lasting: Option<Vec<String>>,
    touched: HashSet<NodeId>,
}

impl Ending {
    pub fn hear(&mut self, news: &News) {
        if news.upheaval {
            *self = Self::default();
        } else if self.lasting.is_some() {
            self.touched.extend(news.touched());
        }
    }

    /// The pods that are expected to end by themselves: all but those of these kinds of controller.
    pub fn offers(&mut self, snapshot: &Snapshot, lasting: Vec<String>) -> Rc<Offers> {
        if self.lasting.as_ref() != Some(&lasting) {
            self.touched.extend(snapshot.nodes.present.iter());
        }
        let ends = |pod: &PodId| {
            let pod = &snapshot.pods[*pod];
            let owner = pod.object.meta.owner.as_ref();
            matches!(pod.standing, Standing::Placed(_))
                && owner.is_none_or(|owner| !lasting.iter().any(|kind| owner.kind == kind))
        };
        let (offers, level) = (Rc::make_mut(&mut self.offers), Rc::default());
        offers.mean_ends.resize(snapshot.nodes.rows(), 0.0);
        for node in self.touched.drain().filter(|node| snapshot.nodes.present.contains(*node)) {
            let pods = snapshot.nodes.table[node].pods.iter().copied().filter(ends);
            let pods = pods.map(|pod| Offer { pod, level: Rc::clone(&level) });
            let pods: Vec<Offer> = pods.collect();
            let sum: f64 = pods.iter().map(|own| latest_end(snapshot, own.pod)).sum();
            offers.mean_ends[node.index()] = sum / pods.len().max(1) as f64;
            let offered = snapshot.total_request(pods.iter().map(|own| own.pod));
            offers.set(&snapshot.nodes, node, &leeway(snapshot, node), pods, offered);
        }
        self.lasting = Some(lasting);
        Rc::clone(&self.offers)
    }
}

/// When a pod must end, in Unix seconds. Of those with no deadline, the older is taken to end first.
pub fn latest_end(snapshot: &Snapshot, pod: PodId) -> f64 {
    // Longer than any deadline that a pod is likely to have.
    const NO_END: f64 = 1e9;
    let pod = &snapshot.pods[pod];
    let allowed = pod.object.spec.deadline_seconds.map_or(NO_END, |seconds| seconds as f64);
    pod.since.unwrap_or(snapshot.now).as_duration().as_secs_f64() + allowed
}
