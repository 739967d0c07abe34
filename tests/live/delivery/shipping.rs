//! The ways in, and the way out.

use std::fs;

use super::*;

#[test]
fn plain_kubectl_is_enough_and_the_conf_may_come_first() {
    Cluster::under_each_rbac(|cluster| {
        add_nodes(cluster);
        cluster.create(&conf_map(CONF_WITH_MINE));
        cluster.create_all(&gang("a", 2, 1));
        let scheduler = cluster.scheduler(&[]);
        scheduler.wait_for_log("there is no such plugin");
        assert!(cluster.placements().is_empty());

        let file =
            format!("--from-file=plugin.wasm={}", component("example-maintenance").display());
        cluster.kubectl(&["-n", SYSTEM, "create", "configmap", "mine", &file], "");
        cluster.kubectl(&["-n", SYSTEM, "label", "configmap", "mine", "scoria.sh/plugin=mine"], "");
        let status = cluster.wait_for_status("mine", "loaded", &[&short(&maintenance())]);
        assert!(cluster.wait_for_bound(2).values().all(|node| node == "n0"));
        wait_until("there is an Event", || {
            cluster.list("Event").iter().any(|event| {
                event["involvedObject"]["name"] == "mine" && event["message"] == *status
            })
        });
        cluster.assert_sound();
    });
}

#[test]
fn the_plugin_may_come_first_and_explain_uses_it() {
    let cluster = Cluster::take();
    cluster.create(&node("n1", 64).label(MAINTENANCE, "true"));
    assert_says(&cluster.push(&maintenance(), &[], 0), &["no scheduler has answered"]);
    let _scheduler = cluster.scheduler(&[]);
    cluster.wait_for_status("mine", "loaded", &["no tier of the conf names it"]);
    assert_eq!(next_node(&cluster), "n1");

    cluster.create(&conf_map(CONF_WITH_MINE));
    wait_until("the conf names it", || !cluster.plugin(&["list"], 0).contains("no tier"));
    cluster.create_all(&gang("a", 1, 1));
    cluster.wait_for_refusal("a-0", "under maintenance");
    let mut explain = scoria();
    explain.args(["explain", "a"]).env("KUBECONFIG", cluster.admin_kubeconfig());
    assert_says(&output_of(&mut explain, ""), &["under maintenance"]);
    cluster.assert_sound();
}

#[test]
fn a_version_that_needs_new_arguments_may_come_before_or_after_them() {
    let cluster = Cluster::take();
    let scheduler = start(&cluster, &[]);
    let needs_arguments = fs::read(component("misbehaving-guest")).unwrap();
    let arguments = "{name: mine, arguments: {family: order, deed: trap, jobs: none}}";
    cluster.push(&needs_arguments, &[], 2);
    replace(&cluster, &conf_map(&CONF_WITH_MINE.replace("{name: mine}", arguments)));
    cluster.wait_for_status("mine", "loaded", &[&short(&needs_arguments)]);
    assert_eq!(next_node(&cluster), "n1");

    replace(&cluster, &conf_map(CONF_WITH_MINE));
    wait_until("the conf is refused", || {
        scheduler.metrics().contains(&"scoria_conf_refused 1".into())
    });
    cluster.plugin(&["rollback", "mine"], 0);
    assert_eq!(next_node(&cluster), "n0");
    cluster.assert_sound();
}

#[test]
fn push_chunks_any_size_and_clears_what_rollback_cannot_need() {
    let cluster = Cluster::take();
    let scheduler = start(&cluster, &[]);
    let gang_calls = || {
        let samples = scheduler.metrics().into_iter();
        samples.filter(|line| line.contains("calls_total{plugin=\"gang\"")).collect::<Vec<_>>()
    };
    assert_eq!(next_node(&cluster), "n0");
    let mut noise = vec![0_u8; 2 << 20];
    rand::fill(&mut noise[..]);
    let large = padded(careless(), &noise);
    assert_says(&cluster.push(&large, &[], 0), &["loaded", &short(&large)]);
    assert!(gang_calls().iter().any(|line| !line.ends_with(" 0")), "gang was started again");
    assert_eq!(chunks(&cluster, &large).len(), 3);
    assert_eq!(next_node(&cluster), "n1");

    cluster.plugin(&["rollback", "mine"], 0);
    assert_eq!(next_node(&cluster), "n0");
    let third = padded(maintenance(), b"third");
    cluster.push(&third, &[], 0);
    assert_says(&cluster.plugin(&["list"], 0), &["mine", &short(&third), &short(&maintenance())]);
    assert_eq!([&large, &maintenance()].map(|wasm| chunks(&cluster, wasm).len()), [0, 1]);

    replace(&cluster, &with_bytes(cluster.get("ConfigMap", HEAD), "plugin.wasm", &careless()));
    cluster.wait_for_status("mine", "loaded", &[&short(&careless())]);
    assert_eq!(next_node(&cluster), "n1");
    cluster.assert_sound();
}

#[test]
fn a_removed_guard_stays_until_the_conf_lets_it_go_even_across_a_restart() {
    let cluster = Cluster::take();
    let mut scheduler = start(&cluster, &[]);
    assert_says(&cluster.plugin(&["remove", "mine"], 0), &["stays in force"]);
    scheduler.wait_for_log("no longer supplied");
    cluster.create_all(&gang("wide", 2, 64));
    cluster.wait_for_refusal("wide-0", "under maintenance");

    scheduler.kill();
    let _scheduler = cluster.scheduler(&[]);
    assert_eq!(next_node(&cluster), "n0");
    cluster.delete("Pod", cluster.placements().keys().next().unwrap());
    assert!(cluster.placements().is_empty());

    replace(&cluster, &conf_map(&CONF_WITH_MINE.replace(", {name: mine}", "")));
    cluster.assert_settled();
    wait_until("nothing of it is left", || {
        cluster.list("ConfigMap").iter().all(|map| !map.name().contains("mine"))
    });
    assert_says(&cluster.plugin(&["remove", "mine"], 2), &["no ConfigMap supplies it"]);
}

#[test]
fn a_plugin_that_is_removed_while_no_scheduler_runs_leaves_nothing() {
    let cluster = Cluster::take();
    start(&cluster, &[]).kill();
    cluster.plugin(&["remove", "mine"], 0);
    replace(&cluster, &conf_map(&CONF_WITH_MINE.replace(", {name: mine}", "")));
    let is_kept = || cluster.list("ConfigMap").iter().any(|map| map.name().contains("mine"));
    assert!(is_kept());
    let scheduler = cluster.scheduler(&[]);
    wait_until("nothing of it is left", || !is_kept());
    scheduler.wait_for_log("nothing is left of it");
    assert_says(&cluster.push(&maintenance(), &[], 0), &["loaded"]);
}

#[test]
fn an_override_of_a_stock_plugin_decides_from_the_first_pod_and_gives_way_when_deleted() {
    let cluster = Cluster::take();
    cluster.create(&node("n1", 64).label(MAINTENANCE, "true"));
    cluster.create(&with_bytes(plugin_map("predicates"), "plugin.wasm", &maintenance()));
    cluster.create_all(&gang("a", 1, 1));
    let _scheduler = cluster.scheduler(&[]);
    cluster.wait_for_refusal("a-0", "under maintenance");
    cluster.delete("ConfigMap", "volcano-system/predicates");
    cluster.assert_settled();
}

#[test]
fn a_folder_is_watched() {
    let cluster = Cluster::take();
    add_nodes(&cluster);
    cluster.create(&conf_map(CONF_WITH_MINE));
    let folder = cluster.new_path("plugins");
    fs::create_dir(&folder).unwrap();
    let write = |wasm: &[u8]| fs::write(folder.join("mine.wasm"), wasm).unwrap();
    write(&maintenance());
    let scheduler = cluster.scheduler(&["--plugins-dir", folder.to_str().unwrap()]);
    assert_eq!(next_node(&cluster), "n0");

    write(&careless());
    scheduler.wait_for_log(&format!("loaded sha256:{}", short(&careless())));
    assert_eq!(next_node(&cluster), "n1");
    write(b"half a file");
    scheduler.wait_for_log("rejected: plugin \"mine\": it is not WebAssembly");
    assert_eq!(next_node(&cluster), "n1");
    cluster.assert_sound();
}

#[test]
fn the_commands_refuse_bad_input_before_they_write() {
    let cluster = Cluster::take();
    assert_says(&cluster.push(b"text", &[], 2), &["pushed.wasm", "not WebAssembly"]);
    for (arguments, word) in [
        (&["push", "mine", "absent.wasm"][..], "absent.wasm"),
        (&["push", "my plugin", "absent.wasm"], "letters"),
        (&["push", "mine", "oci://127.0.0.1:1/mine:latest"], "by digest"),
        (&["promote", "mine"], "no such plugin"),
        (&["rollback", "mine"], "no such plugin"),
    ] {
        assert_says(&cluster.plugin(arguments, 2), &[word]);
    }
    assert!(cluster.list("ConfigMap").iter().all(|map| !map.name().contains("mine")));
}
