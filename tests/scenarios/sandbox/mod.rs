//! What the sandbox promises, tried with real components. `tests/guests` is the misbehaving one.

mod containment;
mod examples;
mod isolation;
mod loading;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use scoria_scheduler::sandbox::{Compiler, Library, LoadError};
use scoria_scheduler::simulator::report::{PodReport, Report};

use crate::in_process;
use crate::manifests::{group_of, plugins};
use crate::support::node;

const FAMILIES: [&str; 5] = ["order", "admit", "gang", "filter", "score"];
const PACKAGES: [&str; 3] = ["misbehaving-guest", "example-cheapest-node", "example-maintenance"];

/// The component of one of [`PACKAGES`]. They are built as the stock plugins are, and beside them,
/// so that their dependencies are shared.
fn component(package: &str) -> PathBuf {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        let guests = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("guests");
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["build", "--quiet", "--profile", "guest", "--target", "wasm32-wasip2"]);
        cargo
            .arg("--target-dir")
            .arg(&guests)
            .args(PACKAGES.map(|name| format!("--package={name}")));
        cargo.env("CARGO_ENCODED_RUSTFLAGS", "-Ctarget-feature=+simd128");
        assert!(cargo.status().expect("cargo starts").success(), "the guests did not build");
        guests.join("wasm32-wasip2/guest")
    });
    FOLDER.join(package.replace('-', "_")).with_extension("wasm")
}

/// The value of `--plugin` that loads a package under this name.
fn plugin_flag(name: &str, package: &str) -> String {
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
    plugins(&format!("{{name: gang}}, {{name: mine, arguments: {{{arguments}}}}}"))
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

/// A run of [`two_jobs`], in which only `bad` provokes the deed.
fn provoke(family: &str, deed: &str, more: &str) -> Report {
    run(&two_jobs(misbehaving(family, deed, &format!("jobs: bad, {more}"))))
        .expect("the guest starts")
}

#[track_caller]
fn pod_of<'a>(report: &'a Report, job: &str) -> &'a PodReport {
    report.pods.iter().find(|pod| pod.name == format!("{job}-w-0")).expect("the job has a pod")
}

/// Checks the outcome of [`provoke`]: the guest still sends pods to the last free node, `bad` alone
/// bears the fault, and the fault names the plugin, the hook and the cause.
#[track_caller]
fn assert_contained(report: &Report, family: &str, cause: &str) {
    assert!(!report.faults.is_empty(), "no fault in {family}, for {cause:?}");
    for fault in &report.faults {
        assert_eq!((&*fault.plugin, fault.hook), ("mine", family));
        assert!(fault.message.contains(cause), "{cause:?} is missing from {fault:?}");
    }
    let [bad, good] = ["bad", "good"].map(|job| pod_of(report, job));
    let expected = match family {
        "order" => Some("n2"),
        "score" => Some("n1"),
        _ => None,
    };
    assert_eq!([bad.node.as_deref(), good.node.as_deref()], [expected, Some("n3")], "{family}");
    assert!(
        good.bound_at.is_some_and(|time| time.0.is_zero()),
        "{family}: the good job was delayed"
    );
    if expected.is_none() {
        let held = bad.cause.as_ref().expect("a cause");
        assert_eq!(held.reason, "SchedulerError");
        crate::support::assert_mentions(&held.message, &["plugin mine", family, cause]);
    }
}
