//! Keeps pod conditions, PodGroup status and Queue status true, writing only what has changed.

mod causes;
mod condition;
mod groups;
mod pods;
mod queues;
mod reviews;

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use serde_json::Value;

pub use causes::{causes_of, lone_pod_cause};
pub use condition::Condition;

use super::api::{Failure, body};
use super::events::{Event, Events};
use super::mirror::{Document, Mirror};
use super::outbox::{Call, Purpose, Write};
use super::reports::Reporter;
use super::sources::Key;
use crate::actions::{Scheduler, Waiting};
use crate::ingest::objects::Kind;
use crate::snapshot::{JobId, PodId, Snapshot, Standing};
use condition::Difference;
use groups::{Groups, echo};
use pods::Pods;
use queues::Queues;
use reviews::{Reviews, Subject};

/// The pause before a write that failed is considered again.
const RETRY: Duration = Duration::from_secs(2);

/// A write of status, with what is to be said once it has succeeded.
pub enum StatusWrite {
    Pod(PodId, Arc<Condition>, Event),
    Group(Key, Option<Event>),
    Queue(Key),
    NewQueue(Key),
}

pub struct Status {
    reviews: Reviews,
    pods: Pods,
    groups: Groups,
    queues: Queues,
    /// Log what would be written, and queue nothing.
    is_dry_run: bool,
    /// No other controller tells a Job why it is not admitted.
    tells_jobs: bool,
}

impl Status {
    pub fn new(default_queue: &str, is_dry_run: bool, tells_jobs: bool) -> Self {
        Self {
            reviews: Reviews::default(),
            pods: Pods::default(),
            groups: Groups::default(),
            queues: Queues::new(default_queue),
            is_dry_run,
            tells_jobs,
        }
    }

    /// Notes that what a job and its pods should show may have changed.
    pub fn stir(&mut self, snapshot: &Snapshot, job: JobId, now: Instant) {
        self.reviews.stir(snapshot, Subject::Job(job), now);
        self.groups.hurry(snapshot, job);
    }

    /// Takes in a change of the pod with this id, and the condition that it now shows.
    pub fn observe_pod(
        &mut self,
        snapshot: &Snapshot,
        id: PodId,
        shown: Option<Condition>,
        now: Instant,
    ) {
        self.pods.observe(snapshot, id, shown);
        self.reviews.stir_pod(snapshot, id, now);
    }

    /// Notes that a Queue has changed.
    pub fn observe_queues(&mut self) {
        self.queues.stir();
    }

    /// Withdraws whatever was to be said of a pod that now has a node.
    pub fn placed(&mut self, pod: PodId) {
        self.pods.withdraw(pod);
    }

    pub fn bind_failed(&mut self, snapshot: &Snapshot, pod: PodId, failure: &Failure) {
        let node = snapshot.pods[pod].standing.node().map(|node| &snapshot.nodes.table[node].name);
        let message = format!("failed to bind to node {}: {failure}", node.map_or("", |name| name));
        self.pods.want(
            snapshot,
            pod,
            &Arc::new(Condition::unscheduled("SchedulerError", &message)),
            true,
        );
    }

    /// When [`Self::review`] has something to do.
    pub fn review_due(&self, snapshot: &Snapshot, now: Instant) -> Option<Instant> {
        self.reviews.due().into_iter().chain(self.queues.review_due(snapshot, now)).min()
    }

    /// Works out what should be written, for a short while. `reporter` is told each job's cause.
    pub fn review(
        &mut self,
        scheduler: &mut Scheduler,
        mirror: &mut Mirror,
        mut reporter: Option<&mut Reporter>,
        now: Instant,
    ) {
        self.queues.review(scheduler.snapshot(), mirror, now);
        while let Some(subject) = self.reviews.pop(scheduler.snapshot(), now) {
            match subject {
                Subject::Job(job) => {
                    let causes = causes_of(scheduler, mirror, job);
                    let snapshot = scheduler.snapshot();
                    if let Some(reporter) = &mut reporter {
                        reporter.observe_standing(&snapshot.jobs[job], causes.first(), now);
                    }
                    self.review_job(snapshot, mirror, job, &causes, now);
                }
                Subject::Pod(pod) => self.review_lone_pod(scheduler.snapshot(), pod),
            }
        }
    }

    fn review_job(
        &mut self,
        snapshot: &Snapshot,
        mirror: &mut Mirror,
        job: JobId,
        causes: &[Waiting],
        now: Instant,
    ) {
        if self.is_dry_run {
            let (entry, cause) = (&snapshot.jobs[job], causes.first());
            if let Some(cause) =
                cause.filter(|cause| self.reviews.is_new_cause(job, entry.serial, cause))
            {
                let job = Key::new(&entry.namespace, &entry.name);
                tracing::info!(%job, reason = cause.reason, cause = cause.message, "would wait");
            }
            return;
        }
        let may_reword = self.reviews.may_reword(job, now);
        let mut found = self.groups.want(snapshot, mirror, job, causes.first(), may_reword);
        self.groups.hurry(snapshot, job);
        for cause in causes {
            let condition = Arc::new(Condition::unscheduled(&cause.reason, &cause.full_message()));
            // The API server keeps the condition of a gated pod.
            let is_pending = |pod: &&PodId| snapshot.pods[**pod].standing == Standing::Pending;
            for &pod in cause.pods.iter().filter(is_pending) {
                found.note(self.pods.want(snapshot, pod, &condition, may_reword));
            }
        }
        self.reviews.close(snapshot, job, found, may_reword, now);
    }

    fn review_lone_pod(&mut self, snapshot: &Snapshot, id: PodId) {
        let pod = &snapshot.pods[id];
        if pod.job.is_none() && pod.standing == Standing::Pending && !self.is_dry_run {
            let Waiting { reason, message, .. } = lone_pod_cause();
            self.pods.want(
                snapshot,
                id,
                &Arc::new(Condition::unscheduled(&reason, &message)),
                true,
            );
        }
    }

    /// When [`Self::next_admission`] may have a write.
    pub fn admission_due(&self, now: Instant) -> Option<Instant> {
        self.groups.has_urgent().then_some(now).or(self.queues.creation_due())
    }

    pub fn next_admission(
        &mut self,
        snapshot: &Snapshot,
        mirror: &mut Mirror,
        now: Instant,
    ) -> Option<Write> {
        (self.queues.next_creation(snapshot, now))
            .or_else(|| self.groups.next_urgent(snapshot, mirror))
    }

    pub fn has_next(&self) -> bool {
        self.groups.has_next() || self.queues.has_next() || self.pods.has_next()
    }

    /// Objects are fewer the more they stand for, so those go first.
    pub fn next(&mut self, snapshot: &Snapshot, mirror: &mut Mirror) -> Option<Write> {
        (self.queues.next(mirror))
            .or_else(|| self.groups.next(snapshot, mirror))
            .or_else(|| self.pods.next(snapshot))
    }

    pub fn written(
        &mut self,
        (snapshot, mirror, events): (&Snapshot, &mut Mirror, &mut Events),
        write: StatusWrite,
        result: Result<Bytes, Failure>,
        now: Instant,
    ) {
        match write {
            StatusWrite::Pod(pod, condition, event) => match result {
                Ok(json) if json.is_empty() => {}
                Ok(_) => {
                    self.pods.written(snapshot, pod, &event.uid, &condition);
                    events.record(event);
                }
                Err(_) => self.reviews.stir_pod(snapshot, pod, now + RETRY),
            },
            StatusWrite::Group(key, event) => {
                let job = snapshot.find_job(&key.namespace, &key.name);
                match (&result, job) {
                    (Ok(_), _) => {
                        let of_job = job.zip(event.as_ref()).filter(|_| self.tells_jobs);
                        let of_job = of_job.and_then(|(id, own)| echo(&snapshot.jobs[id], own));
                        event.into_iter().for_each(|event| events.record(event));
                        of_job.into_iter().for_each(|event| events.record(event));
                    }
                    (Err(_), Some(job)) => {
                        self.reviews.stir(snapshot, Subject::Job(job), now + RETRY)
                    }
                    (Err(_), None) => {}
                }
                renew(mirror.document(Kind::PodGroup, &key), result);
            }
            StatusWrite::Queue(key) => {
                if result.is_err() {
                    self.queues.retry_at(now + RETRY);
                }
                renew(mirror.document(Kind::Queue, &key), result);
            }
            StatusWrite::NewQueue(key) => self.queues.created(key, result, now + RETRY),
        }
    }
}

/// An update of a whole object, made from its document; `None` while that is out of date.
fn update(
    document: &mut Document,
    path: String,
    purpose: StatusWrite,
    edit: impl FnOnce(&mut serde_json::Map<String, Value>),
) -> Option<Write> {
    if std::mem::replace(&mut document.is_spent, true) {
        return None;
    }
    let mut object: Value = serde_json::from_slice(&document.json).ok()?;
    let mut status = object["status"].as_object().cloned().unwrap_or_default();
    edit(&mut status);
    object["status"] = status.into();
    Some(Write { purpose: Purpose::Status(purpose), call: Call::Put(path, body(&object)) })
}

/// Makes a document fit for the next write, unless the watch already has.
fn renew(document: Option<&mut Document>, result: Result<Bytes, Failure>) {
    if let Some(document) = document.filter(|document| document.is_spent) {
        document.is_spent = false;
        if let Ok(json) = result {
            // The reply shares the connection's whole buffer.
            document.json = Bytes::copy_from_slice(&json);
        }
    }
}

/// The kinds of difference that a review has found.
#[derive(Clone, Copy, Default)]
struct Found {
    any: bool,
    wording: bool,
}

impl Found {
    fn note(&mut self, difference: Difference) {
        self.any |= difference != Difference::None;
        self.wording |= difference == Difference::Wording;
    }
}
