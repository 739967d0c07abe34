//! `job-summary-<name>`: how it is made from a record, and a record from it.

use jiff::Timestamp;

use super::config_map::ConfigMap;
use super::marks::{either, set};
use super::rank_table::{COMPLETE, INITIALIZING, RankTable};
use super::record::{Record, Status};
use super::statistic::History;
use crate::ingest::objects::{Owner, Text};

/// The key of the rank table.
pub(super) const TABLE: &str = "hccl.json";
const RING_LABEL: &str = "ring-controller.atlas";
/// The job's entry in the statistic, which has no room for every job.
const HISTORY: &str = "scoria.sh/statistic";
/// The same in all the parts of one table.
const TABLE_ID: &str = "scoria.sh/rank-table";

/// Whether a label or an annotation is one that some reports have, and others lack.
pub(super) fn is_occasional(key: &str) -> bool {
    [RING_LABEL, TABLE_ID].contains(&key)
}

/// Its parts, in order.
pub(super) fn render(record: &Record) -> Vec<ConfigMap> {
    let Record { owner, marks, history, .. } = record;
    let (table, last_table) = (record.current_table(), record.table.as_ref());
    let parts = table.map_or(vec![INITIALIZING], |own| own.parts.iter().map(|t| &**t).collect());
    let first_host = last_table.filter(|_| marks.framework == "pytorch").map(|t| &t.first_host);
    let time = history.pod_first_run_time.unwrap_or(record.created).to_string();
    let deleted = record.deleted.map(|time| time.to_string()).unwrap_or_default();
    let total = parts.len().to_string();
    let common = [
        ("job_id", owner.uid.as_str()),
        ("job_name", &owner.name),
        ("job_status", record.status.name()),
        ("operator", if record.deleted.is_some() { "delete" } else { "add" }),
        ("time", &time),
        ("deleteTime", &deleted),
        ("framework", &marks.framework),
        ("sid", either(&marks.id_label, either(&marks.id_annotation, &owner.uid))),
        ("masterAddr", either(&marks.master_addr, first_host.map_or("", |host| host))),
        ("sharedTorIp", last_table.map_or("", |table| &table.shared_switches)),
        ("total", &total),
    ];
    let ring = (!marks.is_v2).then_some((RING_LABEL, "ascend-910"));
    let table_id = table.filter(|table| table.parts.len() > 1).map(RankTable::id);
    let part = |(index, text): (usize, &&str)| {
        let number = index.to_string();
        let data = common.into_iter().chain([(TABLE, *text), ("cm_index", &number)]);
        let mut part = record.subject().part(index, data.collect());
        part.labels = part.labels.with([("outside-job-info", "true")].into_iter().chain(ring));
        let history = (index == 0).then_some((HISTORY, record.entry.as_str()));
        let table_id = table_id.as_deref().map(|id| (TABLE_ID, id));
        part.annotations = history.into_iter().chain(table_id).collect();
        part
    };
    parts.iter().enumerate().map(part).collect()
}

/// The job that a published part 0 describes, and when it was first reported.
pub(super) fn job_of(head: &ConfigMap) -> (Owner, Option<Timestamp>) {
    let [name, uid] = ["job_name", "job_id"].map(|key| head.field(key).into());
    let time = head.field("time").parse().ok().and_then(|time| Timestamp::from_second(time).ok());
    (Owner { name, uid, ..Owner::default() }, time)
}

/// Takes over from published parts what the cluster's other objects may no longer say.
pub(super) fn restore(record: &mut Record, head: &ConfigMap, parts: &[&ConfigMap]) {
    let named = |status: &Status| status.name() == head.field("job_status");
    record.status = Status::ALL.into_iter().find(named).unwrap_or_default();
    record.deleted = head.field("deleteTime").parse().ok();
    let history = head.annotations.get(HISTORY).and_then(|json| serde_json::from_str(json).ok());
    history.into_iter().for_each(|history: History| record.recall(history));

    let marks = &mut record.marks;
    marks.framework = head.field("framework").into();
    marks.is_v2 = head.labels.get(RING_LABEL).is_none();
    if head.field("sid") != record.owner.uid {
        set(&mut marks.id_label, head.data.get("sid"));
    }
    let is_sound = |part: &&ConfigMap| {
        part.field(TABLE).starts_with(COMPLETE)
            && part.annotations.get(TABLE_ID) == head.annotations.get(TABLE_ID)
    };
    let is_whole = head.field("total") == parts.len().to_string() && parts.iter().all(is_sound);
    let master_addr = Text::from(head.field("masterAddr"));
    // A server's address that stood in for MASTER_ADDR follows the table.
    if !is_whole || !head.field(TABLE).contains(&format!(r#""host_ip":"{master_addr}""#)) {
        marks.master_addr.clone_from(&master_addr);
    }
    record.table = is_whole.then(|| RankTable {
        parts: parts.iter().map(|part| part.field(TABLE).into()).collect(),
        first_host: master_addr,
        shared_switches: head.field("sharedTorIp").into(),
    });
}
