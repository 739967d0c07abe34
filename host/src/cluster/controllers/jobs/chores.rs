//! The requests for everything of a Job's but its status and its pods.

use http::{Method, StatusCode};
use jiff::Timestamp;

use super::run::Run;
use crate::cluster::api::{Api, Failure, body};
use crate::cluster::controllers::JOBS;
use crate::cluster::controllers::requests::{
    NETWORK_POLICIES, Need, Outcome, SECRETS, SERVICES, delete, errand, refusal, remove,
};
use crate::cluster::outbox::Call;
use crate::cluster::sources::{CONFIG_MAPS, Key, Resource};
use crate::ingest::objects::{Kind, Text};
use crate::jobs::{Slot, manifests, plugins};
use crate::snapshot::Snapshot;

#[derive(Clone, PartialEq)]
pub enum Chore {
    /// Make sure that the Job has gone, before its objects are deleted.
    ConfirmGone,
    ApplyGroup,
    DeleteGroup(Text),
    /// Make what its pods need: claims, and the objects of its plugins.
    Furnish,
    /// Delete the objects of its plugins.
    Unfurnish,
    DeleteJob,
}

impl Chore {
    /// `None` if the Job no longer needs it.
    pub fn call(
        &self,
        job: Key,
        uid: Text,
        run: Option<&Run>,
        snapshot: &Snapshot,
    ) -> Option<Call> {
        let active = run.filter(|run| run.lifecycle.status().phase.is_active());
        Some(match self {
            Self::ConfirmGone => errand(1, async move |api| confirm_gone(&api, &job, &uid).await),
            Self::ApplyGroup => {
                let run = active?;
                let group = run.lifecycle.pod_group(|class| snapshot.priority_of(class));
                let need = Need::group(manifests::job_group(&group, run.lifecycle.status()));
                errand(1, async move |api| need.meet(&api).await)
            }
            Self::DeleteGroup(name) => {
                let path = Resource::of(Kind::PodGroup).path(&Key::new(&job.namespace, name));
                errand(2, async move |api| remove(&api, path, &uid).await)
            }
            Self::Furnish => furnish(active?)?,
            Self::Unfurnish => {
                let needs = of_plugins(run?).into_iter();
                let paths: Vec<String> = needs.map(|(_, need)| need.path()).collect();
                errand(2 * paths.len(), async move |api| {
                    for path in paths {
                        remove(&api, path, &uid).await?;
                    }
                    Ok(())
                })
            }
            Self::DeleteJob => {
                errand(1, async move |api| delete(&api, &JOBS.path(&job), &uid).await)
            }
        })
    }
}

async fn confirm_gone(api: &Api, job: &Key, uid: &str) -> Outcome {
    match api.get_json(JOBS.path(job)).await {
        Ok(found) if found["metadata"]["uid"] == uid => {
            Err(refusal(StatusCode::CONFLICT, format!("the Job {job} exists")))
        }
        Ok(_) => Ok(()),
        // A server that does not serve Jobs at the moment also says 404, but names none.
        Err(Failure::Answer { code: StatusCode::NOT_FOUND, message, .. })
            if message.contains(&format!("\"{}\"", job.name)) =>
        {
            Ok(())
        }
        Err(failure) => Err(failure),
    }
}

/// Each with the field of the Job that asks for it.
fn of_plugins(run: &Run) -> Vec<(&'static str, Need)> {
    let (job, mut needs) = (run.job(), Vec::new());
    let Some(given) = &job.plugins else { return needs };
    if let Some(flags) = &given.svc {
        let any = |names, manifest| Need { takes_any: true, ..Need::new(names, manifest, &[]) };
        let hosts = Need::new(CONFIG_MAPS, plugins::host_files(job), &["/data"]);
        let policy = flags.isolates.then(|| any(NETWORK_POLICIES, plugins::network_policy(job)));
        let own = [hosts, any(SERVICES, plugins::service(job, flags))].into_iter().chain(policy);
        needs.extend(own.map(|need| ("spec.plugins.svc", need)));
    }
    if let Some(flags) = &given.ssh {
        // Pods that exist have the old keys, so made-up ones stay.
        let kept: &[_] = if flags.keys.is_some() { &["/data"] } else { &["/data/config"] };
        let secret = plugins::secret(job, flags, &rand::random());
        needs.push(("spec.plugins.ssh", Need::new(SECRETS, secret, kept)));
    }
    needs
}

fn furnish(run: &Run) -> Option<Call> {
    let (job, claims) = (run.job(), Kind::PersistentVolumeClaim.into());
    let mut needs = of_plugins(run);
    needs.extend(run.blueprint().claims().map(|own| ("spec.volumes", Need::new(claims, own, &[]))));
    // With several tasks, one bad template would leave the Job with only the others' pods.
    let tasks =
        (0..job.tasks.len()).filter(|task| job.tasks.len() > 1 && job.tasks[*task].replicas > 0);
    let trials: Vec<_> = tasks
        .map(|task| (task, body(&run.pod(Slot { task, index: 0 }, Timestamp::now()))))
        .collect();
    let path = Resource::of(Kind::Pod).collection(&job.meta.namespace) + "?dryRun=All";
    let requests = trials.len() + needs.len();
    (requests > 0).then(|| {
        errand(requests, async move |api| {
            for (task, pod) in trials {
                if let Err(failure) = api.write(Method::POST, &path, pod).await
                    && (failure.is(StatusCode::BAD_REQUEST)
                        || failure.is(StatusCode::UNPROCESSABLE_ENTITY))
                {
                    return Err(within(failure, &template_field(task)));
                }
            }
            for (field, need) in needs {
                need.meet(&api).await.map_err(|failure| within(failure, field))?;
            }
            Ok(())
        })
    })
}

pub fn template_field(task: usize) -> String {
    format!("spec.tasks[{task}].template")
}

/// Puts the Job's field before the server's message.
pub fn within(mut failure: Failure, field: &str) -> Failure {
    if let Failure::Answer { message, .. } = &mut failure {
        *message = format!("{field}: {message}");
    }
    failure
}
