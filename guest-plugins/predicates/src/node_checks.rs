//! The checks that look at one node at a time.

use scoria_sdk::rules::{NodeMatcher, barring_taint, tolerates};
use scoria_sdk::{Nodes, Pod, Reason, Taint, TaintEffect, Verdicts};

pub fn cordon(pod: &Pod, nodes: &Nodes) -> Verdicts {
    let key = "node.kubernetes.io/unschedulable".into();
    if tolerates(
        pod.tolerations(),
        &Taint { key, value: String::new(), effect: TaintEffect::NoSchedule },
    ) {
        return Verdicts::pass();
    }
    Verdicts::pass().refuse_if(nodes, Reason::unresolvable("node(s) were unschedulable"), |node| {
        node.is_cordoned()
    })
}

pub fn affinity(pod: &Pod, nodes: &Nodes) -> Verdicts {
    let required = pod.required_nodes();
    if required.selector.is_empty() && required.terms.is_empty() {
        return Verdicts::pass();
    }
    let matcher = NodeMatcher::required(nodes, required);
    let reason = Reason::unresolvable("node(s) didn't match Pod's node affinity/selector");
    Verdicts::pass().refuse_if(nodes, reason, |node| !matcher.matches(node))
}

pub fn taints(pod: &Pod, nodes: &Nodes) -> Verdicts {
    Verdicts::by_taints(nodes, |taints| match barring_taint(pod.tolerations(), taints) {
        Some(Taint { key, value, .. }) => {
            Err(format!("node(s) had untolerated taint {{{key}: {value}}}").into())
        }
        None => Ok(()),
    })
}

pub fn ports(pod: &Pod, nodes: &Nodes) -> Verdicts {
    const ANY_ADDRESS: &str = "0.0.0.0";
    if pod.host_ports().is_empty() {
        return Verdicts::pass();
    }
    let mut taken = Vec::new();
    for wanted in pod.host_ports() {
        let clashes = |address: &str| {
            address == wanted.address || [address, &wanted.address].contains(&ANY_ADDRESS)
        };
        let users = nodes.port_users(wanted.port, wanted.protocol);
        taken.extend(users.filter(|(_, address)| clashes(address)).map(|(node, _)| node.row()));
    }
    taken.sort_unstable();
    let reason = Reason::resolvable("node(s) didn't have free ports for the requested pod ports");
    Verdicts::pass().refuse_if(nodes, reason, |node| taken.binary_search(&node.row()).is_ok())
}
