//! Arithmetic on two nodes at once.
//!
//! Whether the compiler vectorises a plain loop turns on small details of its formula, and a miss
//! costs a factor of three. Formulas over [`Lanes`] are always SIMD where the target has it.

use std::ops::{Add, Div, Mul, Sub};

#[cfg(target_feature = "simd128")]
use std::arch::wasm32 as simd;

/// One number for each of two nodes. Every operation gives what it would on `f64`, and takes an `f64` too.
#[derive(Clone, Copy)]
pub struct Lanes(simd::v128);

impl From<f64> for Lanes {
    #[inline(always)]
    fn from(value: f64) -> Self {
        Self::new([value; 2])
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $instruction:ident)+) => {$(
        impl<T: Into<Lanes>> $trait<T> for Lanes {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: T) -> Self {
                Self(simd::$instruction(self.0, other.into().0))
            }
        }
    )+};
}

operators!(Add add f64x2_add Sub sub f64x2_sub Mul mul f64x2_mul Div div f64x2_div);

impl Lanes {
    #[inline(always)]
    pub(crate) fn new([first, second]: [f64; 2]) -> Self {
        Self(simd::f64x2(first, second))
    }

    #[inline(always)]
    pub(crate) fn get(self) -> [f64; 2] {
        [simd::f64x2_extract_lane::<0>(self.0), simd::f64x2_extract_lane::<1>(self.0)]
    }

    /// Rounds down.
    #[inline(always)]
    pub fn floor(self) -> Self {
        Self(simd::f64x2_floor(self.0))
    }

    /// Drops the sign.
    #[inline(always)]
    pub fn abs(self) -> Self {
        Self(simd::f64x2_abs(self.0))
    }

    /// The square root.
    #[inline(always)]
    pub fn sqrt(self) -> Self {
        Self(simd::f64x2_sqrt(self.0))
    }

    /// The smaller of the two; `limit` if this is NaN.
    #[inline(always)]
    pub fn at_most(self, limit: impl Into<Self>) -> Self {
        Self(simd::f64x2_pmin(limit.into().0, self.0))
    }

    /// The larger of the two; `limit` if this is NaN.
    #[inline(always)]
    pub fn at_least(self, limit: impl Into<Self>) -> Self {
        Self(simd::f64x2_pmax(limit.into().0, self.0))
    }

    /// `if self > bound { then } else { otherwise }`, without a branch.
    #[inline(always)]
    pub fn if_above(
        self,
        bound: impl Into<Self>,
        then: impl Into<Self>,
        otherwise: impl Into<Self>,
    ) -> Self {
        Self(simd::v128_bitselect(
            then.into().0,
            otherwise.into().0,
            simd::f64x2_gt(self.0, bound.into().0),
        ))
    }
}

/// The same instructions, for targets without them.
#[cfg(not(target_feature = "simd128"))]
mod simd {
    #[expect(non_camel_case_types, reason = "it stands in for the type of this name")]
    pub type v128 = [f64; 2];

    macro_rules! lane_by_lane {
        ($($name:ident($($operand:ident),+) = $result:expr;)+) => {$(
            #[inline(always)]
            pub fn $name($($operand: v128),+) -> v128 {
                std::array::from_fn(|lane| {
                    $(let $operand = $operand[lane];)+
                    $result
                })
            }
        )+};
    }

    lane_by_lane! {
        f64x2_add(a, b) = a + b;
        f64x2_sub(a, b) = a - b;
        f64x2_mul(a, b) = a * b;
        f64x2_div(a, b) = a / b;
        f64x2_floor(a) = a.floor();
        f64x2_abs(a) = a.abs();
        f64x2_sqrt(a) = a.sqrt();
        f64x2_pmin(a, b) = if b < a { b } else { a };
        f64x2_pmax(a, b) = if a < b { b } else { a };
        f64x2_gt(a, b) = f64::from(a > b);
        v128_bitselect(a, b, mask) = if mask != 0.0 { a } else { b };
    }

    pub fn f64x2(first: f64, second: f64) -> v128 {
        [first, second]
    }

    pub fn f64x2_extract_lane<const LANE: usize>(lanes: v128) -> f64 {
        lanes[LANE]
    }
}
