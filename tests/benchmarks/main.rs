//! The offline benchmarks: `cargo bench --bench offline [-- WORD...]` runs those whose names start
//! with a word. `docs/performance.md` has the method and the figures.

mod boundary;
#[path = "../components.rs"]
pub mod components;
mod eviction;
#[path = "../hardware.rs"]
pub mod hardware;
mod jobs;
mod languages;
mod latency;
mod loads;
mod process;
mod scale;
mod statistics;
mod topology;
mod volumes;
mod what_if;
mod workloads;

use loads::{Evicting, Load};
use process::Inputs;
use statistics::median;
use workloads::{Format, Rule};

/// Each figure is the median of this many runs.
const RUNS: usize = 5;

const BENCHMARKS: &[(&str, fn())] = &[
    ("gangs", || gangs("500 gangs of 100 pods", Rule::None, "100,000 pods/s")),
    ("singles", singles),
    ("anti-affinity", || gangs("gangs with anti-affinity", Rule::AntiAffinity, "20,000 pods/s")),
    ("spread", || gangs("gangs with topology spread", Rule::Spread, "20,000 pods/s")),
    ("soft-spread", || {
        gangs("gangs with ScheduleAnyway spread", Rule::SoftSpread, "20,000 pods/s")
    }),
    ("shared-claim", volumes::shared_claim),
    ("hard-limit", topology::hard_limit),
    ("ascend", topology::ascend),
    ("default-conf", topology::default_conf),
    ("packing", topology::packing),
    ("read-json", || reading("JSON", Format::Json, "1 s; 300 MiB")),
    ("read-yaml", || reading("YAML", Format::Yaml, "5 s; 300 MiB")),
    ("example", example),
    ("languages", languages::scaffolds),
    ("jobs", jobs::a_week),
    ("queue-tree", eviction::queue_tree),
    ("scale-gangs", || scale::growth(Load::Gangs)),
    ("scale-different", || scale::growth(Load::Different)),
    ("scale-affinity", || scale::growth(Load::Affinity)),
    ("scale-queues", || scale::growth(Load::Queues)),
    ("scale-churn", || scale::growth(Load::Churn)),
    ("scale-plugins", || scale::with_every_plugin(Load::Gangs, Evicting::Pods)),
    ("scale-evict-pods", || scale::with_every_plugin(Load::Churn, Evicting::Pods)),
    ("scale-evict-gangs", || scale::with_every_plugin(Load::Churn, Evicting::Gangs)),
    ("scale-compare", scale::compare),
    ("report", what_if::open_a_large_report),
    // These run in this process, so they come last: a child starts with its parent's peak memory.
    ("snapshot", what_if::load_a_snapshot),
    ("latency", latency::one_new_pod),
    ("plan", eviction::plan_for_a_large_gang),
    ("unrelated", eviction::unrelated_change),
    ("week", eviction::a_week_with_and_without_holds),
    ("boundary", boundary::wasm_beside_native),
];

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    let words: Vec<String> =
        std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    println!("| Work | Measured | Target |\n|---|---|---|");
    for (name, run) in BENCHMARKS {
        if words.is_empty() || words.iter().any(|word| name.starts_with(word)) {
            run();
        }
    }
}

fn report(work: &str, measured: &str, target: &str) {
    println!("| {work} | {measured} | {target} |");
}

fn rate(work: &str, inputs: &Inputs, pods: usize, target: &str) {
    let (rate, peak) = inputs.rate(workloads::CHART_CONF, pods);
    report(work, &format!("{rate:.0} pods/s; {peak:.0} MiB"), target);
}

fn gangs(work: &str, rule: Rule, target: &str) {
    let inputs = Inputs::write(
        &format!("gangs-{rule:?}"),
        Format::Json,
        workloads::cluster().chain(workloads::gangs(rule)),
    );
    rate(work, &inputs, 50_000, target);
}

fn singles() {
    let inputs = Inputs::write(
        "singles",
        Format::Json,
        workloads::cluster().chain(workloads::singles(20_000)),
    );
    rate("20,000 one-pod jobs, all different", &inputs, 20_000, "10,000 pods/s; 300 MiB");
}

fn reading(name: &str, format: Format, target: &str) {
    let inputs =
        Inputs::write("reading", format, workloads::nodes().chain(workloads::gangs(Rule::None)));
    let runs = inputs.simulate(workloads::CHART_CONF);
    let seconds = median(runs.iter().map(|run| run.load_seconds).collect());
    let work = format!(
        "reading 5,000 nodes and 50,000 pods as {name} ({} MB)",
        inputs.bytes() / 1_000_000
    );
    report(&work, &format!("{seconds:.2} s; {:.0} MiB", process::peak_mib(&runs)), target);
}

fn example() {
    let seconds = median((0..RUNS).map(|_| process::simulate(&[]).wall_seconds).collect());
    report("the embedded example, whole process", &format!("{seconds:.3} s"), "0.2 s");
}
