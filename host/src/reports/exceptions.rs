//! `scheduling-exception-report`: the jobs that are held up, each with its cause.

use serde::Serialize;

use super::config_map::{ConfigMap, MOST_BYTES, Subject, clip, compact, word};
use super::marks::either;
use super::record::{Presence, Record, Status};
use crate::actions::{Step, Waiting};
use crate::ingest::job_object::{JobKind, Progress};
use crate::ingest::objects::{GroupPhase, PodPhase};
use crate::snapshot::JobEntry;

/// How many jobs the report has no room for.
const LEFT_OUT: &str = "scoria.sh/left-out";
const MESSAGE_BYTES: usize = 8 << 10;
const NAME_BYTES: usize = 253;

/// What the scheduler says of a PodGroup.
#[derive(PartialEq)]
pub struct Standing {
    phase: GroupPhase,
    /// The reason and the message, if it or some of its pods wait.
    hold: Option<(&'static str, String)>,
}

impl Standing {
    pub fn of(job: &JobEntry, cause: Option<&Waiting>) -> Self {
        let phase = job.settled_phase();
        let hold = cause.map(|cause| {
            let message = cause.full_message();
            let stop = if message.ends_with('.') { "" } else { "." };
            let message = format!("{message}{stop} {}", cause.advice);
            (reason(job, phase, cause), message.trim_end().into())
        });
        Self { phase, hold }
    }
}

fn reason(job: &JobEntry, phase: GroupPhase, cause: &Waiting) -> &'static str {
    let only_plugins_refuse =
        !cause.nodes.is_empty() && cause.nodes.iter().all(|nodes| nodes.plugin.is_some());
    match (phase, cause.step) {
        (GroupPhase::Pending, _) | (_, Step::Enqueue) => "JobEnqueueFailed",
        (GroupPhase::Running, _) | (_, Step::Turn) => "PodPending",
        (_, Step::Validate) if job.pods.len() < job.min_member() as usize => "NotEnoughResources",
        (_, Step::Intake | Step::Validate | Step::Topology) => "JobValidateFailed",
        // A plugin is named only if it confines the whole gang.
        (_, Step::Nodes) if cause.plugin.is_some() => "BatchOrderFailed",
        (_, Step::Nodes) if only_plugins_refuse => "NodePredicateFailed",
        (_, Step::Nodes | Step::Queue | Step::Victims) => "NotEnoughResources",
        (_, Step::Fault) => "SchedulerError",
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Exception<'a> {
    job_name: &'a str,
    job_type: &'a str,
    name_space: &'a str,
    conditions: Conditions<'a>,
}

#[derive(Serialize)]
struct Conditions<'a> {
    status: &'static str,
    reason: &'a str,
    message: String,
}

/// A job's key in the report.
pub fn key(record: &Record) -> String {
    format!("{}.{}", word(&record.owner.name), clip(&word(&record.owner.uid), 52))
}

/// A job's key and value, if it is held up.
pub fn entry(record: &Record) -> Option<(String, String)> {
    let mut conditions = conditions(record)?;
    conditions.message.truncate(clip(&conditions.message, MESSAGE_BYTES).len());
    conditions.reason = clip(conditions.reason, NAME_BYTES);
    let owner = &record.owner;
    let job_type = JobKind::of(owner).map_or(owner.kind.as_str(), |kind| kind.names()[3]);
    let [job_name, job_type] = [&owner.name, job_type].map(|text| clip(text, NAME_BYTES));
    let exception = Exception { job_name, job_type, name_space: &record.namespace, conditions };
    Some((key(record), compact(&exception)))
}

fn conditions(record: &Record) -> Option<Conditions<'_>> {
    let told = |status, reason, message: &str| {
        Some(Conditions { status, reason, message: message.into() })
    };
    let has_no_group = record.groups.is_empty();
    match &record.presence {
        _ if record.deleted.is_some() || record.status == Status::Complete => None,
        Presence::Seen(Progress::Stopped) => None,
        Presence::Seen(Progress::Failed { reason, message }) => {
            let cause = either(message.trim_end_matches('.'), "its controller gives no cause");
            let message = format!("the job has failed: {cause}. Read its status and its Events.");
            told("JobFailed", either(reason, "JobFailed"), &message)
        }
        Presence::Seen(Progress::Unseen) if has_no_group => told(
            "JobEmptyStatus",
            "JobNoInitialized",
            "the job has no status and no PodGroup. Check that its controller is running.",
        ),
        Presence::Seen(_) if has_no_group => told(
            "JobInitialized",
            "JobPending",
            "the job has no PodGroup. Read its status and its Events.",
        ),
        _ if has_no_group => of_pods(record, "PodGroupUnknown"),
        _ => record.groups.iter().find_map(|group| match &group.standing {
            Some(standing) => of_group(record, standing),
            None if record.status == Status::Pending => told(
                "PodGroupCreated",
                "PgNotInitialized",
                "the scheduler has not yet come to its PodGroup. If that lasts, read its log.",
            ),
            None => None,
        }),
    }
}

fn of_group<'a>(record: &'a Record, standing: &Standing) -> Option<Conditions<'a>> {
    let status = match standing.phase {
        GroupPhase::Pending => "PodGroupPending",
        GroupPhase::Inqueue => "PodGroupInqueue",
        GroupPhase::Running => "PodGroupRunning",
        GroupPhase::Unknown | GroupPhase::Completed => "PodGroupUnknown",
    };
    match standing.hold.clone() {
        Some((reason, message)) => Some(Conditions { status, reason, message }),
        None => of_pods(record, status),
    }
}

/// What is wrong with the pods that the scheduler is done with.
fn of_pods(record: &Record, status: &'static str) -> Option<Conditions<'static>> {
    let tally = record.members.tally;
    let (phase, reason, what) = if record.status == Status::Failed && tally.failed > 0 {
        (PodPhase::Failed, "PodFailed", "has failed")
    } else if tally.pending > 0 {
        (PodPhase::Pending, "PodPending", "has not started")
    } else {
        return None;
    };
    let (name, pod) = record.members.first_in(phase)?;
    let node = pod.node.as_ref().map(|node| format!(" on node {node}")).unwrap_or_default();
    let command = format!("kubectl -n {} describe pod {name}", record.namespace);
    Some(Conditions { status, reason, message: format!("pod {name} {what}{node}. See: {command}") })
}

/// The report. If not all fit, it has the oldest of the jobs that can still start.
pub fn render<'a>(records: impl Iterator<Item = &'a Record>) -> ConfigMap {
    let order = |record: &'a Record| {
        Some((record.history.stop_time.is_some(), record.created, record.exception.as_ref()?))
    };
    let mut entries: Vec<_> = records.filter_map(order).collect();
    entries.sort_unstable();
    let mut bytes = 0;
    let fits = |(.., (key, value)): &&(_, _, &(String, String))| {
        // Each entry is framed when it is stored.
        bytes += key.len() + value.len() + 8;
        bytes <= MOST_BYTES
    };
    let kept = entries.iter().take_while(fits).count();
    let data = entries[..kept].iter().map(|(.., (key, value))| (key, value));
    let mut report = Subject::Exceptions.part(0, data.collect());
    report.annotations = [(LEFT_OUT, (entries.len() - kept).to_string())].into_iter().collect();
    report
}
