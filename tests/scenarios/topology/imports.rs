//! `topology import` and `trace import`.

use super::*;

const MATRIX: &str =
    "\t\x1b[4mGPU0\tGPU1\tGPU2\tNIC0\tCPU Affinity\tNUMA Affinity\tGPU NUMA ID\x1b[0m
GPU0\t X \tSYS\tSYS\tPIX\t0-15\t0\t\tN/A
GPU1\tSYS\t X \tNV2\tSYS\t16-31\t1\t\tN/A
GPU2\tSYS\tNV2\t X \tSYS\t16-31\t1\t\tN/A
NIC0\tPIX\tSYS\tSYS\t X 

Legend:

  X    = Self
  NV#  = Connection traversing a bonded set of # NVLinks
";

#[test]
fn a_matrix_becomes_an_annotation_that_steers_the_choice() {
    let import = |text: &str| scoria(&["topology", "import", "topo.txt"], &[("topo.txt", text)]);
    let pools = import(MATRIX).success();
    assert_mentions(&pools, &[r#"{"id":"2","numa":1}"#, "[[0,10,10],[10,0,200],[10,200,0]]"]);
    assert_eq!(
        import(&format!("\u{feff}{}", MATRIX.replace('\t', "   ").replace('\n', "\r\n"))).success(),
        pools
    );
    let node =
        with(device_node("n", GPU, 3), "annotations", json!({"scoria.sh/device-pools": pools}));
    let expected = r#"[{"resource":"nvidia.com/gpu","devices":["1","2"],"prediction":true}]"#;
    assert_eq!(
        run([vec![node], device_gang("new", 1, json!({GPU: 2}))])
            .written("new-w-0", "scoria.sh/devices"),
        expected
    );

    import(&MATRIX.replace("\tNV2\tSYS", "\tNVx\tSYS"))
        .assert_bad_input(&["topo.txt", "line 3", "NVx"]);
    import(MATRIX.split("GPU2\tSYS").next().unwrap()).assert_bad_input(&["cut off"]);
    import(&MATRIX.repeat(2)).assert_bad_input(&["topo.txt", "line "]);
    import("").assert_bad_input(&["nvidia-smi topo -m"]);
}

const NODES: &str = "sn,cpu_milli,memory_mib,gpu,model\nold,8000,8192,1,P100\nnew,8000,8192,1,T4\n";
const PODS: &str = "name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,creation_time,deletion_time,scheduled_time
a,1000,1024,1,600,T4|A10,0,100,0
b,1000,1024,1,400,T4,5,50,
c,1000,1024,1,1000,T4,10,20,10
";

#[test]
fn a_trace_keeps_its_shares_models_and_times() {
    let import = |pods: &str, flags: &[&str]| {
        scoria(
            &[&["trace", "import", "nodes.csv", "pods.csv"], flags].concat(),
            &[("nodes.csv", NODES), ("pods.csv", pods)],
        )
    };
    let manifests = import(PODS, &[]).success();
    assert_eq!(
        simulate(std::slice::from_ref(&manifests)).bound_at(["a", "b", "c"]),
        [Some(0), Some(5), Some(100)]
    );
    assert_eq!(import(&PODS.replace(',', ";").replace('\n', "\r\n"), &[]).success(), manifests);
    let packed = import(PODS, &["--packing", "1"]).success();
    assert!(packed.contains("000002-") && !packed.contains("run-for"));
    import(&PODS.replace("600", "lots"), &[]).assert_bad_input(&[
        "pods.csv",
        "line 2",
        "gpu_milli",
    ]);
    import(NODES, &[]).assert_bad_input(&["pods.csv", "heading", "name"]);
}
