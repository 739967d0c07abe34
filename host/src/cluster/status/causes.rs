//! Why a job or a pod waits, with the causes that only a cluster has.

use crate::actions::{Scheduler, Step, Waiting};
use crate::cluster::mirror::Mirror;
use crate::cluster::sources::{Key, Resource};
use crate::ingest::objects::Kind;
use crate::snapshot::{GROUP_ANNOTATION, JobId, Snapshot};

/// Why a pod that names no PodGroup waits.
pub fn lone_pod_cause() -> Waiting {
    let message = "it names no PodGroup, and no controller has given it one";
    let advice = format!(
        "Pass --controllers, run Volcano's controller, or name a PodGroup in the annotation {GROUP_ANNOTATION}."
    );
    Waiting::new(Step::Intake, "PodGroupNotFound", message.into(), advice)
}

/// Why a job waits, as [`Scheduler::waiting`] gives it.
pub fn causes_of(scheduler: &mut Scheduler, mirror: &Mirror, job: JobId) -> Vec<Waiting> {
    let mut causes = scheduler.waiting(job);
    causes.iter_mut().for_each(|cause| blame_unreadable(scheduler.snapshot(), mirror, job, cause));
    causes
}

/// The snapshot takes an unreadable PodGroup or Queue for a missing one.
fn blame_unreadable(snapshot: &Snapshot, mirror: &Mirror, job: JobId, cause: &mut Waiting) {
    let job = &snapshot.jobs[job];
    let (kind, key) = match job.queue {
        None => (Kind::PodGroup, Key::new(&job.namespace, &job.name)),
        Some(queue) => (Kind::Queue, Key::new("", &snapshot.queues.table[queue].name)),
    };
    if let Some(error) = mirror.unreadable(kind, &key) {
        let kind = Resource::of(kind).name;
        cause.reason = format!("Invalid{kind}");
        cause.message = format!("its {kind} {:?} cannot be read: {error}", key.name);
        cause.advice = "Correct that field.".into();
    }
}
