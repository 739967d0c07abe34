//! Which report has the next turn.
//!
//! A new leader may find thousands of summaries missing. Those arrears go last, and so slowly that
//! a bind does not find the API server busy with them.

use std::time::{Duration, Instant};

use crate::cluster::backlog::Backlog;
use crate::reports::Subject;

/// The time between two writes of arrears.
const PACE: Duration = Duration::from_millis(10);
/// The same while pods are being bound, which may be always.
const BUSY_PACE: Duration = Duration::from_millis(200);
/// One bind is often followed by more, so it counts for this long.
const BUSY_TIME: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Agenda {
    /// The two reports about all jobs do not queue behind the summaries.
    whole: Backlog<Subject>,
    summaries: Backlog<Subject>,
    arrears: Backlog<Subject>,
    /// The last turn went to one of the arrears.
    is_arrears_turn: bool,
    /// Of one of the arrears.
    last_write: Option<Instant>,
    busy_until: Option<Instant>,
}

impl Agenda {
    pub fn add(&mut self, subject: Subject) {
        if !subject.is_summary() {
            self.whole.push(subject, ());
        } else if !self.arrears.contains(&subject) {
            self.summaries.push(subject, ());
        }
    }

    pub fn defer(&mut self, subject: Subject) {
        let backlog = if subject.is_summary() { &mut self.arrears } else { &mut self.whole };
        backlog.push(subject, ());
    }

    /// Makes arrears of the summaries that have gathered before the first write.
    pub fn defer_summaries(&mut self) {
        self.arrears = std::mem::take(&mut self.summaries);
    }

    pub fn has_arrears(&self) -> bool {
        !self.arrears.is_empty()
    }

    /// Takes a summary out of the arrears, since someone may be waiting for it.
    pub fn hurry(&mut self, subject: Subject) {
        if self.arrears.contains(&subject) {
            self.arrears.remove(&subject);
            self.add(subject);
        }
    }

    pub fn note_bind(&mut self, now: Instant) {
        self.busy_until = Some(now + BUSY_TIME);
    }

    /// Notes that the last turn has led to a write. One that finds nothing to do costs no time.
    pub fn note_write(&mut self, now: Instant) {
        if self.is_arrears_turn {
            self.last_write = Some(now);
        }
    }

    /// Notes that the last turn came too soon. One of the arrears stays among them.
    pub fn note_skip(&mut self, subject: Subject, now: Instant) {
        if self.is_arrears_turn {
            self.defer(subject);
            self.note_write(now);
        }
    }

    pub fn due(&self, now: Instant) -> Option<Instant> {
        if !self.whole.is_empty() || !self.summaries.is_empty() {
            return Some(now);
        }
        let pace = if self.busy_until > Some(now) { BUSY_PACE } else { PACE };
        self.has_arrears().then(|| self.last_write.map_or(now, |last| last + pace))
    }

    pub fn pop(&mut self, now: Instant) -> Option<Subject> {
        self.due(now).filter(|due| *due <= now)?;
        let first = self.whole.pop().or_else(|| self.summaries.pop());
        self.is_arrears_turn = first.is_none();
        first.or_else(|| self.arrears.pop()).map(|(subject, ())| subject)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn summary(job: usize) -> Subject {
        Subject::Summary { namespace: "default".into(), name: job.to_string().into() }
    }

    fn with_arrears() -> Agenda {
        let mut agenda = Agenda::default();
        (0..1000).for_each(|job| agenda.add(summary(job)));
        agenda.defer_summaries();
        agenda
    }

    #[test]
    fn arrears_go_slowly_and_more_so_for_a_second_after_a_bind() {
        let (mut agenda, start) = (with_arrears(), Instant::now());
        let mut writes = [0; 3];
        for millisecond in 0..3000 {
            let now = start + Duration::from_millis(millisecond as u64);
            if millisecond == 1000 {
                agenda.note_bind(now);
            }
            while agenda.pop(now).is_some() {
                agenda.note_write(now);
                writes[millisecond / 1000] += 1;
            }
        }
        assert_eq!(writes, [100, 5, 100]);
    }

    #[test]
    fn news_does_not_wait_for_arrears() {
        let (mut agenda, now) = (with_arrears(), Instant::now());
        agenda.note_bind(now);
        assert_eq!(agenda.pop(now), Some(summary(0)));
        agenda.note_skip(summary(0), now);
        [summary(0), summary(1000), Subject::Statistic].into_iter().for_each(|own| agenda.add(own));
        agenda.hurry(summary(7));
        let turns = Vec::from_iter(std::iter::from_fn(|| agenda.pop(now)));
        assert_eq!(turns, [Subject::Statistic, summary(1000), summary(7)]);
    }
}
