//! The import `queues`.

use wasmtime::{Result, bail};

use super::{Context, amounts, number, owned, seconds};
use crate::ingest::objects::Queue;
use crate::sandbox::bindings::queues::{self, QueueAmount};
use crate::sandbox::bindings::types;
use crate::snapshot::{QueueEntry, QueueId, Queues, ResourceId};

const ROOT: &str = "root";

impl Context {
    fn queues(&mut self) -> Result<&Queues> {
        let (snapshot, reads) = self.view()?;
        reads.state.specs = true;
        Ok(&snapshot.queues)
    }

    pub(super) fn known_queue(&mut self, queue: u32) -> Result<(&Queues, &QueueEntry, &Queue)> {
        let queues = self.queues()?;
        match queues.table.get(QueueId(queue)) {
            Some(entry @ QueueEntry { object: Some(object), .. }) => Ok((queues, entry, object)),
            _ => bail!("there is no queue {queue}"),
        }
    }

    fn note_queue_amount(&mut self, which: QueueAmount) {
        let stated = [QueueAmount::Capability, QueueAmount::Guarantee, QueueAmount::Deserved];
        self.reads.state.note_totals(!stated.contains(&which));
    }
}

impl queues::Host for Context {
    fn revision(&mut self) -> Result<queues::QueueRevision> {
        let (snapshot, reads) = self.view()?;
        reads.state.note_totals(true);
        Ok(queues::QueueRevision {
            specs: snapshot.stamps.queue_specs,
            demand: snapshot.stamps.demand,
        })
    }

    fn all(&mut self) -> Result<Vec<u32>> {
        Ok(self.queues()?.known().map(|queue| queue.0).collect())
    }

    fn spec(&mut self, queue: u32) -> Result<queues::QueueSpec> {
        let (queues, entry, object) = self.known_queue(queue)?;
        let parent = if object.parent.is_empty() { ROOT } else { &object.parent };
        Ok(queues::QueueSpec {
            priority: object.priority,
            weight: object.weight,
            created: seconds(entry.created()),
            open: object.open,
            reclaimable: object.reclaimable,
            parent: queues.find(parent).filter(|_| entry.name != ROOT).map(|parent| parent.0),
        })
    }

    fn name(&mut self, queue: u32) -> Result<String> {
        Ok(self.known_queue(queue)?.1.name.to_string())
    }

    fn parent_name(&mut self, queue: u32) -> Result<String> {
        Ok(self.known_queue(queue)?.2.parent.to_string())
    }

    fn label(&mut self, queue: u32, key: String) -> Result<Option<String>> {
        Ok(owned(self.known_queue(queue)?.2.meta.labels.get(&key)))
    }

    fn annotation(&mut self, queue: u32, key: String) -> Result<Option<String>> {
        Ok(owned(self.known_queue(queue)?.2.meta.annotations.get(&key)))
    }

    fn amounts(&mut self, queue: u32, which: QueueAmount) -> Result<Vec<types::Amount>> {
        self.note_queue_amount(which);
        let (_, queue, _) = self.known_queue(queue)?;
        Ok(match which {
            QueueAmount::Capability => amounts(queue.capability.iter()),
            QueueAmount::Guarantee => amounts(queue.guarantee.iter()),
            QueueAmount::Deserved => amounts(queue.deserved.iter()),
            QueueAmount::Allocated => amounts(queue.allocated.iter()),
            QueueAmount::Demand => amounts(queue.allocated.plus(&queue.pending).iter()),
            QueueAmount::Held => amounts(queue.held.iter()),
            QueueAmount::Elastic => amounts(queue.elastic.iter()),
        })
    }

    fn column(&mut self, which: QueueAmount, resource: u32) -> Result<Vec<f64>> {
        self.note_queue_amount(which);
        let (resource, mut column) = (ResourceId(resource), Vec::new());
        for (id, queue) in self.queues()?.table.iter().filter(|(_, queue)| queue.object.is_some()) {
            column.resize(id.index(), 0.0);
            column.push(number(match which {
                QueueAmount::Capability => queue.capability.get(resource).into(),
                QueueAmount::Guarantee => queue.guarantee.get(resource).into(),
                QueueAmount::Deserved => queue.deserved.get(resource).into(),
                QueueAmount::Allocated => queue.allocated.get(resource),
                QueueAmount::Demand => queue.allocated.get(resource) + queue.pending.get(resource),
                QueueAmount::Held => queue.held.get(resource),
                QueueAmount::Elastic => queue.elastic.get(resource),
            }));
        }
        Ok(column)
    }
}
