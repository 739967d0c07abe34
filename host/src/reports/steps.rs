//! The order of the writes that turn what a report shows into what it should.
//!
//! No write changes two ConfigMaps, so a split rank table changes in three passes. All old parts are
//! set to `initializing`, part 0 first. The new content is put in. Then all are set to `complete`,
//! part 0 last. So while any part says `complete`, every part holds its share of the same table.

use super::config_map::ConfigMap;
use super::rank_table::{COMPLETE, content, staged};
use super::summary::{TABLE, is_occasional};
use crate::ingest::objects::TextMap;

/// One write.
#[derive(Debug)]
pub enum Step {
    /// Create or update the part with this index.
    Put(usize, ConfigMap),
    /// Delete it.
    Delete(usize),
}

/// The next write, if any. `shown` has the published parts with their indexes, in order.
pub fn next_step(shown: &[(usize, &ConfigMap)], mut wanted: Vec<ConfigMap>) -> Option<Step> {
    let at = |index| shown.iter().find(|(own, _)| *own == index).map(|(_, part)| *part);
    let total = wanted.len();
    let was_split = |(_, part): &(_, &ConfigMap)| !matches!(part.field("total"), "" | "1");
    if total > 1 || shown.iter().any(was_split) {
        let holds = |index| at(index).is_some_and(|part| has_same_table(part, &wanted[index]));
        let lacking = (0..total).find(|index| !holds(*index));
        let misleads = |(index, part): &&(usize, &ConfigMap)| {
            part.field(TABLE).starts_with(COMPLETE) && (lacking.is_some() || *index >= total)
        };
        if let Some((index, part)) = shown.iter().find(misleads) {
            return Some(Step::Put(*index, withheld(part)));
        }
        if let Some(index) = lacking.filter(|_| total > 1) {
            return Some(Step::Put(index, merged(at(index), withheld(&wanted[index]))));
        }
    }
    if let Some((index, _)) = shown.last().filter(|(index, _)| *index >= total) {
        return Some(Step::Delete(*index));
    }
    std::iter::from_fn(|| wanted.pop().map(|part| (wanted.len(), part))).find_map(
        |(index, part)| {
            let part = merged(at(index), part);
            (at(index) != Some(&part)).then_some(Step::Put(index, part))
        },
    )
}

fn has_same_table(a: &ConfigMap, b: &ConfigMap) -> bool {
    a.field("job_id") == b.field("job_id") && content(a.field(TABLE)) == content(b.field(TABLE))
}

/// A part of a summary that tells readers to wait.
pub(super) fn withheld(part: &ConfigMap) -> ConfigMap {
    let data = part.data.with([(TABLE, staged(part.field(TABLE)).as_str())]);
    ConfigMap { data, ..part.clone() }
}

/// Keeps the labels and annotations that others have added.
fn merged(shown: Option<&ConfigMap>, mut wanted: ConfigMap) -> ConfigMap {
    let merge = |old: &TextMap, new: &TextMap| {
        old.iter().filter(|(key, _)| !is_occasional(key)).chain(new.iter()).collect()
    };
    if let Some(shown) = shown {
        wanted.labels = merge(&shown.labels, &wanted.labels);
        wanted.annotations = merge(&shown.annotations, &wanted.annotations);
    }
    wanted
}
