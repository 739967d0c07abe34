//! The writes that one Job still needs.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use foldhash::HashSet;
use http::StatusCode;
use serde_json::Value;

use super::chores::Chore;
use crate::cluster::api::{Failure, back_off};
use crate::cluster::backlog::Backlog;
use crate::ingest::objects::Text;
use crate::jobs::Slot;
use crate::jobs::obstacles::{FAILED_WRITE, INVALID_SPEC};

pub const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// A write that the watch has not shown after this long is made again. A list that replaces a
/// broken watch says nothing of an object that came and went meanwhile.
pub const WATCH_LAG: Duration = Duration::from_secs(10);

/// A server error is an obstacle only once there have been this many.
const TOLERATED_ERRORS: u32 = 3;

/// What a request was for.
pub enum Errand {
    /// With the status that was sent.
    Status(Value),
    Chore(Chore),
    Create(Slot),
    /// With the pod's name and UID.
    Delete(Text, Text),
}

/// Why a Job cannot go on.
#[derive(Clone)]
pub struct Obstacle {
    pub reason: &'static str,
    pub message: String,
}

#[derive(Default)]
pub struct Work {
    /// They go one at a time, and new pods wait for them.
    pub chores: VecDeque<Chore>,
    pub current: Option<Chore>,
    /// The pods to delete, by name, with their UIDs.
    pub doomed: Backlog<Text, Text>,
    /// The pods that the lifecycle has asked for, until the watch shows them.
    pub promised: HashSet<Slot>,
    /// Those of them that are still to be sent.
    pub owed: Backlog<Slot>,
    /// When those that were sent are sent again.
    pub audit_at: Option<Instant>,
    pub paused_until: Option<Instant>,
    failures: u32,
    pub obstacle: Option<Obstacle>,
}

impl Work {
    pub fn add(&mut self, chore: Chore) {
        if self.chores.back() != Some(&chore) {
            self.chores.push_back(chore);
        }
    }

    pub fn has_chores(&self) -> bool {
        self.current.is_some() || !self.chores.is_empty()
    }

    pub fn has_failed(&self) -> bool {
        self.failures > 0
    }

    fn is_paused(&self, now: Instant) -> bool {
        self.paused_until.is_some_and(|end| end > now)
    }

    pub fn has_step(&self, now: Instant) -> bool {
        let has_chore = self.current.is_none() && !self.chores.is_empty();
        !self.is_paused(now) && (has_chore || !self.doomed.is_empty())
    }

    pub fn has_pod(&self, now: Instant) -> bool {
        !self.is_paused(now) && !self.has_chores() && !self.owed.is_empty()
    }

    /// Withdraws the promise of a pod, and says whether there was one.
    pub fn release(&mut self, slot: Slot) -> bool {
        self.owed.remove(&slot);
        self.promised.remove(&slot)
    }

    pub fn review(&mut self, now: Instant) {
        if self.audit_at.take_if(|at| *at <= now || self.promised.is_empty()).is_some() {
            self.promised.iter().for_each(|slot| self.owed.push(*slot, ()));
        }
        if self.promised.is_empty() && self.doomed.is_empty() && !self.has_chores() {
            self.forgive();
        }
    }

    /// Forgets past failures.
    pub fn forgive(&mut self) {
        (self.obstacle, self.paused_until, self.failures) = (None, None, 0);
    }

    pub fn pause(&mut self, obstacle: Option<Obstacle>, now: Instant) {
        if !self.is_paused(now) {
            self.paused_until = Some(now + back_off(self.failures, LONGEST_PAUSE));
            self.failures = self.failures.saturating_add(1);
            // The same refusal of the pod with the next index is no news.
            let gist = |own: &Obstacle| own.message.replace(|c: char| c.is_ascii_digit(), "");
            if obstacle.is_some() && obstacle.as_ref().map(gist) != self.obstacle.as_ref().map(gist)
            {
                self.obstacle = obstacle;
            }
        }
    }

    /// Pauses. A refusal that will not pass by itself becomes an obstacle.
    pub fn fail(&mut self, failure: Failure, now: Instant) {
        let may_pass = |code: StatusCode| {
            [StatusCode::CONFLICT, StatusCode::TOO_MANY_REQUESTS].contains(&code)
                || (code.is_server_error() && self.failures < TOLERATED_ERRORS)
        };
        let obstacle = match failure {
            Failure::Answer { code, message, .. } if !may_pass(code) => {
                let is_invalid = [StatusCode::BAD_REQUEST, StatusCode::UNPROCESSABLE_ENTITY];
                let reason =
                    if is_invalid.contains(&code) { INVALID_SPEC.name } else { FAILED_WRITE.name };
                Some(Obstacle { reason, message })
            }
            _ => None,
        };
        self.pause(obstacle, now);
    }
}
