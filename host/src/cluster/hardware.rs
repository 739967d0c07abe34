//! Tells the operator, once each, of the devices and domains that a malformed record takes out of use.

use foldhash::HashSet;

use super::events::{Event, Events};
use super::sources::Key;
use crate::ingest::manifest::Printable;
use crate::ingest::objects::Kind;
use crate::snapshot::{Snapshot, Stamp};

#[derive(Default)]
pub struct HardwareWarnings {
    told: HashSet<String>,
    node_shapes: Stamp,
}

impl HardwareWarnings {
    pub fn review(&mut self, snapshot: &Snapshot, events: Option<&mut Events>) {
        if std::mem::replace(&mut self.node_shapes, snapshot.stamps.node_shapes) == self.node_shapes
        {
            return;
        }
        let told =
            std::mem::replace(&mut self.told, HashSet::from_iter(snapshot.hardware_problems()));
        self.told.difference(&told).for_each(|problem| tracing::warn!("{}", Printable(problem)));
        let Some(events) = events.filter(|_| !self.told.is_empty()) else { return };
        for (id, node) in snapshot.nodes.objects() {
            for message in snapshot.device_problems(id).filter(|problem| !told.contains(problem)) {
                let (key, uid, reason) =
                    (Key::of(&node.meta), node.meta.uid.clone(), "MalformedDevices");
                events.record(Event {
                    kind: Kind::Node,
                    key,
                    uid,
                    is_warning: true,
                    reason,
                    message,
                });
            }
        }
    }
}
