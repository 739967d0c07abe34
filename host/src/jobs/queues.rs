//! What a Command does to Queues.

use crate::ingest::job::{Command, Order};
use crate::ingest::objects::Queue;
use crate::snapshot::{QueueId, Snapshot};

const ROOT: &str = "root";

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

/// The queues that an order for the queue `id` opens or closes, or why it is refused.
pub fn reach(snapshot: &Snapshot, id: QueueId, order: Order) -> Result<Vec<QueueId>, String> {
    let name = |id: QueueId| &snapshot.queues.table[id].name;
    if order == Order::OpenQueue {
        let is_closed = |id: &QueueId| object(snapshot, *id).is_some_and(|queue| !queue.open);
        return match ancestors(snapshot, id).find(is_closed) {
            Some(above) => Err(format!("it cannot be opened while {} is closed", name(above))),
            None => Ok(vec![id]),
        };
    }
    if name(id) == ROOT {
        return Err("the root queue cannot be closed".into());
    }
    let is_reached = |own: &QueueId| *own == id || ancestors(snapshot, *own).any(|up| up == id);
    Ok(snapshot.queues.known().filter(is_reached).collect())
}
