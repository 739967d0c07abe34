//! What the job reports cost with many live jobs.

use std::thread::sleep;
use std::time::{Duration, Instant};

use http::Method;
use serde_json::{Value, json};

use crate::harness::*;
use crate::workloads::{start_scoria, worker, zoned_nodes};
use crate::{Scale, time_binds, usage};

const PROBES: usize = 150;
const PROBE_PAUSE: Duration = Duration::from_millis(50);
const QUIET_TIME: Duration = Duration::from_secs(15);

fn report_writes(scheduler: &Scheduler) -> u64 {
    let samples = scheduler.metrics().into_iter().filter(|line| line.contains(r#"rank="report""#));
    samples.map(|line| line.rsplit_once(' ').unwrap().1.parse::<u64>().unwrap()).sum()
}

/// Waits until no report has been written for a while, and returns how many writes there have been.
fn settle(scheduler: &Scheduler) -> u64 {
    usage::wait_until_quiet(scheduler);
    report_writes(scheduler)
}

fn job(name: &str) -> [Value; 2] {
    let uid = format!("{name:->36}");
    [group(name, 1), worker(name, 0)].map(|object| of_ascend_job(object, name, &uid))
}

/// The median, the 95th percentile and the longest of the times from a new job's pod to its bind.
fn probe(plane: &ControlPlane, round: &str) -> String {
    let time = |index| {
        let [group, pod] = job(&format!("{round}{index}"));
        plane.create(&group);
        sleep(PROBE_PAUSE);
        time_binds(plane, 1, || _ = plane.create(&pod))
    };
    let mut times: Vec<_> = (0..PROBES).map(time).collect();
    times.sort();
    let [median, high, longest] = [PROBES / 2, PROBES * 95 / 100, PROBES - 1].map(|at| times[at]);
    format!("{median:.1?}; {high:.1?}; {longest:.1?}")
}

/// Reports are turned on in a cluster full of running jobs, while new jobs keep coming.
pub fn many_jobs(plane: &ControlPlane, scale: Scale) {
    let (jobs, nodes) = (scale.of(10_000), scale.of(200) + 10);
    let _rights = ReportRights::grant(plane);
    plane.create_all(&zoned_nodes(nodes));
    let (groups, pods): (Vec<_>, Vec<_>) = (0..jobs)
        .map(|index| {
            let [group, pod] = job(&format!("job{index}"));
            (group, pod.set("/spec/nodeName", format!("n{}", index % nodes)))
        })
        .unzip();
    plane.create_all(&groups);
    plane.create_all(&pods);
    let set_phase = |pods: &[Value], phase| {
        let status = json!({"status": {"phase": phase}});
        plane.send_all(
            Method::PATCH,
            pods.iter().map(|pod| (path_of(pod) + "/status", status.clone())),
        );
    };
    set_phase(&pods, "Running");
    println!(
        "{jobs} running jobs. Times to bind are the median, 95th percentile and longest of {PROBES}.\n"
    );
    println!("| Measure | Measured |\n|---|---|");

    let plain = start_scoria(plane, &[]);
    plain.wait_until_ready();
    settle(&plain);
    println!("| New pod to bind, without reports | {} |", probe(plane, "plain"));
    println!("| Memory, without reports | {:.0} MiB |", usage::memory(&plain));
    drop(plain);

    let log = format!("--job-log-dir={}", plane.new_path("logs").display());
    let (began, scheduler) = (Instant::now(), start_scoria(plane, &["--job-reports", &log]));
    scheduler.wait_until_ready();
    wait_until("reports are written", || report_writes(&scheduler) > 0);
    std::thread::scope(|scope| {
        let backlog = scope.spawn(|| {
            while report_writes(&scheduler) < (jobs + PROBES) as u64 {
                sleep(Duration::from_millis(250));
            }
            began.elapsed()
        });
        let (times, written) = (probe(plane, "early"), report_writes(&scheduler));
        println!("| New pod to bind, during the first {written} report writes | {times} |");
        println!("| From the start to one write for each job | {:.1?} |", backlog.join().unwrap());
    });
    println!("| Writes for {} jobs | {} |", jobs + 2 * PROBES, settle(&scheduler));
    println!("| New pod to bind, after that | {} |", probe(plane, "late"));

    let (before, ending) = (settle(&scheduler), jobs / 10);
    set_phase(&pods[..ending], "Succeeded");
    let after = settle(&scheduler);
    println!("| Writes when {ending} jobs end | {} |", after - before);
    let cores = usage::cores_during(&scheduler, QUIET_TIME);
    let writes = report_writes(&scheduler) - after;
    println!("| In {QUIET_TIME:?} with no change | {writes} writes; {cores:.3} cores |");
    println!("| Memory, with reports | {:.0} MiB |", usage::memory(&scheduler));
    let data = plane.get("ConfigMap", STATISTIC)["data"].take();
    let [text, total] = ["data", "totalJob"].map(|key| data[key].as_str().unwrap());
    let entries = serde_json::from_str::<Vec<Value>>(text).unwrap().len();
    println!("| The statistic | {entries} of {total} jobs; {} bytes |", text.len());
    drop(scheduler);

    let scheduler = start_scoria(plane, &["--job-reports", &log]);
    scheduler.wait_until_ready();
    println!("| Writes after a restart | {} |", settle(&scheduler));
}
