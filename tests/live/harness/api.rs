//! A blocking client that speaks plain JSON.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use futures::{AsyncBufReadExt, StreamExt, stream};
use http::{Method, Request, StatusCode};
use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use super::Manifest;

pub(super) static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

/// How many requests a batch keeps in flight.
const IN_FLIGHT: usize = 32;

/// Kind, apiVersion, plural, and whether it is namespaced. All of these are cleared between tests.
pub(super) const KINDS: &[(&str, &str, &str, bool)] = &[
    ("Job", "batch.volcano.sh/v1alpha1", "jobs", true),
    ("Command", "bus.volcano.sh/v1alpha1", "commands", true),
    ("PodGroup", "scheduling.volcano.sh/v1beta1", "podgroups", true),
    ("Queue", "scheduling.volcano.sh/v1beta1", "queues", false),
    ("HyperNode", "topology.volcano.sh/v1alpha1", "hypernodes", false),
    ("Numatopology", "nodeinfo.volcano.sh/v1alpha1", "numatopologies", false),
    ("Pod", "v1", "pods", true),
    ("Node", "v1", "nodes", false),
    ("Event", "v1", "events", true),
    ("ConfigMap", "v1", "configmaps", true),
    ("Secret", "v1", "secrets", true),
    ("Service", "v1", "services", true),
    ("NetworkPolicy", "networking.k8s.io/v1", "networkpolicies", true),
    ("Deployment", "apps/v1", "deployments", true),
    ("ReplicaSet", "apps/v1", "replicasets", true),
    ("ResourceQuota", "v1", "resourcequotas", true),
    ("PersistentVolumeClaim", "v1", "persistentvolumeclaims", true),
    ("PersistentVolume", "v1", "persistentvolumes", false),
    ("StorageClass", "storage.k8s.io/v1", "storageclasses", false),
    ("CSINode", "storage.k8s.io/v1", "csinodes", false),
    ("CSIDriver", "storage.k8s.io/v1", "csidrivers", false),
    ("CSIStorageCapacity", "storage.k8s.io/v1", "csistoragecapacities", true),
    ("VolumeAttachment", "storage.k8s.io/v1", "volumeattachments", false),
    ("PriorityClass", "scheduling.k8s.io/v1", "priorityclasses", false),
    ("PodDisruptionBudget", "policy/v1", "poddisruptionbudgets", true),
    ("Lease", "coordination.k8s.io/v1", "leases", true),
    ("Namespace", "v1", "namespaces", false),
];

fn facts(kind: &str) -> (&'static str, &'static str, bool) {
    let found = KINDS.iter().find(|known| known.0 == kind);
    let &(_, version, plural, namespaced) =
        found.unwrap_or_else(|| panic!("add {kind} to the harness's KINDS"));
    (version, plural, namespaced)
}

pub(super) fn api_version(kind: &str) -> &'static str {
    facts(kind).0
}

/// Where a kind's objects are: in one namespace, or in all.
fn collection(kind: &str, namespace: Option<&str>) -> String {
    let (version, plural, namespaced) = facts(kind);
    let root = if version == "v1" { "api" } else { "apis" };
    match namespace.filter(|_| namespaced) {
        Some(namespace) => format!("/{root}/{version}/namespaces/{namespace}/{plural}"),
        None => format!("/{root}/{version}/{plural}"),
    }
}

/// The URL path of `[NAMESPACE/]NAME`. A bare name is in the namespace `default`.
fn path(kind: &str, name: &str) -> String {
    let (namespace, name) = name.split_once('/').unwrap_or(("default", name));
    format!("{}/{name}", collection(kind, Some(namespace)))
}

fn collection_of(object: &Value) -> String {
    collection(object["kind"].as_str().unwrap(), Some(object.namespace()))
}

/// The URL path of an object.
pub fn path_of(object: &Value) -> String {
    format!("{}/{}", collection_of(object), object.name())
}

/// A connection to the API server. Objects are named `NAME` or `NAMESPACE/NAME`.
#[derive(Clone)]
pub struct Api(pub(super) kube::Client);

impl Api {
    pub(super) fn connect(kubeconfig: &Value) -> Self {
        RUNTIME.block_on(async {
            let kubeconfig = Kubeconfig::from_yaml(&kubeconfig.to_string()).unwrap();
            let options = KubeConfigOptions::default();
            let mut config =
                kube::Config::from_custom_kubeconfig(kubeconfig, &options).await.unwrap();
            config.default_retry = false;
            config.proxy_url = None;
            Self(config.try_into().unwrap())
        })
    }

    /// Admission learns of a new PriorityClass by a watch, so a pod that names one is sent again.
    async fn exchange(&self, method: Method, path: &str, body: &Value) -> (StatusCode, Value) {
        let give_up = Instant::now() + Duration::from_secs(5);
        loop {
            let (status, answer) = self.exchange_once(method.clone(), path, body).await;
            let is_early = answer["message"]
                .as_str()
                .is_some_and(|text| text.contains("no PriorityClass with name"));
            if !is_early || Instant::now() > give_up {
                return (status, answer);
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }

    /// The status and body of the answer. A body that is no JSON comes as a string, and so does
    /// a failure to connect, with status 502.
    async fn exchange_once(&self, method: Method, path: &str, body: &Value) -> (StatusCode, Value) {
        let format = if method == Method::PATCH { "merge-patch+json" } else { "json" };
        let body = if body.is_null() { Vec::new() } else { body.to_string().into_bytes() };
        let request = Request::builder().method(method).uri(path);
        let request = request.header("content-type", format!("application/{format}"));
        let answer = async {
            let (head, body) = self.0.send(request.body(body.into()).unwrap()).await?.into_parts();
            Ok::<_, kube::Error>((head.status, body.collect_bytes().await?))
        };
        match answer.await {
            Ok((status, bytes)) => {
                let text = |_| String::from_utf8_lossy(&bytes).into();
                (status, serde_json::from_slice(&bytes).unwrap_or_else(text))
            }
            Err(error) => (StatusCode::BAD_GATEWAY, error.to_string().into()),
        }
    }

    /// Sends any request, and returns the status and body of the answer. PATCH is a merge patch.
    pub fn send(&self, method: Method, path: &str, body: &Value) -> (StatusCode, Value) {
        RUNTIME.block_on(self.exchange(method, path, body))
    }

    /// Sends a request that must succeed.
    #[track_caller]
    pub fn must(&self, method: Method, path: &str, body: &Value) -> Value {
        let (status, answer) = self.send(method.clone(), path, body);
        assert!(status.is_success(), "{method} {path}: {status}: {answer}");
        answer
    }

    /// Sends many paths and bodies, several at a time. Each must succeed, unless a change finds
    /// its object gone.
    pub fn send_all(&self, method: Method, requests: impl IntoIterator<Item = (String, Value)>) {
        let method = &method;
        let send = |(path, body): (String, Value)| async move {
            let (status, answer) = self.exchange(method.clone(), &path, &body).await;
            let gone = status == StatusCode::NOT_FOUND && method != Method::POST;
            assert!(status.is_success() || gone, "{method} {path}: {status}: {answer}");
        };
        RUNTIME.block_on(stream::iter(requests).for_each_concurrent(IN_FLIGHT, send));
    }

    /// Creates an object, and returns it as stored.
    #[track_caller]
    pub fn create(&self, object: &Value) -> Value {
        self.must(Method::POST, &collection_of(object), object)
    }

    /// Creates many objects, in no fixed order.
    pub fn create_all(&self, objects: &[Value]) {
        let requests = objects.iter().map(|object| (collection_of(object), object.clone()));
        self.send_all(Method::POST, requests);
    }

    /// The object, if it exists.
    #[track_caller]
    pub fn find(&self, kind: &str, name: &str) -> Option<Value> {
        let (status, answer) = self.send(Method::GET, &path(kind, name), &Value::Null);
        assert!(status.is_success() || status == StatusCode::NOT_FOUND, "{kind} {name}: {answer}");
        status.is_success().then_some(answer)
    }

    /// An object that must exist.
    #[track_caller]
    pub fn get(&self, kind: &str, name: &str) -> Value {
        self.must(Method::GET, &path(kind, name), &Value::Null)
    }

    /// Every object of a kind, by namespace and name.
    #[track_caller]
    pub fn list(&self, kind: &str) -> Vec<Value> {
        let mut list = self.must(Method::GET, &collection(kind, None), &Value::Null);
        let Value::Array(items) = list["items"].take() else { panic!("no list: {list}") };
        let typed = |item: Value| item.set("/kind", kind).set("/apiVersion", api_version(kind));
        items.into_iter().map(typed).collect()
    }

    /// Applies a merge patch.
    #[track_caller]
    pub fn patch(&self, kind: &str, name: &str, patch: &Value) -> Value {
        self.must(Method::PATCH, &path(kind, name), patch)
    }

    /// Merges fields into an object's status subresource.
    #[track_caller]
    pub fn patch_status(&self, kind: &str, name: &str, status: &Value) -> Value {
        self.must(Method::PATCH, &(path(kind, name) + "/status"), &json!({"status": status}))
    }

    /// Deletes an object with no grace period.
    #[track_caller]
    pub fn delete(&self, kind: &str, name: &str) {
        self.must(Method::DELETE, &path(kind, name), &json!({"gracePeriodSeconds": 0}));
    }

    /// Deletes these objects with no grace period, whatever finalizers they have.
    pub fn purge(&self, objects: &[Value]) {
        let held = objects.iter().filter(|object| object["metadata"]["finalizers"].is_array());
        let release = json!({"metadata": {"finalizers": null}});
        self.send_all(Method::PATCH, held.map(|object| (path_of(object), release.clone())));
        let now = json!({"gracePeriodSeconds": 0, "propagationPolicy": "Background"});
        self.send_all(Method::DELETE, objects.iter().map(|object| (path_of(object), now.clone())));
        // No controller runs that would finish deleting a namespace.
        let namespaces = objects.iter().filter(|object| object["kind"] == "Namespace");
        let finalize =
            |gone| (path_of(gone) + "/finalize", super::object("Namespace", gone.name()));
        self.send_all(Method::PUT, namespaces.map(finalize));
    }

    /// Calls `on_event` with the type and object of each change to a kind from now on, until it
    /// returns false. `meanwhile` is called once the watch is open.
    pub fn watch(
        &self,
        kind: &str,
        meanwhile: impl FnOnce(),
        mut on_event: impl FnMut(&str, &Value) -> bool,
    ) {
        let all = collection(kind, None);
        let version_of =
            |object: &Value| object["metadata"]["resourceVersion"].as_str().map(String::from);
        let open = |version: &str| {
            let request = Request::get(format!("{all}?watch=1&resourceVersion={version}"));
            let stream = self.0.request_stream(request.body(Vec::new()).unwrap());
            Box::pin(RUNTIME.block_on(stream).unwrap()).lines()
        };
        let list = self.must(Method::GET, &format!("{all}?limit=1"), &Value::Null);
        let mut version = version_of(&list).unwrap();
        let mut lines = open(&version);
        // The watch has taken the connection, and the first request on a new one waits 40 ms for an ACK.
        self.must(Method::GET, "/version", &Value::Null);
        meanwhile();
        loop {
            let next = async { tokio::time::timeout(super::PATIENCE, lines.next()).await };
            let Some(Ok(line)) = RUNTIME.block_on(next).expect("no change came") else {
                // The server ends a watch whose reader falls behind.
                lines = open(&version);
                continue;
            };
            let event: Value = serde_json::from_str(&line).unwrap();
            version =
                version_of(&event["object"]).unwrap_or_else(|| panic!("the watch failed: {line}"));
            if !on_event(event["type"].as_str().unwrap(), &event["object"]) {
                return;
            }
        }
    }
}
