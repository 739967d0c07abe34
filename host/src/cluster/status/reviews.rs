//! When to ask why a job waits. The answer costs a trial, and each new one costs writes.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use foldhash::HashMap;

use super::Found;
use crate::actions::Waiting;
use crate::snapshot::{JobId, PodId, Snapshot, Stamp, Standing};

/// From a change to its review, so that a state that passes at once is never written.
const DELAY: Duration = Duration::from_millis(250);
/// How often a review is put off because the job's pods are still arriving.
const MOST_DEFERRALS: u32 = 20;
/// After a job's text has changed, a mere change of wording waits this long.
const QUIET_TIME: Duration = Duration::from_secs(5);
/// The longest that reviews keep a cycle waiting, besides the one under way.
const SLICE: Duration = Duration::from_millis(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Subject {
    Job(JobId),
    /// A pod that names no PodGroup.
    Pod(PodId),
}

struct Appointment {
    at: Instant,
    /// The job's when this was made.
    revision: Stamp,
    deferrals: u32,
}

/// Ids are reused, which at worst moves a review by a few seconds.
#[derive(Default)]
pub struct Reviews {
    appointments: HashMap<Subject, Appointment>,
    order: BTreeSet<(Instant, Subject)>,
    /// Reviews take at most a fifth of the time.
    resting_until: Option<Instant>,
    reworded: HashMap<JobId, Instant>,
    /// The reasons that a dry run has logged, with each job's serial.
    logged: HashMap<JobId, (Stamp, String)>,
}

impl Reviews {
    pub fn stir(&mut self, snapshot: &Snapshot, subject: Subject, now: Instant) {
        self.appoint(snapshot, subject, now + DELAY, 0);
    }

    pub fn stir_pod(&mut self, snapshot: &Snapshot, id: PodId, now: Instant) {
        match snapshot.pods.get(id).map(|pod| (pod.job, pod.standing)) {
            Some((Some(job), _)) => self.stir(snapshot, Subject::Job(job), now),
            // A controller is about to give it a group, and a write would get in its way.
            Some((None, Standing::Pending)) => {
                self.stir(snapshot, Subject::Pod(id), now + 4 * DELAY)
            }
            _ => {}
        }
    }

    fn appoint(&mut self, snapshot: &Snapshot, subject: Subject, at: Instant, deferrals: u32) {
        if let Some(earlier) = self.appointments.get(&subject) {
            if earlier.at <= at {
                return;
            }
            self.order.remove(&(earlier.at, subject));
        }
        let revision = revision_if_waiting(snapshot, subject).unwrap_or(0);
        self.appointments.insert(subject, Appointment { at, revision, deferrals });
        self.order.insert((at, subject));
    }

    pub fn due(&self) -> Option<Instant> {
        self.order.first().map(|(at, _)| self.resting_until.unwrap_or(*at).max(*at))
    }

    /// The next subject that is due and still exists, while the slice that `began` lasts.
    pub fn pop(&mut self, snapshot: &Snapshot, began: Instant) -> Option<Subject> {
        while self.due()? <= began {
            let spent = began.elapsed();
            if spent > SLICE {
                self.resting_until = Some(began + 5 * spent);
                break;
            }
            let (_, subject) = self.order.pop_first()?;
            let Appointment { revision, deferrals, .. } = self.appointments.remove(&subject)?;
            let is_changing = revision_if_waiting(snapshot, subject).is_some_and(|r| r != revision);
            let exists = match subject {
                Subject::Job(job) => snapshot.jobs.get(job).is_some(),
                Subject::Pod(pod) => snapshot.pods.get(pod).is_some(),
            };
            if is_changing && deferrals < MOST_DEFERRALS {
                self.appoint(snapshot, subject, began + DELAY, deferrals + 1);
            } else if exists {
                return Some(subject);
            }
        }
        None
    }

    pub fn may_reword(&self, job: JobId, now: Instant) -> bool {
        self.reworded.get(&job).is_none_or(|at| *at + QUIET_TIME <= now)
    }

    /// Starts a quiet time, or comes back after one for the wording that it withheld.
    pub fn close(
        &mut self,
        snapshot: &Snapshot,
        job: JobId,
        found: Found,
        was_free: bool,
        now: Instant,
    ) {
        if was_free && found.any {
            self.reworded.insert(job, now);
        } else if let Some(&at) = self.reworded.get(&job).filter(|_| found.wording) {
            self.appoint(snapshot, Subject::Job(job), at + QUIET_TIME, MOST_DEFERRALS);
        }
    }

    pub fn is_new_cause(&mut self, job: JobId, serial: Stamp, cause: &Waiting) -> bool {
        let entry = (serial, cause.reason.clone());
        self.logged.insert(job, entry.clone()) != Some(entry)
    }
}

fn revision_if_waiting(snapshot: &Snapshot, subject: Subject) -> Option<Stamp> {
    let Subject::Job(job) = subject else { return None };
    snapshot.jobs.get(job).filter(|job| job.counts.pending > 0).map(|job| job.revision)
}
