//! Typed access to a conf's values, with errors that name the field.

use serde_json::{Map, Value};

use super::ConfError;

/// A name this close to a known one is probably a slip of it.
const LIKELY_SLIP: f64 = 0.7;

/// A value and its path. `null` reads as absent or empty.
pub(super) struct Field<'a> {
    pub path: String,
    pub value: &'a Value,
}

impl<'a> Field<'a> {
    pub fn error(&self, message: impl Into<String>) -> ConfError {
        ConfError::new(&self.path, message)
    }

    pub fn expected(&self, what: &str) -> ConfError {
        self.error(match self.value {
            Value::Null => "is required".into(),
            Value::Array(_) => format!("must be {what}, not a list"),
            Value::Object(_) => format!("must be {what}, not a map"),
            scalar => format!("must be {what}, not {scalar}"),
        })
    }

    pub fn get(&self, key: &str) -> Self {
        let dot = if self.path.is_empty() { "" } else { "." };
        Self { path: format!("{}{dot}{key}", self.path), value: &self.value[key] }
    }

    pub fn map(&self) -> Result<Option<&'a Map<String, Value>>, ConfError> {
        self.optional(Value::as_object, "a map")
    }

    /// Checks that it is a map with none but these keys.
    pub fn only(&self, known: &[&str]) -> Result<(), ConfError> {
        let mut keys = self.map()?.into_iter().flat_map(Map::keys);
        match keys.find(|key| !known.contains(&key.as_str())) {
            Some(key) => Err(self.get(key).error(unknown("key", key, known))),
            None => Ok(()),
        }
    }

    pub fn list(&self) -> Result<Vec<Self>, ConfError> {
        let values = self.optional(Value::as_array, "a list")?.into_iter().flatten();
        let at = |(index, value)| Self { path: format!("{}[{index}]", self.path), value };
        Ok(values.enumerate().map(at).collect())
    }

    pub fn text(&self) -> Result<&'a str, ConfError> {
        self.value.as_str().filter(|text| !text.is_empty()).ok_or_else(|| self.expected("a name"))
    }

    pub fn boolean(&self) -> Result<Option<bool>, ConfError> {
        self.optional(Value::as_bool, "true or false")
    }

    fn optional<T>(
        &self,
        read: fn(&'a Value) -> Option<T>,
        what: &str,
    ) -> Result<Option<T>, ConfError> {
        match self.value {
            Value::Null => Ok(None),
            value => read(value).map(Some).ok_or_else(|| self.expected(what)),
        }
    }
}

/// Says that `name` is no known `what`, and suggests the nearest that is.
pub(super) fn unknown(what: &str, name: &str, known: &[&str]) -> String {
    let likeness = |known: &str| {
        strsim::normalized_damerau_levenshtein(&name.to_lowercase(), &known.to_lowercase())
    };
    let nearest = known.iter().map(|known| (likeness(known), known));
    match nearest.max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((LIKELY_SLIP.., near)) => format!("unknown {what} {name:?}; did you mean {near}?"),
        Some(_) => format!("unknown {what} {name:?}; known are {}", known.join(", ")),
        None => format!("unknown {what} {name:?}; none is known here"),
    }
}
