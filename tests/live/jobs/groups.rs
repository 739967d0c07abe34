//! The PodGroups of plain pods, and the state of Queues.

use super::*;

fn plain(name: &str) -> Value {
    pod(name, "", 1).set("/metadata/annotations", json!({}))
}

#[test]
fn plain_pods_get_a_group_for_each_controller_that_goes_with_their_last() {
    let cluster = cluster();
    let labels = json!({"app": "web"});
    let template = json!({"metadata": {"labels": labels}, "spec": plain("p")["spec"]});
    let set = object("ReplicaSet", "web")
        .set("/spec", json!({"selector": {"matchLabels": labels}, "template": template}));
    let set = cluster.create(&set.annotate("scheduling.volcano.sh/group-min-member", "2"));
    let owner = json!([{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "uid": uid(&set), "controller": true}]);
    let member = |name| plain(name).set("/metadata/ownerReferences", owner.clone());
    let stranger = cluster.create(&plain("stranger").set("/spec/schedulerName", "another"));
    let lone = cluster.create(&plain("lone").annotate("scheduling.volcano.sh/queue-name", "q"));
    cluster.create_all(&[object("Queue", "q"), member("web-a"), group("podgroup-by-hand", 1)]);
    let _scheduler = cluster.scheduler(CONTROLLERS);

    cluster.wait_for_node("lone");
    let own = cluster.get("PodGroup", &format!("podgroup-{}", uid(&lone)));
    assert_eq!(
        [&own["spec"]["queue"], &own["metadata"]["ownerReferences"][0]["name"]],
        ["q", "lone"]
    );
    let shared = format!("podgroup-{}", uid(&set));
    assert_eq!(cluster.wait_for_object("PodGroup", &shared, |_| true)["spec"]["minMember"], 2);
    assert_eq!(cluster.get("Pod", "web-a").node(), None);
    cluster.create(&member("web-b"));
    cluster.wait_for_bound(3);

    ["lone", "web-a", "web-b"].iter().for_each(|pod| cluster.delete("Pod", pod));
    wait_until("their groups have gone", || cluster.names("PodGroup") == ["podgroup-by-hand"]);
    assert_eq!(cluster.get("Pod", "stranger"), stranger);
    cluster.assert_sound();
}

#[test]
fn a_queue_counts_its_groups_and_closes_with_the_last() {
    let cluster = cluster();
    let team = cluster.create(&object("Queue", "team"));
    let leaf = cluster.create(&object("Queue", "leaf").set("/spec/parent", "team"));
    let shut = cluster.create(&object("Queue", "shut").set("/spec/parent", "team"));
    cluster.create(&job("j", 1).set("/spec/queue", "leaf"));
    let (_scheduler, kubelet) = (cluster.scheduler(CONTROLLERS), cluster.kubelet());
    let wait = |name, status: Value| {
        cluster.wait_for_object("Queue", name, |own| contains(&own["status"], &status))
    };
    wait("leaf", json!({"state": "Open", "running": 1, "allocated": {"cpu": "1"}}));

    cluster.create(&command("close-1", "CloseQueue", &shut));
    cluster.create(&command("close-2", "CloseQueue", &team));
    wait("team", json!({"state": "Closed"}));
    wait("leaf", json!({"state": "Closing"}));
    cluster.wait_for_phase("j", "Running");
    kubelet.finish("j-w-0", 0);
    wait("leaf", json!({"state": "Closed", "running": 0}));
    cluster.create(&job("next", 1).set("/spec/queue", "leaf"));
    cluster.wait_for_complaint("next", "spec.queue: the queue leaf is not open");

    cluster.create(&command("open-1", "OpenQueue", &leaf));
    let refusal = json!({"reason": "CommandRefused", "involvedObject": {"name": "leaf"},
                         "message": "it cannot be opened while team is closed"});
    wait_until("it is refused", || cluster.list("Event").iter().any(|own| contains(own, &refusal)));
    cluster.create(&command("open-2", "OpenQueue", &team));
    cluster.wait_for_phase("next", "Running");
    wait_until("the Commands have gone", || cluster.names("Command").is_empty());
    wait("shut", json!({"state": "Closed"}));
    let marks = &cluster.get("Queue", "leaf")["metadata"]["annotations"];
    assert_eq!(marks["volcano.sh/closed-by-parent"], "false");
    cluster.assert_sound();
}
