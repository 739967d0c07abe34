//! Keeps `nominatedNodeName` true, with one write at a time for each pod.

use std::collections::VecDeque;

use foldhash::HashMap;
use serde_json::{Value, json};

use super::Target;
use crate::cluster::outbox::Call;
use crate::ingest::objects::Text;
use crate::snapshot::{ClaimKind, PodId, Snapshot};

#[derive(Default)]
pub struct Nominations {
    /// By UID, the values that are being written. An empty one clears the field.
    values: HashMap<Text, Text>,
    unsent: VecDeque<Target>,
}

fn shown(snapshot: &Snapshot, pod: PodId) -> &str {
    snapshot.pods[pod].object.nominated.as_deref().unwrap_or_default()
}

impl Nominations {
    /// Queues a write if a pending pod shows another nomination than it has.
    pub fn review(&mut self, snapshot: &Snapshot, id: PodId) {
        let pod = &snapshot.pods[id];
        let claim = pod.claim.filter(|claim| claim.kind == ClaimKind::Nominated);
        let wanted = claim.map_or("", |claim| &snapshot.nodes.table[claim.node].name);
        // While a write is under way, the change that it makes brings the pod here again.
        if wanted != shown(snapshot, id) && !self.values.contains_key(&pod.object.meta.uid) {
            self.values.insert(pod.object.meta.uid.clone(), wanted.into());
            self.unsent.push_back(Target::of(snapshot, id));
        }
    }

    pub fn has_next(&self) -> bool {
        !self.unsent.is_empty()
    }

    pub fn next(&mut self) -> Option<(Target, Call)> {
        let pod = self.unsent.pop_front()?;
        let (uid, node) = (pod.uid.clone(), self.values.get(&pod.uid).cloned().unwrap_or_default());
        let edit = move |pod: &mut Value| {
            let waits = pod["metadata"]["uid"] == *uid && pod["spec"]["nodeName"].is_null();
            let shown = std::mem::replace(&mut pod["status"]["nominatedNodeName"], json!(node));
            waits && shown.as_str().unwrap_or("") != node
        };
        let call = Call::EditStatus(pod.path(), Box::new(edit));
        Some((pod, call))
    }

    pub fn retry(&mut self, pod: Target) {
        self.unsent.push_back(pod);
    }

    /// Ends a pod's write. `waiting` is its id, if it is still pending.
    pub fn finish(&mut self, snapshot: &Snapshot, pod: &Target, waiting: Option<PodId>) {
        let written = self.values.remove(&pod.uid).unwrap_or_default();
        // The watch was quicker than the answer, and the claim may have changed since.
        if let Some(id) = waiting.filter(|id| shown(snapshot, *id) == written) {
            self.review(snapshot, id);
        }
    }
}
