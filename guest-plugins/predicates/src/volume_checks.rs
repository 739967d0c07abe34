//! The checks of a pod's PersistentVolumeClaims.

use scoria_sdk::rules::NodeMatcher;
use scoria_sdk::volumes::{Binding, Delayed, Volume, VolumeClaim};
use scoria_sdk::{Node, NodeRequirements, NodeTerm, Nodes, Pod, Reason, Verdicts};

use crate::{Predicates, is_on};

const NO_VOLUME: &str = "node(s) didn't find available persistent volumes to bind";

/// Each label that names zones, with the one that has taken its place.
const ZONE_LABELS: [(&str, &str); 4] = [
    ("topology.kubernetes.io/zone", "topology.kubernetes.io/zone"),
    ("topology.kubernetes.io/region", "topology.kubernetes.io/region"),
    ("failure-domain.beta.kubernetes.io/zone", "topology.kubernetes.io/zone"),
    ("failure-domain.beta.kubernetes.io/region", "topology.kubernetes.io/region"),
];

impl Predicates {
    /// Whether the claims can be used, and from which nodes.
    pub(crate) fn volumes(&self, pod: &Pod, nodes: &Nodes) -> Verdicts {
        let (claims, binding) = (pod.claims(), is_on(self.volume_binding));
        if let Some(obstacle) = claims.iter().filter(|_| binding).find_map(obstacle) {
            return Verdicts::refuse_all(obstacle);
        }
        let mut verdicts = Verdicts::pass();
        for claim in claims {
            match claim.binding {
                Binding::Bound(Volume { terms, labels }) => {
                    if is_on(self.volume_zone) {
                        verdicts = within_zones(verdicts, nodes, &labels);
                    }
                    if binding {
                        let reason = "node(s) didn't match PersistentVolume's node affinity";
                        verdicts = within_terms(verdicts, nodes, terms, reason);
                    }
                }
                Binding::Delayed(Delayed { terms, selected_node, .. }) if binding => {
                    verdicts = within_terms(verdicts, nodes, terms, NO_VOLUME);
                    if let Some(selected) = selected_node {
                        verdicts = verdicts
                            .refuse_if(nodes, NO_VOLUME.into(), |node| node.name() != selected);
                    }
                }
                _ => {}
            }
        }
        verdicts
    }

    /// Whether the volumes of other pods leave room for this one's.
    pub(crate) fn volume_use(&self, pod: &Pod, nodes: &Nodes) -> Verdicts {
        if pod.claims().iter().any(|claim| claim.exclusive && pod.users_of(claim) > 0) {
            return Verdicts::refuse_all(Reason::resolvable(
                "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access \
                 mode already in-use by another pod",
            ));
        }
        let attachments = is_on(self.volume_limits).then(|| nodes.attachments_with(pod)).flatten();
        let Some(attachments) = attachments else { return Verdicts::pass() };
        let full = attachments.iter().filter(|driver| driver.present + driver.added > driver.limit);
        let full: Vec<usize> = full.map(|driver| driver.node as usize).collect();
        let reason = Reason::resolvable("node(s) exceed max volume count");
        Verdicts::pass().refuse_if(nodes, reason, |node| full.binary_search(&node.row()).is_ok())
    }
}

/// Why no node will do.
fn obstacle(VolumeClaim { name, binding, .. }: &VolumeClaim) -> Option<String> {
    Some(match binding {
        Binding::Missing => format!("persistentvolumeclaim {name:?} not found"),
        Binding::NotOwned => format!("persistentvolumeclaim {name:?} was not created for the pod"),
        Binding::Deleting => format!("persistentvolumeclaim {name:?} is being deleted"),
        Binding::Lost(volume) => {
            format!(
                "persistentvolumeclaim {name:?} bound to non-existent persistentvolume {volume:?}"
            )
        }
        Binding::Unbound => format!("pod has unbound immediate PersistentVolumeClaims ({name})"),
        Binding::VolumeMissing => {
            format!(
                "node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s) ({name})"
            )
        }
        Binding::Delayed(Delayed { class, provisioner: None, .. }) => format!(
            "{NO_VOLUME}: class {class} has no provisioner, and Scoria does not bind pre-made volumes"
        ),
        Binding::Delayed(_) | Binding::Bound(_) => return None,
    })
}

fn within_terms(
    verdicts: Verdicts,
    nodes: &Nodes,
    terms: Vec<NodeTerm>,
    reason: &'static str,
) -> Verdicts {
    if terms.is_empty() {
        return verdicts;
    }
    let required = NodeRequirements { selector: Vec::new(), terms };
    let matcher = NodeMatcher::required(nodes, &required);
    verdicts.refuse_if(nodes, reason.into(), |node| !matcher.matches(node))
}

/// A node that has none of the labels is in a cluster without zones, and passes.
fn within_zones(mut verdicts: Verdicts, nodes: &Nodes, labels: &[(String, String)]) -> Verdicts {
    for (key, value) in labels {
        let Some((_, successor)) = ZONE_LABELS.iter().find(|(known, _)| known == key) else {
            continue;
        };
        let zones: Vec<&str> = value.split("__").map(str::trim).collect();
        if zones.contains(&"") {
            continue;
        }
        let all = ZONE_LABELS.map(|(key, _)| nodes.label(key));
        let [own, fallback] = [key.as_str(), successor]
            .map(|key| nodes.label(key).map(|zone| zone.map(|zone| zones.contains(&zone))));
        let is_outside = |node: Node| match own.at(node).or(*fallback.at(node)) {
            Some(inside) => !inside,
            None => all.iter().any(|labels| labels.has(node)),
        };
        verdicts =
            verdicts.refuse_if(nodes, "node(s) had no available volume zone".into(), is_outside);
    }
    verdicts
}

#[cfg(test)]
mod tests {
    use scoria_sdk::testing::{Harness, TestNode, TestPod};
    use scoria_sdk::{Operator, Reach, Requirement};

    use super::*;

    const ZONE: &str = "topology.kubernetes.io/zone";

    fn zones(arguments: &str) -> Harness<Predicates> {
        let harness = Harness::new(arguments);
        for zone in ["east", "west"] {
            harness.add(TestNode::new(zone).label(ZONE, zone).attach_limit(2));
        }
        harness.add(TestNode::new("bare"));
        harness
    }

    fn claim(name: &str, binding: Binding) -> VolumeClaim {
        VolumeClaim { name: name.into(), exclusive: false, binding }
    }

    fn bound(name: &str) -> VolumeClaim {
        claim(name, Binding::Bound(Volume { terms: Vec::new(), labels: Vec::new() }))
    }

    fn in_zone(zone: &str) -> Vec<NodeTerm> {
        let label =
            Requirement { key: ZONE.into(), operator: Operator::In, values: vec![zone.into()] };
        vec![NodeTerm { labels: vec![label], fields: Vec::new() }]
    }

    fn passing(arguments: &str, binding: Binding) -> Vec<String> {
        zones(arguments).add(TestPod::new("p").claim(claim("data", binding))).passing("p")
    }

    #[test]
    fn a_pod_without_claims_is_answered_once_for_all_nodes() {
        let harness = zones("{}");
        harness.add(TestPod::new("p"));
        for check in ["volumes", "volume use"] {
            assert!(harness.check(check, "p").same);
            assert!(harness.reads().iter().all(|import| import.starts_with("volumes.")));
        }
    }

    #[test]
    fn a_missing_claim_refuses_every_node_unless_the_check_is_off() {
        let answer = zones("{}")
            .add(TestPod::new("p").claim(claim("data", Binding::Missing)))
            .check("volumes", "p");
        assert!(answer.same);
        assert_eq!(answer.values[0], Err("persistentvolumeclaim \"data\" not found".into()));
        assert_eq!(
            passing(r#"{"predicate.VolumeBindingEnable": false}"#, Binding::Missing).len(),
            3
        );
    }

    #[test]
    fn a_volume_is_reached_by_its_affinity_and_its_zones() {
        let labelled = |key: &str, value: &str| {
            Binding::Bound(Volume { terms: Vec::new(), labels: vec![(key.into(), value.into())] })
        };
        assert_eq!(
            passing("{}", Binding::Bound(Volume { terms: in_zone("west"), labels: Vec::new() })),
            ["west"]
        );
        assert_eq!(passing("{}", labelled(ZONE, "north__east")), ["east", "bare"]);
        assert_eq!(
            passing("{}", labelled("failure-domain.beta.kubernetes.io/zone", "west")),
            ["west", "bare"]
        );
        assert_eq!(passing("{}", labelled("topology.kubernetes.io/region", "r")), ["bare"]);
        assert_eq!(
            passing(r#"{"predicate.VolumeZoneEnable": false}"#, labelled(ZONE, "north")).len(),
            3
        );
    }

    #[test]
    fn a_delayed_claim_needs_a_provisioner_and_keeps_to_its_topologies_and_its_node() {
        let delayed = |provisioner: Option<&str>, terms, node: Option<&str>| {
            let (provisioner, selected_node) = (provisioner.map(Into::into), node.map(Into::into));
            passing(
                "{}",
                Binding::Delayed(Delayed {
                    class: "fast".into(),
                    provisioner,
                    terms,
                    selected_node,
                }),
            )
        };
        assert_eq!(delayed(Some("csi"), in_zone("east"), None), ["east"]);
        assert_eq!(delayed(Some("csi"), Vec::new(), Some("bare")), ["bare"]);
        assert!(delayed(None, Vec::new(), None).is_empty());
    }

    #[test]
    fn a_volume_that_is_attached_already_is_free() {
        let harness = zones("{}");
        harness.add(TestPod::new("old").claim(bound("a")).claim(bound("b")).on("east"));
        assert_eq!(harness.add(TestPod::new("p").claim(bound("c"))).passing("p"), ["west", "bare"]);
        assert_eq!(harness.check("volume use", "p").reach, Reach::Local(0));
        assert_eq!(harness.add(TestPod::new("p").claim(bound("a"))).passing("p").len(), 3);
    }

    #[test]
    fn an_exclusive_claim_serves_one_pod() {
        let (harness, exclusive) = (zones("{}"), VolumeClaim { exclusive: true, ..bound("a") });
        assert_eq!(harness.add(TestPod::new("p").claim(exclusive.clone())).passing("p").len(), 3);
        harness.add(TestPod::new("first").claim(exclusive).on("east"));
        assert!(harness.verdicts("p").into_iter().all(|verdict| verdict.unwrap_err().resolvable));
    }
}
