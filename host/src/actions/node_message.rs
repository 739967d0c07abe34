//! Puts into words why no node takes a pod, and what would change that.

use std::sync::Arc;

use super::bounds::Room;
use super::domain_message::{MOST_SHOWN, device_map};
use crate::policy::{NodeCount, NodeReport};
use crate::snapshot::{PODS, PodId, Snapshot};

/// A pod that found no node.
#[derive(Debug)]
pub struct NodeShortage {
    pub message: String,
    pub advice: String,
    /// The most common reason first. A node counts once for each resource that it is short of.
    pub counts: Vec<NodeCount>,
    /// A line for each domain that was tried, and for each node whose devices would not do.
    pub details: Vec<String>,
    /// The plugin that confines the pods, if it is a domain that they lack, or that refuses them outright.
    pub plugin: Option<Arc<str>>,
    pub more_nodes_help: bool,
}

impl NodeShortage {
    /// The snapshot holds the `placed` pods of the gang that did find nodes.
    pub fn new(
        snapshot: &Snapshot,
        pod: PodId,
        report: NodeReport,
        placed: u32,
        needed: u32,
    ) -> Self {
        let NodeReport { refusals: mut counts, accepting, lacking_devices, among, outright } =
            report;
        let shown = lacking_devices.iter().take(MOST_SHOWN);
        let details = shown.flat_map(|node| device_map(snapshot, *node)).collect();
        let (nodes, resources, pod) = (&snapshot.nodes, &snapshot.resources, &snapshot.pods[pod]);
        let too_small = !accepting.is_empty()
            && Room::Empty.slots(nodes, accepting.iter(), &pod.request, 1) == 0;
        let room = if too_small { Room::Empty } else { Room::Free };
        // If one resource rules out every node, the others would only blur the advice.
        let is_beyond_all = |(resource, value): (_, i64)| {
            accepting.iter().all(|node| room.on(nodes, node, resource) < value as f64)
        };
        let some_is_beyond_all = pod.request.iter().any(is_beyond_all);
        let (mut asked, mut best) = (Vec::new(), Vec::new());
        for (resource, value) in pod.request.iter() {
            let name = resources.name(resource).unwrap_or_default();
            let short = |room: Room| {
                accepting
                    .iter()
                    .filter(|node| room.on(nodes, *node, resource) < value as f64)
                    .count()
            };
            let count = short(Room::Free) as u32;
            if count > 0 {
                counts.push(NodeCount {
                    plugin: None,
                    reason: match resource {
                        PODS => "node(s) pod number exceeded".into(),
                        _ => format!("Insufficient {name}"),
                    },
                    count,
                });
            }
            if short(room) > 0 && (!some_is_beyond_all || is_beyond_all((resource, value))) {
                let most =
                    accepting.iter().map(|node| room.on(nodes, node, resource)).fold(0.0, f64::max);
                asked.push(format!("{} {name}", resources.format(resource, value.into())));
                best.push(format!("{} {name}", resources.format(resource, most as i128)));
            }
        }
        counts.sort_by(|a, b| (b.count, &a.reason).cmp(&(a.count, &b.reason)));
        let (asked, best) = (asked.join(" and "), best.join(" and "));

        let mut message = String::new();
        if needed > 1 {
            let name = &pod.object.meta.name;
            message += &format!(
                "Only {placed} of the {needed} pods that the gang needs fit. For {name}, "
            );
        }
        message += &format!("0/{among} nodes are available");
        for (index, NodeCount { count, reason, .. }) in counts.iter().take(MOST_REASONS).enumerate()
        {
            message += &format!("{} {count} {reason}", if index == 0 { ":" } else { "," });
        }
        message.push('.');
        if too_small {
            let which = match Room::Empty.slots(nodes, nodes.present.iter(), &pod.request, 1) {
                0 => "no node",
                _ => "no node that it may use",
            };
            message += &format!(" The pod asks for {asked}, and {which} is large enough.");
        }

        let pods = match (needed, needed - placed) {
            (1, _) => "the pod".to_owned(),
            (_, 1) => "one more pod".to_owned(),
            (_, missing) => format!("each of {missing} more pods"),
        };
        // Where each resource is to be had on some node, the most of each would seem to be enough.
        let most = match (some_is_beyond_all, too_small, placed) {
            (false, ..) => String::new(),
            (true, true, _) => format!(": the largest node that it may use has {best}"),
            (true, false, 0) => format!(": no node that it may use has more than {best} free"),
            (true, false, _) => {
                format!(
                    ": with the others placed, no node that it may use has more than {best} free"
                )
            }
        };
        let advice = match counts.first() {
            None => "Add a node to the cluster.".to_owned(),
            Some(_) if nodes.capacity.allocatable.get(PODS) == 0 => {
                "No node takes any pod: add `pods` to the nodes' status.allocatable.".to_owned()
            }
            Some(_) if too_small => format!("Add a node with {asked}, or ask for less{most}."),
            Some(NodeCount { reason, .. })
                if accepting.is_empty() && !lacking_devices.is_empty() =>
            {
                format!(
                    "Free devices that suit {pods}, or add a node that has them. The most common refusal is: {reason}."
                )
            }
            Some(_) if !accepting.is_empty() => {
                format!("Free {asked} on a node for {pods}, or add nodes{most}.")
            }
            Some(NodeCount { reason, .. }) => format!(
                "Provide a node that meets the constraints of {pods}, or relax them. The most common refusal is: {reason}."
            ),
        };
        let (advice, plugin) = match &outright {
            Some(NodeCount { reason, plugin, .. }) => {
                (format!("No node would do. Put this right: {reason}."), plugin.clone())
            }
            None => (advice, None),
        };
        Self { message, advice, counts, details, plugin, more_nodes_help: outright.is_none() }
    }
}

/// A message must fit in an Event.
const MOST_REASONS: usize = 8;
