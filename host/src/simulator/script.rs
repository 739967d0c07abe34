//! The input as a list of changes in time, whose order does not depend on the input's.

use foldhash::HashMap;
use jiff::{SignedDuration, Timestamp};
use rayon::prelude::*;

use crate::ingest::job::Job;
use crate::ingest::manifest::FieldError;
use crate::ingest::objects::{Kind, Object, PodSpec, Text};
use crate::ingest::timing::Timing;
use crate::jobs::after;

/// Time 0 when no object has a creation time: the start of 2025.
const DEFAULT_START: Timestamp = Timestamp::constant(1_735_689_600, 0);

/// When and how a pod ends.
#[derive(Clone, Copy)]
pub(super) struct Ending {
    pub run_for: Option<SignedDuration>,
    pub exit_code: Option<i32>,
}

impl Ending {
    fn of(timing: Timing) -> Self {
        Self { run_for: timing.run_for, exit_code: timing.exit_code }
    }

    /// Its own settings, and `other`'s where it has none.
    pub fn or(self, other: Self) -> Self {
        Self {
            run_for: self.run_for.or(other.run_for),
            exit_code: self.exit_code.or(other.exit_code),
        }
    }

    /// For each task: what its template says, else what the Job says.
    fn of_tasks(job: &Job) -> Result<Vec<Self>, FieldError> {
        let of_job = Self::of(Timing::read(&job.meta.annotations)?);
        let mut endings = Vec::with_capacity(job.tasks.len());
        for task in &job.tasks {
            endings.push(Self::of(Timing::read(&task.annotations)?).or(of_job));
        }
        Ok(endings)
    }
}

/// Kinds in the order in which they appear within one instant. A Job comes before the PodGroup and
/// the pods that it adopts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Subject {
    Cluster(Kind),
    Job,
    Workload(Kind),
}

#[expect(clippy::large_enum_variant, reason = "it is taken apart at once")]
pub(super) enum Change {
    Remove {
        subject: Subject,
        namespace: Text,
        name: Text,
    },
    Object(Object, Ending),
    /// With an ending for each task.
    Job(Box<Job>, Vec<Ending>),
}

enum Step {
    Remove(Box<(Subject, Text, Text)>),
    Object(usize, Ending),
    Job(usize),
}

pub(super) struct Script {
    pub start: Timestamp,
    /// The last comes first.
    steps: Vec<(SignedDuration, Step)>,
    objects: Vec<Option<Object>>,
    jobs: Vec<Option<(Box<Job>, Vec<Ending>)>>,
}

/// One version of an object.
struct Version<'a> {
    name: (Subject, &'a str, &'a str),
    position: usize,
    submit_at: SignedDuration,
    timing: Timing,
}

impl Subject {
    fn of(kind: Kind) -> Self {
        if matches!(kind, Kind::PodGroup | Kind::Pod) {
            Self::Workload(kind)
        } else {
            Self::Cluster(kind)
        }
    }
}

impl Script {
    #[expect(clippy::vec_box, reason = "each Job keeps its box, so that no list copies it")]
    pub fn new(objects: Vec<Object>, jobs: Vec<Box<Job>>) -> Result<Self, FieldError> {
        let of_objects = objects.iter().map(|object| (Subject::of(object.kind()), object.meta()));
        let of_jobs = jobs.iter().map(|job| (Subject::Job, &job.meta));
        let mut newest = None;
        let mut versions = Vec::with_capacity(objects.len() + jobs.len());
        for (position, (subject, meta)) in of_objects.enumerate().chain(of_jobs.enumerate()) {
            newest = newest.max(meta.created);
            let timing = Timing::read(&meta.annotations)?;
            let submit_at = timing.submit_at.unwrap_or_default();
            versions.push(Version {
                name: (subject, &meta.namespace, &meta.name),
                position,
                submit_at,
                timing,
            });
        }
        let steps = steps(&versions);
        let jobs =
            jobs.into_iter().map(|job| Ending::of_tasks(&job).map(|endings| Some((job, endings))));
        Ok(Self {
            start: newest.unwrap_or(DEFAULT_START),
            steps,
            objects: objects.into_iter().map(Some).collect(),
            jobs: jobs.collect::<Result<_, _>>()?,
        })
    }

    /// The specs of the pods that are yet to appear, each with how many of them have it.
    pub fn specs(&self) -> impl Iterator<Item = (&PodSpec, u32)> {
        let of_pods = self.objects.iter().flatten().filter_map(|object| match object {
            Object::Pod(pod) => Some((&*pod.spec, 1)),
            _ => None,
        });
        let tasks = self.jobs.iter().flatten().flat_map(|(job, _)| &job.tasks);
        of_pods.chain(tasks.map(|task| (&*task.spec, task.replicas)))
    }

    /// How many PodGroups and Jobs are yet to appear.
    pub fn groups(&self) -> usize {
        let groups = self.objects.iter().flatten().filter(|own| own.kind() == Kind::PodGroup);
        groups.count() + self.jobs.len()
    }

    /// When the next change is due.
    pub fn next_time(&self) -> Option<Timestamp> {
        self.steps.last().map(|(offset, _)| after(self.start, *offset))
    }

    /// The next change, if it is due. An object with no creation time is created now.
    pub fn pop_due(&mut self, now: Timestamp) -> Option<Change> {
        if self.steps.is_empty() {
            // The emptied lists are as large as the input was.
            (self.steps, self.objects, self.jobs) = Default::default();
        }
        self.next_time().filter(|time| *time <= now)?;
        Some(match self.steps.pop()?.1 {
            Step::Remove(name) => {
                Change::Remove { subject: name.0, namespace: name.1, name: name.2 }
            }
            Step::Object(position, ending) => {
                let mut object = self.objects[position].take()?;
                object.meta_mut().created.get_or_insert(now);
                Change::Object(object, ending)
            }
            Step::Job(position) => {
                let (mut job, endings) = self.jobs[position].take()?;
                job.meta.created.get_or_insert(now);
                Change::Job(job, endings)
            }
        })
    }
}

/// In reverse order of time. Within an instant removals come first, and then kind and name decide.
/// What is in a Namespace is removed with it.
fn steps(versions: &[Version]) -> Vec<(SignedDuration, Step)> {
    let mut sorted: Vec<&Version> = versions.iter().collect();
    sorted.par_sort_by(|a, b| a.name.cmp(&b.name).then(a.submit_at.cmp(&b.submit_at)));
    let replaced_at = |at: usize| {
        sorted.get(at + 1).filter(|next| next.name == sorted[at].name).map(|next| next.submit_at)
    };
    // A version's removal is cancelled by a version that comes before it.
    let stands = |time: &SignedDuration, at| replaced_at(at).is_none_or(|next| *time <= next);
    let is_current = |at: &usize| replaced_at(*at) != Some(sorted[*at].submit_at);
    let mut emptied: HashMap<&str, Vec<SignedDuration>> = HashMap::default();
    let is_namespace = |at: &usize| sorted[*at].name.0 == Subject::Cluster(Kind::Namespace);
    for at in (0..sorted.len()).filter(is_namespace).filter(is_current) {
        if let Some(time) = sorted[at].timing.remove_at.filter(|time| stands(time, at)) {
            emptied.entry(sorted[at].name.2).or_default().push(time);
        }
    }

    let (mut steps, mut removals) = (Vec::with_capacity(sorted.len()), Vec::new());
    for at in (0..sorted.len()).rev().filter(is_current) {
        let &Version { name, position, submit_at, timing } = sorted[at];
        let with_namespace = emptied
            .get(name.1)
            .and_then(|times| times.get(times.partition_point(|time| *time <= submit_at)));
        let removal = timing.remove_at.into_iter().chain(with_namespace.copied()).min();
        if let Some(time) = removal.filter(|time| stands(time, at)) {
            removals.push((time, Step::Remove(Box::new((name.0, name.1.into(), name.2.into())))));
        }
        if timing.remove_at != Some(submit_at) {
            let step = if name.0 == Subject::Job {
                Step::Job(position)
            } else {
                Step::Object(position, Ending::of(timing))
            };
            steps.push((submit_at, step));
        }
    }
    steps.append(&mut removals);
    steps.sort_by_key(|(time, _)| std::cmp::Reverse(*time));
    steps
}
