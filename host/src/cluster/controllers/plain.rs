//! PodGroups for pods that name none.
//!
//! A pod is first made to name its group. Any pod that names its own group then has it made, so a
//! process that stops between the two steps leaves nothing half done.

use std::collections::VecDeque;
use std::time::Instant;

use foldhash::HashMap;
use http::{Method, StatusCode};
use serde_json::Value;

use super::requests::{delete, errand, find};
use super::{Duty, RETRY};
use crate::cluster::api::body;
use crate::cluster::backlog::Backlog;
use crate::cluster::outbox::{Call, Write};
use crate::cluster::sources::{Key, Names, Resource};
use crate::ingest::objects::{Kind, Pod, TextMap};
use crate::jobs::plain;
use crate::snapshot::{GROUP_ANNOTATION, Snapshot};

/// The kinds whose annotations count for their pods' group.
const OWNERS: [Names; 4] = [
    Names::new("apps/v1", "ReplicaSet", "replicasets"),
    Names::new("apps/v1", "StatefulSet", "statefulsets"),
    Names::new("apps/v1", "DaemonSet", "daemonsets"),
    Names::new("batch/v1", "Job", "jobs"),
];

/// What may need a write. Whether it does is decided when its turn comes.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Chore {
    Pod(Key),
    Group(Key),
}

#[derive(Default)]
pub struct Plain {
    backlog: Backlog<Chore>,
    /// With whether it has been asked for again meanwhile.
    in_flight: HashMap<Chore, bool>,
    failed: VecDeque<(Instant, Chore)>,
    /// The backlog's length after it was last pruned.
    pruned_to: usize,
}

fn is_lone(snapshot: &Snapshot, pod: &Pod) -> bool {
    pod.group_name().is_none() && is_waiting(snapshot, pod)
}

fn is_waiting(snapshot: &Snapshot, pod: &Pod) -> bool {
    snapshot.is_ours(pod) && pod.node.is_none() && !pod.meta.deleting
}

impl Plain {
    /// Takes in a pod that has changed or gone.
    pub fn observe_pod(&mut self, snapshot: &Snapshot, pod: &Pod) {
        if is_lone(snapshot, pod) {
            self.prune(snapshot);
            self.add(Chore::Pod(Key::of(&pod.meta)));
        } else if let Some(name) = pod.group_name() {
            self.observe_group(snapshot, &Key::new(&pod.meta.namespace, name));
        }
    }

    pub fn observe_group(&mut self, snapshot: &Snapshot, key: &Key) {
        if key.name.starts_with(plain::PREFIX) {
            self.prune(snapshot);
            self.add(Chore::Group(key.clone()));
        }
    }

    /// A standby does no chores, so those of objects that have gone would pile up.
    fn prune(&mut self, snapshot: &Snapshot) {
        if self.backlog.len() > 2 * self.pruned_to {
            self.backlog.retain(|chore| match chore {
                Chore::Pod(key) => snapshot.find_pod(&key.namespace, &key.name).is_some(),
                Chore::Group(key) => snapshot.find_job(&key.namespace, &key.name).is_some(),
            });
            self.pruned_to = self.backlog.len();
        }
    }

    fn add(&mut self, chore: Chore) {
        match self.in_flight.get_mut(&chore) {
            Some(again) => *again = true,
            None => self.backlog.push(chore, ()),
        }
    }

    pub fn review_due(&self) -> Option<Instant> {
        self.failed.front().map(|(at, _)| *at)
    }

    pub fn review(&mut self, now: Instant) {
        while let Some((_, chore)) = self.failed.pop_front_if(|(at, _)| *at <= now) {
            self.add(chore);
        }
    }

    pub fn has_next(&self) -> bool {
        !self.backlog.is_empty()
    }

    pub fn next(&mut self, snapshot: &Snapshot) -> Option<Write> {
        std::iter::from_fn(|| self.backlog.pop()).find_map(|(chore, ())| {
            let call = match &chore {
                Chore::Pod(key) => join(snapshot, key),
                Chore::Group(key) => tend(snapshot, key),
            }?;
            self.in_flight.insert(chore.clone(), false);
            Some(Duty::Plain(chore).by(call))
        })
    }

    pub fn written(&mut self, chore: Chore, succeeded: bool, now: Instant) {
        if self.in_flight.remove(&chore) == Some(true) {
            self.add(chore);
        } else if !succeeded {
            self.failed.push_back((now + RETRY, chore));
        }
    }
}

/// Has a pod name its group.
fn join(snapshot: &Snapshot, key: &Key) -> Option<Call> {
    let pod = &snapshot.pods[snapshot.find_pod(&key.namespace, &key.name)?].object;
    let (uid, name) = (pod.meta.uid.clone(), plain::group_name(pod));
    let path = Resource::of(Kind::Pod).path(key);
    is_lone(snapshot, pod).then(|| {
        errand(2, async move |api| {
            let found = find(&api, path.clone()).await?;
            let Some(mut pod) = found.filter(|pod| pod["metadata"]["uid"] == *uid) else {
                return Ok(());
            };
            let named = &mut pod["metadata"]["annotations"][GROUP_ANNOTATION];
            if named.as_str().is_none_or(str::is_empty) {
                *named = name.as_str().into();
                api.write(Method::PUT, &path, body(&pod)).await?;
            }
            Ok(())
        })
    })
}

/// Makes a group that its pods lack, or deletes one of its own making that has no pods.
fn tend(snapshot: &Snapshot, key: &Key) -> Option<Call> {
    let (entry, groups) = (
        &snapshot.jobs[snapshot.find_job(&key.namespace, &key.name)?],
        Resource::of(Kind::PodGroup),
    );
    if let Some(group) = &entry.group {
        let (path, uid) = (groups.path(key), group.meta.uid.clone());
        let is_idle = entry.pods.is_empty() && plain::is_made_here(group) && !group.meta.deleting;
        return is_idle.then(|| errand(1, async move |api| delete(&api, &path, &uid).await));
    }
    let mut pods = entry.pods.iter().map(|id| &snapshot.pods[*id].object);
    let mut pod =
        pods.find(|pod| is_waiting(snapshot, pod) && plain::group_name(pod) == key.name)?.clone();
    let owner = pod.meta.owner.as_deref().and_then(|owner| {
        let is_its_kind =
            |names: &&Names| names.api_version == owner.api_version && names.name == owner.kind;
        Some(OWNERS.iter().find(is_its_kind)?.path(&Key::new(&key.namespace, &owner.name)))
    });
    let collection = groups.collection(&key.namespace);
    Some(errand(1 + usize::from(owner.is_some()), async move |api| {
        if let Some(path) = owner {
            let owner = find(&api, path).await?.unwrap_or_default();
            let given = owner["metadata"]["annotations"].as_object().into_iter().flatten();
            let given: TextMap = given
                .filter_map(|(key, value): (_, &Value)| Some((key, value.as_str()?)))
                .collect();
            pod.meta.annotations = given.with(pod.meta.annotations.iter());
        }
        match api.write(Method::POST, &collection, body(&plain::manifest(&pod))).await {
            Err(failure) if !failure.is(StatusCode::CONFLICT) => Err(failure),
            _ => Ok(()),
        }
    }))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::ingest::manifest::parse_unshared;
    use crate::ingest::objects::Object;

    #[test]
    fn a_standby_keeps_the_chores_of_what_exists_and_few_others() {
        let (mut plain, mut snapshot) = (Plain::default(), Snapshot::default());
        for index in 0..100 {
            let json = json!({"metadata": {"name": index.to_string()},
                              "spec": {"schedulerName": "volcano", "containers": [{"name": "c"}]}});
            let object = parse_unshared(Kind::Pod, json.to_string().as_bytes()).unwrap();
            let Object::Pod(pod) = &object else { panic!("a pod") };
            plain.observe_pod(&snapshot, pod);
            if index == 0 {
                snapshot.apply(object);
            }
            plain.observe_group(&snapshot, &Key::new("default", &format!("podgroup-{index}")));
        }
        assert!(plain.backlog.len() <= 3);
        assert!(plain.backlog.contains(&Chore::Pod(Key::new("default", "0"))));
    }
}
