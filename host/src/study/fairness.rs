//! How evenly, by weight, queues held the cluster while some of them wanted more.

use std::collections::BTreeMap;

use super::waited;
use crate::ingest::objects::Text;
use crate::simulator::history::{History, Series};
use crate::simulator::report::Report;

/// The run is judged in this many equal parts.
const PARTS: usize = 500;

/// The mean of [`index`] over the parts of the run in which a job waited; 1 if none did.
pub fn of(report: &Report, history: &History) -> f64 {
    let end = history.end.as_secs_f64();
    let mut spans: BTreeMap<&Text, Vec<_>> =
        history.queues.keys().map(|name| (name, Vec::new())).collect();
    for job in &report.jobs {
        if let Some((from, to)) = waited(job) {
            let span = (from.0.as_secs_f64(), to.map(|to| to.0.as_secs_f64()));
            spans.entry(&job.queue).or_default().push(span);
        }
    }
    let mut parts = vec![Vec::new(); PARTS];
    for (name, spans) in spans {
        let queue = history.queues.get(name).cloned().unwrap_or_default();
        let waiting = Series::counting(spans.into_iter()).means(end, PARTS);
        let states = queue.share.means(end, PARTS).into_iter().zip(waiting);
        for (part, (share, waiting)) in parts.iter_mut().zip(states) {
            part.push((share / f64::from(queue.weight.max(1)), waiting > 0.0));
        }
    }
    let indexes: Vec<f64> = parts.iter().filter_map(|queues| index(queues)).collect();
    if indexes.is_empty() { 1.0 } else { indexes.iter().sum::<f64>() / indexes.len() as f64 }
}

/// Jain's index of each queue's share per weight, given with whether it has a job waiting. A queue
/// that holds less than all that wait has what it wants, and is left out. `None` if none waits.
fn index(queues: &[(f64, bool)]) -> Option<f64> {
    let waiting = queues.iter().filter(|(_, waits)| *waits);
    let least = waiting.map(|(share, _)| *share).reduce(f64::min)?;
    let rivals = queues.iter().filter(|(share, waits)| *waits || *share > least);
    let (count, sum, squares) = rivals
        .fold((0.0, 0.0, 0.0), |(count, sum, squares), (share, _)| {
            (count + 1.0, sum + share, squares + share * share)
        });
    Some(if squares > 0.0 { sum * sum / (count * squares) } else { 1.0 })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_holding_more_than_a_queue_that_waits_is_unfair() {
        assert_eq!(index(&[(1.0, false), (0.0, false)]), None);
        assert_eq!(index(&[(0.75, true), (0.25, false)]), Some(1.0));
        assert_eq!(index(&[(0.75, false), (0.25, true)]), Some(0.8));
        assert_eq!(index(&[(1.0, true), (0.0, true)]), Some(0.5));
    }
}
