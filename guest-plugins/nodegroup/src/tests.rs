use scoria_sdk::testing::{Harness, TestJob, TestNode, TestPod, TestQueue};

use super::*;

/// Each list is a string of groups of one letter.
fn affinity(lists: [&str; 4]) -> GroupAffinity {
    let [required, preferred, required_anti, preferred_anti] =
        lists.map(|list| list.chars().map(String::from).collect());
    GroupAffinity { required, preferred, required_anti, preferred_anti }
}

/// A node in each of the groups `a` to `d` and one in none, and the pod `p` of 2 cpu in the queue `q`.
fn cluster(
    arguments: &str,
    hierarchy: bool,
    spec: impl Fn(TestQueue) -> TestQueue,
) -> Harness<NodeGroups> {
    let harness = Harness::configure(arguments, hierarchy).unwrap();
    for group in ["a", "b", "c", "d"] {
        harness.add(TestNode::new(group).label(GROUP_LABEL, group));
    }
    harness
        .add(TestNode::new("none"))
        .add(spec(TestQueue::new("q")))
        .add(TestJob::new("p").queue("q"));
    harness.add(TestPod::new("p").request("cpu", 2000.0));
    harness
}

#[test]
fn a_queue_keeps_to_the_groups_that_it_names() {
    let spec = |queue: TestQueue| queue.group_affinity(affinity(["ab", "ca", "b", "d"]));
    let harness = cluster("{}", false, spec);
    assert_eq!(harness.passing("p"), ["a", "c", "d"]);
    let scores =
        |harness: &Harness<_>| harness.term_among("affinity", "p", &["a", "c", "d"]).values;
    assert_eq!(scores(&harness), [150.0, 50.0, -1.0]);
    assert_eq!(
        scores(&cluster(r#"{"enablePreferredOrder": true}"#, false, spec)),
        [125.0, 50.0, -1.0]
    );
}

#[test]
fn a_queue_without_affinity_gets_unlabelled_nodes_only_if_not_strict() {
    assert!(cluster("{}", false, |queue| queue).passing("p").is_empty());
    assert_eq!(cluster(r#"{"strict": false}"#, false, |queue| queue).passing("p"), ["none"]);
}

#[test]
fn affinity_is_inherited_with_hierarchy_and_a_cycle_ends_the_search() {
    let passing = |hierarchy, team: TestQueue| {
        cluster("{}", hierarchy, |queue| queue.parent("team")).add(team).passing("p")
    };
    let team = || TestQueue::new("team").group_affinity(affinity(["b", "", "", ""]));
    assert_eq!(passing(true, team()), ["b"]);
    assert!(
        passing(false, team()).is_empty()
            && passing(true, TestQueue::new("team").parent("q")).is_empty()
    );
}

#[test]
fn a_group_is_closed_at_its_limit() {
    let harness = cluster("{}", false, |queue| {
        queue.group_affinity(affinity(["ab", "", "", ""])).group_limit("a", "cpu", 5000.0)
    });
    let running = |cpu| TestPod::new("old").job("p").request("cpu", cpu).on("a");
    assert_eq!(harness.add(running(3000.0)).passing("p"), ["a", "b"]);
    assert_eq!(harness.add(running(3001.0)).passing("p"), ["b"]);
}
