//! How time and memory grow with the cluster.

use std::fs;
use std::process::Command;
use std::time::Instant;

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
        let [a, b, page] = ["a.conf", "b.conf", "html"].map(|own| inputs.0.with_extension(own));
        fs::write(&a, DEFAULT_CONF).and_then(|()| fs::write(&b, CHART_CONF)).unwrap();
        let time = |command: &mut Command| {
            let (began, output) = (Instant::now(), command.output().unwrap());
            assert!(output.status.success(), "{output:?}");
            began.elapsed().as_secs_f64()
        };
        let scoria = || Command::new(env!("CARGO_BIN_EXE_scoria"));
        let mut compare = scoria();
        compare.arg("compare").arg(&inputs.0).arg("--conf").arg(a).arg("--conf").arg(b);
        let measured = format!(
            "{:.2} s; {:.2} s",
            time(compare.arg("--report").arg(page)),
            time(scoria().args(["explain", "j0"]).arg(&inputs.0))
        );
        report(&format!("compare --report; explain: {nodes} nodes"), &measured, TARGET);
    }
}
