//! Carries out evictions, and keeps `nominatedNodeName` true.
//!
//! A job's nominations are sent before its evictions, so that the room stays its own if the process
//! dies in between.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use bytes::Bytes;
use foldhash::HashMap;
use http::StatusCode;
use serde_json::{Value, json};

use super::api::{Failure, back_off};
use super::events::{Event, Events};
use super::outbox::{Call, Purpose, Write};
use super::sources::{Key, Resource};
use super::status::Condition;
use crate::actions::{Eviction, Scheduler};
use crate::ingest::conf::Action;
use crate::ingest::objects::{Kind, Text};
use crate::jobs::owning_job;
use crate::snapshot::{ClaimKind, JobId, PodId, Snapshot, Stamp, Standing};

const LONGEST_REST: Duration = Duration::from_secs(10);
/// After this many failures, about a quarter of a minute, an eviction counts as refused.
const MOST_FAILURES: u32 = 8;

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

/// One decision to evict.
struct Plan {
    asker: (JobId, Stamp),
    /// What each victim is told.
    message: String,
    is_abandoned: AtomicBool,
}

/// One victim, on its way.
pub struct Removal {
    plan: Arc<Plan>,
    victim: Target,
    /// The rest of its gang, which follows only once it has gone.
    followers: Vec<Target>,
    /// Its gang has lost a member, or may have, so it must go whatever becomes of the plan.
    is_committed: bool,
    /// It has the condition that tells its owner why it is deleted.
    is_marked: bool,
    failures: u32,
}

/// A request that is waiting, or under way.
pub enum Errand {
    /// Sets a pod's nomination to what [`Evictor::nominations`] has for it.
    Nominate(Target),
    /// Learns whether RBAC allows the Eviction API.
    AskAccess,
    Mark(Removal),
    Remove(Removal),
}

#[derive(Default)]
pub struct Evictor {
    /// By UID, the values that are being written. An empty one clears the field.
    nominations: HashMap<Text, Text>,
    nominees: VecDeque<Target>,
    removals: VecDeque<Removal>,
    resting: Vec<(Instant, Errand)>,
    /// Requests that must be answered before a victim is touched.
    preparing: usize,
    /// `None` until the server has been asked.
    may_evict: Option<bool>,
}

impl Evictor {
    pub fn add(&mut self, snapshot: &Snapshot, Eviction { asker, action, victims }: &Eviction) {
        self.review_nominations(snapshot, *asker);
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
        let plan = Arc::new(Plan {
            asker: (*asker, job.serial),
            message,
            is_abandoned: AtomicBool::new(false),
        });
        for gang in victims {
            let mut followers: Vec<Target> =
                gang.iter().map(|pod| Target::of(snapshot, *pod)).collect();
            self.removals.extend(
                followers.pop().map(|victim| Removal::new(&plan, victim, followers, false)),
            );
        }
    }

    /// Queues a write for each pending pod of a job that shows another nomination than it has.
    pub fn review_nominations(&mut self, snapshot: &Snapshot, job: JobId) {
        for &id in snapshot.jobs.get(job).iter().flat_map(|job| &job.pending_pods) {
            let pod = &snapshot.pods[id];
            let claim = pod.claim.filter(|claim| claim.kind == ClaimKind::Nominated);
            let wanted = claim.map_or("", |claim| &snapshot.nodes.table[claim.node].name);
            let (uid, shown) =
                (&pod.object.meta.uid, pod.object.nominated.as_deref().unwrap_or(""));
            // While a write is under way, the change that it makes brings the job here again.
            if wanted != shown && !self.nominations.contains_key(uid) {
                self.nominations.insert(uid.clone(), wanted.into());
                self.nominees.push_back(Target::of(snapshot, id));
            }
        }
    }

    /// When [`Self::next`] may have a write.
    pub fn due(&self, now: Instant) -> Option<Instant> {
        let is_ready =
            !self.nominees.is_empty() || (!self.removals.is_empty() && self.preparing == 0);
        is_ready.then_some(now).or(self.resting.iter().map(|(until, _)| *until).min())
    }

    pub fn next(&mut self, scheduler: &mut Scheduler, now: Instant) -> Option<Write> {
        for (_, errand) in self.resting.extract_if(.., |(until, _)| *until <= now) {
            match errand {
                Errand::Nominate(pod) => self.nominees.push_back(pod),
                Errand::Mark(removal) | Errand::Remove(removal) => {
                    self.removals.push_front(removal)
                }
                Errand::AskAccess => self.preparing -= 1,
            }
        }
        if let Some(pod) = self.nominees.pop_front() {
            self.preparing += 1;
            return Some(nominate(
                self.nominations.get(&pod.uid).cloned().unwrap_or_default(),
                pod,
            ));
        }
        while self.preparing == 0 && !self.removals.is_empty() {
            let Some(may_evict) = self.may_evict else {
                self.preparing += 1;
                return Some(ask_access());
            };
            let removal = self.removals.pop_front()?;
            if removal.is_committed || removal.plan.is_wanted(scheduler) {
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
        let result = match result {
            // The pod is gone, or another has its name.
            Err(failure) if failure.is(StatusCode::NOT_FOUND) => Ok(None),
            Err(failure)
                if failure.is(StatusCode::CONFLICT) && matches!(errand, Errand::Remove(_)) =>
            {
                Ok(None)
            }
            result => result.map(Some),
        };
        match (errand, result) {
            (Errand::Nominate(pod), result) => {
                self.preparing -= 1;
                let waits = pod
                    .find(scheduler.snapshot())
                    .filter(|id| scheduler.snapshot().pods[*id].standing == Standing::Pending);
                match (result, waits) {
                    (Err(failure), Some(_)) if failure.is(StatusCode::CONFLICT) => {
                        self.nominees.push_back(pod)
                    }
                    (Err(_), Some(_)) => {
                        self.resting.push((now + LONGEST_REST, Errand::Nominate(pod)))
                    }
                    (_, waits) => {
                        let written = self.nominations.remove(&pod.uid);
                        let snapshot = scheduler.snapshot();
                        // The watch was quicker than this answer, and the claim may have changed since.
                        let seen = waits.map(|id| &snapshot.pods[id]).filter(|pod| {
                            pod.object.nominated.clone().unwrap_or_default()
                                == written.unwrap_or_default()
                        });
                        seen.and_then(|pod| pod.job)
                            .into_iter()
                            .for_each(|job| self.review_nominations(snapshot, job));
                    }
                }
            }
            (Errand::AskAccess, Ok(review)) => {
                let review = review.and_then(|json| serde_json::from_slice::<Value>(&json).ok());
                self.may_evict =
                    Some(review.is_none_or(|review| review["status"]["allowed"] == true));
                self.preparing -= 1;
            }
            (Errand::AskAccess, Err(_)) => {
                self.resting.push((now + Duration::from_secs(1), Errand::AskAccess))
            }
            (Errand::Mark(removal), Ok(_)) => {
                self.removals.push_front(Removal { is_marked: true, ..removal })
            }
            (Errand::Remove(Removal { plan, victim, followers, .. }), Ok(reply)) => {
                if reply.is_some() {
                    tracing::info!(pod = %victim.key, "{}", plan.message);
                    let (Target { key, uid }, message) = (victim, plan.message.clone());
                    events.record(Event {
                        kind: Kind::Pod,
                        key,
                        uid,
                        is_warning: true,
                        reason: "Evict",
                        message,
                    });
                }
                self.removals.extend(
                    followers
                        .into_iter()
                        .map(|victim| Removal::new(&plan, victim, Vec::new(), true)),
                );
            }
            (Errand::Mark(removal) | Errand::Remove(removal), Err(failure)) => {
                self.failed(scheduler, removal, &failure, now)
            }
        }
    }

    fn failed(
        &mut self,
        scheduler: &mut Scheduler,
        mut removal: Removal,
        failure: &Failure,
        now: Instant,
    ) {
        let may_pass = |code: StatusCode| {
            code.is_server_error()
                || [StatusCode::TOO_MANY_REQUESTS, StatusCode::CONFLICT].contains(&code)
        };
        removal.failures += 1;
        removal.is_committed |= matches!(failure, Failure::Silence(_));
        if failure.is(StatusCode::FORBIDDEN) {
            self.may_evict = None;
        }
        let is_refused = failure.is_budget()
            || removal.failures > MOST_FAILURES
            || failure.code().is_some_and(|code| !may_pass(code));
        if is_refused && !removal.is_committed {
            if removal.plan.is_wanted(scheduler) {
                scheduler.abandon_eviction(
                    removal.plan.asker.0,
                    &format!("{}: {failure}", removal.victim.key),
                );
            }
            removal.plan.is_abandoned.store(true, Ordering::Relaxed);
            return removal.call_off(scheduler);
        }
        let rest = failure.retry_after().unwrap_or(back_off(removal.failures, LONGEST_REST));
        self.resting.push((now + rest, Errand::Remove(removal)));
    }
}

impl Plan {
    fn is_wanted(&self, scheduler: &Scheduler) -> bool {
        let (job, serial) = self.asker;
        !self.is_abandoned.load(Ordering::Relaxed)
            && scheduler.snapshot().jobs.get(job).is_some_and(|entry| entry.serial == serial)
            && scheduler.is_nominated(job)
    }
}

impl Removal {
    fn new(plan: &Arc<Plan>, victim: Target, followers: Vec<Target>, is_committed: bool) -> Self {
        Self {
            plan: Arc::clone(plan),
            victim,
            followers,
            is_committed,
            is_marked: false,
            failures: 0,
        }
    }

    fn call_off(self, scheduler: &mut Scheduler) {
        for pod in self.followers.iter().chain([&self.victim]) {
            if let Some(id) = pod.find(scheduler.snapshot()) {
                scheduler.snapshot_mut().set_evicted(id, false);
            }
        }
    }

    fn into_write(self, may_evict: bool) -> Write {
        let (path, Target { key, uid }) = (self.victim.path(), self.victim.clone());
        let options =
            json!({"apiVersion": "v1", "kind": "DeleteOptions", "preconditions": {"uid": uid}});
        let call = if may_evict {
            let metadata = json!({"name": key.name, "namespace": key.namespace});
            let body = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": metadata, "deleteOptions": options});
            Call::Post(path + "/eviction", body.to_string().into())
        } else if self.is_marked {
            Call::Delete(path, options.to_string().into())
        } else {
            let mark = Condition::new(
                "DisruptionTarget",
                "True",
                "PreemptionByScheduler",
                &self.plan.message,
            );
            let edit = move |pod: &mut Value| pod["metadata"]["uid"] == *uid && mark.set_on(pod);
            return Write {
                purpose: Purpose::Evict(Errand::Mark(self)),
                call: Call::EditStatus(path, Box::new(edit)),
            };
        };
        Write { purpose: Purpose::Evict(Errand::Remove(self)), call }
    }
}

fn nominate(node: Text, pod: Target) -> Write {
    let uid = pod.uid.clone();
    let edit = move |pod: &mut Value| {
        let waits = pod["metadata"]["uid"] == *uid && pod["spec"]["nodeName"].is_null();
        let shown = std::mem::replace(&mut pod["status"]["nominatedNodeName"], json!(node));
        waits && shown.as_str().unwrap_or("") != node
    };
    Write {
        call: Call::EditStatus(pod.path(), Box::new(edit)),
        purpose: Purpose::Evict(Errand::Nominate(pod)),
    }
}

fn ask_access() -> Write {
    let access = json!({"verb": "create", "resource": "pods", "subresource": "eviction"});
    let body = json!({"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectAccessReview", "spec": {"resourceAttributes": access}});
    let path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";
    Write {
        purpose: Purpose::Evict(Errand::AskAccess),
        call: Call::Post(path.into(), body.to_string().into()),
    }
}
