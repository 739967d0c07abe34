//! Reads a plugin's `arguments`.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::value::UnitDeserializer;
use serde::de::{
    self, Deserialize, DeserializeOwned, Deserializer, IgnoredAny, Unexpected, Visitor,
};

pub(crate) fn parse<P: DeserializeOwned>(json: &str) -> Result<P, String> {
    // `struct Mine;` takes no arguments, but serde would not read it from `{}`.
    if let Ok(plugin) = P::deserialize(UnitDeserializer::<de::value::Error>::new()) {
        let given: BTreeMap<String, IgnoredAny> =
            serde_json::from_str(json).map_err(|error| cause(&error))?;
        return refuse_unknown(given.into_keys().next()).map(|()| plugin);
    }
    let mut unknown = None;
    let mut note_unknown = |path: serde_ignored::Path| {
        // A step into an `Option` is written as `?`.
        unknown.get_or_insert_with(|| path.to_string().replace(".?", ""));
    };
    let mut reader = serde_json::Deserializer::from_str(json);
    let parsed = serde_path_to_error::deserialize(serde_ignored::Deserializer::new(
        &mut reader,
        &mut note_unknown,
    ));
    // A misspelt argument is the likelier cause of a missing one, so it is reported first.
    refuse_unknown(unknown)?;
    parsed.map_err(|error| match error.path().iter().len() {
        0 => cause(error.inner()).replace("missing field", "missing argument"),
        _ => format!("argument `{}`: {}", error.path(), cause(error.inner())),
    })
}

fn refuse_unknown(name: Option<String>) -> Result<(), String> {
    name.map_or(Ok(()), |name| Err(format!("unknown argument `{name}`")))
}

/// The message without its position, which is in JSON that the operator never saw.
fn cause(error: &serde_json::Error) -> String {
    let position = format!(" at line {} column {}", error.line(), error.column());
    error.to_string().trim_end_matches(&position).to_owned()
}

/// A boolean argument. As in Volcano, it may be a string such as `"true"`, `"1"` or `"f"`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Flag(pub bool);

impl<'de> Deserialize<'de> for Flag {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(FlagVisitor)
    }
}

struct FlagVisitor;

impl Visitor<'_> for FlagVisitor {
    type Value = Flag;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("true or false")
    }

    fn visit_bool<E>(self, value: bool) -> Result<Flag, E> {
        Ok(Flag(value))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Flag, E> {
        match text {
            "1" | "t" | "T" | "true" | "True" | "TRUE" => Ok(Flag(true)),
            "0" | "f" | "F" | "false" | "False" | "FALSE" => Ok(Flag(false)),
            _ => Err(E::invalid_value(Unexpected::Str(text), &self)),
        }
    }
}

/// A weight argument: a whole number within ±10⁹, the range that the host accepts for a term.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Weight(pub f64);

impl<'de> Deserialize<'de> for Weight {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(WeightVisitor)
    }
}

struct WeightVisitor;

impl WeightVisitor {
    fn bounded<E: de::Error>(self, value: f64, given: Unexpected) -> Result<Weight, E> {
        if value.abs() <= 1e9 { Ok(Weight(value)) } else { Err(E::invalid_value(given, &self)) }
    }
}

impl Visitor<'_> for WeightVisitor {
    type Value = Weight;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a whole number within ±1000000000")
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Weight, E> {
        self.bounded(value as f64, Unexpected::Signed(value))
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Weight, E> {
        self.bounded(value as f64, Unexpected::Unsigned(value))
    }
}

/// A length of time that is not negative, written as in Go: `90s`, `5m` or `1h30m`.
#[derive(Clone, Copy, Debug, PartialEq, serde::Deserialize)]
#[serde(try_from = "Written")]
pub struct Seconds(pub f64);

#[derive(serde::Deserialize)]
#[serde(untagged, expecting = "expected a duration such as 90s, 5m or 1h30m")]
enum Written {
    Text(String),
    /// YAML reads `0`, the one duration that needs no unit, as a number.
    Number(i64),
}

impl TryFrom<Written> for Seconds {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        match written {
            Written::Text(text) => text.parse(),
            Written::Number(number) => number.to_string().parse(),
        }
    }
}

impl std::str::FromStr for Seconds {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let duration = humantime::parse_duration(text.trim())
            .map_err(|_| format!("{text:?} is not a duration such as 90s, 5m or 1h30m"))?;
        Ok(Self(duration.as_secs_f64()))
    }
}
