//! The hooks, with the host's own types going in and checked answers coming out.

use std::sync::Arc;

use wasmtime::{Result, format_err};

use super::answers::{CheckAnswer, Keys, Need, TermAnswer, Vote};
use super::imports::amounts;
use super::plugin::{Family, Fault, Plugin};
use crate::snapshot::{JobId, NodeSet, PodId, QueueId, Snapshot, Totals};

/// What is being put in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Items {
    /// Queues.
    Queues,
    /// The jobs of one queue.
    Jobs,
    /// The pods of one job.
    Tasks,
    /// Pods that could be evicted for this job.
    Victims(JobId),
}

/// What the `admit` family is asked.
#[derive(Clone, Copy, Debug)]
pub enum Question<'a> {
    /// May the job be placed at all?
    Valid(JobId),
    /// May it be enqueued?
    Enqueueable(JobId),
    /// Has the queue had enough?
    Overused(QueueId),
    /// May the job's queue take this much more?
    Allocatable(JobId, &'a Totals),
    /// May the job's queue take this much from other queues?
    MayReclaim(JobId, &'a Totals),
}

pub(super) fn exported<T>(family: Option<&T>) -> Result<&T> {
    family.ok_or_else(|| format_err!("it does not export this family"))
}

impl Plugin {
    /// Sort keys for these ids. `None` if the plugin never has a view on that order.
    pub fn keys(
        &mut self,
        snapshot: &Arc<Snapshot>,
        items: Items,
        ids: &[u32],
    ) -> Result<Option<Keys>, Fault> {
        self.call(Family::Order, snapshot, ids.len(), |exports, store| {
            let order = exported(exports.order.as_ref())?;
            let keys = match items {
                Items::Queues => order.call_queue_keys(store, ids),
                Items::Jobs => order.call_job_keys(store, ids),
                Items::Tasks => order.call_task_keys(store, ids),
                Items::Victims(asker) => {
                    store.data_mut().judge_for(asker);
                    order.call_victim_keys(store, asker.0, ids)
                }
            };
            keys?.map(|keys| Keys::checked(keys, ids.len())).transpose()
        })
    }

    /// The other queues whose keys move with this one's use. `None` if there never are any.
    pub fn queues_moved_by(
        &mut self,
        snapshot: &Arc<Snapshot>,
        queue: QueueId,
    ) -> Result<Option<Vec<QueueId>>, Fault> {
        self.call(Family::Order, snapshot, 1, |exports, store| {
            let moved = exported(exports.order.as_ref())?.call_queues_moved_by(store, queue.0)?;
            Ok(moved.map(|moved| moved.into_iter().map(QueueId).collect()))
        })
    }

    /// Its vote. `None` if it never has a view on that question.
    pub fn vote(
        &mut self,
        snapshot: &Arc<Snapshot>,
        question: Question,
    ) -> Result<Option<Vote>, Fault> {
        self.call(Family::Admit, snapshot, 1, |exports, store| {
            let admit = exported(exports.admit.as_ref())?;
            let (vote, may_defer) = match question {
                Question::Valid(job) => (admit.call_valid(store, job.0), false),
                Question::Enqueueable(job) => (admit.call_enqueueable(store, job.0), false),
                Question::Overused(queue) => (admit.call_overused(store, queue.0), true),
                Question::MayReclaim(job, ask) => {
                    (admit.call_may_reclaim(store, job.0, &amounts(ask.iter())), false)
                }
                Question::Allocatable(job, ask) => {
                    (admit.call_allocatable(store, job.0, &amounts(ask.iter())), true)
                }
            };
            vote?.map(|vote| Vote::checked(vote, may_defer)).transpose()
        })
    }

    /// How many more pods a job needs before any is bound.
    pub fn shortfall(&mut self, snapshot: &Arc<Snapshot>, job: JobId) -> Result<Need, Fault> {
        let roles = snapshot.jobs[job].roles.len();
        self.call(Family::Gang, snapshot, roles, |exports, store| {
            let need = exported(exports.gang.as_ref())?.call_shortfall(store, job.0)?;
            Need::checked(need, roles)
        })
    }

    /// Runs one check of its filter on these rows.
    pub fn run_check(
        &mut self,
        snapshot: &Arc<Snapshot>,
        check: u32,
        pod: PodId,
        rows: &[u32],
    ) -> Result<CheckAnswer, Fault> {
        self.call(Family::Filter, snapshot, rows.len(), |exports, store| {
            store.data_mut().subject = Some(pod);
            let answer =
                exported(exports.filter.as_ref())?.call_run_check(store, check, pod.0, rows);
            CheckAnswer::checked(answer?, rows.len())
        })
    }

    /// Works out one term of its score on these rows, which are among `passing`.
    pub fn run_term(
        &mut self,
        snapshot: &Arc<Snapshot>,
        term: u32,
        pod: PodId,
        rows: &[u32],
        passing: &mut NodeSet,
    ) -> Result<TermAnswer, Fault> {
        self.call(Family::Score, snapshot, rows.len(), |exports, store| {
            let score = exported(exports.score.as_ref())?;
            // The set is lent by moving it, since a store can hold no borrow.
            store.data_mut().subject = Some(pod);
            store.data_mut().passing = Some(std::mem::take(passing));
            let answer = score.call_run_term(&mut *store, term, pod.0, rows);
            *passing = store.data_mut().passing.take().unwrap_or_default();
            TermAnswer::checked(answer?, rows.len(), snapshot.nodes.rows())
        })
    }
}
