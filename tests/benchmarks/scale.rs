//! How time and memory grow with the cluster.

use std::fs;

use crate::loads::{self, Evicting, Load, PODS_PER_NODE};
use crate::process::{self, Inputs};
use crate::report;
use crate::workloads::{CHART_CONF, DEFAULT_CONF, Format};

const TARGET: &str = "grows as the job does";

/// `SCORIA_NODES` has them, with commas.
fn sizes() -> Vec<usize> {
    let sizes = std::env::var("SCORIA_NODES").unwrap_or_else(|_| "200,2000,20000".into());
    sizes.split(',').map(|nodes| nodes.parse().unwrap()).collect()
}

fn inputs(load: Load, nodes: usize) -> Inputs {
    let objects = loads::cluster(nodes).chain(loads::jobs(load, nodes * PODS_PER_NODE));
    Inputs::write(&format!("scale-{load:?}-{nodes}"), Format::Json, objects)
}

fn measure(load: Load, nodes: usize, (name, conf): (&str, &str)) {
    let (pods, run) = (nodes * PODS_PER_NODE, inputs(load, nodes).simulate_once(conf, &[]));
    let (binds, seconds) = (run.placed, run.schedule_seconds);
    let measured = format!(
        "{binds} binds in {seconds:.1} s, {:.0} µs each; {:.0} MiB",
        1e6 * seconds / binds as f64,
        process::peak_mib(&[run])
    );
    report(&format!("{load:?}, {name}: {nodes} nodes, {pods} pods"), &measured, TARGET);
}

pub fn growth(load: Load) {
    sizes().into_iter().for_each(|nodes| measure(load, nodes, ("default conf", DEFAULT_CONF)));
}

pub fn with_every_plugin(load: Load, evicting: Evicting) {
    let name = format!("every plugin, {}", evicting.actions().join(" and "));
    let conf = evicting.with_every_plugin();
    sizes().into_iter().for_each(|nodes| measure(load, nodes, (&name, &conf)));
}

/// The whole process, on the workload that comes and goes.
pub fn compare() {
    for nodes in sizes() {
        let inputs = inputs(Load::Churn, nodes);
        let (folder, input) = (tempfile::tempdir().unwrap(), inputs.0.to_str().unwrap());
        fs::write(folder.path().join("a.conf"), DEFAULT_CONF).unwrap();
        fs::write(folder.path().join("b.conf"), CHART_CONF).unwrap();
        let time = |arguments: &[&str]| process::seconds_of(folder.path(), arguments);
        let measured = format!(
            "{:.2} s; {:.2} s",
            time(&["compare", input, "--conf=a.conf", "--conf=b.conf", "--report=report.html"]),
            time(&["explain", "j0", input])
        );
        report(&format!("compare --report; explain: {nodes} nodes"), &measured, TARGET);
    }
}
