use super::*;
use crate::ingest::job::tests::job;

fn pod(expansion: &Expansion, task: usize, index: u32) -> Pod {
    let status = Status { version: 2, retry_count: 1, ..Status::default() };
    expansion.pod(Slot { task, index }, &status, Timestamp::UNIX_EPOCH)
}

/// `minMember`, and the millicores of `minResources`.
fn minimum(spec: &str, has_pods: impl Fn(usize) -> bool) -> (u32, i64) {
    let group = Expansion::new(job(spec)).pod_group(has_pods, |class| i32::from(class == "high"));
    (group.min_member, group.min_resources.expect("minResources")[0].1)
}

#[test]
fn pods_carry_the_jobs_names_and_share_their_tasks_spec() {
    let mut job = job("queue: q, priorityClassName: high, tasks: [{name: w, replicas: 2, POD}],
        volumes: [{mountPath: /in, volumeClaimName: data}, {mountPath: /out, volumeClaim: {}}]");
    job.meta.uid = "u".into();
    job.meta.annotations = [(keys::PREEMPTABLE, "true"), ("private", "x")].into_iter().collect();
    let expansion = Expansion::new(job);
    let (first, second) = (pod(&expansion, 0, 0), pod(&expansion, 0, 1));
    assert!(Arc::ptr_eq(&first.spec, &second.spec));
    assert_eq!((&*second.meta.name, &*second.spec.priority_class), ("j-w-1", "high"));
    assert_eq!(owning_job(&second.meta), Some(("j", "u")));
    assert_eq!(second.meta.labels.get(keys::TASK_INDEX), Some("1"));
    let annotations =
        [GROUP_ANNOTATION, keys::QUEUE_NAME, keys::JOB_VERSION, keys::PREEMPTABLE, "private"];
    assert_eq!(
        annotations.map(|key| second.meta.annotations.get(key)),
        [Some("j-u"), Some("q"), Some("2"), Some("true"), None]
    );
    let [Claim::Named(given), Claim::Named(made)] = &second.spec.claims[..] else {
        panic!("two claims")
    };
    assert_eq!((given.as_str(), &made[..6], made.len()), ("data", "j-pvc-", 18));
}

#[test]
fn match_label_keys_see_each_pods_own_labels() {
    let expansion = Expansion::new(job("tasks: [{replicas: 2, template: {spec: {containers: [{name: c, image: i}],
        topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule,
        labelSelector: {}, matchLabelKeys: [volcano.sh/task-index]}]}}}]"));
    let (first, second) = (pod(&expansion, 0, 0), pod(&expansion, 0, 1));
    let selector = second.spec.spread[0].selector.as_ref().expect("a selector");
    assert!(selector.matches(&second.meta.labels) && !selector.matches(&first.meta.labels));
    assert_eq!(second.spec.scheduler, "volcano");
}

#[test]
fn a_made_up_uid_repeats_but_not_for_a_recreated_job() {
    let uid = |second| {
        let mut job = job("tasks: [{POD}]");
        job.meta.created = Timestamp::from_second(second).ok();
        Expansion::new(job).job.meta.uid
    };
    assert_eq!(uid(1), uid(1));
    assert_ne!(uid(1), uid(2));
}

#[test]
fn min_resources_fill_task_minimums_then_go_by_priority() {
    let tasks = "tasks: [{replicas: 4, minAvailable: 2, POD}, {replicas: 3, minAvailable: 1, template: {spec: {
        priorityClassName: high, containers: [{name: c, image: i, resources: {requests: {cpu: 10}}}]}}}]";
    let with = |members: u32| minimum(&format!("minAvailable: {members}, {tasks}"), |_| true);
    assert_eq!(
        [with(2), with(3), with(4), with(6)],
        [(2, 20_000), (3, 12_000), (4, 22_000), (6, 33_000)]
    );
}

#[test]
fn a_task_without_pods_is_left_out_of_the_minimum() {
    let tasks =
        "tasks: [{name: a, replicas: 4, minAvailable: 2, POD}, {name: b, replicas: 3, POD}]";
    let with =
        |members: u32| minimum(&format!("minAvailable: {members}, {tasks}"), |task| task == 0);
    assert_eq!([with(0), with(1), with(3), with(7)], [(2, 2000), (1, 1000), (2, 2000), (4, 4000)]);
    let group = Expansion::new(job(tasks)).pod_group(|task| task == 0, |_| 0);
    assert_eq!(group.min_task_member, [("a".into(), 2)]);
}

#[test]
fn a_pods_name_gives_its_slot() {
    let expansion = Expansion::new(job("tasks: [{name: a, POD}, {name: a-1, POD}]"));
    assert_eq!(expansion.slot_of("j-a-1"), Some(Slot { task: 0, index: 1 }));
    assert_eq!(expansion.slot_of("j-a-1-7"), Some(Slot { task: 1, index: 7 }));
    assert_eq!(["j-b-0", "j-a-01", "j-a-+1"].map(|name| expansion.slot_of(name)), [None; 3]);
}
