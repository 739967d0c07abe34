//! The smallest part of a Job that may start.

use std::cmp::Reverse;

use crate::ingest::job::{Job, Task};
use crate::ingest::objects::{Quantities, Text};

/// How many pods of `tasks` must start together. The Job's other tasks wait on `dependsOn`; their
/// pods do not exist, so counting them would keep the Job from ever starting.
pub(super) fn min_member(job: &Job, tasks: &[&Task]) -> u32 {
    let all_minimums: u32 = job.tasks.iter().map(|task| task.min_available).sum();
    let minimums: u32 = tasks.iter().map(|task| task.min_available).sum();
    let replicas: u32 = tasks.iter().map(|task| task.replicas).sum();
    let without_waiting = job.min_available.saturating_sub(all_minimums - minimums);
    without_waiting.max(job.min_available.min(minimums)).min(replicas)
}

/// The requests of `members` pods, taken from the tasks of highest priority first.
pub(super) fn min_resources(
    mut tasks: Vec<&Task>,
    members: u32,
    priority_of: impl Fn(&str) -> i32,
) -> Quantities {
    tasks.sort_by_key(|task| Reverse(priority_of(&task.spec.priority_class)));
    let minimums: u32 = tasks.iter().map(|task| task.min_available).sum();
    // Task minimums hold only if the gang's own covers them.
    let honored = members >= minimums;
    let mut spare = if honored { members - minimums } else { members };
    let counts = tasks.into_iter().map(|task| {
        let required = if honored { task.min_available } else { 0 };
        let extra = spare.min(task.replicas - required);
        spare -= extra;
        (&task.spec.requests, required + extra)
    });
    usage(counts)
}

/// The sum of so many pods with each of these requests. Each pod also takes one of `pods`.
pub(super) fn usage<'a>(pods: impl IntoIterator<Item = (&'a Quantities, u32)>) -> Quantities {
    const ONE_POD: (Text, i64) = (Text::const_new("pods"), 1);
    let mut sum = Quantities::new();
    for (requests, count) in pods.into_iter().filter(|(_, count)| *count > 0) {
        for (name, amount) in requests.iter().chain([&ONE_POD]) {
            let amount = amount.saturating_mul(count.into());
            match sum.binary_search_by(|(own, _)| own.cmp(name)) {
                Ok(at) => sum[at].1 = sum[at].1.saturating_add(amount),
                Err(at) => sum.insert(at, (name.clone(), amount)),
            }
        }
    }
    sum
}
