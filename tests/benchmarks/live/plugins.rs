//! Every action and stock plugin in a cluster, on workloads that no target is set on.

use std::collections::{BTreeMap, HashSet};
use std::time::Instant;

use serde_json::Value;

use crate::harness::*;
use crate::loads::{self, Evicting, Load};
use crate::workloads::{GANG_SIZE, start_with_controllers, zoned_nodes};
use crate::{Scale, time_binds, usage};

/// The seconds that each plugin has taken so far.
fn seconds_by_plugin(scheduler: &Scheduler) -> BTreeMap<String, f64> {
    let mut seconds = BTreeMap::new();
    for line in scheduler.metrics().iter().filter(|line| line.contains("plugin_seconds")) {
        let (plugin, value) = (line.split('"').nth(1).unwrap(), line.rsplit(' ').next().unwrap());
        *seconds.entry(plugin.to_owned()).or_default() += value.parse::<f64>().unwrap();
    }
    seconds
}

/// Each workload in turn, on the same cluster, from submitting its Jobs until all is bound.
pub fn every_plugin(plane: &ControlPlane, scale: Scale) {
    let (nodes, pods) = (scale.of(5000), scale.of(2500));
    plane.create_all(&Vec::from_iter(loads::cluster(nodes)));
    let scheduler = start_with_controllers(plane, Some(&Evicting::Pods.with_every_plugin()));
    println!("{pods} pods each, on {nodes} nodes.\n");
    println!("| Workload | Pods/s | CPU per pod | Memory | µs per pod in each plugin |");
    println!("|---|---|---|---|---|");
    for load in [Load::Gangs, Load::Different, Load::Affinity, Load::Queues] {
        let namespace = format!("{load:?}").to_lowercase();
        plane.create(&object("Namespace", &namespace));
        let jobs = loads::jobs(load, pods).map(|job| job.set("/metadata/namespace", &*namespace));
        let (cpu, before) = (usage::cpu(&scheduler), seconds_by_plugin(&scheduler));
        let time = time_binds(plane, pods, || plane.create_all(&Vec::from_iter(jobs)));
        usage::wait_until_quiet(&scheduler);
        let each = seconds_by_plugin(&scheduler).into_iter().map(|(plugin, seconds)| {
            format!("{plugin} {:.1}", 1e6 * (seconds - before[&plugin]) / pods as f64)
        });
        println!(
            "| {load:?} | {:.0} | {:.2?} | {:.0} MiB | {} |",
            pods as f64 / time.as_secs_f64(),
            (usage::cpu(&scheduler) - cpu) / pods as u32,
            usage::memory(&scheduler),
            Vec::from_iter(each).join(", "),
        );
    }
}

/// One queue has every node, for jobs of one pod or gangs of ten. A gang of higher priority comes
/// to it, and then one to another queue.
pub fn evictions(plane: &ControlPlane, scale: Scale, evicting: Evicting) {
    let (nodes, size) = (zoned_nodes(scale.of(5000)), scale.of(GANG_SIZE));
    plane.create_all(&nodes);
    plane.create_all(&[loads::class("high", 1), object("Queue", "other").set("/spec/weight", 1)]);
    let members = if matches!(evicting, Evicting::Gangs) { 10 } else { 1 };
    let fill = |nodes: &[Value]| {
        let name = format!("from-{}", nodes[0].name());
        let on = |node: &Value| {
            pod(&format!("on-{}", node.name()), &name, 64).set("/spec/nodeName", node.name())
        };
        Vec::from_iter(nodes.iter().map(on).chain([group(&name, nodes.len())]))
    };
    plane.create_all(&Vec::from_iter(nodes.chunks(members).flat_map(fill)));
    let conf = evicting.with_every_plugin().replace("name: capacity", "name: proportion");
    let _scheduler = start_with_controllers(plane, Some(&conf));
    let mut evicted = HashSet::new();
    let claims = [("/spec/priorityClassName", "high"), ("/spec/queue", "other")];
    for (action, (field, value)) in evicting.actions().into_iter().zip(claims) {
        let mut asker = gang(action, size, 64);
        let group = asker.remove(0).set(field, value);
        plane.create_all(&asker);
        let (began, wanted) = (Instant::now(), evicted.len() + size);
        plane.watch(
            "Pod",
            || _ = plane.create(&group),
            |_, pod| {
                let is_leaving = pod["metadata"]["deletionTimestamp"].is_string();
                evicted.extend(is_leaving.then(|| pod.name().to_owned()));
                evicted.len() < wanted
            },
        );
        let (time, nodes) = (began.elapsed(), nodes.len());
        println!("{action}: {size} victims on {nodes} full nodes are evicted in {time:.2?}.");
    }
}
