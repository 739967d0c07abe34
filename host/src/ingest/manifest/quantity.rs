//! Kubernetes' quantities, read and added exactly.

use serde::de::{Deserialize, Deserializer, Error};
use smallvec::SmallVec;

use super::fields::{TextVisitor, entries};
use crate::ingest::objects::{Quantities, Text};

/// An amount in thousandths, rounded up as the API server stores it. It is never negative.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Milli(pub u128);

impl Milli {
    fn parse(text: &str) -> Result<Self, String> {
        let malformed = || format!("{text:?} is not a quantity such as 2, 500m, 1.5G or 16Gi");
        let trimmed = text.trim();
        let unsigned = trimmed.strip_prefix(['+', '-']).unwrap_or(trimmed);
        let suffix = unsigned.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        let number = &unsigned[..unsigned.len() - suffix.len()];
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        if unsigned.is_empty() || fraction.contains('.') {
            return Err(malformed());
        }
        let (power_of_ten, power_of_two) = scale(suffix).ok_or_else(malformed)?;

        // Long multiplication, lowest digit first: no number of digits can overflow it.
        let mut digits = SmallVec::<u8, 40>::new();
        let mut carry = 0_u128;
        for digit in whole.bytes().chain(fraction.bytes()).rev() {
            carry += u128::from(digit - b'0') << power_of_two;
            digits.push((carry % 10) as u8);
            carry /= 10;
        }
        let shift = i64::from(power_of_ten) + 3 - fraction.len() as i64;
        while carry > 0 {
            digits.push((carry % 10) as u8);
            carry /= 10;
        }
        let (lost, kept) = digits.split_at(((-shift).max(0) as usize).min(digits.len()));
        let append = |sum: u128, &digit: &u8| sum.saturating_mul(10).saturating_add(digit.into());
        let milli = (kept.iter().rev().fold(0, append))
            .saturating_mul(10_u128.saturating_pow(shift.clamp(0, 40) as u32))
            .saturating_add(lost.iter().any(|&digit| digit != 0).into());
        if milli > 0 && trimmed.starts_with('-') {
            return Err(format!("{text:?} is negative"));
        }
        Ok(Self(milli.min(i64::MAX as u128 * 1000)))
    }

    /// Millicores for `cpu`, and whole units, rounded up, for any other resource.
    pub fn units(self, resource: &str) -> i64 {
        let units = if resource == "cpu" { self.0 } else { self.0.div_ceil(1000) };
        i64::try_from(units).unwrap_or(i64::MAX)
    }
}

/// The powers of ten and of two that a suffix stands for.
fn scale(suffix: &str) -> Option<(i32, u32)> {
    let position = |suffixes: &[&str]| suffixes.iter().position(|known| *known == suffix);
    if let Some(index) = position(&["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]) {
        Some((index as i32 * 3 - 9, 0))
    } else if let Some(index) = position(&["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]) {
        Some((0, index as u32 * 10 + 10))
    } else {
        Some((suffix.strip_prefix(['e', 'E'])?.parse().ok()?, 0))
    }
}

impl<'de> Deserialize<'de> for Milli {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let visitor = TextVisitor { expected: "a quantity", fractions: true };
        let text = deserializer.deserialize_any(visitor)?;
        text.map_or(Ok(Self(0)), |text| Self::parse(&text).map_err(D::Error::custom))
    }
}

/// Exact amounts, sorted by resource name.
#[derive(Clone, Debug, Default)]
pub(super) struct ResourceList(Vec<(Text, Milli)>);

impl ResourceList {
    pub fn iter(&self) -> impl Iterator<Item = (&str, Milli)> {
        self.0.iter().map(|(name, amount)| (name.as_str(), *amount))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Takes in `amounts`. For a resource that it has already, it keeps `pick(own, other)`.
    pub fn merge<'a>(
        &mut self,
        amounts: impl IntoIterator<Item = (&'a str, Milli)>,
        pick: impl Fn(Milli, Milli) -> Milli,
    ) {
        let known = self.0.len();
        for (name, amount) in amounts {
            match self.0[..known].binary_search_by(|(own, _)| own.as_str().cmp(name)) {
                Ok(index) => self.0[index].1 = pick(self.0[index].1, amount),
                Err(_) => self.0.push((name.into(), amount)),
            }
        }
        if self.0.len() > known {
            self.0.sort_by(|a, b| a.0.cmp(&b.0));
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.merge(other.iter(), |own, other| Milli(own.0 + other.0));
    }

    pub fn raise_to(&mut self, other: &Self) {
        self.merge(other.iter(), Milli::max);
    }

    /// Takes in those of `amounts` that it lacks.
    pub fn default_to<'a>(&mut self, amounts: impl IntoIterator<Item = (&'a str, Milli)>) {
        self.merge(amounts, |own, _| own);
    }

    /// The amounts rounded up, without the names that only quotas use.
    pub fn rounded(&self) -> Quantities {
        let real = self.iter().filter(|(name, _)| !is_quota_name(name));
        real.map(|(name, amount)| (name.into(), amount.units(name))).collect()
    }

    /// All the amounts rounded up, with `requests.cpu` and `limits.cpu` in millicores too.
    pub fn for_quota(&self) -> Quantities {
        let unit = |name| if matches!(name, "requests.cpu" | "limits.cpu") { "cpu" } else { name };
        self.iter().map(|(name, amount)| (name.into(), amount.units(unit(name)))).collect()
    }
}

/// Whether only quotas use this name.
pub(super) fn is_quota_name(name: &str) -> bool {
    ["count/", "requests.", "limits."].iter().any(|prefix| name.starts_with(prefix))
}

impl<'de> Deserialize<'de> for ResourceList {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        entries(deserializer).map(Self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_every_form_exactly() {
        let cases = [
            ("2", 2000),
            ("500m", 500),
            (".5", 500),
            ("5.", 5000),
            (" +1 ", 1000),
            ("-0", 0),
            ("Gi", 0),
            ("100n", 1),
            ("1500u", 2),
            ("1.1", 1100),
            ("0.1Ki", 102_400),
            ("1.5Gi", 1_610_612_736_000),
            ("1E", 10_u128.pow(21)),
            ("1E3", 1_000_000),
            ("12e-3", 12),
            ("1e-2000000000", 1),
            ("0e2000000000", 0),
            ("9007199254740993", 9_007_199_254_740_993_000),
            ("1.00000000000000000000000000000000000000000000001", 1001),
        ];
        for (text, milli) in cases {
            assert_eq!(Milli::parse(text), Ok(Milli(milli)), "{text}");
        }
    }

    #[test]
    fn huge_amounts_saturate() {
        for text in ["100E", "8Ei", "1e2000000000"] {
            assert_eq!(Milli::parse(text).unwrap().units("memory"), i64::MAX, "{text}");
        }
    }

    #[test]
    fn refuses_what_the_server_refuses() {
        for text in ["", "1K", "1ki", "1Mb", "1 Gi", "1e3m", "1.2.3", "1,5", "--1", "-1", "-1n"] {
            assert!(Milli::parse(text).is_err(), "{text}");
        }
    }
}
