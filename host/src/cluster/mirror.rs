//! Keeps the snapshot like the cluster, and holds what the snapshot has no place for.

use std::str::FromStr;

use bytes::Bytes;
use foldhash::HashMap;

use super::change::{Room, Unreadable};
use super::sources::Key;
use crate::ingest::manifest::FieldError;
use crate::ingest::objects::{Kind, Node, Object, Text};
use crate::snapshot::Snapshot;

/// A label that lets the scheduler use a node, written `KEY:VALUE`.
#[derive(Clone, Debug)]
pub struct NodeFilter {
    key: Text,
    value: Text,
}

impl NodeFilter {
    /// Whether a node matches one of the filters, if there are any.
    pub fn admit(filters: &[Self], node: &Node) -> bool {
        let matches = |filter: &Self| node.meta.labels.get(&filter.key) == Some(&filter.value);
        filters.is_empty() || filters.iter().any(matches)
    }
}

impl FromStr for NodeFilter {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts = text.split_once(':').filter(|(key, _)| !key.trim().is_empty());
        let (key, value) = parts.ok_or("write it as KEY:VALUE, with a colon")?;
        Ok(Self { key: key.trim().into(), value: value.trim().into() })
    }
}

/// The whole JSON of an object that is updated.
pub struct Document {
    pub json: Bytes,
    /// A write has been made from this version, so another would be refused.
    pub is_spent: bool,
}

#[derive(Default)]
pub struct Mirror {
    /// A node must match one of these, if there are any.
    filters: Vec<NodeFilter>,
    documents: HashMap<(Kind, Key), Document>,
    unreadable: HashMap<(Kind, Key), FieldError>,
    /// The nodes of running pods whose size is unknown.
    unmeasured: HashMap<Key, Text>,
    /// Those nodes, which are kept out of the snapshot meanwhile.
    withheld: HashMap<Text, Node>,
}

impl Mirror {
    pub fn new(filters: Vec<NodeFilter>) -> Self {
        Self { filters, ..Self::default() }
    }

    pub fn put(&mut self, snapshot: &mut Snapshot, key: &Key, object: Object) {
        self.clear_unreadable(snapshot, object.kind(), key);
        match object {
            Object::Node(node) => self.put_node(snapshot, node),
            Object::PersistentVolumeClaim(claim) => {
                // Only a claim without a volume is ever written, and the caller keeps that one's anew.
                self.documents.remove(&(Kind::PersistentVolumeClaim, key.clone()));
                snapshot.apply(Object::PersistentVolumeClaim(claim));
            }
            object => snapshot.apply(object),
        }
    }

    pub fn remove(&mut self, snapshot: &mut Snapshot, kind: Kind, key: &Key) {
        self.clear_unreadable(snapshot, kind, key);
        self.documents.remove(&(kind, key.clone()));
        if kind == Kind::Node {
            self.withheld.remove(&key.name);
        }
        snapshot.remove(kind, &key.namespace, &key.name);
    }

    /// Leaves an object out, but not the room that it takes up.
    pub fn set_aside(&mut self, snapshot: &mut Snapshot, kind: Kind, key: &Key, what: Unreadable) {
        self.remove(snapshot, kind, key);
        self.unreadable.insert((kind, key.clone()), what.error);
        match what.room {
            Room::None => {}
            Room::Like(pod) => snapshot.apply(*pod),
            Room::UnknownOn(name) => {
                let node = snapshot.nodes.find(&name);
                let node = node.and_then(|id| snapshot.nodes.table[id].object.clone());
                self.unmeasured.insert(key.clone(), name);
                node.into_iter().for_each(|node| self.put_node(snapshot, node));
            }
        }
    }

    /// Why an object that exists is not in the snapshot.
    pub fn unreadable(&self, kind: Kind, key: &Key) -> Option<&FieldError> {
        self.unreadable.get(&(kind, key.clone()))
    }

    pub fn unreadable_count(&self) -> usize {
        self.unreadable.len()
    }

    pub fn keep(&mut self, kind: Kind, key: Key, json: Bytes) {
        self.documents.insert((kind, key), Document { json, is_spent: false });
    }

    pub fn document(&mut self, kind: Kind, key: &Key) -> Option<&mut Document> {
        self.documents.get_mut(&(kind, key.clone()))
    }

    fn put_node(&mut self, snapshot: &mut Snapshot, node: Node) {
        let name = node.meta.name.clone();
        if self.unmeasured.values().any(|own| *own == name) {
            self.withheld.insert(name.clone(), node);
        } else if NodeFilter::admit(&self.filters, &node) {
            return snapshot.apply(Object::Node(node));
        }
        snapshot.remove(Kind::Node, "", &name);
    }

    fn clear_unreadable(&mut self, snapshot: &mut Snapshot, kind: Kind, key: &Key) {
        if !self.unreadable.is_empty()
            && self.unreadable.remove(&(kind, key.clone())).is_some()
            && kind == Kind::Pod
            && let Some(name) = self.unmeasured.remove(key)
            && let Some(node) = self.withheld.remove(&name)
        {
            self.put_node(snapshot, node);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::super::change::{Change, Content};
    use super::super::sources::Topic;
    use super::*;
    use crate::snapshot::CPU;

    fn feed(mirror: &mut Mirror, snapshot: &mut Snapshot, kind: Kind, object: Value) {
        let json = object.to_string();
        let change = Change::read(Topic::Objects(kind), json.as_bytes(), &mut Default::default());
        match change.content {
            Content::Object(object, _) => mirror.put(snapshot, &change.key, object),
            Content::Unreadable(what) => mirror.set_aside(snapshot, kind, &change.key, what),
            _ => panic!("{json} is an object"),
        }
    }

    fn node() -> Value {
        json!({"metadata": {"name": "n"}, "status": {"allocatable": {"cpu": "4"}}})
    }

    fn bound_pod(cpu: &str, phase: &str) -> Value {
        let containers = json!([{"name": "c", "resources": {"requests": {"cpu": cpu}}}]);
        json!({"metadata": {"namespace": "a", "name": "p"}, "status": {"phase": phase},
               "spec": {"nodeName": "n", "containers": containers}})
    }

    fn free_cpu(snapshot: &Snapshot) -> Vec<f64> {
        snapshot.nodes.objects().map(|(id, _)| snapshot.nodes.free(id, CPU)).collect()
    }

    #[test]
    fn an_unreadable_pod_keeps_its_room() {
        let (mirror, snapshot) = (&mut Mirror::default(), &mut Snapshot::default());
        feed(mirror, snapshot, Kind::Node, node());
        feed(mirror, snapshot, Kind::Pod, bound_pod("3", "Hibernating"));
        assert_eq!((mirror.unreadable_count(), free_cpu(snapshot)), (1, vec![1000.0]));
    }

    #[test]
    fn a_pod_of_unknown_size_closes_its_node_until_it_goes() {
        let pod = (Kind::Pod, bound_pod("lots", "Running"));
        for order in [[(Kind::Node, node()), pod.clone()], [pod, (Kind::Node, node())]] {
            let (mirror, snapshot) = (&mut Mirror::default(), &mut Snapshot::default());
            order.into_iter().for_each(|(kind, object)| feed(mirror, snapshot, kind, object));
            assert!(free_cpu(snapshot).is_empty());
            mirror.remove(snapshot, Kind::Pod, &Key::new("a", "p"));
            assert_eq!((mirror.unreadable_count(), free_cpu(snapshot)), (0, vec![4000.0]));
        }
    }
}
