//! How time and memory grow with the cluster.

use crate::loads::{self, EVERYTHING, Load};
use crate::process::{self, Inputs};
use crate::report;
use crate::workloads::{DEFAULT_CONF, Format};

const PODS_PER_NODE: usize = 25;

fn measure(load: Load, nodes: usize, (name, conf): (&str, &str)) {
    let pods = nodes * PODS_PER_NODE;
    let objects = loads::cluster(nodes).chain(loads::jobs(load, pods));
    let inputs = Inputs::write(&format!("scale-{load:?}-{nodes}"), Format::Json, objects);
    let run = inputs.simulate_once(conf, &[]);
    let (binds, seconds) = (run.placed, run.schedule_seconds);
    let measured = format!(
        "{binds} binds in {seconds:.1} s, {:.0} µs each; {:.0} MiB",
        1e6 * seconds / binds as f64,
        process::peak_mib(&[run])
    );
    report(
        &format!("{load:?}, {name}: {nodes} nodes, {pods} pods"),
        &measured,
        "grows as the job does",
    );
}

/// `SCORIA_NODES` has the sizes, with commas.
pub fn growth(load: Load) {
    let sizes = std::env::var("SCORIA_NODES").unwrap_or_else(|_| "200,5000,20000".into());
    let everything =
        matches!(load, Load::Gangs | Load::Churn).then_some(("every plugin", EVERYTHING));
    for conf in [("default conf", DEFAULT_CONF)].into_iter().chain(everything) {
        sizes.split(',').for_each(|nodes| measure(load, nodes.parse().unwrap(), conf));
    }
}
