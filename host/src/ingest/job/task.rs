//! A Job's tasks as they are written, and their checks.

use std::sync::Arc;

use compact_str::format_compact;
use foldhash::HashMap;
use serde::Deserialize;

use super::manifest::{count, retry_limit, topology_limit};
use super::policy::{PolicyManifest, policies};
use super::{DependsOn, Host, Job, Task, keys, names};
use crate::ingest::manifest::{FieldError, List, PodTemplate, Scalar, Section, Sections, Topology};
use crate::ingest::objects::{PodSpec, Text};

const TOPOLOGY_POLICIES: [&str; 4] = ["none", "best-effort", "restricted", "single-numa-node"];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct TaskManifest {
    name: Scalar,
    replicas: Option<i32>,
    min_available: Option<i32>,
    max_retry: Option<i32>,
    policies: Sections<PolicyManifest>,
    depends_on: Section<DependsOnManifest>,
    partition_policy: Option<Section<Partitions>>,
    topology_policy: Scalar,
    template: Option<Section<Box<PodTemplate>>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct DependsOnManifest {
    name: List<Scalar>,
    iteration: Scalar,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Partitions {
    total_partitions: i32,
    partition_size: i32,
    min_partitions: Option<i32>,
    network_topology: Section<Topology>,
}

/// Checks the tasks, and adds them to `job`. A template that names no scheduler gets `scheduler`.
pub(super) fn add_tasks(
    job: &mut Job,
    manifests: Sections<TaskManifest>,
    scheduler: &str,
) -> Result<(), FieldError> {
    if manifests.is_empty() {
        return Err(FieldError::new("tasks", "no task specified in job spec"));
    }
    let mut positions = HashMap::default();
    for (at, manifest) in manifests.iter().enumerate() {
        let name = manifest.name(at);
        if positions.insert(name.clone(), at).is_some() {
            return Err(FieldError::new(
                format!("tasks[{at}].name"),
                format!("duplicated task name {name}"),
            ));
        }
    }
    job.tasks.reserve_exact(manifests.len());
    for (at, manifest) in manifests.0.into_iter().enumerate() {
        let added = manifest.0.add_to(job, &positions, scheduler);
        added.map_err(|error| error.within(format_args!("tasks[{at}]")))?;
    }
    match first_never_released(&job.tasks) {
        Some(at) => Err(FieldError::new(
            format!("tasks[{at}].dependsOn"),
            "the dependencies between tasks have a cycle; they must form a directed acyclic graph (DAG)",
        )),
        None => Ok(()),
    }
}

impl TaskManifest {
    fn name(&self, position: usize) -> Text {
        let given = Some(self.name.0.clone()).filter(|name| !name.is_empty());
        given.unwrap_or_else(|| format_compact!("default{position}"))
    }

    fn add_to(
        self,
        job: &mut Job,
        positions: &HashMap<Text, usize>,
        scheduler: &str,
    ) -> Result<(), FieldError> {
        let name = self.name(job.tasks.len());
        if !names::is_label(&name) {
            return Err(not_a_label("name", &name));
        }
        let replicas = count("replicas", self.replicas)?.unwrap_or(0);
        let mut min_available = count("minAvailable", self.min_available)?;
        let (mut min_partitions, mut partition_topology) = (0, None);
        if let Some(partitions) = &self.partition_policy {
            min_available = partitions.minimum(replicas, min_available)?;
            min_partitions = partitions.min_partitions.unwrap_or(0).unsigned_abs();
            let limit = topology_limit(&partitions.network_topology);
            partition_topology = limit.map_err(|error| error.within("partitionPolicy"))?;
        }
        let min_available = min_available.unwrap_or(replicas);
        if min_available > replicas {
            return Err(FieldError::new(
                "minAvailable",
                format!(
                    "'minAvailable' is greater than 'replicas' in task {name}: {min_available} > {replicas}"
                ),
            ));
        }
        let Section(template) = self
            .template
            .ok_or_else(|| FieldError::new("template", "a task needs a pod template"))?;
        let mut task = Task {
            name,
            replicas,
            min_available,
            max_retry: retry_limit(self.max_retry)?,
            policies: policies(&self.policies)?,
            depends_on: self.depends_on.resolve(positions)?,
            partition_size: self
                .partition_policy
                .map(|policy| policy.partition_size.unsigned_abs()),
            min_partitions,
            partition_topology,
            topology_policy: self.topology_policy.0,
            labels: template.labels().clone(),
            annotations: template.annotations().clone(),
            node: template.node_name().map(Text::from),
            host: host(&template)?,
            spec: Arc::default(),
            varying: None,
        };
        let longest = job.pod_name(&task, replicas.saturating_sub(1));
        if longest.len() > names::MAX_LABEL {
            return Err(FieldError::new(
                "name",
                format!("the pod name {longest} is longer than 63 characters"),
            ));
        }
        let mut spec =
            template.spec(&job.pod_labels(&task, 0)).map_err(|e| e.within("template"))?;
        if spec.scheduler.is_empty() {
            spec.scheduler = scheduler.into();
        }
        check_topology_policy(&task.topology_policy, &spec)?;
        task.spec = Arc::new(spec);
        let varies =
            template.label_keys().any(|key| [keys::TASK_INDEX, keys::PARTITION].contains(&key));
        task.varying = varies.then_some(template);
        job.tasks.push(task);
        Ok(())
    }
}

impl DependsOnManifest {
    fn resolve(&self, positions: &HashMap<Text, usize>) -> Result<DependsOn, FieldError> {
        let any = self
            .iteration
            .one_of("dependsOn.iteration", &[("", false), ("all", false), ("any", true)])?;
        let tasks = self.name.iter().map(|Scalar(name)| {
            let unknown =
                || FieldError::new("dependsOn.name", format!("the job has no task {name:?}"));
            positions.get(name).copied().ok_or_else(unknown)
        });
        Ok(DependsOn { tasks: tasks.collect::<Result<_, _>>()?, any })
    }
}

impl Partitions {
    /// The task's `minAvailable`, which `minPartitions` fixes.
    fn minimum(&self, replicas: u32, given: Option<u32>) -> Result<Option<u32>, FieldError> {
        let sizes =
            [("totalPartitions", self.total_partitions), ("partitionSize", self.partition_size)];
        if let Some((field, _)) = sizes.iter().find(|(_, value)| *value < 1) {
            return Err(FieldError::new(format!("partitionPolicy.{field}"), "must be at least 1"));
        }
        let size = self.partition_size.unsigned_abs();
        if self.total_partitions.unsigned_abs().checked_mul(size) != Some(replicas) {
            return Err(FieldError::new(
                "replicas",
                "must equal totalPartitions times partitionSize",
            ));
        }
        let partitions = count("partitionPolicy.minPartitions", self.min_partitions)?.unwrap_or(0);
        let minimum = partitions.saturating_mul(size);
        match given {
            _ if partitions == 0 => Ok(given),
            Some(given) if given != minimum => {
                Err(FieldError::new("minAvailable", "must equal minPartitions times partitionSize"))
            }
            _ => Ok(Some(minimum)),
        }
    }
}

/// These names go into host files and variables as they are.
fn host(template: &PodTemplate) -> Result<Host, FieldError> {
    let [name, subdomain] = template.host_names().map(|(field, name)| match name {
        "" => Ok(None),
        name if names::is_label(name) => Ok(Some(name.into())),
        name => Err(not_a_label(&format!("template.spec.{field}"), name)),
    });
    Ok(Host { network: template.has_host_network(), name: name?, subdomain: subdomain? })
}

fn not_a_label(field: &str, name: &str) -> FieldError {
    let rule = "at most 63 lower-case letters, digits and inner dashes";
    FieldError::new(field, format!("{name:?} is not a DNS label: {rule}"))
}

fn check_topology_policy(policy: &str, spec: &PodSpec) -> Result<(), FieldError> {
    if matches!(policy, "" | "none") {
        return Ok(());
    }
    if !TOPOLOGY_POLICIES.contains(&policy) {
        let known = TOPOLOGY_POLICIES.join(", ");
        return Err(FieldError::new("topologyPolicy", format!("{policy:?} is not one of {known}")));
    }
    if !spec.requests.iter().any(|(name, millicores)| name == "cpu" && millicores % 1000 == 0) {
        return Err(FieldError::new(
            "topologyPolicy",
            format!("{policy} needs a cpu request that is an integer"),
        ));
    }
    Ok(())
}

/// The first task that is on a cycle of dependencies, or behind one.
fn first_never_released(tasks: &[Task]) -> Option<usize> {
    let mut awaited: Vec<usize> = tasks.iter().map(|task| task.depends_on.tasks.len()).collect();
    let mut dependents = vec![Vec::new(); tasks.len()];
    for (at, task) in tasks.iter().enumerate() {
        for &dependency in &task.depends_on.tasks {
            dependents[dependency].push(at);
        }
    }
    let mut released: Vec<usize> = (0..tasks.len()).filter(|&at| awaited[at] == 0).collect();
    while let Some(at) = released.pop() {
        for &dependent in &dependents[at] {
            awaited[dependent] -= 1;
            if awaited[dependent] == 0 {
                released.push(dependent);
            }
        }
    }
    awaited.iter().position(|&count| count > 0)
}
