//! Jobs that come and go under every plugin, and ask for more GPUs than there are.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use http::Method;
use serde_json::{Value, json};

use crate::harness::*;
use crate::loads::{self, Evicting, Load, PODS_PER_NODE};
use crate::workloads::{start_with_controllers, zoned_nodes};
use crate::{Scale, usage};

/// The workload's times pass so much faster.
const HASTE: u32 = 100;
/// So few nodes have GPUs that the API server can take the pods that fill them.
const GPU_NODES: usize = 200;

type Request = (Instant, Method, String, Value);

fn cue(job: &Value, name: &str) -> Duration {
    let text = job["metadata"]["annotations"][name].as_str().unwrap();
    Duration::from_secs(text.trim_end_matches('s').parse().unwrap()) / HASTE
}

/// Sends each request at its time. One about a pod that has been evicted meanwhile is refused.
fn send_in_time(api: &Api, requests: &Receiver<Request>) {
    let (mut waiting, mut order) = (BTreeMap::new(), 0..);
    loop {
        match requests.recv_timeout(Duration::from_millis(5)) {
            Ok((at, method, path, body)) => {
                waiting.insert((at, order.next()), (method, path, body));
            }
            Err(RecvTimeoutError::Disconnected) => return,
            Err(RecvTimeoutError::Timeout) => {}
        }
        while let Some(due) = waiting.first_entry().filter(|own| own.key().0 <= Instant::now()) {
            let (method, path, body) = due.remove();
            api.send(method, &path, &body);
        }
    }
}

/// Plays the users and the kubelets until every pod has succeeded.
pub fn run(plane: &ControlPlane, scale: Scale, evicting: Evicting) {
    let (nodes, with_gpus) = (scale.of(5000), scale.of(GPU_NODES));
    plane.create_all(&Vec::from_iter(loads::cluster(with_gpus)));
    plane.create_all(&zoned_nodes(nodes - with_gpus));
    let scheduler = start_with_controllers(plane, Some(&evicting.with_every_plugin()));
    let pods = with_gpus * PODS_PER_NODE;
    let jobs = Vec::from_iter(loads::jobs(Load::Churn, pods));
    let run_for: HashMap<_, _> =
        jobs.iter().map(|job| (job.name(), cue(job, "scoria.sh/run-for"))).collect();
    let (began, cpu) = (Instant::now(), usage::cpu(&scheduler));
    let (mut bound, mut evicted, mut done) = (HashSet::new(), HashSet::new(), HashSet::new());
    thread::scope(|scope| {
        let ((sender, requests), api) = (mpsc::channel(), Api::clone(plane));
        scope.spawn(move || send_in_time(&api, &requests));
        let send = |after, method, path, body| {
            sender.send((Instant::now() + after, method, path, body)).unwrap();
        };
        let submit = |job: &Value| {
            let path = "/apis/batch.volcano.sh/v1alpha1/namespaces/default/jobs".into();
            send(cue(job, "scoria.sh/submit-at"), Method::POST, path, job.clone());
        };
        let play_kubelet = |_: &str, pod: &Value| {
            let (path, metadata) = (path_of(pod), &pod["metadata"]);
            let uid = metadata["uid"].clone();
            if pod["status"]["phase"] == "Succeeded" {
                done.insert(pod.name().to_owned());
            } else if metadata["deletionTimestamp"].is_string() {
                if evicted.insert(uid.clone()) {
                    let options = json!({"gracePeriodSeconds": 0, "preconditions": {"uid": uid}});
                    send(Duration::ZERO, Method::DELETE, path, options);
                }
            } else if pod.node().is_some() && bound.insert(uid.clone()) {
                let job = metadata["labels"]["volcano.sh/job-name"].as_str().unwrap();
                let end = json!({"metadata": {"uid": uid}, "status": {"phase": "Succeeded"}});
                send(run_for[job], Method::PATCH, path + "/status", end);
            }
            done.len() < pods
        };
        plane.watch("Pod", || jobs.iter().for_each(submit), play_kubelet);
    });
    let (time, cpu) = (began.elapsed(), usage::cpu(&scheduler) - cpu);
    println!(
        "{pods} pods on {nodes} nodes, of which {with_gpus} have GPUs: {} binds and {} evictions \
         in {time:.0?}, with {:.2?} of CPU for each bind, and {:.0} MiB at most.",
        bound.len(),
        evicted.len(),
        cpu / bound.len() as u32,
        usage::peak_memory(&scheduler),
    );
}
