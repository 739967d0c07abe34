use scoria_sdk::testing::{Harness, TestNode, TestPod, TestSpread};
use scoria_sdk::{
    NodeTerm, Operator, Protocol, Reach, Reason, Requirement, TaintEffect, TermKind, Verdict,
};

use super::*;

const WEB: (&str, &str) = ("app", "web");

/// `a1` and `a2` in zone a, `b1` in zone b, and `bare` with no labels.
fn zones() -> Harness<Predicates> {
    let harness = Harness::new("{}");
    for (name, zone, cores) in [("a1", "a", "8"), ("a2", "a", "64"), ("b1", "b", "many")] {
        harness
            .add(TestNode::new(name).label("host", name).label("zone", zone).label("cores", cores));
    }
    harness.add(TestNode::new("bare"));
    harness
}

fn pod() -> TestPod {
    TestPod::new("p")
}

fn web(name: &str) -> TestPod {
    TestPod::new(name).label(WEB.0, WEB.1)
}

fn passing(harness: &Harness<Predicates>, pod: TestPod) -> String {
    harness.add(pod).passing("p").join(" ")
}

fn requirement(key: &str, operator: Operator, values: &[&str]) -> Requirement {
    Requirement {
        key: key.into(),
        operator,
        values: values.iter().map(|&value| value.into()).collect(),
    }
}

fn term(key: &str, operator: Operator, values: &[&str]) -> NodeTerm {
    NodeTerm { labels: vec![requirement(key, operator, values)], fields: Vec::new() }
}

fn resolvable(text: &'static str) -> Verdict {
    Err(Reason::resolvable(text))
}

#[test]
fn flags_turn_checks_off_and_others_get_notes() {
    let all = [
        "cordon",
        "node affinity",
        "taints",
        "ports",
        "topology spread",
        "pod affinity",
        "volumes",
        "volume use",
    ];
    assert_eq!(zones().checks(), all);
    let harness = Harness::<Predicates>::new(
        r#"{"predicate.PodAffinityEnable": "false", "predicate.NodePortsEnable": true,
            "volumebinding.shape": [{"utilization": 0, "score": 10}]}"#,
    );
    assert_eq!(harness.checks(), [&all[..5], &all[6..]].concat());
    assert_eq!(
        harness.notes(),
        ["`volumebinding.shape` has no effect: nodes are not scored by their storage"]
    );
    assert!(
        Harness::<Predicates>::refusal_of(r#"{"predicate.CacheEnable": 3}"#)
            .contains("`predicate.CacheEnable`")
    );
}

#[test]
fn a_check_that_does_not_apply_touches_no_column() {
    let harness = zones();
    harness.add(pod().tolerate("", None, None));
    for check in ["cordon", "node affinity", "ports", "topology spread", "pod affinity"] {
        assert!(harness.check(check, "p").same, "{check}");
        assert!(!harness.reads().iter().any(|import| import.starts_with("nodes.")), "{check}");
    }
}

#[test]
fn a_cordon_yields_only_to_its_toleration() {
    let harness = zones();
    harness.add(TestNode::new("bare").cordoned());
    assert_eq!(harness.add(pod()).verdicts("p")[3], Err("node(s) were unschedulable".into()));
    let tolerant =
        pod().tolerate("node.kubernetes.io/unschedulable", None, Some(TaintEffect::NoSchedule));
    assert_eq!(passing(&harness, tolerant), "a1 a2 b1 bare");
}

#[test]
fn each_operator_treats_a_missing_label_as_kubernetes_does() {
    let cases = [
        (term("zone", Operator::In, &["b", "c"]), "b1"),
        (term("zone", Operator::NotIn, &["a"]), "b1 bare"),
        (term("zone", Operator::Exists, &[]), "a1 a2 b1"),
        (term("zone", Operator::DoesNotExist, &[]), "bare"),
        (term("unheard-of", Operator::NotIn, &["a"]), "a1 a2 b1 bare"),
        (term("cores", Operator::Gt, &["8"]), "a2"),
        (term("cores", Operator::Lt, &["64"]), "a1"),
        (term("cores", Operator::Gt, &["few"]), ""),
        (NodeTerm { labels: Vec::new(), fields: Vec::new() }, ""),
        (
            NodeTerm {
                labels: Vec::new(),
                fields: vec![requirement("metadata.name", Operator::NotIn, &["a2"])],
            },
            "a1 b1 bare",
        ),
    ];
    for (term, expected) in cases {
        assert_eq!(passing(&zones(), pod().require_node(term.clone())), expected, "{term:?}");
    }
}

#[test]
fn any_term_will_do_but_the_selector_must_hold_too() {
    let harness = zones();
    let either = pod().require_node(term("cores", Operator::Gt, &["8"])).require_node(term(
        "zone",
        Operator::In,
        &["b"],
    ));
    assert_eq!(passing(&harness, either.clone()), "a2 b1");
    assert_eq!(passing(&harness, either.node_selector("zone", "a")), "a2");
    assert_eq!(
        harness.verdicts("p")[0],
        Err("node(s) didn't match Pod's node affinity/selector".into())
    );
}

#[test]
fn a_taint_is_named_and_needs_a_matching_toleration() {
    let harness = zones();
    harness.add(TestNode::new("a1").taint("gpu", "h100", TaintEffect::NoSchedule));
    harness.add(TestNode::new("a2").taint("gpu", "a100", TaintEffect::NoExecute));
    harness.add(TestNode::new("b1").taint("spot", "", TaintEffect::PreferNoSchedule));
    assert_eq!(passing(&harness, pod()), "b1 bare");
    assert_eq!(harness.verdicts("p")[0], Err("node(s) had untolerated taint {gpu: h100}".into()));
    assert_eq!(passing(&harness, pod().tolerate("gpu", Some("a100"), None)), "a2 b1 bare");
    assert_eq!(
        passing(&harness, pod().tolerate("gpu", None, Some(TaintEffect::NoSchedule))),
        "a1 b1 bare"
    );
    assert_eq!(passing(&harness, pod().tolerate("", None, None)), "a1 a2 b1 bare");
}

#[test]
fn ports_clash_on_equal_or_wildcard_addresses() {
    let harness = zones();
    harness.add(web("any").host_port("0.0.0.0", 80, Protocol::Tcp).on("a1"));
    harness.add(web("one").host_port("10.0.0.1", 80, Protocol::Tcp).on("a2"));
    harness.add(web("udp").host_port("0.0.0.0", 80, Protocol::Udp).on("b1"));
    let wanting = |address| passing(&harness, pod().host_port(address, 80, Protocol::Tcp));
    assert_eq!(["0.0.0.0", "10.0.0.1", "::"].map(wanting), ["b1 bare", "b1 bare", "a2 b1 bare"]);
    assert_eq!(
        harness.verdicts("p")[0],
        resolvable("node(s) didn't have free ports for the requested pod ports")
    );
}

#[test]
fn spread_keeps_the_skew_and_restates_its_basis_when_the_minimum_moves() {
    let harness = zones();
    let check = || harness.check("topology spread", "p");
    assert_eq!(passing(&harness, web("p").spread(TestSpread::new("zone", WEB))), "a1 a2 b1");
    let at_first = check().reach;
    assert!(matches!(at_first, Reach::Local(_)));

    harness.add(web("w1").on("a1"));
    let skewed = resolvable("node(s) didn't match pod topology spread constraints");
    let unlabelled =
        Err("node(s) didn't match pod topology spread constraints (missing required label)".into());
    assert_eq!(check().values, [skewed.clone(), skewed, Ok(()), unlabelled]);
    assert_eq!(check().reach, at_first);

    assert_eq!(harness.add(web("w2").on("b1")).passing("p"), ["a1", "a2", "b1"]);
    assert_ne!(check().reach, at_first);
}

#[test]
fn spread_counts_the_pod_only_if_it_matches_and_honours_min_domains() {
    let harness = zones();
    let spread = TestSpread::new("zone", WEB);
    assert_eq!(passing(harness.add(web("w1").on("a1")), pod().spread(spread.clone())), "a1 a2 b1");
    assert_eq!(
        passing(
            harness.add(web("w2").on("b1")),
            web("p").spread(TestSpread { min_domains: 3, ..spread })
        ),
        ""
    );
}

#[test]
fn spread_takes_domains_only_from_eligible_nodes() {
    let harness = zones();
    harness.add(web("w").on("a1"));
    let spread = TestSpread::new("zone", WEB);
    let in_a = || web("p").node_selector("zone", "a");
    assert_eq!(passing(&harness, in_a().spread(spread.clone())), "a1 a2");
    assert_eq!(
        passing(
            &harness,
            in_a().spread(TestSpread { honor_node_affinity: false, ..spread.clone() })
        ),
        ""
    );
    // The pod on a1 does not count, as that node is not selected.
    let not_a1 = web("p").require_node(term("host", Operator::NotIn, &["a1"]));
    assert_eq!(passing(&harness, not_a1.spread(spread.clone())), "a2 b1");

    harness.add(TestNode::new("b1").label("zone", "b").taint("down", "", TaintEffect::NoSchedule));
    assert_eq!(passing(&harness, web("p").spread(spread.clone())), "");
    assert_eq!(
        passing(&harness, web("p").spread(TestSpread { honor_taints: true, ..spread })),
        "a1 a2"
    );
}

#[test]
fn spread_leaves_out_a_node_that_lacks_another_constraints_key() {
    let harness = zones();
    harness.add(TestNode::new("b1").label("zone", "b")).add(web("w").on("a1"));
    let both = web("p").spread(TestSpread::new("zone", WEB)).spread(TestSpread::new("host", WEB));
    assert_eq!(passing(&harness, both), "a2");
}

#[test]
fn the_first_pod_of_a_group_goes_anywhere_and_the_rest_follow() {
    let harness = zones();
    let drawn = |pod: TestPod| pod.peer_term(TermKind::RequiredAffinity, 0, "zone", WEB);
    assert_eq!(passing(&harness, drawn(pod())), "", "it does not match its own term");
    assert_eq!(passing(&harness, drawn(web("p"))), "a1 a2 b1");
    let at_first = harness.check("pod affinity", "p").reach;
    assert_eq!(harness.add(web("outside").on("bare")).passing("p"), ["a1", "a2", "b1"]);

    let answer = harness.add(web("w").on("b1")).check("pod affinity", "p");
    let refused = || Err("node(s) didn't match pod affinity rules".into());
    assert_eq!(answer.values, [refused(), refused(), Ok(()), refused()]);
    assert_ne!(answer.reach, at_first);
}

#[test]
fn anti_affinity_holds_both_ways() {
    let shy = |pod: TestPod| pod.peer_term(TermKind::RequiredAntiAffinity, 0, "zone", WEB);
    let harness = zones();
    assert_eq!(
        passing(harness.add(web("w1").on("a1")).add(web("w2").on("bare")), shy(pod())),
        "b1 bare"
    );
    assert_eq!(
        harness.verdicts("p")[1],
        resolvable("node(s) didn't match pod anti-affinity rules")
    );

    let harness = zones();
    assert_eq!(passing(harness.add(shy(TestPod::new("hermit")).on("b1")), web("p")), "a1 a2 bare");
    assert_eq!(
        harness.verdicts("p")[2],
        resolvable("node(s) didn't satisfy existing pods anti-affinity rules")
    );
}

#[test]
fn moving_a_node_to_another_domain_changes_the_basis() {
    let harness = zones();
    harness.add(web("w").on("a1")).add(pod().peer_term(
        TermKind::RequiredAntiAffinity,
        0,
        "zone",
        WEB,
    ));
    let before = harness.check("pod affinity", "p").reach;
    assert_eq!(harness.add(TestNode::new("a1").label("zone", "b")).passing("p"), ["a2", "bare"]);
    assert_ne!(harness.check("pod affinity", "p").reach, before);
}
