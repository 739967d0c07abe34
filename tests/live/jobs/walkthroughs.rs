//! The steps of Volcano's guides to the predicates and priority plugins, with kubectl.

use super::*;

fn apply(cluster: &Cluster, manifest: &Value) {
    cluster.kubectl(&["apply", "-f", "-"], &manifest.to_string());
}

#[test]
fn a_pod_says_which_selector_no_node_matches_until_one_is_labelled() {
    let cluster = cluster();
    let _scheduler = cluster.scheduler(CONTROLLERS);
    let conf = "actions: enqueue, allocate, backfill\ntiers: [{plugins: [{name: priority}, {name: predicates}, {name: gang}]}]";
    apply(&cluster, &conf_map(conf));
    apply(
        &cluster,
        &job("picky", 1).set("/spec/tasks/0/template/spec/nodeSelector/accelerator", "v100"),
    );
    let described = wait_for("the pod has an Event", || {
        let text = cluster.kubectl(&["describe", "pod", "-l", "volcano.sh/job-name=picky"], "");
        text.lines().find(|line| line.contains("FailedScheduling")).map(String::from)
    });
    assert!(
        ["volcano", "0/1 nodes", "selector"].iter().all(|word| described.contains(word)),
        "{described}"
    );
    cluster.kubectl(&["label", "nodes", "n0", "accelerator=v100"], "");
    assert_eq!(cluster.wait_for_node("picky-w-0"), "n0");
    cluster.assert_sound();
}

#[test]
fn the_job_of_higher_priority_gets_the_room_that_comes_free() {
    let cluster = cluster();
    cluster.create(&foreign_pod("filler", "n0", 63));
    let (_scheduler, kubelet) = (cluster.scheduler(CONTROLLERS), cluster.kubelet());
    apply(
        &cluster,
        &conf_map(
            "actions: enqueue, allocate\ntiers: [{plugins: [{name: priority}, {name: gang}]}]",
        ),
    );
    for (class, value) in [("low", 1000), ("high", 1_000_000)] {
        apply(&cluster, &object("PriorityClass", class).set("/value", value));
    }
    apply(&cluster, &job("first", 1));
    cluster.wait_for_phase("first", "Running");
    for class in ["low", "high"] {
        apply(&cluster, &job(class, 1).set("/spec/priorityClassName", class));
        cluster.wait_for_object("Pod", &format!("{class}-w-0"), |pod| {
            pod.condition("PodScheduled").is_some()
        });
    }
    kubelet.finish("first-w-0", 0);
    cluster.wait_for_phase("high", "Running");
    assert_eq!(cluster.get("Pod", "high-w-0")["spec"]["priority"], 1_000_000);
    assert_eq!(cluster.get("Pod", "low-w-0").node(), None);
    cluster.assert_sound();
}

#[test]
fn a_lesser_job_cannot_take_the_room_while_a_greater_ones_pods_are_on_their_way() {
    let cluster = cluster();
    cluster.create(&conf_map(
        "actions: allocate\ntiers: [{plugins: [{name: priority}, {name: gang}]}]",
    ));
    cluster.create_all(&[
        foreign_pod("filler", "n0", 63),
        object("PriorityClass", "high").set("/value", 9),
    ]);
    cluster.create_all(&[job("a", 1), job("z", 1).set("/spec/priorityClassName", "high")]);
    let proxy = cluster.proxy();
    let delay = Fault::Delay(std::time::Duration::from_millis(500));
    proxy.inject(move |call| (call.body["metadata"]["name"] == "z-w-0").then_some(delay));
    let _scheduler = cluster.scheduler_behind(&proxy, CONTROLLERS);
    assert_eq!(Vec::from_iter(cluster.wait_for_bound(2).into_keys()), ["filler", "z-w-0"]);
}
