//! Builders for manifests, which are plain JSON.

use serde_json::{Value, json};

use super::SYSTEM;
use super::api::api_version;

/// The annotation that puts a pod in a PodGroup.
pub const GROUP_ANNOTATION: &str = "scheduling.k8s.io/group-name";

/// Reading and changing a manifest.
pub trait Manifest: Sized {
    /// Sets the field at a JSON pointer, and makes any maps that are missing on the way.
    fn set(self, pointer: &str, value: impl Into<Value>) -> Self;

    /// Its name.
    fn name(&self) -> &str;

    /// Its namespace, or `default`.
    fn namespace(&self) -> &str;

    /// The node that a pod is bound to.
    fn node(&self) -> Option<&str>;

    /// The status condition of this type.
    fn condition(&self, kind: &str) -> Option<&Value>;

    /// Adds a label.
    fn label(self, key: &str, value: &str) -> Self {
        self.set(&entry("/metadata/labels", key), value)
    }

    /// Adds an annotation.
    fn annotate(self, key: &str, value: &str) -> Self {
        self.set(&entry("/metadata/annotations", key), value)
    }

    /// Sets a request of a pod's first container, and the same limit.
    fn request(self, resource: &str, amount: &str) -> Self {
        self.set(&entry("/spec/containers/0/resources/requests", resource), amount)
            .set(&entry("/spec/containers/0/resources/limits", resource), amount)
    }

    /// Sets how much of a resource a node has.
    fn offer(self, resource: &str, amount: &str) -> Self {
        self.set(&entry("/status/allocatable", resource), amount)
            .set(&entry("/status/capacity", resource), amount)
    }
}

fn entry(map: &str, key: &str) -> String {
    format!("{map}/{}", key.replace('/', "~1"))
}

impl Manifest for Value {
    fn set(mut self, pointer: &str, value: impl Into<Value>) -> Self {
        let field = pointer.split('/').skip(1).fold(&mut self, |parent, step| match parent {
            Value::Array(items) => &mut items[step.parse::<usize>().unwrap()],
            map => &mut map[step.replace("~1", "/")],
        });
        *field = value.into();
        self
    }

    fn name(&self) -> &str {
        self["metadata"]["name"].as_str().unwrap()
    }

    fn namespace(&self) -> &str {
        self["metadata"]["namespace"].as_str().unwrap_or("default")
    }

    fn node(&self) -> Option<&str> {
        self["spec"]["nodeName"].as_str()
    }

    fn condition(&self, kind: &str) -> Option<&Value> {
        self["status"]["conditions"].as_array()?.iter().find(|condition| condition["type"] == kind)
    }
}

/// An object with nothing but a kind and a name.
pub fn object(kind: &str, name: &str) -> Value {
    json!({"apiVersion": api_version(kind), "kind": kind, "metadata": {"name": name}})
}

/// A ready node with this many CPUs, 256 GiB and room for 110 pods.
pub fn node(name: &str, cpus: usize) -> Value {
    object("Node", name)
        .label("kubernetes.io/hostname", name)
        .offer("cpu", &cpus.to_string())
        .offer("memory", "256Gi")
        .offer("pods", "110")
        .set("/status/conditions", json!([{"type": "Ready", "status": "True"}]))
}

/// Nodes `n0`, `n1` and so on.
pub fn nodes(count: usize, cpus: usize) -> Vec<Value> {
    (0..count).map(|index| node(&format!("n{index}"), cpus)).collect()
}

/// A PodGroup in the default queue.
pub fn group(name: &str, min_member: usize) -> Value {
    object("PodGroup", name).set("/spec/minMember", min_member)
}

/// A pod for the scheduler `volcano`, in a PodGroup, that requests this many CPUs.
pub fn pod(name: &str, group: &str, cpus: usize) -> Value {
    let container = json!({"name": "main", "image": "work"});
    object("Pod", name)
        .annotate(GROUP_ANNOTATION, group)
        .set("/spec", json!({"schedulerName": "volcano", "containers": [container]}))
        .request("cpu", &cpus.to_string())
}

/// A pod that another scheduler has put on a node.
pub fn foreign_pod(name: &str, node: &str, cpus: usize) -> Value {
    pod(name, "", cpus)
        .set("/metadata/annotations", json!({}))
        .set("/spec/schedulerName", "another")
        .set("/spec/nodeName", node)
}

/// A PodGroup that needs all of its pods, followed by the pods `NAME-0`, `NAME-1` and so on.
pub fn gang(name: &str, size: usize, cpus: usize) -> Vec<Value> {
    let pods = (0..size).map(|index| pod(&format!("{name}-{index}"), name, cpus));
    std::iter::once(group(name, size)).chain(pods).collect()
}

/// A Volcano Job with one task, `w`, whose pods request one CPU each.
pub fn job(name: &str, replicas: usize) -> Value {
    let spec = json!({"containers": pod("", "", 1)["spec"]["containers"]});
    let task = json!({"name": "w", "replicas": replicas, "template": {"spec": spec}});
    object("Job", name).set("/spec/tasks", json!([task]))
}

/// The ConfigMap that `scoria run` takes its conf from.
pub fn conf_map(conf: &str) -> Value {
    object("ConfigMap", "volcano-scheduler-configmap")
        .set("/metadata/namespace", SYSTEM)
        .set("/data/volcano-scheduler.conf", conf)
}

/// Whether `stored` has every field and list item of `sent`.
pub fn contains(stored: &Value, sent: &Value) -> bool {
    match sent {
        Value::Object(fields) => fields.iter().all(|(key, field)| contains(&stored[key], field)),
        Value::Array(items) => (items.iter())
            .all(|item| stored.as_array().into_iter().flatten().any(|kept| contains(kept, item))),
        scalar => stored == scalar,
    }
}
