//! What only the job reports need of a pod or a Job. It takes a second pass, which
//! scheduling never pays for.

use memchr::memmem;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::fields::{Scalar, Section, Sections};
use super::{Manifest, manifest};
use crate::ingest::devices::ascend::RESOURCES;
use crate::ingest::job::Job;
use crate::ingest::objects::{Pod, PodDetails, PodSpec, Text};

const MASTER_ADDR: &str = "MASTER_ADDR";

#[derive(Default, Deserialize)]
#[serde(default)]
struct JobSpec {
    tasks: Sections<Task>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Task {
    template: Section<Manifest<Spec, IgnoredAny>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    containers: Sections<Container>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Container {
    env: Sections<Variable>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Variable {
    name: Scalar,
    value: Scalar,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    container_statuses: Sections<ContainerStatus>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ContainerStatus {
    name: Scalar,
    #[serde(rename = "containerID")]
    id: Scalar,
}

impl PodSpec {
    /// How many whole Ascend chips it requests.
    pub fn ascend_chips(&self) -> i64 {
        let chips = self.requests.iter().filter(|(name, _)| RESOURCES.contains(&name.as_str()));
        chips.fold(0, |sum, (_, count)| sum.saturating_add(*count))
    }
}

fn may_name_master(json: &[u8]) -> bool {
    memmem::find(json, MASTER_ADDR.as_bytes()).is_some()
}

impl Spec {
    fn master_addr(&self) -> Option<Text> {
        let mut variables = self.containers.iter().flat_map(|container| container.env.iter());
        let found = variables.find(|own| own.name.0 == MASTER_ADDR && !own.value.is_empty());
        found.map(|variable| variable.value.0.clone())
    }
}

impl Pod {
    /// Fills in [`Pod::details`] from the JSON that the pod was read from.
    pub fn read_details(&mut self, json: &[u8]) {
        let has_any = self.spec.ascend_chips() > 0 || may_name_master(json);
        let Some(Ok(pod)) = has_any.then(|| manifest::<Spec, Status>(json)) else { return };
        let started = pod.status.container_statuses.iter().filter(|own| !own.id.is_empty());
        self.details = Some(Box::new(PodDetails {
            master_addr: pod.spec.master_addr().unwrap_or_default(),
            container_ids: started.map(|own| (&own.name.0, &own.id.0)).collect(),
        }));
    }
}

impl Job {
    /// Fills in [`Job::master_addr`] from the JSON that the Job was read from.
    pub fn read_details(&mut self, json: &[u8]) {
        if let Some(Ok(job)) = may_name_master(json).then(|| manifest::<JobSpec, IgnoredAny>(json))
        {
            let found = job.spec.tasks.iter().find_map(|task| task.template.spec.master_addr());
            self.master_addr = found.unwrap_or_default();
        }
    }
}
