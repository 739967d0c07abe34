//! Preemption, reclaiming and holds.

mod backlog;
mod field_cases;
mod holds;
mod properties;
mod rules;

use crate::manifests::*;
use crate::support::*;

/// How a scenario's workloads are written.
#[derive(Clone, Copy, Debug)]
enum Form {
    PodGroup,
    /// With no pods until it is admitted.
    VolcanoJob,
}

const FORMS: [Form; 2] = [Form::PodGroup, Form::VolcanoJob];

/// Pods named `NAME-w-INDEX`, all alike.
#[derive(Clone, Default)]
struct Workload {
    name: String,
    pods: u32,
    minimum: u32,
    cpu: u32,
    at: u32,
    run_for: Option<u32>,
    /// Fields that a Job's spec and a PodGroup's have in common.
    fields: String,
    labels: String,
    annotations: String,
    pod_fields: String,
}

fn workload(name: &str, pods: u32, cpu: u32) -> Workload {
    Workload { name: name.into(), pods, minimum: pods, cpu, ..Workload::default() }
}

impl Workload {
    fn minimum(self, minimum: u32) -> Self {
        Self { minimum, ..self }
    }

    fn at(self, at: u32) -> Self {
        Self { at, ..self }
    }

    fn run_for(self, seconds: u32) -> Self {
        Self { run_for: Some(seconds), ..self }
    }

    fn class(self, class: &str) -> Self {
        Self { fields: format!("{}priorityClassName: {class}, ", self.fields), ..self }
    }

    fn queue(self, queue: &str) -> Self {
        Self { fields: format!("{}queue: {queue}, ", self.fields), ..self }
    }

    fn labels(self, labels: &str) -> Self {
        Self { labels: labels.into(), ..self }
    }

    fn annotations(self, annotations: &str) -> Self {
        Self { annotations: annotations.into(), ..self }
    }

    fn pod_fields(self, fields: &str) -> Self {
        Self { pod_fields: fields.into(), ..self }
    }

    fn yaml(&self, form: Form) -> String {
        let Self { name, pods, minimum, cpu, at, fields, labels, pod_fields, .. } = self;
        let run_for = self.run_for.map(|seconds| format!("scoria.sh/run-for: {seconds}s, "));
        let annotations = format!("{}{}", run_for.unwrap_or_default(), self.annotations);
        match form {
            Form::VolcanoJob => {
                let metadata =
                    format!("metadata: {{labels: {{{labels}}}, annotations: {{{annotations}}}}}");
                let template = format!("{{{metadata}, {}}}", pod_spec(*cpu, pod_fields));
                let task = format!(
                    "{{name: w, replicas: {pods}, minAvailable: {minimum}, template: {template}}}"
                );
                job(name, &submit_at(*at), &[task], fields)
            }
            Form::PodGroup => {
                let spec = format!(
                    "{fields}minMember: {minimum}, minResources: {{cpu: {}}}",
                    minimum * cpu
                );
                let pod =
                    Pod::new(&format!("{name}-w"), *cpu).group(name).submit_at(*at).labels(labels);
                let pod = pod.annotations(annotations.trim_end_matches(", ")).spec(pod_fields);
                format!(
                    "{}\n---\n{}",
                    group(name, &submit_at(*at), &spec),
                    pod.times(*pods as usize)
                )
            }
        }
    }
}

/// A conf with these actions after allocate, the usual plugins, and `more`. `gang` is gang's entry.
fn conf_with(actions: &str, gang: &str, more: &str) -> String {
    let first = format!("{{name: priority}}, {{name: gang, {gang}}}, {{name: conformance}}");
    let second = format!("{{name: overcommit}}, {{name: predicates}}, {{name: nodeorder}}, {more}");
    let actions = format!("enqueue, allocate, {actions}, backfill").replace(", ,", ",");
    conf(&format!("actions: {actions}\ntiers: [{{plugins: [{first}]}}, {{plugins: [{second}]}}]"))
}

fn usual_conf(actions: &str) -> String {
    conf_with(actions, "", "{name: proportion}")
}

/// Nodes `n1`, `n2` and so on with these cpus, and the classes `low`, `middle` and `high`.
fn cluster(cpus: &[u32]) -> String {
    let nodes =
        cpus.iter().zip(1..).map(|(cpu, number)| Node::new(&format!("n{number}"), *cpu).yaml());
    let classes =
        [("low", 1), ("middle", 2), ("high", 3)].map(|(name, value)| priority_class(name, value));
    nodes.chain(classes).collect::<Vec<_>>().join("\n---\n")
}

/// Simulates the workloads in both forms, and hands over each report.
#[track_caller]
fn in_both_forms(setting: &[String], workloads: &[Workload], check: impl Fn(&Report)) {
    for form in FORMS {
        println!("as {form:?}");
        let workloads = workloads.iter().map(|workload| workload.yaml(form));
        let report = simulate(&setting.iter().cloned().chain(workloads).collect::<Vec<_>>());
        assert!(report.list("faults").is_empty(), "{:#}", report.0["faults"]);
        check(&report);
    }
}

impl Report {
    fn evicted(&self) -> Vec<&str> {
        let mut names = self.names("evictions");
        names.sort_unstable();
        names
    }

    /// How many pods run at the end, of those whose names start with each prefix.
    fn running<const N: usize>(&self, prefixes: [&str; N]) -> [usize; N] {
        let running = self.list("pods").iter().filter(|pod| pod["phase"] == "Running");
        let names: Vec<_> = running.filter_map(|pod| pod["name"].as_str()).collect();
        prefixes.map(|prefix| names.iter().filter(|name| name.starts_with(prefix)).count())
    }

    /// All that is said of why a job waits.
    fn story(&self, job: &str) -> String {
        self.job(job)["waiting"].to_string()
    }
}
