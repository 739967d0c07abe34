//! Seeded random nodes and pods, drawn from few enough values that constraints often meet.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::harness::*;

pub const NODES: usize = 5;

const HOST: &str = "kubernetes.io/hostname";
const NAMESPACES: &[&str] = &["default", "default", "other"];
const APPS: &[&str] = &["web", "db", "cache"];
const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

pub struct Random(StdRng);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(StdRng::seed_from_u64(seed))
    }

    fn chance(&mut self, probability: f64) -> bool {
        self.0.random_bool(probability)
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices.choose(&mut self.0).unwrap().clone()
    }

    /// One or two of something.
    fn few(&mut self, mut one: impl FnMut(&mut Self) -> Value) -> Vec<Value> {
        (0..self.pick(&[1, 1, 2])).map(|_| one(self)).collect()
    }

    /// Sets a field of `object` with this probability.
    fn maybe<T: Into<Value>>(
        &mut self,
        probability: f64,
        object: &mut Value,
        pointer: &str,
        value: impl FnOnce(&mut Self) -> T,
    ) {
        if self.chance(probability) {
            *object = object.take().set(pointer, value(self));
        }
    }

    /// A second namespace, the nodes, and two pods for each node.
    pub fn cluster(&mut self) -> Vec<Value> {
        let mut objects = vec![object("Namespace", "other").label("team", "b")];
        objects.extend((0..NODES).map(|index| self.node(&format!("n{index}"))));
        for index in 0..2 * NODES {
            let node = format!("n{}", self.0.random_range(0..NODES));
            let mut pod = self.labelled(foreign_pod(&format!("old-{index}"), &node, 0));
            pod = pod.request("cpu", self.pick(&["250m", "500m"]));
            self.maybe(0.4, &mut pod, "/spec/containers/0/ports", Self::ports);
            let anti_affinity = format!("/spec/affinity/podAntiAffinity/{REQUIRED}");
            self.maybe(0.15, &mut pod, &anti_affinity, |r| r.few(Self::pod_term));
            objects.push(pod);
        }
        objects
    }

    fn node(&mut self, name: &str) -> Value {
        let mut node = node(name, self.pick(&[3, 4, 6]))
            .offer("memory", self.pick(&["2Gi", "8Gi"]))
            .offer("pods", self.pick(&["3", "110", "110", "110"]));
        self.maybe(0.85, &mut node, "/metadata/labels/zone", |r| r.pick(&["a", "b"]));
        self.maybe(0.7, &mut node, "/metadata/labels/size", |r| r.pick(&["2", "8", "large"]));
        self.maybe(0.12, &mut node, "/spec/unschedulable", |_| true);
        self.maybe(0.3, &mut node, "/spec/taints", |r| {
            let effect = r.pick(&["NoSchedule", "NoExecute", "PreferNoSchedule"]);
            json!([{"key": "team", "value": r.pick(&["a", "b"]), "effect": effect}])
        });
        node
    }

    fn labelled(&mut self, pod: Value) -> Value {
        let mut pod = pod.set("/metadata/namespace", self.pick(NAMESPACES));
        self.maybe(0.85, &mut pod, "/metadata/labels/app", |r| r.pick(APPS));
        self.maybe(0.5, &mut pod, "/metadata/labels/version", |r| r.pick(&["1", "2"]));
        pod
    }

    /// A pod that waits, with a few constraints.
    pub fn pod(&mut self, name: &str, group: &str) -> Value {
        let mut pod = self.labelled(pod(name, group, 0));
        pod = pod.request("cpu", self.pick(&["0", "100m", "100m", "1", "2500m"]));
        pod = pod.request("memory", self.pick(&["0", "0", "1Gi", "2Gi", "2049Mi"]));
        self.maybe(0.2, &mut pod, "/spec/initContainers", |r| r.init_containers());
        self.maybe(0.15, &mut pod, "/spec/nodeSelector/zone", |r| r.pick(&["a", "b"]));
        self.maybe(0.5, &mut pod, "/spec/tolerations", |r| r.few(Self::toleration));
        self.maybe(0.25, &mut pod, "/spec/containers/0/ports", Self::ports);
        let node_terms = format!("/spec/affinity/nodeAffinity/{REQUIRED}/nodeSelectorTerms");
        self.maybe(0.25, &mut pod, &node_terms, |r| r.few(Self::node_term));
        for kind in ["podAffinity", "podAntiAffinity"] {
            let terms = format!("/spec/affinity/{kind}/{REQUIRED}");
            self.maybe(0.25, &mut pod, &terms, |r| r.few(Self::pod_term));
        }
        self.maybe(0.35, &mut pod, "/spec/topologySpreadConstraints", |r| {
            let keys = r.pick(&[&["zone"][..], &[HOST], &["zone", HOST]]);
            keys.iter().map(|key| r.spread(key)).collect::<Vec<_>>()
        });
        pod
    }

    fn init_containers(&mut self) -> Vec<Value> {
        let names = &["first", "second"][..self.pick(&[1, 2])];
        let container = |name| {
            let requests = json!({"cpu": self.pick(&["500m", "2"])});
            let mut container =
                json!({"name": name, "image": "work", "resources": {"requests": requests}});
            self.maybe(0.5, &mut container, "/restartPolicy", |_| "Always");
            container
        };
        names.iter().map(container).collect()
    }

    fn ports(&mut self) -> Value {
        json!([{
            "containerPort": 80,
            "hostPort": self.pick(&[80, 80, 443]),
            "protocol": self.pick(&["TCP", "TCP", "UDP"]),
            "hostIP": self.pick(&["", "0.0.0.0", "192.0.2.1", "192.0.2.2"]),
        }])
    }

    fn toleration(&mut self) -> Value {
        let effect = self.pick(&["", "", "NoSchedule", "NoExecute"]);
        self.pick(&[
            json!({"operator": "Exists", "effect": effect}),
            json!({"key": "team", "operator": "Exists", "effect": effect}),
            json!({"key": "team", "value": "a", "effect": effect}),
            json!({"key": "node.kubernetes.io/unschedulable", "operator": "Exists", "effect": effect}),
        ])
    }

    fn node_term(&mut self) -> Value {
        let operator = self.pick(&["In", "NotIn"]);
        let expression = |r: &mut Self| {
            r.pick(&[
                json!({"key": "zone", "operator": operator, "values": ["a"]}),
                json!({"key": "size", "operator": operator, "values": ["2", "large"]}),
                json!({"key": "size", "operator": "Exists"}),
                json!({"key": "size", "operator": "DoesNotExist"}),
                json!({"key": "size", "operator": "Gt", "values": ["2"]}),
                json!({"key": "size", "operator": "Lt", "values": ["10"]}),
            ])
        };
        let mut term = json!({});
        self.maybe(0.8, &mut term, "/matchExpressions", |r| r.few(expression));
        self.maybe(
            0.25,
            &mut term,
            "/matchFields",
            |_| json!([{"key": "metadata.name", "operator": operator, "values": ["n1"]}]),
        );
        term
    }

    /// Mostly a `labelSelector`, at times with `matchLabelKeys`.
    fn selecting(&mut self) -> Value {
        let app = self.pick(APPS);
        let expression = |operator, values: &[&str]| json!({"matchExpressions": [{"key": "app", "operator": operator, "values": values}]});
        let selector = self.pick(&[
            json!({"matchLabels": {"app": app}}),
            json!({"matchLabels": {"app": app}}),
            expression("In", &[app, "db"]),
            expression("NotIn", &[app]),
            expression("Exists", &[]),
            expression("DoesNotExist", &[]),
            json!({}),
        ]);
        let mut term = json!({});
        if self.chance(0.95) {
            term = term.set("/labelSelector", selector);
            self.maybe(0.15, &mut term, "/matchLabelKeys", |_| vec!["version"]);
        }
        term
    }

    fn pod_term(&mut self) -> Value {
        let mut term = self.selecting().set("/topologyKey", self.pick(&["zone", HOST, HOST]));
        self.maybe(0.2, &mut term, "/namespaces", |r| vec![r.pick(NAMESPACES)]);
        self.maybe(0.2, &mut term, "/namespaceSelector", |r| {
            r.pick(&[json!({}), json!({"matchLabels": {"team": "b"}})])
        });
        term
    }

    fn spread(&mut self, key: &str) -> Value {
        let mut spread = (self.selecting().set("/topologyKey", key))
            .set("/maxSkew", self.pick(&[1, 1, 2]))
            .set("/whenUnsatisfiable", "DoNotSchedule");
        self.maybe(0.2, &mut spread, "/minDomains", |_| 3);
        self.maybe(0.25, &mut spread, "/nodeAffinityPolicy", |_| "Ignore");
        self.maybe(0.25, &mut spread, "/nodeTaintsPolicy", |_| "Honor");
        spread
    }
}
