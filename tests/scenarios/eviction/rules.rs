//! What the planner keeps to, whatever the plugins say.

use super::*;

fn urgent(pods: u32, cpu: u32) -> Workload {
    workload("urgent", pods, cpu).class("high").at(100)
}

#[test]
fn the_lowest_priority_goes_even_if_that_takes_more_pods() {
    let workloads = [
        workload("middle", 1, 2).class("middle"),
        workload("a", 1, 1).class("low").at(1),
        workload("b", 1, 1).class("low").at(1),
        urgent(1, 2),
    ];
    in_both_forms(&[usual_conf("preempt"), cluster(&[2, 2])], &workloads, |report| {
        assert_eq!(report.evicted(), ["a-w-0", "b-w-0"]);
    });
}

#[test]
fn among_equals_the_fewest_go_and_then_the_youngest() {
    let low = |name, cpu, at| workload(name, 1, cpu).class("low").at(at);
    let workloads =
        [low("old", 2, 0), low("young", 2, 10), low("a", 1, 20), low("b", 1, 20), urgent(1, 2)];
    in_both_forms(&[usual_conf("preempt"), cluster(&[2, 2, 2])], &workloads, |report| {
        assert_eq!(report.evicted(), ["young-w-0"]);
    });
}

#[test]
fn a_gang_at_its_minimum_is_protected_or_goes_whole() {
    let workloads = [workload("gang", 3, 1).class("low"), urgent(1, 1)];
    in_both_forms(&[usual_conf("preempt"), cluster(&[3])], &workloads, |report| {
        assert_eq!(report.evicted(), Vec::<&str>::new());
        assert_mentions(&report.story("urgent"), &["gang protects 3 pod(s)", "minimum of 3"]);
    });
    for conf in [
        conf_with("preempt", "enablePreemptable: false", "{name: proportion}"),
        usual_conf("gangpreempt"),
    ] {
        in_both_forms(&[conf, cluster(&[3])], &workloads, |report| {
            assert_eq!((report.evicted().len(), report.running(["gang", "urgent"])), (3, [0, 1]));
        });
    }
}

#[test]
fn a_gang_action_can_be_told_to_take_no_whole_gang() {
    let text = "actions: allocate, gangpreempt\ntiers: [{plugins: [{name: priority}, {name: gang, enablePreemptable: false}]}]\n\
                configurations: [{name: gangpreempt, arguments: {allowWholeBundle: false}}]";
    in_both_forms(
        &[conf(text), cluster(&[3])],
        &[workload("gang", 3, 1).class("low"), urgent(1, 1)],
        |report| {
            assert_eq!(report.running(["gang", "urgent"]), [3, 0]);
        },
    );
}

#[test]
fn gangreclaim_takes_a_whole_gang_from_a_queue_above_its_share() {
    let setting =
        [usual_conf("reclaim, gangreclaim"), cluster(&[4]), queue("a", ""), queue("b", "")];
    let workloads = [workload("a", 4, 1).queue("a"), workload("b", 2, 1).queue("b").at(10)];
    in_both_forms(&setting, &workloads, |report| {
        assert_eq!((report.evicted().len(), report.running(["a", "b"])), (4, [0, 2]));
        assert_eq!(report.list("evictions")[0]["action"], "gangreclaim");
    });
}

#[test]
fn a_queue_that_is_not_reclaimable_keeps_what_it_has() {
    let setting =
        [usual_conf("reclaim"), cluster(&[4]), queue("a", "reclaimable: false"), queue("b", "")];
    let workloads =
        [workload("a", 4, 1).minimum(1).queue("a"), workload("b", 1, 1).queue("b").at(10)];
    in_both_forms(&setting, &workloads, |report| assert_eq!(report.running(["a", "b"]), [4, 0]));
}

#[test]
fn filters_run_again_without_the_victims() {
    let port = "hostPort: 80, containerPort: 80";
    let pod = |name, class| Pod::new(name, 1).spec(&format!("priorityClassName: {class}"));
    let listening = |pod: Pod| pod.container(&format!("ports: [{{{port}}}]"));
    let report = simulate(&[
        usual_conf("preempt"),
        cluster(&[8]),
        listening(pod("web", "low")).yaml(),
        pod("bystander", "low").submit_at(1).yaml(),
        listening(pod("urgent", "high")).submit_at(10).yaml(),
    ]);
    assert_eq!((report.evicted(), report.node_of("urgent")), (vec!["web"], Some("n1")));
}

#[test]
fn anti_affinity_is_cleared_across_a_whole_domain() {
    let zoned = |name| Node::new(name, 1).labels("zone: z").yaml();
    let repelled =
        urgent(1, 1).pod_fields(&required("podAntiAffinity", &term("noisy", "zone", "")));
    let workloads =
        [workload("noisy", 3, 1).minimum(1).class("low").labels("app: noisy"), repelled];
    let setting = [
        conf_with("gangpreempt", "", ""),
        cluster(&[]),
        zoned("a"),
        zoned("b"),
        zoned("c"),
        zoned("d"),
    ];
    in_both_forms(&setting, &workloads, |report| {
        assert_eq!((report.evicted().len(), report.running(["noisy", "urgent"])), (3, [0, 1]));
    });
}

#[test]
fn nothing_is_evicted_where_a_protected_pod_would_still_be_in_the_way() {
    let repelled =
        urgent(1, 1).pod_fields(&required("podAntiAffinity", &term("vital", HOSTNAME, "")));
    let workloads = [
        workload("vital", 1, 1).class("high").labels("app: vital"),
        workload("weak", 1, 1).class("low"),
        repelled,
    ];
    in_both_forms(&[usual_conf("preempt"), cluster(&[2])], &workloads, |report| {
        assert_eq!(report.running(["vital", "weak", "urgent"]), [1, 1, 0]);
        assert!(report.evicted().is_empty());
    });
}

#[test]
fn freed_room_waits_for_the_job_that_asked() {
    let victim = |name, grace| {
        workload(name, 1, 1)
            .class("low")
            .pod_fields(&format!("terminationGracePeriodSeconds: {grace}"))
    };
    let workloads = [
        victim("quick", 5),
        victim("slow", 60),
        urgent(2, 1),
        workload("thief", 1, 1).class("low").at(101),
    ];
    in_both_forms(&[conf_with("preempt", "", ""), cluster(&[1, 1, 0])], &workloads, |report| {
        assert_eq!(report.evicted(), ["quick-w-0", "slow-w-0"]);
        assert_eq!(
            (report.bound_at(["urgent-w-0", "urgent-w-1"]), report.bound(["thief"])),
            ([Some(160); 2], [0])
        );
    });
}

#[test]
fn a_job_that_waits_for_its_victims_names_them() {
    let documents = [
        usual_conf("preempt"),
        cluster(&[1]),
        workload("weak", 1, 1).class("low").yaml(Form::PodGroup),
        urgent(1, 1).yaml(Form::PodGroup),
    ];
    let report = simulate_with(&documents, &["--until", "110s"]);
    assert_eq!(report.reason("urgent-w-0"), "WaitingForVictims");
    assert_mentions(message(report.pod("urgent-w-0")), &["preempt evicts default/weak-w-0"]);
    let text = scoria(&["explain", "urgent", "input.yaml"], &[("input.yaml", &stream(&documents))])
        .success();
    assert_mentions(&text, &["preempt evicted default/weak-w-0 from n1 for default/urgent"]);
}

#[test]
fn a_nomination_in_the_input_keeps_its_room_and_evicts_nothing_more() {
    let running =
        |name, node| Pod::new(name, 1).spec(&format!("nodeName: {node}, priorityClassName: low"));
    let asker = Pod::new("urgent", 2).spec("priorityClassName: middle").yaml();
    let nominated =
        format!("{}, status: {{nominatedNodeName: n1}}}}", asker.strip_suffix('}').unwrap());
    let report = simulate(&[
        usual_conf("preempt"),
        cluster(&[2, 1]),
        running("leaving", "n1").metadata("deletionTimestamp: 2026-01-01T00:00:00Z").yaml(),
        running("other", "n2").yaml(),
        Pod::new("thief", 1).spec("priorityClassName: low").yaml(),
        nominated,
    ]);
    assert_eq!(
        (report.evicted(), report.bound_at(["urgent", "thief"])),
        (vec![], [Some(30), None])
    );
}

#[test]
fn a_class_that_never_preempts_evicts_nobody() {
    let polite = object(
        "scheduling.k8s.io/v1",
        "PriorityClass",
        "polite",
        "",
        "value: 9, preemptionPolicy: Never",
    );
    let workloads =
        [workload("weak", 1, 1).class("low"), workload("polite", 1, 1).class("polite").at(10)];
    in_both_forms(&[usual_conf("preempt"), cluster(&[1]), polite], &workloads, |report| {
        assert_eq!((report.evicted(), report.running(["weak"])), (vec![], [1]));
    });
}

#[test]
fn a_pod_that_is_marked_as_not_preemptable_stays() {
    let workloads = [
        workload("weak", 1, 1).class("low").annotations("volcano.sh/preemptable: 'false'"),
        urgent(1, 1),
    ];
    in_both_forms(&[usual_conf("preempt"), cluster(&[1])], &workloads, |report| {
        assert!(report.evicted().is_empty())
    });
}

#[test]
fn a_budget_counts_against_the_whole_plan_with_or_without_the_plugin() {
    let budget = object(
        "policy/v1",
        "PodDisruptionBudget",
        "web",
        "",
        "spec: {minAvailable: 3, selector: {matchLabels: {app: web}}}",
    );
    for plugin in ["", "{name: pdb}"] {
        for (cpu, evictions) in [(1, 1), (2, 0)] {
            let workloads =
                [workload("web", 4, 1).minimum(1).class("low").labels("app: web"), urgent(1, cpu)];
            in_both_forms(
                &[conf_with("preempt", "", plugin), cluster(&[4]), budget.clone()],
                &workloads,
                |report| {
                    assert_eq!(
                        (report.evicted().len(), report.running(["urgent"])),
                        (evictions, [evictions])
                    );
                    if evictions == 0 {
                        assert_mentions(&report.story("urgent"), &["PodDisruptionBudget web"]);
                    }
                },
            );
        }
    }
}

#[test]
fn a_cooldown_delays_an_eviction_until_it_is_over() {
    let workloads = [
        workload("weak", 1, 1).class("low").annotations("volcano.sh/cooldown-time: 10m"),
        urgent(1, 1),
    ];
    in_both_forms(
        &[conf_with("preempt", "", "{name: proportion}, {name: cdp}"), cluster(&[1])],
        &workloads,
        |report| {
            assert_eq!(report.list("evictions")[0]["at"], 600);
        },
    );
}

#[test]
fn preemption_frees_a_queues_capability_as_well_as_nodes() {
    let workloads = [
        workload("a", 1, 2).class("low").queue("q"),
        workload("b", 1, 2).class("middle").queue("q"),
        urgent(1, 2).queue("q"),
    ];
    in_both_forms(
        &[usual_conf("preempt"), cluster(&[8, 8]), queue("q", "capability: {cpu: 4}")],
        &workloads,
        |report| {
            assert_eq!((report.evicted(), report.running(["urgent"])), (vec!["a-w-0"], [1]));
        },
    );
}

#[test]
fn a_job_evicts_as_soon_as_a_protected_pod_has_ended() {
    let workloads = [
        workload("vital", 1, 1).class("high").run_for(1000),
        workload("weak", 1, 1).class("low"),
        workload("urgent", 1, 2).class("middle").at(10),
    ];
    in_both_forms(&[usual_conf("preempt"), cluster(&[2])], &workloads, |report| {
        assert_eq!(
            (report.evicted(), report.bound_at(["urgent-w-0"])),
            (vec!["weak-w-0"], [Some(1030)])
        );
    });
}

#[test]
fn askers_of_many_sizes_share_surveys_and_each_takes_only_what_it_needs() {
    // Forty sizes, from 1 to 40 cpus, are more than get a survey each. They come to half the cluster.
    let setting = [usual_conf("reclaim"), cluster(&[1640]), queue("a", ""), queue("b", "")];
    let askers = (1..=40).map(|cpu| workload(&format!("b{cpu}"), 1, cpu).queue("b").at(10));
    let hogs = (0..20).map(|index| workload(&format!("a{index}"), 1, 82).queue("a"));
    in_both_forms(&setting, &Vec::from_iter(hogs.chain(askers)), |report| {
        assert_eq!(report.evicted().len(), 10);
        let waiting = (1..=40).filter(|cpu| report.running([&format!("b{cpu}")]) == [0]);
        assert_eq!(Vec::from_iter(waiting), [0; 0]);
    });
}
