//! A Job as it is written, and the checks of its own fields.

use jiff::SignedDuration;
use serde::Deserialize;

use super::plugins::{PluginsManifest, plugins};
use super::policy::{PolicyManifest, policies};
use super::status::StatusManifest;
use super::task::{TaskManifest, add_tasks};
use super::{Job, Status, Volume, names};
use crate::ingest::manifest::{FieldError, ObjectMeta, Scalar, Section, Sections, Topology};
use crate::ingest::objects::{Meta, Text, TopologyLimit};

const DEFAULT_MAX_RETRY: u32 = 3;

/// A `batch.volcano.sh/v1alpha1` Job, unchecked.
#[derive(Default, Deserialize)]
#[serde(default, expecting = "a map")]
pub struct JobManifest {
    metadata: Section<ObjectMeta>,
    spec: Section<SpecManifest>,
    status: Section<StatusManifest>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct SpecManifest {
    scheduler_name: Scalar,
    queue: Scalar,
    priority_class_name: Scalar,
    min_available: Option<i32>,
    min_success: Option<i32>,
    max_retry: Option<i32>,
    ttl_seconds_after_finished: Option<i32>,
    policies: Sections<PolicyManifest>,
    plugins: Section<PluginsManifest>,
    volumes: Sections<VolumeManifest>,
    network_topology: Section<Topology>,
    tasks: Sections<TaskManifest>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct VolumeManifest {
    mount_path: Scalar,
    volume_claim_name: Scalar,
    volume_claim: Option<Section<ClaimSpec>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ClaimSpec {
    storage_class_name: Option<Scalar>,
}

impl JobManifest {
    /// Applies the defaults, and makes every check that needs no other object.
    pub fn into_job(self) -> Result<Job, FieldError> {
        let meta = self.metadata.0.into_meta(true)?;
        if meta.name.len() > names::MAX_LABEL || !names::is_subdomain(&meta.name) {
            return Err(FieldError::new(
                "metadata.name",
                "a Job's name has at most 63 lower-case letters, digits, and inner dashes and dots",
            ));
        }
        self.spec.0.into_job(meta, self.status.0.into()).map_err(|error| error.within("spec"))
    }
}

impl SpecManifest {
    fn into_job(self, meta: Meta, status: Status) -> Result<Job, FieldError> {
        if self.min_success.is_some_and(|minimum| minimum < 1) {
            return Err(FieldError::new("minSuccess", "must be at least 1"));
        }
        let ttl = count("ttlSecondsAfterFinished", self.ttl_seconds_after_finished)?;
        let volumes = volumes(self.volumes, &meta.name)?;
        let mut job = Job {
            meta,
            queue: reference("queue", &self.queue)?.unwrap_or(Text::const_new("default")),
            priority_class: reference("priorityClassName", &self.priority_class_name)?
                .unwrap_or_default(),
            min_available: count("minAvailable", self.min_available)?.unwrap_or(0),
            min_success: self.min_success.map(i32::unsigned_abs),
            max_retry: retry_limit(self.max_retry)?,
            ttl: ttl.map(|seconds| SignedDuration::from_secs(seconds.into())),
            policies: policies(&self.policies)?,
            plugins: None,
            volumes,
            topology: topology_limit(&self.network_topology)?,
            tasks: Vec::new(),
            master_addr: Text::default(),
            status,
        };
        let scheduler =
            if self.scheduler_name.is_empty() { "volcano" } else { &self.scheduler_name };
        add_tasks(&mut job, self.tasks, scheduler)?;
        let replicas = job.pod_count();
        if i32::try_from(replicas).is_err() {
            return Err(FieldError::new(
                "tasks",
                format!("{replicas} replicas are more than a Job can count"),
            ));
        }
        if job.min_available == 0 {
            job.min_available = job.tasks.iter().map(|task| task.min_available).sum();
        }
        if u64::from(job.min_available) > replicas {
            return Err(FieldError::new(
                "minAvailable",
                format!(
                    "job 'minAvailable' should not be greater than total replicas in tasks: {} > {replicas}",
                    job.min_available
                ),
            ));
        }
        job.plugins = plugins(&self.plugins, &job)?;
        Ok(job)
    }
}

/// The webhook refuses more than the schema of a PodGroup does.
pub(super) fn topology_limit(topology: &Topology) -> Result<Option<TopologyLimit>, FieldError> {
    match topology.limit()? {
        Some(limit) if limit.tier.is_some() && !limit.tier_name.is_empty() => Err(FieldError::new(
            "networkTopology",
            "must not specify both highestTierAllowed and highestTierName",
        )),
        limit => Ok(limit),
    }
}

fn volumes(manifests: Sections<VolumeManifest>, job: &str) -> Result<Vec<Volume>, FieldError> {
    let mut paths = foldhash::HashSet::default();
    manifests.convert("volumes", |manifest| {
        let mount_path = manifest.mount_path.0.clone();
        if mount_path.is_empty() || mount_path.contains(':') {
            return Err(FieldError::new(
                "mountPath",
                "a volume needs a mountPath, without a colon",
            ));
        }
        if !paths.insert(mount_path.clone()) {
            return Err(FieldError::new(
                "mountPath",
                format!("duplicated mountPath {mount_path:?}"),
            ));
        }
        let claim = reference("volumeClaimName", &manifest.volume_claim_name)?;
        // Volcano's controller writes the name of the claim that it made beside the template.
        let was_made = claim.as_ref().is_some_and(|name| name.starts_with(&format!("{job}-pvc-")));
        if claim.is_some() == manifest.volume_claim.is_some() && !was_made {
            return Err(FieldError::new(
                "volumeClaim",
                "a volume needs exactly one of volumeClaim and volumeClaimName",
            ));
        }
        let class = manifest.volume_claim.as_ref().and_then(|spec| spec.storage_class_name.clone());
        Ok(Volume { mount_path, claim, class: class.map(|name| name.0) })
    })
}

/// The name of another object. An empty one reads as none.
fn reference(field: &str, name: &Scalar) -> Result<Option<Text>, FieldError> {
    match Some(name.0.clone()).filter(|name| !name.is_empty()) {
        Some(name) if !names::is_subdomain(&name) => Err(FieldError::new(
            field,
            format!(
                "{name:?} is not a name: use lower-case letters, digits, and inner dashes and dots"
            ),
        )),
        name => Ok(name),
    }
}

pub(super) fn count(field: &str, value: Option<i32>) -> Result<Option<u32>, FieldError> {
    let negative = |value| FieldError::new(field, format!("{value} is negative"));
    value.map(|value| u32::try_from(value).map_err(|_| negative(value))).transpose()
}

/// A Job's or a task's `maxRetry`. The webhook reads 0 as unset.
pub(super) fn retry_limit(value: Option<i32>) -> Result<u32, FieldError> {
    Ok(count("maxRetry", value)?.filter(|&limit| limit > 0).unwrap_or(DEFAULT_MAX_RETRY))
}
