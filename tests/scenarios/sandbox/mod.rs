//! What the sandbox promises, tried with real components. `tests/guests` is the misbehaving one.

#[path = "../../components.rs"]
pub mod components;
mod containment;
mod examples;
mod isolation;
mod loading;

use std::path::Path;
use std::sync::LazyLock;

use scoria_scheduler::sandbox::{Compiler, Library, LoadError};
use scoria_scheduler::simulator::report::{PodReport, Report};

use crate::in_process;
use crate::manifests::{Pod, group_of, plugins};
use crate::support::{assert_mentions, conf, node, priority_class};
use components::*;

const FAMILIES: [&str; 7] = ["order", "admit", "gang", "filter", "score", "evict", "hold"];

/// The value of `--plugin` that loads a package under this name.
pub fn plugin_flag(name: &str, package: &str) -> String {
    format!("{name}={}", component(package).display())
}

fn compiler() -> Compiler {
    Compiler::new(env!("CARGO_BIN_EXE_scoria"))
}

/// The stock plugins, and the misbehaving guest as `mine`.
static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
    let mut library = Library::stock();
    library.add_file("mine", &component(PACKAGES[0]), &compiler()).expect("the guest loads");
    library
});

/// A conf that has the guest do `deed` in `family`. `more` are further arguments.
fn misbehaving(family: &str, deed: &str, more: &str) -> String {
    let arguments = format!("family: {family}, deed: {deed}, {more}");
    let entries = format!("{{name: gang}}, {{name: mine, arguments: {{{arguments}}}}}");
    match family {
        "evict" => conf(&format!("actions: allocate, preempt\ntiers: [{{plugins: [{entries}]}}]")),
        _ => plugins(&entries),
    }
}

/// Three nodes with room for one pod each, and the one-pod jobs `bad` and `good`.
fn two_jobs(conf: String) -> Vec<String> {
    let nodes = ["n1", "n2", "n3"].map(|name| node(name, 1, ""));
    let jobs = ["bad", "good"].map(|name| group_of(name, 1, 1, 0, "minMember: 1"));
    nodes.into_iter().chain(jobs).chain([conf]).collect()
}

fn run(documents: &[String]) -> Result<Report, LoadError> {
    in_process::run(documents, &LIBRARY, false)
}

/// A run in which the jobs `bad` and `good` both come before the hooks of `family`, and only `bad`
/// provokes the deed.
fn provoke(family: &str, deed: &str, more: &str) -> Report {
    let conf = misbehaving(family, deed, &format!("jobs: bad, {more}"));
    let latecomers = |cpu, spec| ["bad", "good"].map(|name| group_of(name, 1, cpu, 1, spec));
    let documents = match family {
        // Each needs one of the victims.
        "evict" => {
            let full = [
                conf,
                node("n3", 2, ""),
                priority_class("high", 9),
                Pod::new("victim", 1).times(2),
            ];
            [&full[..], &latecomers(1, "minMember: 1, priorityClassName: high")].concat()
        }
        // The one for which the node is held gets it when `brief` ends.
        "hold" => {
            let brief = Pod::new("brief", 1).run_for(10).yaml();
            let busy = [conf, node("n3", 2, ""), brief, Pod::new("small", 1).submit_at(2).yaml()];
            [&busy[..], &latecomers(2, "minMember: 1")].concat()
        }
        _ => two_jobs(conf),
    };
    run(&documents).expect("the guest starts")
}

#[track_caller]
fn pod_of<'a>(report: &'a Report, job: &str) -> &'a PodReport {
    report.pods.iter().find(|pod| pod.name == format!("{job}-w-0")).expect("the job has a pod")
}

/// Checks the outcome of [`provoke`]: the guest still has its way with `good`, `bad` alone
/// bears the fault, and the fault names the plugin, the hook and the cause.
#[track_caller]
fn assert_contained(report: &Report, family: &str, cause: &str) {
    assert!(!report.faults.is_empty(), "no fault in {family}, for {cause:?}");
    for fault in &report.faults {
        assert_eq!((&*fault.plugin, fault.hook), ("mine", family));
        assert!(fault.message.contains(cause), "{cause:?} is missing from {fault:?}");
    }
    let [bad, good] = ["bad", "good"].map(|job| pod_of(report, job));
    let (bad_node, good_start) = match family {
        "order" => (Some("n2"), 0),
        "score" => (Some("n1"), 0),
        // After the victim's grace period.
        "evict" => (None, 31),
        "hold" => (None, 10),
        _ => (None, 0),
    };
    assert_eq!([bad.node.as_deref(), good.node.as_deref()], [bad_node, Some("n3")], "{family}");
    assert_eq!(good.bound_at.map(|time| time.0.as_secs()), Some(good_start), "{family}");
    assert_eq!(report.evictions.len(), usize::from(family == "evict"));
    match &bad.cause {
        Some(held) if family == "hold" => assert_eq!(held.reason, "Unschedulable"),
        Some(held) if family == "evict" => assert_mentions(&held.notes.concat(), &["mine", cause]),
        Some(held) => {
            assert_eq!(held.reason, "SchedulerError");
            assert_mentions(&held.message, &["plugin mine", family, cause]);
        }
        None => assert!(bad_node.is_some(), "{family}: nothing says why the job waits"),
    }
}
