use scoria_sdk::testing::{GI, Harness, MI, TestNode, TestPod, TestSpread};
use scoria_sdk::{NodeTerm, Operator, Reach, Requirement, TaintEffect, TermKind};

use super::*;

const RESOURCES: [&str; 3] = ["cpu", "memory", "nvidia.com/gpu"];
const HOSTNAME: &str = "kubernetes.io/hostname";
const WEB: (&str, &str) = ("app", "web");
const LEAST: &str = r#"{"balancedresource.weight": 0}"#;
const MOST: &str =
    r#"{"balancedresource.weight": 0, "leastrequested.weight": 0, "mostrequested.weight": 1}"#;
const BALANCED: &str = r#"{"leastrequested.weight": 0}"#;

fn sized(name: &str, amounts: [f64; 3]) -> TestNode {
    RESOURCES
        .iter()
        .zip(amounts)
        .fold(TestNode::new(name), |node, (resource, amount)| node.allocatable(resource, amount))
}

fn requesting(name: &str, amounts: [f64; 3]) -> TestPod {
    RESOURCES
        .iter()
        .zip(amounts)
        .fold(TestPod::new(name), |pod, (resource, amount)| pod.request(resource, amount))
}

fn resource_score(arguments: &str, size: [f64; 3], used: [f64; 3], pod: TestPod) -> f64 {
    let harness = Harness::<NodeOrder>::new(arguments);
    harness
        .add(sized("n", size))
        .add(requesting("running", used).on("n"))
        .add(pod)
        .term("resources", "p")
        .values[0]
}

/// `a1` and `a2` in zone a, `b1` in zone b, and `bare` in none.
fn zones() -> Harness<NodeOrder> {
    let harness = Harness::new("{}");
    for name in ["a1", "a2", "b1"] {
        harness.add(TestNode::new(name).label(HOSTNAME, name).label("zone", &name[..1]));
    }
    harness.add(TestNode::new("bare").label(HOSTNAME, "bare"));
    harness
}

fn web(name: &str) -> TestPod {
    TestPod::new(name).label(WEB.0, WEB.1)
}

#[test]
fn terms_have_volcanos_weights_and_zero_removes_one() {
    let weights = |arguments| {
        Harness::<NodeOrder>::new(arguments).terms().into_iter().map(|(_, weight)| weight)
    };
    assert_eq!(weights("{}").collect::<Vec<_>>(), [1.0, 2.0, 2.0, 3.0, 1.0, 2.0]);
    assert_eq!(
        weights(r#"{"podaffinity.weight": 0, "nodeaffinity.weight": 7}"#).collect::<Vec<_>>(),
        [1.0, 7.0, 3.0, 1.0, 2.0]
    );
}

#[test]
fn least_and_most_requested_round_down_at_each_step() {
    let score = |arguments, size, used| {
        resource_score(arguments, size, used, requesting("p", [1000.0, GI, 0.0]))
    };
    let (size, idle) = ([3000.0, 8.0 * GI, 0.0], [0.0; 3]);
    // (66 + 87) / 2 and (33 + 12) / 2.
    assert_eq!([score(LEAST, size, idle), score(MOST, size, idle)], [76.0, 22.0]);
    // An overfull resource counts as full: (0 + 87) / 2 and (100 + 12) / 2.
    assert_eq!(
        [LEAST, MOST].map(|arguments| score(arguments, size, [2500.0, 0.0, 0.0])),
        [43.0, 56.0]
    );
    // A resource that the node lacks is left out of the mean.
    assert_eq!(
        [LEAST, MOST].map(|arguments| score(arguments, [3000.0, 0.0, 0.0], idle)),
        [66.0, 33.0]
    );
    assert_eq!(score(LEAST, [0.0; 3], idle), 0.0);
}

#[test]
fn a_pod_without_requests_is_padded_and_has_no_balance_score() {
    // (90 + 80) / 2, for 100m and 200Mi.
    assert_eq!(resource_score("{}", [1000.0, 1000.0 * MI, 0.0], [0.0; 3], TestPod::new("p")), 85.0);
}

#[test]
fn balance_scores_the_change_that_the_pod_makes() {
    let score = |size, used, pod| resource_score(BALANCED, size, used, requesting("p", pod));
    let size = [8.0; 3];
    // From 75 to 100: 50 + (50 + 25) / 2. GPUs count only for a pod that asks for them.
    assert_eq!(score(size, [4.0, 0.0, 8.0], [0.0, 4.0, 0.0]), 87.0);
    assert_eq!(score(size, [0.0; 3], [4.0, 0.0, 0.0]), 62.0);
    // 1/4, 1/2 and 3/4 deviate by 0.204, so from 100 to 79.
    assert_eq!(score(size, [0.0; 3], [2.0, 4.0, 6.0]), 64.0);
    assert_eq!(score(size, [0.0; 3], [3.0; 3]), 75.0);
    // Without memory, 1/4 and 3/4 deviate by 1/4. One resource alone is always balanced.
    assert_eq!(score([8.0, 0.0, 8.0], [0.0; 3], [2.0, 0.0, 6.0]), 62.0);
    assert_eq!(score([8.0, 0.0, 0.0], [0.0; 3], [2.0, 0.0, 0.0]), 75.0);
}

/// Least requested + 2 × most requested + 3 × balanced, as the formulas are written.
fn plain_formulas(size: [u64; 3], used: [u64; 3], pod: [u64; 3]) -> u64 {
    let with_pod = [0, 1, 2].map(|index| used[index] + pod[index]);
    let mean =
        |part: &dyn Fn(usize) -> u64| (part(0) * 100 / size[0] + part(1) * 100 / size[1]) / 2;
    let least = mean(&|index| size[index].saturating_sub(with_pod[index]));
    let most = mean(&|index| size[index].min(with_pod[index]));
    let balance = |used: [u64; 3]| {
        let counted = (0..3).filter(|&index| size[index] > 0 && pod[index] > 0);
        let fractions: Vec<f64> =
            counted.map(|index| (used[index] as f64 / size[index] as f64).min(1.0)).collect();
        let mean = fractions.iter().sum::<f64>() / 3.0;
        let deviation = match fractions[..] {
            [a, b] => (a - b).abs() / 2.0,
            _ => (fractions.iter().map(|fraction| (fraction - mean).powi(2)).sum::<f64>() / 3.0)
                .sqrt(),
        };
        ((1.0 - deviation) * 100.0) as u64
    };
    least + 2 * most + 3 * (50 + (50 + balance(with_pod) - balance(used)) / 2)
}

#[test]
fn whole_columns_and_single_nodes_agree_with_the_plain_formulas() {
    let harness =
        Harness::<NodeOrder>::new(r#"{"mostrequested.weight": 2, "balancedresource.weight": 3}"#);
    let float = |amounts: [u64; 3]| amounts.map(|amount| amount as f64);
    let size = |node: u64| [4000 * (1 + node % 5), (10 << 30) * (1 + node % 7), 4 * (node % 3)];
    (0..37).for_each(|node| _ = harness.add(sized(&format!("n{node}"), float(size(node)))));
    let mut used = [[0; 3]; 37];
    for step in 0..120 {
        let (node, pod) =
            (step * 11 % 37, [500 * (1 + step % 9), (1 << 30) * (1 + step % 13), step % 2]);
        let expected = |node: u64| plain_formulas(size(node), used[node as usize], pod) as f64;
        let (name, node_name) = (format!("p{step}"), format!("n{node}"));
        harness.add(requesting(&name, float(pod)));
        assert_eq!(harness.term_among("resources", &name, &[&node_name]).values, [expected(node)]);
        let answer = harness.term("resources", &name);
        assert_eq!(
            (answer.values, answer.reach),
            ((0..37).map(expected).collect(), Reach::Local(0))
        );
        harness.add(requesting(&name, float(pod)).on(&node_name));
        (0..3).for_each(|index| used[node as usize][index] += pod[index]);
    }
}

#[test]
fn a_plain_pod_gets_one_value_for_every_preference() {
    let harness = zones();
    harness.add(TestPod::new("p").image("nginx"));
    for (term, _) in &harness.terms()[1..] {
        assert!(harness.term(term, "p").same, "{term}");
    }
}

#[test]
fn node_affinity_sums_the_matching_weights() {
    let having = |key: &str, value: &str| NodeTerm {
        labels: vec![Requirement {
            key: key.into(),
            operator: Operator::In,
            values: vec![value.into()],
        }],
        fields: Vec::new(),
    };
    let pod = TestPod::new("p")
        .prefer_node(10, having("zone", "a"))
        .prefer_node(5, having(HOSTNAME, "a2"));
    assert_eq!(zones().add(pod).term("node affinity", "p").values, [10.0, 15.0, 0.0, 0.0]);
}

#[test]
fn pod_affinity_counts_preferred_terms_in_both_directions() {
    let harness = zones();
    harness.add(web("w1").on("a1")).add(web("w2").on("a2"));
    harness.add(
        TestPod::new("shy").peer_term(TermKind::PreferredAntiAffinity, 30, HOSTNAME, WEB).on("a2"),
    );
    harness.add(
        TestPod::new("strict").peer_term(TermKind::RequiredAntiAffinity, 0, HOSTNAME, WEB).on("b1"),
    );
    harness.add(web("p").peer_term(TermKind::PreferredAffinity, 10, "zone", WEB));
    assert_eq!(harness.term("pod affinity", "p").values, [20.0, -10.0, 0.0, 0.0]);
}

#[test]
fn taints_count_only_untolerated_soft_ones() {
    let harness = zones();
    let soft = TaintEffect::PreferNoSchedule;
    harness.add(
        TestNode::new("a1").taint("spot", "", soft).taint("old", "", soft).taint("known", "", soft),
    );
    harness.add(TestNode::new("a2").taint("spot", "", soft).taint(
        "hard",
        "",
        TaintEffect::NoSchedule,
    ));
    assert_eq!(
        harness.add(TestPod::new("p").tolerate("known", None, None)).term("taints", "p").values,
        [2.0, 1.0, 0.0, 0.0]
    );
}

#[test]
fn image_locality_scales_by_how_many_nodes_hold_the_image() {
    let harness = zones();
    let untagged = "registry:5000/train:latest";
    harness.add(TestNode::new("a1").image(untagged, 2000.0 * MI).image("data:1", 8000.0 * MI));
    harness.add(TestNode::new("a2").image(untagged, 2000.0 * MI));
    let answer = harness
        .add(TestPod::new("p").image("registry:5000/train").image("data:1"))
        .term("image locality", "p");
    // a2 has 2000 × 2/4, and so (1000 − 23) / (2000 − 23); a1 is past the upper bound.
    assert_eq!((answer.values, answer.reach), (vec![100.0, 49.0, 0.0, 0.0], Reach::Everywhere));
}

#[test]
fn spread_weighs_pods_by_the_number_of_candidate_domains() {
    let harness = zones();
    harness.add(web("w1").on("a1")).add(web("w2").on("a1")).add(web("w3").on("a2"));
    let soft =
        |key, max_skew| TestSpread { required: false, max_skew, ..TestSpread::new(key, WEB) };
    harness.add(web("p").spread(soft("zone", 1)).spread(soft(HOSTNAME, 3)));
    // Two zones and three hosts: 3 ln 4 + 2 ln 5 + 2 = 9.4, then 3 ln 4 + ln 5 + 2 = 7.8, then 2.
    let among_all = harness.term("topology spread", "p");
    assert_eq!(among_all.values, [9.0, 8.0, 2.0, -1.0]);
    // One zone and one host: 5 ln 3 + 2 = 7.49.
    let alone = harness.term_among("topology spread", "p", &["a1"]);
    assert_eq!(alone.values, [7.0]);
    assert_ne!(alone.reach, among_all.reach);
}
