//! The status of PodGroups.

use serde::Deserialize;
use serde_json::{Map, Value};

use super::condition::{Condition, Difference};
use super::{Found, StatusWrite, update};
use crate::actions::Waiting;
use crate::cluster::backlog::Backlog;
use crate::cluster::change::status_of;
use crate::cluster::controllers::owner;
use crate::cluster::events::Event;
use crate::cluster::mirror::Mirror;
use crate::cluster::outbox::Write;
use crate::cluster::sources::{JOBS, Key, Names, Resource};
use crate::ingest::manifest::List;
use crate::ingest::objects::{GroupPhase, Kind, PodPhase, Text};
use crate::snapshot::{JobEntry, JobId, Snapshot, Stamp, Standing};

const UNSCHEDULABLE: &str = "Unschedulable";
const SCHEDULED: &str = "Scheduled";

/// The part of a PodGroup's status that the scheduler owns.
#[derive(Default, Deserialize)]
#[serde(default)]
struct GroupStatus {
    phase: Text,
    running: u32,
    succeeded: u32,
    failed: u32,
    conditions: List<Condition>,
}

/// The rest of a status is worked out when it is written, so that no old phase is.
struct Wanted {
    /// The job's, since its id may be reused.
    serial: Stamp,
    hold: Option<Condition>,
}

#[derive(Default)]
pub struct Groups {
    urgent: Backlog<JobId>,
    routine: Backlog<JobId, Wanted>,
}

impl Groups {
    /// A controller makes a job's pods only once its PodGroup shows that it is admitted.
    pub fn hurry(&mut self, snapshot: &Snapshot, id: JobId) {
        let is_awaited = |job: &JobEntry| {
            job.admitted
                && job.pods.len() < job.min_member().max(1) as usize
                && job.group.as_ref().is_some_and(|group| group.phase == GroupPhase::Pending)
        };
        if snapshot.jobs.get(id).is_some_and(is_awaited) {
            self.routine.remove(&id);
            self.urgent.push(id, ());
        }
    }

    pub fn want(
        &mut self,
        snapshot: &Snapshot,
        mirror: &mut Mirror,
        id: JobId,
        cause: Option<&Waiting>,
        may_reword: bool,
    ) -> Found {
        let (job, mut found) = (&snapshot.jobs[id], Found::default());
        let Some(document) = mirror.document(Kind::PodGroup, &key_of(job)) else { return found };
        // An admitted job without pods waits for its controller, which is no news.
        let cause = cause.filter(|_| !job.admitted || !job.pods.is_empty());
        let hold = cause.map(|cause| hold(job, cause));
        let wanted = GroupStatus::of(snapshot, job, hold.clone());
        let difference = wanted.difference(&status_of(&document.json));
        match difference {
            Difference::None => self.routine.remove(&id),
            Difference::Wording if !may_reword && !self.routine.contains(&id) => {}
            _ => self.routine.push(id, Wanted { serial: job.serial, hold }),
        }
        if cause.is_some() {
            found.note(difference);
        }
        found
    }

    pub fn has_urgent(&self) -> bool {
        !self.urgent.is_empty()
    }

    pub fn has_next(&self) -> bool {
        !self.routine.is_empty()
    }

    pub fn next_urgent(&mut self, snapshot: &Snapshot, mirror: &mut Mirror) -> Option<Write> {
        std::iter::from_fn(|| self.urgent.pop())
            .find_map(|(id, ())| write(snapshot, mirror, snapshot.jobs.get(id)?, None))
    }

    pub fn next(&mut self, snapshot: &Snapshot, mirror: &mut Mirror) -> Option<Write> {
        std::iter::from_fn(|| self.routine.pop()).find_map(|(id, Wanted { serial, hold })| {
            write(snapshot, mirror, snapshot.jobs.get(id).filter(|job| job.serial == serial)?, hold)
        })
    }
}

/// A PodGroup's warning, for the Job that owns it, if that has no pods to show the cause.
pub fn echo(job: &JobEntry, event: &Event) -> Option<Event<Names>> {
    let (uid, key) = owner(&job.group.as_ref()?.meta).filter(|_| job.pods.is_empty())?;
    let (is_warning, message) = (event.is_warning, event.message.clone());
    is_warning.then_some(Event {
        kind: JOBS,
        key,
        uid,
        is_warning,
        reason: "PodGroupPending",
        message,
    })
}

fn key_of(job: &JobEntry) -> Key {
    Key::new(&job.namespace, &job.name)
}

fn hold(job: &JobEntry, cause: &Waiting) -> Condition {
    let reason = if cause.reason == UNSCHEDULABLE { "NotEnoughResources" } else { &cause.reason };
    let message = match (job.counts.pending + job.counts.gated, job.pods.len()) {
        (0, _) => cause.full_message(),
        (held, all) => {
            format!("{held}/{all} tasks in gang unschedulable: {}", cause.full_message())
        }
    };
    Condition::new(UNSCHEDULABLE, "True", reason, &message)
}

fn write(
    snapshot: &Snapshot,
    mirror: &mut Mirror,
    job: &JobEntry,
    hold: Option<Condition>,
) -> Option<Write> {
    let key = key_of(job);
    let document = mirror.document(Kind::PodGroup, &key)?;
    let (wanted, shown) = (GroupStatus::of(snapshot, job, hold), status_of(&document.json));
    if wanted.difference(&shown) == Difference::None {
        return None;
    }
    let uid = job.group.as_ref()?.meta.uid.clone();
    let news = wanted.conditions.first().filter(|new| !shown.conditions.contains(new));
    let event = news.map(|condition| {
        let is_warning = condition.r#type == UNSCHEDULABLE;
        let (reason, message) = match is_warning {
            true => (UNSCHEDULABLE, condition.message.clone()),
            false => (SCHEDULED, "pod group is ready".into()),
        };
        Event { kind: Kind::PodGroup, key: key.clone(), uid, is_warning, reason, message }
    });
    let path = Resource::of(Kind::PodGroup).path(&key);
    update(document, path, StatusWrite::Group(key, event), |status| wanted.set_in(status))
}

fn is_own_type(r#type: &str) -> bool {
    matches!(r#type, UNSCHEDULABLE | SCHEDULED)
}

impl GroupStatus {
    fn of(snapshot: &Snapshot, job: &JobEntry, hold: Option<Condition>) -> Self {
        let (mut running, mut bound) = (0, job.counts.succeeded + job.counts.failed);
        for pod in job.pods.iter().map(|id| &snapshot.pods[*id]) {
            let is_placed = matches!(pod.standing, Standing::Placed(_));
            running += u32::from(is_placed && pod.object.phase == PodPhase::Running);
            bound += u32::from(pod.standing.node().is_some() && pod.object.node.is_some());
        }
        let ready =
            Condition::new(SCHEDULED, "True", "tasks in gang are ready to be scheduled", "");
        let is_broken = running > 0 && job.counts.pending > 0 && hold.is_some();
        let (phase, condition) = match job.phase() {
            GroupPhase::Pending => ("Pending", hold),
            GroupPhase::Inqueue | GroupPhase::Unknown if is_broken => ("Unknown", hold),
            GroupPhase::Inqueue | GroupPhase::Unknown => ("Inqueue", hold),
            // The snapshot counts a bind from the moment it is decided.
            GroupPhase::Running if bound < job.min_member().max(1) => ("Inqueue", None),
            GroupPhase::Running => ("Running", Some(ready)),
            GroupPhase::Completed => ("Completed", Some(ready)),
        };
        let (succeeded, failed) = (job.counts.succeeded, job.counts.failed);
        let conditions = List(condition.into_iter().collect());
        Self { phase: phase.into(), running, succeeded, failed, conditions }
    }

    fn difference(&self, shown: &Self) -> Difference {
        let facts = |own: &Self| (own.phase.clone(), own.running, own.succeeded, own.failed);
        let mut conditions = shown.conditions.iter().filter(|own| is_own_type(&own.r#type));
        let (first, second) = (conditions.next(), conditions.next());
        if facts(self) != facts(shown) || second.is_some() {
            return Difference::Substance;
        }
        Condition::difference(first, self.conditions.first())
    }

    fn set_in(&self, status: &mut Map<String, Value>) {
        let (listed, wanted) = (status.get("conditions"), self.conditions.first());
        let mut conditions = listed.and_then(Value::as_array).cloned().unwrap_or_default();
        conditions.retain(|entry| {
            let r#type = entry["type"].as_str().unwrap_or_default();
            !is_own_type(r#type) || wanted.is_some_and(|wanted| wanted.r#type == r#type)
        });
        wanted.into_iter().for_each(|wanted| _ = wanted.set_in(&mut conditions));
        status.insert("conditions".into(), conditions.into());
        status.insert("phase".into(), self.phase.as_str().into());
        let counts =
            [("running", self.running), ("succeeded", self.succeeded), ("failed", self.failed)];
        status.extend(counts.map(|(field, count)| (field.into(), count.into())));
    }
}
