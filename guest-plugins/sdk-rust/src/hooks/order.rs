//! Who goes first.

use crate::bindings::order::wit;
use crate::call::{if_answered, unanswered};
use crate::export::{Exported, Exports};
use crate::{Job, Plugin, Pod, Queue};

/// A sort key of at most 32 numbers, none of them NaN. Keys are compared number by number, and the
/// lower goes first. On a tie the next plugin decides.
pub type Key = Vec<f64>;

/// Who goes first. The host stops asking about a method that is left at its default.
pub trait Order: Plugin {
    /// Orders queues.
    fn queue_key(&self, _queue: &Queue) -> Key {
        unanswered(Key::new())
    }

    /// The other queues whose keys can change when this queue's `allocated` does.
    fn queues_moved_by(&self, _queue: &Queue) -> Vec<Queue> {
        unanswered(Vec::new())
    }

    /// Orders the jobs of one queue.
    fn job_key(&self, _job: &Job) -> Key {
        unanswered(Key::new())
    }

    /// Orders the pods of one job.
    fn task_key(&self, _pod: &Pod) -> Key {
        unanswered(Key::new())
    }

    /// Orders the pods that might be evicted for `asker`.
    fn victim_key(&self, _asker: &Job, _pod: &Pod) -> Key {
        unanswered(Key::new())
    }
}

fn keys<P: Exported, T>(items: Vec<T>, mut key: impl FnMut(&P, T) -> Key) -> Option<wit::Keys> {
    Exports::<P>::with(|instance| {
        let plugin = instance.begin_call();
        let mut keys = wit::Keys {
            lengths: Vec::with_capacity(items.len()),
            numbers: Vec::with_capacity(items.len()),
        };
        for item in items {
            let key = if_answered(key(plugin, item))?;
            keys.lengths.push(u8::try_from(key.len()).expect("a key has at most 32 numbers"));
            keys.numbers.extend(key);
        }
        Some(keys)
    })
}

impl<P: Exported + Order> wit::Guest for Exports<P> {
    fn queue_keys(queues: Vec<u32>) -> Option<wit::Keys> {
        keys(queues, |plugin: &P, queue| plugin.queue_key(&Queue::new(queue)))
    }

    fn queues_moved_by(queue: u32) -> Option<Vec<u32>> {
        let moved =
            Self::with(|instance| instance.begin_call().queues_moved_by(&Queue::new(queue)));
        if_answered(moved.iter().map(|queue| queue.id).collect())
    }

    fn job_keys(jobs: Vec<u32>) -> Option<wit::Keys> {
        keys(jobs, |plugin: &P, job| plugin.job_key(&Job::new(job)))
    }

    fn task_keys(pods: Vec<u32>) -> Option<wit::Keys> {
        keys(pods, |plugin: &P, pod| plugin.task_key(&Pod::new(pod)))
    }

    fn victim_keys(asker: u32, pods: Vec<u32>) -> Option<wit::Keys> {
        let (asker, mut pod) = (Job::new(asker), Pod::new(0));
        keys(pods, |plugin: &P, id| plugin.victim_key(&asker, pod.advance(id)))
    }
}
