//! Each score decides a placement. Without it, the tie would go to `n1`.

use crate::manifests::*;
use crate::support::*;

const WEIGHTS: [&str; 8] = [
    "leastrequested",
    "mostrequested",
    "balancedresource",
    "nodeaffinity",
    "podaffinity",
    "tainttoleration",
    "imagelocality",
    "podtopologyspread",
];

#[track_caller]
fn winner(entries: &str, documents: &[String]) -> String {
    let report = simulate(&[documents, &[plugins(entries)]].concat());
    report.node_of("p").expect("the pod is placed").into()
}

/// Checks that `score` alone sends the pod `p` to `n2`, and that its weight of 0 does not.
#[track_caller]
fn assert_decides(score: &str, documents: &[String]) {
    let with = |weight: u32| {
        let weights = WEIGHTS
            .map(|name| format!("{name}.weight: {}", if name == score { weight } else { 0 }));
        winner(&format!("{{name: nodeorder, arguments: {{{}}}}}", weights.join(", ")), documents)
    };
    assert_eq!([with(1), with(0)], ["n2", "n1"]);
}

fn two_nodes_and(others: &[Pod]) -> Vec<String> {
    let nodes = [Node::new("n1", 8).yaml(), Node::new("n2", 8).yaml()];
    nodes.into_iter().chain(others.iter().map(Pod::yaml)).collect()
}

fn preferred(kind: &str, terms: &str) -> String {
    format!("affinity: {{{kind}: {{preferredDuringSchedulingIgnoredDuringExecution: [{terms}]}}}}")
}

#[test]
fn least_requested_prefers_the_emptier_node() {
    assert_decides(
        "leastrequested",
        &two_nodes_and(&[Pod::resident("r", 4, "n1"), Pod::new("p", 1)]),
    );
}

#[test]
fn most_requested_prefers_the_fuller_node() {
    assert_decides(
        "mostrequested",
        &two_nodes_and(&[Pod::resident("r", 4, "n2"), Pod::new("p", 1)]),
    );
}

#[test]
fn balance_prefers_the_node_whose_use_the_pod_evens_out() {
    let heavy_on_memory = Pod::resident("r", 0, "n2").requests("memory: 32Gi");
    assert_decides("balancedresource", &two_nodes_and(&[heavy_on_memory, Pod::new("p", 4)]));
}

#[test]
fn node_affinity_prefers_the_greater_sum_of_weights() {
    let wish = |weight, key| {
        format!(
            "{{weight: {weight}, preference: {{matchExpressions: [{{key: {key}, operator: Exists}}]}}}}"
        )
    };
    let wishes = [wish(50, "a"), wish(30, "b"), wish(30, "c")].join(", ");
    let documents = [
        Node::new("n1", 8).labels("a: x").yaml(),
        Node::new("n2", 8).labels("b: x, c: x").yaml(),
        Pod::new("p", 1).spec(&preferred("nodeAffinity", &wishes)).yaml(),
    ];
    assert_decides("nodeaffinity", &documents);
}

#[test]
fn pod_affinity_counts_the_terms_of_both_pods() {
    for (kind, node) in [("podAffinity", "n2"), ("podAntiAffinity", "n1")] {
        let towards = |app| {
            preferred(kind, &format!("{{weight: 5, podAffinityTerm: {}}}", term(app, HOSTNAME, "")))
        };
        let (db, web) =
            (Pod::resident("r", 1, node).labels("app: db"), Pod::new("p", 1).labels("app: web"));
        assert_decides(
            "podaffinity",
            &two_nodes_and(&[db.clone(), web.clone().spec(&towards("db"))]),
        );
        assert_decides("podaffinity", &two_nodes_and(&[db.spec(&towards("web")), web]));
    }
}

#[test]
fn an_untolerated_soft_taint_deters() {
    let tainted = |name, key| {
        Node::new(name, 8)
            .spec(&format!("taints: [{{key: {key}, effect: PreferNoSchedule}}]"))
            .yaml()
    };
    let pod = Pod::new("p", 1).spec("tolerations: [{key: spot, operator: Exists}]").yaml();
    assert_decides("tainttoleration", &[tainted("n1", "old"), tainted("n2", "spot"), pod]);
}

#[test]
fn image_locality_prefers_the_node_that_has_the_image() {
    let holder = Node::new("n2", 8).status("images: [{names: ['i:latest'], sizeBytes: 900000000}]");
    assert_decides("imagelocality", &[node("n1", 8, ""), holder.yaml(), Pod::new("p", 1).yaml()]);
}

#[test]
fn soft_spread_prefers_the_emptier_domain() {
    let soft = term("web", HOSTNAME, "maxSkew: 1, whenUnsatisfiable: ScheduleAnyway");
    let pod =
        Pod::new("p", 1).labels("app: web").spec(&format!("topologySpreadConstraints: [{soft}]"));
    assert_decides(
        "podtopologyspread",
        &two_nodes_and(&[Pod::resident("r", 1, "n1").labels("app: web"), pod]),
    );
}

#[test]
fn binpack_counts_gpus_only_when_they_are_listed() {
    let gpus = |count| format!("nvidia.com/gpu: {count}");
    let documents = [
        Node::new("n1", 8).allocatable(&gpus(8)).yaml(),
        Node::new("n2", 8).allocatable(&gpus(8)).yaml(),
        Node::new("n0", 8).allocatable(&gpus(8)).yaml(),
        Pod::resident("on-cpus", 4, "n1").yaml(),
        Pod::resident("on-gpus", 1, "n2").requests(&gpus(2)).yaml(),
        Pod::new("p", 1).requests(&gpus(1)).yaml(),
    ];
    let with =
        |arguments| winner(&format!("{{name: binpack, arguments: {{{arguments}}}}}"), &documents);
    assert_eq!(with("binpack.weight: 0"), "n0");
    assert_eq!(with(""), "n1");
    assert_eq!(with("binpack.resources: nvidia.com/gpu"), "n1");
    assert_eq!(
        with("binpack.resources: nvidia.com/gpu, binpack.resources.nvidia.com/gpu: 2"),
        "n2"
    );
}

#[test]
fn the_weights_of_two_plugins_are_set_against_each_other() {
    let documents =
        two_nodes_and(&[Pod::resident("r", 4, "n2").requests("memory: 32Gi"), Pod::new("p", 1)]);
    let with = |weight| {
        let nodeorder = "{name: nodeorder, arguments: {leastrequested.weight: 3}}";
        winner(
            &format!("{nodeorder}, {{name: binpack, arguments: {{binpack.weight: {weight}}}}}"),
            &documents,
        )
    };
    assert_eq!([with(2), with(4)], ["n1", "n2"]);
}
