//! Takes and releases a device plugin's lock on a node. Each is an update at the version just read,
//! so two schedulers cannot both have it.

use jiff::Timestamp;

use crate::cluster::outbox::Call;
use crate::cluster::sources::{Key, Resource};
use crate::ingest::objects::{Kind, Node};
use crate::writers::Lock;

/// One bind's part in a lock.
pub struct Locking {
    lock: Lock,
    path: String,
    /// The value that was last sent, whether or not it was written.
    sent: Option<String>,
    was_unanswered: bool,
    pub is_held: bool,
}

impl Locking {
    pub fn new(lock: Lock, node: &str) -> Self {
        Self {
            lock,
            path: Resource::of(Kind::Node).path(&Key::new("", node)),
            sent: None,
            was_unanswered: false,
            is_held: false,
        }
    }

    /// Whether a try is worth a request, by what the node's watch last showed.
    pub fn seems_open(&self, node: &Node) -> bool {
        let value = node.meta.annotations.get(self.lock.key);
        value == self.sent.as_deref() || self.lock.is_open(value, Timestamp::now())
    }

    /// Its reply is empty if another has the lock.
    pub fn take(&mut self) -> Call {
        let (lock, now) = (self.lock.clone(), Timestamp::now());
        let value = self.sent.get_or_insert_with(|| lock.value(now)).clone();
        let may_be_own = std::mem::replace(&mut self.was_unanswered, false);
        let edit = move |node: &mut serde_json::Value| {
            let annotation = &mut node["metadata"]["annotations"][lock.key];
            let is_open =
                lock.is_open(annotation.as_str(), now) || (may_be_own && *annotation == *value);
            *annotation = value.into();
            is_open
        };
        Call::Edit(self.path.clone(), Box::new(edit))
    }

    /// Takes in the outcome of [`Self::take`]: whether it was written, or `None` if that is unknown.
    pub fn answered(&mut self, was_written: Option<bool>) {
        (self.is_held, self.was_unanswered) = (was_written == Some(true), was_written.is_none());
        self.sent.take_if(|_| was_written == Some(false));
    }

    /// `None` if it cannot have been taken.
    pub fn release(self) -> Option<Call> {
        let (key, value) = (self.lock.key, self.sent?);
        let edit = move |node: &mut serde_json::Value| {
            let annotations = node["metadata"]["annotations"].as_object_mut();
            annotations.and_then(|all| all.remove(key)).is_some_and(|own| own == *value)
        };
        Some(Call::Edit(self.path, Box::new(edit)))
    }
}
