//! What needs sizes, restarts or half-done writes. The scenarios cover the formats.

use std::collections::BTreeMap;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use super::*;
use crate::ingest::job_object::{JobKind, JobObject};
use crate::ingest::manifest::parse_unshared;
use crate::ingest::objects::{Kind, Object};

#[derive(Default)]
struct Heard {
    lines: Vec<Value>,
}

impl Listener for Heard {
    fn changed(&mut self, _: Subject) {}

    fn logged(&mut self, event: &JobEvent) {
        self.lines.push(json!(event));
    }
}

#[derive(Default)]
struct World {
    reports: Reports,
    heard: Heard,
    now: Timestamp,
}

fn metadata(name: &str, job: &str) -> Value {
    let owner = json!({"kind": "PyTorchJob", "name": job, "uid": uid(job), "controller": true});
    json!({"name": name, "uid": name, "ownerReferences": [owner]})
}

fn uid(job: &str) -> String {
    format!("{job:0>36}")
}

fn summary_of(job: &str) -> Subject {
    Subject::Summary { namespace: "default".into(), name: job.into() }
}

impl World {
    fn group(&mut self, job: &str, minimum: u32) {
        let json = json!({"metadata": metadata(config_map::clip(job, 63), job)}).to_string();
        let group = parse_unshared(Kind::PodGroup, json.as_bytes()).unwrap();
        self.reports.observe_group(group.meta(), minimum, self.now);
    }

    fn pod(&mut self, job: &str, name: &str, phase: &str) {
        let container = json!({"resources": {"limits": {"nvidia.com/gpu": 8}}});
        let json = json!({"metadata": metadata(name, job), "status": {"phase": phase},
                          "spec": {"nodeName": "n", "containers": [container]}});
        let Ok(Object::Pod(pod)) = parse_unshared(Kind::Pod, json.to_string().as_bytes()) else {
            panic!("{json} is a pod")
        };
        self.reports.observe_pod(&pod, None, self.now);
    }

    /// Reviews what has happened, and goes on to this second.
    fn until(&mut self, second: i64) {
        self.reports.review(self.now, usize::MAX, &mut self.heard);
        self.now = Timestamp::from_second(second).unwrap();
    }

    fn only(&self, subject: &Subject) -> ConfigMap {
        let [map] = self.reports.render(subject).try_into().unwrap();
        map
    }

    fn entries(&self) -> Vec<Value> {
        serde_json::from_str(self.only(&Subject::Statistic).field("data")).unwrap()
    }

    /// A new process, which finds these reports.
    fn restarted(&self, subjects: &[Subject]) -> Self {
        let mut next = Self { now: self.now, ..Self::default() };
        subjects.iter().for_each(|own| next.reports.restore(own, &[&self.only(own)], self.now));
        next
    }

    fn conditions(&mut self) -> Vec<[Value; 2]> {
        self.until(0);
        let report = self.only(&Subject::Exceptions);
        let entries = report.data.iter().map(|(_, json)| serde_json::from_str::<Value>(json));
        let conditions = entries.map(|entry| entry.unwrap()["conditions"].take());
        conditions.map(|own| [own["status"].clone(), own["reason"].clone()]).collect()
    }
}

fn size(map: &ConfigMap) -> usize {
    map.data.iter().map(|(key, value)| key.len() + value.len()).sum()
}

#[test]
fn the_statistic_drops_the_oldest_finished_jobs_and_counts_them_all() {
    let mut world = World::default();
    world.until(1_790_000_000);
    for job in 0..12_000 {
        let name = job.to_string();
        world.group(&name, 1);
        world.pod(&name, &name, if job % 2 == 0 { "Running" } else { "Succeeded" });
        world.until(1_790_000_001 + job);
    }
    let report = world.only(&Subject::Statistic);
    assert_eq!(report.field("totalJob"), "12000");
    assert!((1_040_000..1 << 20).contains(&size(&report)), "{}", size(&report));
    let number = |entry: &Value| entry["ID"].as_str().unwrap().parse::<usize>().unwrap();
    let (running, finished): (Vec<_>, Vec<_>) =
        world.entries().iter().map(number).partition(|job| job % 2 == 0);
    assert_eq!(running.len(), 6000);
    assert!(finished.len() > 4000);
    assert!(finished.iter().eq(&Vec::from_iter((1..12_000).rev().step_by(2).take(finished.len()))));
}

#[test]
fn no_job_crowds_the_others_out_of_the_statistic() {
    let mut world = World::default();
    world.group(&"9".repeat(2 << 20), 1);
    world.group("a", 1);
    world.until(1);
    let mut forged = world.only(&summary_of("a"));
    let entry = json!({"ID": uid("a"), "customID": "x".repeat(2 << 20)}).to_string();
    forged.annotations = forged.annotations.with([("scoria.sh/statistic", entry.as_str())]);
    world.reports.restore(&summary_of("a"), &[&forged], world.now);
    world.until(2);
    assert_eq!(world.entries().len(), 2);
}

#[test]
fn the_exception_report_keeps_to_its_size_and_says_how_many_it_leaves_out() {
    let mut world = World::default();
    (0..6000).for_each(|job| world.group(&job.to_string(), 1));
    world.until(1);
    let report = world.only(&Subject::Exceptions);
    let left_out: usize = report.annotations.get("scoria.sh/left-out").unwrap().parse().unwrap();
    assert!(size(&report) < 1 << 20 && left_out > 0);
    assert_eq!(report.data.iter().count() + left_out, 6000);
}

#[test]
fn a_restart_at_any_moment_gives_the_same_history_from_either_report() {
    let phases =
        ["Pending", "Running", "Failed", "Pending", "Running", "Failed", "Running", "Succeeded"];
    let history = |restart_before: usize, source: &Subject| {
        let mut world = World::default();
        for (step, phase) in phases.into_iter().enumerate() {
            if step == restart_before {
                world = world.restarted(std::slice::from_ref(source));
                world.group("a", 1);
                world.pod("a", "p", phases[step - 1]);
                world.until(world.now.as_second());
            }
            world.group("a", 1);
            world.pod("a", "p", phase);
            world.until(10 * (step as i64 + 1));
        }
        world.entries()
    };
    let expected = json!({"ID": uid("a"), "cardNum": 8, "podFirstRunTime": 10, "stopTime": 70,
        "podLastRunTime": 60, "podLastFaultTime": 50, "podFaultTimes": 2});
    for source in [Subject::Statistic, summary_of("a")] {
        for step in 1..=phases.len() {
            assert_eq!(
                history(step, &source),
                std::slice::from_ref(&expected),
                "{step} {source:?}"
            );
        }
    }
}

#[test]
fn a_pod_that_is_lost_while_nothing_reports_is_a_fault() {
    let mut world = World::default();
    world.group("a", 1);
    world.pod("a", "p", "Running");
    world.until(10);
    let mut world = world.restarted(&[summary_of("a")]);
    world.group("a", 1);
    world.until(20);
    assert_eq!(world.only(&summary_of("a")).field("job_status"), "failed");
    assert_eq!(world.entries()[0]["podLastFaultTime"], 10);
}

#[test]
fn a_fault_and_a_recovery_between_two_reviews_are_counted_and_logged() {
    let mut world = World::default();
    world.group("a", 1);
    world.pod("a", "p", "Running");
    world.until(5);
    world.reports.forget_pod("default", "p", world.now);
    world.pod("a", "q", "Running");
    world.until(9);
    world.pod("a", "q", "Running");
    world.until(10);
    let line = json!({"ID": uid("a"), "cardNum": 8, "podFirstRunTime": 0, "podLastRunTime": 5,
        "podLastFaultTime": 5, "podFaultTimes": 1, "jobName": "a", "nameSpace": "default",
        "version": "2", "podRunningTimestamp": [0, 5],
        "podErrorTimestamp": [{"timestamp": 5, "nodeName": "n", "podName": "p"}]});
    assert_eq!(world.heard.lines[1..], [line]);
}

#[test]
fn a_job_whose_pods_are_cleaned_up_at_once_is_complete_and_leaves_nothing_behind() {
    let mut world = World::default();
    world.group("a", 1);
    world.pod("a", "p", "Running");
    world.until(5);
    world.pod("a", "p", "Succeeded");
    world.reports.forget_pod("default", "p", world.now);
    world.reports.forget_group("default", "a");
    world.until(65);
    let summary = world.only(&summary_of("a"));
    let fields = ["job_status", "operator", "deleteTime"].map(|key| summary.field(key));
    assert_eq!(fields, ["complete", "delete", "5"]);
    assert_eq!(world.reports.next_expiry(), Some(world.now));
    world.until(66);
    let Reports { records, by_uid, by_group, by_pod, by_subject, expiries, .. } = &world.reports;
    assert_eq!(
        [
            records.len(),
            by_uid.len(),
            by_group.len(),
            by_pod.len(),
            by_subject.len(),
            expiries.len()
        ],
        [0; 6]
    );
}

#[test]
fn a_job_without_a_group_is_described_by_its_own_status() {
    let condition =
        |kind, reason| json!({"conditions": [{"type": kind, "status": "True", "reason": reason}]});
    let phase = |name| json!({"state": {"phase": name}});
    let cases = [
        (JobKind::Volcano, json!(null), Some(["JobEmptyStatus", "JobNoInitialized"])),
        (JobKind::Volcano, phase("Pending"), Some(["JobInitialized", "JobPending"])),
        (JobKind::Volcano, phase("Failed"), Some(["JobFailed", "JobFailed"])),
        (JobKind::Volcano, phase("Aborted"), None),
        (JobKind::Volcano, phase("Completed"), None),
        (JobKind::Ascend, json!({}), Some(["JobEmptyStatus", "JobNoInitialized"])),
        (
            JobKind::Ascend,
            condition("Created", "JobCreated"),
            Some(["JobInitialized", "JobPending"]),
        ),
        (JobKind::Ascend, condition("Failed", "BadSpec"), Some(["JobFailed", "BadSpec"])),
        (JobKind::Ascend, condition("Succeeded", "JobSucceeded"), None),
    ];
    for (kind, status, expected) in cases {
        let json = json!({"metadata": {"name": "a", "uid": "1"}, "status": status}).to_string();
        let mut world = World::default();
        world.reports.observe_job(&JobObject::read(kind, json.as_bytes()).unwrap(), world.now);
        assert_eq!(world.conditions(), Vec::from_iter(expected), "{json}");
    }
}

#[test]
fn a_group_that_the_scheduler_has_not_come_to_is_not_initialized_except_after_a_restart() {
    let mut world = World::default();
    world.group("a", 1);
    assert_eq!(world.conditions(), [["PodGroupCreated", "PgNotInitialized"]]);
    world.reports.forget_group("default", "a");
    world.pod("a", "p", "Pending");
    assert_eq!(world.conditions(), [["PodGroupUnknown", "PodPending"]]);

    let mut world = world.restarted(&[Subject::Exceptions]);
    world.group("a", 1);
    assert_eq!(world.conditions(), [["PodGroupUnknown", "PodPending"]]);
}

/// A summary whose parts all name this version of the table.
fn table(version: u32, total: usize) -> Vec<ConfigMap> {
    let part = |index: usize| {
        let text = json!({"version": version, "part": index, "total": total}).to_string();
        let text = format!("{},{}", rank_table::COMPLETE, &text[1..]);
        let data = [("hccl.json", text), ("total", total.to_string())];
        summary_of("a").part(index, data.into_iter().collect())
    };
    (0..total).map(part).collect()
}

#[test]
fn no_part_is_complete_while_another_is_missing_or_stale() {
    let mut random = StdRng::seed_from_u64(1);
    let mut shown = BTreeMap::<usize, ConfigMap>::new();
    for _ in 0..2000 {
        let wanted = table(random.random_range(0..3), random.random_range(0..5));
        // The table often changes again before the last one is in place.
        let writes = if random.random() { random.random_range(0..8) } else { 14 };
        for _ in 0..writes {
            let parts: Vec<_> = shown.iter().map(|(index, part)| (*index, part)).collect();
            match next_step(&parts, wanted.clone()) {
                Some(Step::Put(index, part)) => _ = shown.insert(index, part),
                Some(Step::Delete(index)) => _ = shown.remove(&index),
                None => break,
            }
            let read = |part: &ConfigMap| serde_json::from_str::<Value>(part.field("hccl.json"));
            let tables: BTreeMap<_, _> =
                shown.iter().map(|(i, p)| (*i, read(p).unwrap())).collect();
            for (index, own) in tables.iter().filter(|(_, own)| own["status"] == "complete") {
                for other in (0..own["total"].as_u64().unwrap()).map(|at| &tables[&(at as usize)]) {
                    assert_eq!(
                        (&other["version"], &other["total"]),
                        (&own["version"], &own["total"])
                    );
                    assert!(*index > 0 || other["status"] == "complete");
                }
            }
        }
        assert!(writes < 14 || shown.values().eq(&wanted), "{shown:?}");
    }
}
