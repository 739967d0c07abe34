//! The gang benchmark with each language's scaffold added: a filter on a label, and a score of free CPU.

use std::fs;

use crate::process::{self, Inputs, Run};
use crate::workloads::{self, CHART_CONF, Format, Rule};
use crate::{RUNS, median, report};

const LANGUAGES: [(&str, &str); 5] = [
    ("rust", "80%"),
    ("c", "80%"),
    ("go", "5,000 pods/s"),
    ("python", "5,000 pods/s"),
    ("js", "5,000 pods/s"),
];

pub fn scaffolds() {
    let manifests = workloads::cluster().chain(workloads::gangs(Rule::None));
    let inputs = Inputs::write("gangs", Format::Json, manifests);
    let conf = format!("{CHART_CONF}  - {{name: scaffold}}\n");
    for (language, target) in LANGUAGES {
        let folder = tempfile::tempdir().unwrap();
        let scoria = |arguments: &[&str]| process::seconds_of(folder.path(), arguments);
        scoria(&["plugin", "new", "scaffold", "--lang", language]);
        scoria(&["plugin", "build", "scaffold"]);
        let build = scoria(&["plugin", "build", "scaffold", "-o", "plugin.wasm"]);
        let flags = ["--plugin", "scaffold=plugin.wasm"];
        let load = scoria(&[&["conf", "check", "scaffold/conf.yaml"][..], &flags].concat());

        let wasm = folder.path().join("plugin.wasm");
        let flag = format!("--plugin=scaffold={}", wasm.display());
        // In turns, since the machine's speed drifts.
        let pair = |_| {
            (inputs.simulate_once(CHART_CONF, &[]), inputs.simulate_once(&conf, &[flag.as_ref()]))
        };
        let (without, runs): (Vec<_>, Vec<_>) = (0..RUNS).map(pair).unzip();
        let measured = format!(
            "{:.0} pods/s, {:.0}% of the rate without it; {:.0} MiB; {} KB; built again in {build:.1} s; loaded in {load:.2} s",
            rate(&runs),
            100.0 * rate(&runs) / rate(&without),
            process::peak_mib(&runs),
            fs::metadata(wasm).unwrap().len() / 1000,
        );
        report(&format!("the gangs, with a filter and a score in {language}"), &measured, target);
    }
}

fn rate(runs: &[Run]) -> f64 {
    median(runs.iter().map(|run| run.placed as f64 / run.schedule_seconds).collect())
}
