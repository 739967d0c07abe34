//! Needless evictions and starved jobs that operators have met in other batch schedulers.

use super::*;

#[test]
fn nothing_is_evicted_for_a_gang_that_would_still_not_fit() {
    let workloads = [
        workload("weak", 1, 1).class("low"),
        workload("strong", 1, 1).class("high"),
        workload("urgent", 2, 1).class("middle").at(10),
    ];
    in_both_forms(&[usual_conf("preempt"), cluster(&[1, 1])], &workloads, |report| {
        assert_eq!(
            (report.evicted(), report.running(["weak", "strong", "urgent"])),
            (vec![], [1, 1, 0])
        );
        assert_mentions(
            &report.story("urgent"),
            &["priority protects 1 pod(s), such as default/strong-w-0"],
        );
    });
}

#[test]
fn one_small_pod_costs_exactly_one_eviction() {
    let workloads = [
        workload("wide", 11, 1).minimum(1).class("low"),
        workload("urgent", 1, 1).class("high").at(10),
    ];
    in_both_forms(&[usual_conf("preempt"), cluster(&[11])], &workloads, |report| {
        assert_eq!((report.evicted().len(), report.running(["wide", "urgent"])), (1, [10, 1]));
        assert_eq!(report.bound_at(["urgent-w-0"]), [Some(40)]);
    });
}

#[test]
fn two_queues_settle_on_a_split_and_stay_there() {
    for plugin in ["{name: proportion}", "{name: capacity}"] {
        let share = "deserved: {cpu: 5}, capability: {cpu: 10}";
        let setting = [
            conf_with("reclaim", "", plugin),
            cluster(&[11]),
            queue("a", share),
            queue("b", share),
        ];
        let workloads = [
            workload("a", 5, 2).minimum(2).queue("a"),
            workload("b", 5, 2).minimum(2).queue("b").at(10),
        ];
        in_both_forms(&setting, &workloads, |report| {
            assert_eq!(
                (report.evicted().len(), report.running(["a", "b"])),
                (2, [3, 2]),
                "{plugin}"
            );
        });
    }
}

#[test]
fn freed_room_is_held_for_a_large_job() {
    // Each small job runs for 400 s, and one comes every 50 s: the node is never empty by itself.
    let small = (0..40)
        .map(|index| workload(&format!("small{index:02}"), 1, 1).at(50 * index).run_for(400));
    let workloads: Vec<_> = small.chain([workload("large", 1, 8).at(420).run_for(100)]).collect();
    // The hold begins at 720 s. The last small job before that started at 700 s.
    in_both_forms(
        &[conf_with("", "", "{name: proportion}, {name: reserve}"), cluster(&[8])],
        &workloads,
        |report| {
            assert_eq!((report.bound_at(["large-w-0"]), report.evicted()), ([Some(1100)], vec![]));
            assert_eq!(report.bound(["small"]), [40]);
        },
    );
    in_both_forms(&[usual_conf(""), cluster(&[8])], &workloads, |report| {
        assert_eq!(report.bound_at(["large-w-0"]), [Some(2350)]);
    });
}

/// A gang loses `lost` one-slot nodes at 100 s. An older single pod waits, and one node returns.
fn broken_gang(lost: usize, returns_at: u32) -> Report {
    let gone = |number| {
        Node::new(&format!("gone{number}"), 1).annotations("scoria.sh/remove-at: 100s").yaml()
    };
    let mut documents =
        vec![conf_with("", "", "{name: proportion}, {name: reserve}"), cluster(&[1])];
    documents.extend((0..lost).map(gone));
    documents.extend([
        Node::new("back", 1).annotations(&submit_at(returns_at)).yaml(),
        workload("gang", lost as u32 + 1, 1).yaml(Form::VolcanoJob),
        workload("single", 1, 1).at(50).yaml(Form::VolcanoJob),
    ]);
    simulate(&documents)
}

#[test]
fn a_gang_that_lost_a_member_gets_the_next_slot() {
    assert_eq!(broken_gang(1, 200).running(["gang", "single"]), [2, 0]);
}

#[test]
fn a_gang_that_cannot_be_completed_gives_up_its_claim() {
    let report = broken_gang(2, 200);
    assert_eq!((report.running(["gang"]), report.bound_at(["single-w-0"])), ([1], [Some(700)]));
}
