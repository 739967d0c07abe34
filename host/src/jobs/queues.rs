//! What a Command does to Queues.

use foldhash::HashMap;

use crate::ingest::job::{Command, Order};
use crate::ingest::objects::Queue;
use crate::snapshot::{QueueId, Snapshot};

const ROOT: &str = "root";
/// Volcano's annotation, `true` on a queue that opens again with its parent.
pub const CLOSED_BY_PARENT: &str = "volcano.sh/closed-by-parent";

fn object(snapshot: &Snapshot, id: QueueId) -> Option<&Queue> {
    snapshot.queues.table[id].object.as_ref()
}

/// The queues above this one, nearest first. A ring of parents ends somewhere.
fn ancestors(snapshot: &Snapshot, id: QueueId) -> impl Iterator<Item = QueueId> {
    let parent = |id: &QueueId| snapshot.queues.find(&object(snapshot, *id)?.parent);
    std::iter::successors(parent(&id), parent).take(snapshot.queues.known().count())
}

/// The queue that `command` is for, if it is for one and that exists.
pub fn target(snapshot: &Snapshot, command: &Command) -> Option<QueueId> {
    let id = snapshot.queues.find(&command.target)?;
    let uids = [&command.target_uid, &object(snapshot, id)?.meta.uid];
    let is_meant = uids[0] == uids[1] || uids.iter().any(|uid| uid.is_empty());
    (is_meant && !matches!(command.order, Order::Job(_))).then_some(id)
}

/// The state that an order leaves a queue in.
pub struct Outcome {
    /// The queue.
    pub id: QueueId,
    /// It is closed only because one above it is, and so gets [`CLOSED_BY_PARENT`].
    pub is_closed_by_parent: bool,
}

/// The queues that an order for the queue `id` opens or closes, from the top down, or why it is
/// refused. One that was closed by an order of its own stays so until it gets another.
pub fn reach(snapshot: &Snapshot, id: QueueId, order: Order) -> Result<Vec<Outcome>, String> {
    let (name, opens) = (|id: QueueId| &snapshot.queues.table[id].name, order == Order::OpenQueue);
    let is_closed = |id: &QueueId| object(snapshot, *id).is_some_and(|queue| !queue.open);
    if let Some(above) = ancestors(snapshot, id).find(is_closed).filter(|_| opens) {
        return Err(format!("it cannot be opened while {} is closed", name(above)));
    }
    if !opens && name(id) == ROOT {
        return Err("the root queue cannot be closed".into());
    }
    let mut followers = HashMap::<&str, Vec<QueueId>>::default();
    for own in snapshot.queues.known().filter(|own| *own != id) {
        let follows = |queue: &&Queue| {
            queue.open || queue.meta.annotations.get(CLOSED_BY_PARENT) == Some("true")
        };
        if let Some(queue) = object(snapshot, own).filter(follows) {
            followers.entry(&queue.parent).or_default().push(own);
        }
    }
    let (mut reached, mut left) = (Vec::new(), vec![id]);
    while let Some(own) = left.pop() {
        reached.push(Outcome { id: own, is_closed_by_parent: !opens && own != id });
        left.extend(followers.remove(name(own).as_str()).unwrap_or_default());
    }
    Ok(reached)
}
