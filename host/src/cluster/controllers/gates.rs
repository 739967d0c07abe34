//! Opens and closes Queues. It goes by a fresh list, since the watch may not yet show what the last
//! Command did.

use serde_json::Value;
use serde_json::value::RawValue;

use crate::cluster::api::{Api, Failure};
use crate::cluster::outbox::Call;
use crate::cluster::sources::{Key, Resource};
use crate::cluster::watch::pages;
use crate::ingest::job::{Command, Order};
use crate::ingest::manifest::parse_unshared;
use crate::ingest::objects::{Kind, Object};
use crate::jobs::queues::{CLOSED_BY_PARENT, Outcome, reach, target};
use crate::snapshot::Snapshot;

/// Carries out a Command for a Queue, or returns why it is refused. It can be repeated without harm.
pub async fn obey(api: &Api, command: &Command) -> Result<Option<String>, Failure> {
    let mut queues = Vec::new();
    let read = |json: &&RawValue| parse_unshared(Kind::Queue, json.get().as_bytes()).ok();
    let source = Resource::of(Kind::Queue).source();
    pages(api, &source, |page| queues.extend(page.iter().filter_map(read))).await?;
    let edits = match edits(queues, command) {
        Ok(edits) => edits,
        Err(why) => return Ok(Some(why)),
    };
    for edit in edits {
        edit.make(api).await?;
    }
    Ok(None)
}

fn edits(queues: Vec<Object>, command: &Command) -> Result<Vec<Call>, String> {
    let mut snapshot = Snapshot::default();
    queues.into_iter().for_each(|queue| snapshot.apply(queue));
    let id = target(&snapshot, command).ok_or("it does not exist")?;
    let (opens, mut edits) = (command.order == Order::OpenQueue, Vec::new());
    for Outcome { id, is_closed_by_parent } in reach(&snapshot, id, command.order)? {
        let path = Resource::of(Kind::Queue).path(&Key::new("", &snapshot.queues.table[id].name));
        let state = Call::EditStatus(path.clone(), Box::new(move |queue| set_state(queue, opens)));
        let mark = Call::Edit(path, Box::new(move |queue| set_mark(queue, is_closed_by_parent)));
        // At no moment is a queue that follows its parent closed and unmarked.
        edits.extend(if opens { [state, mark] } else { [mark, state] });
    }
    Ok(edits)
}

/// The next count of its PodGroups decides whether a queue that closes is `Closed`.
fn set_state(queue: &mut Value, opens: bool) -> bool {
    let state = &mut queue["status"]["state"];
    let is_done = if opens { state == "Open" } else { state == "Closing" || state == "Closed" };
    *state = if opens { "Open" } else { "Closing" }.into();
    !is_done
}

fn set_mark(queue: &mut Value, is_marked: bool) -> bool {
    let mark = &mut queue["metadata"]["annotations"][CLOSED_BY_PARENT];
    (std::mem::replace(mark, is_marked.to_string().into()) == "true") != is_marked
}
