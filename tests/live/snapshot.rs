//! `scoria snapshot`.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::sync::mpsc::{self, Receiver};
use std::{fs, thread};

use serde_json::{Value, json};

use crate::agreement::random::Random;
use crate::harness::*;

/// All that scheduling reads, by kubectl's names.
const KINDS: &str = "namespaces,priorityclasses,queues,poddisruptionbudgets,pvc,pv,storageclasses,\
    csinodes,resourcequotas,nodes,podgroups,pods,jobs.batch.volcano.sh,configmaps,\
    hypernodes,numatopologies";
const CONF: &str = "actions: enqueue, allocate, preempt, backfill
tiers: [{plugins: [{name: priority}, {name: gang}]},
        {plugins: [{name: predicates}, {name: proportion}, {name: nodeorder}, {name: mine}]}]";

fn save(kubeconfig: &Path, file: &Path, flags: &[&str]) -> String {
    output_of(scoria().arg("snapshot").arg(file).args(flags).env("KUBECONFIG", kubeconfig), "")
}

/// The JSON of a simulation, without its wall times and its count of what a snapshot leaves out.
fn decisions(file: &Path, flags: &[&str]) -> Value {
    let json = output_of(scoria().args(["simulate", "-o", "json"]).arg(file).args(flags), "");
    serde_json::from_str::<Value>(&json)
        .unwrap()
        .set("/stats", Value::Null)
        .set("/skipped", Value::Null)
}

fn with_secrets(pod: Value) -> Value {
    pod.set("/spec/containers/0/env", json!([{"name": "TOKEN", "value": "hidden"}]))
        .set("/spec/containers/0/command", json!(["hidden"]))
        .set("/spec/containers/0/args", json!(["hidden"]))
}

#[test]
fn a_snapshot_and_a_dump_give_the_same_decisions() {
    let (mut placed, mut waiting) = (0, 0);
    for seed in crate::seeds::from_variable("SCORIA_TEST_SEEDS", 3) {
        let (cluster, mut random) = (Cluster::take(), Random::new(seed));
        for object in random.cluster() {
            cluster.create(&object);
        }
        cluster.create_all(&[
            object("Queue", "default").set("/spec/weight", 1),
            object("Secret", "token").set("/stringData/token", "hidden"),
            node("closed", 64).label(MAINTENANCE, "true"),
            conf_map(CONF),
            with_bytes(plugin_map("mine"), "plugin.wasm", &maintenance()),
        ]);
        for name in (0..30).map(|index| format!("p{index}")) {
            let pod = with_secrets(random.pod(&name, &name));
            cluster.create_all(&[group(&name, 1).set("/metadata/namespace", pod.namespace()), pod]);
        }
        let task = json!({"name": "w", "replicas": 2, "template": {"spec": with_secrets(pod("", "", 1))["spec"]}});
        let job = object("Job", "train").set("/spec/tasks", json!([task]));
        // This way of applying leaves a copy of the manifest in an annotation.
        cluster.kubectl(&["apply", "--filename=-"], &job.to_string());

        let file = cluster.new_path("cluster.snapshot");
        let said = save(cluster.admin_kubeconfig(), &file, &[]);
        assert!(said.contains("mine"), "{said}");
        let dump = cluster.kubectl(&["get", KINDS, "--all-namespaces", "-o", "json"], "");
        let saved = String::from_utf8_lossy(&fs::read(&file).unwrap()).into_owned();
        assert!(
            dump.contains("\"hidden\"") && !saved.contains("\"hidden") && !saved.contains("TOKEN")
        );

        let mine = format!("mine={}", components::component("example-maintenance").display());
        let from_snapshot = decisions(&file, &[]);
        assert_eq!(
            from_snapshot,
            decisions(&cluster.new_file("dump.json", dump), &["--plugin", &mine])
        );
        let pods = from_snapshot["pods"].as_array().unwrap();
        assert!(pods.iter().any(|pod| pod["name"] == "train-w-1"));
        assert!(pods.iter().all(|pod| pod["node"] != "closed"));
        let own = pods.iter().filter(|pod| pod["name"].as_str().unwrap().starts_with('p'));
        own.for_each(|pod| *(if pod["node"].is_null() { &mut waiting } else { &mut placed }) += 1);
    }
    assert!(placed > 10 && waiting > 10, "{placed} were placed, and {waiting} wait");
}

#[test]
fn chips_and_domains_are_chosen_the_same_from_both() {
    let cluster = Cluster::take();
    for file in [
        include_str!("../../examples/jobs/nodes.yaml"),
        include_str!("../../examples/jobs/ascend.yaml"),
    ] {
        cluster.kubectl(&["create", "--filename=-"], file);
    }
    let member = json!({"type": "Node", "selector": {"regexMatch": {"pattern": "^ascend"}}});
    cluster
        .create(&object("HyperNode", "leaf").set("/spec", json!({"tier": 1, "members": [member]})));
    let file = cluster.new_path("cluster.snapshot");
    let said = save(cluster.admin_kubeconfig(), &file, &[]);
    assert!(said.contains("2 ConfigMap") && said.contains("1 HyperNode"), "{said}");
    let dump = cluster.kubectl(&["get", KINDS, "--all-namespaces", "-o", "json"], "");
    let [from_snapshot, from_dump] =
        [file, cluster.new_file("dump.json", dump)].map(|file| decisions(&file, &[]));
    assert_eq!(from_snapshot, from_dump);
    assert!(
        from_snapshot["pods"][0]["annotations"].to_string().contains("Ascend910-0"),
        "{from_snapshot}"
    );
}

#[test]
fn the_schedulers_rights_and_flags_serve_and_nothing_is_written() {
    Cluster::under_each_rbac(|cluster| {
        cluster.create_all(&[node("n0", 8), node("n1", 1).label("pool", "own"), group("a", 1)]);
        cluster.create(&pod("a-0", "a", 1).set("/spec/schedulerName", "batch"));
        let file = cluster.new_file("cluster.snapshot", b"\x89SCORIA\nolder");
        let flags = ["--scheduler-name", "batch", "--node-selector", "pool:own"];
        save(&cluster.kubeconfig(cluster.rbac), &file, &flags);
        let report = decisions(&file, &[]);
        assert_eq!(report["pods"][0]["node"], "n1");
        assert_eq!(report["resources"][0]["allocatable"], "1");
        assert!(cluster.audit().iter().all(|call| !call.is_write()));
    });
}

#[test]
fn a_failure_leaves_the_older_file_as_it_was() {
    let cluster = Cluster::take();
    cluster.create(&conf_map("").set("/data", json!({"other": "key"})));
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("cluster.snapshot");
    fs::write(&file, b"\x89SCORIA\nolder").unwrap();
    let mut command = scoria();
    let output =
        command.arg("snapshot").arg(&file).env("KUBECONFIG", cluster.admin_kubeconfig()).output();
    assert!(String::from_utf8(output.unwrap().stderr).unwrap().contains("has no key"));
    assert_eq!(fs::read(&file).unwrap(), b"\x89SCORIA\nolder");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn a_conf_that_names_an_absent_plugin_is_saved_with_a_warning() {
    let cluster = Cluster::take();
    cluster.create(&conf_map(CONF));
    let (mut command, file) = (scoria(), cluster.new_path("cluster.snapshot"));
    command.arg("snapshot").arg(&file).env("KUBECONFIG", cluster.admin_kubeconfig());
    let output = command.output().unwrap();
    assert!(output.status.success() && file.exists(), "{output:?}");
    assert!(String::from_utf8(output.stderr).unwrap().contains("--plugin mine=FILE supplies it"));
}

#[test]
fn a_context_is_chosen_by_name() {
    let cluster = Cluster::take();
    let config: Value =
        serde_json::from_slice(&fs::read(cluster.admin_kubeconfig()).unwrap()).unwrap();
    let name = config["current-context"].as_str().unwrap();
    let other =
        cluster.new_file("config", config.clone().set("/current-context", "none").to_string());
    let said = save(&other, &cluster.new_path("cluster.snapshot"), &["--context", name]);
    assert!(said.starts_with("Saved"), "{said}");
}

/// An HTTP proxy on loopback: its URL, and the address of each tunnel that it opens.
fn tunnels() -> (String, Receiver<String>) {
    let (listener, (note, opened)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let lines = BufReader::new(&client).lines().map(Result::unwrap);
            let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            let address = head[0].split(' ').nth(1).unwrap();
            let server = TcpStream::connect(address).unwrap();
            note.send(address.to_owned()).unwrap();
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
            for (from, to) in [(&client, &server), (&server, &client)] {
                let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                thread::spawn(move || io::copy(&mut from, &mut to));
            }
        }
    });
    (url, opened)
}

#[test]
fn a_proxy_in_the_environment_is_used_unless_the_server_is_exempt() {
    let (cluster, (proxy, opened)) = (Cluster::take(), tunnels());
    cluster.create(&node("n0", 1));
    for (exempt, is_used) in [("127.0.0.1", false), ("example.com", true)] {
        let mut command = scoria();
        command.arg("snapshot").arg(cluster.new_path("cluster.snapshot"));
        command.env("KUBECONFIG", cluster.admin_kubeconfig());
        let said = output_of(command.env("HTTPS_PROXY", &proxy).env("NO_PROXY", exempt), "");
        assert!(said.contains("1 Node"), "{said}");
        assert_eq!(opened.try_recv().is_ok(), is_used);
    }
}
