//! Carries out evictions, and keeps `nominatedNodeName` true.
//!
//! A job's nominations are sent before its evictions, so that the room stays its own if the process
//! dies in between.

mod nominations;
mod removal;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::StatusCode;
use serde_json::{Value, json};

use super::api::{Failure, body};
use super::events::Events;
use super::outbox::{Call, Purpose, Write};
use super::sources::{Key, Resource};
use crate::actions::{Eviction, Scheduler};
use crate::ingest::objects::{Kind, Text};
use crate::snapshot::{JobId, PodId, Snapshot, Standing};
use nominations::Nominations;
use removal::{Plan, Removal};

const LONGEST_REST: Duration = Duration::from_secs(10);

/// A pod, in a form that outlives its id.
#[derive(Clone)]
pub struct Target {
    key: Key,
    uid: Text,
}

impl Target {
    fn of(snapshot: &Snapshot, pod: PodId) -> Self {
        let meta = &snapshot.pods[pod].object.meta;
        Self { key: Key::of(meta), uid: meta.uid.clone() }
    }

    fn find(&self, snapshot: &Snapshot) -> Option<PodId> {
        snapshot
            .find_pod(&self.key.namespace, &self.key.name)
            .filter(|pod| snapshot.pods[*pod].object.meta.uid == self.uid)
    }

    fn path(&self) -> String {
        Resource::of(Kind::Pod).path(&self.key)
    }
}

/// A request that is waiting, or under way.
pub enum Errand {
    Nominate(Target),
    /// Learns whether RBAC allows the Eviction API.
    AskAccess,
    Mark(Removal),
    Remove(Removal),
}

impl Errand {
    fn by(self, call: Call) -> Write {
        Write { purpose: Purpose::Evict(self), call }
    }
}

#[derive(Default)]
pub struct Evictor {
    nominations: Nominations,
    removals: VecDeque<Removal>,
    resting: BTreeMap<Instant, Vec<Errand>>,
    /// Requests that must be answered before a victim is touched.
    preparing: usize,
    /// `None` until the server has been asked.
    may_evict: Option<bool>,
}

impl Evictor {
    pub fn add(&mut self, snapshot: &Snapshot, eviction: &Eviction) {
        self.review_nominations(snapshot, eviction.asker);
        let plan = Arc::new(Plan::new(snapshot, eviction));
        let gangs = eviction.victims.iter();
        self.removals.extend(gangs.filter_map(|gang| Removal::of_gang(snapshot, &plan, gang)));
    }

    /// Queues a write for each pending pod of a job that shows another nomination than it has.
    pub fn review_nominations(&mut self, snapshot: &Snapshot, job: JobId) {
        for &pod in snapshot.jobs.get(job).iter().flat_map(|job| &job.pending_pods) {
            self.nominations.review(snapshot, pod);
        }
    }

    /// When [`Self::next`] may have a write.
    pub fn due(&self, now: Instant) -> Option<Instant> {
        let is_ready =
            self.nominations.has_next() || (!self.removals.is_empty() && self.preparing == 0);
        is_ready.then_some(now).or(self.resting.keys().next().copied())
    }

    pub fn next(&mut self, scheduler: &mut Scheduler, now: Instant) -> Option<Write> {
        for errand in self.resting.extract_if(..=now, |_, _| true).flat_map(|(_, all)| all) {
            match errand {
                Errand::Nominate(pod) => self.nominations.retry(pod),
                Errand::Mark(removal) | Errand::Remove(removal) => {
                    self.removals.push_front(removal)
                }
                Errand::AskAccess => self.preparing -= 1,
            }
        }
        if let Some((pod, call)) = self.nominations.next() {
            self.preparing += 1;
            return Some(Errand::Nominate(pod).by(call));
        }
        while self.preparing == 0 && !self.removals.is_empty() {
            let Some(may_evict) = self.may_evict else {
                self.preparing += 1;
                return Some(Errand::AskAccess.by(ask_access()));
            };
            let removal = self.removals.pop_front()?;
            if removal.is_wanted(scheduler) {
                return Some(removal.into_write(may_evict));
            }
            removal.call_off(scheduler);
        }
        None
    }

    pub fn answered(
        &mut self,
        (scheduler, events): (&mut Scheduler, &mut Events),
        errand: Errand,
        result: Result<Bytes, Failure>,
        now: Instant,
    ) {
        let is_removal = matches!(errand, Errand::Remove(_));
        let result = match result {
            // The pod is gone, or another has its name.
            Err(failure) if failure.is(StatusCode::NOT_FOUND) => Ok(None),
            Err(failure) if failure.is(StatusCode::CONFLICT) && is_removal => Ok(None),
            result => result.map(Some),
        };
        match (errand, result) {
            (Errand::Nominate(pod), result) => {
                self.preparing -= 1;
                let snapshot = scheduler.snapshot();
                let is_pending = |id: &PodId| snapshot.pods[*id].standing == Standing::Pending;
                match (result, pod.find(snapshot).filter(is_pending)) {
                    (Err(failure), Some(_)) if failure.is(StatusCode::CONFLICT) => {
                        self.nominations.retry(pod)
                    }
                    (Err(_), Some(_)) => self.rest(now + LONGEST_REST, Errand::Nominate(pod)),
                    (_, waiting) => self.nominations.finish(snapshot, &pod, waiting),
                }
            }
            (Errand::AskAccess, Ok(review)) => {
                let review = review.and_then(|json| serde_json::from_slice::<Value>(&json).ok());
                self.may_evict =
                    Some(review.is_none_or(|review| review["status"]["allowed"] == true));
                self.preparing -= 1;
            }
            (Errand::AskAccess, Err(_)) => {
                self.rest(now + Duration::from_secs(1), Errand::AskAccess)
            }
            (Errand::Mark(mut removal), Ok(_)) => {
                removal.is_marked = true;
                self.removals.push_front(removal);
            }
            (Errand::Remove(removal), Ok(reply)) => {
                if reply.is_some() {
                    removal.announce(events);
                }
                self.removals.extend(removal.into_followers());
            }
            (Errand::Mark(mut removal) | Errand::Remove(mut removal), Err(failure)) => {
                self.may_evict.take_if(|_| failure.is(StatusCode::FORBIDDEN));
                match removal.failed(&failure, is_removal) {
                    Some(rest) => self.rest(now + rest, Errand::Remove(removal)),
                    None => removal.abandon_plan(scheduler, &failure),
                }
            }
        }
    }

    fn rest(&mut self, until: Instant, errand: Errand) {
        self.resting.entry(until).or_default().push(errand);
    }
}

fn ask_access() -> Call {
    let access = json!({"verb": "create", "resource": "pods", "subresource": "eviction"});
    let review = json!({
        "apiVersion": "authorization.k8s.io/v1",
        "kind": "SelfSubjectAccessReview",
        "spec": {"resourceAttributes": access},
    });
    let path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";
    Call::Post(path.into(), body(&review))
}
