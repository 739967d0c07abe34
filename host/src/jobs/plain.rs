//! The PodGroup of a pod that names none.

use serde_json::Value;

use super::{gang, manifests};
use crate::ingest::job::keys;
use crate::ingest::objects::{Meta, Owner, Pod, PodGroup, Text, TextMap};
use crate::snapshot::GROUP_ANNOTATION;

/// The names of these groups begin so.
pub const PREFIX: &str = "podgroup-";
/// The annotation of a group that Scoria has made, and may delete.
const MADE_FOR: (&str, &str) = ("scoria.sh/made-for", "pods");
/// The annotation that sets the group's `minMember`.
const MIN_MEMBER: &str = "scheduling.volcano.sh/group-min-member";
const QUEUE_NAME: &str = "scheduling.volcano.sh/queue-name";
const INHERITED: [&str; 5] = [
    keys::PREEMPTABLE,
    keys::COOLDOWN,
    keys::REVOCABLE_ZONE,
    keys::MIN_AVAILABLE_BUDGET,
    keys::MAX_UNAVAILABLE_BUDGET,
];

/// The name of the group that `pod` should join: one for all the pods of its controller, else one
/// of its own. Where a manifest has no UID, the name stands in.
pub fn group_name(pod: &Pod) -> Text {
    let mut name = Text::const_new(PREFIX);
    match pod.meta.owner.as_deref() {
        Some(owner) if owner.uid.is_empty() => name.extend([&owner.kind, "-", &owner.name]),
        Some(owner) => name.push_str(&owner.uid),
        None if pod.meta.uid.is_empty() => name.push_str(&pod.meta.name),
        None => name.push_str(&pod.meta.uid),
    }
    name
}

/// Makes `pod` a member of the group `name`.
pub fn join(pod: &mut Pod, name: &str) {
    pod.meta.annotations = pod.meta.annotations.with([(GROUP_ANNOTATION, name)]);
}

/// The group `name`, made for its first pod.
pub fn group(pod: &Pod, name: Text) -> PodGroup {
    let annotations = &pod.meta.annotations;
    let min_member = annotations.get(MIN_MEMBER).and_then(|text| text.parse().ok()).unwrap_or(1);
    let inherited = |map: &TextMap| map.iter().filter(|(key, _)| INHERITED.contains(key)).collect();
    PodGroup {
        meta: Meta {
            name,
            namespace: pod.meta.namespace.clone(),
            created: pod.meta.created,
            labels: inherited(&pod.meta.labels),
            annotations: inherited(annotations),
            owner: pod.meta.owner.clone(),
            ..Meta::default()
        },
        queue: annotations.get(QUEUE_NAME).unwrap_or_default().into(),
        priority_class: pod.spec.priority_class.clone(),
        min_member,
        min_resources: Some(gang::usage([(&pod.spec.requests, min_member)])),
        ..PodGroup::default()
    }
}

/// The manifest of the group that `pod` should join. It goes with the pod's controller, else with
/// the pod.
pub fn manifest(pod: &Pod) -> Value {
    let mut own = group(pod, group_name(pod));
    own.meta.annotations = own.meta.annotations.with([MADE_FOR]);
    own.meta.owner.get_or_insert_with(|| {
        let (name, uid) = (pod.meta.name.clone(), pod.meta.uid.clone());
        Box::new(Owner { api_version: "v1".into(), kind: "Pod".into(), name, uid })
    });
    manifests::group(&own)
}

/// Whether this group comes from [`manifest`].
pub fn is_made_here(group: &PodGroup) -> bool {
    group.meta.annotations.get(MADE_FOR.0) == Some(MADE_FOR.1)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::ingest::objects::{Owner, PodSpec};

    #[test]
    fn pods_share_a_group_only_if_they_share_a_controller() {
        let name = |uid: &str, owner_uid: Option<&str>| {
            let owner = owner_uid.map(|uid| Owner {
                kind: "ReplicaSet".into(),
                name: "web".into(),
                uid: uid.into(),
                ..Owner::default()
            });
            let meta = Meta {
                name: "p".into(),
                uid: uid.into(),
                owner: owner.map(Box::new),
                ..Meta::default()
            };
            group_name(&Pod { meta, ..Pod::default() })
        };
        assert_eq!(name("", None), "podgroup-p");
        assert_eq!(name("1", None), "podgroup-1");
        assert_eq!(name("1", Some("2")), "podgroup-2");
        assert_eq!(name("1", Some("")), "podgroup-ReplicaSet-web");
    }

    #[test]
    fn the_group_takes_its_queue_size_and_priority_from_the_pod() {
        let annotations =
            [(MIN_MEMBER, "3"), (QUEUE_NAME, "q"), (keys::PREEMPTABLE, "true"), ("a", "b")];
        let spec = PodSpec {
            requests: vec![("cpu".into(), 500)],
            priority_class: "high".into(),
            ..PodSpec::default()
        };
        let meta = Meta { annotations: annotations.into_iter().collect(), ..Meta::default() };
        let group = group(&Pod { meta, spec: Arc::new(spec), ..Pod::default() }, "g".into());
        assert_eq!((group.min_member, &*group.queue, &*group.priority_class), (3, "q", "high"));
        assert_eq!(group.min_resources, Some(vec![("cpu".into(), 1500), ("pods".into(), 3)]));
        assert_eq!(
            group.meta.annotations.iter().collect::<Vec<_>>(),
            [(keys::PREEMPTABLE, "true")]
        );
    }
}
