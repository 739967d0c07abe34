//! `current-job-statistic`, and the lines of the job event log.

use std::cmp::Reverse;
use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::config_map::{ConfigMap, MOST_BYTES, Subject};
use super::record::Record;
use crate::ingest::objects::Text;

/// How many runs and how many lost pods of a job the log repeats.
const MOST_EVENTS: usize = 1000;

/// A job's entry. Times are Unix seconds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct History {
    #[serde(rename = "ID")]
    pub(super) id: Text,
    #[serde(rename = "customID", skip_serializing_if = "str::is_empty")]
    pub(super) custom_id: Text,
    #[serde(skip_serializing_if = "is_zero")]
    pub(super) card_num: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) pod_first_run_time: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) stop_time: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) pod_last_run_time: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) pod_last_fault_time: Option<i64>,
    #[serde(skip_serializing_if = "is_zero")]
    pub(super) pod_fault_times: i64,
}

fn is_zero(count: &i64) -> bool {
    *count == 0
}

impl History {
    /// Whether the job has not run again since its last fault.
    pub(super) fn is_faulted(&self) -> bool {
        self.pod_last_fault_time > self.pod_last_run_time
    }

    /// Of two versions of an entry, the later is the greater in this.
    pub(super) fn age(&self) -> impl Ord + use<> {
        (self.pod_fault_times, self.pod_last_fault_time, self.pod_first_run_time, self.stop_time)
    }
}

/// What the log has of a job besides its entry.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Diary {
    #[serde(skip_serializing_if = "VecDeque::is_empty")]
    pod_running_timestamp: VecDeque<i64>,
    #[serde(skip_serializing_if = "VecDeque::is_empty")]
    pod_error_timestamp: VecDeque<Loss>,
    /// It has something that no line has shown.
    #[serde(skip)]
    pub has_news: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Loss {
    timestamp: i64,
    node_name: Text,
    pod_name: Text,
}

fn push_latest<T>(list: &mut VecDeque<T>, item: T) {
    if list.len() == MOST_EVENTS {
        list.pop_front();
    }
    list.push_back(item);
}

impl Diary {
    pub fn note_run(&mut self, time: i64) {
        push_latest(&mut self.pod_running_timestamp, time);
    }

    pub fn note_loss(&mut self, timestamp: i64, node_name: Text, pod_name: Text) {
        push_latest(&mut self.pod_error_timestamp, Loss { timestamp, node_name, pod_name });
        self.has_news = true;
    }
}

/// The JSON of one line of the job event log.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct JobEvent<'a> {
    #[serde(flatten)]
    history: &'a History,
    job_name: &'a str,
    name_space: &'a str,
    version: &'static str,
    #[serde(flatten)]
    diary: &'a Diary,
}

impl<'a> JobEvent<'a> {
    pub(super) fn of(record: &'a Record) -> Self {
        let Record { history, owner, namespace, diary, .. } = record;
        Self { history, job_name: &owner.name, name_space: namespace, version: "2", diary }
    }
}

/// The report. What does not fit is left out: finished jobs first, the earliest first.
pub(super) fn render<'a>(records: impl Iterator<Item = &'a Record>) -> ConfigMap {
    let order = |record: &'a Record| {
        (record.history.stop_time.map(Reverse), record.created, record.entry.as_str())
    };
    let mut entries: Vec<_> = records.map(order).collect();
    entries.sort_unstable();
    let mut bytes = 0;
    let kept = entries.iter().map(|(.., entry)| *entry).take_while(|entry| {
        bytes += entry.len() + 1;
        bytes <= MOST_BYTES
    });
    let data = format!("[{}]", kept.collect::<Vec<_>>().join(","));
    let fields = [("data", data), ("totalJob", entries.len().to_string())];
    Subject::Statistic.part(0, fields.into_iter().collect())
}

/// The entries of a published report.
pub(super) fn read(report: &ConfigMap) -> Vec<History> {
    serde_json::from_str(report.field("data")).unwrap_or_default()
}
