//! The plugin `reserve`.

use super::*;

fn reserving() -> String {
    conf_with("", "", "{name: proportion}, {name: reserve}")
}

/// Two jobs fill a node of 4 cpus until 1,000 s and 2,000 s. From 300 s on it is held for `large`.
fn held_node(newcomer: Workload) -> [Workload; 4] {
    let until = |name, end| {
        workload(name, 1, 2).run_for(end).pod_fields(&format!("activeDeadlineSeconds: {end}"))
    };
    [
        until("first", 1000),
        until("second", 2000),
        workload("large", 1, 4).class("low").run_for(10).at(1),
        newcomer.at(500),
    ]
}

#[test]
fn an_equal_job_waits_behind_a_hold() {
    in_both_forms(
        &[reserving(), cluster(&[4])],
        &held_node(workload("small", 1, 1).class("low")),
        |report| {
            assert_eq!(report.bound_at(["large-w-0", "small-w-0"]), [Some(2000), Some(2010)]);
        },
    );
}

#[test]
fn a_job_of_higher_priority_may_use_held_room() {
    in_both_forms(
        &[reserving(), cluster(&[4])],
        &held_node(workload("small", 1, 1).class("high").run_for(1500)),
        |report| {
            assert_eq!(report.bound_at(["small-w-0", "large-w-0"]), [Some(1000), Some(2500)]);
        },
    );
}

#[test]
fn a_job_may_use_held_room_only_if_its_deadline_comes_in_time() {
    for (deadline, start) in [(900, 1000), (1100, 2010)] {
        let small = workload("small", 1, 1)
            .class("low")
            .run_for(deadline)
            .pod_fields(&format!("activeDeadlineSeconds: {deadline}"));
        in_both_forms(&[reserving(), cluster(&[4])], &held_node(small), |report| {
            assert_eq!(report.bound_at(["small-w-0", "large-w-0"]), [Some(start), Some(2000)]);
        });
    }
}

#[test]
fn a_waiting_job_is_told_for_whom_room_is_held() {
    let mut documents = vec![reserving(), cluster(&[4])];
    documents.extend(
        held_node(workload("small", 1, 1).class("low"))
            .map(|workload| workload.yaml(Form::PodGroup)),
    );
    let report = simulate_with(&documents, &["--until", "1500s"]);
    assert_mentions(&report.story("small"), &["reserve holds room for default/large on 1 node(s)"]);
    assert_mentions(&report.story("large"), &["reserve holds room for it"]);
}

#[test]
fn a_hold_that_gains_nothing_lapses_until_a_pod_ends() {
    let workloads = [
        workload("endless", 1, 2),
        workload("large", 1, 4).at(1),
        workload("small", 1, 1).at(400).run_for(100),
        workload("later", 1, 1).at(4100),
    ];
    // Held from 301 s for an hour, and again from 4,001 s, when `small` ends.
    in_both_forms(&[reserving(), cluster(&[4])], &workloads, |report| {
        assert_eq!(report.bound_at(["small-w-0", "later-w-0"]), [Some(3901), Some(7601)]);
    });
}

#[test]
fn no_hold_counts_on_a_daemon_ending() {
    let owner = "ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: agent, uid: u, controller: true}]";
    let setting =
        [reserving(), cluster(&[4]), Pod::resident("agent", 1, "n1").metadata(owner).yaml()];
    in_both_forms(
        &setting,
        &[workload("large", 1, 4), workload("small", 1, 1).at(400)],
        |report| {
            assert_eq!(report.bound_at(["small-w-0"]), [Some(400)]);
        },
    );
}

#[test]
fn a_hold_takes_only_the_nodes_of_one_placement() {
    let workloads = [
        workload("blocker", 2, 3).run_for(5000),
        workload("large", 1, 4).at(1),
        workload("small", 2, 1).minimum(1).at(400),
    ];
    in_both_forms(&[reserving(), cluster(&[4, 4])], &workloads, |report| {
        let mut starts = report.bound_at(["small-w-0", "small-w-1"]);
        starts.sort_unstable();
        assert_eq!(starts, [Some(400), Some(3901)]);
    });
}

#[test]
fn nothing_is_evicted_for_a_holder_by_a_job_that_may_not_use_its_room() {
    let spec = "value: 9, preemptionPolicy: Never";
    let polite = object("scheduling.k8s.io/v1", "PriorityClass", "polite", "", spec);
    let weak = ["a", "b", "c", "d"].map(|name| workload(name, 1, 1).class("low"));
    let later = [
        workload("holder", 1, 3).class("polite").at(1),
        workload("urgent", 1, 1).class("high").at(1200),
    ];
    let setting = [conf_with("preempt", "", "{name: reserve}"), cluster(&[4]), polite];
    in_both_forms(&setting, &[&weak[..], &later].concat(), |report| {
        assert_eq!((report.evicted().len(), report.running(["urgent", "holder"])), (1, [1, 0]));
    });
}
