//! Runs the `scoria` binary on inline YAML, and writes the manifests that most scenarios need.
//!
//! Arguments named `fields`, `metadata` or `annotations` are the inside of a YAML map in flow style,
//! such as `"queue: q, minAvailable: 2"`, and may be empty.

use std::fs;
use std::process::Command;

use serde_json::Value;

/// How a run of the binary ended.
pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// The binary, for a test that needs to set up the process itself.
pub fn binary() -> Command {
    Command::new(env!("CARGO_BIN_EXE_scoria"))
}

/// Runs `scoria` in a new folder that holds these files, each given by name and text.
pub fn scoria(arguments: &[&str], files: &[(&str, &str)]) -> Outcome {
    let folder = tempfile::tempdir().expect("a temporary folder");
    for (name, text) in files {
        fs::write(folder.path().join(name), text).expect("the file is written");
    }
    let output = binary().args(arguments).current_dir(&folder).output().expect("scoria starts");
    let text = |bytes| String::from_utf8(bytes).expect("UTF-8 output");
    Outcome { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

impl Outcome {
    /// The output of a run that must have succeeded.
    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.code, Some(0), "{}", self.stderr);
        self.stdout
    }

    /// Checks that the input was refused, with each of these words in the message.
    #[track_caller]
    pub fn assert_bad_input(&self, words: &[&str]) {
        assert_eq!((self.code, self.stdout.as_str()), (Some(2), ""), "{}", self.stderr);
        assert_mentions(&self.stderr, words);
    }
}

#[track_caller]
pub fn assert_mentions(text: &str, words: &[&str]) {
    for word in words {
        assert!(text.contains(word), "{word:?} is missing from:\n{text}");
    }
}

/// The JSON of a simulation.
pub struct Report(pub Value);

/// Simulates these documents. A conf goes among them, from [`conf`].
#[track_caller]
pub fn simulate(documents: &[String]) -> Report {
    simulate_with(documents, &[])
}

/// [`simulate`], with more arguments.
#[track_caller]
pub fn simulate_with(documents: &[String], arguments: &[&str]) -> Report {
    let arguments = [&["simulate", "input.yaml", "-o", "json"], arguments].concat();
    let json = scoria(&arguments, &[("input.yaml", &stream(documents))]).success();
    Report(serde_json::from_str(&json).expect("JSON output"))
}

impl Report {
    /// The entries of a top-level list, such as `pods`.
    pub fn list(&self, key: &str) -> &[Value] {
        self.0[key].as_array().expect("a list")
    }

    /// The names in a top-level list.
    pub fn names(&self, key: &str) -> Vec<&str> {
        self.list(key).iter().filter_map(|entry| entry["name"].as_str()).collect()
    }

    #[track_caller]
    pub fn pod(&self, name: &str) -> &Value {
        self.entry("pods", name)
    }

    #[track_caller]
    pub fn job(&self, name: &str) -> &Value {
        self.entry("jobs", name)
    }

    /// When each of these pods was bound, in whole seconds.
    #[track_caller]
    pub fn bound_at<const N: usize>(&self, pods: [&str; N]) -> [Option<u64>; N] {
        pods.map(|name| self.pod(name)["boundAt"].as_u64())
    }

    #[track_caller]
    fn entry(&self, key: &str, name: &str) -> &Value {
        let found = self.list(key).iter().find(|entry| entry["name"] == name);
        found.unwrap_or_else(|| panic!("{name} is not among the {key}: {:#}", self.0))
    }
}

/// The `message` of a pod or a job; empty if it has none.
pub fn message(entry: &Value) -> &str {
    entry["message"].as_str().unwrap_or_default()
}

/// Several documents as one file.
pub fn stream(documents: &[String]) -> String {
    documents.iter().map(|document| format!("---\n{document}\n")).collect()
}

/// Any object. `metadata` is added to its name.
pub fn object(api_version: &str, kind: &str, name: &str, metadata: &str, fields: &str) -> String {
    format!(
        "{{apiVersion: {api_version}, kind: {kind}, metadata: {{name: {name}, {metadata}}}, {fields}}}"
    )
}

/// The scheduler's ConfigMap, with this conf.
pub fn conf(text: &str) -> String {
    let data = format!("data: {{volcano-scheduler.conf: {}}}", Value::from(text));
    object("v1", "ConfigMap", "volcano-scheduler-configmap", "", &data)
}

/// A node with this many cpus.
pub fn node(name: &str, cpu: u32, metadata: &str) -> String {
    let status = format!("status: {{allocatable: {{cpu: {cpu}, memory: 64Gi, pods: 110}}}}");
    object("v1", "Node", name, metadata, &status)
}

/// A pod's spec, with one container that requests this many cpus.
pub fn pod_spec(cpu: u32, fields: &str) -> String {
    format!(
        "spec: {{containers: [{{name: c, image: i, resources: {{requests: {{cpu: {cpu}}}}}}}], {fields}}}"
    )
}

/// A plain pod of this scheduler. `fields` go in its spec.
pub fn pod(name: &str, cpu: u32, annotations: &str, fields: &str) -> String {
    let spec = pod_spec(cpu, &format!("schedulerName: volcano, {fields}"));
    object("v1", "Pod", name, &format!("annotations: {{{annotations}}}"), &spec)
}

/// A task whose pods request one cpu each. `annotations` go in its template.
pub fn task(name: &str, replicas: u32, annotations: &str, fields: &str) -> String {
    let template = format!("{{metadata: {{annotations: {{{annotations}}}}}, {}}}", pod_spec(1, ""));
    format!("{{name: {name}, replicas: {replicas}, template: {template}, {fields}}}")
}

/// A Volcano Job. `fields` go in its spec.
pub fn job(name: &str, annotations: &str, tasks: &[String], fields: &str) -> String {
    let spec = format!("spec: {{tasks: [{}], {fields}}}", tasks.join(", "));
    object(
        "batch.volcano.sh/v1alpha1",
        "Job",
        name,
        &format!("annotations: {{{annotations}}}"),
        &spec,
    )
}

/// A Volcano Job with one task, `w`, whose pods request one cpu each.
pub fn gang(name: &str, replicas: u32, annotations: &str, fields: &str) -> String {
    job(name, annotations, &[task("w", replicas, "", "")], fields)
}

pub fn priority_class(name: &str, value: i32) -> String {
    object("scheduling.k8s.io/v1", "PriorityClass", name, "", &format!("value: {value}"))
}
