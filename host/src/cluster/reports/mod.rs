//! Drives the job reports in a cluster. All but the noting of a change is done in short slices,
//! when the engine has nothing more urgent.

mod agenda;
mod feeds;
mod log;
mod publisher;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

pub use feeds::{Feed, Glimpse};
pub use publisher::Errand;

use super::api::Failure;
use super::outbox::Write;
use super::sources::Key;
use super::status::Status;
use crate::actions::Waiting;
use crate::ingest::job_object::{JobKind, JobObject};
use crate::ingest::objects::Kind;
use crate::reports::{JobEvent, Listener, Reports, Subject};
use crate::snapshot::{JobEntry, JobId, PodId, Snapshot};
use log::{EventLog, LogFolder};
use publisher::Publisher;

/// Changes gather for this long, so that a gang's start is one write and not one for each pod.
const BATCH_TIME: Duration = Duration::from_millis(500);
/// How many jobs are read or reviewed in one go.
const SLICE: usize = 64;

/// How to publish the job reports.
#[derive(Clone, Debug)]
pub struct ReportOptions {
    /// Where the job event log goes, if anywhere.
    pub log_folder: Option<PathBuf>,
}

/// Something that was there before this replica began to report.
enum Chore {
    Restore(Subject),
    Job(JobKind, Key),
    Group(JobId),
}

enum Stage {
    /// It does not lead, or has not yet listed its feeds.
    Waiting,
    /// The last chore comes first.
    Reading(Vec<Chore>),
    /// No job has been reported until all have been reviewed once.
    FirstReview,
    Reporting,
}

pub struct Reporter {
    reports: Reports,
    publisher: Publisher,
    log: EventLog,
    jobs: HashMap<(JobKind, Key), JobObject>,
    lagging: HashSet<Feed>,
    stage: Stage,
    /// When the changes that have gathered are reviewed.
    batch_end: Option<Instant>,
}

impl Reporter {
    /// A log that cannot be written stops neither scheduling nor the other reports.
    pub fn start(options: &ReportOptions) -> std::io::Result<Self> {
        let folder = options.log_folder.as_ref().and_then(|folder| {
            let warn = |error: &_| {
                tracing::warn!("there will be no job event log: --job-log-dir {folder:?}: {error}");
            };
            LogFolder::open(folder).inspect_err(warn).ok()
        });
        Ok(Self {
            reports: Reports::default(),
            publisher: Publisher::default(),
            log: EventLog::start(folder)?,
            jobs: HashMap::default(),
            lagging: Feed::ALL.into_iter().collect(),
            stage: Stage::Waiting,
            batch_end: None,
        })
    }

    pub fn set_current(&mut self, feed: Feed, is_current: bool) {
        _ = if is_current { self.lagging.remove(&feed) } else { self.lagging.insert(feed) };
    }

    fn has_begun(&self) -> bool {
        !matches!(self.stage, Stage::Waiting)
    }

    /// Takes in a change of a feed. With no glimpse, the object is gone.
    pub fn sight(&mut self, feed: Feed, key: Key, glimpse: Option<Glimpse>, now: Instant) {
        let (stored, object) = match glimpse {
            Some(Glimpse::Published(stored)) => (Some(stored), None),
            Some(Glimpse::Job(object)) => (None, Some(object)),
            None => (None, None),
        };
        let Feed::Jobs(kind) = feed else {
            let touched = self.publisher.observe(key, stored);
            if self.has_begun() {
                touched.into_iter().for_each(|subject| self.publisher.echo(subject));
            }
            return;
        };
        let key = (kind, key);
        let uid = object.as_ref().map(|object| &object.meta.uid);
        if let Some(old) = self.jobs.remove(&key).filter(|old| Some(&old.meta.uid) != uid) {
            self.reports.forget_job(&old.meta);
        }
        if let Some(object) = object {
            if self.has_begun() {
                self.reports.observe_job(&object, Timestamp::now());
            }
            self.jobs.insert(key, object);
        }
        self.note_change(now);
    }

    /// Takes in a change that the snapshot already shows.
    pub fn observe(&mut self, snapshot: &Snapshot, kind: Kind, key: &Key, now: Instant) {
        let Key { namespace, name } = key;
        match kind {
            _ if !self.has_begun() => {}
            Kind::Pod => match snapshot.find_pod(namespace, name) {
                Some(pod) => {
                    self.observe_pod(snapshot, pod);
                    let agenda = &mut self.publisher.agenda;
                    if agenda.has_arrears()
                        && let Some(subject) = self.reports.summary_of_pod(namespace, name)
                    {
                        agenda.hurry(subject);
                    }
                }
                None => self.reports.forget_pod(namespace, name, Timestamp::now()),
            },
            Kind::PodGroup => match snapshot.find_job(namespace, name).map(|id| &snapshot.jobs[id])
            {
                Some(job) if job.group.is_some() => self.observe_group(snapshot, job, false),
                _ => self.reports.forget_group(namespace, name),
            },
            // Its annotations have the addresses of its chips.
            Kind::Node => {
                let node = snapshot.nodes.find(name).map(|id| &snapshot.nodes.table[id]);
                let has_chips = |pod: &&PodId| snapshot.pods[**pod].object.spec.ascend_chips() > 0;
                for pod in node.iter().flat_map(|node| &node.pods).filter(has_chips) {
                    self.observe_pod(snapshot, *pod);
                }
            }
            _ => {}
        }
        self.note_change(now);
    }

    /// Takes in the first cause for which a job waits, if it does.
    pub fn observe_standing(&mut self, job: &JobEntry, cause: Option<&Waiting>, now: Instant) {
        self.reports.observe_standing(job, cause);
        self.note_change(now);
    }

    fn observe_pod(&mut self, snapshot: &Snapshot, id: PodId) {
        let pod = &snapshot.pods[id].object;
        let node = pod.node.as_ref().and_then(|name| snapshot.nodes.object_named(name));
        self.reports.observe_pod(pod, node, Timestamp::now());
    }

    fn observe_group(&mut self, snapshot: &Snapshot, job: &JobEntry, is_first_look: bool) {
        let has_moved = job.group.as_ref().is_some_and(|group| {
            self.reports.observe_group(&group.meta, group.min_member, Timestamp::now())
        });
        if has_moved || is_first_look {
            job.pods.iter().for_each(|pod| self.observe_pod(snapshot, *pod));
        }
    }

    fn note_change(&mut self, now: Instant) {
        if self.reports.is_stirred() {
            self.batch_end.get_or_insert(now + BATCH_TIME);
        }
    }

    /// When [`Self::work`] has something to do.
    pub fn work_due(&self, now: Instant) -> Option<Instant> {
        let expiry = self.reports.next_expiry().and_then(|time| {
            now.checked_add(time.duration_since(Timestamp::now()).try_into().unwrap_or_default())
        });
        match self.stage {
            _ if !self.lagging.is_empty() => None,
            Stage::Reporting => self.batch_end.into_iter().chain(expiry).min(),
            _ => Some(now),
        }
    }

    /// Does one slice of work. `status` is asked to say why the jobs that were there wait.
    pub fn work(&mut self, snapshot: &Snapshot, status: &mut Status, now: Instant) {
        match &mut self.stage {
            Stage::Waiting => self.begin(snapshot),
            Stage::Reading(chores) if chores.is_empty() => self.stage = Stage::FirstReview,
            Stage::Reading(chores) => {
                for chore in chores.split_off(chores.len().saturating_sub(SLICE)).into_iter().rev()
                {
                    self.read(snapshot, status, chore, now);
                }
            }
            Stage::FirstReview | Stage::Reporting => {
                let listener = &mut (&mut self.publisher, &self.log);
                self.reports.review(Timestamp::now(), SLICE, listener);
                self.batch_end = self.reports.is_stirred().then_some(now);
                if self.batch_end.is_none() && matches!(self.stage, Stage::FirstReview) {
                    self.publisher.agenda.defer_summaries();
                    self.stage = Stage::Reporting;
                }
            }
        }
    }

    fn begin(&mut self, snapshot: &Snapshot) {
        for subject in [Subject::Statistic, Subject::Exceptions] {
            self.restore(&subject);
            self.publisher.stir(subject);
        }
        let groups = snapshot.jobs.iter().map(|(id, _)| Chore::Group(id));
        let jobs = self.jobs.keys().map(|(kind, key)| Chore::Job(*kind, key.clone()));
        let summaries = self.publisher.subjects().filter(|subject| subject.is_summary());
        let chores = groups.chain(jobs).chain(summaries.cloned().map(Chore::Restore));
        self.stage = Stage::Reading(chores.collect());
    }

    fn restore(&mut self, subject: &Subject) {
        let parts: Vec<_> = self.publisher.parts(subject).iter().map(|(_, own)| &own.map).collect();
        self.reports.restore(subject, &parts, Timestamp::now());
    }

    fn read(&mut self, snapshot: &Snapshot, status: &mut Status, chore: Chore, now: Instant) {
        match chore {
            Chore::Restore(subject) => self.restore(&subject),
            Chore::Job(kind, key) => {
                if let Some(object) = self.jobs.get(&(kind, key)) {
                    self.reports.observe_job(object, Timestamp::now());
                }
            }
            Chore::Group(id) => {
                if let Some(job) = snapshot.jobs.get(id) {
                    self.observe_group(snapshot, job, true);
                    status.stir(snapshot, id, now);
                }
            }
        }
    }

    /// Notes that a bind is under way.
    pub fn give_way(&mut self, now: Instant) {
        self.publisher.agenda.note_bind(now);
    }

    /// When [`Self::next_write`] may have a write.
    pub fn write_due(&self, now: Instant) -> Option<Instant> {
        let may_write = matches!(self.stage, Stage::Reporting) && self.lagging.is_empty();
        self.publisher.due(now).filter(|_| may_write)
    }

    pub fn next_write(&mut self, now: Instant) -> Option<Write> {
        self.publisher.next(&self.reports, now)
    }

    pub fn answered(&mut self, errand: Errand, failure: Option<&Failure>, now: Instant) {
        self.publisher.answered(errand, failure, now);
    }
}

impl Listener for (&mut Publisher, &EventLog) {
    fn changed(&mut self, subject: Subject) {
        self.0.stir(subject);
    }

    fn logged(&mut self, event: &JobEvent) {
        self.1.record(event);
    }
}
