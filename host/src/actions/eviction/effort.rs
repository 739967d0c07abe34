//! Bounds the time that surveys of all nodes take, however many jobs wait on however large a cluster.

use jiff::{SignedDuration, Timestamp};

/// Each pod of a survey uses this much of the allowance, so that half a million are judged a minute.
const PER_POD: SignedDuration = SignedDuration::from_micros(120);
/// How much of the allowance can be saved up, or owed.
const MOST_SAVED: SignedDuration = SignedDuration::from_mins(1);
const MOST_OWED: SignedDuration = SignedDuration::from_mins(5);

/// The moment from which a survey that could wait may be made.
#[derive(Clone, Copy, Debug, Default)]
pub struct Effort(pub Timestamp);

impl Effort {
    pub fn is_left(self, now: Timestamp) -> bool {
        self.0 <= now
    }

    pub fn spend(&mut self, pods: i32, now: Timestamp) {
        let owed = self.0.duration_since(now).max(-MOST_SAVED) + PER_POD * pods;
        self.0 = now.checked_add(owed.min(MOST_OWED)).unwrap_or(now);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_minutes_worth_may_be_spent_at_once_and_the_debt_is_bounded() {
        let (now, mut effort) = (Timestamp::constant(1_000_000, 0), Effort::default());
        effort.spend(500_000, now);
        assert!(effort.is_left(now));
        effort.spend(250_000, now);
        assert_eq!(effort.0.duration_since(now).as_secs(), 30);
        effort.spend(i32::MAX, now);
        assert_eq!(effort.0.duration_since(now), MOST_OWED);
    }
}
