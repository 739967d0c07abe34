//! Bounds the time that surveys which could wait take, however many jobs wait on however large a cluster.

use jiff::{SignedDuration, Timestamp};

/// Each pod of a survey uses this much of the allowance, so that half a million are seen a minute.
const PER_POD: SignedDuration = SignedDuration::from_micros(120);
const MOST_SAVED: SignedDuration = SignedDuration::from_mins(1);
/// So much is left to the surveys that are due.
const RESERVE: SignedDuration = SignedDuration::from_secs(10);

/// The moment from which a survey that could wait may be made.
#[derive(Clone, Copy, Debug)]
pub struct Effort(pub Timestamp);

impl Default for Effort {
    fn default() -> Self {
        Self(Timestamp::MIN)
    }
}

impl Effort {
    pub fn is_left(self, now: Timestamp) -> bool {
        self.0 <= now
    }

    /// Whether a survey may be made out of turn.
    pub fn is_ample(self, now: Timestamp) -> bool {
        now.duration_since(self.0) >= RESERVE
    }

    pub fn spend(&mut self, pods: usize, now: Timestamp) {
        let owed = self.0.duration_since(now).max(-MOST_SAVED) + PER_POD * pods as i32;
        self.0 = now.checked_add(owed).unwrap_or(now);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_minutes_worth_may_be_spent_at_once_and_the_last_of_it_only_in_turn() {
        let (now, mut effort) = (Timestamp::UNIX_EPOCH, Effort::default());
        effort.spend(400_000, now);
        assert!(effort.is_ample(now));
        effort.spend(100_000, now);
        assert!(effort.is_left(now) && !effort.is_ample(now));
        effort.spend(250_000, now);
        assert_eq!(effort.0.duration_since(now).as_secs(), 30);
    }
}
