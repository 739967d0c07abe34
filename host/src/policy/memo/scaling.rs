//! Turns a term's raw values into scores.

use crate::sandbox::{Scale, TermSpec};

/// The least and the greatest raw value among some nodes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    min: f64,
    max: f64,
}

impl Bounds {
    /// Those of no node.
    pub const NONE: Self = Self { min: f64::INFINITY, max: f64::NEG_INFINITY };

    /// Those of one node.
    pub fn of(value: f64, scale: Scale) -> Self {
        if scale == Scale::Mirrored && value < 0.0 {
            Self::NONE
        } else {
            Self { min: value, max: value }
        }
    }

    /// Those of both sets of nodes.
    pub fn join(self, other: Self) -> Self {
        Self {
            min: if other.min < self.min { other.min } else { self.min },
            max: if other.max > self.max { other.max } else { self.max },
        }
    }

    /// Adds each value's weighted, scaled score to its total.
    #[inline(always)]
    pub fn add_scores(self, spec: TermSpec, values: &[f64], totals: &mut [f64]) {
        #[inline(always)]
        fn add(weight: f64, values: &[f64], totals: &mut [f64], scaled: impl Fn(f64) -> f64) {
            for (total, value) in totals.iter_mut().zip(values) {
                *total += weight * scaled(*value);
            }
        }
        let (Self { min, max }, weight) = (self, spec.weight);
        match spec.scale {
            Scale::Raw => add(weight, values, totals, |raw| raw),
            Scale::ShareOfMax if max > 0.0 => add(weight, values, totals, |raw| percent(raw, max)),
            Scale::BelowMax if max > 0.0 => {
                add(weight, values, totals, |raw| 100.0 - percent(raw, max))
            }
            Scale::BelowMax => add(weight, values, totals, |_| 100.0),
            Scale::MinToMax if max > min => {
                add(weight, values, totals, |raw| percent(raw - min, max - min))
            }
            Scale::ShareOfMax | Scale::MinToMax => {}
            Scale::Mirrored => add(weight, values, totals, |raw| {
                let score = if max > 0.0 { percent(max + min - raw, max) } else { 100.0 };
                if raw < 0.0 { 0.0 } else { score }
            }),
        }
    }
}

/// 100 × part / whole, rounded down. `f64::floor` is a library call on baseline x86-64.
#[inline]
fn percent(part: f64, whole: f64) -> f64 {
    const ROUNDER: f64 = (3_u64 << 51) as f64;
    const LOWEST: f64 = -1e15;
    let exact = 100.0 * part / whole;
    let exact = if exact > LOWEST { exact } else { LOWEST };
    let nearest = exact + ROUNDER - ROUNDER;
    if nearest > exact { nearest - 1.0 } else { nearest }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scaled(scale: Scale, values: &[f64]) -> Vec<f64> {
        let bounds =
            values.iter().map(|value| Bounds::of(*value, scale)).fold(Bounds::NONE, Bounds::join);
        let mut totals = vec![0.0; values.len()];
        bounds.add_scores(TermSpec { weight: 1.0, scale }, values, &mut totals);
        totals
    }

    #[test]
    fn scales_follow_the_contract() {
        assert_eq!(scaled(Scale::Raw, &[0.5, -3.0]), [0.5, -3.0]);
        assert_eq!(scaled(Scale::ShareOfMax, &[0.0, 2.0, 3.0]), [0.0, 66.0, 100.0]);
        assert_eq!(scaled(Scale::ShareOfMax, &[0.0, 0.0]), [0.0, 0.0]);
        assert_eq!(scaled(Scale::BelowMax, &[0.0, 2.0, 3.0]), [100.0, 34.0, 0.0]);
        assert_eq!(scaled(Scale::BelowMax, &[0.0]), [100.0]);
        assert_eq!(scaled(Scale::MinToMax, &[-10.0, 0.0, 20.0]), [0.0, 33.0, 100.0]);
        assert_eq!(scaled(Scale::MinToMax, &[7.0, 7.0]), [0.0, 0.0]);
        assert_eq!(scaled(Scale::Mirrored, &[2.0, 4.0, 6.0, -1.0]), [100.0, 66.0, 33.0, 0.0]);
        assert_eq!(scaled(Scale::Mirrored, &[0.0, -1.0]), [100.0, 0.0]);
    }
}
