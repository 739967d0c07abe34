//! The condition `PodScheduled` of pods that wait.

use std::sync::Arc;

use foldhash::HashMap;
use serde_json::Value;

use super::StatusWrite;
use super::condition::{Condition, Difference};
use crate::cluster::backlog::Backlog;
use crate::cluster::events::Event;
use crate::cluster::outbox::{Call, Purpose, Write};
use crate::cluster::sources::{Key, Resource};
use crate::ingest::objects::{Kind, Text};
use crate::snapshot::{PodId, Snapshot, Standing};

/// A condition, with the UID of the pod that it is meant for.
type Wanted = (Text, Arc<Condition>);

#[derive(Default)]
pub struct Pods {
    shown: HashMap<PodId, Arc<Condition>>,
    /// Autoscalers wait for these, so they go before `reworded`.
    changed: Backlog<PodId, Wanted>,
    reworded: Backlog<PodId, Wanted>,
}

impl Pods {
    pub fn observe(&mut self, snapshot: &Snapshot, id: PodId, shown: Option<Condition>) {
        let pod = snapshot.pods.get(id).filter(|pod| pod.standing != Standing::Apart);
        let is_unbound = pod.is_some_and(|pod| pod.object.node.is_none());
        match shown.filter(|_| is_unbound) {
            // The echo of a write keeps the copy that the job's pods share.
            Some(shown) if self.shown.get(&id).is_some_and(|known| **known == shown) => {}
            Some(shown) => _ = self.shown.insert(id, Arc::new(shown)),
            None => _ = self.shown.remove(&id),
        }
        if !is_unbound {
            self.withdraw(id);
        }
    }

    pub fn withdraw(&mut self, id: PodId) {
        self.changed.remove(&id);
        self.reworded.remove(&id);
    }

    /// Has a pod show a condition, and says how that differs from what it shows now.
    pub fn want(
        &mut self,
        snapshot: &Snapshot,
        id: PodId,
        condition: &Arc<Condition>,
        may_reword: bool,
    ) -> Difference {
        let difference = Condition::difference(self.shown.get(&id).map(|c| &**c), Some(condition));
        let wanted = || (snapshot.pods[id].object.meta.uid.clone(), Arc::clone(condition));
        match difference {
            Difference::None => self.withdraw(id),
            Difference::Wording => {
                self.changed.remove(&id);
                if may_reword || self.reworded.contains(&id) {
                    self.reworded.push(id, wanted());
                }
            }
            Difference::Substance => {
                self.reworded.remove(&id);
                self.changed.push(id, wanted());
            }
        }
        difference
    }

    pub fn has_next(&self) -> bool {
        !self.changed.is_empty() || !self.reworded.is_empty()
    }

    pub fn next(&mut self, snapshot: &Snapshot) -> Option<Write> {
        let (id, (uid, condition)) = self.changed.pop().or_else(|| self.reworded.pop())?;
        let key = Key::of(&snapshot.pods[id].object.meta);
        let path = Resource::of(Kind::Pod).path(&key);
        let event = Event {
            kind: Kind::Pod,
            key,
            uid: uid.clone(),
            is_warning: true,
            reason: "FailedScheduling",
            message: condition.message.clone(),
        };
        let purpose = Purpose::Status(StatusWrite::Pod(id, Arc::clone(&condition), event));
        let edit = move |pod: &mut Value| {
            pod["metadata"]["uid"] == *uid
                && pod["spec"]["nodeName"].is_null()
                && condition.set_on(pod)
        };
        Some(Write { purpose, call: Call::EditStatus(path, Box::new(edit)) })
    }

    pub fn written(&mut self, snapshot: &Snapshot, id: PodId, uid: &str, shown: &Arc<Condition>) {
        let pod = snapshot.pods.get(id).map(|pod| &pod.object);
        if pod.is_some_and(|pod| pod.meta.uid == uid && pod.node.is_none()) {
            self.shown.insert(id, Arc::clone(shown));
        }
    }
}
