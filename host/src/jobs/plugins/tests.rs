use base64::prelude::*;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::*;
use crate::ingest::job::tests::{job, manifest};
use crate::jobs::Lifecycle;
use crate::jobs::manifests::Blueprint;

/// Every pod of a Job, in the order of its tasks.
fn pods(spec: &str) -> Vec<Value> {
    let (lifecycle, manifest) = (Lifecycle::new(job(spec)), manifest(spec));
    let blueprint = Blueprint { job: lifecycle.expansion().job(), spec: &manifest["spec"] };
    let tasks = blueprint.job.tasks.iter().enumerate();
    let slots =
        tasks.flat_map(|(task, own)| (0..own.replicas).map(move |index| Slot { task, index }));
    slots.map(|slot| blueprint.pod(slot, &lifecycle.pod(slot, Timestamp::UNIX_EPOCH))).collect()
}

/// A Job with these plugins, and tasks written as `NAME:REPLICAS`.
fn mix(plugins: &str, tasks: &str) -> String {
    let task = |task: &str| format!("{{name: {}, POD}}", task.replace(':', ", replicas: "));
    let tasks: Vec<String> = tasks.split(' ').map(task).collect();
    format!("plugins: {{{plugins}}}, tasks: [{}]", tasks.join(", "))
}

/// A variable of each pod's first container, with `-` for a pod that lacks it.
fn column(pods: &[Value], name: &str) -> Vec<String> {
    let value = |pod: &Value| {
        let env = pod["spec"]["containers"][0]["env"].as_array()?;
        Some(env.iter().find(|own| own["name"] == name)?["value"].as_str()?.to_owned())
    };
    pods.iter().map(|pod| value(pod).unwrap_or("-".into())).collect()
}

#[test]
fn pytorch_ranks_count_from_the_master_for_any_mix_of_tasks() {
    for (flags, tasks, ranks, size, master) in [
        ("", "master:1 worker:2", "0 1 2", "3", "j-master-0.j"),
        ("", "worker:2 board:1 master:2", "2 3 - 0 1", "4", "j-master-0.j"),
        ("", "worker:2", "0 1", "2", "j-worker-0.j"),
        ("", "master:0 worker:2", "0 1", "2", "j-worker-0.j"),
        ("", "a:1 b:2", "0 1 2", "3", "j-a-0.j"),
        ("--master=b, -worker, a", "a:2 b:1", "1 2 0", "3", "j-b-0.j"),
        ("--master=a, --worker=a", "a:2 b:1", "0 1 -", "2", "j-a-0.j"),
    ] {
        let pods = pods(&mix(&format!("hcclrank: [], pytorch: [{flags}]"), tasks));
        assert_eq!(column(&pods, "RANK").join(" "), ranks, "{tasks}");
        let annotated =
            pods.iter().map(|pod| pod["metadata"]["annotations"]["hccl/rankIndex"].as_str());
        assert_eq!(Vec::from_iter(annotated.map(|rank| rank.unwrap_or("-"))).join(" "), ranks);
        for (name, value) in
            [("WORLD_SIZE", size), ("MASTER_ADDR", master), ("MASTER_PORT", "23456")]
        {
            assert_eq!(column(&pods, name), vec![value; pods.len()], "{tasks}");
        }
    }
}

#[test]
fn only_the_other_ranks_wait_for_the_master() {
    let flags = "pytorch: [--wait-master-enabled, --port=99, --wait-master-timeout=7]";
    let pods = pods(&mix(flags, "master:1 worker:1 board:1"));
    let waits = pods.iter().map(|pod| pod["spec"]["initContainers"][0]["command"].as_array());
    let arguments: Vec<Value> = waits.map(|command| json!(command.map(|own| &own[4..]))).collect();
    assert_eq!(arguments, [json!(null), json!(["j-master-0.j", "99", "7"]), json!(null)]);
    let ports = json!([{"name": "pytorchjob-port", "containerPort": 99}]);
    assert_eq!(pods[0]["spec"]["containers"][0]["ports"], ports);
}

#[test]
fn tensorflow_gives_each_role_the_cluster_and_its_own_place() {
    let configs =
        column(&pods(&mix("tensorflow: [--ps=store]", "worker:2 store:1 board:1")), "TF_CONFIG");
    let cluster =
        json!({"ps": ["j-store-0.j:2222"], "worker": ["j-worker-0.j:2222", "j-worker-1.j:2222"]});
    for (config, (role, index)) in configs.iter().zip([("worker", 0), ("worker", 1), ("ps", 0)]) {
        let expected = json!({"cluster": cluster, "task": {"type": role, "index": index}});
        assert_eq!(config.parse::<Value>().unwrap(), expected);
    }
    assert_eq!(configs[3], "-");
    assert_eq!(column(&pods(&mix("tensorflow: []", "worker:1")), "TF_CONFIG"), ["-"]);
}

#[test]
fn the_mpi_master_is_told_its_hosts() {
    let hosts = |tasks| column(&pods(&mix("mpi: []", tasks)), "MPI_HOST");
    assert_eq!(hosts("worker:2 master:1"), ["-", "-", "j-worker-0.j,j-worker-1.j"]);
    assert_eq!(hosts("master:1"), ["j-master-0.j"]);
}

#[test]
fn spark_workers_find_the_master_and_offer_what_they_requested() {
    let worker = "{name: executor, replicas: 1, template: {spec: {containers: [{name: c, image: i,
        resources: {requests: {cpu: 2500m, memory: 3Gi}}}]}}}";
    let pods = pods(&format!(
        "plugins: {{spark: []}}, tasks: [{worker}, {{name: driver, replicas: 1, POD}}]"
    ));
    assert_eq!(column(&pods, "MASTER"), ["spark://j-driver-0.j:7077"; 2]);
    assert_eq!(column(&pods, "SPARK_MASTER_HOST"), ["j-driver-0.j"; 2]);
    assert_eq!(column(&pods, "SPARK_LOCAL_HOSTNAME"), ["j-executor-0.j", "j-driver-0.j"]);
    assert_eq!(column(&pods, "SPARK_WORKER_CORES"), ["2", "-"]);
    assert_eq!(column(&pods, "SPARK_WORKER_MEMORY"), ["3072m", "-"]);
}

#[test]
fn host_files_follow_a_templates_own_names() {
    let named = "{name: db, replicas: 2, template: {spec: {hostname: h, subdomain: s, containers: [{name: c, image: i}]}}}";
    let job =
        job(&format!("plugins: {{svc: []}}, tasks: [{{name: a-b, replicas: 2, POD}}, {named}]"));
    assert_eq!(
        host_files(&job)["data"],
        json!({
            "a_b.host": "j-a-b-0.j\nj-a-b-1.j", "VC_A_B_HOSTS": "j-a-b-0.j,j-a-b-1.j", "VC_A_B_NUM": "2",
            "db.host": "h.s", "VC_DB_HOSTS": "h.s", "VC_DB_NUM": "1",
        })
    );
}

#[test]
fn variables_come_before_the_templates_own_and_reach_init_containers() {
    let env = "env: [{name: MINE, value: $(VC_TASK_INDEX)}, {name: VK_TASK_INDEX, value: old}]";
    let pods = pods(&format!(
        "plugins: {{env: [], svc: [--inject-hosts-env=false]}}, tasks: [{{replicas: 2, template: {{spec: {{
            hostNetwork: true, containers: [{{name: c, image: i, {env}}}], initContainers: [{{name: i, image: i}}]}}}}}}]"
    ));
    let spec = &pods[1]["spec"];
    let added = [variable("VC_TASK_INDEX", 1), variable("VK_TASK_INDEX", 1)];
    assert_eq!(spec["initContainers"][0]["env"], json!(added));
    assert_eq!(
        spec["containers"][0]["env"],
        json!([added[0], added[1], variable("MINE", "$(VC_TASK_INDEX)")])
    );
    assert_eq!(
        [&spec["hostname"], &spec["subdomain"], &spec["dnsPolicy"]],
        ["j-default0-1", "j", "ClusterFirstWithHostNet"]
    );
}

#[test]
fn a_pod_has_the_jobs_scheduler_and_priority_and_its_tasks_numa_policy() {
    let task = "{replicas: 1, topologyPolicy: restricted, POD}";
    let pod = &pods(&format!("schedulerName: other, priorityClassName: high, tasks: [{task}]"))[0];
    assert_eq!(
        [&pod["spec"]["schedulerName"], &pod["spec"]["priorityClassName"]],
        ["other", "high"]
    );
    assert_eq!(pod["metadata"]["annotations"]["volcano.sh/numa-topology-policy"], "restricted");
}

#[test]
fn a_field_of_the_wrong_type_is_left_for_the_server_to_refuse() {
    let containers = "containers: [{name: c, image: i, env: A=b, volumeMounts: 3}]";
    let pods = pods(&format!(
        "plugins: {{mpi: []}}, tasks: [{{name: master, replicas: 1, template: {{spec: {{{containers}}}}}}}]"
    ));
    assert_eq!(pods[0]["spec"]["containers"][0]["env"], "A=b");
}

#[test]
fn ssh_takes_the_jobs_own_keys_folder_and_port() {
    let flags = "ssh: [--ssh-private-key, -----KEY=, --ssh-public-key=pub, --ssh-port=2022, --ssh-key-file-path=/home/u/.ssh]";
    let (job, pods) = (job(&mix(flags, "w:1")), pods(&mix(flags, "w:1")));
    let secret = secret(&job, job.plugins.as_ref().unwrap().ssh.as_ref().unwrap(), &[0; 32]);
    let [private, authorized, config] = ["id_rsa", "authorized_keys", "config"].map(|file| {
        String::from_utf8(BASE64_STANDARD.decode(secret["data"][file].as_str().unwrap()).unwrap())
            .unwrap()
    });
    assert_eq!([private, authorized], ["-----KEY=\n", "pub\n"]);
    assert!(config.ends_with("Host j-w-0 j-w-0.j\n  HostName j-w-0.j\n  Port 2022\n"), "{config}");
    assert_eq!(pods[0]["spec"]["volumes"][0]["secret"]["defaultMode"], 0o644);
    assert_eq!(pods[0]["spec"]["containers"][0]["volumeMounts"][0]["mountPath"], "/home/u/.ssh");
}
