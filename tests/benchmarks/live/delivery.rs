//! Changing a plugin in a running scheduler.

use std::time::Duration;

use scoria_scheduler::delivery::Digest;

use crate::harness::*;
use crate::statistics::median;
use crate::workloads::{CLIENT_LIMITS, GANG_SIZE, numbered_gang, start_scoria, zoned_nodes};
use crate::{Scale, time_binds, usage};

/// Volcano's usual plugins, and `mine`.
const CONF: &str = "
actions: enqueue, allocate, backfill
tiers:
- plugins: [{name: priority}, {name: gang}, {name: conformance}]
- plugins: [{name: drf}, {name: predicates}, {name: proportion}, {name: nodeorder}, {name: mine}]";

/// A version that the scheduler has not seen, so it must compile it.
fn fresh(wasm: Vec<u8>, number: usize) -> Vec<u8> {
    padded(wasm, &number.to_le_bytes())
}

fn start(plane: &ControlPlane) -> Scheduler {
    plane.create(&conf_map(CONF));
    plane.create(&with_bytes(plugin_map("mine"), "plugin.wasm", &maintenance()));
    let scheduler = start_scoria(plane, CLIENT_LIMITS);
    scheduler.wait_until_ready();
    scheduler
}

fn print_spread(what: &str, times: Vec<Duration>, target: &str) {
    let (count, longest, median) = (times.len(), *times.iter().max().unwrap(), median(times));
    println!("| Measure | Runs | Median | Longest | Target |\n|---|---|---|---|---|");
    println!("| {what} | {count} | {median:.1?} | {longest:.1?} | under {target} |");
}

/// From the start of `scoria plugin push` to the bind of a pod that only the new version lets pass.
pub fn push(plane: &ControlPlane, scale: Scale) {
    plane.create(&node("n0", 1000).label(MAINTENANCE, "true"));
    let _scheduler = start(plane);
    let lenient = patched(maintenance(), MAINTENANCE, "example.org/maintenance");
    let time_one = |round: usize| {
        plane.push(&fresh(maintenance(), round), &[], 0);
        plane.create_all(&gang(&format!("job{round}"), 1, 1));
        wait_until("the pod is refused", || {
            plane.get("Pod", &format!("job{round}-0")).condition("PodScheduled").is_some()
        });
        let file = plane.new_file("next.wasm", fresh(lenient.clone(), round));
        let mut command = plane.plugin_command(&["push", "mine", file.to_str().unwrap()]);
        let mut pushing = None;
        let begin = || pushing = Some(Process::start(&mut command, &plane.new_path("push.log")));
        let time = time_binds(plane, 1, begin);
        assert!(pushing.unwrap().wait().success());
        time
    };
    let what = format!("Push to first bind, a Rust plugin of {} KiB", lenient.len() >> 10);
    print_spread(&what, (0..scale.of(20)).map(time_one).collect(), "0.5 s");
}

/// How long the engine does nothing else while it starts a version, tries it and swaps it in.
pub fn swap(plane: &ControlPlane, scale: Scale) {
    let nodes = scale.of(5000);
    plane.create_all(&zoned_nodes(nodes));
    let (scheduler, mut numbers) = (start(plane), 0..);
    for (language, swaps) in [("rust", 50), ("c", 5), ("go", 5), ("python", 5), ("js", 5)] {
        let scaffold = scaffold(language);
        let time_one = |number: usize| {
            let (group, pods) = numbered_gang(number);
            plane.create(&group);
            time_binds(plane, GANG_SIZE, || plane.create_all(&pods));
            let wasm = fresh(scaffold.clone(), number);
            plane.push(&wasm, &[], 0);
            let (log, digest) = (scheduler.log(), Digest::of(&wasm));
            let mut lines = log.lines().filter(|line| line.contains(digest.short()));
            let paused = lines.find_map(|line| line.split_once("paused_us="));
            Duration::from_micros(paused.unwrap().1.parse().unwrap())
        };
        let what = format!("Pause for a swap in {language}, on {nodes} nodes, after a gang");
        print_spread(
            &what,
            numbers.by_ref().take(scale.of(swaps)).map(time_one).collect(),
            "10 ms",
        );
    }
}

fn scaffold(language: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let run = |arguments: &[&str]| output_of(scoria().args(arguments).current_dir(&folder), "");
    run(&["plugin", "new", "mine", "--lang", language]);
    run(&["plugin", "build", "mine", "-o", "plugin.wasm"]);
    std::fs::read(folder.path().join("plugin.wasm")).unwrap()
}

/// Each version is new, and places a pod before the next comes.
pub fn reloads(plane: &ControlPlane, scale: Scale) {
    plane.create_all(&zoned_nodes(10));
    plane.create(&group("job", 1));
    let scheduler = start(plane);
    println!("| Reloads | Resident memory | ConfigMaps |\n|---|---|---|");
    let step = scale.of(100);
    for number in 1..=10 * step {
        plane.push(&fresh(maintenance(), number), &[], 0);
        time_binds(plane, 1, || _ = plane.create(&pod("job-0", "job", 1)));
        plane.delete("Pod", "job-0");
        if number % step == 0 {
            let maps =
                plane.list("ConfigMap").iter().filter(|map| map.namespace() == SYSTEM).count();
            println!("| {number} | {:.1} MiB | {maps} |", usage::memory(&scheduler));
        }
    }
}
