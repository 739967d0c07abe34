//! Seeded clusters with every kind of device, judged by what the binds carried.
//!
//! `SCORIA_TOPOLOGY_SEEDS=100..200` runs other seeds.

use std::collections::{BTreeMap, BTreeSet};

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use scoria_scheduler::sandbox::Library;
use scoria_scheduler::simulator::report::{PodReport, Report};

use super::eviction::{preempting, urgent};
use super::*;
use crate::{in_process, seeds};

const NODES: usize = 8;

struct Case {
    cluster: Vec<Value>,
    jobs: Vec<Vec<Value>>,
    unhealthy: BTreeSet<(String, String)>,
}

/// Racks of two nodes, in blocks of four.
fn case(seed: u64) -> Case {
    let random = &mut StdRng::seed_from_u64(seed);
    let (mut cluster, mut unhealthy) = (preempting(), BTreeSet::new());
    for name in (0..NODES).map(|at| at.to_string()) {
        let models =
            [("module", 8), ("module-910b-16", 16), ("module-a3-16", 16), ("", 4), ("", 2)];
        let (model, size) = *models.choose(random).unwrap();
        if model.is_empty() {
            cluster.push(hami_node(&name, size));
            continue;
        }
        let broken = Vec::from_iter((0..size).filter(|_| random.random_ratio(1, 12)));
        unhealthy.extend(broken.iter().map(|chip| (name.clone(), chips([*chip]))));
        cluster.extend([
            ascend_node(&name, model, size),
            device_info(&name, &[("-Unhealthy", &broken)]),
        ]);
    }
    cluster.extend(
        (0..4).map(|rack| hyper_node(&format!("r{rack}"), 1, "Node", [2 * rack, 2 * rack + 1])),
    );
    cluster.extend((0..2).map(|at| {
        hyper_node(
            &format!("b{at}"),
            2,
            "HyperNode",
            [0, 1].map(|own| format!("r{}", 2 * at + own)),
        )
    }));
    let job = |index| {
        let limits = match random.random_range(0..4) {
            0 => json!({GPU: random.random_range(1..3)}),
            1 => {
                json!({GPU: 1, "nvidia.com/gpumem": 1000 * random.random_range(1..12), "nvidia.com/gpucores": 10 * random.random_range(0..7)})
            }
            _ => json!({NPU: ([1, 2, 2, 4, 4, 6, 8, 12].choose(random))}),
        };
        let pods = random.random_range(1..5);
        let mut gang = asking(
            device_gang(&format!("j{index}"), pods, limits),
            "minMember",
            random.random_range(1..=pods).into(),
        );
        if random.random_ratio(1, 2) {
            gang = asking(
                gang,
                "networkTopology",
                json!({"highestTierAllowed": random.random_range(1..3)}),
            );
        }
        gang = if random.random_ratio(1, 4) { urgent(gang) } else { gang };
        let ending = json!({"scoria.sh/run-for": format!("{}s", random.random_range(40..400))});
        at(random.random_range(0..100), marked(gang, "annotations", ending))
    };
    Case { cluster, jobs: (0..24).map(job).collect(), unhealthy }
}

fn outcome(documents: &[String], checking: bool) -> Report {
    let report = in_process::run(documents, &Library::stock(), checking).unwrap();
    assert!(report.faults.is_empty(), "{:?}", report.faults);
    report
}

/// Each device that the bind names, with the MiB and the per cent of its cores.
fn devices(pod: &PodReport) -> Vec<(String, [u32; 2])> {
    let written = |key| pod.annotations.get(key).map_or("", |text| text.as_str());
    let chips = written(NPU)
        .split(',')
        .filter(|chip| !chip.is_empty())
        .map(|chip| (chip.into(), [16_000, 100]));
    let gpus = written("hami.io/vgpu-devices-allocated").split(':').filter_map(|record| {
        let [id, _, memory, cores] = record.split(',').collect::<Vec<_>>()[..] else { return None };
        Some((id.into(), [memory, cores].map(|amount| amount.parse().unwrap())))
    });
    chips.chain(gpus).collect()
}

fn decisions(report: &Report) -> impl PartialEq + std::fmt::Debug + use<> {
    Vec::from_iter(
        report
            .pods
            .iter()
            .filter(|pod| pod.name.starts_with('j'))
            .map(|pod| (pod.name.clone(), pod.node.clone(), pod.bound_at, devices(pod))),
    )
}

#[test]
fn no_device_is_overfilled_or_unhealthy_and_no_hard_limit_is_broken() {
    let (mut bound, mut evicted) = (0, 0);
    for seed in seeds::from_variable("SCORIA_TOPOLOGY_SEEDS", 60) {
        let Case { cluster, jobs, unhealthy } = case(seed);
        let report = outcome(&texts([cluster, jobs.concat()]), false);
        evicted += report.evictions.len();
        for moment in report.pods.iter().filter_map(|pod| pod.bound_at) {
            bound += 1;
            let runs = |pod: &&PodReport| {
                pod.bound_at.is_some_and(|at| at <= moment)
                    && pod.ended_at.is_none_or(|at| at > moment)
            };
            let mut loads: BTreeMap<_, [u32; 2]> = BTreeMap::new();
            for pod in report.pods.iter().filter(runs) {
                assert!(!devices(pod).is_empty(), "seed {seed}: {} has no devices", pod.name);
                for (device, [memory, cores]) in devices(pod) {
                    let key = (pod.node.clone().unwrap().into(), device);
                    assert!(!unhealthy.contains(&key), "seed {seed}: {key:?} is unhealthy");
                    let load = loads.entry(key).or_default();
                    *load = [load[0] + memory, load[1] + cores];
                    assert!(
                        load[0] <= 16_000 && load[1] <= 100,
                        "seed {seed}: {} overfills a device",
                        pod.name
                    );
                }
            }
            for job in &jobs {
                let Some(tier) = job[0]["spec"]["networkTopology"]["highestTierAllowed"].as_u64()
                else {
                    continue;
                };
                let stays = |pod: &&PodReport| {
                    !report.evictions.iter().any(|own| own.name == pod.name && own.at <= moment)
                };
                let own = report
                    .pods
                    .iter()
                    .filter(runs)
                    .filter(stays)
                    .filter(|pod| job.iter().any(|own| own["metadata"]["name"] == *pod.name));
                let domains: BTreeSet<_> = own
                    .map(|pod| pod.node.as_ref().unwrap().parse::<u64>().unwrap() >> tier)
                    .collect();
                assert!(
                    domains.len() <= 1,
                    "seed {seed}: {} lies in {domains:?}",
                    job[0]["metadata"]["name"]
                );
            }
        }
    }
    assert!(bound > 0 && evicted > 0, "{bound} pods were bound, and {evicted} evicted");
}

#[test]
fn the_memo_changes_no_choice_of_devices() {
    for seed in seeds::from_variable("SCORIA_TOPOLOGY_SEEDS", 12) {
        let Case { mut cluster, jobs, .. } = case(seed);
        // A job that the checking mode retries after every change may evict sooner.
        cluster[0] =
            serde_json::from_str(&cluster[0].to_string().replace(", gangpreempt", "")).unwrap();
        let mut documents = texts([cluster, jobs.concat()]);
        let remembered = decisions(&outcome(&documents, false));
        documents.reverse();
        assert_eq!(decisions(&outcome(&documents, true)), remembered, "seed {seed}");
    }
}

#[test]
fn undone_gangs_leave_every_pool_as_a_fresh_start_finds_it() {
    for seed in seeds::from_variable("SCORIA_TOPOLOGY_SEEDS", 30) {
        let Case { cluster, jobs, .. } = case(seed);
        let documents = texts([cluster.clone(), jobs.concat()]);
        let simulation =
            in_process::finished(&documents, &Library::stock(), false, Some(100)).unwrap();
        let used = simulation.scheduler().snapshot();
        let mut fresh = scoria_scheduler::snapshot::Snapshot::default();
        let objects = scoria_scheduler::files::read_text("cluster", &stream(&texts([cluster])))
            .unwrap()
            .objects;
        objects.into_iter().for_each(|object| fresh.apply(object));
        used.pods.iter().for_each(|(_, pod)| _ = fresh.apply_pod(pod.object.clone()));
        // What is kept for a pod whose victims are leaving is in no annotation.
        for (_, node) in used.nodes.table.iter().filter(|(_, node)| node.claimants.is_empty()) {
            let other = &fresh.nodes.table[fresh.nodes.find(&node.name).unwrap()];
            let [a, b] = [node, other]
                .map(|own| (own.pools[0].state.free, &own.pools[0].state.shared, own.accelerators));
            assert_eq!(a, b, "seed {seed}, node {}", node.name);
        }
    }
}
