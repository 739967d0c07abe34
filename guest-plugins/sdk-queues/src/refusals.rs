//! Says why a queue may not have more, and what would help.

use std::collections::BTreeSet;

use scoria_sdk::{Queue, Refusal, Resource, within};

pub(crate) fn closed(queue: &Queue) -> Refusal {
    Refusal::new("QueueClosed", format!("queue {} is not open", queue.name()))
        .advice("Open the queue, or submit the job to another.")
        .until_eased(true)
}

pub(crate) fn not_leaf(queue: &Queue, child: &Queue) -> Refusal {
    let (name, child) = (queue.name(), child.name());
    let message = format!("queue {name} is the parent of {child}, and only a leaf queue runs jobs");
    Refusal::new("QueueNotLeaf", message)
        .advice("Submit the job to a queue that has no children.")
        .until_eased(true)
}

/// For a queue whose parents do not lead to `root`.
pub(crate) fn detached(queue: &Queue) -> Refusal {
    let (mut last, mut seen, mut chain) = (Queue::at(queue.row()), BTreeSet::new(), String::new());
    while seen.insert(last.row()) {
        chain += &format!("{} -> ", last.name());
        let Some(parent) = last.parent() else {
            let (name, parent) = (last.name(), last.parent_name());
            let message = format!("the parent of queue {name}, {parent}, does not exist");
            return Refusal::new("QueueParentMissing", message)
                .advice(format!("Create queue {parent}, or change spec.parent of queue {name}."))
                .until_eased(true);
        };
        last = parent;
    }
    let name = last.name();
    Refusal::new("QueueCycle", format!("the queues' parents form a cycle: {chain}{name}"))
        .advice(format!("Change spec.parent of queue {name}."))
        .until_eased(true)
}

/// A queue's request for more of one resource.
pub struct Request {
    /// The queue's row.
    pub row: usize,
    /// The resource.
    pub resource: Resource,
    /// How much more.
    pub asked: f64,
    /// What counts against the queue already.
    pub taken: f64,
}

impl Request {
    /// Whether it would take the queue past `limit`.
    pub fn exceeds(&self, limit: f64) -> bool {
        !within(self.taken + self.asked, limit)
    }

    /// The refusal for passing the queue's own capability.
    pub fn over_capability(&self, capability: f64) -> Refusal {
        let limit = format!("its capability of {}", self.resource.quantity(capability));
        let enough = self.resource.describe(self.taken + self.asked);
        self.refusal("QueueCapabilityExceeded", capability, &limit)
            .advice(self.or_wait(capability, &format!("raise the queue's capability to {enough}")))
    }

    /// `room` is `whole`, less other queues' guarantees. That is the capability of `owner`, or else
    /// the cluster's size.
    pub(crate) fn over_room(&self, room: f64, whole: f64, owner: Option<usize>) -> Refusal {
        let (size, lack) =
            (self.resource.quantity(whole), self.resource.describe(self.taken + self.asked - room));
        let (reason, mut limit, mut remedy) = match owner.map(Queue::at) {
            None => (
                "ClusterTooSmall",
                format!("the cluster's {size}"),
                format!("add nodes with at least {lack}"),
            ),
            Some(owner) => (
                "QueueCapabilityExceeded",
                format!("queue {}'s capability of {size}", owner.name()),
                format!("raise that capability by {lack}"),
            ),
        };
        if room < whole {
            let guaranteed = self.resource.quantity(whole - room);
            limit += &format!(", of which {guaranteed} is guaranteed to other queues");
            remedy += ", or lower those guarantees";
        }
        self.refusal(reason, room, &limit)
            .advice(self.or_wait(room, &remedy))
            .more_nodes_help(owner.is_none())
    }

    /// The refusal for passing the queue's share. It gives no advice.
    pub fn over_share(&self, share: f64) -> Refusal {
        let limit = format!("its share of {}", self.resource.quantity(share));
        self.refusal("QueueShareExceeded", share, &limit).more_nodes_help(true)
    }

    fn refusal(&self, reason: &str, limit: f64, limit_text: &str) -> Refusal {
        let asked = self.resource.describe(self.asked);
        let left = self.resource.quantity((limit - self.taken).max(0.0));
        let queue = Queue::at(self.row);
        let message = format!(
            "queue {} is asked for {asked}, and has {left} left of {limit_text}",
            queue.name()
        );
        Refusal::new(reason, message)
            .until_eased(true)
            .lacking(self.resource, self.taken + self.asked - limit)
    }

    /// Waiting is advised only where the request would fit in the empty queue.
    fn or_wait(&self, limit: f64, remedy: &str) -> String {
        let alternative = if self.asked <= limit {
            "Wait for the queue's other jobs to end"
        } else {
            "Ask for less"
        };
        format!("{alternative}, or {remedy}.")
    }
}
