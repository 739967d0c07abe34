//! Planning on a full cluster, many queues, and what holds do over a week.

use std::time::Instant;

use rand::RngExt;
use scoria_scheduler::ingest::objects::Kind;
use serde_json::{Value, json};

use crate::latency::{Bench, parse, percentiles};
use crate::loads::class;
use crate::process::Inputs;
use crate::workloads::{self, CHART_CONF, Format, NODES, Rule, job, node_name, requests};
use crate::{RUNS, median, report};

fn in_class(objects: impl Iterator<Item = Value>, class: &str) -> impl Iterator<Item = Value> {
    objects.map(move |mut object| {
        object["spec"]["priorityClassName"] = class.into();
        object
    })
}

/// Every GPU is taken by a one-pod job of low or middle priority.
fn full_cluster() -> Bench {
    let mut random = workloads::random(6);
    let running = (0..8 * NODES).flat_map(move |index| {
        let size =
            requests(random.random_range(1000..10_000), random.random_range(2048..65_536), 1);
        let class = if random.random_ratio(9, 10) { "low" } else { "middle" };
        in_class(
            job(
                &format!("running-{index}"),
                1,
                &size,
                &json!({"nodeName": node_name(index % NODES)}),
            ),
            class,
        )
    });
    let classes = [class("low", 1), class("middle", 2), class("high", 3)];
    let mut bench = Bench::new(&CHART_CONF.replace("allocate,", "allocate, preempt,"));
    bench.settle(parse(workloads::nodes().chain(classes).chain(running)));
    bench
}

pub fn plan_for_a_large_gang() {
    let run = |_| {
        let mut bench = full_cluster();
        let gang = parse(in_class(
            job("urgent-1", 512, &requests(32_000, 262_144, 8), &json!({})),
            "high",
        ));
        let began = Instant::now();
        assert_eq!(bench.settle(gang).evicted, 512 * 8);
        began.elapsed().as_secs_f64() * 1000.0
    };
    let millis = median((0..RUNS).map(run).collect());
    report(
        "admitting and planning for a 512-pod gang on 5,000 full nodes (4,096 victims)",
        &format!("{millis:.0} ms"),
        "100 ms",
    );
}

pub fn unrelated_change() {
    let mut bench = full_cluster();
    // Half have nobody below them. The others have, but want a node that holds a protected pod.
    let hopeless = (0..1000).flat_map(|index| {
        let (pods, class) = if index % 2 == 0 { (1 + index % 16, "low") } else { (1, "middle") };
        let spec = if index % 2 == 0 {
            json!({})
        } else {
            json!({"nodeSelector": {"kubernetes.io/hostname": "guarded"}})
        };
        in_class(
            job(&format!("waiting-{index}"), pods, &requests(1000 + index, 4096, 8), &spec),
            class,
        )
    });
    let mut guarded = workloads::nodes().next().unwrap();
    guarded["metadata"] =
        json!({"name": "guarded", "labels": {"kubernetes.io/hostname": "guarded"}});
    guarded["spec"] = json!({});
    let guard = in_class(
        job("guard-1", 1, &requests(1000, 1024, 1), &json!({"nodeName": "guarded"})),
        "high",
    );
    let filler = in_class(
        job("filler-1", 1, &requests(1000, 1024, 7), &json!({"nodeName": "guarded"})),
        "low",
    );
    bench.settle(parse([guarded].into_iter().chain(guard).chain(filler)));
    assert_eq!(bench.settle(parse(hopeless)).evicted, 0);

    let mut millis = Vec::new();
    for index in 0..250 {
        let name = format!("small-{index}");
        let objects = parse(in_class(job(&name, 1, &requests(500, 512, 0), &json!({})), "low"));
        let names: Vec<(Kind, _)> =
            objects.iter().map(|object| (object.kind(), object.meta().name.clone())).collect();
        bench.advance(1);
        let began = Instant::now();
        assert_eq!(bench.settle(objects).bound, 1);
        millis.push(began.elapsed().as_secs_f64() * 1000.0);
        let began = Instant::now();
        names.iter().for_each(|(kind, name)| {
            bench.scheduler.snapshot_mut().remove(*kind, "training", name)
        });
        assert_eq!(bench.settle(Vec::new()).evicted, 0);
        millis.push(began.elapsed().as_secs_f64() * 1000.0);
    }
    report(
        "a pod coming or going, with 1,000 jobs that no eviction can help",
        &percentiles(millis),
        "1 ms",
    );
}

pub fn queue_tree() {
    let conf = CHART_CONF.replace("{name: proportion}", "{name: capacity, enableHierarchy: true}");
    let rate = |leaves: usize| {
        // Ten branches of ten twigs of ten leaves.
        let queue = |path: &str| {
            let parent = if path.len() == 1 {
                "root".into()
            } else {
                format!("q{}", &path[..path.len() - 1])
            };
            let gpus = 40_000 / 10_u32.pow(path.len() as u32);
            json!({"apiVersion": "scheduling.volcano.sh/v1beta1", "kind": "Queue", "metadata": {"name": format!("q{path}")},
                   "spec": {"parent": parent, "deserved": {"nvidia.com/gpu": gpus}}})
        };
        let paths = (1..=3).flat_map(|depth| {
            (0..leaves.div_ceil(10_usize.pow(3 - depth as u32)))
                .map(move |at| format!("{at:0depth$}"))
        });
        let root = json!({"apiVersion": "scheduling.volcano.sh/v1beta1", "kind": "Queue", "metadata": {"name": "root"}});
        let gangs = workloads::gangs(Rule::None).enumerate().map(|(index, mut object)| {
            if object["kind"] == "PodGroup" {
                object["spec"]["queue"] = format!("q{:03}", index / 101 * 617 % leaves).into();
            }
            object
        });
        let objects =
            workloads::cluster().chain([root]).chain(paths.map(|path| queue(&path))).chain(gangs);
        Inputs::write(&format!("queues-{leaves}"), Format::Json, objects).rate(&conf, 50_000).0
    };
    let (one, many) = (rate(1), rate(1000));
    let measured =
        format!("{many:.0} pods/s, {:.0}% of the {one:.0} with one queue", 100.0 * many / one);
    report("500 gangs over 1,000 queues in a tree", &measured, "50%");
}

/// 64 nodes at about 90% load: jobs of one or two GPUs, and a few gangs of 4 to 16 whole nodes.
fn week() -> impl Iterator<Item = Value> {
    const WEEK: u32 = 7 * 24 * 3600;
    const JOBS: u32 = 20_000;
    let mut random = workloads::random(7);
    let jobs = (0..JOBS).map(move |index| {
        let (name, pods, gpus) = match random.random_ratio(1, 200) {
            true => ("large", 4 << random.random_range(0..3), 8),
            false => ("small", 1, random.random_range(1..=2)),
        };
        let timing = json!({"scoria.sh/submit-at": format!("{}s", random.random_range(0..WEEK)),
                            "scoria.sh/run-for": format!("{}s", random.random_range(600..14_400))});
        let container = json!({"name": "main", "image": "trainer", "resources": {"limits": requests(4000 * gpus, 32_768 * gpus, gpus)}});
        json!({"apiVersion": "batch.volcano.sh/v1alpha1", "kind": "Job", "metadata": {"name": format!("{name}-{index}"), "annotations": timing},
               "spec": {"tasks": [{"name": "worker", "replicas": pods, "template": {"spec": {"containers": [container]}}}]}})
    });
    let nodes = workloads::nodes().filter(|node| node["spec"]["taints"] == json!([])).take(64);
    nodes.chain(jobs)
}

pub fn a_week_with_and_without_holds() {
    let inputs = Inputs::write("week", Format::Json, week());
    for (name, conf) in [
        ("without", CHART_CONF.to_owned()),
        ("with", format!("{CHART_CONF}  - {{name: reserve}}\n")),
    ] {
        let outcome = inputs.outcome(&conf, &["--until", "168h"]);
        let hours = |size: &str| {
            let jobs = outcome["jobs"]
                .as_array()
                .unwrap()
                .iter()
                .filter(|job| job["name"].as_str().unwrap().starts_with(size));
            let jobs: Vec<_> = jobs.collect();
            let wait = |job: &&Value| {
                (job["startedAt"].as_f64().unwrap_or(168.0 * 3600.0)
                    - job["submittedAt"].as_f64().unwrap())
                    / 3600.0
            };
            let (waits, started) = (
                Vec::from_iter(jobs.iter().map(wait)),
                jobs.iter().filter(|job| !job["startedAt"].is_null()).count(),
            );
            let longest = waits.iter().copied().fold(0.0, f64::max);
            format!(
                "{started} of {} {size} jobs started, median wait {:.1} h, longest {longest:.1} h",
                jobs.len(),
                median(waits)
            )
        };
        let gpus = outcome["resources"]
            .as_array()
            .unwrap()
            .iter()
            .find(|resource| resource["name"] == "nvidia.com/gpu")
            .unwrap();
        let (used, seconds) = (
            100.0 * gpus["meanShare"].as_f64().unwrap(),
            outcome["stats"]["scheduleSeconds"].as_f64().unwrap(),
        );
        let measured = format!(
            "{}; {}; GPUs {used:.1}% in use; {seconds:.1} s to simulate",
            hours("large"),
            hours("small")
        );
        report(&format!("a week of 20,000 Jobs on 64 nodes, {name} reserve"), &measured, "none");
    }
}
