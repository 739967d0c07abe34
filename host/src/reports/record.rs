//! All that is known of one job, and how its status and its history follow from its pods.

use jiff::Timestamp;

use super::config_map::{Subject, compact};
use super::exceptions::Standing;
use super::marks::{Marks, either, set};
use super::members::{Member, Members};
use super::rank_table::RankTable;
use super::statistic::{Diary, History};
use crate::ingest::job_object::Progress;
use crate::ingest::objects::{Node, Owner, Pod, PodPhase, Text};

/// `job_status`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Status {
    #[default]
    Pending,
    Running,
    Complete,
    Failed,
}

impl Status {
    pub const ALL: [Self; 4] = [Self::Pending, Self::Running, Self::Complete, Self::Failed];

    pub fn name(self) -> &'static str {
        ["pending", "running", "complete", "failed"][self as usize]
    }
}

/// What is known of the job's own object.
#[derive(Default, PartialEq)]
pub enum Presence {
    /// The job exists for as long as it has a PodGroup or a pod.
    #[default]
    Unwatched,
    Seen(Progress),
    Deleted,
}

pub struct Group {
    pub name: Text,
    pub minimum: u32,
    /// `None` until the scheduler has been asked about it.
    pub standing: Option<Standing>,
}

/// Times are Unix seconds.
#[derive(Default)]
pub struct Record {
    pub namespace: Text,
    /// Its UID is never empty.
    pub owner: Owner,
    pub created: i64,
    pub deleted: Option<i64>,
    pub presence: Presence,
    pub marks: Marks,
    /// In order of name.
    pub groups: Vec<Group>,
    /// The pods that it needs in order to run, as its PodGroups last said.
    pub minimum: i64,
    pub members: Members,
    pub status: Status,
    /// The last one that was complete.
    pub table: Option<RankTable>,
    pub history: History,
    /// The JSON of `history`, as last reported.
    pub entry: String,
    pub diary: Diary,
    /// Its key and its value in the exception report.
    pub exception: Option<(String, String)>,
    /// That entry was published before a restart.
    pub has_old_exception: bool,
    /// Its pods and its history have been read afresh, as after a restart.
    pub is_restored: bool,
    /// Something has changed since it was last reviewed.
    pub is_stirred: bool,
    /// It was deleted, and is no longer reported. Its pods may still be there.
    pub is_retired: bool,
    /// When it lost a pod that it needs, if no review has seen that yet.
    hurt: Option<i64>,
    /// That loss was a failure, and not just a deletion.
    has_failure: bool,
    /// When a pod last came up, if one has since the last such loss.
    risen: Option<i64>,
    /// It has not run since its last fault, which may have come in the second of its last run.
    is_down: bool,
}

impl Record {
    pub fn new(namespace: Text, owner: Owner, created: Timestamp) -> Self {
        let history = History { id: owner.uid.clone(), ..History::default() };
        Self {
            namespace,
            owner,
            history,
            created: created.as_second(),
            minimum: 1,
            ..Self::default()
        }
    }

    pub fn subject(&self) -> Subject {
        Subject::Summary { namespace: self.namespace.clone(), name: self.owner.name.clone() }
    }

    /// Takes up a published entry, unless it has a later one.
    pub fn recall(&mut self, history: History) {
        if history.id == self.owner.uid && history.age() >= self.history.age() {
            set(&mut self.marks.id_annotation, Some(&history.custom_id));
            self.entry = compact(&history);
            self.history = history;
            self.is_restored = true;
        }
    }

    /// Where a group is in `groups`, or else where it belongs.
    pub fn find_group(&self, name: &str) -> Result<usize, usize> {
        self.groups.binary_search_by_key(&name, |group| &group.name)
    }

    pub fn set_group(&mut self, name: &str, minimum: Option<u32>) {
        match (self.find_group(name), minimum) {
            (Ok(at), Some(minimum)) => self.groups[at].minimum = minimum,
            (Ok(at), None) => _ = self.groups.remove(at),
            (Err(at), Some(minimum)) => {
                self.groups.reserve_exact(1);
                self.groups.insert(at, Group { name: name.into(), minimum, standing: None });
            }
            (Err(_), None) => {}
        }
        if !self.groups.is_empty() {
            let minimums = self.groups.iter().map(|group| i64::from(group.minimum));
            self.minimum = minimums.sum::<i64>().max(1);
        }
    }

    pub fn set_pod(&mut self, pod: &Pod, node: Option<&Node>, now: Timestamp) {
        let name = &pod.meta.name;
        if self.members.get(name).is_some_and(|old| old.uid != pod.meta.uid) {
            self.remove_pod(name, now);
        }
        self.marks.take_pod(pod);
        let new = Member::of(pod, node);
        let (phase, is_up, node) = (new.phase, new.is_up(), new.node.clone());
        let old = self.members.replace(name, Some(new));
        if is_up && !old.as_ref().is_some_and(Member::is_up) {
            // A pod that is up when it is first seen may have been so for long.
            let since = pod.started.filter(|_| old.is_none()).unwrap_or(now);
            self.risen = self.risen.max(Some(since.as_second()));
        }
        match (old.map(|old| old.phase), phase) {
            (Some(PodPhase::Failed), _) => {}
            (_, PodPhase::Failed) => self.lose(name, node, true, now),
            (Some(PodPhase::Running), PodPhase::Pending) => self.lose(name, node, false, now),
            _ => {}
        }
        self.restate();
    }

    pub fn remove_pod(&mut self, name: &Text, now: Timestamp) {
        if let Some(old) = self.members.replace(name, None)
            && old.phase == PodPhase::Running
        {
            self.lose(name, old.node, false, now);
        }
        self.restate();
    }

    /// A pod that goes while the job keeps its minimum, as when it is scaled down, is no fault.
    fn lose(&mut self, name: &Text, node: Option<Text>, has_failed: bool, now: Timestamp) {
        if has_failed || self.members.tally.up() < self.minimum {
            (self.hurt, self.risen) = (Some(now.as_second()), None);
            self.has_failure |= has_failed;
        }
        if let Some(node) = node {
            self.diary.note_loss(now.as_second(), node, name.clone());
        }
    }

    /// The status follows every change, because pods that have succeeded may be deleted at once.
    pub fn restate(&mut self) {
        let (tally, was) = (self.members.tally, self.status);
        let has_minimum = tally.up() >= self.minimum;
        self.status = match &self.presence {
            Presence::Seen(Progress::Complete) => Status::Complete,
            Presence::Seen(Progress::Stopped | Progress::Failed { .. }) => Status::Failed,
            _ if was == Status::Complete && tally.live() == 0 => was,
            Presence::Deleted if was == Status::Complete => was,
            Presence::Deleted => Status::Failed,
            _ if has_minimum && tally.live() == 0 => Status::Complete,
            _ if has_minimum => Status::Running,
            _ if tally.failed > 0 || self.hurt.is_some() => Status::Failed,
            _ if was == Status::Complete => Status::Running,
            _ => was,
        };
    }

    /// Whether its controller, or its deletion, has ended it.
    fn is_over(&self) -> bool {
        let has_verdict = matches!(
            self.presence,
            Presence::Seen(Progress::Complete | Progress::Stopped | Progress::Failed { .. })
        );
        has_verdict || self.deleted.is_some()
    }

    /// Brings all that is derived up to date. Says whether the log should have a line.
    pub fn review(&mut self, now: i64) -> bool {
        let is_empty = self.groups.is_empty() && self.members.is_empty();
        let is_gone = self.presence == Presence::Deleted
            || (self.presence == Presence::Unwatched && is_empty);
        self.deleted = is_gone.then(|| self.deleted.unwrap_or(now));
        if std::mem::take(&mut self.is_restored) {
            self.catch_up(now);
        }
        self.restate();
        if is_gone && self.status != Status::Complete {
            self.status = Status::Failed;
        }
        self.update_history(now);
        self.update_table();
        let entry = compact(&self.history);
        let is_news = std::mem::take(&mut self.diary.has_news) || entry != self.entry;
        self.entry = entry;
        is_news
    }

    /// Every pod has just been seen for the first time, so only the history can say what is new.
    fn catch_up(&mut self, now: i64) {
        let (tally, history) = (self.members.tally, &self.history);
        let was_sound = !history.is_faulted() && history.stop_time.is_none();
        let is_broken = tally.up() < self.minimum && self.status != Status::Complete;
        let has_run = history.pod_first_run_time.is_some() || tally.failed > 0;
        self.hurt = (was_sound && is_broken && has_run).then_some(now);
        self.has_failure = false;
        self.risen = self.risen.filter(|_| tally.failed == 0);
        self.diary = Diary::default();
    }

    fn update_history(&mut self, now: i64) {
        let (tally, is_over) = (self.members.tally, self.is_over());
        // The pods of a job that is ended or deleted are taken away, through no fault.
        let has_failed = matches!(self.presence, Presence::Seen(Progress::Failed { .. }));
        let is_fault = std::mem::take(&mut self.has_failure) || has_failed || !is_over;
        let hurt = self.hurt.take().filter(|_| is_fault);
        let history = &mut self.history;
        history.custom_id = either(&self.marks.id_annotation, &self.marks.id_label).into();
        history.pod_last_fault_time = history.pod_last_fault_time.max(hurt);
        self.is_down = hurt.is_some() || self.is_down || history.is_faulted();
        if tally.up() >= self.minimum {
            if !is_over || history.card_num == 0 {
                history.card_num = tally.cards;
            }
            if let Some(risen) = self.risen.filter(|_| tally.pending == 0) {
                let is_first = history.pod_first_run_time.is_none();
                let time = risen.max(history.pod_last_fault_time.unwrap_or(risen));
                if is_first || self.is_down {
                    self.diary.note_run(time);
                }
                history.pod_first_run_time.get_or_insert(time);
                if std::mem::take(&mut self.is_down) {
                    history.pod_last_run_time = Some(time);
                    history.pod_fault_times = history.pod_fault_times.saturating_add(1);
                }
            }
        }
        let has_stopped = is_over || (tally.live() == 0 && self.status != Status::Pending);
        history.stop_time = has_stopped.then(|| history.stop_time.unwrap_or(now));
    }

    fn has_all_chips(&self) -> bool {
        let tally = self.members.tally;
        tally.placed >= self.minimum && tally.unseated == 0
    }

    /// A job that has ended keeps its table, whatever becomes of its pods.
    fn has_ended(&self) -> bool {
        let tally = self.members.tally;
        self.is_over() || self.status == Status::Complete || (tally.live() == 0 && tally.failed > 0)
    }

    fn update_table(&mut self) {
        let is_outdated = self.table.is_none() || (self.members.have_moved && !self.has_ended());
        if is_outdated && self.has_all_chips() {
            self.table = Some(RankTable::new(self.members.seats(), &self.marks.scale_out));
            self.members.have_moved = false;
        }
    }

    /// The table to publish: none while chips are being assigned.
    pub fn current_table(&self) -> Option<&RankTable> {
        self.table.as_ref().filter(|_| self.has_all_chips() || self.has_ended())
    }
}
