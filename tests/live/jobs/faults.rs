//! The process is killed, and its writes go astray.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use http::Method;
use jiff::Timestamp;

use super::*;

/// Runs the Job `j`, and kills the process as soon as it has recorded a new phase. No later write
/// of that process gets through.
struct Ordeal<'a> {
    cluster: &'a Cluster,
    proxy: Proxy,
    scheduler: Option<Scheduler>,
}

impl<'a> Ordeal<'a> {
    fn new(cluster: &'a Cluster) -> Self {
        Self { cluster, proxy: cluster.proxy(), scheduler: None }
    }

    /// Has a new process take the Job to each of these phases in turn.
    #[track_caller]
    fn through(&mut self, phases: &str) {
        for phase in phases.split(' ') {
            let before = state(&self.cluster.get("Job", "j"))["phase"].clone();
            let is_cut = Arc::new(AtomicBool::new(false));
            let cut = Arc::clone(&is_cut);
            self.proxy.inject(move |call| {
                if call.method != Method::GET && cut.load(SeqCst) {
                    return Some(Fault::Fail(503));
                }
                cut.store(
                    cut.load(SeqCst)
                        || (call.body["kind"] == "Job" && state(&call.body)["phase"] != before),
                    SeqCst,
                );
                None
            });
            self.scheduler = Some(self.cluster.scheduler_behind(&self.proxy, CONTROLLERS));
            wait_until("it records a phase", || is_cut.load(SeqCst));
            self.cluster.wait_for_phase("j", phase);
            self.scheduler = None;
        }
    }

    /// Lets a last process finish, and checks what has been done in all.
    #[track_caller]
    fn end(mut self, retries: u32, pods_made: usize, pods_left: &[&str]) {
        self.proxy.heal();
        self.scheduler = Some(self.cluster.scheduler(CONTROLLERS));
        wait_until("it has cleaned up", || {
            ["PodGroup", "Command", "Secret"].iter().all(|kind| self.cluster.names(kind).is_empty())
                && self.cluster.names("Pod") == pods_left
        });
        assert_eq!(self.cluster.get("Job", "j")["status"]["retryCount"], retries);
        assert_eq!(pods_created(self.cluster), pods_made);
        self.cluster.assert_sound();
    }
}

fn pods_created(cluster: &Cluster) -> usize {
    let is_creation =
        |own: &&Audited| (&*own.verb, &*own.resource, own.code) == ("create", "pods", 201);
    cluster.audit().iter().filter(is_creation).count()
}

fn on(event: &str, action: &str) -> Value {
    json!({"event": event, "action": action})
}

#[test]
fn killed_at_each_phase_a_failing_job_gets_its_retries_once() {
    let cluster = cluster();
    let policies = json!([on("PodFailed", "RestartJob"), on("PodEvicted", "RestartJob")]);
    let job = job("j", 2).set("/spec/policies", policies).set("/spec/plugins/ssh", json!([]));
    cluster.create(&job.set("/spec/maxRetry", 2));
    let (mut ordeal, kubelet) = (Ordeal::new(&cluster), cluster.kubelet());
    ordeal.through("Pending Running");
    cluster.delete("Pod", "j-w-1");
    ordeal.through("Restarting Pending Running");
    kubelet.finish("j-w-0", 1);
    ordeal.through("Restarting Failed");
    cluster.wait_for_object("Job", "j", |job| {
        state(job)["message"] == "maxRetry (2) was reached by RestartJob on PodFailed of pod j-w-0"
    });
    ordeal.end(2, 4, &["j-w-0"]);
}

#[test]
fn killed_at_each_phase_a_restart_of_one_pod_counts_once() {
    let cluster = cluster();
    let policies = json!([
        on("PodFailed", "RestartPod"),
        on("PodEvicted", "AbortJob"),
        on("TaskCompleted", "CompleteJob")
    ]);
    cluster.create(&job("j", 2).set("/spec/policies", policies));
    let (mut ordeal, kubelet) = (Ordeal::new(&cluster), cluster.kubelet());
    ordeal.through("Pending Running");
    kubelet.finish("j-w-0", 1);
    ordeal.through("Restarting Pending Running");
    ["j-w-0", "j-w-1"].iter().for_each(|pod| kubelet.finish(pod, 0));
    ordeal.through("Completing Completed");
    ordeal.end(1, 3, &["j-w-0", "j-w-1"]);
}

#[test]
fn killed_at_each_phase_each_command_is_obeyed_once() {
    let cluster = cluster();
    let job = cluster.create(&job("j", 2).set("/spec/maxRetry", 9));
    let (mut ordeal, _kubelet) = (Ordeal::new(&cluster), cluster.kubelet());
    ordeal.through("Pending Running");
    for (name, action, phases) in [
        ("a", "RestartJob", "Restarting Pending Running"),
        ("b", "AbortJob", "Aborting Aborted"),
        ("c", "ResumeJob", "Restarting Pending Running"),
        ("d", "TerminateJob", "Terminating Terminated"),
    ] {
        cluster.create(&command(name, action, &job));
        ordeal.through(phases);
    }
    ordeal.end(2, 6, &[]);
}

#[test]
fn timeouts_and_times_to_live_keep_their_time_across_a_restart() {
    const WAIT: u64 = 6;
    let cluster = cluster();
    let timed = |name, event| {
        let policy = on(event, "TerminateJob").set("/timeout", format!("{WAIT}s"));
        job(name, 1).set("/spec/policies", json!([policy]))
    };
    let ttl = job("ttl", 1).set("/spec/ttlSecondsAfterFinished", WAIT);
    cluster.create_all(&[timed("failed", "PodFailed"), timed("evicted", "PodEvicted"), ttl]);
    let (scheduler, kubelet) = (cluster.scheduler(CONTROLLERS), cluster.kubelet());
    ["failed", "evicted", "ttl"].iter().for_each(|job| _ = cluster.wait_for_phase(job, "Running"));

    let began = Timestamp::now();
    cluster.patch("Node", "n0", &json!({"spec": {"unschedulable": true}}));
    cluster.create(
        &timed("pending", "PodPending")
            .set("/spec/schedulerName", "nobody")
            .set("/spec/tasks/0/template/spec/containers/0/resources", json!({})),
    );
    kubelet.finish("failed-w-0", 1);
    kubelet.finish("ttl-w-0", 0);
    cluster.delete("Pod", "evicted-w-0");
    cluster.wait_for_phase("ttl", "Completed");
    cluster.wait_for_object("Job", "failed", |job| job["status"]["failed"] == 1);
    cluster.wait_for_phase("evicted", "Pending");
    cluster.wait_for_object("Pod", "pending-w-0", |_| true);
    drop(scheduler);

    // A process that started the timers afresh could fire none before `WAIT` has passed again.
    std::thread::sleep(Duration::from_secs(WAIT - 2));
    let restarted = Timestamp::now();
    let _scheduler = cluster.scheduler(CONTROLLERS);
    let stops = ["failed", "evicted", "pending"].map(|name| {
        let conditions = cluster.wait_for_phase(name, "Terminated")["status"]["conditions"].take();
        let stop = conditions.as_array().unwrap().iter().find(|own| own["status"] == "Terminating");
        stop.unwrap()["lastTransitionTime"].as_str().unwrap().parse().unwrap()
    });
    cluster.wait_until_gone("Job", "ttl");
    let deletion =
        cluster.audit().into_iter().find(|own| own.verb == "delete" && own.resource == "jobs");
    // Times in objects are cut to whole seconds.
    let allowed = began.as_second() + WAIT as i64..restarted.as_second() + WAIT as i64;
    for time in stops.into_iter().chain([deletion.unwrap().received]) {
        assert!(allowed.contains(&time.as_second()), "{time} is not in {allowed:?}");
    }
    cluster.assert_sound();
}

#[test]
fn lost_replies_and_refusals_double_nothing() {
    let cluster = cluster();
    let job = job("j", 4).set("/spec/policies", json!([on("PodFailed", "RestartTask")]));
    cluster.create(&job.set("/spec/plugins/pytorch", json!([])));
    let (proxy, kubelet) = (cluster.proxy(), cluster.kubelet());
    let mut seen = std::collections::HashMap::<String, usize>::new();
    proxy.inject(move |call| {
        let is_ours =
            call.method != Method::GET && !call.is_bind() && !call.path.contains("events");
        let count =
            seen.entry(format!("{} {}", call.path, call.body["metadata"]["name"])).or_default();
        *count += 1;
        [Some(Fault::LoseReply), Some(Fault::Fail(500)), None, None][(*count - 1) % 4]
            .filter(|_| is_ours)
    });
    let _scheduler = cluster.scheduler_behind(&proxy, CONTROLLERS);
    cluster.wait_for_phase("j", "Running");
    kubelet.finish("j-w-2", 1);
    let job = cluster.wait_for_object("Job", "j", |job| {
        history(job).ends_with("Pending Running") && job["status"]["retryCount"] != 0
    });
    assert_eq!((&job["status"]["retryCount"], pods_created(&cluster)), (&json!(1), 8));
    cluster.assert_sound();
}
