//! Scoria beside kube-scheduler and bare binding, on one API server.

use std::ops::Deref;
use std::time::{Duration, Instant};

use http::Method;
use serde_json::Value;

use crate::harness::*;
use crate::statistics::median;
use crate::workloads::{CLIENT_LIMITS, bindings, numbered_gang, start_scoria, worker, zoned_nodes};
use crate::{Scale, time_binds, usage};

/// The server stalls now and then, so each figure is the median of this many turns.
const ROUNDS: usize = 3;
const LATENCY_SAMPLES: usize = 101;
const IDLE_PERIOD: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
struct Figures {
    rate: f64,
    cpu_ms: f64,
    peak_mib: f64,
    latency_ms: f64,
    idle_cores: f64,
}

impl Figures {
    fn median(all: [Self; ROUNDS]) -> Self {
        let of = |figure: fn(Self) -> f64| median(all.map(figure).into());
        Self {
            rate: of(|own| own.rate),
            cpu_ms: of(|own| own.cpu_ms),
            peak_mib: of(|own| own.peak_mib),
            latency_ms: of(|own| own.latency_ms),
            idle_cores: of(|own| own.idle_cores),
        }
    }
}

/// The same backlog for each contender.
struct Race<'a> {
    plane: &'a ControlPlane,
    nodes: Vec<Value>,
    groups: Vec<Value>,
    pods: Vec<Value>,
}

pub fn compare(plane: &ControlPlane, scale: Scale) {
    let (mut groups, pods): (Vec<_>, Vec<_>) = (0..scale.of(100)).map(numbered_gang).unzip();
    groups.push(group("late", 1));
    let race = Race { plane, nodes: zoned_nodes(scale.of(5000)), groups, pods: pods.concat() };
    println!("{} pods on {} nodes, timed from process start.\n", race.pods.len(), race.nodes.len());

    let round = |_| {
        let bare = race.bare_binding();
        let kube = race.run("default-scheduler", || Box::new(plane.kube_scheduler()));
        let ours = race.run("volcano", || start_scoria(plane, CLIENT_LIMITS));
        println!(
            "Pods/s: bare {bare:.0}, kube-scheduler {:.0}, Scoria {:.0}.",
            kube.rate, ours.rate
        );
        (bare, kube, ours)
    };
    let rounds: [_; ROUNDS] = std::array::from_fn(round);
    let bare = median(rounds.map(|(bare, ..)| bare).into());
    let kube = Figures::median(rounds.map(|(_, kube, _)| kube));
    let ours = Figures::median(rounds.map(|(.., ours)| ours));

    println!("\n| Measure | Scoria | Peer | Ratio | Target |\n|---|---|---|---|---|");
    for (measure, ours, peer, digits, target) in [
        ("Pods bound per second, beside kube-scheduler", ours.rate, kube.rate, 0, "4 or more"),
        ("Pods bound per second, beside bare binding", ours.rate, bare, 0, "0.75 or more"),
        ("Scheduler CPU per pod, ms", ours.cpu_ms, kube.cpu_ms, 3, "0.05 or less"),
        ("Peak memory, MiB", ours.peak_mib, kube.peak_mib, 0, "0.4 or less"),
        ("New pod to bind, median, ms", ours.latency_ms, kube.latency_ms, 1, "1.5 or less"),
    ] {
        let ratio = ours / peer;
        println!("| {measure} | {ours:.digits$} | {peer:.digits$} | {ratio:.3} | {target} |");
    }
    println!("| Idle, cores | {:.3} | {:.3} | | under 0.01 |", ours.idle_cores, kube.idle_cores);
}

impl Race<'_> {
    fn set_up(&self, scheduler_name: &str) {
        self.plane.clear();
        self.plane.create_all(&self.nodes);
        self.plane.create_all(&self.groups);
        let addressed = |pod: &Value| pod.clone().set("/spec/schedulerName", scheduler_name);
        self.plane.create_all(&self.pods.iter().map(addressed).collect::<Vec<_>>());
    }

    /// Pods per second for a client that knows the answers, and neither lists nor watches.
    fn bare_binding(&self) -> f64 {
        self.set_up("nobody");
        let bindings = bindings(&self.pods, &self.nodes);
        let api = self.plane.connect_as(Rbac::Chart);
        let began = Instant::now();
        api.send_all(Method::POST, bindings);
        self.pods.len() as f64 / began.elapsed().as_secs_f64()
    }

    fn run<S: Deref<Target = Process>>(
        &self,
        scheduler_name: &str,
        start: impl FnOnce() -> S,
    ) -> Figures {
        self.set_up(scheduler_name);
        let (mut started, pods) = (None, self.pods.len());
        let drained = time_binds(self.plane, pods, || started = Some(start()));
        let process = &*started.unwrap();
        usage::wait_until_quiet(process);
        let cpu_ms = usage::cpu(process).as_secs_f64() * 1000.0 / pods as f64;
        let idle_cores = usage::cores_during(process, IDLE_PERIOD);

        let mut latencies: Vec<Duration> = (0..LATENCY_SAMPLES)
            .map(|index| {
                // The last pod's status and Events are not to be in this one's way.
                std::thread::sleep(Duration::from_millis(50));
                let pod = worker("late", index).set("/spec/schedulerName", scheduler_name);
                time_binds(self.plane, 1, || _ = self.plane.create(&pod))
            })
            .collect();
        latencies.sort();
        Figures {
            rate: pods as f64 / drained.as_secs_f64(),
            cpu_ms,
            peak_mib: usage::peak_memory(process),
            latency_ms: latencies[LATENCY_SAMPLES / 2].as_secs_f64() * 1000.0,
            idle_cores,
        }
    }
}
