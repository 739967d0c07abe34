//! The verdicts of `predicates`, at the edges of Kubernetes' rules.

use crate::manifests::*;
use crate::support::*;

/// The nodes that would take `pod`. Each is tried in turn, by a copy that needs a resource which
/// only that node has.
#[track_caller]
fn passing(nodes: &[Node], others: &[String], pod: &Pod) -> String {
    passing_with("", nodes, others, pod)
}

#[track_caller]
fn passing_with(arguments: &str, nodes: &[Node], others: &[String], pod: &Pod) -> String {
    let mut documents = others.to_vec();
    documents.push(plugins(&format!("{{name: predicates, arguments: {{{arguments}}}}}")));
    let turns = || nodes.iter().zip((1..).step_by(2));
    for (node, at) in turns() {
        let pin = format!("example.com/{}: 1", node.name);
        documents.push(node.clone().allocatable(&pin).yaml());
        let copy = pod.clone().named(&format!("try-{}", node.name));
        documents.push(copy.requests(&pin).submit_at(at).run_for(1).yaml());
    }
    let report = simulate(&documents);
    let passed =
        turns().filter(|(node, at)| report.pod(&format!("try-{}", node.name))["boundAt"] == *at);
    passed.map(|(node, _)| node.name.as_str()).collect::<Vec<_>>().join(" ")
}

fn probe(spec: &str) -> Pod {
    Pod::new("probe", 1).spec(spec)
}

/// The nodes `n1`, `n2` and so on, with these labels.
fn labelled<const N: usize>(labels: [&str; N]) -> [Node; N] {
    std::array::from_fn(|at| Node::new(&format!("n{}", at + 1), 8).labels(labels[at]))
}

fn zones() -> [Node; 4] {
    labelled(["zone: a", "zone: a", "zone: b", ""])
}

fn peer(name: &str, app: &str, node: &str) -> Pod {
    Pod::resident(name, 1, node).labels(&format!("app: {app}"))
}

/// It leaves long after the last try.
fn terminating(pod: Pod) -> Pod {
    pod.metadata("deletionTimestamp: '2025-01-01T00:00:00Z'")
        .spec("terminationGracePeriodSeconds: 999")
}

fn node_terms(terms: &str) -> String {
    let required = format!("{REQUIRED}: {{nodeSelectorTerms: [{terms}]}}");
    format!("affinity: {{nodeAffinity: {{{required}}}}}")
}

fn on_cores(operator: &str, values: &str) -> String {
    format!("{{key: cores, operator: {operator}, values: [{values}]}}")
}

#[test]
fn node_affinity_operators() {
    let nodes = labelled(["cores: '8'", "cores: '16'", "cores: many", ""]);
    for (operator, values, expected) in [
        ("In", "'8', many", "n1 n3"),
        ("NotIn", "'8'", "n2 n3 n4"),
        ("Exists", "", "n1 n2 n3"),
        ("DoesNotExist", "", "n4"),
        ("Gt", "'8'", "n2"),
        ("Lt", "'16'", "n1"),
        ("Gt", "few", ""),
    ] {
        let term = format!("{{matchExpressions: [{}]}}", on_cores(operator, values));
        assert_eq!(passing(&nodes, &[], &probe(&node_terms(&term))), expected, "{term}");
    }
}

#[test]
fn node_terms_are_alternatives_and_their_parts_must_all_hold() {
    let nodes = labelled(["cores: '8', disk: ssd", "cores: '16', disk: ssd", "cores: '16'"]);
    let sixteen = format!("matchExpressions: [{}]", on_cores("In", "'16'"));
    let garbled = format!("matchExpressions: [{}]", on_cores("Gt", "few"));
    let name = |operator| {
        format!("matchFields: [{{key: metadata.name, operator: {operator}, values: [n2]}}]")
    };
    for (terms, selector, expected) in [
        ("{}".to_owned(), "", ""),
        (format!("{{}}, {{{garbled}}}, {{{sixteen}}}"), "", "n2 n3"),
        (format!("{{{}}}", name("In")), "", "n2"),
        (format!("{{{sixteen}, {}}}", name("NotIn")), "", "n3"),
        (format!("{{{sixteen}}}"), "nodeSelector: {disk: ssd}", "n2"),
    ] {
        assert_eq!(
            passing(&nodes, &[], &probe(&node_terms(&terms)).spec(selector)),
            expected,
            "{terms}"
        );
    }
}

#[test]
fn tolerations() {
    let effects = [("n1", "NoSchedule"), ("n2", "NoExecute"), ("n3", "PreferNoSchedule")];
    let nodes = effects.map(|(name, effect)| {
        Node::new(name, 8).spec(&format!("taints: [{{key: k, value: v, effect: {effect}}}]"))
    });
    for (toleration, expected) in [
        ("key: other, operator: Exists", "n3"),
        ("key: k, value: v", "n1 n2 n3"),
        ("key: k, value: w", "n3"),
        ("key: k", "n3"),
        ("key: k, operator: Exists, effect: NoSchedule", "n1 n3"),
        ("operator: Exists", "n1 n2 n3"),
        ("key: k, value: v, effect: NoExecute, tolerationSeconds: 0", "n2 n3"),
    ] {
        let pod = probe(&format!("tolerations: [{{{toleration}}}]"));
        assert_eq!(passing(&nodes, &[], &pod), expected, "{toleration}");
    }
}

#[test]
fn a_cordon_holds_unless_it_is_tolerated() {
    let nodes = [Node::new("n1", 8).spec("unschedulable: true")];
    let tolerating = |effect| {
        let key = "key: node.kubernetes.io/unschedulable, operator: Exists";
        passing(&nodes, &[], &probe(&format!("tolerations: [{{{key}, effect: {effect}}}]")))
    };
    assert_eq!([tolerating("NoSchedule"), tolerating("NoExecute")], ["n1", ""]);
}

#[test]
fn a_node_takes_no_more_pods_than_it_says() {
    let nodes = [("n1", 1), ("n2", 2)]
        .map(|(name, pods)| Node::offering(name, &format!("cpu: 8, pods: {pods}")));
    let others = [peer("a", "x", "n1").yaml(), peer("b", "x", "n2").yaml()];
    assert_eq!(passing(&nodes, &others, &probe("")), "n2");
}

#[test]
fn host_ports_clash_by_port_protocol_and_address() {
    let port = |fields: &str| format!("ports: [{{containerPort: 80, {fields}}}]");
    let init = |fields| {
        format!("initContainers: [{{name: s, image: i, {}, {fields}}}]", port("hostPort: 80"))
    };
    let others = [
        peer("any", "x", "n1").container(&port("hostPort: 80")),
        peer("one", "x", "n2").container(&port("hostPort: 80, hostIP: 10.0.0.1")),
        peer("udp", "x", "n3").container(&port("hostPort: 80, protocol: UDP")),
        peer("sidecar", "x", "n4").spec(&init("restartPolicy: Always")),
        peer("init", "x", "n5").spec(&init("")),
    ];
    let (nodes, others) = (labelled([""; 5]), others.map(|pod| pod.yaml()));
    for (fields, spec, expected) in [
        ("", "", "n1 n2 n3 n4 n5"),
        ("", "hostNetwork: true", "n3 n5"),
        ("hostPort: 80", "", "n3 n5"),
        ("hostPort: 81", "", "n1 n2 n3 n4 n5"),
        ("hostPort: 80, protocol: UDP", "", "n1 n2 n4 n5"),
        ("hostPort: 80, hostIP: 10.0.0.1", "", "n3 n5"),
        ("hostPort: 80, hostIP: '::'", "", "n2 n3 n5"),
    ] {
        assert_eq!(
            passing(&nodes, &others, &probe(spec).container(&port(fields))),
            expected,
            "{fields}"
        );
    }
}

#[test]
fn affinity_needs_a_peer_in_the_domain_unless_the_pod_is_the_first_of_its_kind() {
    let drawn = probe(&required("podAffinity", &term("db", "zone", "")));
    let db = |node| [peer("db", "db", node).yaml()];
    assert_eq!(passing(&zones(), &db("n1"), &drawn), "n1 n2");
    assert_eq!(passing(&zones(), &[], &drawn), "");
    let own_kind = drawn.labels("app: db");
    assert_eq!(passing(&zones(), &[], &own_kind), "n1 n2 n3");
    assert_eq!(passing(&zones(), &db("n4"), &own_kind), "n1 n2 n3");
    assert_eq!(passing(&zones(), &db("n3"), &own_kind), "n3");
}

#[test]
fn affinity_counts_only_pods_that_match_every_term() {
    let fast = "{labelSelector: {matchLabels: {tier: fast}}, topologyKey: zone}";
    let pod = probe(&required("podAffinity", &format!("{}, {fast}", term("db", "zone", ""))));
    let others = [
        peer("half", "db", "n1").yaml(),
        peer("other-half", "x", "n1").labels("tier: fast").yaml(),
        peer("both", "db", "n3").labels("tier: fast").yaml(),
    ];
    assert_eq!(passing(&zones(), &others, &pod), "n3");
}

#[test]
fn a_terms_selector_and_namespaces_decide_who_is_a_peer() {
    let others = [
        object("v1", "Namespace", "lab", "labels: {team: ml}", ""),
        peer("here", "db", "n1").yaml(),
        peer("there", "db", "n3").metadata("namespace: lab").yaml(),
    ];
    for (fields, expected) in [
        ("", ""),
        ("labelSelector: {}", "n1 n2"),
        ("labelSelector: {}, namespaces: [lab]", "n3"),
        ("labelSelector: {}, namespaceSelector: {}", "n1 n2 n3"),
        ("labelSelector: {}, namespaceSelector: {matchLabels: {team: ml}}", "n3"),
        (
            "labelSelector: {}, namespaces: [default], namespaceSelector: {matchLabels: {team: ml}}",
            "n1 n2 n3",
        ),
    ] {
        let pod = probe(&required("podAffinity", &format!("{{topologyKey: zone, {fields}}}")));
        assert_eq!(passing(&zones(), &others, &pod), expected, "{fields}");
    }
}

#[test]
fn anti_affinity_holds_both_ways_and_affinity_does_not() {
    let rule = |kind, app| required(kind, &term(app, "zone", ""));
    let db = peer("db", "db", "n1");
    assert_eq!(passing(&zones(), &[db.yaml()], &probe(&rule("podAntiAffinity", "db"))), "n3 n4");
    let web = probe("").labels("app: web");
    let carrying = |kind| [db.clone().spec(&rule(kind, "web")).yaml()];
    assert_eq!(passing(&zones(), &carrying("podAntiAffinity"), &web), "n3 n4");
    assert_eq!(passing(&zones(), &carrying("podAffinity"), &web), "n1 n2 n3 n4");
}

#[test]
fn label_keys_narrow_a_term_to_the_pods_own_values() {
    let others = [
        peer("a", "db", "n1").labels("run: one").yaml(),
        peer("b", "db", "n3").labels("run: two").yaml(),
    ];
    for (keys, expected) in
        [("matchLabelKeys: [run, absent]", "n3 n4"), ("mismatchLabelKeys: [run]", "n1 n2 n4")]
    {
        let pod = probe(&required("podAntiAffinity", &term("db", "zone", keys))).labels("run: one");
        assert_eq!(passing(&zones(), &others, &pod), expected, "{keys}");
    }
}

fn spreading(constraints: &str) -> Pod {
    probe(&format!("topologySpreadConstraints: [{constraints}]")).labels("app: web")
}

#[test]
fn terminating_pods_count_for_affinity_and_not_for_spread() {
    let leaving = [terminating(peer("old", "web", "n1")).yaml()];
    let rule = |kind| probe(&required(kind, &term("web", "zone", "")));
    assert_eq!(passing(&zones(), &leaving, &rule("podAffinity")), "n1 n2");
    assert_eq!(passing(&zones(), &leaving, &rule("podAntiAffinity")), "n3 n4");
    assert_eq!(passing(&zones(), &leaving, &spreading(&spread("web", "zone", ""))), "n1 n2 n3");
}

#[test]
fn spread_limits_the_skew_among_pods_of_one_namespace() {
    let by_zone = spreading(&spread("web", "zone", ""));
    let (in_a, in_b) = (peer("a", "web", "n1"), peer("b", "web", "n3"));
    assert_eq!(passing(&zones(), &[in_a.yaml()], &by_zone), "n3");
    assert_eq!(passing(&zones(), &[in_a.yaml(), in_b.yaml()], &by_zone), "n1 n2 n3");
    assert_eq!(
        passing(&zones(), &[in_a.clone().metadata("namespace: lab").yaml()], &by_zone),
        "n1 n2 n3"
    );

    let outsider = spreading(&spread("db", "zone", ""));
    assert_eq!(passing(&zones(), &[peer("db", "db", "n1").yaml()], &outsider), "n1 n2 n3");
    assert_eq!(passing(&zones(), &[peer("db", "db", "n1").times(2)], &outsider), "n3");

    let empty =
        "{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {}}";
    assert_eq!(passing(&zones(), &[in_a.times(3)], &spreading(empty)), "n1 n2 n3");
    let three_zones = spreading(&spread("web", "zone", "minDomains: 3"));
    assert_eq!(passing(&zones(), &[in_a.yaml(), in_b.yaml()], &three_zones), "");
}

#[test]
fn spread_policies_decide_which_nodes_supply_domains() {
    let in_a = [peer("a", "web", "n1").yaml()];
    let by_zone = |policy| spreading(&spread("web", "zone", policy));
    let only_a = |policy| by_zone(policy).spec("nodeSelector: {zone: a}");
    assert_eq!(passing(&zones(), &in_a, &only_a("")), "n1 n2");
    assert_eq!(passing(&zones(), &in_a, &only_a("nodeAffinityPolicy: Ignore")), "");

    let mut tainted = zones();
    tainted[2] = tainted[2].clone().spec("taints: [{key: k, effect: NoSchedule}]");
    assert_eq!(passing(&tainted, &in_a, &by_zone("")), "");
    assert_eq!(passing(&tainted, &in_a, &by_zone("nodeTaintsPolicy: Honor")), "n1 n2");

    let racked = labelled(["zone: a, rack: r", "zone: b"]);
    let both = spreading(&[spread("web", "zone", ""), spread("web", "rack", "")].join(", "));
    assert_eq!(passing(&racked, &in_a, &both), "n1");
}

#[test]
fn each_argument_turns_off_its_own_check() {
    let port = "ports: [{containerPort: 80, hostPort: 80}]";
    let web = [peer("web", "web", "n1").container(port).yaml()];
    let nodes =
        [Node::new("n1", 8), Node::new("n2", 8).spec("taints: [{key: k, effect: NoSchedule}]")];
    for (check, pod, on, off) in [
        ("NodeAffinity", probe("nodeSelector: {disk: ssd}"), "", "n1"),
        ("TaintToleration", probe(""), "n1", "n1 n2"),
        ("NodePorts", probe("").container(port), "", "n1"),
        ("PodAffinity", probe(&required("podAntiAffinity", &term("web", HOSTNAME, ""))), "", "n1"),
        ("PodTopologySpread", spreading(&spread("web", HOSTNAME, "")), "", "n1"),
    ] {
        let with =
            |value| passing_with(&format!("predicate.{check}Enable: {value}"), &nodes, &web, &pod);
        assert_eq!([with(true), with(false)], [on, off], "{check}");
    }
}
