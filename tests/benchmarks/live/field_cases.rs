//! Failures that operators have met with other schedulers, at the size that they were reported.

use std::time::{Duration, Instant};

use http::Method;
use serde_json::{Value, json};

use crate::harness::*;
use crate::workloads::{
    CLIENT_LIMITS, GANG_SIZE, numbered_gang, start_scoria, worker, zoned_nodes,
};
use crate::{Scale, time_binds, usage};

/// Starts Scoria behind a proxy, which notes when each request comes.
fn start_observed(plane: &ControlPlane) -> (Proxy, Scheduler) {
    let proxy = Proxy::start(plane.connect_as(Rbac::Chart));
    let kubeconfig = plane.kubeconfig_through(&proxy, Rbac::Chart);
    let scheduler = Scheduler::start(&kubeconfig, &[], &plane.new_path("scoria.log"));
    (proxy, scheduler)
}

fn add_running_gang(plane: &ControlPlane, number: usize, nodes: usize) {
    let (group, mut pods) = numbered_gang(number);
    for (index, pod) in pods.iter_mut().enumerate() {
        pod["spec"]["nodeName"] = format!("n{}", (number * GANG_SIZE + index) % nodes).into();
    }
    plane.create(&group.set("/status", json!({"phase": "Running", "running": GANG_SIZE})));
    plane.create_all(&pods);
    let running = json!({"status": {"phase": "Running"}});
    plane.send_all(
        Method::PATCH,
        pods.iter().map(|pod| (path_of(pod) + "/status", running.clone())),
    );
}

/// A start in a full cluster, where one pod waits.
pub fn restart(plane: &ControlPlane, scale: Scale) {
    let nodes = scale.of(5000);
    plane.create_all(&zoned_nodes(nodes));
    println!("{nodes} nodes. Targets at 100,000 pods: 1 s from the lists, and 400 MiB.\n");
    println!(
        "| Running pods | First bind, from process start | From asking for the last page | Peak memory |"
    );
    println!("|---|---|---|---|");
    let mut made = 0;
    for gangs in [scale.of(1000), scale.of(1400)] {
        (made..gangs).for_each(|number| add_running_gang(plane, number, nodes));
        made = gangs;
        let job = format!("after-{gangs}");
        plane.create_all(&[group(&job, 1), worker(&job, 0)]);

        let began = Instant::now();
        let (proxy, scheduler) = start_observed(plane);
        let bind = wait_for("the pod is bound", || proxy.calls().into_iter().find(Call::is_bind));
        let is_page = |call: &Call| call.path.contains("limit=") && call.at < bind.at;
        let last_page = proxy.calls().into_iter().rfind(is_page).unwrap();
        usage::wait_until_quiet(&scheduler);
        println!(
            "| {} | {:.2?} | {:.2?} | {:.0} MiB |",
            gangs * GANG_SIZE,
            bind.at - began,
            bind.at - last_page.at,
            usage::peak_memory(&scheduler),
        );
    }
    let file = plane.new_path("cluster.snapshot");
    for arguments in [["snapshot", file.to_str().unwrap()], ["explain", "job0"]] {
        let began = Instant::now();
        let kubeconfig = plane.kubeconfig(Rbac::Chart);
        let output = scoria().args(arguments).arg("--kubeconfig").arg(kubeconfig).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        println!("\n`scoria {}` on that cluster: {:.1?}", arguments[0], began.elapsed());
    }
}

/// Thousands of pods wait on two nodes, and a third node joins.
pub fn backlog(plane: &ControlPlane, scale: Scale) {
    let (pods, room) = (scale.of(8000).max(4), scale.of(100).min(100));
    plane.create_all(&nodes(2, room));
    plane.create_all(&Vec::from_iter((0..pods).flat_map(|job| gang(&format!("job{job}"), 1, 1))));
    let (proxy, scheduler) = start_observed(plane);
    scheduler.wait_until_ready();
    usage::wait_until_quiet(&scheduler);

    let joins = Instant::now();
    let bound = time_binds(plane, room, || _ = plane.create(&node("third", room)));
    usage::wait_until_quiet(&scheduler);
    let quiet = Instant::now();
    let cores = usage::cores_during(&scheduler, Duration::from_secs(10));

    let mut calls = proxy.calls();
    let last_bind = calls.iter().rfind(|call| call.is_bind()).unwrap().at;
    calls.retain(|call| call.method == Method::PUT);
    let times: Vec<Instant> = calls.iter().map(|call| call.at).collect();
    let since = |moment: Instant| times.len() - times.partition_point(|at| *at < moment);
    let in_a_second = |from: &Instant| since(*from) - since(*from + Duration::from_secs(1));

    println!("{pods} one-pod jobs, and nodes that hold {room} each.\n");
    println!("| Measure | Measured |\n|---|---|");
    println!("| Status writes before the third node | {} |", times.len() - since(joins));
    println!("| From the third node until it is full | {bound:.2?} |");
    println!("| Status writes in that time | {} |", since(joins) - since(last_bind));
    println!("| Status writes after it | {} |", since(last_bind) - since(quiet));
    println!(
        "| Most status writes in one second | {} |",
        times.iter().map(in_a_second).max().unwrap()
    );
    println!("| In ten quiet seconds | {} writes; {cores:.3} cores |", since(quiet));
}

/// Short jobs with unique names and large environments, a hundred at a time.
pub fn churn(plane: &ControlPlane, scale: Scale) {
    const AT_A_TIME: usize = 100;
    let rounds = scale.of(1000);
    plane.create_all(&zoned_nodes(10));
    let scheduler = start_scoria(plane, CLIENT_LIMITS);
    println!("| Jobs so far | Memory | Metric series |\n|---|---|---|");
    for round in 1..=rounds {
        let job = |index| {
            let name = format!("job-{round}-{index}");
            let variable = |number| json!({"name": format!("V{number}"), "value": name.repeat(20)});
            let env: Vec<Value> = (0..40).map(variable).collect();
            [group(&name, 1), worker(&name, 0).set("/spec/containers/0/env", env)]
        };
        let objects: Vec<Value> = (0..AT_A_TIME).flat_map(job).collect();
        time_binds(plane, AT_A_TIME, || plane.create_all(&objects));
        if round == 1 || round % rounds.div_ceil(10) == 0 {
            let (memory, series) = (usage::memory(&scheduler), scheduler.metrics().len());
            println!("| {} | {memory:.1} MiB | {series} |", round * AT_A_TIME);
        }
        plane.purge(&objects);
    }
}
