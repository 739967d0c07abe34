//! Builds the report. All text is made here, after the last decision.

use std::sync::Arc;

use compact_str::format_compact;
use foldhash::HashMap;
use jiff::Timestamp;

use super::Simulation;
use super::jobs::JobRecord;
use super::pods::{PodKey, PodRecord};
use super::report::{Cause, FaultReport, JobReport, PodReport, Refusals, Report, Seconds, Size};
use crate::actions::{Step, Waiting};
use crate::ingest::job::Phase;
use crate::ingest::objects::{GroupPhase, Pod, PodPhase};
use crate::snapshot::{JobEntry, JobId, PodId, Snapshot};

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

        let mut jobs: Vec<JobReport> = self.jobs.iter().map(|job| self.describe_job(job)).collect();
        let mut rows: HashMap<JobId, usize> = HashMap::default();
        let mut causes: HashMap<PodId, Arc<Cause>> = HashMap::default();
        let groups: Vec<JobId> = self.scheduler.snapshot().jobs.iter().map(|(id, _)| id).collect();
        for id in groups {
            let row = self.job_of_group(id).unwrap_or_else(|| {
                jobs.push(self.describe_group(&self.scheduler.snapshot().jobs[id]));
                jobs.len() - 1
            });
            rows.insert(id, row);
            let waiting = self.scheduler.waiting(id);
            if let Some(reports) = &mut reports {
                reports.observe_standing(&self.scheduler.snapshot().jobs[id], waiting.first());
            }
            for mut waiting in waiting {
                let pods = std::mem::take(&mut waiting.pods);
                let cause = Arc::new(Cause::from(waiting));
                causes.extend(pods.into_iter().map(|pod| (pod, Arc::clone(&cause))));
                jobs[row].waiting.push(cause);
            }
        }

        let mut pods = Vec::with_capacity(self.pods.len());
        for key in 0..self.pods.len() {
            let record = &self.pods[key];
            let group = record.id.and_then(|id| self.scheduler.snapshot().pods[id].job);
            let row = record.member.map(|member| member.job).or_else(|| rows.get(&group?).copied());
            let stranger = self.stranger(record);
            if let Some(job) = row.map(|row| &mut jobs[row]) {
                self.add_times(job, record);
                let is_news = |cause: &&Arc<Cause>| {
                    job.waiting.iter().all(|own| own.message != cause.message)
                };
                if let Some(cause) = stranger.as_ref().filter(is_news) {
                    job.waiting.insert(0, Arc::clone(cause));
                }
            }
            let cause = stranger.or_else(|| causes.remove(&record.id?));
            pods.push(self.describe_pod(key, row, cause));
        }
        // The last of a name comes first, and stays.
        pods.reverse();
        pods.sort_by(|a, b| (&a.namespace, &a.name).cmp(&(&b.namespace, &b.name)));
        pods.dedup_by(|a, b| (&a.namespace, &a.name) == (&b.namespace, &b.name));
        pods.retain(|pod| pod.deleted_at.is_none() || pod.node.is_some());
        for job in &mut jobs {
            job.message = job.message.take().or_else(|| Some(job.waiting.first()?.message.clone()));
        }
        let resources = self.usage.report(self.scheduler.snapshot());
        Report {
            pods,
            jobs,
            evictions: std::mem::take(&mut self.evictions),
            config_maps: reports.map(|reports| self.publish(reports)).unwrap_or_default(),
            faults,
            warnings: self.scheduler.snapshot().hardware_problems(),
            resources,
            ended_at: self.seconds(self.now),
            placed: self.placed,
        }
    }

    fn seconds(&self, time: Timestamp) -> Seconds {
        Seconds(time.duration_since(self.script.start))
    }

    fn describe_job(&self, record: &JobRecord) -> JobReport {
        let (lifecycle, expansion) = (&record.lifecycle, record.lifecycle.expansion());
        let (job, status) = (expansion.job(), lifecycle.status());
        let is_over = status.phase.is_final() || status.phase == Phase::Aborted;
        let clash = record.clashes.first().map(|&slot| Cause {
            step: Step::Intake.name(),
            reason: "PodNameTaken".into(),
            message: format!(
                "its pod {} cannot be made, because another pod has that name",
                expansion.pod_name(slot)
            ),
            advice: "Rename the Job or its task, or delete the other pod.".into(),
            ..Cause::default()
        });
        JobReport {
            namespace: job.meta.namespace.clone(),
            name: job.meta.name.clone(),
            kind: "Job",
            queue: job.queue.clone(),
            phase: format_compact!("{:?}", status.phase),
            retry_count: status.retry_count,
            message: lifecycle.message(),
            submitted_at: Some(self.seconds(record.appeared_at)),
            finished_at: status.since.filter(|_| is_over).map(|time| self.seconds(time)),
            deleted_at: record.deleted_at.map(|time| self.seconds(time)),
            task_status_count: lifecycle
                .task_counts()
                .map(|(name, counts)| (name.into(), counts.by_phase()))
                .collect(),
            waiting: clash.map(Arc::new).into_iter().collect(),
            group: expansion.group_name().clone(),
            size: Size::of(job.tasks.iter().map(|task| (&task.spec.requests, task.replicas))),
            ..JobReport::default()
        }
    }

    fn describe_group(&self, group: &JobEntry) -> JobReport {
        let queues = &self.scheduler.snapshot().queues.table;
        let (phase, pods) = (group.settled_phase(), &self.scheduler.snapshot().pods);
        let ends = group.pods.iter().filter_map(|id| self.pods[self.pod_keys[id.index()]].ended_at);
        JobReport {
            namespace: group.namespace.clone(),
            name: group.name.clone(),
            kind: "PodGroup",
            queue: group.queue.map(|queue| queues[queue].name.clone()).unwrap_or_default(),
            phase: format_compact!("{phase:?}"),
            finished_at: ends
                .max()
                .filter(|_| phase == GroupPhase::Completed)
                .map(|time| self.seconds(time)),
            group: group.name.clone(),
            is_missing: group.group.is_none(),
            size: Size::of(group.pods.iter().map(|&id| (&pods[id].object.spec.requests, 1))),
            ..JobReport::default()
        }
    }

    /// Pods come in the order of their appearance.
    fn add_times(&self, job: &mut JobReport, pod: &PodRecord) {
        let submitted = *job.submitted_at.get_or_insert(self.seconds(pod.appeared_at));
        let Some(bound) = pod.bound_at.map(|time| self.seconds(time)) else { return };
        if job
            .started_at
            .is_none_or(|started| bound < started || (bound == started && pod.bind_order.is_none()))
        {
            job.started_at = Some(bound);
            job.wait = pod.bind_order.map(|_| bound.0 - submitted.0);
        }
    }

    fn stranger(&self, record: &PodRecord) -> Option<Arc<Cause>> {
        let snapshot = self.scheduler.snapshot();
        let pod = &snapshot.pods[record.id?].object;
        Cause::of_stranger(snapshot, pod).map(Arc::new)
    }

    fn describe_pod(
        &mut self,
        key: PodKey,
        job: Option<usize>,
        cause: Option<Arc<Cause>>,
    ) -> PodReport {
        let scores = self.pods[key].scores.take();
        let record = &self.pods[key];
        let [bound_at, ended_at, deleted_at] =
            [record.bound_at, record.ended_at, record.deleted_at]
                .map(|time| Some(self.seconds(time?)));
        PodReport {
            namespace: record.namespace.clone(),
            name: record.name.clone(),
            phase: format_compact!("{:?}", record.phase),
            node: record.node.clone(),
            bound_at,
            bind_order: record.bind_order,
            ended_at,
            deleted_at,
            annotations: record
                .annotations
                .iter()
                .map(|(key, value)| (key.into(), value.into()))
                .collect(),
            cause,
            job,
            scores,
        }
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
