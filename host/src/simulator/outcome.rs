//! Builds the report. All text is made here, after the last decision.

use std::sync::Arc;

use compact_str::format_compact;
use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

use super::Simulation;
use super::jobs::JobRecord;
use super::pods::PodRecord;
use super::report::{
    Cause, EvictionReport, FaultReport, JobReport, PodReport, Refusals, Report, Seconds, Size,
};
use super::reports::publish;
use crate::actions::{Step, Waiting};
use crate::ingest::devices::gpus_in;
use crate::ingest::job::Phase;
use crate::ingest::objects::{GroupPhase, Pod, PodPhase};
use crate::jobs::obstacles::{POD_NAME_TAKEN, name_taken};
use crate::reports::Reports;
use crate::snapshot::{JobEntry, JobId, PodId, Snapshot, Stamp};

/// All that the report's rows need of the scheduler. Volcano Jobs have the first rows.
#[derive(Default)]
struct Verdicts {
    /// The rows of the other jobs.
    groups: Vec<JobReport>,
    /// By the serial of a job in the scheduler.
    rows: HashMap<Stamp, usize>,
    /// What holds the job of each row.
    waiting: Vec<(usize, Arc<Cause>)>,
    causes: HashMap<PodId, Arc<Cause>>,
}

impl Simulation {
    /// The state now, with the reason why each waiting job waits.
    pub fn into_report(mut self) -> Report {
        // Asking why a job waits calls plugins, and those calls are no part of the run.
        let faults = self.scheduler.policy().faults().iter().map(|record| FaultReport {
            plugin: Arc::clone(&record.fault.plugin),
            hook: record.fault.family.name(),
            message: record.fault.message.clone(),
            count: record.count,
        });
        let faults = faults.collect();
        self.scheduler.snapshot_mut().now = self.now;
        let mut reports = self.replay();
        let Verdicts { groups: mut jobs, rows, waiting, mut causes } = self.ask(reports.as_mut());
        let warnings = [self.scheduler.snapshot().hardware_problems(), self.doubts].concat();
        let resources = self.usage.report(&self.scheduler.snapshot().resources);
        // The rows take the memory that the scheduler and the records give up.
        drop(self.scheduler);

        let (clock, volcano_jobs) = (Clock(self.script.start), self.jobs.len());
        jobs.splice(..0, self.jobs.into_iter().map(|job| describe_job(&job, clock)));
        waiting.into_iter().for_each(|(row, cause)| jobs[row].waiting.push(cause));
        let row_of = |pod: &PodRecord| {
            pod.member.map(|member| member.job).or_else(|| rows.get(&pod.group?).copied())
        };
        let evictions = (self.evictions.into_iter())
            .map(|(pod, eviction)| EvictionReport { job: row_of(&self.pods[pod]), ..eviction });
        let evictions = evictions.collect();
        let mut pods = Vec::with_capacity(self.pods.len());
        for pod in self.pods {
            let row = row_of(&pod);
            if let Some(row) = row {
                add_times(&mut jobs[row], &pod, clock);
                if row >= volcano_jobs && (pod.deleted_at.is_none() || pod.node.is_some()) {
                    jobs[row].size.add(1, pod.gpus);
                }
            }
            let cause = pod.id.and_then(|id| causes.remove(&id));
            pods.push(describe_pod(pod, row, cause, clock));
        }
        // The last of a name comes first, and stays.
        pods.reverse();
        pods.sort_by(|a, b| (&a.namespace, &a.name).cmp(&(&b.namespace, &b.name)));
        pods.dedup_by(|a, b| (&a.namespace, &a.name) == (&b.namespace, &b.name));
        pods.retain(|pod| pod.deleted_at.is_none() || pod.node.is_some());
        for job in &mut jobs {
            job.message = job.message.take().or_else(|| Some(job.waiting.first()?.message.clone()));
        }
        Report {
            pods,
            jobs,
            evictions,
            config_maps: reports.map(|reports| publish(reports, self.now)).unwrap_or_default(),
            faults,
            warnings,
            resources,
            ended_at: clock.at(self.now),
            placed: self.placed,
        }
    }

    /// Asks the scheduler why each job and each pod waits, and tells the job reports too.
    fn ask(&mut self, mut reports: Option<&mut Reports>) -> Verdicts {
        let mut verdicts = Verdicts::default();
        self.add_strangers(&mut verdicts);
        let groups: Vec<JobId> = self.scheduler.snapshot().jobs.iter().map(|(id, _)| id).collect();
        for id in groups {
            let group = &self.scheduler.snapshot().jobs[id];
            let row = self.job_of_group(id).unwrap_or_else(|| {
                verdicts.groups.push(self.describe_group(group));
                self.jobs.len() + verdicts.groups.len() - 1
            });
            verdicts.rows.insert(group.serial, row);
            let waiting = self.scheduler.waiting(id);
            if let Some(reports) = &mut reports {
                reports.observe_standing(&self.scheduler.snapshot().jobs[id], waiting.first());
            }
            for mut waiting in waiting {
                let pods = std::mem::take(&mut waiting.pods);
                let cause = Arc::new(Cause::from(waiting));
                verdicts.causes.extend(pods.into_iter().map(|pod| (pod, Arc::clone(&cause))));
                verdicts.waiting.push((row, cause));
            }
        }
        verdicts
    }

    /// The pods of other schedulers. They explain a Volcano Job's wait better than what follows from them.
    fn add_strangers(&self, verdicts: &mut Verdicts) {
        let (snapshot, mut told) = (self.scheduler.snapshot(), HashSet::default());
        for (id, member) in self.pods.iter().filter_map(|pod| Some((pod.id?, pod.member))) {
            let pod = &snapshot.pods[id].object;
            let Some(cause) = Cause::of_stranger(snapshot, pod).map(Arc::new) else { continue };
            if let Some(member) = member.filter(|own| told.insert((own.job, &pod.spec.scheduler))) {
                verdicts.waiting.push((member.job, Arc::clone(&cause)));
            }
            verdicts.causes.insert(id, cause);
        }
    }

    fn describe_group(&self, group: &JobEntry) -> JobReport {
        let (queues, phase) = (&self.scheduler.snapshot().queues.table, group.settled_phase());
        let ends = group.pods.iter().filter_map(|id| self.pods[self.pod_keys[id.index()]].ended_at);
        let finished = ends.max().filter(|_| phase == GroupPhase::Completed);
        JobReport {
            namespace: group.namespace.clone(),
            name: group.name.clone(),
            kind: "PodGroup",
            queue: group.queue.map(|queue| queues[queue].name.clone()).unwrap_or_default(),
            phase: format_compact!("{phase:?}"),
            finished_at: finished.map(|time| Clock(self.script.start).at(time)),
            group: group.name.clone(),
            is_missing: group.group.is_none(),
            ..JobReport::default()
        }
    }
}

/// Time 0.
#[derive(Clone, Copy)]
struct Clock(Timestamp);

impl Clock {
    fn at(self, time: Timestamp) -> Seconds {
        Seconds(time.duration_since(self.0))
    }
}

fn describe_job(record: &JobRecord, clock: Clock) -> JobReport {
    let (lifecycle, expansion) = (&record.lifecycle, record.lifecycle.expansion());
    let (job, status) = (expansion.job(), lifecycle.status());
    let is_over = status.phase.is_final() || status.phase == Phase::Aborted;
    let clash = record.clashes.first().map(|&slot| Cause {
        step: Step::Intake.name(),
        reason: POD_NAME_TAKEN.name.into(),
        message: name_taken(&expansion.pod_name(slot)),
        advice: POD_NAME_TAKEN.advice.into(),
        ..Cause::default()
    });
    let mut size = Size::default();
    job.tasks.iter().for_each(|task| size.add(task.replicas, gpus_in(&task.spec)));
    JobReport {
        namespace: job.meta.namespace.clone(),
        name: job.meta.name.clone(),
        kind: "Job",
        queue: job.queue.clone(),
        phase: format_compact!("{:?}", status.phase),
        retry_count: status.retry_count,
        message: lifecycle.message(),
        submitted_at: Some(clock.at(record.appeared_at)),
        finished_at: status.since.filter(|_| is_over).map(|time| clock.at(time)),
        deleted_at: record.deleted_at.map(|time| clock.at(time)),
        task_status_count: lifecycle
            .task_counts()
            .map(|(name, counts)| (name.into(), counts.by_phase()))
            .collect(),
        waiting: clash.map(Arc::new).into_iter().collect(),
        group: expansion.group_name().clone(),
        size,
        ..JobReport::default()
    }
}

/// Pods come in the order of their appearance.
fn add_times(job: &mut JobReport, pod: &PodRecord, clock: Clock) {
    let submitted = *job.submitted_at.get_or_insert(clock.at(pod.appeared_at));
    let Some(bound) = pod.bound_at.map(|time| clock.at(time)) else { return };
    if job
        .started_at
        .is_none_or(|started| bound < started || (bound == started && pod.bind_order.is_none()))
    {
        job.started_at = Some(bound);
        job.wait = pod.bind_order.map(|_| bound.0 - submitted.0);
    }
}

fn describe_pod(
    pod: PodRecord,
    job: Option<usize>,
    cause: Option<Arc<Cause>>,
    clock: Clock,
) -> PodReport {
    let [bound_at, ended_at, deleted_at] =
        [pod.bound_at, pod.ended_at, pod.deleted_at].map(|time| Some(clock.at(time?)));
    PodReport {
        namespace: pod.namespace,
        name: pod.name,
        phase: format_compact!("{:?}", pod.phase),
        node: pod.node,
        bound_at,
        bind_order: pod.bind_order,
        ended_at,
        deleted_at,
        was_killed: pod.was_killed,
        annotations: pod
            .annotations
            .iter()
            .map(|(key, value)| (key.into(), value.into()))
            .collect(),
        cause,
        job,
        scores: pod.scores,
    }
}

impl Cause {
    /// Why a pod of another scheduler has no node.
    pub(crate) fn of_stranger(snapshot: &Snapshot, pod: &Pod) -> Option<Self> {
        let has_ended = matches!(pod.phase, PodPhase::Succeeded | PodPhase::Failed);
        (pod.node.is_none() && !has_ended && !snapshot.is_ours(pod)).then(|| Self {
            step: Step::Intake.name(),
            reason: "OtherScheduler".into(),
            message: format!("the pod names another scheduler, {:?}", pod.spec.scheduler),
            advice: "Set its schedulerName to volcano or scoria.".into(),
            ..Self::default()
        })
    }
}

impl From<Waiting> for Cause {
    fn from(
        Waiting { step, plugin, reason, message, advice, nodes, notes, details, .. }: Waiting,
    ) -> Self {
        let nodes = nodes.into_iter().map(|nodes| Refusals {
            count: nodes.count,
            reason: nodes.reason,
            plugin: nodes.plugin,
        });
        Self {
            step: step.name(),
            plugin,
            reason,
            message,
            advice,
            nodes: nodes.collect(),
            notes,
            details,
        }
    }
}
