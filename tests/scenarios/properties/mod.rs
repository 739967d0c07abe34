//! What must hold on any cluster and workload, checked on seeded random ones.
//!
//! `SCORIA_SEEDS=FROM..TO` runs other seeds. A case that fails is saved for `scoria simulate`.

mod case;
mod generator;
mod oracle;
mod world;

use std::fs;
use std::ops::Range;

use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use scoria_scheduler::actions::Step;
use scoria_scheduler::sandbox::Library;
use scoria_scheduler::simulator::report::Report;

use crate::in_process;
use crate::support::stream;
use case::Case;
use generator::{Size, generate};
use oracle::Tally;

/// Each bind in order, then each waiting pod with its message, then each job's phase.
fn decisions(report: &Report) -> Vec<String> {
    let mut pods: Vec<_> = report.pods.iter().collect();
    pods.sort_by_key(|pod| pod.bind_order.unwrap_or(u64::MAX));
    let pods = pods.into_iter().map(|pod| {
        let (time, message) =
            (pod.bound_at.map(|at| at.0), pod.cause.as_ref().map(|cause| &cause.message));
        format!("{} on {:?} at {time:?}: {message:?}", pod.name, pod.node)
    });
    let jobs = report.sorted_jobs().into_iter().map(|job| format!("{} is {}", job.name, job.phase));
    pods.chain(jobs).collect()
}

fn check(case: &Case, seed: u64, tally: &mut Tally) -> Result<(), String> {
    let run = |documents: &[String], checking| {
        in_process::run(documents, &Library::stock(), checking).expect("the conf is valid")
    };
    let mut documents = case.documents();
    let report = run(&documents, false);
    if let Some(fault) = report.faults.first() {
        return Err(format!("{fault:?}"));
    }
    oracle::check(case, &report, tally)?;
    let unexplained = report
        .pods
        .iter()
        .filter(|pod| pod.node.is_none())
        .find(|pod| pod.cause.as_ref().is_none_or(|cause| cause.step == Step::Turn.name()));
    if let Some(pod) = unexplained {
        return Err(format!("{} waits, and nothing holds it", pod.name));
    }

    let expected = decisions(&report);
    let compare =
        |how, other: Report| match expected.iter().zip(decisions(&other)).find(|(a, b)| *a != b) {
            Some((usual, other)) => Err(format!("{usual}\n  but {how}: {other}")),
            None => Ok(()),
        };
    compare("with the memo off", run(&documents, true))?;
    documents.shuffle(&mut StdRng::seed_from_u64(seed));
    compare("shuffled", run(&documents, false))
}

fn seeds(count: u64) -> Range<u64> {
    crate::seeds::from_variable("SCORIA_SEEDS", count)
}

fn check_all(name: &str, count: u64, size: &Size) {
    let (mut tally, mut failures) = (Tally::default(), String::new());
    for seed in seeds(count) {
        let case = generate(seed, size);
        if let Err(failure) = check(&case, seed, &mut tally) {
            let path = format!("{}/{name}-{seed}.yaml", env!("CARGO_TARGET_TMPDIR"));
            fs::write(&path, stream(&case.documents())).expect("the case is saved");
            failures += &format!("{path}: {failure}\n");
        }
    }
    assert!(failures.is_empty(), "{failures}");
    println!("{tally:?}");
    let Tally { binds, delayed, proved_stuck } = tally;
    assert!(
        binds.min(delayed).min(proved_stuck) >= seeds(count).count() / 2,
        "too tame: {tally:?}"
    );
}

const TINY: Size = Size { nodes: 2..=4, jobs: 2..=5, replicas: 1..=2, rule_odds: [0.0, 0.1, 0.25] };

#[test]
fn tiny_clusters() {
    check_all("tiny", 300, &TINY);
}

#[test]
fn crowded_clusters() {
    check_all("crowded", 150, &Size { nodes: 4..=8, jobs: 6..=12, replicas: 1..=3, ..TINY });
}

#[test]
fn tangled_gangs() {
    check_all("tangled", 300, &Size { nodes: 4..=7, rule_odds: [0.3, 0.35, 0.4], ..TINY });
}

#[test]
fn clusters_of_more_than_64_nodes() {
    check_all("two-blocks", 8, &Size { nodes: 66..=76, jobs: 15..=25, replicas: 1..=10, ..TINY });
}

#[test]
fn clusters_of_more_than_128_nodes() {
    check_all(
        "three-blocks",
        4,
        &Size { nodes: 130..=150, jobs: 20..=30, replicas: 1..=16, ..TINY },
    );
}
