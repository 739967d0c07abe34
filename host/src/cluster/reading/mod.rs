//! One look at a live cluster, and what the scheduler would make of it. Nothing is written.

mod jobs;

use std::sync::Arc;

use anyhow::{Context, Result};
use compact_str::format_compact;
use foldhash::HashMap;
use jiff::{SignedDuration, Timestamp};

use super::access::Access;
use super::api::{Api, Fence, Permit};
use super::change::{Change, Content};
use super::mirror::{Mirror, NodeFilter};
use super::pace::Pace;
use super::process::io_runtime;
use super::sources::{CONF_MAP, RESOURCES, Source, Topic};
use super::status::{causes_of, lone_pod_cause};
use super::watch::{Reader, list};
use crate::actions::{Decision, Driver, Scheduler};
use crate::ingest::conf::Conf;
use crate::jobs::owning_job;
use crate::policy::ScoreSheet;
use crate::simulator::report::{Cause, JobReport, PodReport, Report, Seconds};
use crate::snapshot::{JobEntry, JobId, PodId, Snapshot, Standing};
use jobs::SeenJob;

const NOW: Seconds = Seconds(SignedDuration::ZERO);
const OWNED_GROUP: &str = "The PodGroup of Job";

/// A cluster's objects at one time.
pub struct Reading {
    /// Where the scheduler's ConfigMap is, with its conf or what is wrong with that.
    pub conf: Option<(String, Result<Conf, String>)>,
    changes: Vec<Change>,
    /// The name that is asked about, and the Volcano Jobs that have it.
    name: String,
    jobs: Vec<SeenJob>,
}

/// Lists everything that scheduling reads, the Jobs called `name`, and the scheduler's ConfigMap if
/// `with_conf`.
pub fn read(access: &Access, name: &str, with_conf: bool) -> Result<Reading> {
    let namespace = access.namespace();
    let conf_source = with_conf.then(|| Source::conf(&namespace));
    let sources = conf_source.into_iter().chain(RESOURCES.iter().map(|kind| kind.source()));
    let (mut changes, mut reader) = (Vec::new(), Reader::default());
    let jobs = io_runtime(Pace::default())?.block_on(async {
        let api = Api::new(access.config().await?, Fence::new(Permit::Never))?;
        for source in sources {
            let listed = list(&api, &source, &mut reader, |page| changes.extend(page)).await;
            listed.with_context(|| format!("cannot list {}", source.name))?;
        }
        jobs::named(&api, name).await.context("cannot list jobs")
    })?;
    let origin = format!("ConfigMap {namespace}/{CONF_MAP}");
    let conf = changes.iter().find_map(|change| match &change.content {
        Content::Conf(offer, _) => Some((origin.clone(), offer.clone())),
        _ => None,
    });
    if with_conf && conf.is_none() {
        tracing::warn!(
            "there is no {origin}, so this goes by the default conf; --namespace is the scheduler's"
        );
    }
    Ok(Reading { conf, changes, name: name.into(), jobs })
}

impl Reading {
    /// Schedules all that can be, and reports on the Jobs, PodGroups and pods of the name. A pod
    /// has scores if it would be placed now.
    pub fn report(self, mut scheduler: Scheduler, filters: Vec<NodeFilter>) -> Report {
        let name = self.name.as_str();
        let (mut mirror, snapshot) = (Mirror::new(filters), scheduler.snapshot_mut());
        for Change { topic, key, content } in self.changes {
            match (topic, content) {
                (_, Content::Object(object, _)) => mirror.put(snapshot, &key, object),
                (Topic::Objects(kind), Content::Unreadable(what)) => {
                    tracing::warn!(?kind, name = %key, "it cannot be read: {}", what.error);
                    mirror.set_aside(snapshot, kind, &key, what);
                }
                _ => {}
            }
        }
        let named = snapshot.pods.iter().filter(|(_, pod)| pod.object.meta.name == name);
        let mut pods: Vec<PodId> = named.map(|(id, _)| id).collect();
        let is_wanted = |(id, job): &(JobId, &JobEntry)| {
            job.name == name
                || owner(job) == Some(name)
                || pods.iter().any(|pod| snapshot.pods[*pod].job == Some(*id))
        };
        let jobs = snapshot.jobs.iter().filter(is_wanted).map(|(id, _)| id).collect();
        let mut listener = Listener { jobs, scores: HashMap::default() };
        scheduler.restore_nominations();
        while scheduler.has_work() {
            scheduler.cycle(Timestamp::now(), &mut listener);
        }

        let mut causes = HashMap::default();
        let mut jobs = Vec::new();
        for &id in &listener.jobs {
            let mut report = describe_job(scheduler.snapshot(), id);
            for mut waiting in causes_of(&mut scheduler, &mirror, id) {
                let held = std::mem::take(&mut waiting.pods);
                let cause = Arc::new(Cause::from(waiting));
                causes.extend(held.into_iter().map(|pod| (pod, Arc::clone(&cause))));
                report.waiting.push(cause);
            }
            stranger_in(scheduler.snapshot(), &report)
                .into_iter()
                .for_each(|cause| jobs::blame(&mut report, cause));
            pods.extend(&scheduler.snapshot().jobs[id].pods);
            jobs.push(report);
        }
        self.jobs.into_iter().for_each(|job| job.add_to(&mut jobs));
        let snapshot = scheduler.snapshot();
        pods.sort_by_key(|id| (&snapshot.pods[*id].object.meta.name, *id));
        pods.dedup();
        let describe = |id| listener.describe_pod(snapshot, id, causes.remove(&id));
        let pods = pods.into_iter().map(describe).collect();
        Report {
            pods,
            jobs,
            evictions: Vec::new(),
            config_maps: Vec::new(),
            faults: Vec::new(),
            warnings: snapshot.hardware_problems(),
            resources: Vec::new(),
            ended_at: NOW,
            placed: 0,
        }
    }
}

fn owner(job: &JobEntry) -> Option<&str> {
    owning_job(&job.group.as_ref()?.meta).map(|(name, _)| name)
}

/// A pod that names a job's PodGroup and another scheduler is none of its pods here.
fn stranger_in(snapshot: &Snapshot, job: &JobReport) -> Option<Cause> {
    let pods = snapshot.pods.iter().map(|(_, entry)| &entry.object);
    pods.filter(|pod| pod.meta.namespace == job.namespace && pod.group_name() == Some(&job.group))
        .find_map(|pod| Cause::of_stranger(snapshot, pod))
}

fn describe_job(snapshot: &Snapshot, id: JobId) -> JobReport {
    let job = &snapshot.jobs[id];
    let queue = job.queue.map(|queue| snapshot.queues.table[queue].name.clone());
    let phase = job.group.as_ref().map(|group| group.phase).unwrap_or_default();
    JobReport {
        namespace: job.namespace.clone(),
        name: owner(job).unwrap_or(&job.name).into(),
        kind: if owner(job).is_some() { OWNED_GROUP } else { "PodGroup" },
        queue: queue.unwrap_or_default(),
        phase: format_compact!("{phase:?}"),
        group: job.name.clone(),
        is_missing: job.group.is_none(),
        ..JobReport::default()
    }
}

/// Keeps the scores behind the placements of some jobs.
struct Listener {
    jobs: Vec<JobId>,
    scores: HashMap<PodId, Box<ScoreSheet>>,
}

impl Listener {
    fn describe_pod(
        &mut self,
        snapshot: &Snapshot,
        id: PodId,
        cause: Option<Arc<Cause>>,
    ) -> PodReport {
        let entry = &snapshot.pods[id];
        let pod = &entry.object;
        let is_lone = entry.job.is_none() && entry.standing == Standing::Pending;
        let own_cause = is_lone.then(|| lone_pod_cause().into());
        let own_cause = own_cause.or_else(|| Cause::of_stranger(snapshot, pod));
        let decided = entry.standing.node().map(|node| snapshot.nodes.table[node].name.clone());
        PodReport {
            namespace: pod.meta.namespace.clone(),
            name: pod.meta.name.clone(),
            phase: format_compact!("{:?}", pod.phase),
            node: pod.node.clone().or(decided),
            bound_at: Some(NOW),
            bind_order: None,
            ended_at: None,
            deleted_at: None,
            was_killed: false,
            annotations: Default::default(),
            cause: cause.or(own_cause.map(Arc::new)),
            job: self.jobs.iter().position(|job| Some(*job) == entry.job),
            scores: self.scores.remove(&id),
        }
    }
}

impl Driver for Listener {
    fn decided(&mut self, _: &Snapshot, decision: Decision) {
        if let Decision::Bind(_, placements) = decision {
            self.scores
                .extend(placements.into_iter().filter_map(|one| Some((one.pod, one.scores?))));
        }
    }

    fn wants_scores(&mut self, _: &Snapshot, job: JobId) -> bool {
        self.jobs.contains(&job)
    }
}
