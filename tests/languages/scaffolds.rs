//! Every scaffold builds unchanged, and does the same.

use std::fs;

use scoria_scheduler::sandbox::Family;
use scoria_scheduler::workloads;

use crate::support::*;

const CONF: &str = "
actions: enqueue, allocate
tiers: [{plugins: [{name: scaffold}, {name: gang}, {name: predicates}]}]";

for_each_language!(
    it_refuses_a_node_under_maintenance,
    it_exports_only_its_families,
    its_answers_are_remembered
);
for_each_language!(it_places_as_rust_does: python, js, go, c);

fn it_refuses_a_node_under_maintenance(language: &str) {
    let desk = Desk::new();
    desk.scoria(&["plugin", "new", "scaffold", "--lang", language]).assert(0, &[]);
    let [conf, cluster] = ["scaffold/conf.yaml", "scaffold/cluster.yaml"]
        .map(|file| fs::read_to_string(desk.path(file)).unwrap());
    let report = Built::scaffold(language).simulate(&conf, &cluster);
    assert_eq!(placements(&report), ["first-worker-0 node-b 0"]);
    assert_mentions(&why(&report, "second"), &["1 node(s) were under maintenance"]);
}

fn it_exports_only_its_families(language: &str) {
    assert_eq!(Built::scaffold(language).exports(), ["filter", "lifecycle", "score"]);
}

fn with_churn(language: &str, conf: &str, checking: bool) -> Vec<String> {
    let scheduler = Built::scaffold(language).start(conf, checking).unwrap();
    placements(&finish(scheduler, workloads::read(workloads::churn()).unwrap()).into_report())
}

fn it_places_as_rust_does(language: &str) {
    let expected = with_churn("rust", CONF, true);
    assert_ne!(expected, with_churn("rust", &CONF.replace("{name: scaffold}, ", ""), false));
    assert_eq!(with_churn(language, CONF, false), expected);
}

/// The filter reads nothing of the pod, so all pods share one answer. The score is asked once
/// for each placement.
fn its_answers_are_remembered(language: &str) {
    let size = |index: u32| workloads::requests(100 + index, 64, 0);
    let jobs = (0..50).flat_map(|index| {
        workloads::job(&format!("job-{index}"), 2, &size(index), &serde_json::json!({}))
    });
    let input = workloads::read(workloads::nodes().take(20).chain(jobs)).unwrap();
    let conf = CONF.replace(", {name: predicates}", "");
    let simulation = finish(Built::scaffold(language).start(&conf, false).unwrap(), input);
    let plugin = &simulation.scheduler().policy().plugins()[0];
    let calls = [Family::Filter, Family::Score].map(|family| plugin.cost(family).calls);
    assert!(matches!(calls, [1..=2, 100..=102]), "{calls:?}");
}
