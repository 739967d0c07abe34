//! What a simulation came to, and its JSON.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::SignedDuration;
use serde::{Serialize, Serializer};

pub use super::usage::ResourceReport;
use crate::ingest::objects::Text;
use crate::policy::ScoreSheet;
use crate::reports::ConfigMap;

/// The state at the end of a run.
#[derive(Debug)]
pub struct Report {
    /// In order of namespace and name. Of pods that had the same name, only the last.
    pub pods: Vec<PodReport>,
    /// In no particular order.
    pub jobs: Vec<JobReport>,
    /// In the order decided.
    pub evictions: Vec<EvictionReport>,
    /// The job reports, if they were asked for, in order of namespace and name.
    pub config_maps: Vec<ConfigMap>,
    /// The distinct faults of plugins, oldest first.
    pub faults: Vec<FaultReport>,
    /// The devices and domains that are out of use for a malformed record, and slips in the input.
    pub warnings: Vec<String>,
    /// In order of name.
    pub resources: Vec<ResourceReport>,
    /// When the run ended.
    pub ended_at: Seconds,
    /// How many binds the scheduler decided.
    pub placed: u64,
}

/// Simulated time since time 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Seconds(pub SignedDuration);

impl Serialize for Seconds {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.subsec_nanos() {
            0 => serializer.serialize_i64(self.0.as_secs()),
            _ => serializer.serialize_f64(self.0.as_secs_f64()),
        }
    }
}

/// One pod.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PodReport {
    /// Its namespace.
    pub namespace: Text,
    /// Its name.
    pub name: Text,
    /// Its `status.phase`.
    pub phase: Text,
    /// It stays set after the pod ends.
    pub node: Option<Text>,
    /// For a pod that came with a node, when it appeared.
    pub bound_at: Option<Seconds>,
    /// How many binds came before its own, if the scheduler placed it.
    #[serde(skip)]
    pub bind_order: Option<u64>,
    /// When it ended, in this run.
    pub ended_at: Option<Seconds>,
    /// When it was deleted.
    pub deleted_at: Option<Seconds>,
    /// It was deleted while it ran.
    #[serde(skip)]
    pub was_killed: bool,
    /// Those that the scheduler wrote.
    pub annotations: BTreeMap<Text, Text>,
    /// Why it has no node. The JSON has its reason and message.
    #[serde(flatten, serialize_with = "condition")]
    pub cause: Option<Arc<Cause>>,
    /// Its job's place in [`Report::jobs`].
    #[serde(skip)]
    pub job: Option<usize>,
    /// Present if the scheduler placed it, and was asked to keep them.
    #[serde(skip)]
    pub scores: Option<Box<ScoreSheet>>,
}

impl PodReport {
    /// Its phase, or `Deleted` if it was deleted while it ran.
    pub fn last_phase(&self) -> &str {
        if self.was_killed { "Deleted" } else { &self.phase }
    }
}

fn condition<S: Serializer>(cause: &Option<Arc<Cause>>, serializer: S) -> Result<S::Ok, S::Error> {
    let (reason, message) = cause.as_deref().map(|cause| (&cause.reason, &cause.message)).unzip();
    serializer.collect_map([("reason", reason), ("message", message)])
}

/// A Volcano Job, or a PodGroup that belongs to none.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct JobReport {
    /// Its namespace.
    pub namespace: Text,
    /// Its name.
    pub name: Text,
    /// `Job` or `PodGroup`.
    pub kind: &'static str,
    /// Its queue.
    pub queue: Text,
    /// The Job's or the PodGroup's.
    pub phase: Text,
    /// 0 for a PodGroup.
    pub retry_count: u32,
    /// Why it waits, or why it stopped.
    pub message: Option<String>,
    /// When it appeared; for a PodGroup, when its first pod did.
    pub submitted_at: Option<Seconds>,
    /// When its first pod got a node.
    pub started_at: Option<Seconds>,
    /// When it reached a phase that ends it.
    pub finished_at: Option<Seconds>,
    /// When the Job was deleted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deleted_at: Option<Seconds>,
    /// For each task of a Job, its pods by phase.
    #[serde(skip_serializing_if = "Vec::is_empty", serialize_with = "task_status_count")]
    pub task_status_count: Vec<(Text, Vec<(&'static str, u32)>)>,
    /// What holds it or some of its pods. The first speaks for the job.
    pub waiting: Vec<Arc<Cause>>,
    /// The name of its PodGroup.
    #[serde(skip)]
    pub group: Text,
    /// It is only a name that pods give as their PodGroup's.
    #[serde(skip)]
    pub is_missing: bool,
    /// From its submission to its start, if the scheduler started it.
    #[serde(skip)]
    pub wait: Option<SignedDuration>,
    /// How large it is.
    #[serde(skip)]
    pub size: Size,
}

impl JobReport {
    /// Its phase, or `Deleted` if it was deleted before it finished.
    pub fn last_phase(&self) -> &str {
        if self.deleted_at.is_some() && self.finished_at.is_none() {
            "Deleted"
        } else {
            &self.phase
        }
    }
}

/// How much a job asks for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Size {
    /// Its pods.
    pub pods: u64,
    /// The GPUs and other accelerators of them all.
    pub gpus: u64,
}

impl Size {
    /// Adds pods that ask for so many GPUs each.
    pub(super) fn add(&mut self, pods: u32, gpus: u64) {
        self.pods += u64::from(pods);
        self.gpus = self.gpus.saturating_add(gpus.saturating_mul(pods.into()));
    }
}

fn task_status_count<S: Serializer>(
    tasks: &[(Text, Vec<(&str, u32)>)],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_map(tasks.iter().map(|(name, counts)| {
        (name, BTreeMap::from([("phase", counts.iter().copied().collect::<BTreeMap<_, _>>())]))
    }))
}

/// Something that holds a job, or some of its pods.
#[derive(Debug, Default, Serialize)]
pub struct Cause {
    /// Where it is held.
    pub step: &'static str,
    /// The plugin that holds it.
    pub plugin: Option<Arc<str>>,
    /// One CamelCase word.
    pub reason: String,
    /// The cause, with its amounts.
    pub message: String,
    /// What would let it start, or empty.
    pub advice: String,
    /// How many nodes refuse it for each reason, the most common first.
    pub nodes: Vec<Refusals>,
    /// What evictions and holds do for it or against it.
    pub notes: Vec<String>,
    /// Why each domain fails, and what is free of nodes' devices.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub details: Vec<String>,
}

/// Nodes that refuse a pod for one reason.
#[derive(Debug, Serialize)]
pub struct Refusals {
    /// How many.
    pub count: u32,
    /// The reason.
    pub reason: String,
    /// `None` for lack of room, which the host checks.
    pub plugin: Option<Arc<str>>,
}

/// A pod that the scheduler evicted.
#[derive(Clone, Debug, Serialize)]
pub struct EvictionReport {
    /// Its namespace.
    pub namespace: Text,
    /// Its name.
    pub name: Text,
    /// The action that chose it.
    pub action: &'static str,
    /// When. It leaves after its grace period.
    pub at: Seconds,
    /// The node that it ran on.
    pub node: Option<Text>,
    /// The job that needed the room, as `namespace/name`.
    #[serde(rename = "for")]
    pub asker: String,
    /// The place of the pod's job in [`Report::jobs`].
    #[serde(skip)]
    pub job: Option<usize>,
}

/// A way in which a plugin failed.
#[derive(Debug, Serialize)]
pub struct FaultReport {
    /// Its name in the conf.
    pub plugin: Arc<str>,
    /// The family of the hook.
    pub hook: &'static str,
    /// The cause.
    pub message: String,
    /// How often.
    pub count: u64,
}

/// Wall time, which only the caller of a simulation can measure.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct WallTime {
    /// Reading the input.
    pub load_seconds: f64,
    /// From parsed objects to the last decision.
    pub schedule_seconds: f64,
}

impl Report {
    /// The jobs in order of namespace and name.
    pub fn sorted_jobs(&self) -> Vec<&JobReport> {
        let mut jobs: Vec<_> = self.jobs.iter().collect();
        jobs.sort_by_key(|&job| (&job.namespace, &job.name));
        jobs
    }

    /// What `simulate -o json` prints. `skipped` counts the kinds that the input had besides.
    pub fn json<'a>(
        &'a self,
        wall_time: WallTime,
        skipped: &'a BTreeMap<String, usize>,
    ) -> impl Serialize {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Json<'a> {
            pods: &'a [PodReport],
            jobs: Vec<&'a JobReport>,
            deleted_jobs: Vec<&'a JobReport>,
            evictions: &'a [EvictionReport],
            config_maps: &'a [ConfigMap],
            faults: &'a [FaultReport],
            warnings: &'a [String],
            skipped: &'a BTreeMap<String, usize>,
            resources: &'a [ResourceReport],
            ended_at: Seconds,
            stats: Stats,
        }
        #[derive(Serialize)]
        struct Stats {
            placed: u64,
            #[serde(flatten)]
            wall_time: WallTime,
        }
        let real = self.sorted_jobs().into_iter().filter(|job| !job.is_missing);
        let (jobs, deleted_jobs) = real.partition(|job| job.deleted_at.is_none());
        Json {
            pods: &self.pods,
            jobs,
            deleted_jobs,
            evictions: &self.evictions,
            config_maps: &self.config_maps,
            faults: &self.faults,
            warnings: &self.warnings,
            skipped,
            resources: &self.resources,
            ended_at: self.ended_at,
            stats: Stats { placed: self.placed, wall_time },
        }
    }
}
