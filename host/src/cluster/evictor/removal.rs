//! One victim on its way, and the plan that it goes for.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use http::StatusCode;
use serde_json::{Value, json};

use super::{Errand, LONGEST_REST, Target};
use crate::actions::{Eviction, Scheduler};
use crate::cluster::api::{Failure, back_off, body};
use crate::cluster::events::{Event, Events};
use crate::cluster::outbox::{Call, Write};
use crate::cluster::sources::Key;
use crate::cluster::status::Condition;
use crate::ingest::conf::Action;
use crate::ingest::objects::Kind;
use crate::jobs::owning_job;
use crate::snapshot::{JobId, PodId, Snapshot, Stamp};

/// After this many failures, about half a minute, an eviction counts as refused.
const MOST_FAILURES: u32 = 8;

/// One decision to evict.
pub struct Plan {
    asker: (JobId, Stamp),
    /// What each victim is told.
    message: String,
    is_abandoned: AtomicBool,
}

impl Plan {
    pub fn new(snapshot: &Snapshot, Eviction { asker, action, .. }: &Eviction) -> Self {
        let job = &snapshot.jobs[*asker];
        let owner = job.group.as_ref().and_then(|group| owning_job(&group.meta));
        let name = Key::new(&job.namespace, owner.map_or(&job.name, |(name, _)| name));
        let queue = job.queue.map_or("", |queue| &snapshot.queues.table[queue].name);
        let why = match action {
            Action::Preempt | Action::GangPreempt => format!(
                "it comes first in queue {queue}, with priority {}",
                snapshot.job_priority(*asker)
            ),
            _ => format!(
                "its queue, {queue}, is below its share, and this pod's queue is above its own"
            ),
        };
        let message = format!(
            "Pod is evicted, because of {}: job {name} needs the room; {why}",
            action.name()
        );
        Self { asker: (*asker, job.serial), message, is_abandoned: AtomicBool::new(false) }
    }

    fn is_wanted(&self, scheduler: &Scheduler) -> bool {
        let (job, serial) = self.asker;
        !self.is_abandoned.load(Ordering::Relaxed)
            && scheduler.snapshot().jobs.get(job).is_some_and(|entry| entry.serial == serial)
            && scheduler.is_nominated(job)
    }
}

pub struct Removal {
    plan: Arc<Plan>,
    victim: Target,
    /// The rest of its gang, which follows only once it has gone.
    followers: Vec<Target>,
    /// Its gang has lost a member, or may have, so it must go whatever becomes of the plan.
    is_committed: bool,
    /// It has the condition that tells its owner why it is deleted.
    pub is_marked: bool,
    failures: u32,
}

impl Removal {
    fn new(plan: &Arc<Plan>, victim: Target, followers: Vec<Target>, is_committed: bool) -> Self {
        let plan = Arc::clone(plan);
        Self { plan, victim, followers, is_committed, is_marked: false, failures: 0 }
    }

    /// That of the gang's first victim.
    pub fn of_gang(snapshot: &Snapshot, plan: &Arc<Plan>, gang: &[PodId]) -> Option<Self> {
        let mut followers: Vec<_> = gang.iter().map(|pod| Target::of(snapshot, *pod)).collect();
        Some(Self::new(plan, followers.pop()?, followers, false))
    }

    pub fn is_wanted(&self, scheduler: &Scheduler) -> bool {
        self.is_committed || self.plan.is_wanted(scheduler)
    }

    pub fn into_write(self, may_evict: bool) -> Write {
        let (path, Target { key, uid }) = (self.victim.path(), self.victim.clone());
        let options =
            json!({"apiVersion": "v1", "kind": "DeleteOptions", "preconditions": {"uid": uid}});
        if may_evict {
            let eviction = json!({
                "apiVersion": "policy/v1",
                "kind": "Eviction",
                "metadata": {"name": key.name, "namespace": key.namespace},
                "deleteOptions": options,
            });
            Errand::Remove(self).by(Call::Post(path + "/eviction", body(&eviction)))
        } else if self.is_marked {
            Errand::Remove(self).by(Call::Delete(path, body(&options)))
        } else {
            let message = &self.plan.message;
            let mark = Condition::new("DisruptionTarget", "True", "PreemptionByScheduler", message);
            let edit = move |pod: &mut Value| pod["metadata"]["uid"] == *uid && mark.set_on(pod);
            Errand::Mark(self).by(Call::EditStatus(path, Box::new(edit)))
        }
    }

    pub fn announce(&self, events: &mut Events) {
        let (Target { key, uid }, message) = (self.victim.clone(), self.plan.message.clone());
        tracing::info!(pod = %key, "{message}");
        let reason = "Evict";
        events.record(Event { kind: Kind::Pod, key, uid, is_warning: true, reason, message });
    }

    pub fn into_followers(self) -> impl Iterator<Item = Self> {
        let follow = move |victim| Self::new(&self.plan, victim, Vec::new(), true);
        self.followers.into_iter().map(follow)
    }

    /// The pause before the next try; `None` if it counts as refused. `would_remove` is false for a
    /// request that only marks the pod.
    pub fn failed(&mut self, failure: &Failure, would_remove: bool) -> Option<Duration> {
        let may_pass = |code: StatusCode| {
            code.is_server_error()
                || [StatusCode::TOO_MANY_REQUESTS, StatusCode::CONFLICT].contains(&code)
        };
        let is_unanswered = matches!(failure, Failure::Silence(_))
            || failure.is(StatusCode::BAD_GATEWAY)
            || failure.is(StatusCode::GATEWAY_TIMEOUT);
        self.failures += 1;
        self.is_committed |= would_remove && is_unanswered;
        let is_refused = failure.is_budget()
            || self.failures > MOST_FAILURES
            || failure.code().is_some_and(|code| !may_pass(code));
        (self.is_committed || !is_refused)
            .then(|| failure.retry_after().unwrap_or(back_off(self.failures, LONGEST_REST)))
    }

    pub fn abandon_plan(self, scheduler: &mut Scheduler, failure: &Failure) {
        if self.plan.is_wanted(scheduler) {
            let why = format!("{}: {failure}", self.victim.key);
            scheduler.abandon_eviction(self.plan.asker.0, &why);
        }
        self.plan.is_abandoned.store(true, Ordering::Relaxed);
        self.call_off(scheduler);
    }

    pub fn call_off(self, scheduler: &mut Scheduler) {
        for pod in self.followers.iter().chain([&self.victim]) {
            if let Some(id) = pod.find(scheduler.snapshot()) {
                scheduler.snapshot_mut().set_evicted(id, false);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gang_is_doomed_only_by_a_request_that_may_have_removed_a_member() {
        let (message, is_abandoned) = Default::default();
        let plan = Arc::new(Plan { asker: (JobId(0), 0), message, is_abandoned });
        let answer = |code| Failure::from_status(code, b"", None);
        for (failure, would_remove, is_doomed) in [
            (Failure::Silence(String::new()), true, true),
            (Failure::Silence(String::new()), false, false),
            (answer(StatusCode::GATEWAY_TIMEOUT), true, true),
            (answer(StatusCode::SERVICE_UNAVAILABLE), true, false),
            (Failure::Fenced, true, false),
        ] {
            let victim = Target { key: Key::default(), uid: "1".into() };
            let mut removal = Removal::new(&plan, victim, Vec::new(), false);
            assert!(removal.failed(&failure, would_remove).is_some());
            let goes_on = removal.failed(&answer(StatusCode::FORBIDDEN), true).is_some();
            assert_eq!(goes_on, is_doomed, "{failure}");
        }
    }
}
