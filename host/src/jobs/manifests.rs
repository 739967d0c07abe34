//! A Job's objects in full, as an API server takes them.

use serde_json::{Map, Value, json};

use super::Slot;
use super::expansion::{claim_name, job_owner};
use super::plugins::{self, Additions};
use crate::ingest::job::{Job, Status, keys};
use crate::ingest::objects::{Meta, Owner, Pod, PodGroup, TextMap, TopologyLimit};

/// The metadata of an object that belongs to `job`.
pub(super) fn owned(job: &Job, name: &str) -> Value {
    metadata(&Meta {
        name: name.into(),
        namespace: job.meta.namespace.clone(),
        labels: [(keys::JOB_NAME, &job.meta.name)].into_iter().collect(),
        owner: Some(job_owner(job)),
        ..Meta::default()
    })
}

fn metadata(meta: &Meta) -> Value {
    let map = |map: &TextMap| map.iter().collect::<Value>();
    let reference = |Owner { api_version, kind, name, uid }: &Owner| {
        // Only for a Job may the controller hold up a deletion.
        let blocks = super::owning_job(meta).is_some_and(|(_, own)| own == uid);
        json!({"apiVersion": api_version, "kind": kind, "name": name, "uid": uid,
               "controller": true, "blockOwnerDeletion": blocks})
    };
    json!({
        "name": meta.name,
        "namespace": meta.namespace,
        "labels": map(&meta.labels),
        "annotations": map(&meta.annotations),
        "ownerReferences": Vec::from_iter(meta.owner.as_deref().map(reference)),
    })
}

/// A PodGroup. Each of its sub-groups is of the task that it is named after.
pub(super) fn group(group: &PodGroup) -> Value {
    let amounts = group.min_resources.iter().flatten().map(|(name, amount)| {
        let text = match (name.as_str(), amount % 1000) {
            ("cpu", 0) => (amount / 1000).to_string(),
            ("cpu", _) => format!("{amount}m"),
            _ => amount.to_string(),
        };
        (name.as_str(), text)
    });
    let mut spec =
        json!({"minMember": group.min_member, "minResources": Value::from_iter(amounts)});
    for (field, name) in [("queue", &group.queue), ("priorityClassName", &group.priority_class)] {
        if !name.is_empty() {
            spec[field] = json!(name);
        }
    }
    if !group.min_task_member.is_empty() {
        spec["minTaskMember"] = group.min_task_member.iter().cloned().collect();
    }
    add_topology(&mut spec, group.topology.as_ref());
    for own in &group.sub_groups {
        let mut policy = json!({
            "name": own.name,
            "subGroupSize": own.size,
            "minSubGroups": own.minimum,
            "labelSelector": {"matchLabels": {keys::TASK: own.name}},
            "matchLabelKeys": own.keys,
        });
        add_topology(&mut policy, own.topology.as_ref());
        append(&mut spec, "subGroupPolicy", "name", &[policy]);
    }
    json!({
        "apiVersion": "scheduling.volcano.sh/v1beta1",
        "kind": "PodGroup",
        "metadata": metadata(&group.meta),
        "spec": spec,
    })
}

/// A Job's PodGroup, marked with the version of the run that it is for.
pub fn job_group(own: &PodGroup, status: &Status) -> Value {
    let mut manifest = group(own);
    manifest["metadata"]["annotations"][keys::JOB_VERSION] = status.version.to_string().into();
    manifest
}

/// Makes manifests from a Job and from its `spec` as it was written, of which [`Job`] keeps little.
#[derive(Clone, Copy)]
pub struct Blueprint<'a> {
    /// The Job.
    pub job: &'a Job,
    /// The JSON that `job` was read from.
    pub spec: &'a Value,
}

impl Blueprint<'_> {
    /// The claims that `spec.volumes` asks to have made.
    pub fn claims(self) -> impl Iterator<Item = Value> {
        let volumes = self.job.volumes.iter().enumerate();
        volumes.filter(|(_, volume)| volume.claim.is_none()).map(move |(at, volume)| {
            json!({
                "apiVersion": "v1",
                "kind": "PersistentVolumeClaim",
                "metadata": owned(self.job, &claim_name(self.job, volume)),
                "spec": self.spec["volumes"][at]["volumeClaim"],
            })
        })
    }

    /// The pod in `slot`: its task's whole template, with what `pod` and the plugins add to it.
    pub fn pod(self, slot: Slot, pod: &Pod) -> Value {
        let (job, template) = (self.job, &self.spec["tasks"][slot.task]["template"]);
        let mut metadata = metadata(&pod.meta);
        metadata["finalizers"] = template["metadata"]["finalizers"].clone();
        let mut spec = template["spec"].clone();
        spec["schedulerName"] = json!(pod.spec.scheduler);
        if !pod.spec.priority_class.is_empty() {
            spec["priorityClassName"] = json!(pod.spec.priority_class);
        }
        if job.tasks[slot.task].host.network && spec["dnsPolicy"].as_str().is_none_or(str::is_empty)
        {
            spec["dnsPolicy"] = "ClusterFirstWithHostNet".into();
        }
        if job.plugins.as_ref().is_some_and(|plugins| plugins.svc.is_some()) {
            let [name, subdomain] = plugins::host(job, slot);
            (spec["hostname"], spec["subdomain"]) = (name.into(), subdomain.into());
        }
        for (name, port) in plugins::ports(job, slot.task) {
            open_port(&mut spec, json!({"name": name, "containerPort": port}));
        }
        let mut additions = Additions::of(job, slot);
        self.add_volumes(&mut additions);
        additions.apply(&mut spec);
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
    }

    fn add_volumes(self, additions: &mut Additions) {
        let claims = self.job.volumes.iter().map(|volume| claim_name(self.job, volume));
        let claims: Vec<_> = claims.collect();
        for (volume, claim) in self.job.volumes.iter().zip(&claims) {
            // A pod cannot start with one claim in two volumes.
            let first = claims.iter().take_while(|other| *other != claim).count();
            let name = format!("job-volume-{first}");
            let source = json!({"claimName": claim});
            additions.volumes.push(json!({"name": name, "persistentVolumeClaim": source}));
            additions.mounts.push(json!({"name": name, "mountPath": volume.mount_path}));
        }
    }
}

impl Additions {
    fn apply(&self, spec: &mut Value) {
        for field in ["initContainers", "containers"] {
            let containers = spec.get_mut(field).and_then(Value::as_array_mut);
            for container in containers.into_iter().flatten() {
                append(container, "volumeMounts", "mountPath", &self.mounts);
                append(container, "env", "name", &self.default_env);
                if let Some(env) = list(container, "env").filter(|_| !self.env.is_empty()) {
                    env.retain(|own| self.env.iter().all(|new| new["name"] != own["name"]));
                    // A variable can refer only to those before it.
                    env.splice(..0, self.env.iter().cloned());
                }
            }
        }
        append(spec, "volumes", "name", &self.volumes);
        append(spec, "initContainers", "name", &self.init_containers);
    }
}

/// Lists a port on the first container, unless some container has its number or its name.
fn open_port(spec: &mut Value, port: Value) {
    let Some(containers) = list(spec, "containers") else { return };
    let mut listed = containers.iter().flat_map(|own| own["ports"].as_array()).flatten();
    if listed.all(|own| own["containerPort"] != port["containerPort"])
        && let Some(first) = containers.first_mut()
    {
        append(first, "ports", "name", &[port]);
    }
}

/// The list in a field, which is made if it is missing. A field of another type is left for the
/// API server to refuse.
fn list<'a>(object: &'a mut Value, field: &str) -> Option<&'a mut Vec<Value>> {
    let fields: &mut Map<_, _> = object.as_object_mut()?;
    let value = fields.entry(field).or_insert(Value::Null);
    if value.is_null() {
        *value = json!([]);
    }
    value.as_array_mut()
}

/// Adds to a list those of `items` whose `key` it lacks.
fn append(object: &mut Value, field: &str, key: &str, items: &[Value]) {
    for item in items {
        if let Some(list) = list(object, field)
            && list.iter().all(|own| own[key] != item[key])
        {
            list.push(item.clone());
        }
    }
}

fn add_topology(spec: &mut Value, limit: Option<&TopologyLimit>) {
    let Some(TopologyLimit { hard, tier, tier_name }) = limit else { return };
    let own = &mut spec["networkTopology"];
    own["mode"] = if *hard { "hard" } else { "soft" }.into();
    if let Some(tier) = tier {
        own["highestTierAllowed"] = json!(tier);
    } else if !tier_name.is_empty() {
        own["highestTierName"] = json!(tier_name);
    }
}
