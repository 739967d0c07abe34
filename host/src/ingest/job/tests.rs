use super::*;
use crate::ingest::manifest::{FieldError, from_json};

/// A Job named `j` from its spec in flow style. `POD` stands for a template of one cpu.
pub(crate) fn manifest(spec: &str) -> serde_json::Value {
    let pod =
        "template: {spec: {containers: [{name: c, image: i, resources: {limits: {cpu: 1}}}]}}";
    let text = format!("{{metadata: {{name: j}}, spec: {{{}}}}}", spec.replace("POD", pod));
    serde_saphyr::from_str(&text).expect("well-formed YAML")
}

fn read(spec: &str) -> Result<Job, FieldError> {
    from_json::<JobManifest>(manifest(spec).to_string().as_bytes())?.into_job()
}

/// A valid Job; see [`manifest`].
pub(crate) fn job(spec: &str) -> Job {
    read(spec).expect("a valid Job")
}

#[track_caller]
fn assert_refused(spec: &str, field: &str, reason: &str) {
    let Err(error) = read(spec) else { panic!("accepted: {spec}") };
    assert_eq!(error.field, field, "{spec}");
    assert!(error.message.contains(reason), "{spec}: {}", error.message);
}

#[test]
fn defaults_are_the_webhooks() {
    let job = job("maxRetry: 0, tasks: [{replicas: 2, POD}, {replicas: 4, minAvailable: 1, POD}]");
    assert_eq!((job.meta.namespace.as_str(), job.queue.as_str()), ("default", "default"));
    assert_eq!((job.min_available, job.max_retry, job.pod_count()), (3, 3, 6));
    let tasks =
        job.tasks.iter().map(|task| (task.name.as_str(), task.min_available, task.max_retry));
    assert_eq!(tasks.collect::<Vec<_>>(), [("default0", 2, 3), ("default1", 1, 3)]);
    assert_eq!(job.tasks[0].spec.scheduler, "volcano");
}

#[test]
fn min_partitions_set_the_task_minimum() {
    let job =
        job("tasks: [{replicas: 6, POD, partitionPolicy: {totalPartitions: 3, partitionSize: 2,
        minPartitions: 2, networkTopology: {highestTierAllowed: 1}}}]");
    assert_eq!((job.min_available, job.tasks[0].partition_topology.is_some()), (4, true));
    assert_eq!(job.pod_labels(&job.tasks[0], 5).get(keys::PARTITION), Some("2"));
}

#[test]
fn frameworks_bring_the_plugins_that_they_need() {
    for flags in ["[--master=boss]", "[-master, boss]", "[--master=x, --master, boss]"] {
        let job =
            job(&format!("plugins: {{mpi: {flags}, env: null}}, tasks: [{{name: boss, POD}}]"));
        let plugins = job.plugins.expect("plugins");
        assert!(plugins.env && plugins.ssh.is_some() && plugins.svc.is_some());
    }
}

#[test]
fn each_bad_job_field_has_its_own_reason() {
    assert_refused("tasks: []", "spec.tasks", "no task");
    for (fields, field, reason) in [
        ("minAvailable: 3", "minAvailable", "greater than total replicas"),
        ("minAvailable: -1", "minAvailable", "negative"),
        ("maxRetry: -1", "maxRetry", "negative"),
        ("ttlSecondsAfterFinished: -1", "ttlSecondsAfterFinished", "negative"),
        ("minSuccess: 0", "minSuccess", "at least 1"),
        ("queue: Big_Queue", "queue", "not a name"),
        ("plugins: {horovod: []}", "plugins", "horovod"),
        ("plugins: {mpi: []}", "plugins.mpi", "master task"),
        ("plugins: {pytorch: [--port=0]}", "plugins.pytorch", "from 1 to 65535"),
        ("plugins: {pytorch: [--prot=1]}", "plugins.pytorch", "no flag \"prot\""),
        ("plugins: {env: [all]}", "plugins.env", "not a flag"),
        ("plugins: {svc: [--inject-hosts-env=no]}", "plugins.svc", "true or false"),
        ("plugins: {ssh: [--ssh-public-key=k]}", "plugins.ssh", "both"),
        ("plugins: {spark: [--master=m]}", "plugins.spark", "no task"),
        ("plugins: {tensorflow: [--ps=default0, --chief=default0]}", "plugins.tensorflow", "same"),
        ("networkTopology: {highestTierAllowed: 1, highestTierName: a}", "networkTopology", "both"),
        ("networkTopology: {mode: firm}", "networkTopology.mode", "firm"),
        ("volumes: [{volumeClaimName: a}]", "volumes[0].mountPath", "needs a mountPath"),
        ("volumes: [{mountPath: /a}]", "volumes[0].volumeClaim", "exactly one"),
        (
            "volumes: [{mountPath: /a, volumeClaimName: a, volumeClaim: {}}]",
            "volumes[0].volumeClaim",
            "exactly one",
        ),
        (
            "volumes: [{mountPath: /a, volumeClaim: {}}, {mountPath: /a, volumeClaim: {}}]",
            "volumes[1].mountPath",
            "duplicated",
        ),
    ] {
        let spec = format!("{fields}, tasks: [{{replicas: 2, POD}}]");
        assert_refused(&spec, &format!("spec.{field}"), reason);
    }
}

#[test]
fn each_bad_task_field_has_its_own_reason() {
    let long_name = format!("name: {}, replicas: 11, POD", "x".repeat(59));
    for (task, field, reason) in [
        ("name: a, POD", "name", "duplicated task name a"),
        ("name: Worker, POD", "name", "DNS label"),
        (&long_name, "name", "longer than 63"),
        ("replicas: -2, POD", "replicas", "negative"),
        ("replicas: 1, minAvailable: 2, POD", "minAvailable", "greater than 'replicas'"),
        ("replicas: 1", "template", "needs a pod template"),
        ("template: {spec: {containers: []}}", "template.spec.containers", "container"),
        ("template: {spec: {hostname: \"a\\nb\"}}", "template.spec.hostname", "DNS label"),
        ("template: {spec: {subdomain: $(X)}}", "template.spec.subdomain", "DNS label"),
        ("dependsOn: {name: [z]}, POD", "dependsOn.name", "no task \"z\""),
        ("name: b, dependsOn: {name: [a, b]}, POD", "dependsOn", "cycle"),
        ("dependsOn: {name: [a], iteration: some}, POD", "dependsOn.iteration", "some"),
        ("topologyPolicy: tight, POD", "topologyPolicy", "not one of"),
        (
            "topologyPolicy: restricted, template: {spec: {containers: [{name: c, image: i, resources: {requests: {cpu: 1500m}}}]}}",
            "topologyPolicy",
            "integer",
        ),
        (
            "replicas: 5, partitionPolicy: {totalPartitions: 2, partitionSize: 2}, POD",
            "replicas",
            "totalPartitions",
        ),
        (
            "partitionPolicy: {totalPartitions: 2, partitionSize: 0}, POD",
            "partitionPolicy.partitionSize",
            "at least 1",
        ),
        (
            "replicas: 4, minAvailable: 3, POD, partitionPolicy: {totalPartitions: 2, partitionSize: 2, minPartitions: 1}",
            "minAvailable",
            "minPartitions",
        ),
        ("policies: [{action: AbortJob}], POD", "policies[0].event", "either"),
    ] {
        let spec = format!("tasks: [{{name: a, replicas: 1, POD}}, {{{task}}}]");
        assert_refused(&spec, &format!("spec.tasks[1].{field}"), reason);
    }
    let huge = "{replicas: 2147483647, POD}";
    assert_refused(&format!("tasks: [{huge}, {huge}, {huge}]"), "spec.tasks", "more than");
}

#[test]
fn each_bad_policy_has_its_own_reason() {
    for (policy, field, reason) in [
        ("event: PodEvicted, exitCode: 1, action: AbortJob", "exitCode", "together"),
        ("event: OutOfSync, action: AbortJob", "event", "OutOfSync"),
        ("event: PodEvicted, action: SyncJob", "action", "SyncJob"),
        ("events: [PodEvicted, PodFailed], action: AbortJob", "event", "duplicate event PodFailed"),
        ("exitCode: 0, action: AbortJob", "exitCode", "0 is not"),
        ("exitCode: 7, action: AbortJob", "exitCode", "duplicate exitCode 7"),
        ("event: '*', action: AbortJob", "event", "* cannot be combined"),
        ("event: PodEvicted, action: AbortJob, timeout: soon", "timeout", "soon"),
    ] {
        let spec = format!(
            "tasks: [{{POD}}], policies: [{{event: PodFailed, action: RestartJob}},
                {{exitCode: 7, action: RestartJob}}, {{{policy}}}]"
        );
        assert_refused(&spec, &format!("spec.policies[2].{field}"), reason);
    }
}

#[test]
fn an_update_may_change_only_sizes_and_priority() {
    let old = job("tasks: [{replicas: 2, POD}]");
    assert!(old.accepts_update(&job(
        "priorityClassName: high, minAvailable: 1, tasks: [{replicas: 5, POD}]"
    )));
    assert!(!old.accepts_update(&job("queue: other, tasks: [{replicas: 2, POD}]")));
    assert!(!old.accepts_update(&job("tasks: [{replicas: 2, POD}, {POD}]")));
    assert!(!old.accepts_update(&job("schedulerName: other, tasks: [{replicas: 2, POD}]")));
}
