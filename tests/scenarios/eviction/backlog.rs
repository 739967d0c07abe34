//! What is left out to keep a large backlog cheap must change no outcome.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use scoria_scheduler::sandbox::{Family, Library};
use scoria_scheduler::simulator::report::PodReport;

use super::*;
use crate::in_process;

#[test]
fn a_long_backlog_starts_as_if_every_job_were_tried_after_every_change() {
    for seed in crate::seeds::from_variable("SCORIA_SEEDS", 12) {
        let mut random = StdRng::seed_from_u64(seed);
        let shares = ["{name: drf}", "{name: drf}, {name: proportion}"][seed as usize % 2];
        let mut documents = vec![conf_with("", "", shares), cluster(&[4, 4, 6, 6, 8, 8])];
        for name in ["a", "b", "c"] {
            documents.push(object("scheduling.volcano.sh/v1beta1", "Queue", name, "", "spec: {}"));
        }
        documents.extend((0..60).map(|index| {
            let pods = random.random_range(1..=6);
            workload(&format!("j{index}"), pods, random.random_range(1..=4))
                .minimum(pods - random.random_range(0..=pods / 3))
                .class(["low", "low", "middle", "high"][random.random_range(0..4)])
                .queue(["a", "b", "c"][random.random_range(0..3)])
                .at(random.random_range(0..100))
                .run_for(random.random_range(10..100))
                .yaml(FORMS[index % 2])
                // With no minimum stated, a PodGroup waits for nodes, and not for admission.
                .replace("minResources", "unread")
        }));
        let [usual, checked] = [false, true].map(|checking| {
            let report = in_process::run(&documents, &Library::stock(), checking).unwrap();
            let bind = |pod: &PodReport| (pod.name.clone(), pod.node.clone(), pod.bind_order);
            Vec::from_iter(report.pods.iter().map(bind))
        });
        assert!(usual.len() > 100 && usual.iter().all(|(_, node, _)| node.is_some()));
        assert_eq!(usual, checked, "seed {seed}");
    }
}

#[test]
fn a_running_pod_that_loses_its_protection_is_offered_at_once() {
    let pod = |at, allowed: &str| {
        let mark = format!("volcano.sh/preemptable: '{allowed}'");
        Pod::new("old", 2).group("old").submit_at(at).annotations(&mark).spec("nodeName: n1").yaml()
    };
    let old = group("old", "", "minMember: 1, priorityClassName: low");
    let setting = [usual_conf("preempt"), cluster(&[2]), old, pod(0, "false"), pod(500, "true")];
    let urgent = workload("urgent", 1, 2).class("high").at(1).yaml(Form::PodGroup);
    let report = simulate(&[&setting[..], &[urgent.replace("minResources", "unread")]].concat());
    assert_eq!(report.bound_at(["urgent-w-0"]), [Some(530)]);
}

#[test]
fn a_running_job_whose_group_loses_its_protection_is_offered_at_once() {
    let old = |at, allowed: &str| {
        let marks = format!("{}, volcano.sh/preemptable: '{allowed}'", submit_at(at));
        group("old", &marks, "minMember: 1, priorityClassName: low")
    };
    let pod = Pod::new("old", 2).group("old").spec("nodeName: n1").yaml();
    let setting = [usual_conf("preempt"), cluster(&[2]), pod, old(0, "false"), old(500, "true")];
    let urgent = workload("urgent", 1, 2).class("high").at(1).yaml(Form::PodGroup);
    let report = simulate(&[&setting[..], &[urgent.replace("minResources", "unread")]].concat());
    assert_eq!(report.bound_at(["urgent-w-0"]), [Some(530)]);
}

/// How often plugins are asked about victims in a whole run.
fn judging_calls(setting: &[String], workloads: impl Iterator<Item = Workload>) -> u64 {
    let workloads = workloads.map(|workload| workload.yaml(Form::PodGroup));
    let documents = Vec::from_iter(setting.iter().cloned().chain(workloads));
    let run = in_process::finished(&documents, &Library::stock(), false, None).unwrap();
    let plugins = run.scheduler().policy().plugins();
    plugins.iter().map(|plugin| plugin.cost(Family::Evict).calls).sum()
}

#[test]
fn jobs_that_differ_only_in_size_share_one_survey_for_victims() {
    let calls = |waiting: u32| {
        let hopeless = (1..=waiting).map(|cpu| workload(&format!("w{cpu}"), 1, cpu).at(10));
        let workloads = hopeless.chain([workload("full", 1, 64).class("high")]);
        judging_calls(&[usual_conf("preempt"), cluster(&[64])], workloads)
    };
    assert!(calls(40) < calls(2) + 10, "{} calls, against {}", calls(40), calls(2));
}

#[test]
fn a_gang_that_cannot_go_whole_is_not_judged_again_on_each_of_its_nodes() {
    let limit = "spec: {maxUnavailable: 1, selector: {}}";
    let calls = |nodes: u32| {
        let budget = object("policy/v1", "PodDisruptionBudget", "all", "", limit);
        let setting = [conf_with("gangpreempt", "", ""), cluster(&vec![2; nodes as usize]), budget];
        let urgent = workload("urgent", 1, 2).class("high").at(10);
        judging_calls(&setting, [workload("wide", nodes, 2).class("low"), urgent].into_iter())
    };
    assert!(calls(40) > 0);
    assert_eq!(calls(80), calls(40));
}

#[test]
fn a_gang_that_grows_on_one_node_can_spare_a_pod_on_another() {
    let on = |node: &str| format!("nodeSelector: {{kubernetes.io/hostname: {node}}}");
    let member =
        |name, node, at| Pod::new(name, 2).group("old").submit_at(at).spec(&on(node)).yaml();
    let old = group("old", "", "minMember: 2, priorityClassName: low");
    let members = [member("a", "n1", 0), member("b", "n2", 0), member("c", "n3", 500)];
    let urgent = workload("urgent", 1, 2).class("high").at(1).pod_fields(&on("n1"));
    let setting =
        [conf_with("preempt", "", ""), cluster(&[2, 2, 2]), old, urgent.yaml(Form::PodGroup)];
    let report = simulate(&[&setting[..], &members].concat());
    assert_eq!((report.evicted(), report.bound_at(["urgent-w-0"])), (vec!["a"], [Some(590)]));
}

#[test]
fn among_hundreds_of_nodes_the_one_that_must_be_free_first_is_held() {
    let mut documents = vec![conf_with("", "", "{name: reserve}"), cluster(&[2; 400])];
    documents.extend((1..=400).map(|number| {
        let deadline = if number == 99 { 1000 } else { 9000 };
        let fields = format!("nodeName: n{number}, activeDeadlineSeconds: {deadline}");
        Pod::new(&format!("p{number}"), 2).spec(&fields).yaml()
    }));
    documents.push(workload("late", 1, 2).yaml(Form::PodGroup));
    let report = simulate_with(&documents, &["--until", "400s"]);
    assert_mentions(&report.story("late"), &["for it on 1 node(s) as they free up, such as n99"]);
}
