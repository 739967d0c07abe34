//! Loading a snapshot, and opening a report.

#[path = "../browser/driver.rs"]
mod driver;

use std::fs::{self, File};
use std::path::PathBuf;
use std::time::Instant;

use rand::RngExt;
use scoria_scheduler::files::saved::{Item, Writer};
use serde_json::{Value, json};

use crate::process::{self, Inputs};
use crate::workloads::{self, CHART_CONF, Format, NODES};
use crate::{RUNS, median, report};

const PODS: u32 = 150_000;
const JOBS: usize = 100_000;

pub fn load_a_snapshot() {
    for (members, grouped) in [(100, true), (10, true), (1, false), (1, true)] {
        let jobs = (0..PODS / members).flat_map(|index| {
            let size = workloads::requests(500 + index % 1000, 1024 + index / 10, 0);
            workloads::job(&format!("job-{index}"), members, &size, &json!({}))
        });
        let jobs = jobs.filter(|object| grouped || object["kind"] == "Pod");
        let mut writer = Writer::default();
        for object in workloads::nodes().chain(jobs.enumerate().map(running)) {
            let [version, kind] = ["apiVersion", "kind"].map(|key| object[key].as_str().unwrap());
            writer.add(Item::new(version, kind, object.to_string().as_bytes()).unwrap()).unwrap();
        }
        let path = PathBuf::from(env!("CARGO_TARGET_TMPDIR"))
            .join(format!("{members}-{grouped}.snapshot"));
        writer
            .write(CHART_CONF, &Default::default(), &[], &mut File::create(&path).unwrap())
            .unwrap();
        let load = |_| process::simulate(&[path.as_os_str()]).load_seconds;
        let (seconds, bytes) =
            (median((0..RUNS).map(load).collect()), fs::metadata(&path).unwrap().len());
        let shape =
            if grouped { format!("in PodGroups of {members}") } else { "all different".into() };
        let work = format!("a snapshot of 5,000 nodes and 150,000 pods, {shape}");
        report(&work, &format!("{seconds:.2} s; {} MB", bytes / 1_000_000), "0.5 s");
    }
}

/// Gives a pod what an API server and a kubelet would have.
fn running((index, mut pod): (usize, Value)) -> Value {
    if pod["kind"] != "Pod" {
        return pod;
    }
    let time = jiff::Timestamp::from_second(1_750_000_000 + index as i64).unwrap().to_string();
    let conditions =
        ["PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled"]
            .map(|kind| json!({"type": kind, "status": "True", "lastTransitionTime": time}));
    let resources = &pod["spec"]["containers"][0]["resources"];
    pod["status"] = json!({
        "phase": "Running", "startTime": time, "conditions": conditions,
        "containerStatuses": [{"name": "main", "containerID": format!("containerd://{index:064x}"),
                               "resources": resources, "allocatedResources": resources["requests"]}],
    });
    pod["metadata"]["uid"] = format!("{index:08x}-77d0-4f6e-8c1b-0d9a3e5f7b21").into();
    pod["metadata"]["creationTimestamp"] = time.into();
    pod["spec"]["hostname"] = pod["metadata"]["name"].clone();
    pod["spec"]["nodeName"] = workloads::node_name(index % NODES).into();
    pod["spec"]["volumes"] =
        json!([{"name": format!("kube-api-access-{index:05x}"), "projected": {}}]);
    pod
}

/// The jobs arrive over twelve hours, faster than they can run, and the run stops then.
pub fn open_a_large_report() {
    let mut random = workloads::random(7);
    let queues = (0..12).map(|index| {
        json!({"apiVersion": "scheduling.volcano.sh/v1beta1", "kind": "Queue",
               "metadata": {"name": format!("team-{index}")}, "spec": {"weight": 1 + index % 3}})
    });
    let jobs = (0..JOBS).map(|index| {
        let gpus = [1, 1, 2, 4, 8][random.random_range(0..5)];
        let limits = workloads::requests(8000 * gpus, 65_536 * gpus, gpus);
        let pod = json!({"containers": [{"name": "main", "image": "trainer", "resources": {"limits": limits}}]});
        json!({
            "apiVersion": "batch.volcano.sh/v1alpha1", "kind": "Job",
            "metadata": {"name": format!("job-{index}"), "namespace": "training", "annotations": {
                "scoria.sh/submit-at": format!("{}m", index * 720 / JOBS),
                "scoria.sh/run-for": format!("{}m", random.random_range(10..180)),
            }},
            "spec": {"queue": format!("team-{}", random.random_range(0..12)),
                     "tasks": [{"name": "worker", "replicas": 1, "template": {"spec": pod}}]},
        })
    });
    let inputs =
        Inputs::write("report", Format::Json, workloads::nodes().chain(queues).chain(jobs));
    let file = inputs.0.with_extension("html");
    inputs.outcome(CHART_CONF, &["--until", "12h", "--report", file.to_str().unwrap()]);
    let open = |_| {
        let mut browser = driver::Browser::start();
        let began = Instant::now();
        browser.open(&file);
        let seconds = began.elapsed().as_secs_f64();
        let count = browser.evaluate("document.querySelector('#timeline nav .note').textContent");
        assert_eq!(count, "1 to 20 of 100,000");
        seconds
    };
    let (seconds, bytes) =
        (median((0..RUNS).map(open).collect()), fs::metadata(&file).unwrap().len());
    let measured = format!("{seconds:.2} s; {} MB", bytes / 1_000_000);
    report("opening the report of 5,000 nodes and 100,000 jobs in Chromium", &measured, "3 s");
}
