//! Durations as Go writes them, such as `90s` and `1h30m`.

use jiff::SignedDuration;
use jiff::fmt::friendly::SpanParser;

/// Text that is no duration.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a duration such as 90s, 5m or 1h30m (hours are the largest unit)")]
pub struct BadDuration(String);

/// Reads a duration, which may be negative.
pub fn parse(text: &str) -> Result<SignedDuration, BadDuration> {
    match text.trim() {
        // The one amount that needs no unit in Go.
        "0" => Ok(SignedDuration::ZERO),
        amount => SpanParser::new().parse_duration(amount).map_err(|_| BadDuration(text.into())),
    }
}

/// Reads one that may not be negative, or says what is wrong with it.
pub fn parse_length(text: &str) -> Result<SignedDuration, String> {
    let time = parse(text).map_err(|error| error.to_string())?;
    if time.is_negative() { Err(format!("{text:?} is negative")) } else { Ok(time) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_go_durations() {
        let cases = [
            ("0", 0),
            ("90s", 90_000),
            ("1h30m", 5_400_000),
            ("1.5h", 5_400_000),
            ("1h0m0.5s", 3_600_500),
            ("250ms", 250),
            ("2000µs", 2),
            ("-5m", -300_000),
        ];
        for (text, millis) in cases {
            assert_eq!(parse(text), Ok(SignedDuration::from_millis(millis)), "{text}");
        }
    }

    #[test]
    fn refuses_missing_units_and_days() {
        for text in ["", "90", "1d", "soon"] {
            assert_eq!(parse(text), Err(BadDuration(text.into())));
        }
    }
}
