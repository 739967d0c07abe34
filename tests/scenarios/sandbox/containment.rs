//! A plugin that fails, hogs or answers nonsense costs only the job that provoked it.

use super::*;
use crate::support::{scoria, stream};

/// Does `deed` in each family, and at start-up.
#[track_caller]
fn assert_contained_everywhere(deed: &str, cause: &str) {
    FAMILIES.iter().for_each(|family| assert_contained(&provoke(family, deed, ""), family, cause));
    assert_refused_at_start(deed, cause);
}

#[track_caller]
fn assert_refused_at_start(deed: &str, cause: &str) {
    let error = run(&[misbehaving("lifecycle", deed, "")]).expect_err("the conf is refused");
    assert_mentions(&error.to_string(), &["mine", cause]);
}

#[test]
fn unprovoked_the_guest_sends_each_pod_to_the_last_free_node() {
    let report = run(&two_jobs(misbehaving("filter", "trap", "jobs: nobody"))).unwrap();
    let nodes = ["bad", "good"].map(|job| pod_of(&report, job).node.as_deref());
    assert_eq!((nodes, report.faults.len()), ([Some("n3"), Some("n2")], 0));
}

#[test]
fn a_trap() {
    assert_contained_everywhere("trap", "unreachable");
}

#[test]
fn a_panic_shows_its_message_and_its_place() {
    assert_contained_everywhere("panic", "the price list is empty");
    assert_mentions(&provoke("filter", "panic", "").faults[0].message, &["src/deeds.rs:"]);
}

#[test]
fn an_exit() {
    assert_contained_everywhere("exit", "exit status 1");
}

#[test]
fn an_endless_loop() {
    assert_contained_everywhere("loop", "deadline exceeded");
}

#[test]
fn time_spent_in_imports_counts_too() {
    assert_contained(&provoke("score", "loop-on-imports", ""), "score", "deadline exceeded");
}

#[test]
fn deep_recursion() {
    assert_contained_everywhere("recurse", "call stack exhausted");
}

#[test]
fn a_memory_hog() {
    assert_contained_everywhere("hoard", "memory limit exceeded: 256 MiB");
}

#[test]
fn an_id_that_names_nothing() {
    for family in FAMILIES {
        assert_contained(&provoke(family, "unknown-id", ""), family, "there is no pod 4294967295");
    }
    assert_refused_at_start("unknown-id", "it read the cluster while it was being configured");
}

#[test]
fn the_host_keeps_no_long_key_for_a_plugin() {
    for family in FAMILIES {
        assert_contained(&provoke(family, "long-key", ""), family, "a name of 500000 bytes");
    }
}

#[test]
fn a_fresh_instance_gets_no_fresh_allowance_of_resource_names() {
    let report = run(&two_jobs(misbehaving("admit", "name-resources", ""))).unwrap();
    assert_mentions(&report.faults[0].message, &["unreachable"]);
    assert_mentions(&report.faults[1].message, &["it names too many resources"]);
}

#[test]
fn a_huge_answer() {
    assert_contained_everywhere("huge", "too much data");
}

#[test]
fn malformed_answers() {
    for (family, deed, cause) in [
        ("order", "wrong-length", " keys for "),
        ("order", "out-of-range", "a key has more than 32 numbers"),
        ("order", "nan", "a key holds NaN"),
        ("admit", "out-of-range", "cannot be answered with last-resort"),
        ("gang", "wrong-length", "needs for 7 of 1 roles"),
        ("filter", "wrong-length", " verdicts for "),
        ("filter", "out-of-range", "verdict 2 names no reason"),
        ("score", "wrong-length", " values for "),
        ("score", "out-of-range", "beyond ±1e18"),
        ("evict", "wrong-length", " stances for "),
        ("score", "nan", "a score is NaN"),
    ] {
        assert_contained(&provoke(family, deed, ""), family, cause);
    }
    assert_refused_at_start("wrong-length", "more than 32 checks or terms");
    assert_refused_at_start("out-of-range", "has weight 10000000000");
    assert_refused_at_start("nan", "has weight NaN");
}

#[test]
fn a_need_for_billions_of_pods_only_holds_the_job() {
    let report = provoke("gang", "out-of-range", "");
    let held = pod_of(&report, "bad").cause.as_ref().expect("a cause");
    assert_eq!((held.reason.as_str(), held.plugin.as_deref()), ("NotEnoughTasks", Some("mine")));
    assert!(pod_of(&report, "good").node.is_some());
}

#[test]
fn a_plugins_text_is_cut_and_cannot_drive_the_terminal() {
    let refused = run(&[misbehaving("lifecycle", "shout", "")]).expect_err("the conf is refused");
    let mut texts = vec![refused.message];
    for family in ["admit", "filter"] {
        let report = provoke(family, "shout", "");
        let held = pod_of(&report, "bad").cause.as_ref().expect("a cause");
        assert!(held.reason.len() <= 128 && held.reason.chars().all(|c| c.is_ascii_alphanumeric()));
        texts.extend([held.message.clone(), held.advice.clone()]);
    }
    for text in texts {
        assert!(
            text.contains("LOUD") && text.len() <= 1024 && !text.contains(char::is_control),
            "{text:?}"
        );
    }
}

#[test]
fn a_log_flood_is_capped() {
    let mut documents = two_jobs(misbehaving("admit", "flood", ""));
    documents.push(Pod::new("many", 1).times(40));
    let flag = plugin_flag("mine", PACKAGES[0]);
    let outcome =
        scoria(&["simulate", "in.yaml", "--plugin", &flag], &[("in.yaml", &stream(&documents))]);
    assert_mentions(&outcome.stderr, &["flood", "mine", "prints too much"]);
    assert!(outcome.stderr.len() < 70 << 10 && !outcome.stderr.contains('\x1b'));
    assert!(!outcome.success().contains("flood"));
    for family in FAMILIES {
        let report = provoke(family, "flood", "");
        assert!(pod_of(&report, "bad").node.is_some() && report.faults.is_empty(), "{family}");
    }
}

#[test]
fn a_fault_in_the_middle_of_a_gang_undoes_the_gang() {
    let mut documents = two_jobs(misbehaving("filter", "trap-once-placed", "jobs: bad"));
    documents.extend([
        group_of("bad", 2, 1, 0, "minMember: 2"),
        group_of("good", 3, 1, 0, "minMember: 3"),
    ]);
    let report = run(&documents).unwrap();
    let bound: Vec<_> =
        report.pods.iter().filter(|pod| pod.node.is_some()).map(|pod| &pod.name).collect();
    assert_eq!(bound, ["good-w-0", "good-w-1", "good-w-2"]);
    assert_mentions(&report.faults[0].message, &["unreachable"]);
}

#[test]
fn a_guard_that_always_fails_lets_nothing_through() {
    for family in ["admit", "gang", "filter"] {
        let mut documents = two_jobs(misbehaving(family, "trap", ""));
        documents.push(Pod::new("best-effort", 0).yaml());
        assert_eq!(run(&documents).unwrap().placed, 0, "{family}");
    }
}

#[test]
fn many_slow_faults_delay_a_sound_job_but_do_not_stop_it() {
    let mut documents = two_jobs(misbehaving("admit", "loop", "jobs: bad"));
    documents.extend((0..9).map(|index| group_of(&format!("bad{index}"), 1, 1, 0, "")));
    let report = run(&documents).unwrap();
    assert_eq!((pod_of(&report, "good").node.as_deref(), report.placed), (Some("n3"), 1));
}

#[test]
fn the_checking_mode_exposes_a_false_claim_of_local_reach() {
    let placed = |deed| {
        let mut documents = vec![misbehaving("filter", deed, ""), group_of("g", 3, 1, 0, "")];
        documents.extend(["n1", "n2", "n3"].map(|name| node(name, 1, "")));
        [false, true]
            .map(|checking| in_process::run(&documents, &LIBRARY, checking).unwrap().placed)
    };
    assert_eq!(placed("cap-with-true-reach"), [2, 2]);
    assert_eq!(placed("cap-with-false-reach"), [3, 2]);
}

#[test]
fn the_command_completes_and_lists_the_fault() {
    let flag = plugin_flag("mine", PACKAGES[0]);
    let documents = two_jobs(misbehaving("filter", "loop", "jobs: bad"));
    let report = crate::support::simulate_with(&documents, &["--plugin", &flag]);
    let [fault] = report.list("faults") else { panic!("not one fault: {}", report.0) };
    assert_eq!([&fault["plugin"], &fault["hook"]], ["mine", "filter"]);
    assert_mentions(crate::support::message(fault), &["deadline exceeded"]);
    assert_eq!(report.bound(["bad", "good"]), [0, 1]);
}
