//! Nodes, pods and PodGroups with more to them than `support` gives. Arguments are the inside of a
//! YAML map in flow style, as they are there.

use crate::support::{Report, conf, object};

const VOLCANO: &str = "scheduling.volcano.sh/v1beta1";
pub const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
pub const HOSTNAME: &str = "kubernetes.io/hostname";

fn add(map: &mut String, entries: &str) {
    if !entries.is_empty() {
        *map += entries;
        *map += ", ";
    }
}

#[derive(Clone, Default)]
pub struct Node {
    pub name: String,
    labels: String,
    annotations: String,
    allocatable: String,
    spec: String,
    status: String,
}

impl Node {
    /// With 64Gi of memory, room for 110 pods, and its hostname label.
    pub fn new(name: &str, cpu: u32) -> Self {
        Self::offering(name, &format!("cpu: {cpu}, memory: 64Gi, pods: 110"))
    }

    pub fn offering(name: &str, allocatable: &str) -> Self {
        let node = Self { name: name.into(), ..Self::default() };
        node.labels(&format!("{HOSTNAME}: {name}")).allocatable(allocatable)
    }

    pub fn labels(mut self, labels: &str) -> Self {
        add(&mut self.labels, labels);
        self
    }

    pub fn annotations(mut self, annotations: &str) -> Self {
        add(&mut self.annotations, annotations);
        self
    }

    pub fn allocatable(mut self, amounts: &str) -> Self {
        add(&mut self.allocatable, amounts);
        self
    }

    pub fn spec(mut self, fields: &str) -> Self {
        add(&mut self.spec, fields);
        self
    }

    pub fn status(mut self, fields: &str) -> Self {
        add(&mut self.status, fields);
        self
    }

    pub fn yaml(&self) -> String {
        let Self { name, labels, annotations, allocatable, spec, status } = self;
        let metadata = format!("labels: {{{labels}}}, annotations: {{{annotations}}}");
        let fields =
            format!("spec: {{{spec}}}, status: {{{status}allocatable: {{{allocatable}}}}}");
        object("v1", "Node", name, &metadata, &fields)
    }
}

#[derive(Clone, Default)]
pub struct Pod {
    name: String,
    metadata: String,
    labels: String,
    annotations: String,
    requests: String,
    container: String,
    spec: String,
}

impl Pod {
    /// A pod of this scheduler. With 0 cpus it requests nothing.
    pub fn new(name: &str, cpu: u32) -> Self {
        Self::requesting(name, cpu).spec("schedulerName: volcano")
    }

    /// Another scheduler's pod, which is on this node already.
    pub fn resident(name: &str, cpu: u32, node: &str) -> Self {
        Self::requesting(name, cpu).spec(&format!("nodeName: {node}"))
    }

    fn requesting(name: &str, cpu: u32) -> Self {
        let pod = Self { name: name.into(), ..Self::default() };
        if cpu == 0 { pod } else { pod.requests(&format!("cpu: {cpu}")) }
    }

    pub fn named(self, name: &str) -> Self {
        Self { name: name.into(), ..self }
    }

    pub fn metadata(mut self, fields: &str) -> Self {
        add(&mut self.metadata, fields);
        self
    }

    pub fn labels(mut self, labels: &str) -> Self {
        add(&mut self.labels, labels);
        self
    }

    pub fn annotations(mut self, annotations: &str) -> Self {
        add(&mut self.annotations, annotations);
        self
    }

    /// They are written as limits, which extended resources need, and which requests default to.
    pub fn requests(mut self, amounts: &str) -> Self {
        add(&mut self.requests, amounts);
        self
    }

    pub fn container(mut self, fields: &str) -> Self {
        add(&mut self.container, fields);
        self
    }

    pub fn spec(mut self, fields: &str) -> Self {
        add(&mut self.spec, fields);
        self
    }

    pub fn group(self, name: &str) -> Self {
        self.annotations(&format!("scheduling.k8s.io/group-name: {name}"))
    }

    pub fn role(self, name: &str) -> Self {
        self.annotations(&format!("volcano.sh/task-spec: {name}"))
    }

    pub fn submit_at(self, seconds: u32) -> Self {
        self.annotations(&submit_at(seconds))
    }

    pub fn run_for(self, seconds: u32) -> Self {
        self.annotations(&format!("scoria.sh/run-for: {seconds}s"))
    }

    pub fn yaml(&self) -> String {
        let Self { name, metadata, labels, annotations, requests, container, spec } = self;
        let metadata = format!("{metadata}labels: {{{labels}}}, annotations: {{{annotations}}}");
        let container =
            format!("{{{container}name: c, image: i, resources: {{limits: {{{requests}}}}}}}");
        object("v1", "Pod", name, &metadata, &format!("spec: {{{spec}containers: [{container}]}}"))
    }

    /// Copies whose names end in `-0`, `-1` and so on, as one piece of a stream.
    pub fn times(&self, count: usize) -> String {
        let copy = |index| self.clone().named(&format!("{}-{index}", self.name)).yaml();
        (0..count).map(copy).collect::<Vec<_>>().join("\n---\n")
    }
}

pub fn submit_at(seconds: u32) -> String {
    format!("scoria.sh/submit-at: {seconds}s")
}

pub fn group(name: &str, annotations: &str, spec: &str) -> String {
    let metadata = format!("annotations: {{{annotations}}}");
    object(VOLCANO, "PodGroup", name, &metadata, &format!("spec: {{{spec}}}"))
}

pub fn queue(name: &str, spec: &str) -> String {
    object(VOLCANO, "Queue", name, "", &format!("spec: {{{spec}}}"))
}

/// A PodGroup and `count` pods named `NAME-w-INDEX`, all submitted at one time.
pub fn group_of(name: &str, count: usize, cpu: u32, at: u32, spec: &str) -> String {
    let pods = Pod::new(&format!("{name}-w"), cpu).group(name).submit_at(at).times(count);
    format!("{}\n---\n{pods}", group(name, &submit_at(at), spec))
}

/// A conf with the usual actions, and one tier of these entries.
pub fn plugins(entries: &str) -> String {
    conf(&format!("actions: enqueue, allocate, backfill\ntiers: [{{plugins: [{entries}]}}]"))
}

/// An inter-pod term that selects by the label `app`.
pub fn term(app: &str, key: &str, fields: &str) -> String {
    format!("{{labelSelector: {{matchLabels: {{app: {app}}}}}, topologyKey: {key}, {fields}}}")
}

/// A pod's `affinity`, with required terms of one kind: `podAffinity` or `podAntiAffinity`.
pub fn required(kind: &str, terms: &str) -> String {
    format!("affinity: {{{kind}: {{{REQUIRED}: [{terms}]}}}}")
}

/// A `DoNotSchedule` spread constraint with a skew of 1, which selects by the label `app`.
pub fn spread(app: &str, key: &str, fields: &str) -> String {
    term(app, key, &format!("maxSkew: 1, whenUnsatisfiable: DoNotSchedule, {fields}"))
}

impl Report {
    #[track_caller]
    pub fn node_of(&self, pod: &str) -> Option<&str> {
        self.pod(pod)["node"].as_str()
    }

    /// The nodes of the bound pods whose names start with `prefix`, sorted.
    pub fn nodes_of(&self, prefix: &str) -> Vec<&str> {
        let pods = self.names("pods").into_iter().filter(|name| name.starts_with(prefix));
        let mut nodes: Vec<_> = pods.filter_map(|name| self.node_of(name)).collect();
        nodes.sort_unstable();
        nodes
    }

    /// How many pods were bound, of those whose names start with each prefix.
    pub fn bound<const N: usize>(&self, prefixes: [&str; N]) -> [usize; N] {
        prefixes.map(|prefix| self.nodes_of(prefix).len())
    }

    /// The reason of a pod's condition `PodScheduled`; empty if it has none.
    #[track_caller]
    pub fn reason(&self, pod: &str) -> &str {
        self.pod(pod)["reason"].as_str().unwrap_or_default()
    }
}
