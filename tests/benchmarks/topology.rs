//! Placing by domain and by chip, what the default conf costs, and how well it packs.

use std::collections::HashMap;
use std::path::Path;

use rand::RngExt;
use scoria_scheduler::workloads::trace::{self, Row, TraceNode, TracePod};
use serde_json::{Value, json};

use crate::hardware::{NPU, ascend_node, asking, device_gang, hyper_node};
use crate::process::Inputs;
use crate::workloads::{self, CHART_CONF, DEFAULT_CONF, Format, GANGS, NODES, Rule, node_name};
use crate::{components, report};

fn rate(work: &str, inputs: &Inputs, pods: usize) {
    let (rate, peak) = inputs.rate(DEFAULT_CONF, pods);
    report(work, &format!("{rate:.0} pods/s; {peak:.0} MiB"), "30,000 pods/s");
}

/// Racks of 20 nodes, blocks of 10 racks, and spines of 5 blocks. Every gang must fit in a block.
pub fn hard_limit() {
    let tier =
        |tier: usize, prefix: &'static str, below: &'static str, count: usize, width: usize| {
            (0..count / width).map(move |at| {
                let member =
                    |own| if tier == 1 { node_name(own) } else { format!("{below}-{own}") };
                let kind = if tier == 1 { "Node" } else { "HyperNode" };
                hyper_node(
                    &format!("{prefix}-{at}"),
                    tier,
                    kind,
                    (at * width..(at + 1) * width).map(member),
                )
            })
        };
    let network = tier(1, "rack", "", NODES, 20)
        .chain(tier(2, "block", "rack", NODES / 20, 10))
        .chain(tier(3, "spine", "block", NODES / 200, 5));
    let gangs = workloads::gangs(Rule::None).map(|mut object| {
        if object["kind"] == "PodGroup" {
            object["spec"]["networkTopology"] = json!({"mode": "hard", "highestTierAllowed": 2});
        }
        object
    });
    let inputs =
        Inputs::write("hard-limit", Format::Json, workloads::cluster().chain(network).chain(gangs));
    rate("gangs with a hard topology limit, in three tiers", &inputs, 100 * GANGS as usize);
}

/// Three families of node, and gangs of 100 pods of 1, 2, 4 or 8 chips, to four fifths of all chips.
pub fn ascend() {
    let (mut random, mut chips, mut pods) = (workloads::random(7), 0, 0);
    let mut objects: Vec<Value> = Vec::new();
    for at in 0..NODES {
        let (model, size) = [("module", 8), ("module-910b-8", 8), ("module-910b-16", 16)]
            [random.random_range(0..3)];
        objects.push(ascend_node(&node_name(at), model, size));
        chips += size * 80;
    }
    while chips >= 800 * 100 {
        let each = [1, 1, 2, 2, 4, 8][random.random_range(0..6)];
        let cpu = format!("{}m", each * random.random_range(1000..8000));
        let gang = device_gang(
            &format!("gang-{pods}"),
            100,
            json!({NPU: each, "cpu": cpu, "memory": format!("{}Gi", 16 * each)}),
        );
        objects.extend(asking(gang, "queue", "default".into()));
        (chips, pods) = (chips - each * 100 * 100, pods + 100);
    }
    let inputs = Inputs::write("ascend", Format::Json, objects.into_iter());
    rate(&format!("{pods} pods in gangs on 5,000 Ascend nodes, with chips chosen"), &inputs, pods);
}

pub fn default_conf() {
    let gangs = Inputs::write(
        "gangs-None",
        Format::Json,
        workloads::cluster().chain(workloads::gangs(Rule::None)),
    );
    let singles = Inputs::write(
        "singles",
        Format::Json,
        workloads::cluster().chain(workloads::singles(20_000)),
    );
    for (work, inputs, pods) in [("gangs", gangs, 50_000), ("one-pod jobs", singles, 20_000)] {
        let [chart, default] = [CHART_CONF, DEFAULT_CONF].map(|conf| inputs.rate(conf, pods).0);
        let measured =
            format!("{default:.0} pods/s, {:.0}% of {chart:.0}", 100.0 * default / chart);
        report(&format!("{work} with the default conf"), &measured, "50% of the chart's conf");
    }
}

/// The experiment of Weng et al., on each pod list in the folder `SCORIA_TRACE`: the mean of ten shuffles.
pub fn packing() {
    fn read<T: Row>(path: &Path) -> Vec<T> {
        trace::rows(&std::fs::read_to_string(path).unwrap()).unwrap()
    }
    let Some(folder) = std::env::var_os("SCORIA_TRACE") else {
        return report("packing", "not run: set SCORIA_TRACE to the folder of Alibaba's trace", "");
    };
    let nodes: Vec<TraceNode> = read(&Path::new(&folder).join("openb_node_list_gpu_node.csv"));
    let capacity: u64 = nodes.iter().map(TraceNode::gpu_milli).sum();
    let plugin = format!("best-fit={}", components::component("example-best-fit").display());
    let best_fit = (
        include_str!("../../examples/plugins/best-fit/conf.yaml"),
        &["--plugin", &plugin, "--until", "1m"][..],
    );
    let mut files: Vec<_> =
        std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    for path in files {
        let Some(list) =
            path.file_stem().unwrap().to_str().unwrap().strip_prefix("openb_pod_list_")
        else {
            continue;
        };
        let (all, mut means): (Vec<TracePod>, _) = (read(&path), [0.0; 2]);
        for seed in 0..10 {
            let pods = trace::packing(&nodes, &all, seed).unwrap();
            let sizes: HashMap<&str, u64> =
                pods.iter().map(|pod| (&*pod.name, pod.gpu_milli())).collect();
            let inputs = Inputs::write("packing", Format::Json, trace::manifests(&nodes, &pods));
            for (mean, (conf, flags)) in
                means.iter_mut().zip([best_fit, (DEFAULT_CONF, &["--until", "1m"])])
            {
                let outcome = inputs.outcome(conf, flags);
                assert_eq!(outcome["faults"], json!([]));
                let placed = outcome["pods"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .filter(|pod| pod["node"].is_string());
                *mean += 10.0
                    * placed.map(|pod| sizes[pod["name"].as_str().unwrap()]).sum::<u64>() as f64
                    / capacity as f64;
            }
        }
        let [published, target] = match list {
            "default" => ["93.08% in the paper", "95.95%"],
            "multigpu50" => ["95.74% in the paper", "97.65%"],
            _ => ["", ""],
        };
        report(
            &format!("GPUs allocated of the list {list}, by best fit"),
            &format!("{:.2}%", means[0]),
            published,
        );
        report(
            &format!("GPUs allocated of the list {list}, by the default conf"),
            &format!("{:.2}%", means[1]),
            target,
        );
    }
}
