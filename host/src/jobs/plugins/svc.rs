//! `svc`: the pods get names that resolve, and lists of each other.

use serde_json::{Map, Value, json};

use super::{Additions, addresses};
use crate::ingest::job::{Job, Svc, Task, keys};
use crate::jobs::manifests::owned;

const FOLDER: &str = "/etc/volcano";

fn map_name(job: &Job) -> String {
    format!("{}-svc", job.meta.name)
}

/// The names of a task's host file, of its list of hosts, and of their number.
fn entry_names(task: &Task) -> [String; 3] {
    let name = task.name.replace('-', "_");
    let upper = name.to_uppercase();
    [format!("{name}.host"), format!("VC_{upper}_HOSTS"), format!("VC_{upper}_NUM")]
}

fn selector(job: &Job) -> Value {
    json!({keys::JOB_NAME: job.meta.name, keys::JOB_NAMESPACE: job.meta.namespace})
}

impl Additions {
    pub(super) fn svc(&mut self, job: &Job, flags: &Svc) {
        let map = map_name(job);
        for task in job.tasks.iter().filter(|_| flags.injects_hosts) {
            let [_, variables @ ..] = entry_names(task);
            self.env.extend(variables.map(|key| {
                json!({"name": key, "valueFrom": {"configMapKeyRef": {"name": map, "key": key}}})
            }));
        }
        self.volumes.push(json!({"name": map, "configMap": {"name": map}}));
        self.mounts.push(json!({"name": map, "mountPath": FOLDER}));
    }
}

/// The ConfigMap that lists each task's hosts.
pub fn host_files(job: &Job) -> Value {
    let mut data = Map::new();
    for (at, task) in job.tasks.iter().enumerate() {
        let hosts = addresses(job, at);
        let values = [hosts.join("\n"), hosts.join(","), hosts.len().to_string()];
        data.extend(entry_names(task).into_iter().zip(values.map(Value::from)));
    }
    let metadata = owned(job, &map_name(job));
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})
}

/// The headless Service under which the pods have their names.
pub fn service(job: &Job, flags: &Svc) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": owned(job, &job.meta.name),
        "spec": {
            "clusterIP": "None",
            "selector": selector(job),
            "publishNotReadyAddresses": flags.publishes_unready,
        },
    })
}

/// The NetworkPolicy that lets only the Job's pods reach its pods.
pub fn network_policy(job: &Job) -> Value {
    let pods = json!({"matchLabels": selector(job)});
    json!({
        "apiVersion": "networking.k8s.io/v1",
        "kind": "NetworkPolicy",
        "metadata": owned(job, &job.meta.name),
        "spec": {
            "podSelector": pods,
            "policyTypes": ["Ingress"],
            "ingress": [{"from": [{"podSelector": pods}]}],
        },
    })
}
