//! Jobs as people write them.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use base64::prelude::*;

use super::*;
use crate::job_examples::{self, FOLDER};

/// Starts Scoria on the examples' nodes.
fn start() -> (Cluster, Scheduler, Kubelet) {
    let cluster = Cluster::take_with(Rbac::Chart);
    cluster.create_all(&job_examples::objects(format!("{FOLDER}/nodes.yaml")));
    let (scheduler, kubelet) = (cluster.scheduler(CONTROLLERS), cluster.kubelet());
    (cluster, scheduler, kubelet)
}

/// Applies an example of the manual, and waits until it runs.
fn run(cluster: &Cluster, name: &str) {
    cluster.kubectl(&["apply", "-f", &format!("{FOLDER}/{name}.yaml")], "");
    cluster.wait_for_phase(name, "Running");
}

/// The variables of a pod's first container that have plain values, as `NAME=VALUE`.
fn variables(pod: &Value) -> Vec<String> {
    let env = pod["spec"]["containers"][0]["env"].as_array().unwrap().iter();
    env.filter_map(|own| Some(format!("{}={}", own["name"].as_str()?, own["value"].as_str()?)))
        .collect()
}

#[test]
fn every_example_runs_to_its_end() {
    let (cluster, _scheduler, kubelet) = start();
    for (file, job, is_valid) in job_examples::jobs() {
        // Volcano's CRDs refuse a template with an unknown field, as one of its own examples has.
        cluster.kubectl(&["apply", "--validate=warn", "-f", file.to_str().unwrap()], "");
        if is_valid {
            let replicas = job_examples::replicas(&job);
            cluster.wait_for_object("Job", job.name(), |own| own["status"]["running"] == replicas);
            kubelet.finish_all();
            cluster.wait_for_phase(job.name(), "Completed");
        } else {
            cluster.wait_for_complaint(job.name(), "spec.");
            assert_eq!(cluster.names("Pod"), [""; 0], "{file:?}");
        }
        cluster.delete("Job", job.name());
        wait_until("its pods have gone", || cluster.names("Pod").is_empty());
        eprintln!("{file:?} has come to its end");
    }
    cluster.assert_sound();
}

#[test]
fn each_ascend_pod_gets_a_servers_chips_and_its_rank() {
    let (cluster, _scheduler, _kubelet) = start();
    run(&cluster, "ascend");
    for rank in ["0", "1"] {
        let pod = cluster.get("Pod", &format!("ascend-worker-{rank}"));
        let annotations = &pod["metadata"]["annotations"];
        assert_eq!(annotations["huawei.com/Ascend910"].as_str().unwrap().split(',').count(), 8);
        assert_eq!(annotations["hccl/rankIndex"], rank);
        assert!(variables(&pod).contains(&format!("RANK={rank}")));
    }
    cluster.assert_sound();
}

#[test]
fn the_mpi_launcher_has_its_hosts_and_keys_that_openssh_reads() {
    let (cluster, _scheduler, _kubelet) = start();
    run(&cluster, "mpi");
    let hosts = "mpi-worker-0.mpi,mpi-worker-1.mpi,mpi-worker-2.mpi";
    assert_eq!(variables(&cluster.get("Pod", "mpi-launcher-0")), [format!("MPI_HOST={hosts}")]);
    assert_eq!(
        cluster.get("ConfigMap", "mpi-svc")["data"]["worker.host"],
        hosts.replace(',', "\n")
    );
    let labels = &cluster.get("Pod", "mpi-worker-0")["metadata"]["labels"];
    let (service, policy) = (cluster.get("Service", "mpi"), cluster.get("NetworkPolicy", "mpi"));
    assert_eq!(service["spec"]["clusterIP"], "None");
    assert!(contains(labels, &service["spec"]["selector"]));
    assert!(contains(
        labels,
        &policy["spec"]["ingress"][0]["from"][0]["podSelector"]["matchLabels"]
    ));

    let secret = cluster.get("Secret", "mpi-ssh");
    let file = |name: &str| BASE64_STANDARD.decode(secret["data"][name].as_str().unwrap()).unwrap();
    let key = cluster.new_file("id_rsa", file("id_rsa"));
    fs::set_permissions(&key, fs::Permissions::from_mode(0o600)).unwrap();
    let public = output_of(Command::new("ssh-keygen").arg("-yf").arg(&key), "");
    assert_eq!(public.as_bytes(), file("authorized_keys"));
    let signature = output_of(
        Command::new("ssh-keygen").args(["-Y", "sign", "-n", "test", "-f"]).arg(&key),
        "text",
    );
    let signature = cluster.new_file("signature", signature);
    output_of(
        Command::new("ssh-keygen")
            .args(["-Y", "check-novalidate", "-n", "test", "-s"])
            .arg(signature),
        "text",
    );
    cluster.assert_sound();
}

/// With `SCORIA_TEST_TORCH` naming a Python that has torch, the pods' commands are run as well.
#[test]
fn the_pytorch_pods_have_what_forms_a_process_group() {
    let (cluster, _scheduler, _kubelet) = start();
    run(&cluster, "pytorch");
    let pods = cluster.list("Pod");
    let ranks = pods.iter().map(variables).collect::<Vec<_>>();
    let shared = ["MASTER_ADDR=pytorch-master-0.pytorch", "MASTER_PORT=23456", "WORLD_SIZE=2"];
    assert_eq!(ranks, ["RANK=0", "RANK=1"].map(|rank| [&shared[..], &[rank]].concat()));

    if let Some(python) = std::env::var_os("SCORIA_TEST_TORCH") {
        let rank = |own: &Vec<String>| {
            let own = own.join(" ").replace("pytorch-master-0.pytorch", "127.0.0.1");
            format!("timeout 300 env -i {own} \"$0\" -c \"$1\" &")
        };
        // Rank 0 listens on every interface, so the two get a network that has only loopback.
        let script =
            format!("ip link set lo up; {} wait", ranks.iter().map(rank).collect::<String>());
        let program = pods[0]["spec"]["containers"][0]["command"][2].as_str().unwrap();
        let mut both = Command::new("unshare");
        let said = output_of(both.args(["-rn", "sh", "-c", &script]).arg(python).arg(program), "");
        eprintln!("{said}");
        assert!(
            said.contains("rank 0 of 2: sum 3") && said.contains("rank 1 of 2: sum 3"),
            "{said}"
        );
    }
}
