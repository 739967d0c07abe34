//! Keeps the roles of a job together or apart, as its annotations ask.

mod buckets;
mod relations;

use std::collections::BTreeMap;

use buckets::Buckets;
use relations::Relations;
use scoria_sdk::{
    Job, Key, Nodes, Order, Plugin, Pod, QueueCache, Scale, Score, Scores, Term, Weight, cluster,
};

#[derive(Default, serde::Deserialize)]
#[serde(default)]
struct TaskTopology {
    #[serde(rename = "task-topology.weight")]
    weight: Option<Weight>,
    /// By pod, for the one job that a call is about.
    #[serde(skip)]
    keys: QueueCache<BTreeMap<u32, Key>>,
}

impl Plugin for TaskTopology {}

/// The pods of a role take its places in the buckets in order of index.
fn keys(job: &Job) -> BTreeMap<u32, Key> {
    let Some(relations) = Relations::read(job) else { return BTreeMap::new() };
    let mut places = cluster::with_nodes(|nodes| Buckets::fill(job, &relations, nodes).places());
    let key = |pod: Pod| Some((pod.id(), places[relations.role(pod.role())?].pop()?));
    job.pending_pods().into_iter().filter_map(key).collect()
}

impl Order for TaskTopology {
    /// Bucket by bucket, and pods that are in none last.
    fn task_key(&self, pod: &Pod) -> Key {
        self.keys.of_call(|| keys(pod.job())).get(&pod.id()).cloned().unwrap_or_else(|| vec![0.0])
    }
}

impl TaskTopology {
    fn closeness(&self, pod: &Pod, nodes: &Nodes) -> Scores {
        let scores = Relations::read(pod.job()).and_then(|relations| {
            Buckets::fill(pod.job(), &relations, nodes).scores(relations.role(pod.role())?, nodes)
        });
        scores.unwrap_or(Scores::same(0.0))
    }
}

impl Score for TaskTopology {
    fn terms(&self) -> Vec<Term<Self>> {
        let Weight(weight) = self.weight.unwrap_or(Weight(1.0));
        vec![Term::new("closeness", weight, Scale::Raw, Self::closeness)]
    }
}

scoria_sdk::export!(TaskTopology: Order, Score);

#[cfg(test)]
mod tests;
