//! The import `node-groups`.

use foldhash::HashMap;
use wasmtime::Result;

use super::{Context, amounts, check_name, visible};
use crate::ingest::objects::Text;
use crate::sandbox::bindings::node_groups::{self, GroupAffinity, GroupAmounts};
use crate::snapshot::{NodeId, QueueId, Snapshot, Stamp, TextColumn, Totals};

/// What queues use under each value of a label, kept so that a placement costs one node's recount.
#[derive(Default)]
pub struct Tallies(HashMap<(QueueId, String), Tally>);

impl Tallies {
    /// Plugins choose the labels, so the number kept must have a bound.
    const MOST: usize = 256;
}

#[derive(Default)]
struct Tally {
    stamp: Stamp,
    by_node: HashMap<NodeId, Totals>,
    /// By a value's number in its column.
    by_value: Vec<Totals>,
}

impl Tally {
    fn catch_up(&mut self, snapshot: &Snapshot, queue: QueueId, column: &TextColumn) {
        let (stamps, nodes) = (&snapshot.stamps, &snapshot.nodes);
        // Short of these changes, no pod has changed its queue and no node its label.
        let regrouped = stamps.edits.max(stamps.demand).max(nodes.spec_trail.latest());
        let touched = nodes.usage_trail.since(self.stamp).filter(|_| regrouped <= self.stamp);
        let mut touched: Vec<NodeId> = match touched {
            Some(touched) => touched.collect(),
            None => {
                *self = Self::default();
                let jobs = snapshot.jobs.iter().filter(|(_, job)| job.queue == Some(queue));
                let pods = jobs.flat_map(|(_, job)| &job.pods);
                pods.filter_map(|pod| snapshot.pods[*pod].standing.node()).collect()
            }
        };
        touched.sort_unstable();
        touched.dedup();
        self.by_value.resize_with(column.values.len() + 1, Totals::default);
        for node in touched {
            let pods = nodes.table.get(node).into_iter().flat_map(|node| node.pods.iter().copied());
            let is_own = |pod: &_| {
                snapshot.pods[*pod].job.is_some_and(|job| snapshot.jobs[job].queue == Some(queue))
            };
            let (used, sum) = (
                snapshot.total_request(pods.filter(is_own)),
                &mut self.by_value[column.rows[node.index()] as usize],
            );
            sum.add(1, used.iter());
            self.by_node.insert(node, used).into_iter().for_each(|old| sum.add(-1, old.iter()));
        }
        self.stamp = stamps.any;
    }
}

impl node_groups::Host for Context {
    fn affinity(&mut self, queue: u32) -> Result<Option<GroupAffinity>> {
        let groups = &self.known_queue(queue)?.2.node_groups;
        let owned = |lists: &[Vec<Text>; 2]| {
            lists.each_ref().map(|list| list.iter().map(Text::to_string).collect())
        };
        let ([required, preferred], [required_anti, preferred_anti]) =
            (owned(&groups.affinity), owned(&groups.anti_affinity));
        let names_any =
            groups.affinity.iter().chain(&groups.anti_affinity).any(|list| !list.is_empty());
        Ok(names_any.then_some(GroupAffinity {
            required,
            preferred,
            required_anti,
            preferred_anti,
        }))
    }

    fn limits(&mut self, queue: u32) -> Result<Result<Vec<GroupAmounts>, String>> {
        let groups = self.known_queue(queue)?.2.node_groups.clone();
        let resources = &self.view()?.0.resources;
        // No pod requests a resource that has no id.
        let known = |(name, limit): &(Text, i64)| Some((resources.find(name)?, *limit));
        let limits = groups.limits.iter().map(|(group, limits)| GroupAmounts {
            group: group.to_string(),
            amounts: amounts(limits.iter().filter_map(known)),
        });
        Ok(groups.limits_error.map_or_else(|| Ok(limits.collect()), Err))
    }

    fn usage(&mut self, queue: u32, key: String) -> Result<Vec<GroupAmounts>> {
        self.known_queue(queue)?;
        self.reads.state.note_totals(true);
        let snapshot = visible(self.snapshot.as_ref(), self.configured)?;
        let (queue, column) = (QueueId(queue), snapshot.nodes.label(check_name(&key)?));
        if column.values.is_empty() {
            return Ok(Vec::new());
        }
        if self.tallies.0.len() >= Tallies::MOST {
            self.tallies.0.clear();
        }
        let tally = self.tallies.0.entry((queue, key)).or_default();
        tally.catch_up(snapshot, queue, &column);
        let groups = column.values.iter().zip(&tally.by_value[1..]);
        Ok(groups
            .map(|(group, used)| GroupAmounts {
                group: group.to_string(),
                amounts: amounts(used.iter()),
            })
            .collect())
    }
}
