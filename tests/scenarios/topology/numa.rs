//! The four NUMA policies.

use super::*;

/// Two NUMA nodes of four CPUs, of which these are free.
fn numa_node(name: &str, policy: &str, free: &str) -> Vec<Value> {
    let cpus = Value::from_iter((0..8).map(|cpu| (cpu.to_string(), json!({"numa": cpu / 4}))));
    let spec = json!({"policies": {"CPUManagerPolicy": "static", "TopologyManagerPolicy": policy},
                      "cpuDetail": cpus, "numares": {"cpu": {"allocatable": free, "capacity": 8}}});
    let layout = json!({"apiVersion": "nodeinfo.volcano.sh/v1alpha1", "kind": "Numatopology", "metadata": {"name": name}, "spec": spec});
    vec![device_node(name, GPU, 0), layout]
}

fn pinned(pods: usize, cpus: u32, policy: &str) -> Vec<Value> {
    let job = device_gang("new", pods, json!({"cpu": cpus, "memory": "1Gi"}));
    marked(job, "annotations", json!({"volcano.sh/numa-topology-policy": policy}))
}

#[test]
fn each_policy_admits_what_the_kubelet_would() {
    // Four CPUs that are free only across both NUMA nodes, and six that need both anyway.
    let cases = [
        ("none", true, true),
        ("best-effort", true, true),
        ("restricted", false, true),
        ("single-numa-node", false, false),
    ];
    for (policy, split, wide) in cases {
        let runs = |cpus| {
            run([numa_node("n", policy, "1-3,5-7"), pinned(1, cpus, policy)]).placed_on("new")
                == ["n"]
        };
        assert_eq!((runs(4), runs(6)), (split, wide), "{policy}");
    }
}

#[test]
fn a_gang_counts_its_own_cpus_and_says_that_they_are_a_prediction() {
    const POLICY: &str = "single-numa-node";
    let report = run([numa_node("n", POLICY, "0-7"), pinned(2, 3, POLICY)]);
    let expected = r#"[{"resource":"cpu","devices":["1"],"cpus":[3],"prediction":true}]"#;
    assert_eq!(report.written("new-w-1", "scoria.sh/devices"), expected);
    run([numa_node("n", POLICY, "0-7"), pinned(3, 3, "none")])
        .assert_waits("new", &["could not align 3 CPUs"]);
}

#[test]
fn a_tasks_policy_needs_a_node_that_has_it() {
    let container =
        json!({"name": "c", "image": "i", "resources": {"limits": {"cpu": 2, "memory": "1Gi"}}});
    let task = json!({"name": "w", "replicas": 1, "topologyPolicy": "restricted", "template": {"spec": {"containers": [container]}}});
    let job = json!({"apiVersion": "batch.volcano.sh/v1alpha1", "kind": "Job", "metadata": {"name": "new"}, "spec": {"tasks": [task]}});
    let nodes = [
        vec![device_node("a", GPU, 0)],
        numa_node("b", "best-effort", "0-7"),
        numa_node("c", "restricted", "0-7"),
    ];
    assert_eq!(run([nodes.concat(), vec![job]]).placed_on("new"), ["c"]);
}
