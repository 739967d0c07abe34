//! Says why a queue may not have more, and what would help.

use scoria_sdk::{Queue, Refusal, Resource, within};

use crate::shares::Share;

pub fn closed(queue: &Queue) -> Refusal {
    Refusal::new("QueueClosed", format!("queue {} is not open", queue.name()))
        .advice("open the queue, or submit the job to another")
        .until_eased(true)
}

/// A queue's request for more of one resource.
pub struct Request<'a> {
    pub queue: &'a Queue,
    pub resource: Resource,
    pub asked: f64,
    /// What counts against the queue already.
    pub taken: f64,
}

impl Request<'_> {
    pub fn exceeds(&self, limit: f64) -> bool {
        !within(self.taken + self.asked, limit)
    }

    pub fn over_capability(&self, capability: f64) -> Refusal {
        let limit = format!("its capability of {}", self.resource.quantity(capability));
        let enough = self.resource.describe(self.taken + self.asked);
        self.refusal("QueueCapabilityExceeded", capability, &limit)
            .advice(self.or_wait(capability, &format!("raise the queue's capability to {enough}")))
            .until_eased(true)
    }

    /// `room` is the cluster's `total`, less other queues' guarantees.
    pub fn over_cluster(&self, room: f64, total: f64) -> Refusal {
        let mut limit = format!("the cluster's {}", self.resource.quantity(total));
        let mut remedy = format!(
            "add nodes with at least {}",
            self.resource.describe(self.taken + self.asked - room)
        );
        if room < total {
            limit += &format!(
                ", of which {} is guaranteed to other queues",
                self.resource.quantity(total - room)
            );
            remedy += ", or lower those guarantees";
        }
        self.refusal("ClusterTooSmall", room, &limit)
            .advice(self.or_wait(room, &remedy))
            .more_nodes_help(true)
            .until_eased(true)
    }

    pub fn over_share(&self, share: &Share) -> Refusal {
        let limit = format!("its share of {}", self.resource.quantity(share.deserved));
        // A new job can raise a share that its queue's demand caps. It can also raise one that starts
        // from a guarantee, by leaving more to be handed out after the first round.
        let new_job_may_help = share.guaranteed || within(share.demand, share.deserved);
        self.refusal("QueueShareExceeded", share.deserved, &limit)
            .advice("wait for other jobs to end, raise the queue's weight, or add nodes")
            .more_nodes_help(true)
            .until_eased(!new_job_may_help)
            // Once the queue is below its share, it may pass it as a last resort.
            .lacking(self.resource, self.taken - share.deserved.max(0.0))
    }

    fn refusal(&self, reason: &str, limit: f64, limit_text: &str) -> Refusal {
        let (asked, left) = (
            self.resource.describe(self.asked),
            self.resource.quantity((limit - self.taken).max(0.0)),
        );
        Refusal::new(
            reason,
            format!(
                "queue {} is asked for {asked}, and has {left} left of {limit_text}",
                self.queue.name()
            ),
        )
        .lacking(self.resource, self.taken + self.asked - limit)
    }

    /// Waiting is advised only where the request would fit in the empty queue.
    fn or_wait(&self, limit: f64, remedy: &str) -> String {
        let alternative = if self.asked <= limit {
            "wait for the queue's other jobs to end"
        } else {
            "ask for less"
        };
        format!("{alternative}, or {remedy}")
    }
}
