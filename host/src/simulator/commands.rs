//! The Commands of the input.

use super::{Due, Simulation};
use crate::ingest::job::{Command, Order};
use crate::ingest::manifest::{FieldError, Printable};
use crate::ingest::objects::{Object, Queue};
use crate::ingest::timing::Timing;
use crate::jobs::queues::{self, CLOSED_BY_PARENT, Outcome};
use crate::jobs::{Input, after};

impl Simulation {
    /// Has each Command obeyed at its time, once all else in that instant has settled.
    pub fn add_commands(&mut self, mut commands: Vec<Command>) -> Result<(), FieldError> {
        commands.sort_by_cached_key(|own| (own.meta.created, own.meta.name.clone()));
        for command in commands {
            let wait = Timing::read(&command.meta.annotations)?.submit_at.unwrap_or_default();
            self.set_timer(after(self.script.start, wait), Due::Command(self.commands.len()));
            self.commands.push(command);
        }
        Ok(())
    }

    pub(super) fn obey(&mut self, at: usize) {
        let command = self.commands[at].clone();
        let outcome = match command.order {
            Order::Job(action) => {
                let key =
                    self.find_job(&command.meta.namespace, &command.target, &command.target_uid);
                key.map(|key| self.notify(key, Input::Command(action))).map(Ok)
            }
            order => queues::target(self.scheduler.snapshot(), &command).map(|id| {
                for Outcome { id, is_closed_by_parent } in
                    queues::reach(self.scheduler.snapshot(), id, order)?
                {
                    let snapshot = self.scheduler.snapshot_mut();
                    if let Some(mut queue) = snapshot.queues.table[id].object.clone() {
                        let mark = (CLOSED_BY_PARENT, &*is_closed_by_parent.to_string());
                        queue.meta.annotations = queue.meta.annotations.with([mark]);
                        let open = order == Order::OpenQueue;
                        snapshot.apply(Object::Queue(Queue { open, ..queue }));
                    }
                }
                Ok(())
            }),
        };
        if let Err(why) = outcome.unwrap_or_else(|| Err("it does not exist".to_owned())) {
            let (name, target) = (&command.meta.name, Printable(&command.target));
            tracing::warn!("the Command {name} has no effect on {target}: {why}");
        }
    }
}
