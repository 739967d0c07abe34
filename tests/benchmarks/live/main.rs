//! Benchmarks on a real etcd and kube-apiserver:
//!
//! `PATH="$(tests/tools):$PATH" cargo bench --bench live [-- [--scale 0.1] WORD...]`

#[path = "../../live/harness/mod.rs"]
pub mod harness;

mod delivery;
mod field_cases;
mod job_reports;
mod jobs;
#[path = "../loads.rs"]
mod loads;
mod peers;
mod plugins;
#[path = "../statistics.rs"]
mod statistics;
mod turnover;
mod usage;
mod workloads;

use std::collections::HashSet;
use std::time::{Duration, Instant};

use clap::Parser;
use harness::{Api, Audit, ControlPlane, Manifest};
use loads::Evicting;
use serde_json::Value;

type Benchmark = fn(&ControlPlane, Scale);

const BENCHMARKS: &[(&str, Benchmark)] = &[
    ("peers", peers::compare),
    ("jobs", jobs::throughput),
    ("one-job", jobs::latency),
    ("plugins", plugins::every_plugin),
    ("evictions", |plane, scale| plugins::evictions(plane, scale, Evicting::Pods)),
    ("gang-evictions", |plane, scale| plugins::evictions(plane, scale, Evicting::Gangs)),
    ("turnover", |plane, scale| turnover::run(plane, scale, Evicting::Pods)),
    ("gang-turnover", |plane, scale| turnover::run(plane, scale, Evicting::Gangs)),
    ("restart", field_cases::restart),
    ("backlog", field_cases::backlog),
    ("churn", field_cases::churn),
    ("reports", job_reports::many_jobs),
    ("push", delivery::push),
    ("swap", delivery::swap),
    ("reloads", delivery::reloads),
];

#[derive(Parser)]
struct Arguments {
    /// Run only the benchmarks with these names
    #[arg(value_parser = BENCHMARKS.iter().map(|(name, _)| *name).collect::<Vec<_>>())]
    names: Vec<String>,
    /// Multiply the numbers of nodes and jobs by this
    #[arg(long, default_value_t = 1.0)]
    scale: f64,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

/// The size of this run, as a fraction of the size that the targets are for.
#[derive(Clone, Copy)]
struct Scale(f64);

impl Scale {
    fn of(self, full: usize) -> usize {
        ((full as f64 * self.0).round() as usize).max(1)
    }
}

fn main() {
    let Arguments { names, scale, .. } = Arguments::parse();
    for (name, run) in BENCHMARKS {
        if names.is_empty() || names.iter().any(|wanted| wanted == name) {
            println!("\n## {name}\n");
            // A new server is quicker to get than an emptied one.
            run(&ControlPlane::start(Audit::Off), Scale(scale));
        }
    }
}

/// Calls `begin`, and returns how long it took from then until `pods` more pods were bound.
fn time_binds(api: &Api, pods: usize, begin: impl FnOnce()) -> Duration {
    let mut began = Instant::now();
    let mut bound = HashSet::new();
    let begin = || {
        began = Instant::now();
        begin();
    };
    api.watch("Pod", begin, |change, pod: &Value| {
        if change == "MODIFIED" && pod.node().is_some() {
            bound.insert(pod.name().to_owned());
        }
        bound.len() < pods
    });
    began.elapsed()
}
