//! Takes in the cluster's changes.

use std::time::Instant;

use super::{Engine, Role};
use crate::cluster::change::{Change, Content, Extra, Unreadable};
use crate::cluster::events::Event;
use crate::cluster::sources::{Key, Resource, Topic};
use crate::ingest::objects::Kind;
use crate::snapshot::PodId;

impl Engine {
    pub(super) fn take_change(&mut self, change: Change, now: Instant) {
        let Some(Change { topic, key, content }) = self.show_controllers(change) else { return };
        if let (Topic::Reports(feed), Some(reporter)) = (topic, &mut self.reporter) {
            let glimpse = if let Content::Glimpse(one) = content { Some(*one) } else { None };
            return reporter.sight(feed, key, glimpse, now);
        }
        let Topic::Objects(kind) = topic else {
            match content {
                Content::Conf(offer, uid) => {
                    self.confs.map = Some((key, uid));
                    self.confs.offer(&mut self.scheduler, offer);
                }
                Content::Plugin(posting) => self.desk.post(key.name, Some(posting)),
                _ if topic == Topic::Plugins => self.desk.post(key.name, None),
                // When the conf's ConfigMap is deleted, the last good conf stays.
                _ => {}
            }
            return;
        };
        let find_pod = |engine: &Self| {
            (kind == Kind::Pod)
                .then(|| engine.scheduler.snapshot().find_pod(&key.namespace, &key.name))?
        };
        let former_pod = find_pod(self);
        let had_node = former_pod
            .is_some_and(|pod| self.scheduler.snapshot().pods[pod].standing.node().is_some());
        let mut shown = None;
        match content {
            Content::Object(object, extra) => {
                self.mirror.put(self.scheduler.snapshot_mut(), &key, object);
                match extra {
                    Extra::None => {}
                    Extra::Json(json) => self.mirror.keep(kind, key.clone(), json),
                    Extra::Pod(condition, _) => shown = condition.map(|own| *own),
                }
            }
            Content::Unreadable(what) => self.set_aside(kind, &key, what),
            Content::Gone
            | Content::Conf(..)
            | Content::Plugin(_)
            | Content::Sighting(_)
            | Content::Glimpse(_) => self.mirror.remove(self.scheduler.snapshot_mut(), kind, &key),
        }
        self.provisioning.observe(self.scheduler.snapshot(), kind, &key);
        if let Some(reporter) = &mut self.reporter {
            reporter.observe(self.scheduler.snapshot(), kind, &key, now);
        }
        if let Some(pod) = former_pod.or_else(|| find_pod(self)) {
            if !had_node {
                self.binder.note_stranger(self.scheduler.snapshot(), pod);
            }
            if self.binder.observe(self.scheduler.snapshot_mut(), pod) {
                self.announce_bind(pod, key);
            }
            self.status.observe_pod(self.scheduler.snapshot(), pod, shown, now);
        } else if kind == Kind::Queue {
            self.status.observe_queues();
        } else if kind == Kind::PodGroup
            && let Some(job) = self.scheduler.snapshot().find_job(&key.namespace, &key.name)
        {
            self.status.stir(self.scheduler.snapshot(), job, now);
        }
    }

    fn set_aside(&mut self, kind: Kind, key: &Key, what: Unreadable) {
        if self.mirror.unreadable(kind, key) != Some(&what.error) {
            let message = format!("the scheduler cannot read it: {}", what.error);
            tracing::warn!(kind = Resource::of(kind).name, name = %key, "{message}");
            if self.role == Role::Leader && !self.is_dry_run {
                let (key, uid, reason) = (key.clone(), what.uid.clone(), "Unreadable");
                self.events.record(Event { kind, key, uid, is_warning: true, reason, message });
            }
        }
        self.mirror.set_aside(self.scheduler.snapshot_mut(), kind, key, what);
    }

    fn announce_bind(&mut self, pod: PodId, key: Key) {
        let pod = &self.scheduler.snapshot().pods[pod];
        let (uid, node) = (pod.object.meta.uid.clone(), pod.object.node.as_deref().unwrap_or(""));
        tracing::debug!(pod = %key, node, "bound");
        self.metrics.bound(pod);
        let (reason, message) = ("Scheduled", format!("Successfully assigned {key} to {node}"));
        self.events.record(Event { kind: Kind::Pod, key, uid, is_warning: false, reason, message });
    }
}
