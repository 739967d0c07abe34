//! What must hold after every test, worked out with none of the scheduler's code.

use std::collections::HashMap;

use scoria_scheduler::ingest::devices::is_share_of_a_device;
use serde_json::Value;

use super::{Audited, Manifest};

/// A quantity in thousandths, in the forms that the tests use.
fn thousandths(quantity: &Value) -> u128 {
    let text = quantity.as_str().unwrap();
    let (number, suffix) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = match suffix {
        "m" => 1,
        "" => 1000,
        "k" => 1000u128.pow(2),
        "M" => 1000u128.pow(3),
        "G" => 1000u128.pow(4),
        "Ki" => 1000 << 10,
        "Mi" => 1000 << 20,
        "Gi" => 1000 << 30,
        "Ti" => 1000 << 40,
        _ => panic!("the harness cannot read the quantity {text}"),
    };
    number.parse::<u128>().unwrap() * unit
}

#[track_caller]
pub(super) fn assert_no_node_overfilled(nodes: &[Value], pods: &[Value]) {
    let mut used: HashMap<&str, HashMap<&str, u128>> = HashMap::new();
    for pod in pods {
        let finished = matches!(pod["status"]["phase"].as_str(), Some("Succeeded" | "Failed"));
        let Some(node) = pod.node().filter(|_| !finished) else { continue };
        let used = used.entry(node).or_default();
        *used.entry("pods").or_default() += 1000;
        let containers = pod["spec"]["containers"].as_array().unwrap().iter();
        for (resource, amount) in
            containers.flat_map(|c| c["resources"]["requests"].as_object()).flatten()
        {
            *used.entry(resource).or_default() += thousandths(amount);
        }
    }
    for node in nodes {
        for (resource, used) in used.remove(node.name()).unwrap_or_default() {
            // Nodes do not list the resources that size a share of a device.
            if is_share_of_a_device(resource).is_some() {
                continue;
            }
            let offered = node["status"]["allocatable"].get(resource).map_or(0, thousandths);
            assert!(used <= offered, "{} holds {used}m {resource} of {offered}m", node.name());
        }
    }
}

/// The server refuses a second bind by itself. But a scheduler that tries one, to another node,
/// had lost count of the room that the pod takes.
#[track_caller]
pub(super) fn assert_bound_once(audit: &[Audited]) {
    let mut bound = HashMap::new();
    for bind in audit.iter().filter(|request| request.is_bind() && !request.body.is_null()) {
        let (uid, node) = (&bind.body["metadata"]["uid"], &bind.body["target"]["name"]);
        assert!(uid.is_string(), "the bind of {} names no UID", bind.name);
        if let Some(&first) = bound.get(uid) {
            assert_eq!(node, first, "{} was sent to a second node", bind.name);
        } else if bind.code == 201 {
            bound.insert(uid, node);
        }
    }
}

#[track_caller]
pub(super) fn assert_nothing_refused(audit: &[Audited]) {
    let refused = audit.iter().find(|request| [400, 403, 422].contains(&request.code));
    assert!(refused.is_none(), "the API server refused {refused:#?}");
}
