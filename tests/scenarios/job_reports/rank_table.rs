//! `hccl.json`, and the keys of a summary that go with it.

use super::*;

pub const CHIPS: &str = "huawei.com/Ascend910";

/// The node `n<number>`, with eight chips of this resource.
pub fn server(number: usize, resource: &str) -> Value {
    let chip = |chip: usize| {
        let level = |level, nets: &[&str]| {
            let info = nets.iter().map(|net| (*net, json!({"net_layer": level, "net_type": net})));
            json!({"level": level, "info": Value::from_iter(info)})
        };
        let mut facts = json!({"IP": format!("10.0.{number}.{chip}"), "SuperDeviceID": 100 + chip});
        if resource != CHIPS {
            facts["levelList"] =
                json!([level(0, &["UB"]), level(2, &["UBOE"]), level(3, &["ROCE"])]);
        }
        (chip_name(resource, chip), facts)
    };
    let annotations = json!({"baseDeviceInfos": Value::from_iter((0..8).map(chip)).to_string(),
        "product-serial-number": format!("SN{number}"), "superPodID": "7"});
    let address = format!("192.0.{}.{}", number / 256, number % 256);
    json!({"apiVersion": "v1", "kind": "Node",
           "metadata": {"name": format!("n{number}"), "annotations": annotations,
                        "labels": {"accelerator-type": "module-910b-8"}},
           "status": {"allocatable": {"cpu": 64, "pods": 110, resource: 8},
                      "addresses": [{"type": "InternalIP", "address": address}]}})
}

fn chip_name(resource: &str, chip: usize) -> String {
    format!("{}-{chip}", resource.trim_start_matches("huawei.com/"))
}

/// A pod that is on the node of this number, and has these of its chips.
fn seated(name: &str, node: usize, resource: &str, chips: std::ops::Range<usize>) -> Value {
    let mut pod = member(name);
    pod["spec"]["nodeName"] = format!("n{node}").into();
    pod["spec"]["containers"][0]["resources"]["limits"][resource] = chips.len().into();
    let names: Vec<_> = chips.map(|chip| chip_name(resource, chip)).collect();
    annotated(pod, resource, &names.join(","))
}

fn annotated(mut object: Value, key: &str, value: &str) -> Value {
    object["metadata"]["annotations"][key] = value.into();
    object
}

/// The servers of all the parts of a job's table, which must agree.
#[track_caller]
fn servers(report: &Report, job: &str) -> Vec<Value> {
    let head = report.summary(job);
    let total: usize = head["total"].as_str().unwrap().parse().unwrap();
    let part = |index: usize| {
        let data = if index == 0 { head } else { report.summary(&format!("{job}-{index}")) };
        assert_eq!(
            [&data["cm_index"], &data["job_id"]],
            [&json!(index.to_string()), &head["job_id"]]
        );
        assert!(data["hccl.json"].as_str().unwrap().len() <= 800 << 10);
        let table = parsed(&data["hccl.json"]);
        assert_eq!([&table["status"], &table["total"]], [&json!("complete"), &json!(total)]);
        table["server_list"].as_array().unwrap().clone()
    };
    (0..total).flat_map(part).collect()
}

#[track_caller]
fn assert_ranks_count_up_to(servers: &[Value], count: usize) {
    let devices = servers.iter().flat_map(|server| server["device"].as_array().unwrap());
    let ranks = devices.map(|device| device["rank_id"].as_str().unwrap().parse::<usize>().unwrap());
    assert!(ranks.eq(0..count));
}

#[test]
fn a_summary_has_every_key() {
    let mut group = ascend_group("bert", 2);
    group["metadata"]["labels"] =
        json!({"framework": "pytorch", "customJobKey": "run", "run": "42"});
    let mut master = annotated(seated("master", 2, CHIPS, 4..6), "hccl/rankIndex", "0");
    master["spec"]["containers"][0]["env"] = json!([{"name": "MASTER_ADDR", "value": "10.96.0.9"}]);
    master["status"]["containerStatuses"] =
        json!([{"name": "main", "containerID": "containerd://ab"}]);
    master = annotated(annotated(master, "isSharedTor", "1"), "sharedTorIp", "198.51.100.1");
    let configuration = json!({"server_id": "uid-w", "host_ip": "192.0.9.9", "super_pod_id": -1,
        "devices": [{"device_id": "3", "device_ip": "10.9.9.3"}]});
    let key = "ascend.kubectl.kubernetes.io/ascend-910-configuration";
    let worker = annotated(seated("a-worker", 1, CHIPS, 3..4), key, &configuration.to_string());
    let report = simulate_json([server(1, CHIPS), server(2, CHIPS), group, master, worker]);

    let mut summary = report.config_map("job-summary-bert").unwrap().clone();
    let table = parsed(&summary["data"].as_object_mut().unwrap().remove("hccl.json").unwrap());
    assert_eq!(
        summary["data"],
        json!({"job_id": "uid-1", "job_name": "bert", "job_status": "running", "operator": "add",
               "time": START.to_string(), "deleteTime": "", "framework": "pytorch", "sid": "42",
               "masterAddr": "10.96.0.9", "sharedTorIp": r#"["198.51.100.1"]"#, "total": "1",
               "cm_index": "0"})
    );
    let labels = &summary["metadata"]["labels"];
    assert_eq!(
        [&labels["outside-job-info"], &labels["ring-controller.atlas"]],
        ["true", "ascend-910"]
    );
    assert_eq!(
        table,
        json!({"status": "complete", "server_count": "2", "total": 1, "version": "1.0", "server_list": [
            {"server_id": "192.0.0.2", "host_ip": "192.0.0.2", "super_pod_id": 7, "server_name": "n2",
             "server_sn": "SN2", "pod_name": "master", "container_ids": {"main": "containerd://ab"},
             "device": [
                {"device_id": "4", "device_ip": "10.0.2.4", "rank_id": "0", "super_device_id": "104"},
                {"device_id": "5", "device_ip": "10.0.2.5", "rank_id": "1", "super_device_id": "105"}]},
            {"server_id": "192.0.9.9", "host_ip": "192.0.9.9", "super_pod_id": -1, "server_name": "n1",
             "server_sn": "SN1", "pod_name": "a-worker", "container_ids": {},
             "device": [{"device_id": "3", "device_ip": "10.9.9.3", "rank_id": "2"}]}]})
    );
    let entry = json!({"customID": "42", "cardNum": 3, "podFirstRunTime": START});
    assert_eq!(report.statistic("bert"), entry);
}

#[test]
fn ranks_have_no_gaps_whatever_the_pods_sizes_and_indexes() {
    let ranked = |pod, rank| annotated(pod, "hccl/rankIndex", rank);
    let report = simulate_json([
        server(1, CHIPS),
        server(2, CHIPS),
        ascend_group("j", 2),
        ranked(seated("w-1", 1, CHIPS, 0..4), "900"),
        ranked(seated("w-3", 1, CHIPS, 4..5), "1"),
        ranked(seated("w-4", 1, CHIPS, 5..7), "1"),
        seated("w-2", 2, CHIPS, 0..2),
        ranked(seated("w-10", 2, CHIPS, 2..3), "first"),
        member("no-chips"),
    ]);
    let servers = servers(&report, "j");
    assert_ranks_count_up_to(&servers, 10);
    for key in ["pod_name", "server_id"] {
        assert!(servers.iter().map(|server| &server[key]).eq(["w-2", "w-3", "w-4", "w-10", "w-1"]));
    }
    assert_eq!(parsed(&report.summary("j")["hccl.json"])["server_count"], "2");
}

#[test]
fn the_table_waits_for_every_pods_chips_and_outlives_the_pods() {
    let first = annotated(seated("w-0", 1, CHIPS, 0..8), "scoria.sh/run-for", "10s");
    let mut second = annotated(seated("w-1", 2, CHIPS, 0..8), "scoria.sh/run-for", "10s");
    let cluster = [server(1, CHIPS), server(2, CHIPS), ascend_group("j", 1)];
    let removed = [&first, &second].map(|pod| annotated(pod.clone(), "scoria.sh/remove-at", "20s"));
    let report = simulate_json(cluster.clone().into_iter().chain(removed));
    assert_eq!(report.summary("j")["job_status"], "complete");
    assert_ranks_count_up_to(&servers(&report, "j"), 16);

    second["metadata"]["annotations"].as_object_mut().unwrap().remove(CHIPS);
    let report = simulate_json(cluster.into_iter().chain([first, second]));
    assert_eq!(report.summary("j")["hccl.json"], r#"{"status":"initializing"}"#);
}

#[test]
fn a_job_of_4096_chips_gets_each_rank_once_on_the_chips_that_were_chosen() {
    let task = |name, replicas, chips| {
        let container = json!({"name": "main", "resources": {"limits": {CHIPS: chips}}});
        json!({"name": name, "replicas": replicas, "template": {"spec": {"containers": [container]}}})
    };
    let job = json!({"apiVersion": "batch.volcano.sh/v1alpha1", "kind": "Job",
        "metadata": {"name": "big", "labels": {"framework": "pytorch"}},
        "spec": {"tasks": [task("master", 1, 8), task("worker", 511, 8)]}});
    let nodes = (0..512).map(|number| server(number, CHIPS));
    let report = simulate_json(nodes.chain([annotated(job, "scoria.sh/run-for", "1h")]));
    let servers = servers(&report, "big");
    assert_ranks_count_up_to(&servers, 4096);
    for (rank, server) in servers.iter().enumerate() {
        let pod = report.pod(server["pod_name"].as_str().unwrap());
        let devices = server["device"].as_array().unwrap().iter();
        let chips = devices.map(|own| format!("Ascend910-{}", own["device_id"].as_str().unwrap()));
        assert_eq!(pod["annotations"][CHIPS], chips.collect::<Vec<_>>().join(","));
        assert_eq!(pod["annotations"]["hccl/rankIndex"], rank.to_string());
        assert_eq!(pod["node"], server["server_name"]);
    }
    let summary = report.summary("big");
    assert_eq!(
        [&summary["job_status"], &summary["masterAddr"]],
        [&json!("complete"), &servers[0]["host_ip"]]
    );
}

#[test]
fn a_table_of_4096_one_chip_pods_is_split_and_has_each_rank_once() {
    let pods = (0..4096).map(|at| seated(&format!("w-{at}"), at / 8, CHIPS, at % 8..at % 8 + 1));
    let nodes = (0..512).map(|number| server(number, CHIPS));
    let mut objects: Vec<_> = nodes.chain(pods).chain([ascend_group("big", 4096)]).collect();
    let report = simulate_json(objects.clone());
    assert_eq!(report.summary("big")["total"], "2");
    assert_eq!(parsed(&report.summary("big-1")["hccl.json"])["server_count"], "512");
    assert_ranks_count_up_to(&servers(&report, "big"), 4096);
    assert_eq!(report.statistic("big")["cardNum"], 4096);

    let mut namesake = ascend_group("big-1", 1);
    namesake["metadata"]["name"] = "other".into();
    namesake["metadata"]["ownerReferences"][0]["uid"] = "uid-2".into();
    objects.push(namesake);
    let report = simulate_json(objects);
    assert_eq!(report.summary("big-1")["job_id"], "uid-2");
    assert_eq!(parsed(&report.summary("big")["hccl.json"])["status"], "initializing");
}

#[test]
fn chips_of_the_a5_generation_get_a_rank_list_with_one_scale_out_network() {
    const NPU: &str = "huawei.com/npu";
    for (labels, level, network) in
        [(json!({}), 3, "ROCE"), (json!({"scaleout-type": "uboe"}), 2, "UBOE")]
    {
        let mut group = ascend_group("j", 1);
        group["metadata"]["labels"] = labels;
        let report = simulate_json([server(1, NPU), group, seated("w", 1, NPU, 6..8)]);
        let table = parsed(&report.summary("j")["hccl.json"]);
        assert_eq!([&table["version"], &table["rank_count"]], [&json!("2.0"), &json!(2)]);
        let levels =
            json!([{"net_layer": 0, "net_type": "UB"}, {"net_layer": level, "net_type": network}]);
        let rank = json!({"rank_id": 1, "local_id": 7, "device_id": 7, "level_list": levels});
        assert_eq!(table["rank_list"][1], rank);
        let labels = &report.config_map("job-summary-j").unwrap()["metadata"]["labels"];
        assert_eq!(labels.get("ring-controller.atlas"), None);
    }
}
